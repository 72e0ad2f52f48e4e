//! The page's three routes: itself, its frames and its orders.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use sidestep_daemon::{ConnectionPool, ConnectionSlot};
use sidestep_protocol::Order;
use tokio::net::{TcpListener, TcpStream};

use super::auth::{Auth, field};
use super::frame_cache::FrameCache;
use super::orders::{self, Orders};
use crate::page;

/// A request's timeout, and the maximum sizes of its headers and body. Other programs on localhost
/// share their cookies with us, so headers can be long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 8192;
/// The pause after a failure to accept, in which an evicted connection closes.
const ACCEPT_RETRY: Duration = Duration::from_millis(20);

/// A browser opens up to twelve connections. With the daemon's own, all fit the usual limit of 1,024
/// files.
const MAX_ANONYMOUS: usize = 48;
const MAX_TRUSTED: usize = 32;

const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

type Refusal = (StatusCode, String);

pub(super) struct Site {
    auth: Auth,
    frame_cache: Arc<FrameCache>,
    orders: Orders,
    anonymous: ConnectionPool,
    /// Connections that have shown the token, which anonymous ones cannot evict.
    trusted: ConnectionPool,
}

/// Serves `site` on a thread of its own.
pub(super) fn spawn(site: Site, listener: std::net::TcpListener) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    let thread = std::thread::Builder::new().name("page".into());
    thread.spawn(move || runtime.block_on(listen(site.into(), listener))).map(drop)
}

async fn listen(site: Arc<Site>, listener: TcpListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let (site, slot) = (site.clone(), site.anonymous.admit(MAX_ANONYMOUS));
                tokio::spawn(async move {
                    if let Some(Err(error)) = slot.unless_evicted(site.serve(stream, &slot)).await {
                        log::debug!("a page has left: {error}");
                    }
                });
                // Read a request that has arrived before later connections can evict its own.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                log::debug!("the page could not accept a connection: {error}");
                if !site.anonymous.evict() {
                    site.trusted.evict();
                }
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

impl Site {
    pub fn new(auth: Auth, frame_cache: Arc<FrameCache>, orders: Orders) -> Self {
        let (anonymous, trusted) = Default::default();
        Self { auth, frame_cache, orders, anonymous, trusted }
    }

    async fn serve(&self, stream: TcpStream, slot: &Arc<ConnectionSlot>) -> hyper::Result<()> {
        stream.set_nodelay(true).unwrap_or(());
        let answer = |request| async { Ok::<_, Infallible>(self.answer(request, slot).await) };
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(REQUEST_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            // A stop counts even if its sender has stopped waiting for the answer.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service_fn(answer))
            .await
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        slot: &Arc<ConnectionSlot>,
    ) -> Response<Full<Bytes>> {
        let routed = match self.auth.check(&request) {
            Ok(()) => {
                slot.touch();
                self.anonymous.remove(slot);
                self.trusted.insert(slot, MAX_TRUSTED);
                self.route(request).await
            }
            Err(reason) => Err((StatusCode::FORBIDDEN, reason.into())),
        };
        let (status, kind, body) = match routed {
            Ok((kind, body)) => (StatusCode::OK, kind, body),
            Err((status, reason)) => (status, TEXT, reason),
        };
        Response::builder()
            .status(status)
            .header("Content-Type", kind)
            .header("Cache-Control", "no-store")
            .header("X-Content-Type-Options", "nosniff")
            // Prevents clickjacking, and leaking the page's address to other sites.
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
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/") => Ok((HTML, page::live())),
            (&Method::GET, "/frames") => {
                let (feed, from) = (number(&request, "feed")?, number(&request, "from")?);
                Ok((JSON, self.frame_cache.news(self.orders.now_ms(), feed, from)))
            }
            (&Method::POST, "/order") => {
                let (robot, news_ms) = (number(&request, "robot")?, number(&request, "news_ms")?);
                let order = read_order(request.into_body()).await?;
                let given = self.orders.give(robot, order, news_ms).await;
                given.map(|()| (TEXT, String::new())).map_err(|why| (StatusCode::CONFLICT, why))
            }
            _ => Err((StatusCode::NOT_FOUND, "There is no such page.".into())),
        }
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
    let body =
        tokio::time::timeout(REQUEST_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await;
    orders::parse(&body.map_err(bad)?.map_err(bad)?.to_bytes()).map_err(bad)
}
