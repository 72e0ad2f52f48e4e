//! What a controller runs with.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use sidestep_protocol::Robot;

use crate::stream::HostCheck;

/// Where the host is.
#[derive(Clone)]
pub enum Host {
    /// Its daemon listens at this address, or will.
    Socket(SocketAddr, HostCheck),
    /// It is on this serial device, at the robot's `link.baud`.
    Serial(String),
}

/// What a controller runs with.
#[derive(Clone)]
pub struct Settings {
    /// The robot, unless the store holds another.
    pub robot: Option<Robot>,
    /// The image of its onboard rules, unless the store holds another.
    pub rules: Arc<[u32]>,
    /// The file that keeps what the host uploads.
    pub store: PathBuf,
    /// The lidar's serial device.
    pub lidar: String,
    /// The motor board's serial device.
    pub motors: String,
    /// The host.
    pub host: Host,
}
