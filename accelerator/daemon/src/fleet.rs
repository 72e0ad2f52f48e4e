//! The connected robots, and the state that their tasks share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{Localising, OrderError, Rulebook, Telemetry, Tick};
use sidestep_protocol::Order;
use tokio::time::{Instant, timeout_at};

use crate::Authority;
use crate::link::Link;
use crate::roster::{Presence, Roster};
use crate::stop_store::{Change, StopStore};

/// The timeout for an operator's order. An upload may be ahead of it, or a board may erase flash.
const ORDER_TIMEOUT: Duration = Duration::from_secs(6);
/// The timeout for robots to acknowledge the stop at shutdown.
const LAST_STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// Receives each chunk of a connection's journal, and is dropped at its end. It must not block.
pub type Keeper = Box<dyn FnMut(&[u8])>;

/// Receives each tick's telemetry on one connection, with the robot's number and the latency from
/// reading to answer. It is dropped when the connection ends, and must not block.
pub type Watcher = Box<dyn FnMut(u32, Telemetry, Duration)>;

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
    /// How it corrects each robot's pose by its scans, if it does.
    pub localising: Option<Localising>,
}

/// A robot that has just answered the handshake.
pub(crate) struct NewRobot<'a> {
    pub id: u32,
    pub boot: u32,
    pub name: &'a str,
    /// Its address, if that is stable across a restart of either end.
    pub place: Option<&'a str>,
    /// The boot ID of the robot that was on its link before.
    pub former_boot: Option<u32>,
    /// Whether an operator has stopped its link, which may be before the handshake.
    pub link_is_stopped: bool,
    /// Whether it reports that it was stopped by an order.
    pub reports_stopped: bool,
}

/// The callbacks of the daemon's subscribers.
pub(crate) struct Hooks {
    pub watch: Box<dyn FnMut(&Tick)>,
    pub find_journal_sink: Box<dyn FnMut(u32) -> Option<Keeper>>,
    pub find_subscriber: Box<dyn FnMut(bool) -> Option<Watcher>>,
    pub list_warnings: Box<dyn Fn() -> Vec<String>>,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            watch: Box::new(|_| {}),
            find_journal_sink: Box::new(|_| None),
            find_subscriber: Box::new(|_| None),
            list_warnings: Box::new(Vec::new),
        }
    }
}

/// No borrow of any of this is held across an `await`.
pub(crate) struct Fleet {
    pub rulebook: RefCell<Rulebook>,
    pub settings: Settings,
    pub roster: RefCell<Roster>,
    /// Where stops are persisted, or why they cannot be.
    stop_store: Option<Result<StopStore, String>>,
    stop_count: Cell<u64>,
    /// Whether the shutdown stop has been sent, which no order may follow.
    is_ending: Cell<bool>,
    pub hooks: RefCell<Hooks>,
    pub links: RefCell<BTreeMap<u32, Rc<Link>>>,
    /// A fault that ends the daemon.
    pub failure: RefCell<Option<DeviceError>>,
    last_id: Cell<u32>,
}

impl Fleet {
    pub fn new(rulebook: Rulebook, settings: Settings, hooks: Hooks) -> Self {
        let mut keys = Vec::new();
        let stop_store = settings.stops_folder.as_ref().map(|folder| {
            let (store, found) = StopStore::open(folder.clone()).map_err(|error| {
                format!("stops cannot be kept in {}: {error}; set XDG_STATE_HOME", folder.display())
            })?;
            keys = found;
            Ok(store)
        });
        if let Some(Err(cause)) = &stop_store {
            log::warn!("{cause}");
        }
        let port = settings.listen.map_or(0, |address| address.port());
        Self {
            rulebook: rulebook.into(),
            settings,
            roster: Roster::new(port, keys).into(),
            stop_store,
            stop_count: Cell::new(0),
            is_ending: Cell::new(false),
            hooks: hooks.into(),
            links: RefCell::default(),
            failure: RefCell::default(),
            last_id: Cell::new(0),
        }
    }

    /// Unwraps a result of the rulebook. An error ends the daemon.
    pub fn unless_failed<T>(&self, result: Result<Option<T>, DeviceError>) -> Option<T> {
        result.map_err(|error| self.failure.replace(Some(error))).ok()?
    }

    pub fn new_id(&self) -> u32 {
        self.last_id.update(|id| id.wrapping_add(1));
        self.last_id.get()
    }

