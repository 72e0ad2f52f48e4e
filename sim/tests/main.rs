//! This crate's tests, as one binary so that it is linked only once.

mod dead_ends;
mod drives;
mod hazards;
mod intervals;
mod link;
mod lookahead;
