//! The daemon's start-up, main loop and shutdown.

mod error;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use sidestep_data::RosMap;
use sidestep_pilot::{PendingOrder, Rulebook, Tick};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::{LocalSet, spawn_local};
use tokio_serial::SerialStream;

pub use self::error::DaemonError;
use crate::fleet::{Fleet, Hooks};
pub use crate::fleet::{Keeper, Settings, Watcher};
use crate::jobs::Service;
use crate::{LocalPort, local, serial, socket};

/// How often the daemon polls for shutdown.
const SHUTDOWN_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A daemon that has opened its ports and its socket, and has not sent anything yet.
pub struct Daemon {
    ports: Vec<SerialStream>,
    locals: Vec<(String, local::LocalEnd)>,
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
            let open = |path: &String| serial::open(path, settings.baud);
            let ports = settings.ports.iter().map(open).collect::<Result<_, _>>()?;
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

    /// Journals each connection for whose robot number `find` returns a sink. It must not block.
    pub fn keep_journals(&mut self, find: impl FnMut(u32) -> Option<Keeper> + 'static) {
        self.hooks.find_journal_sink = Box::new(find);
    }

    /// Publishes each connection for which `find` returns a subscriber. That is told whether the
    /// robot's controller runs in this process, and must not block.
    pub fn show(&mut self, find: impl FnMut(bool) -> Option<Watcher> + 'static) {
        self.hooks.find_subscriber = Box::new(find);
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

    /// The map that it localises its robots on, if it has one.
    pub fn map(&self) -> Option<&RosMap> {
        Some(self.settings.localising.as_ref()?.map.as_ref()?.cells())
    }

    /// Where it listens.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref()?.local_addr().ok()
    }

    /// Serves until `is_over`, then stops every robot. `watch` sees every tick. Neither may block.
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
                tokio::time::sleep(SHUTDOWN_POLL_INTERVAL).await;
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
