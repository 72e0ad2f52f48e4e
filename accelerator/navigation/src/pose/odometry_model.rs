//! Learns how a robot's true motion departs from its odometry: in distance, in turn, and by a slide.

use sidestep_types::{Point, Pose, Robot};

/// Each estimate is over about this much of the latest motion, in metres or radians. It starts as if
/// odometry had been right for this much.
const MEMORY: f32 = 20.0;
const PRIOR: [f32; 3] = [3.0, 0.5, 0.5];
const SCALES: [f32; 2] = [0.8, 1.25];
const GAINS: [f32; 2] = [0.5, 2.0];

/// A ratio of sums. Each term has its denominator's sign, so the errors of consecutive matches cancel.
#[derive(Clone, Copy)]
struct Ratio(f32, f32);

impl Ratio {
    fn add(&mut self, above: f32, below: f32) {
        let kept = (1.0 - below.abs() / MEMORY).max(0.0);
        let sign = f32::from(i8::from(below > 0.0) - i8::from(below < 0.0));
        *self = Self(kept * self.0 + sign * above, kept * self.1 + below.abs());
    }

    fn within(self, [min, max]: [f32; 2]) -> f32 {
        (self.0 / self.1).clamp(min, max)
    }
}

pub(super) struct OdometryModel {
    scale: Ratio,
    gain: Ratio,
    pivot: Ratio,
    radius_m: f32,
}

/// The chord of a `motion`, along and across the heading at its middle.
pub fn chord(motion: Pose) -> Point {
    motion.position().rotated(Point::toward(-0.5 * motion.yaw))
}

impl OdometryModel {
    pub fn new(robot: &Robot) -> Self {
        let [scale, gain, pivot] = PRIOR.map(|prior| Ratio(prior, prior));
        Self { scale, gain, pivot: Ratio(0.0, pivot.1), radius_m: robot.footprint.turning_radius() }
    }

    /// The true turn over odometry's.
    pub fn gain(&self) -> f32 {
        self.gain.within(GAINS)
    }

    /// How far ahead of its origin the robot pivots, beyond what odometry says.
    pub fn pivot_m(&self) -> f32 {
        self.pivot.within([-self.radius_m, self.radius_m])
    }

    /// Whether the scans have shown it a whole turn.
    pub fn knows_gain(&self) -> bool {
        self.gain.1 > std::f32::consts::TAU
    }

    /// The true motion, for this one by odometry.
    pub fn predict(&self, motion: Pose) -> Pose {
        let (yaw, Point { x, y }) = (self.gain() * motion.yaw, chord(motion));
        let middle = Point::toward(0.5 * yaw);
        let slid_m = 2.0 * middle.y * self.pivot_m();
        let Point { x, y } = Point::new(self.scale.within(SCALES) * x, y - slid_m).rotated(middle);
        Pose::new(x, y, yaw)
    }

    pub fn learn(&mut self, by_odometry: Pose, matched: Pose) {
        let (rolled, moved) = (chord(by_odometry), chord(matched));
        self.scale.add(moved.x, rolled.x);
        self.gain.add(matched.yaw, by_odometry.yaw);
        self.pivot.add(rolled.y - moved.y, self.gain() * by_odometry.yaw);
    }
}
