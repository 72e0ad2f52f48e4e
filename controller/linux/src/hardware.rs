//! The hardware that a robot must have to be driven from Linux.

use sidestep_drivers::{SerialLidar, UnsupportedLidar};
use sidestep_protocol::{Drivetrain, Lidar, Robot, Sensor};

/// A driver with capacity for the maximum number of beams of a valid robot.
pub(crate) type LidarDriver = SerialLidar<8192>;

/// Why a robot cannot be driven from Linux. Each message fits a line of the controller's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    /// It has sonars, whose echoes Linux cannot time.
    #[error("it has `[sonars]`, and Linux needs a `[lidar]`")]
    Sonars,
    /// It has more than one sensor, or a gyro.
    #[error("Linux drives one `[lidar]`, and no other sensor or gyro")]
    OtherSensors,
    /// Its lidar has no driver.
    #[error(transparent)]
    Lidar(#[from] UnsupportedLidar),
    /// The distance per encoder count is unknown.
    #[error("it has no `[wheels]`, which the motor board needs")]
    NoWheels,
}

/// A robot's lidar, which has a driver, and its wheels.
#[derive(Clone, Copy)]
pub(crate) struct Hardware {
    pub lidar: Lidar,
    pub drivetrain: Drivetrain,
}

impl Hardware {
    pub fn of(robot: &Robot) -> Result<Self, Unfit> {
        let Sensor::Lidar(lidar) = robot.sensor else { return Err(Unfit::Sonars) };
        LidarDriver::check(&lidar)?;
        if robot.has_gyro || !robot.other_sensors.is_empty() {
            return Err(Unfit::OtherSensors);
        }
        Ok(Self { lidar, drivetrain: robot.drivetrain.ok_or(Unfit::NoWheels)? })
    }
}

/// Checks that `robot` can be driven from Linux.
pub fn check_robot(robot: &Robot) -> Result<(), Unfit> {
    Hardware::of(robot).map(drop)
}
