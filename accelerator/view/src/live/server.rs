//! The page's three routes: itself, its frames and its orders.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde::Deserialize;
use sidestep_pilot::Errand;
use sidestep_protocol::{Goal, Order, Point};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};

use super::gate::{Gate, field};
use super::shelf::Shelf;
use crate::page;

/// More connections than this are closed at once. A browser opens up to six.
const MOST_CONNECTIONS: usize = 16;
/// A request has this long to arrive, and this many bytes for its head and for its body. Other
/// programs on localhost share their cookies with us, so heads can be long.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_HEAD: usize = 64 << 10;
const MOST_BODY: usize = 256;
/// How near a clicked goal counts as there.
const WITHIN_M: f32 = 0.2;

const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

type Refusal = (StatusCode, String);

/// What the page can ask of a robot.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wish {
    Arm,
    Stop,
    Wander,
    /// In its odometry frame.
    Goal(Point),
}

pub(super) struct Site {
    gate: Gate,
    shelf: Arc<Shelf>,
    send: Box<dyn Fn(Errand) + Send + Sync>,
    pub has_been_polled: AtomicBool,
}

/// Serves `site` on a thread of its own.
pub(super) fn spawn(site: Arc<Site>, listener: std::net::TcpListener) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    let thread = std::thread::Builder::new().name("page".into());
    thread.spawn(move || runtime.block_on(listen(site, listener))).map(drop)
}

async fn listen(site: Arc<Site>, listener: TcpListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        match (listener.accept().await, room.clone().try_acquire_owned()) {
            (Ok((stream, _)), Ok(permit)) => {
                let site = site.clone();
                tokio::spawn(async move {
                    if let Err(error) = site.serve(stream).await {
                        log::debug!("the page's connection ended: {error}");
                    }
                    drop(permit);
                });
            }
            (Ok(_), Err(_)) => log::debug!("the page has {MOST_CONNECTIONS} connections"),
            (Err(error), _) => {
                log::warn!("the page could not accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

impl Site {
    pub fn new(gate: Gate, shelf: Arc<Shelf>, send: Box<dyn Fn(Errand) + Send + Sync>) -> Self {
        Self { gate, shelf, send, has_been_polled: AtomicBool::new(false) }
    }

    async fn serve(&self, stream: TcpStream) -> hyper::Result<()> {
        stream.set_nodelay(true).unwrap_or(());
        let answer = |request| async { Ok::<_, Infallible>(self.answer(request).await) };
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(MOST_HEAD)
            .serve_connection(TokioIo::new(stream), service_fn(answer))
            .await
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (status, kind, body) = match self.route(request).await {
            Ok((kind, body)) => (StatusCode::OK, kind, body),
            Err((status, reason)) => (status, TEXT, reason),
        };
        Response::builder()
            .status(status)
            .header("Content-Type", kind)
            .header("Cache-Control", "no-store")
            .header("X-Content-Type-Options", "nosniff")
            // No other site may frame the page and borrow its clicks, or be told its address.
            .header("Content-Security-Policy", "frame-ancestors 'none'")
            .header("Referrer-Policy", "same-origin")
            .header(
                "Connection",
                if status == StatusCode::FORBIDDEN { "close" } else { "keep-alive" },
            )
            .body(body.into())
            .expect("the headers are valid")
    }

    async fn route(&self, request: Request<Incoming>) -> Result<(&'static str, String), Refusal> {
        self.gate.check(&request).map_err(|reason| (StatusCode::FORBIDDEN, reason.into()))?;
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/") => Ok((HTML, page::live())),
            (&Method::GET, "/frames") => {
                self.has_been_polled.store(true, Ordering::Relaxed);
                Ok((JSON, self.shelf.news(number(&request, "feed")?, number(&request, "from")?)))
            }
            (&Method::POST, "/order") => {
                let robot = number(&request, "robot")?;
                self.give(robot, read_order(request.into_body()).await?).await?;
                Ok((TEXT, String::new()))
            }
            _ => Err((StatusCode::NOT_FOUND, "There is no such page.".into())),
        }
    }

    async fn give(&self, robot: Option<u32>, order: Order) -> Result<(), Refusal> {
        let (sender, answer) = oneshot::channel();
        let done = Box::new(move |result| sender.send(result).unwrap_or(()));
        (self.send)(Errand { robot, order, done });
        let result = answer.await.unwrap_or_else(|_| Err("the drive is over".into()));
        result.map_err(|reason| (StatusCode::CONFLICT, reason))
    }
}

fn bad(reason: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, reason.to_string())
}

fn number<T: std::str::FromStr>(
    request: &Request<Incoming>,
    name: &str,
) -> Result<Option<T>, Refusal> {
    let parse = |text: &str| text.parse().map_err(|_| bad(format!("`{name}` must be a number")));
    field(request, name).map(parse).transpose()
}

async fn read_order(body: Incoming) -> Result<Order, Refusal> {
    let body = tokio::time::timeout(PATIENCE, Limited::new(body, MOST_BODY).collect()).await;
    let body = body.map_err(bad)?.map_err(bad)?.to_bytes();
    Ok(match serde_json::from_slice(&body).map_err(bad)? {
        Wish::Arm => Order::Arm,
        Wish::Stop => Order::Stop,
        Wish::Wander => Order::Goal(Goal::Wander),
        Wish::Goal(point) if point.is_finite() => {
            Order::Goal(Goal::Reach { point, within_m: WITHIN_M })
        }
        Wish::Goal(_) => return Err(bad("the goal is too far away")),
    })
}
