//! The listening socket. A connection's first frame says whether it is a robot or an operator.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use sidestep_protocol::operator::{Reply, Request, text};
use sidestep_protocol::{Channel, Deframer, FrameError, MAX_FRAME, encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tokio::time::timeout;

use crate::fleet::{Fleet, ORDER_WITHIN};
use crate::link::{Kind, Link};

/// More connections than this are closed at once.
const MOST_CONNECTIONS: usize = 900;
/// A connection that has not sent a whole frame by then is closed.
const FIRST_FRAME_WITHIN: Duration = Duration::from_secs(10);

pub(crate) async fn listen(fleet: Rc<Fleet>, listener: TcpListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        match (listener.accept().await, room.clone().try_acquire_owned()) {
            (Ok((stream, peer)), Ok(permit)) => {
                let fleet = fleet.clone();
                spawn_local(async move {
                    if let Err(error) = serve(&fleet, stream, peer).await {
                        log::debug!("{peer}: {error}");
                    }
                    drop(permit);
                });
            }
            (Ok((_, peer)), Err(_)) => {
                log::warn!("{peer} was turned away: there are {MOST_CONNECTIONS} connections")
            }
            (Err(error), _) => {
                log::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn serve(fleet: &Fleet, mut stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (opening, is_operator) = timeout(FIRST_FRAME_WITHIN, introduction(&mut stream)).await??;
    if !is_operator {
        Link::join(fleet, fleet.new_id(), &peer.to_string(), Kind::Socket, &opening)
            .serve(fleet, stream)
            .await;
        Ok(())
    } else if !peer.ip().to_canonical().is_loopback() {
        stream
            .write_all(&encode(&Reply::Failed(text(
                "the daemon takes orders only from its own machine",
            ))))
            .await
    } else {
        serve_operator(fleet, stream, opening).await
    }
}

/// Reads until a frame is whole. Returns the bytes so far, and whether they are an operator's.
async fn introduction(stream: &mut TcpStream) -> io::Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::with_capacity(MAX_FRAME);
    loop {
        if stream.read_buf(&mut bytes).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // A frame opens with a delimiter and HTTP cannot, so no web page can pass for an operator.
        let is_operator =
            match Deframer::new().next_frame(&mut bytes.as_slice()).filter(|_| bytes[0] == 0) {
                Some(Ok(frame)) => frame.is_on(Channel::Operator),
                Some(Err(FrameError::Version(_))) => false,
                None if bytes[0] == 0 && bytes.len() < MAX_FRAME => continue,
                _ => {
                    return Err(io::Error::new(
                        ErrorKind::InvalidData,
                        "it does not speak our protocol",
                    ));
                }
            };
        return Ok((bytes, is_operator));
    }
}

async fn serve_operator(
    fleet: &Fleet,
    mut stream: TcpStream,
    mut buffer: Vec<u8>,
) -> io::Result<()> {
    let mut deframer = Deframer::new();
    while !buffer.is_empty() {
        let mut bytes = buffer.as_slice();
        while let Some(request) = deframer.next_frame(&mut bytes).map(|frame| frame?.decode()) {
            let frames: Vec<u8> = answer(fleet, request).await.iter().flat_map(encode).collect();
            stream.write_all(&frames).await?;
            tokio::task::yield_now().await;
        }
        buffer.clear();
        stream.read_buf(&mut buffer).await?;
    }
    Ok(())
}

async fn answer(fleet: &Fleet, request: Result<Request, FrameError>) -> Vec<Reply> {
    let mut replies = Vec::new();
    let result = match request {
        Ok(Request::Status) => {
            replies.push(Reply::Daemon {
                backend: text(&fleet.rulebook.borrow().backend().to_string()),
            });
            replies.extend(fleet.links.borrow().values().map(|link| Reply::Robot(link.status())));
            Ok(())
        }
        Ok(Request::Order { robot, order }) => fleet.order(robot, order, ORDER_WITHIN).await,
        Ok(_) => Err(FrameError::Unknown.to_string()),
        Err(error) => Err(error.to_string()),
    };
    replies.push(result.map_or_else(|reason| Reply::Failed(text(&reason)), |()| Reply::Done));
    replies
}
