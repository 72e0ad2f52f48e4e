//! What passes between a pilot and a person who watches it.

use sidestep_protocol::{Order, Point, Robot};
use sidestep_steer::Outlook;

use crate::Tick;

/// All that a pilot can show of one tick.
#[derive(Clone, Debug)]
pub struct Insight {
    /// The tick.
    pub tick: Tick,
    /// Its robot.
    pub robot: Robot,
    /// How the host's rules were shown the sectors, if they steered by those.
    pub outlook: Option<Outlook>,
    /// Where the beams of a scan ended by odometry, if one has come since the last insight.
    pub returns: Vec<Point>,
    /// Where some of the rollouts went by odometry, the chosen one first.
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
