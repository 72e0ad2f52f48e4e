//! Telemetry for a live view, and the orders that come back from it.

use sidestep_protocol::{Order, Point, Robot};
use sidestep_steer::Outlook;

use crate::Tick;

/// What a live view shows of one tick.
#[derive(Clone, Debug)]
pub struct Telemetry {
    /// The tick.
    pub tick: Tick,
    /// Its robot.
    pub robot: Robot,
    /// How the sectors were turned into the rules' inputs, if the host's rules steered.
    pub outlook: Option<Outlook>,
    /// The returns of a scan in the odometry frame, if one has come since the last tick.
    pub returns: Vec<Point>,
    /// The paths of some rollouts in the odometry frame, the chosen one first.
    pub paths: Vec<Vec<Point>>,
}

/// An order from a person, who waits to hear how it went.
pub struct PendingOrder {
    /// The robot's number. With none, a stop goes to every robot, and another order to the only
    /// one.
    pub robot: Option<u32>,
    /// What to do.
    pub order: Order,
    /// Takes the robot's answer, or else why there was none.
    pub done: Box<dyn FnOnce(Result<(), String>) + Send>,
}
