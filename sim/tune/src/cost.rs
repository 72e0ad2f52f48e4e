//! The cost function. A drive that misses its goal costs 1, and the other weights are relative to
//! that.

use serde::{Deserialize, Serialize};
use sidestep_types::Robot;
use sidestep_world::{Course, Outcome};

use crate::batch::Report;

/// A drive's time limit is this multiple of a good route's time at top speed, plus this margin.
const TIME_LIMIT_FACTOR: f32 = 6.0;
const TIME_MARGIN_S: f32 = 5.0;

const MISS: f64 = 1.0;
/// On top of the miss: for touching something, and for coming no nearer to the goal.
const COLLISION: f64 = 24.0;
const NO_PROGRESS: f64 = 0.5;
/// For touching something where things move. Some of that is beyond any rules, so at the cost above the best
/// would never set out.
const COLLISION_AMONG_MOVERS: f64 = 1.5;
/// For a wander that makes no headway, and less in proportion up to top speed.
const NO_HEADWAY: f64 = 1.5;
/// For taking all of the time allowed.
const SLOWNESS: f64 = 0.7;
/// For asking, on every tick, for a change of turn rate as large as the top turn rate.
const SWERVING: f64 = 0.3;

fn distance_m(course: &Course) -> f32 {
    course.goal.map_or(0.0, |goal| (goal - course.start.position()).norm())
}

/// The time allowed in training, which is short so that little goes on a robot that is stuck.
pub(crate) fn training_limit_s(robot: &Robot, course: &Course) -> f32 {
    let Some(route_m) = course.judging.path_length_m.or(course.goal.map(|_| distance_m(course)))
    else {
        return course.judging.timeout_s;
    };
    course.judging.timeout_s.min(TIME_LIMIT_FACTOR * route_m / robot.base.top.v + TIME_MARGIN_S)
}

/// The totals of some drives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// How many there were.
    pub drives: usize,
    /// How many reached the goal.
    pub reached: usize,
    /// How many collided.
    pub collided: usize,
    /// The control ticks of them all.
    pub ticks: u64,
    wanders: usize,
    /// These are sums.
    time_s: f64,
    headway: f64,
    cost: f64,
}

impl Tally {
    /// The totals of these drives by `robot`.
    pub fn of<'a, 'b>(
        robot: &Robot,
        drives: impl Iterator<Item = (&'a Course, &'b Report)>,
    ) -> Self {
        let mut tally = Self::default();
        for (course, report) in drives {
            tally.drives += 1;
            tally.ticks += u64::from(report.ticks);
            tally.cost += SWERVING
                * f64::from(report.swerving / (report.ticks.max(1) as f32 * robot.base.top.w));
            if report.outcome == Outcome::Collided {
                tally.collided += 1;
                tally.cost +=
                    if course.world.is_still() { COLLISION } else { COLLISION_AMONG_MOVERS };
            }
            if course.goal.is_none() {
                let speed = f64::from(report.headway_m / report.time_s.max(robot.tick_s()));
                (tally.wanders, tally.headway) = (tally.wanders + 1, tally.headway + speed);
                tally.cost += NO_HEADWAY * (1.0 - speed / f64::from(robot.base.top.v));
            } else if report.outcome == Outcome::Reached {
                let share = report.time_s / training_limit_s(robot, course);
                (tally.reached, tally.time_s) =
                    (tally.reached + 1, tally.time_s + f64::from(report.time_s));
                tally.cost += SLOWNESS * f64::from(share.min(1.0));
            } else {
                let share = report.nearest_m / distance_m(course);
                tally.cost += MISS + NO_PROGRESS * f64::from(share.min(1.0));
            }
        }
        tally
    }

    /// The mean cost of a drive.
    pub fn cost(&self) -> f64 {
        self.cost / self.drives as f64
    }

    /// The share of those with a goal that reached it, if any had one.
    pub fn success(&self) -> Option<f64> {
        (self.drives > self.wanders)
            .then(|| self.reached as f64 / (self.drives - self.wanders) as f64)
    }

    /// The mean headway in m/s of those that wandered, if any did.
    pub fn headway(&self) -> Option<f64> {
        (self.wanders > 0).then(|| self.headway / self.wanders as f64)
    }

    /// The mean time of those that reached the goal, if any did.
    pub fn mean_time_s(&self) -> Option<f64> {
        (self.reached > 0).then(|| self.time_s / self.reached as f64)
    }
}
