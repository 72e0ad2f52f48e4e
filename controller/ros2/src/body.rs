//! The ROS 2 topics of a simulated robot.

use std::time::Duration;

use sidestep_protocol::{Pose, Range, Scan, Sensor, Twist};
use sidestep_ros_messages::{Kind, Message, write};

use crate::dds::{Participant, Qos, Writer};
use crate::graph::{COMMANDS, Graph};
use crate::subscription::Subscription;
use crate::{Network, RosError, Topic, Topics};

/// Publishes a robot's sensor data, and subscribes to its commands, which are `Twist` by default.
pub struct Body {
    sensor: Sensor,
    ranges: Vec<Writer>,
    odometry: Writer,
    transforms: Writer,
    _mounts: Writer,
    clock: Writer,
    commands: Subscription,
    /// The command topic and the type that is not subscribed to, until that has been reported.
    mismatch: Option<(Topic, Kind)>,
    dds: Participant,
}

impl Body {
    /// Joins the domain, and publishes the sensor's static transforms.
    pub fn open(network: Network, topics: &Topics, sensor: &Sensor) -> Result<Self, RosError> {
        let (kind, count) = match sensor {
            Sensor::Sonars(sonars) => (Kind::Echo, sonars.mounts.len()),
            _ => (Kind::Scan, 1),
        };
        if topics.ranges.len() != count {
            let given = topics.ranges.len();
            return Err(RosError::Sensor(format!("its sensor needs {count} topics, not {given}")));
        }
        let (dds, [moving, fixed]) = (Participant::join(network)?, &topics.transforms);
        let mounts = dds.writer(fixed, Kind::Transforms, Qos::Latched)?;
        mounts.write(write::mounts(Duration::ZERO, sensor));
        let taken = usize::from(topics.is_stamped.unwrap_or(false));
        let mut commands =
            Subscription::new(&topics.commands, &COMMANDS[taken..=taken], Qos::BestEffort);
        commands.open(&dds, &Graph::default())?;
        let writer = |topic, kind| dds.writer(topic, kind, Qos::Reliable);
        Ok(Self {
            sensor: sensor.clone(),
            ranges: topics.ranges.iter().map(|it| writer(it, kind)).collect::<Result<_, _>>()?,
            odometry: writer(&topics.odometry, Kind::Odometry)?,
            transforms: writer(moving, Kind::Transforms)?,
            _mounts: mounts,
            clock: writer(&topics.clock, Kind::Clock)?,
            commands,
            mismatch: Some((topics.commands.clone(), COMMANDS[1 - taken])),
            dds,
        })
    }

    /// The newest command that has come since the last call.
    pub fn take_command(&mut self) -> Option<Twist> {
        let mut newest = None;
        self.commands.read(|message| {
            if let Message::Command(twist) = message {
                newest = Some(twist);
            }
        });
        let is_sent = |(topic, kind): &mut _| self.dds.graph().published(topic, &[*kind]).is_some();
        if newest.is_none()
            && let Some((topic, kind)) = self.mismatch.take_if(is_sent)
        {
            log::warn!("{} is sent on {topic}, and is not taken: see --twist", kind.name().1);
        }
        newest
    }

    /// Publishes a lidar's scan, with the times of its first and its last beam.
    pub fn publish_scan(&self, scan: Scan, [first, last]: [Duration; 2]) {
        if let Sensor::Lidar(lidar) = &self.sensor {
            let steps = scan.ranges.len().saturating_sub(1).max(1);
            let step_s = last.saturating_sub(first).as_secs_f32() / steps as f32;
            self.ranges[0].write(write::laser_scan(first, step_s, lidar, scan));
        }
    }

    /// Publishes the echo of the sonar with this index.
    pub fn publish_echo(&self, sonar: usize, range: Range, time: Duration) {
        if let Sensor::Sonars(sonars) = &self.sensor {
            self.ranges[sonar].write(write::echo(time, sonars, sonar, range));
        }
    }

    /// Publishes the odometry, and then the time. Call it after the ranges of that time.
    pub fn publish_motion(&self, pose: Pose, twist: Twist, time: Duration) {
        self.odometry.write(write::odometry(time, pose, twist));
        self.transforms.write(write::body_transform(time, pose));
        self.clock.write(write::clock(time));
    }
}
