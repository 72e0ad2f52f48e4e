//! Robots whose controllers run in this process.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

use crate::fleet::Fleet;
use crate::link::{Kind, Link};

/// The buffer in each direction. It holds over a second of a robot's frames.
const BUFFER_BYTES: usize = 64 << 10;

/// A controller's end of its link to the daemon. It never blocks.
pub struct LocalPort(DuplexStream);

pub(crate) fn pair() -> (DuplexStream, LocalPort) {
    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    (ours, LocalPort(theirs))
}

pub(crate) async fn serve(fleet: Rc<Fleet>, id: u32, stream: DuplexStream, name: String) {
    Link::join(&fleet, id, &name, Kind::Local, &[]).serve(&fleet, stream).await;
}

fn at_once<T>(poll: impl FnOnce(&mut Context) -> Poll<io::Result<T>>) -> io::Result<T> {
    match poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => Err(ErrorKind::WouldBlock.into()),
    }
}

impl Read for LocalPort {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(buffer);
        at_once(|context| Pin::new(&mut self.0).poll_read(context, &mut buffer))?;
        Ok(buffer.filled().len())
    }
}

impl Write for LocalPort {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        at_once(|context| Pin::new(&mut self.0).poll_write(context, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
