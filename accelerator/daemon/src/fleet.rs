//! The robots that are connected, and what their tasks share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{Rulebook, Tick};
use sidestep_protocol::Order;
use tokio::time::{Instant, timeout_at};

use crate::link::Link;
use crate::{Keeper, Settings, Watcher};

/// The most robots to remember. Past that, the earliest is forgotten.
const MOST_KNOWN: usize = 4096;
/// How long an operator's order may take. An upload may be ahead of it, or a board may erase flash.
pub(crate) const ORDER_WITHIN: Duration = Duration::from_secs(6);

/// Who is told what goes on.
pub(crate) struct Hooks {
    pub watch: Box<dyn FnMut(&Tick)>,
    pub find_keeper: Box<dyn FnMut(u32) -> Option<Keeper>>,
    pub find_watcher: Box<dyn FnMut() -> Option<Watcher>>,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            watch: Box::new(|_| {}),
            find_keeper: Box::new(|_| None),
            find_watcher: Box::new(|| None),
        }
    }
}

/// No borrow of any of this is held across an `await`.
pub(crate) struct Fleet {
    pub rulebook: RefCell<Rulebook>,
    pub settings: Settings,
    /// The boot IDs of the robots that have connected, and whether the last word for each was stop.
    known: RefCell<VecDeque<(u32, bool)>>,
    pub hooks: RefCell<Hooks>,
    pub links: RefCell<BTreeMap<u32, Rc<Link>>>,
    /// A fault that ends the daemon.
    pub failure: RefCell<Option<DeviceError>>,
    last_id: Cell<u32>,
}

impl Fleet {
    pub fn new(rulebook: Rulebook, settings: Settings, hooks: Hooks) -> Self {
        Self {
            rulebook: rulebook.into(),
            settings,
            known: RefCell::default(),
            hooks: hooks.into(),
            links: RefCell::default(),
            failure: RefCell::default(),
            last_id: Cell::new(0),
        }
    }

    /// What the rulebook gave. If that is a fault, it ends the daemon.
    pub fn unless_failed<T>(&self, result: Result<Option<T>, DeviceError>) -> Option<T> {
        result.map_err(|error| self.failure.replace(Some(error))).ok()?
    }

    pub fn new_id(&self) -> u32 {
        self.last_id.update(|id| id.wrapping_add(1));
        self.last_id.get()
    }

    /// Whether a robot has connected with this boot ID.
    pub fn knows(&self, boot: u32) -> bool {
        self.known.borrow().iter().any(|&(other, _)| other == boot)
    }

    /// What to tell a robot that has just answered the handshake. Only one that is new to us, on a
    /// link that has had no robot before, gets all of the opening orders.
    pub fn greet(&self, boot: u32, link_is_new: bool) -> Vec<Order> {
        let mut known = self.known.borrow_mut();
        if let Some(&(_, must_stop)) = known.iter().find(|&&(other, _)| other == boot) {
            return must_stop.then_some(Order::Stop).into_iter().collect();
        }
        known.truncate(MOST_KNOWN - 1);
        known.push_front((boot, false));
        let is_due = |order: &&Order| link_is_new || matches!(order, Order::Pilot(_));
        self.settings.opening_orders.iter().filter(is_due).cloned().collect()
    }

    /// Moves a link to a number that no robot has had, and returns that.
    pub fn renumber(&self, id: u32) -> u32 {
        let (new_id, mut links) = (self.new_id(), self.links.borrow_mut());
        if let Some(link) = links.remove(&id) {
            links.insert(new_id, link);
        }
        new_id
    }

    /// Notes who has been told to stop or to arm, so that a stop outlasts a lost link.
    fn remember(&self, order: &Order, is_for: impl Fn(u32) -> bool) {
        if let Order::Stop | Order::Arm = order {
            for (_, must_stop) in
                self.known.borrow_mut().iter_mut().filter(|(boot, _)| is_for(*boot))
            {
                *must_stop = *order == Order::Stop;
            }
        }
    }

    /// Gives `order` to the robots that `robot` means, all at once, and waits for each.
    pub async fn order(
        &self,
        robot: Option<u32>,
        order: Order,
        patience: Duration,
    ) -> Result<(), String> {
        let deadline = Instant::now() + patience;
        if robot.is_none() && order == Order::Stop {
            self.remember(&order, |_| true);
        }
        let links = self.addressees(robot, &order)?;
        self.remember(&order, |boot| links.iter().any(|link| link.boot() == Some(boot)));
        let given: Vec<_> = links.iter().map(|link| link.order(order.clone())).collect();
        let mut faults = Vec::new();
        for (link, (ticket, result)) in links.iter().zip(given) {
            let fault = match timeout_at(deadline, result).await {
                Ok(Ok(Ok(()))) => continue,
                Ok(Ok(Err(error))) => error.to_string(),
                _ => link.give_up(ticket, &order).into(),
            };
            faults.push(format!("robot {}: {fault}", link.id()));
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }

    fn addressees(&self, robot: Option<u32>, order: &Order) -> Result<Vec<Rc<Link>>, String> {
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
