//! An operator's connection. Anyone may stop the robots, and other orders need authority.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use sidestep_protocol::jobs::JobStatus;
use sidestep_protocol::operator::{Reply, Request, text};
use sidestep_protocol::{Deframer, FrameError, Order, encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{spawn_blocking, spawn_local};

use crate::fleet::Fleet;
use crate::jobs::Service;
use crate::visitors::ConnectionSlot;

pub(crate) struct Operator {
    fleet: Rc<Fleet>,
    jobs: Option<Rc<Service>>,
    stream: TcpStream,
    is_authorized: bool,
}

impl Operator {
    pub fn new(fleet: Rc<Fleet>, jobs: Option<Rc<Service>>, stream: TcpStream) -> Self {
        Self { fleet, jobs, stream, is_authorized: false }
    }

    /// Answers requests until the connection closes. `buffer` has the bytes so far.
    pub async fn serve(mut self, mut buffer: Vec<u8>, slot: &ConnectionSlot) -> io::Result<()> {
        let mut deframer = Deframer::new();
        while !buffer.is_empty() {
            let mut bytes = buffer.as_slice();
            while let Some(request) = deframer.next_frame(&mut bytes).map(|frame| frame?.decode()) {
                slot.touch();
                let mut replies = Vec::new();
                let result = match request {
                    Ok(Request::Status) => self.status().await.map(|parts| replies = parts),
                    Ok(Request::Order { robot, order }) => self.order(robot, order).await,
                    Ok(_) => Err(FrameError::Unknown.to_string()),
                    Err(error) => Err(error.to_string()),
                };
                replies.push(result.map_or_else(|why| Reply::Failed(text(&why)), |()| Reply::Done));
                self.stream.write_all(&replies.iter().flat_map(encode).collect::<Vec<_>>()).await?;
                tokio::task::yield_now().await;
            }
            buffer.clear();
            self.stream.read_buf(&mut buffer).await?;
        }
        Ok(())
    }

    async fn order(&mut self, robot: Option<u32>, order: Order) -> Result<(), String> {
        let stops = self.fleet.stop_count();
        if order != Order::Stop && !self.is_authorized {
            self.authorize().await?;
        }
        // It has its own task, so that it completes even if this connection is closed.
        let fleet = self.fleet.clone();
        let task = spawn_local(async move { fleet.order(robot, order, stops).await });
        task.await.map_err(|error| error.to_string())?
    }

    async fn authorize(&mut self) -> Result<(), String> {
        let ends = self.stream.local_addr().and_then(|ours| Ok((ours, self.stream.peer_addr()?)));
        let (ours, theirs) = ends.map_err(|error| error.to_string())?;
        let authority = self.fleet.settings.authority.clone();
        let check = move || {
            authority.check(ours, theirs).map_err(|cause| {
                format!(
                    "this connection may only stop robots, since {cause}. The daemon obeys {} on \
                     its own machine, and `serve --group` adds a group",
                    authority.describe()
                )
            })
        };
        spawn_blocking(check).await.map_err(|error| error.to_string())??;
        self.is_authorized = true;
        Ok(())
    }

    async fn status(&self) -> Result<Vec<Reply>, String> {
        if !self.stream.peer_addr().is_ok_and(|peer| peer.ip().to_canonical().is_loopback()) {
            return Err("the daemon shows its status only to its own machine".into());
        }
        let backend = text(&self.fleet.rulebook.borrow().backend().to_string());
        let mut replies = vec![Reply::Daemon { backend }];
        replies.extend(self.fleet.links.borrow().values().map(|link| Reply::Robot(link.status())));
        replies.extend(self.fleet.warnings().iter().map(|warning| Reply::Warning(text(warning))));
        if let Some(jobs) = &self.jobs {
            replies.extend(list(jobs).await.into_iter().map(Reply::Job));
        }
        Ok(replies)
    }
}

/// The jobs' threads share the list. Polling its lock keeps this thread free to serve robots.
async fn list(jobs: &Service) -> Vec<JobStatus> {
    loop {
        match jobs.try_list() {
            Some(list) => return list,
            None => tokio::time::sleep(Duration::from_millis(1)).await,
        }
    }
}
