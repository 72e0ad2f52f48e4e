//! Robots on serial ports.

use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serialport::ErrorKind;
use sidestep_protocol::{Deframer, FrameError, Reading, ToHost};
use tokio::task::spawn_blocking;
use tokio_serial::SerialStream;

use crate::DaemonError;
use crate::fleet::Fleet;
use crate::link::{Kind, Link};

const REOPEN_EVERY: Duration = Duration::from_millis(500);
/// Opening a port reboots many boards, which then take up to three seconds.
const PROBE_FOR: Duration = Duration::from_secs(4);

fn explain(path: &str, error: &serialport::Error) -> DaemonError {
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
    DaemonError::Port { path: path.into(), cause }
}

pub(crate) fn open(path: &str, baud: u32) -> Result<SerialStream, DaemonError> {
    SerialStream::open(&serialport::new(path, baud)).map_err(|error| explain(path, &error))
}

/// Serves the robot on `port`, and again whenever its device comes back.
pub(crate) async fn serve(
    fleet: Rc<Fleet>,
    id: u32,
    mut port: SerialStream,
    path: String,
    baud: u32,
) {
    let mut kind = Kind::Port;
    loop {
        let link = Link::join(&fleet, id, &path, kind, &[]);
        link.serve(&fleet, &mut port).await;
        // Some USB boards vanish for a moment when their port is first opened.
        if link.boot().is_some() {
            kind = Kind::ReopenedPort;
        }
        // Closing and opening can each block for long, so neither happens on the control thread.
        spawn_blocking(|| drop(port));
        // The next pseudo-terminal of this name would be somebody's terminal window.
        if path.starts_with("/dev/pts/") || path.starts_with("/dev/ttys") {
            return;
        }
        port = loop {
            tokio::time::sleep(REOPEN_EVERY).await;
            let path = path.clone();
            if let Ok(Ok(port)) = spawn_blocking(move || open(&path, baud)).await {
                break port;
            }
        };
    }
}

/// The serial ports that this machine seems to have.
pub fn list_ports() -> Vec<String> {
    let names =
        serialport::available_ports().unwrap_or_default().into_iter().map(|port| port.port_name);
    let mut names: Vec<String> =
        names.filter(|name| cfg!(windows) || Path::new(name).exists()).collect();
    names.sort();
    names
}

/// What was heard on a port.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A robot's reading.
    Robot(Box<Reading>),
    /// Frames of this other version of the protocol.
    Version(u8),
    /// This many bytes, with no reading among them.
    Nothing(usize),
}

/// Listens to a port for a few seconds. It sends nothing, so the robot does not notice.
pub fn probe_port(path: &str, baud: u32) -> Result<Probe, DaemonError> {
    let port = serialport::new(path, baud).timeout(Duration::from_millis(100)).open();
    let mut port = port.map_err(|error| explain(path, &error))?;
    let (start, mut deframer, mut buffer, mut heard) =
        (Instant::now(), Deframer::new(), [0; 1024], 0);
    while start.elapsed() < PROBE_FOR {
        let mut bytes = match port.read(&mut buffer) {
            Ok(length) => &buffer[..length],
            Err(error) if error.kind() == io::ErrorKind::TimedOut => continue,
            Err(error) => return Err(explain(path, &error.into())),
        };
        heard += bytes.len();
        while let Some(frame) = deframer.next_frame(&mut bytes) {
            match frame.and_then(|frame| frame.decode()) {
                Ok(ToHost::Reading(reading)) => return Ok(Probe::Robot(reading.into())),
                Err(FrameError::Version(version)) => return Ok(Probe::Version(version)),
                _ => {}
            }
        }
    }
    Ok(Probe::Nothing(heard))
}
