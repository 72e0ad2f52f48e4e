//! Bounds the server's connections by least-recently-used eviction, so a new one is never refused.
//!
//! Authenticated connections have their own pool, so anonymous ones cannot evict them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use tokio::sync::Notify;

/// A browser opens up to twelve. With the daemon's own, all fit the usual limit of 1,024 files.
const MAX_ANONYMOUS: usize = 48;
const MAX_TRUSTED: usize = 32;

/// One connection's slot in a pool, which is freed when this is dropped.
pub(super) struct Connection(Arc<Notify>);

#[derive(Default)]
pub(super) struct Connections {
    anonymous: Pool,
    trusted: Pool,
}

/// The least recently used is first.
#[derive(Default)]
struct Pool(Mutex<VecDeque<Weak<Notify>>>);

impl Connection {
    /// Waits until it is evicted.
    pub async fn evicted(&self) {
        self.0.notified().await;
    }
}

impl Connections {
    pub fn admit(&self) -> Connection {
        let connection = Connection(Arc::default());
        self.anonymous.push(&connection, MAX_ANONYMOUS);
        connection
    }

    /// Notes that a request with the token has just come on `connection`.
    pub fn trust(&self, connection: &Connection) {
        self.anonymous.remove(connection);
        self.trusted.remove(connection);
        self.trusted.push(connection, MAX_TRUSTED);
    }

    /// Closes one, when the process has run out of file descriptors.
    pub fn evict_one(&self) {
        if !self.anonymous.evict() {
            self.trusted.evict();
        }
    }
}

impl Pool {
    fn open(&self) -> MutexGuard<'_, VecDeque<Weak<Notify>>> {
        let mut all = self.0.lock().expect("nothing panics while it holds a pool");
        all.retain(|connection| connection.strong_count() > 0);
        all
    }

    fn push(&self, connection: &Connection, max: usize) {
        if self.open().len() >= max {
            self.evict();
        }
        self.open().push_back(Arc::downgrade(&connection.0));
    }

    fn remove(&self, connection: &Connection) {
        self.open().retain(|other| other.as_ptr() != Arc::as_ptr(&connection.0));
    }

    /// Says whether there was one to close.
    fn evict(&self) -> bool {
        let oldest = self.open().pop_front().and_then(|oldest| oldest.upgrade());
        oldest.inspect(|oldest| oldest.notify_one()).is_some()
    }
}
