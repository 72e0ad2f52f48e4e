//! This crate's tests, as one binary so that it is linked only once.

mod arduino;
mod lidar;
mod pins;
mod speed_loops;
