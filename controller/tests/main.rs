//! This crate's tests, as one binary so that it is linked only once.

mod controller;
mod faults;
mod scans;
mod store;
mod support;
