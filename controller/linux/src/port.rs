//! What the controller and the daemon both need to know of a serial port.

use std::io;
use std::path::Path;

use serialport::ErrorKind;

/// Why a serial device cannot be opened, and how to fix that.
#[derive(Debug, thiserror::Error)]
#[error("cannot open {path}: {cause}")]
pub struct PortError {
    path: String,
    cause: String,
}

impl PortError {
    /// Explains an `error` of the device at `path`.
    pub fn new(path: &str, error: &serialport::Error) -> Self {
        let cause = match error.kind() {
            _ if !Path::new(path).exists() => {
                "there is no such device; `sidestep doctor` lists the serial ports".into()
            }
            ErrorKind::NoDevice => "the port is busy: another program has it open".into(),
            ErrorKind::Io(io::ErrorKind::PermissionDenied) => {
                "permission denied; add yourself to its group, often `dialout`".into()
            }
            _ => format!("it does not work as a serial port ({error})"),
        };
        Self { path: path.into(), cause }
    }
}

/// Such a name is not stable: the next device to have it may be somebody's terminal window.
pub fn is_pseudo_terminal(path: &str) -> bool {
    path.starts_with("/dev/pts/") || path.starts_with("/dev/ttys")
}
