//! The settings of a ROS 2 robot: its network, its topics and its node's options.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sidestep_protocol::Robot;
use sidestep_ros_messages::write::Names;
use sidestep_ros_messages::{RigError, namespace};

use crate::RosError;

/// With its prefix, a topic's name must fit the 255 bytes of DDS.
const MAX_NAME: usize = 240;

/// The DDS network to join.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    /// The DDS domain.
    pub domain: u16,
    /// Whether discovery is limited to loopback.
    pub is_local: bool,
}

/// A valid, fully qualified topic name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic(String);

impl Topic {
    /// Puts `name` in `namespace`, unless it begins with a slash.
    pub fn new(namespace: &str, name: &str) -> Result<Self, RosError> {
        let whole = match (namespace.trim_matches('/'), name.strip_prefix('/')) {
            (_, Some(absolute)) => format!("/{absolute}"),
            ("", None) => format!("/{name}"),
            (namespace, None) => format!("/{namespace}/{name}"),
        };
        let is_word = |word: &str| {
            word.starts_with(|first: char| !first.is_ascii_digit())
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        if whole.len() <= MAX_NAME && whole.split('/').skip(1).all(is_word) {
            Ok(Self(whole))
        } else {
            Err(RosError::Name(whole.escape_debug().take(MAX_NAME).collect()))
        }
    }

    /// The ROS topic with this DDS name, if it is one.
    pub(crate) fn from_dds(name: &str) -> Option<Self> {
        Self::new("", name.strip_prefix("rt/")?).ok()
    }

    pub(crate) fn to_dds(&self) -> String {
        format!("rt{self}")
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One robot's topics.
#[derive(Clone, Debug)]
pub struct Topics {
    /// The topics of its lidars, rangers and switches. Several frames may share one.
    pub ranges: Vec<Topic>,
    /// Its odometry.
    pub odometry: Topic,
    /// Its gyro, if the heading should follow that.
    pub gyro: Option<Topic>,
    /// Its velocity commands.
    pub commands: Topic,
    /// Whether those are `TwistStamped` and not `Twist`. With `None`, it is detected.
    pub is_stamped: Option<bool>,
    /// Where goals come from, and routes, and the robot's pose on the host's map.
    pub goals: Topic,
    pub(crate) routes: Topic,
    pub(crate) initial_pose: Topic,
    /// Where the state and the guard's cuts are reported.
    pub diagnostics: Topic,
    /// The dynamic and the static transforms of its namespace.
    pub(crate) transforms: [Topic; 2],
    pub(crate) clock: Topic,
}

impl Topics {
    /// The conventional topics of `robot`.
    pub fn usual(namespace: &str, robot: &Robot) -> Result<Self, RosError> {
        let topic = |name: &str| Topic::new(namespace, name);
        let ranges = [Names::of_lidars(robot), Names::of_rangers(robot)].concat();
        Ok(Self {
            ranges: ranges.iter().map(|it| topic(&it.topic)).collect::<Result<_, _>>()?,
            odometry: topic("odom")?,
            gyro: robot.has_gyro.then(|| topic("imu")).transpose()?,
            commands: topic("cmd_vel")?,
            is_stamped: None,
            goals: topic("goal_pose")?,
            routes: topic("waypoints")?,
            initial_pose: topic("initialpose")?,
            diagnostics: topic("diagnostics")?,
            transforms: [topic("tf")?, topic("tf_static")?],
            clock: topic("/clock")?,
        })
    }

    /// Each topic that may have the robot's transforms: those of every namespace that holds its
    /// ranges, its odometry or its own tf.
    pub(crate) fn all_transforms(&self) -> Vec<Topic> {
        let own = self.ranges.iter().chain([&self.odometry, &self.transforms[0]]);
        let namespaces: BTreeSet<_> =
            own.flat_map(|topic| namespace::enclosing(&topic.0)).collect();
        let both = |namespace| ["tf", "tf_static"].map(|name| Topic::new(namespace, name));
        namespaces.into_iter().flat_map(both).flatten().collect()
    }

    /// Refuses more range topics than a robot can have sensors, and a topic with two roles.
    pub fn check(&self) -> Result<(), RosError> {
        if self.ranges.len() > Robot::MAX_MOUNTS {
            return Err(RigError::TooMany(self.ranges.len()).into());
        }
        let others = [&self.odometry, &self.commands, &self.goals, &self.diagnostics, &self.clock];
        let all: Vec<_> = self.ranges.iter().chain(others).chain(&self.gyro).collect();
        match (0..all.len()).find(|&at| all[..at].contains(&all[at])) {
            Some(at) => Err(RosError::Repeated(all[at].to_string())),
            None => Ok(()),
        }
    }
}

/// The options of a [`Node`](crate::Node).
#[derive(Clone, Debug)]
pub struct Duty {
    /// The robot. Its topics override the sensors described here.
    pub robot: Robot,
    /// The image of its onboard rules.
    pub rules: Arc<[u32]>,
    /// The value that the sensor's driver writes for no return.
    pub no_return_m: Option<f32>,
    /// Whether to wait for the gyro's topic. If not, it is used only if it has a publisher.
    pub needs_gyro: bool,
    /// The tolerance of a goal from the topic.
    pub within_m: f32,
    /// Whether the host localises it on a map.
    pub has_map: bool,
    /// Shadow mode: publish nothing, and only log the commands.
    pub is_shadow: bool,
    /// A topic of another node's commands, to pass through the guard in place of a pilot's.
    pub input: Option<Topic>,
    /// How long to wait for the robot to appear. With no timeout, what is missing is only logged.
    pub timeout: Option<Duration>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_in_its_namespace_unless_it_is_absolute() {
        for (namespace, name, whole) in [
            ("", "scan", "/scan"),
            ("/", "scan", "/scan"),
            ("tb_1", "scan", "/tb_1/scan"),
            ("/fleet/tb_1/", "front/scan", "/fleet/tb_1/front/scan"),
            ("tb_1", "/scan", "/scan"),
        ] {
            let topic = Topic::new(namespace, name).unwrap();
            assert_eq!(topic.to_string(), whole);
            assert_eq!(Topic::from_dds(&topic.to_dds()), Some(topic));
        }
    }

    #[test]
    fn transforms_are_read_in_each_namespace_of_the_robots_topics() {
        let robot = sidestep_formats::read_robot("burger".as_ref()).unwrap();
        let mut topics = Topics::usual("", &robot).unwrap();
        topics.ranges = vec![Topic::new("r2", "scan").unwrap()];
        let names = Vec::from_iter(topics.all_transforms().iter().map(Topic::to_string));
        assert_eq!(names, ["/tf", "/tf_static", "/r2/tf", "/r2/tf_static"]);
    }

    #[test]
    fn a_name_that_ros_would_refuse_is_refused() {
        assert!(Topic::new("", &"a".repeat(239)).is_ok());
        for name in ["", "/", "a//b", "scan/", "1st", "a/2", "cmd-vel", "é", &"a".repeat(240)] {
            assert!(Topic::new("", name).is_err(), "{name}");
        }
        assert_eq!(Topic::from_dds("rq/serviceRequest"), None);
    }
}
