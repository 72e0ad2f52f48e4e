//! Robots on serial ports.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use sidestep_linux::{PortError, is_pseudo_terminal};
use tokio::task::spawn_blocking;
use tokio_serial::SerialStream;

use crate::DaemonError;
use crate::fleet::Fleet;
use crate::link::{Kind, Link};

const REOPEN_INTERVAL: Duration = Duration::from_millis(500);
/// Where Linux shows the settings of USB serial adapters.
const USB_ADAPTERS: &str = "/sys/bus/usb-serial/devices";

/// Some USB adapters buffer bytes for 16 ms. If the one at `path` does, sets its latency timer to 1
/// ms with `write`, and returns advice if that fails.
fn ask_for_low_latency(
    adapters: &Path,
    path: &str,
    write: impl FnOnce(&Path, &str) -> io::Result<()>,
) -> Option<String> {
    let timer =
        adapters.join(Path::new(path).canonicalize().ok()?.file_name()?).join("latency_timer");
    let held_ms: u32 = std::fs::read_to_string(&timer).ok()?.trim().parse().ok()?;
    (held_ms > 1 && write(&timer, "1").is_err()).then(|| {
        format!("{path} holds bytes for {held_ms} ms; as root, write 1 to {}", timer.display())
    })
}

fn write(setting: &Path, value: &str) -> io::Result<()> {
    std::fs::write(setting, value)
}

pub(crate) fn open(path: &str, baud: u32) -> Result<SerialStream, DaemonError> {
    let port = SerialStream::open(&serialport::new(path, baud))
        .map_err(|error| PortError::new(path, &error))?;
    if let Some(advice) = ask_for_low_latency(Path::new(USB_ADAPTERS), path, write) {
        log::warn!("{advice}");
    }
    Ok(port)
}

/// Serves the robot on `port`, and again whenever its device comes back.
pub(crate) async fn serve(fleet: Rc<Fleet>, mut id: u32, mut port: SerialStream, path: String) {
    let (mut kind, baud) = (Kind::Port, fleet.settings.baud);
    loop {
        let link = Link::join(&fleet, id, &path, kind.clone(), &[]);
        link.serve(&fleet, &mut port).await;
        // Some USB boards vanish briefly when their port is first opened, before any handshake.
        (id, kind) = (link.id(), link.identity().map_or(kind, Kind::ReopenedPort));
        // Closing and opening can each block for long, so neither happens on the control thread.
        spawn_blocking(|| drop(port));
        if is_pseudo_terminal(&path) {
            return;
        }
        port = loop {
            tokio::time::sleep(REOPEN_INTERVAL).await;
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_that_holds_bytes_is_asked_not_to_and_one_that_goes_on_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let (adapters, device) = (folder.path().join("sys"), folder.path().join("ttyUSB0"));
        let (timer, path) = (adapters.join("ttyUSB0/latency_timer"), device.to_str().unwrap());
        std::fs::write(&device, "").unwrap();
        assert_eq!(ask_for_low_latency(&adapters, path, write), None);

        std::fs::create_dir_all(timer.parent().unwrap()).unwrap();
        std::fs::write(&timer, "16\n").unwrap();
        let forbid = |_: &Path, _: &str| Err(io::ErrorKind::PermissionDenied.into());
        let advice = ask_for_low_latency(&adapters, path, forbid).unwrap();
        assert!(
            advice.contains("holds bytes for 16 ms") && advice.ends_with("ttyUSB0/latency_timer")
        );
        assert_eq!(ask_for_low_latency(&adapters, path, write), None);
        assert_eq!(std::fs::read_to_string(&timer).unwrap(), "1");
        assert_eq!(ask_for_low_latency(&adapters, path, forbid), None);
    }
}
