//! The listening socket. A connection's first frame identifies the kind of peer.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use sidestep_protocol::{Channel, Deframer, FrameError, MAX_FRAME};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{spawn_local, yield_now};
use tokio::time::timeout;

use crate::fleet::Fleet;
use crate::jobs::Service;
use crate::link::{Kind, Link};
use crate::operator::Operator;
use crate::visitors::{ConnectionPool, ConnectionSlot, connection_limit};

/// A connection that has not sent a whole frame by then is closed.
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

enum Caller {
    Robot,
    Operator,
    Job,
}

pub(crate) async fn listen(fleet: Rc<Fleet>, jobs: Option<Rc<Service>>, listener: TcpListener) {
    let (visitors, limit) = (ConnectionPool::default(), connection_limit());
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let (fleet, jobs, slot) = (fleet.clone(), jobs.clone(), visitors.admit(limit));
                spawn_local(async move {
                    if let Err(error) = serve(fleet, jobs, stream, peer, slot, limit).await {
                        log::debug!("{peer}: {error}");
                    }
                });
            }
            // The usual cause is a lack of file descriptors.
            Err(_) if visitors.evict() => {}
            Err(error) => {
                log::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
        // Let the new connection be read, and any evicted one close, before the next is accepted.
        yield_now().await;
    }
}

async fn serve(
    fleet: Rc<Fleet>,
    jobs: Option<Rc<Service>>,
    mut stream: TcpStream,
    peer: SocketAddr,
    slot: Arc<ConnectionSlot>,
    max_robots: usize,
) -> io::Result<()> {
    let evicted = || io::Error::other("it was idle, and its place was needed");
    stream.set_nodelay(true)?;
    let first_frame = timeout(FIRST_FRAME_TIMEOUT, read_first_frame(&mut stream));
    let (opening, caller) = slot.unless_evicted(first_frame).await.ok_or_else(evicted)???;
    match caller {
        Caller::Robot if fleet.links.borrow().len() >= max_robots => {
            log::warn!("{peer} was turned away: there are {max_robots} robots");
        }
        Caller::Robot => {
            drop(slot);
            let link =
                Link::join(&fleet, fleet.new_id(), &peer.to_string(), Kind::Socket, &opening);
            link.serve(&fleet, stream).await;
        }
        Caller::Operator => {
            let serving = Operator::new(fleet, jobs, stream).serve(opening, &slot);
            slot.unless_evicted(serving).await.ok_or_else(evicted)??;
        }
        Caller::Job => jobs.ok_or(ErrorKind::Unsupported)?.adopt(stream.into_std()?, opening),
    }
    Ok(())
}

/// Reads until a frame is complete. Returns the bytes so far, and the kind of peer.
async fn read_first_frame(stream: &mut TcpStream) -> io::Result<(Vec<u8>, Caller)> {
    let mut bytes = Vec::with_capacity(MAX_FRAME);
    loop {
        if stream.read_buf(&mut bytes).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // A frame starts with a delimiter and HTTP cannot, so no web page can pose as an operator.
        let caller =
            match Deframer::new().next_frame(&mut bytes.as_slice()).filter(|_| bytes[0] == 0) {
                Some(Ok(frame)) if frame.is_on(Channel::Operator) => Caller::Operator,
                Some(Ok(frame)) if frame.is_on(Channel::Job) => Caller::Job,
                Some(Ok(_) | Err(FrameError::Version(_))) => Caller::Robot,
                None if bytes[0] == 0 && bytes.len() < MAX_FRAME => continue,
                _ => {
                    return Err(io::Error::new(
                        ErrorKind::InvalidData,
                        "it does not speak our protocol",
                    ));
                }
            };
        return Ok((bytes, caller));
    }
}
