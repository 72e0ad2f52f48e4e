//! The daemon: a pilot for each robot on a serial port or a socket, and a socket for operators
//! and for jobs.
//!
//! All but jobs runs on the caller's thread, so an answer waits for no lock and no other thread.
//! Each robot has its own task, which never blocks and yields after every read, so a slow, dead or
//! flooding robot delays no other. This crate is internal.
#![forbid(unsafe_code)]

mod authority;
mod daemon;
mod fleet;
pub mod jobs;
mod link;
mod local;
mod operator;
mod probe;
mod roster;
mod serial;
mod socket;
mod stop_store;
mod visitors;

pub use authority::{Authority, Unauthorized};
pub use daemon::{Daemon, DaemonError, Keeper, Settings, Watcher};
pub use local::LocalPort;
pub use probe::{Heard, Probe};
pub use serial::list_ports;
pub use visitors::{ConnectionPool, ConnectionSlot};
