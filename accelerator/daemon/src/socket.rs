//! The listening socket. A connection's first frame says who is calling.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use sidestep_jobs::Service;
use sidestep_protocol::jobs::JobStatus;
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

enum Caller {
    Robot,
    Operator,
    Job,
}

pub(crate) async fn listen(fleet: Rc<Fleet>, jobs: Option<Rc<Service>>, listener: TcpListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        match (listener.accept().await, room.clone().try_acquire_owned()) {
            (Ok((stream, peer)), Ok(permit)) => {
                let (fleet, jobs) = (fleet.clone(), jobs.clone());
                spawn_local(async move {
                    if let Err(error) = serve(&fleet, jobs.as_deref(), stream, peer).await {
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

async fn serve(
    fleet: &Fleet,
    jobs: Option<&Service>,
    mut stream: TcpStream,
    peer: SocketAddr,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (opening, caller) = timeout(FIRST_FRAME_WITHIN, introduction(&mut stream)).await??;
    match caller {
        Caller::Robot => {
            let link = Link::join(fleet, fleet.new_id(), &peer.to_string(), Kind::Socket, &opening);
            link.serve(fleet, stream).await;
        }
        Caller::Operator if peer.ip().to_canonical().is_loopback() => {
            serve_operator(fleet, jobs, stream, opening).await?;
        }
        Caller::Operator => {
            let refusal = Reply::Failed(text("the daemon takes orders only from its own machine"));
            stream.write_all(&encode(&refusal)).await?;
        }
        Caller::Job => jobs.ok_or(ErrorKind::Unsupported)?.adopt(stream.into_std()?, opening),
    }
    Ok(())
}

/// Reads until a frame is whole. Returns the bytes so far, and whose they are.
async fn introduction(stream: &mut TcpStream) -> io::Result<(Vec<u8>, Caller)> {
    let mut bytes = Vec::with_capacity(MAX_FRAME);
    loop {
        if stream.read_buf(&mut bytes).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // A frame opens with a delimiter and HTTP cannot, so no web page can pass for an operator.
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

async fn serve_operator(
    fleet: &Fleet,
    jobs: Option<&Service>,
    mut stream: TcpStream,
    mut buffer: Vec<u8>,
) -> io::Result<()> {
    let mut deframer = Deframer::new();
    while !buffer.is_empty() {
        let mut bytes = buffer.as_slice();
        while let Some(request) = deframer.next_frame(&mut bytes).map(|frame| frame?.decode()) {
            let frames: Vec<u8> =
                answer(fleet, jobs, request).await.iter().flat_map(encode).collect();
            stream.write_all(&frames).await?;
            tokio::task::yield_now().await;
        }
        buffer.clear();
        stream.read_buf(&mut buffer).await?;
    }
    Ok(())
}

async fn answer(
    fleet: &Fleet,
    jobs: Option<&Service>,
    request: Result<Request, FrameError>,
) -> Vec<Reply> {
    let mut replies = Vec::new();
    let result = match request {
        Ok(Request::Status) => {
            replies.push(Reply::Daemon {
                backend: text(&fleet.rulebook.borrow().backend().to_string()),
            });
            replies.extend(fleet.links.borrow().values().map(|link| Reply::Robot(link.status())));
            if let Some(jobs) = jobs {
                replies.extend(list(jobs).await.into_iter().map(Reply::Job));
            }
            Ok(())
        }
        Ok(Request::Order { robot, order }) => fleet.order(robot, order, ORDER_WITHIN).await,
        Ok(_) => Err(FrameError::Unknown.to_string()),
        Err(error) => Err(error.to_string()),
    };
    replies.push(result.map_or_else(|reason| Reply::Failed(text(&reason)), |()| Reply::Done));
    replies
}

/// The jobs' threads share the list. While one holds it, this thread serves its robots.
async fn list(jobs: &Service) -> Vec<JobStatus> {
    loop {
        match jobs.try_list() {
            Some(list) => return list,
            None => tokio::time::sleep(Duration::from_millis(1)).await,
        }
    }
}
