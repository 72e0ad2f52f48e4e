//! The daemon's errors.

use std::io;
use std::net::SocketAddr;

use sidestep_fuzzy::DeviceError;
use sidestep_linux::PortError;

/// Why a daemon cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// A serial device cannot be opened.
    #[error(transparent)]
    Port(#[from] PortError),
    /// Another program listens at the address.
    #[error(
        "cannot listen on {0}: the address is in use; stop the other daemon, or choose another with --listen"
    )]
    AddressInUse(SocketAddr),
    /// The address cannot be listened on.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// No group has this name.
    #[error("there is no group `{0}`")]
    NoGroup(String),
    /// These robots may not have received the last stop.
    #[error("the last stop was not confirmed: {0}")]
    MissedStop(String),
    /// The event loop could not be created.
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}
