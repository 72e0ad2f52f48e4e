//! Why the controller cannot start.

use std::io;
use std::path::PathBuf;

use sidestep_controller::SetupError;

use crate::{PortError, Unfit};

/// Why the controller cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    /// A serial device cannot be opened.
    #[error(transparent)]
    Port(#[from] PortError),
    /// Neither the settings nor the store describe the robot.
    #[error("the store holds no robot, so say which this is with --robot")]
    NoRobot,
    /// The process that would stop the motors cannot be started.
    #[error("cannot start the motors' watchdog: {0}")]
    Watchdog(io::Error),
    /// The store's file exists, but cannot be read.
    #[error("cannot read the store {0}: {1}")]
    UnreadableStore(PathBuf, io::Error),
    /// The store's file does not hold a valid record.
    #[error("{0} is damaged, or is not a store: delete it, or choose another with --store")]
    CorruptStore(PathBuf),
    /// The robot's hardware is not supported on Linux.
    #[error(transparent)]
    Unfit(#[from] Unfit),
    /// The controller refused its robot or its rules.
    #[error(transparent)]
    Setup(#[from] SetupError),
}
