//! A connection limit with least-recently-used eviction, so that a stop can always connect.
//!
//! None is refused: the one that has been idle for longest is closed instead. The daemon's pool
//! covers every connection but a robot's, and the page's server has pools of its own.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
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
pub struct ConnectionSlot {
    active_at: Mutex<Instant>,
    eviction: Notify,
}

impl ConnectionSlot {
    /// Notes that it has made a request.
    pub fn touch(&self) {
        *lock(&self.active_at) = Instant::now();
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

/// The slots of some connections. Only the thread that serves them takes its locks.
#[derive(Default)]
pub struct ConnectionPool(Mutex<Vec<Weak<ConnectionSlot>>>);

impl ConnectionPool {
    /// Takes one of `limit` slots, evicting a connection if necessary.
    pub fn admit(&self, limit: usize) -> Arc<ConnectionSlot> {
        let slot =
            Arc::new(ConnectionSlot { active_at: Instant::now().into(), eviction: Notify::new() });
        self.insert(&slot, limit);
        slot
    }

    /// Like [`Self::admit`], for a connection that has a slot already.
    pub fn insert(&self, slot: &Arc<ConnectionSlot>, limit: usize) {
        self.remove(slot);
        if lock(&self.0).len() >= limit {
            self.evict();
        }
        lock(&self.0).push(Arc::downgrade(slot));
    }

    /// Forgets `slot`, and any that have been freed.
    pub fn remove(&self, slot: &Arc<ConnectionSlot>) {
        lock(&self.0)
            .retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(slot));
    }

    /// Evicts the connection that has been idle for longest. Returns whether there was one.
    pub fn evict(&self) -> bool {
        let mut slots = lock(&self.0);
        let present = slots.iter().enumerate().filter_map(|(at, it)| Some((at, it.upgrade()?)));
        let Some((at, idlest)) = present.min_by_key(|(_, slot)| *lock(&slot.active_at)) else {
            return false;
        };
        slots.swap_remove(at);
        idlest.eviction.notify_one();
        true
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds a pool or a slot")
}
