//! The daemon's start-up, main loop and shutdown.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{Insight, PendingOrder, Rulebook, Tick};
use sidestep_protocol::Order;
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::{LocalSet, spawn_local};
use tokio_serial::SerialStream;

use crate::fleet::{Fleet, Hooks};
use crate::jobs::Service;
use crate::{Authority, LocalPort, local, serial, socket};

/// How often the daemon polls for shutdown.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// Receives each chunk of one connection's journal, and is dropped when that ends. It must not
/// block.
pub type Keeper = Box<dyn FnMut(&[u8])>;

/// Receives each tick's insight on one connection, with the robot's number and the latency from
/// reading to answer. It is dropped when the connection ends, and must not block.
pub type Watcher = Box<dyn FnMut(u32, Insight, Duration)>;

/// What a daemon serves.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Serial devices, each with one robot.
    pub ports: Vec<String>,
    /// Their baud rate.
    pub baud: u32,
    /// Where to listen for robots, operators and jobs.
    pub listen: Option<SocketAddr>,
    /// Who may give other orders there than a stop.
    pub authority: Authority,
    /// The folder in which stops persist across restarts. With none, they do not.
    pub stops_folder: Option<PathBuf>,
    /// The orders for each robot when it first connects. One that reconnects gets only the choice
    /// of pilot, and none is armed while a stop is latched for it.
    pub opening_orders: Vec<Order>,
    /// Whether the daemon's rules replace those that a robot was told to keep, until it restarts.
    pub overrides_kept_rules: bool,
}

/// Why a daemon cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// A serial device cannot be opened.
    #[error("cannot open {path}: {cause}")]
    Port {
        /// The device.
        path: String,
        /// Why, and what to do.
        cause: String,
    },
    /// Another program listens at the address.
    #[error(
        "cannot listen on {0}: the address is in use; stop the other daemon, or choose another with --listen"
    )]
    AddressInUse(SocketAddr),
    /// The address cannot be listened on.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// No group has this name.
    #[error("there is no group `{0}`")]
    NoGroup(String),
    /// These robots may not have received the last stop.
    #[error("the last stop was not confirmed: {0}")]
    MissedStop(String),
    /// The event loop could not be created.
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// A daemon that has opened its ports and its socket, and has not sent anything yet.
pub struct Daemon {
    ports: Vec<SerialStream>,
    locals: Vec<(String, DuplexStream)>,
    listener: Option<TcpListener>,
    settings: Settings,
    runtime: Runtime,
    hooks: Hooks,
    pending_orders: Option<UnboundedReceiver<PendingOrder>>,
    jobs: Option<Service>,
}

impl Daemon {
    /// Opens everything in `settings`.
    pub fn open(settings: Settings) -> Result<Self, DaemonError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(DaemonError::Runtime)?;
        let (ports, listener) = runtime.block_on(async {
            let ports = settings
                .ports
                .iter()
                .map(|path| serial::open(path, settings.baud))
                .collect::<Result<_, _>>()?;
            let Some(address) = settings.listen else { return Ok::<_, DaemonError>((ports, None)) };
            let listener =
                TcpListener::bind(address).await.map_err(|error| match error.kind() {
                    ErrorKind::AddrInUse => DaemonError::AddressInUse(address),
                    _ => DaemonError::Listen(address, error),
                })?;
            Ok((ports, Some(listener)))
        })?;
        Ok(Self {
            ports,
            locals: Vec::new(),
            listener,
            settings,
            runtime,
            hooks: Hooks::default(),
            pending_orders: None,
            jobs: None,
        })
    }

    /// Adds a robot whose controller runs in this process, and returns its end of the link.
    pub fn attach(&mut self, name: &str) -> LocalPort {
        let (ours, theirs) = local::pair();
        self.locals.push((name.into(), ours));
        theirs
    }

    /// Journals each connection for which `find`, given the robot's number, returns a sink. It must
    /// not block.
    pub fn keep_journals(&mut self, find: impl FnMut(u32) -> Option<Keeper> + 'static) {
        self.hooks.find_keeper = Box::new(find);
    }

    /// Publishes the ticks of each connection for which `find` returns a subscriber. It must not
    /// block.
    pub fn show(&mut self, find: impl FnMut() -> Option<Watcher> + 'static) {
        self.hooks.find_watcher = Box::new(find);
    }

    /// Adds what `list` returns to the warnings of each status. It must not block.
    pub fn add_warnings(&mut self, list: impl Fn() -> Vec<String> + 'static) {
        self.hooks.list_warnings = Box::new(list);
    }

    /// A way for another thread to give orders, which are treated as an operator's.
    pub fn take_pending_orders(&mut self) -> impl Fn(PendingOrder) + Send + Sync + use<> {
        let (sender, pending_orders) = unbounded_channel();
        self.pending_orders = Some(pending_orders);
        move |pending_order| sender.send(pending_order).unwrap_or(())
    }

    /// Passes the connections of job clients to `service`. With none, they are closed.
    pub fn take_jobs(&mut self, service: Service) {
        self.jobs = Some(service);
    }

    /// Where it listens.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref()?.local_addr().ok()
    }

    /// Serves until `is_over`, and then stops every robot. `watch` sees every tick. Neither
    /// may block.
    pub fn run(
        self,
        rulebook: Rulebook,
        watch: impl FnMut(&Tick) + 'static,
        mut is_over: impl FnMut() -> bool,
    ) -> Result<(), DaemonError> {
        let listen = self.address();
        let Self { ports, locals, listener, settings, runtime, hooks, pending_orders, jobs } = self;
        let settings = Settings { listen, ..settings };
        let fleet =
            Rc::new(Fleet::new(rulebook, settings, Hooks { watch: Box::new(watch), ..hooks }));
        LocalSet::new().block_on(&runtime, async {
            for (port, path) in ports.into_iter().zip(&fleet.settings.ports) {
                spawn_local(serial::serve(fleet.clone(), fleet.new_id(), port, path.clone()));
            }
            for (name, stream) in locals {
                spawn_local(local::serve(fleet.clone(), fleet.new_id(), stream, name));
            }
            if let Some(listener) = listener {
                spawn_local(socket::listen(fleet.clone(), jobs.map(Rc::new), listener));
            }
            if let Some(pending_orders) = pending_orders {
                spawn_local(run_pending_orders(fleet.clone(), pending_orders));
            }
            while fleet.failure.borrow().is_none() && !is_over() {
                tokio::time::sleep(CHECK_EVERY).await;
            }
            let stopped = fleet.shut_down().await.map_err(DaemonError::MissedStop);
            let Some(failure) = fleet.failure.take() else { return stopped };
            stopped.unwrap_or_else(|error| log::error!("{error}"));
            Err(failure.into())
        })
    }
}

/// Each order has its own task, so that a stop waits for no other order.
async fn run_pending_orders(fleet: Rc<Fleet>, mut pending_orders: UnboundedReceiver<PendingOrder>) {
    while let Some(PendingOrder { robot, order, done }) = pending_orders.recv().await {
        let (fleet, stops) = (fleet.clone(), fleet.stop_count());
        spawn_local(async move { done(fleet.order(robot, order, stops).await) });
    }
}
