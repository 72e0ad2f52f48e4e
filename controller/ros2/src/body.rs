//! The ROS 2 topics of a simulated robot.

use std::time::Duration;

use sidestep_protocol::{Pose, Range, Robot, Scan, Twist};
use sidestep_ros_messages::write::{self, Names};
use sidestep_ros_messages::{Kind, Message};

use crate::dds::{Participant, Qos, Writer};
use crate::graph::{COMMANDS, Graph};
use crate::subscription::Subscription;
use crate::{Network, RosError, Topic, Topics};

/// Publishes a robot's sensor data, and subscribes to its commands, which are `Twist` by default.
pub struct Body {
    robot: Robot,
    /// The lidars, and then the rangers.
    ranges: Vec<(Names, Writer)>,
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
    /// Joins the domain, and publishes the sensors' static transforms.
    pub fn open(network: Network, topics: &Topics, robot: &Robot) -> Result<Self, RosError> {
        let (names, lidars) =
            ([Names::of_lidars(robot), Names::of_rangers(robot)].concat(), robot.lidars().count());
        if topics.ranges.len() != names.len() {
            let (count, given) = (names.len(), topics.ranges.len());
            return Err(RosError::Sensor(format!("its sensors need {count} topics, not {given}")));
        }
        let (dds, [moving, fixed]) = (Participant::join(network)?, &topics.transforms);
        let mounts = dds.writer(fixed, Kind::Transforms, Qos::Latched)?;
        mounts.write(write::mounts(Duration::ZERO, robot));
        let taken = usize::from(topics.is_stamped.unwrap_or(false));
        let mut commands =
            Subscription::new(&topics.commands, &COMMANDS[taken..=taken], Qos::BestEffort);
        commands.open(&dds, &Graph::default())?;
        let writer = |topic, kind| dds.writer(topic, kind, Qos::Reliable);
        let kind = |at| if at < lidars { Kind::Scan } else { Kind::Echo };
        let ranges = topics.ranges.iter().enumerate().map(|(at, topic)| writer(topic, kind(at)));
        let ranges: Vec<_> = ranges.collect::<Result<_, _>>()?;
        Ok(Self {
            robot: robot.clone(),
            ranges: names.into_iter().zip(ranges).collect(),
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
            if let Message::Command(twist) | Message::SidewaysCommand(twist) = message {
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

    /// Publishes the scan of the lidar with this number, and the times of its first and last beam.
    pub fn publish_scan(&self, number: usize, scan: Scan, [first, last]: [Duration; 2]) {
        let (_, lidar) = self.robot.lidars().nth(number).expect("the robot has that lidar");
        let steps = scan.ranges.len().saturating_sub(1).max(1);
        let step_s = last.saturating_sub(first).as_secs_f32() / steps as f32;
        let (names, writer) = &self.ranges[number];
        writer.write(write::laser_scan(names.header(first), step_s, lidar, scan));
    }

    /// Publishes the reading of the ranger with this number.
    pub fn publish_echo(&self, number: usize, range: Range, time: Duration) {
        let ranger = self.robot.rangers().nth(number).expect("the robot has that ranger");
        let (names, writer) = &self.ranges[self.robot.lidars().count() + number];
        writer.write(write::echo(names.header(time), ranger.sensor, range));
    }

    /// Publishes the odometry, and then the time. Call it after the ranges of that time.
    pub fn publish_motion(&self, pose: Pose, twist: Twist, time: Duration) {
        self.odometry.write(write::odometry(time, pose, twist));
        self.transforms.write(write::body_transform(time, pose));
        self.clock.write(write::clock(time));
    }
}
