//! A connection limit with least-recently-used eviction, so that a stop can always connect.
//!
//! It covers every connection but a robot's. None is refused: the one that has been idle for
//! longest is closed instead. Robots have a limit of their own.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Instant;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::Notify;

/// The maximum number of robots, and separately of other connections.
const MAX_CONNECTIONS: u64 = 900;
/// The file descriptors reserved for ports, recordings and jobs.
const OTHER_FILES: u64 = 256;

/// Raises the limit on open files, and returns how many connections of each kind fit within it.
pub(crate) fn connection_limit() -> usize {
    let wanted = 2 * MAX_CONNECTIONS + OTHER_FILES;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((wanted, wanted));
    let raised = wanted.clamp(soft, hard);
    let files = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
    ((files - OTHER_FILES.min(files / 2)) / 2).min(MAX_CONNECTIONS) as usize
}

/// One connection's slot, which is freed when this is dropped.
pub(crate) struct ConnectionSlot {
    active_at: Cell<Instant>,
    eviction: Notify,
}

impl ConnectionSlot {
    /// Notes that it has made a request.
    pub fn touch(&self) {
        self.active_at.set(Instant::now());
    }

    /// Runs `work`, unless the connection is evicted first.
    pub async fn unless_evicted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.eviction.notified() => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct ConnectionPool(RefCell<Vec<Weak<ConnectionSlot>>>);

impl ConnectionPool {
    /// Takes one of `limit` slots, evicting a connection if necessary.
    pub fn admit(&self, limit: usize) -> Rc<ConnectionSlot> {
        self.0.borrow_mut().retain(|slot| slot.strong_count() > 0);
        if self.0.borrow().len() >= limit {
            self.evict();
        }
        let slot =
            Rc::new(ConnectionSlot { active_at: Instant::now().into(), eviction: Notify::new() });
        self.0.borrow_mut().push(Rc::downgrade(&slot));
        slot
    }

    /// Evicts the connection that has been idle for longest. Returns whether there was one.
    pub fn evict(&self) -> bool {
        let mut slots = self.0.borrow_mut();
        let present = slots.iter().enumerate().filter_map(|(at, it)| Some((at, it.upgrade()?)));
        let Some((at, idlest)) = present.min_by_key(|(_, slot)| slot.active_at.get()) else {
            return false;
        };
        slots.swap_remove(at);
        idlest.eviction.notify_one();
        true
    }
}