    /// The orders for a robot that has just connected. Only an unknown one, on a link that has had
    /// no robot before, gets all of the opening orders.
    pub fn greet(&self, robot: &NewRobot) -> Vec<Order> {
        let roster = &mut *self.roster.borrow_mut();
        let former = robot.former_boot.and_then(|boot| roster.get(boot));
        let was_held = former.is_some_and(|former| former.must_stop) || robot.link_is_stopped;
        if let Some(former) = former.filter(|former| former.id == robot.id).map(|it| it.boot) {
            roster.set_presence(robot.id, former, Presence::Away);
        }
        if let Some(must_stop) = roster.get(robot.boot).map(|known| known.must_stop) {
            roster.set_presence(robot.id, robot.boot, Presence::Connected);
            return (must_stop || self.is_ending.get())
                .then_some(Order::Stop)
                .into_iter()
                .collect();
        }
        let is_persisted = roster.add(robot.id, robot.boot, robot.name, robot.place);
        // With no usable store, the robot's own state is the only record of an earlier stop.
        let is_unfiled = robot.reports_stopped && matches!(self.stop_store, Some(Err(_)));
        let is_held = was_held || is_persisted || is_unfiled;
        let must_stop = is_held || self.is_ending.get();
        let is_due = |order: &&Order| match order {
            Order::Pilot(_) => true,
            Order::Arm | Order::Stop if must_stop => false,
            _ => robot.former_boot.is_none(),
        };
        if is_held {
            log::info!("robot {}: a stop holds until `sidestep arm`", robot.id);
            drop(self.file(Change::Add(roster.stop(&[robot.boot], false))));
        }
        let opening = self.settings.opening_orders.iter().filter(is_due).cloned();
        must_stop.then_some(Order::Stop).into_iter().chain(opening).collect()
    }

    /// Gives a link a new, unused number, and returns that.
    pub fn renumber(&self, id: u32) -> u32 {
        let (new_id, mut links) = (self.new_id(), self.links.borrow_mut());
        if let Some(link) = links.remove(&id) {
            links.insert(new_id, link);
        }
        new_id
    }

    /// How many stops there have been.
    pub fn stop_count(&self) -> u64 {
        self.stop_count.get()
    }

    /// Sends `order` to the robots that `robot` selects, and waits for each. `stops` is the
    /// [`Self::stop_count`] when it arrived, since a later stop overrules an order to move.
    pub async fn order(&self, robot: Option<u32>, order: Order, stops: u64) -> Result<(), String> {
        let deadline = Instant::now() + ORDER_TIMEOUT;
        if order == Order::Stop {
            return self.stop(robot, deadline).await;
        }
        if self.is_ending.get() {
            return Err("the daemon is ending".into());
        }
        if matches!(order, Order::Arm | Order::Spin(_) | Order::Steer(_))
            && self.stop_count() != stops
        {
            return Err(OrderError::Overruled.to_string());
        }
        let links = self.recipients(robot, &order)?;
        give(&links, &order, deadline).await?;
        // A stop that has arrived meanwhile stays in the store.
        if order == Order::Arm
            && let Some(boot) = links[0].boot().filter(|_| !links[0].was_last_told_to_stop())
        {
            let keys = self.roster.borrow_mut().arm(boot);
            if let Ok(Err(cause)) = timeout_at(deadline, self.file(Change::Remove(keys))).await {
                log::warn!("the robot is armed, but its stop is still on file: {cause}");
            }
        }
        Ok(())
    }

    async fn stop(&self, robot: Option<u32>, deadline: Instant) -> Result<(), String> {
        self.stop_count.update(|count| count + 1);
        let away = robot.filter(|id| !self.links.borrow().contains_key(id));
        let away = away.and_then(|id| self.roster.borrow().boot_of(id));
        let links = self.recipients(robot, &Order::Stop).map_err(|cause| match (robot, away) {
            (Some(id), Some(_)) => format!("robot {id} is away, and the stop holds for its return"),
            (Some(_), None) => cause,
            (None, _) => format!("{cause}, and the stop holds for any that comes"),
        });
        let boots = links.iter().flatten().filter_map(|link| link.boot()).chain(away);
        let keys = self.roster.borrow_mut().stop(&boots.collect::<Vec<_>>(), robot.is_none());
        let filing = self.file(Change::Add(keys));
        let given = async { give(&links?, &Order::Stop, deadline).await }.await;
        let filed = timeout_at(deadline, filing).await;
        given?;
        filed
            .unwrap_or(Err("the disk has stalled".into()))
            .map_err(|cause| format!("it has stopped, but a restart may forget that: {cause}"))
    }

