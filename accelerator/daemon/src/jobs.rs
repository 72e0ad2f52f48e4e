//! Runs the daemon's jobs, one at a time, each in a child process of low priority.
//!
//! The control thread only hands a connection to the [`Service`], which never makes it wait. Other
//! threads then pass bytes between the client and the child, and look into none of them. So the
//! daemon holds a few chunks of any job, and outlives whatever befalls one. The child's side is
//! [`work`].

mod admission;
mod client;
mod process;
mod queue;
mod service;
mod session;
mod wire;
mod worker;

pub use admission::{Key, Terms};
pub use service::Service;
pub use worker::{Output, Reporter, work};
