//! What the flags for ROS 2 start.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ArgAction;
use sidestep_daemon::Daemon;
use sidestep_formats::read_robot;
use sidestep_protocol::{Pose, Robot, Twist};
use sidestep_ros2::{Body, Duty, Network, RosError, Topic, Topics};
use sidestep_sim::{RangeData, Transport};

use super::{DutyFlags, LINK, MAX_DOMAIN, TopicFlags, TwistChoice};
use crate::Aim;
use crate::commands::operate::GOAL_RADIUS_M;
use crate::flags::RulesFlag;
use crate::process::Interrupts;

/// Where the simulator's clock begins. ROS takes a stamp of 0 for none.
const EPOCH: Duration = Duration::from_secs(1);

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

impl TopicFlags {
    fn network(&self) -> Result<Network> {
        let by_variable = || variable("ROS_DOMAIN_ID").map_or(Some(0), |text| text.parse().ok());
        let domain = self.domain.or_else(by_variable).filter(|&domain| domain <= MAX_DOMAIN);
        let domain = domain.with_context(|| format!("ROS_DOMAIN_ID must be 0 to {MAX_DOMAIN}"))?;
        let is_told =
            match (variable("ROS_LOCALHOST_ONLY"), variable("ROS_AUTOMATIC_DISCOVERY_RANGE")) {
                (Some(flag), _) if flag == "1" => false,
                (_, Some(range)) => range == "SUBNET",
                (flag, None) => flag.is_some_and(|flag| flag == "0"),
            };
        Ok(Network { domain, is_local: !(self.subnet || is_told) })
    }

    fn topic(&self, name: &str) -> Result<Topic> {
        Ok(Topic::new(self.namespace.as_deref().unwrap_or_default(), name)?)
    }

    fn topics(&self, robot: &Robot) -> Result<Topics> {
        let mut topics = Topics::usual(self.namespace.as_deref().unwrap_or_default(), robot)?;
        if !self.scan_topic.is_empty() {
            topics.ranges =
                self.scan_topic.iter().map(|it| self.topic(it)).collect::<Result<_>>()?;
        }
        let named =
            |name: &Option<String>, usual| name.as_ref().map_or(Ok(usual), |it| self.topic(it));
        topics.odometry = named(&self.odom_topic, topics.odometry)?;
        topics.commands = named(&self.cmd_topic, topics.commands)?;
        topics.is_stamped = self.twist.map(|twist| twist == TwistChoice::Stamped);
        topics.check()?;
        Ok(topics)
    }
}

/// The controller of a ROS 2 robot, joined to a daemon.
pub struct Node(sidestep_ros2::Node);

impl Node {
    pub const MAX_GAP: Duration = sidestep_ros2::MAX_GAP;

    /// It fails if the robot has not turned up within `timeout`.
    pub fn start(
        (place, flags): (&TopicFlags, &DutyFlags),
        robot: &Path,
        rules: &RulesFlag,
        timeout: Option<Duration>,
        daemon: &mut Daemon,
    ) -> Result<Self> {
        let mut robot = read_robot(robot)?;
        robot.has_gyro |= flags.imu_topic.is_some();
        let (network, mut topics) = (place.network()?, place.topics(&robot)?);
        if let Some(name) = &flags.goal_topic {
            topics.goals = place.topic(name)?;
        }
        if let Some(name) = &flags.imu_topic {
            topics.gyro = Some(place.topic(name)?);
        }
        if let Some(name) = &flags.diagnostics_topic {
            topics.diagnostics = place.topic(name)?;
        }
        topics.check()?;
        let input = flags.guard_only.then(|| flags.input_topic.as_deref().unwrap_or("cmd_vel_in"));
        let input = input.map(|name| place.topic(name)).transpose()?;
        ensure!(
            flags.shadow || input.as_ref() != Some(&topics.commands),
            "the guard cannot both read and write {}: remap the topic of whatever steers",
            topics.commands
        );
        let (name, speed) = (&robot.name, robot.base.top.v);
        log::info!("looking for the robot `{name}` (see --robot), to go at up to {speed} m/s");
        let duty = Duty {
            rules: rules.load_for_steering(name)?.onboard_image(),
            robot,
            no_return_m: flags.no_return,
            needs_gyro: flags.imu_topic.is_some(),
            within_m: GOAL_RADIUS_M,
            has_map: daemon.map().is_some(),
            is_shadow: flags.shadow,
            input,
            timeout,
        };
        let port = daemon.attach(LINK);
        let give = port.orders();
        Ok(Self(sidestep_ros2::Node::start(network, topics, duty, port, give)?))
    }

    pub fn has_failed(&self) -> bool {
        self.0.has_failed()
    }

    /// Stops the robot. If that is not confirmed, it returns what to tell the user.
    pub fn finish(self) -> Result<Option<String>> {
        match self.0.finish() {
            Err(missed @ RosError::MissedStop) => Ok(Some(missed.to_string())),
            ended => Ok(ended.map(|()| None)?),
        }
    }
}

#[derive(clap::Args)]
pub struct WatchdogArgs {
    domain: u16,
    #[arg(action = ArgAction::Set)]
    is_local: bool,
    topic: String,
}

/// Runs the watchdog process, which outlives a [`Node`].
pub fn watch(&WatchdogArgs { domain, is_local, ref topic }: &WatchdogArgs) -> Result<Aim> {
    // It must end last, although a service manager signals all processes at once.
    Interrupts::All.catch().map(drop)?;
    sidestep_ros2::run_watchdog(Network { domain, is_local }, &Topic::new("", topic)?)?;
    Ok(Aim::Met)
}

struct RosTransport(Body);

impl Transport for RosTransport {
    fn take_command(&mut self) -> Option<Twist> {
        self.0.take_command()
    }

    fn sense(&mut self, time: Duration, range_data: RangeData, pose: Pose, twist: Twist) {
        for (lidar, scan, taken_ms) in range_data.each_scan() {
            self.0.publish_scan(
                lidar,
                scan,
                taken_ms.map(|ms| EPOCH + Duration::from_millis(ms.into())),
            );
        }
        for &(ranger, range) in range_data.echoes {
            self.0.publish_echo(ranger, range, EPOCH + time);
        }
        self.0.publish_motion(pose, twist, EPOCH + time);
    }
}

/// Publishes and subscribes to the topics of a simulated `robot`.
pub fn open_topics(place: &TopicFlags, robot: &Robot) -> Result<impl Transport + use<>> {
    Ok(RosTransport(Body::open(place.network()?, &place.topics(robot)?, robot)?))
}
