//! The flags for ROS 2. A build without the feature takes them too, and says what it lacks.

#[cfg(not(feature = "ros2"))]
mod absent;
#[cfg(feature = "ros2")]
mod present;

use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};

#[cfg(not(feature = "ros2"))]
pub use self::absent::{Node, open_topics};
#[cfg(feature = "ros2")]
pub use self::present::{Node, WatchdogArgs, open_topics, watch};

/// What a robot's link is called, in place of a port.
pub const LINK: &str = "ROS 2";
/// Beyond it, DDS has no port numbers left.
const MAX_DOMAIN: u16 = 232;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum TwistChoice {
    /// Twist
    Plain,
    /// TwistStamped
    Stamped,
}

/// Where a robot's topics are.
#[derive(Args)]
#[command(next_help_heading = "ROS 2")]
#[group(multiple = true, requires = "ros2")]
pub struct TopicFlags {
    /// The DDS domain [default: ROS_DOMAIN_ID, or else 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=i64::from(MAX_DOMAIN)))]
    domain: Option<u16>,
    /// Look for ROS nodes on every network, and not only on loopback [default: as ROS's variables say]
    #[arg(long)]
    subnet: bool,
    /// The namespace of every topic whose name begins with no slash
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// All the LaserScan and Range topics [default: scan, scan_1, sonar_0, tof_0, bumper_0, cliff_0 and so on]
    #[arg(long, visible_alias = "range-topic", value_name = "TOPIC", value_delimiter = ',')]
    scan_topic: Vec<String>,
    /// The Odometry topic [default: odom]
    #[arg(long, value_name = "TOPIC")]
    odom_topic: Option<String>,
    /// The topic of velocities for the base [default: cmd_vel]
    #[arg(long, value_name = "TOPIC")]
    cmd_topic: Option<String>,
    /// Their type [default: what the robot listens for; plain for `sim`]
    #[arg(long, ignore_case = true)]
    twist: Option<TwistChoice>,
}

/// What is done for a robot.
#[derive(Args)]
#[command(next_help_heading = "ROS 2")]
#[group(multiple = true, requires = "ros2")]
pub struct DutyFlags {
    /// Publish nothing, and only show what would be sent
    #[arg(long)]
    shadow: bool,
    /// Do not steer: pass the commands of --input-topic through the guard
    #[arg(long, conflicts_with = "pilot")]
    guard_only: bool,
    /// The commands of Nav2 or a joystick, of either type [default: cmd_vel_in]
    #[arg(long, value_name = "TOPIC", requires = "guard_only")]
    input_topic: Option<String>,
    /// The PoseStamped topic of RViz's goals [default: goal_pose]
    #[arg(long, value_name = "TOPIC", conflicts_with = "guard_only")]
    goal_topic: Option<String>,
    /// The Imu topic, whose gyro gives the heading [default: imu, if the robot has `gyro = true`]
    #[arg(long, value_name = "TOPIC")]
    imu_topic: Option<String>,
    /// Where to report the state, and the reason for each cut [default: diagnostics]
    #[arg(long, value_name = "TOPIC", conflicts_with = "shadow")]
    diagnostics_topic: Option<String>,
    /// The number that the sensors' drivers write when nothing comes back, such as 0 or NaN
    #[arg(long, value_name = "METRES", allow_hyphen_values = true)]
    no_return: Option<f32>,
}

impl DutyFlags {
    /// Whether something other than Sidestep decides where the robot goes.
    pub fn is_passive(&self) -> bool {
        self.shadow || self.guard_only
    }

    /// How long a robot may be stopped by a gap in its topics, and still resume by itself.
    pub fn max_gap(&self) -> Duration {
        if self.guard_only { Node::MAX_GAP } else { Duration::ZERO }
    }
}
