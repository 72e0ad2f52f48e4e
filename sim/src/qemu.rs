//! QEMU's STM32F405, with its first two UARTs on sockets.

use crate::child::KillOnDrop;

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

/// How long the firmware may take over anything, even on a busy machine.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(15);
/// Past this many, the emulator is left to stall.
const MAX_READS_WAITING: usize = 4096;
/// How an ELF file for a 32-bit, little-endian processor begins, and where it says that this is
/// Arm.
const ELF_MAGIC: &[u8] = b"\x7fELF\x01\x01";
const ELF_MACHINE: (usize, u8) = (18, 40);

/// One of the emulated UARTs.
pub(crate) struct Uart {
    socket: UnixStream,
    /// QEMU stalls while a few hundred of its bytes lie unread, so a thread reads them at once.
    received: Receiver<Vec<u8>>,
}

impl Uart {
    fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_write_timeout(Some(TIMEOUT))?;
        let ((sender, received), mut reader) =
            (sync_channel(MAX_READS_WAITING), socket.try_clone()?);
        std::thread::spawn(move || {
            let mut buffer = [0; 1024];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        Ok(Self { socket, received })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.socket.write_all(bytes)
    }

    /// Waits for some bytes, but not past `deadline`.
    pub fn read(&mut self, deadline: Instant) -> io::Result<Vec<u8>> {
        let timeout = deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        self.received.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => ErrorKind::TimedOut.into(),
            RecvTimeoutError::Disconnected => ErrorKind::UnexpectedEof.into(),
        })
    }
}

/// A running emulator. It ends when this is dropped, or when this process is killed.
pub(crate) struct Qemu {
    pub link: Uart,
    pub plant: Uart,
    /// QEMU's own end of the link, which shows how much it has yet to take.
    unread: UnixStream,
    _reaper: KillOnDrop,
    _process: KillOnDrop,
}

fn check_image(image: &Path) -> io::Result<()> {
    let mut header = Vec::new();
    std::fs::File::open(image)?.take(20).read_to_end(&mut header)?;
    if header.starts_with(ELF_MAGIC) && header.get(ELF_MACHINE.0) == Some(&ELF_MACHINE.1) {
        Ok(())
    } else {
        Err(io::Error::other("it is not an ELF file for a 32-bit Arm processor"))
    }
}

impl Qemu {
    /// Starts the program that `SIDESTEP_QEMU` names, or else `qemu-system-arm`, on `image`.
    pub fn start(image: &Path) -> io::Result<Self> {
        check_image(image)?;
        let ((link, unread), (plant, theirs)) = (UnixStream::pair()?, UnixStream::pair()?);
        let (link, plant) = (Uart::new(link)?, Uart::new(plant)?);
        let program = std::env::var_os("SIDESTEP_QEMU").unwrap_or("qemu-system-arm".into());
        let process = Command::new(&program)
            .args(["-machine", "netduinoplus2", "-nodefaults", "-display", "none"])
            // Each instruction takes a nanosecond, so the processor's timer counts them.
            .args(["-icount", "shift=0"])
            .args(["-chardev", "socket,id=link,fd=0", "-serial", "chardev:link"])
            .args(["-chardev", "socket,id=plant,fd=1", "-serial", "chardev:plant"])
            .arg("-kernel")
            .arg(std::path::absolute(image)?)
            .stdin(OwnedFd::from(unread.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            // Ctrl-C is for this process, which may want a few more ticks.
            .process_group(0)
            .spawn()
            .map(KillOnDrop)
            .map_err(|error| {
                io::Error::other(format!(
                    "{} cannot be started ({error}): install QEMU 7.2, or name it in SIDESTEP_QEMU",
                    program.display()
                ))
            })?;
        let _reaper = KillOnDrop(process.reaper().process_group(0).spawn()?);
        Ok(Self { link, plant, unread, _reaper, _process: process })
    }

    /// Waits until the first UART has taken all that was written to it.
    pub fn drain_link(&self, deadline: Instant) -> io::Result<()> {
        while rustix::io::ioctl_fionread(&self.unread)? > 0 {
            if Instant::now() > deadline {
                return Err(ErrorKind::TimedOut.into());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(())
    }
}
