//! A pseudo-terminal that a host opens as it would a robot's serial device.

use std::fs::File;
use std::io::{self, Read, Write};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, QueueSelector};

/// The most unread bytes to keep for a host. A real port keeps none for one that is not there.
const MAX_BACKLOG_BYTES: u64 = 2048;

/// The robot's end of a pseudo-terminal. It never blocks.
pub struct Pty {
    master: File,
    /// Holding the host's end open keeps its settings, and lets hosts come and go.
    device: File,
    path: String,
}

impl Pty {
    /// Makes a new device.
    pub fn open() -> io::Result<Self> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned();
        let device = rustix::fs::open(
            &path,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let mut settings = termios::tcgetattr(&device)?;
        settings.make_raw();
        termios::tcsetattr(&device, OptionalActions::Now, &settings)?;
        Ok(Self { master: master.into(), device: device.into(), path })
    }

    /// The path for a host to open.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl Read for Pty {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.master.read(buffer)
    }
}

impl Write for Pty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A host that was killed leaves the device marked exclusive, since we still hold it open.
        // A live host's file lock keeps others out all the same.
        termios::ioctl_tiocnxcl(&self.device)?;
        if rustix::io::ioctl_fionread(&self.device)? > MAX_BACKLOG_BYTES {
            termios::tcflush(&self.device, QueueSelector::IFlush)?;
        }
        self.master.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
