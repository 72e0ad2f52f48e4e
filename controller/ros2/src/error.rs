//! Why a ROS 2 robot cannot be driven.

use sidestep_controller::SetupError;
use sidestep_ros_messages::RigError;

/// Why a ROS 2 robot cannot be driven.
#[derive(Debug, thiserror::Error)]
pub enum RosError {
    /// A topic's name, or its namespace, breaks ROS's rules.
    #[error(
        "`{0}` is no ROS name: that has up to 240 letters, digits and underscores, in words between \
         slashes, and no word begins with a digit"
    )]
    Name(String),
    /// One topic is given for two things.
    #[error("the topic {0} is named twice")]
    Repeated(String),
    /// The DDS library failed.
    #[error("DDS failed: {0}")]
    Dds(String),
    /// Something that a drive needs did not appear before the timeout. The message says what.
    #[error("{0}")]
    Absent(String),
    /// The sensor's topics cannot be used together. This says why.
    #[error("{0}")]
    Sensor(String),
    /// This topic carries the commands of a robot that steers as a car does.
    #[error(
        "{0} carries Ackermann commands, and car-like motion is not supported: Sidestep drives only \
         a base that can turn on the spot"
    )]
    CarLike(String),
    /// The sensors that the topics describe cannot be used.
    #[error(transparent)]
    Rig(#[from] RigError),
    /// The watchdog process, which stops the robot if we die, cannot be started or has died.
    #[error("the robot cannot be driven: {0}")]
    Watchdog(std::io::Error),
    /// The robot was moving, and has acknowledged no stop since.
    #[error("the last stop was not confirmed: the ROS 2 robot did not acknowledge it")]
    MissedStop,
    /// The controller refused its rules.
    #[error(transparent)]
    Setup(#[from] SetupError),
}
