//! The ROS 2 messages of a recording.

pub(crate) mod fields;
mod schemas;
mod sectors;
mod topics;

use std::borrow::Cow;
use std::time::Duration;

use sidestep_protocol::{Lidar, Pose, Range, Scan, Sensor, Sonars, Twist};
use sidestep_ros_messages::{Cdr, write};

use self::schemas::Schema;
pub(crate) use self::topics::Topics;
use crate::recording::{JOURNAL_TOPIC, Page, SETUP_TOPIC};

pub(crate) const STATIC_TRANSFORMS: &str = "/tf_static";

/// A serialised message, with its topic and its schema.
pub(crate) struct Message {
    pub topic: Cow<'static, str>,
    pub schema: &'static Schema,
    pub cdr: Vec<u8>,
}

impl Message {
    fn new(topic: impl Into<Cow<'static, str>>, schema: &'static Schema, cdr: Cdr) -> Self {
        Self { topic: topic.into(), schema, cdr: cdr.into_bytes() }
    }
}

pub(crate) fn setup(json: &str) -> Message {
    Message::new(SETUP_TOPIC, &schemas::STRING, Cdr::new().string(json))
}

pub(crate) fn page(page: &Page) -> Message {
    Message::new(JOURNAL_TOPIC, &schemas::JOURNAL, Cdr::new().u64(page.dropped).bytes(page.entries))
}

fn odometry(stamp: Duration, pose: Pose, twist: Twist) -> Message {
    Message::new("/odom", &schemas::ODOMETRY, write::odometry(stamp, pose, twist))
}

fn body_transform(stamp: Duration, pose: Pose) -> Message {
    Message::new("/tf", &schemas::TRANSFORMS, write::body_transform(stamp, pose))
}

fn mounts(stamp: Duration, sensor: &Sensor) -> Message {
    Message::new(STATIC_TRANSFORMS, &schemas::TRANSFORMS, write::mounts(stamp, sensor))
}

fn command(stamp: Duration, twist: Twist) -> Message {
    let cdr = write::stamped_command(stamp, write::BODY_FRAME, twist);
    Message::new("/cmd_vel", &schemas::TWIST_STAMPED, cdr)
}

fn laser_scan(stamp: Duration, step_s: f32, lidar: &Lidar, scan: Scan) -> Message {
    Message::new("/scan", &schemas::LASER_SCAN, write::laser_scan(stamp, step_s, lidar, scan))
}

fn echo(stamp: Duration, sonars: &Sonars, index: usize, range: Range) -> Message {
    let topic = format!("/{}", write::sonar_name(index));
    Message::new(topic, &schemas::RANGE, write::echo(stamp, sonars, index, range))
}
