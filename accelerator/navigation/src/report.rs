//! The input of each tick.

use sidestep_types::{Cut, Point, Pose, Sectors, Twist};

/// Where a robot should go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// The place, in the world's frame.
    pub point: Point,
    /// The goal tolerance.
    pub within_m: f32,
}

/// A robot's report of one tick.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The tick's number, which wraps.
    pub sequence: u32,
    /// The controller's clock, which wraps too.
    pub time_ms: u32,
    /// Where it is, in the world's frame.
    pub pose: Pose,
    /// How it moves.
    pub twist: Twist,
    /// How far ahead of its origin it has been found to pivot.
    pub pivot_m: f32,
    /// The command that went to the motors.
    pub applied: Twist,
    /// Whether that was one of the host's, which the guard did not limit.
    pub is_obeying: bool,
    /// Why the guard limited it, if it did.
    pub cut: Option<Cut>,
    /// Whether it is armed and on its way.
    pub is_driving: bool,
    /// Where it should go. With no goal it wanders.
    pub goal: Option<Target>,
    /// The age of its sensor's data.
    pub sensor_age_s: f32,
    /// The nearest obstacle in each direction.
    pub sectors: &'a Sectors,
}
