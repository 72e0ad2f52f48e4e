//! This crate's tests, as one binary so that it is linked only once.

mod files;
mod geometry;
mod people;
mod public_data;
mod tasks;
