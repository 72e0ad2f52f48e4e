//! This crate's tests, as one binary so that it is linked only once.

mod bind;
mod readers;
mod robots;
mod rules;
