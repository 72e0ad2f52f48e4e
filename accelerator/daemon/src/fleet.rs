//! The robots that are connected, and what their tasks share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{Rulebook, Tick};
use sidestep_protocol::Order;
use tokio::time::{Instant, timeout_at};

use crate::link::Link;

pub(crate) type Watch = Box<dyn FnMut(&Tick)>;

/// No borrow of any of this is held across an `await`.
pub(crate) struct Fleet {
    pub rulebook: RefCell<Rulebook>,
    pub opening_orders: Vec<Order>,
    pub watch: RefCell<Watch>,
    pub links: RefCell<BTreeMap<u32, Rc<Link>>>,
    /// A fault that ends the daemon.
    pub failure: RefCell<Option<DeviceError>>,
    last_id: Cell<u32>,
}

impl Fleet {
    pub fn new(rulebook: Rulebook, opening_orders: Vec<Order>, watch: Watch) -> Self {
        Self {
            rulebook: rulebook.into(),
            opening_orders,
            watch: watch.into(),
            links: RefCell::default(),
            failure: RefCell::default(),
            last_id: Cell::new(0),
        }
    }

    pub fn new_id(&self) -> u32 {
        self.last_id.update(|id| id.wrapping_add(1));
        self.last_id.get()
    }

    /// Gives `order` to the robots that `robot` means, all at once, and waits for each.
    pub async fn order(
        &self,
        robot: Option<u32>,
        order: Order,
        patience: Duration,
    ) -> Result<(), String> {
        let deadline = Instant::now() + patience;
        let links = self.addressees(robot, &order)?;
        let given: Vec<_> = links.iter().map(|link| link.order(order.clone())).collect();
        let mut faults = Vec::new();
        for (link, (ticket, result)) in links.iter().zip(given) {
            let fault = match timeout_at(deadline, result).await {
                Ok(Ok(Ok(()))) => continue,
                Ok(Ok(Err(error))) => error.to_string(),
                _ => link.give_up(ticket, &order).into(),
            };
            faults.push(format!("robot {}: {fault}", link.id));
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
