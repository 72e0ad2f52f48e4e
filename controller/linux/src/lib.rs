//! The controller on Linux, with a USB lidar and a motor board that runs `ros_arduino_bridge`.
//!
//! [`Control::open`] the devices, and then [`Control::run`]. The control thread never blocks on a
//! device: the lidar, the motor board and the host each have threads of their own. This crate is
//! internal.
#![forbid(unsafe_code)]

mod board;
mod clock;
mod control;
mod drivers;
mod error;
mod hardware;
mod inbox;
mod motors;
mod outbox;
mod port;
mod settings;
mod store;
mod stream;
mod transport;
mod watchdog;

pub use control::Control;
pub use error::ControlError;
pub use hardware::{Unfit, check_robot};
pub use motors::run_watchdog;
pub use port::{PortError, is_pseudo_terminal};
pub use settings::{Host, Settings};
pub use store::default_store;
pub use stream::{HostCheck, WATCHDOG_COMMAND};
pub use watchdog::Watchdog;
