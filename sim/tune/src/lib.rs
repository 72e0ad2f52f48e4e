//! Fits a rule base to a robot, by an evolution strategy over simulated drives.
//!
//! A [`Genome`] turns a vector of numbers into a rule base like the one that tuning began with. A
//! [`Tuner`] searches those vectors, and a [`Search`] is a whole run.
//! This crate is internal.

pub mod batch;
mod consequent;
mod cost;
mod curriculum;
mod digits;
mod genome;
mod mirror;
mod search;
mod shapes;
mod strategy;
mod term_genes;
mod tuner;
mod uncertainty;

pub use cost::Tally;
pub use genome::Genome;
pub use search::{Effort, Found, Generation, Mix, Search, Tasks, training_courses};
pub use tuner::{Plan, Standing, Tuner};
pub use uncertainty::type_1;