    /// Starts a change to the persisted stops, if there is a store.
    fn file(&self, change: Change) -> impl Future<Output = Result<(), String>> + use<> {
        let store = self.stop_store.as_ref().and_then(|store| store.as_ref().ok());
        let done = store.map(|store| store.change(change));
        async move {
            let Some(done) = done else { return Ok(()) };
            done.await.map_err(|error| error.to_string())?
        }
    }

    /// Stops every robot at shutdown. The error names those that may not have stopped.
    pub async fn shut_down(&self) -> Result<(), String> {
        self.is_ending.set(true);
        let (remote, others): (Vec<_>, _) =
            self.links.borrow().values().cloned().partition(|link| link.must_confirm_last_stop());
        others.iter().for_each(|link| drop(link.order(Order::Stop)));
        let missed = give_each(&remote, &Order::Stop, Instant::now() + LAST_STOP_TIMEOUT).await;
        // At a machine's shutdown, a disarmed robot may well leave in the same instant.
        let has_left_disarmed = |link: &Link| {
            !self.links.borrow().contains_key(&link.id())
                && link.status().reading.is_some_and(|reading| !reading.state.is_armed())
        };
        let missed = missed.into_iter().filter(|(link, _)| !has_left_disarmed(link));
        let faults: Vec<_> = missed.map(|(_, fault)| fault).chain(self.runaways()).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }

    fn runaways(&self) -> Vec<String> {
        let warn = |id| format!("robot {id} was driving by itself when its link was lost");
        self.roster.borrow().runaways().map(warn).collect()
    }

    /// What an operator should know, beyond each robot's state.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.runaways();
        let arms = self.settings.opening_orders.contains(&Order::Arm);
        let is_held = |boot| self.roster.borrow().get(boot).is_some_and(|robot| robot.must_stop);
        for (id, link) in &*self.links.borrow() {
            if link.is_stop_overdue() {
                warnings.push(format!("robot {id} has not confirmed a stop, and may be moving"));
            } else if arms && link.boot().is_some_and(is_held) {
                warnings.push(format!("robot {id}: a stop holds until `sidestep arm`"));
            }
        }
        warnings.extend(self.stop_store.iter().filter_map(|store| store.as_ref().err().cloned()));
        warnings.extend((self.hooks.borrow().list_warnings)());
        warnings
    }

    fn recipients(&self, robot: Option<u32>, order: &Order) -> Result<Vec<Rc<Link>>, String> {
        let links = self.links.borrow();
        let numbers = || links.keys().map(u32::to_string).collect::<Vec<_>>().join(", ");
        match robot {
            _ if links.is_empty() => Err("no robot is connected".into()),
            Some(id) => match links.get(&id) {
                Some(link) => Ok(vec![link.clone()]),
                None => Err(format!("there is no robot {id}; the robots are {}", numbers())),
            },
            None if links.len() == 1 || *order == Order::Stop => {
                Ok(links.values().cloned().collect())
            }
            None => Err(format!("several robots are connected: choose one of {}", numbers())),
        }
    }
}

async fn give(links: &[Rc<Link>], order: &Order, deadline: Instant) -> Result<(), String> {
    let faults = give_each(links, order, deadline).await;
    let faults: Vec<_> = faults.into_iter().map(|(_, fault)| fault).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
}

/// Sends `order` to all of `links` at once, and waits for each. Returns those that failed, and why.
async fn give_each<'a>(
    links: &'a [Rc<Link>],
    order: &Order,
    deadline: Instant,
) -> Vec<(&'a Link, String)> {
    let given: Vec<_> = links.iter().map(|link| link.order(order.clone())).collect();
    let mut faults = Vec::new();
    for (link, (ticket, result)) in links.iter().zip(given) {
        let fault = match timeout_at(deadline, result).await {
            Ok(Ok(Ok(()))) => continue,
            Ok(Ok(Err(error))) => error.to_string(),
            _ => {
                link.give_up(ticket);
                "it did not answer".into()
            }
        };
        faults.push((&**link, format!("robot {}: {fault}", link.id())));
    }
    faults
}
