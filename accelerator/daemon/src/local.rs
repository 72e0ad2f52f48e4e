//! Robots whose controllers run in this process.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use sidestep_protocol::Order;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::fleet::Fleet;
use crate::link::{Kind, Link};

/// The buffer in each direction. It holds over a second of a robot's frames.
const BUFFER_BYTES: usize = 64 << 10;
const MAX_ORDERS: usize = 4;

/// A controller's end of its link to the daemon. It never blocks.
pub struct LocalPort(DuplexStream, Sender<Order>);

/// The daemon's end: the bytes, and orders for the same robot.
pub(crate) type LocalEnd = (DuplexStream, Receiver<Order>);

impl LocalPort {
    /// A way to give its robot an order that nobody waits for, which says whether there was room.
    pub fn orders(&self) -> impl Fn(Order) -> bool + Send + use<> {
        let sender = self.1.clone();
        move |order| sender.try_send(order).is_ok()
    }
}

pub(crate) fn pair() -> (LocalEnd, LocalPort) {
    let ((ours, theirs), (sender, orders)) = (tokio::io::duplex(BUFFER_BYTES), channel(MAX_ORDERS));
    ((ours, orders), LocalPort(theirs, sender))
}

pub(crate) async fn serve(fleet: Rc<Fleet>, id: u32, (stream, mut orders): LocalEnd, name: String) {
    let link = Link::join(&fleet, id, &name, Kind::Local, &[]);
    let pass_on = async {
        while let Some(order) = orders.recv().await {
            // One at a time, so that they cannot crowd out an operator's.
            link.order(order).1.await.map(drop).unwrap_or(());
        }
    };
    tokio::join!(link.serve(&fleet, stream), pass_on);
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
