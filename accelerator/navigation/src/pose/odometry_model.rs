//! Learns how a robot's true motion departs from its odometry: in distance, in turn, and by a slide.

use sidestep_types::{Point, Pose, Robot};

/// Each estimate is over about this much of the latest motion, in metres or radians. It starts as if
/// odometry had been right for this much.
const MEMORY: f32 = 20.0;
const PRIOR: [f32; 3] = [3.0, 0.1, 0.5];
/// The model's turns are checked in pieces of this much.
const PIECE_RAD: f32 = 0.2;
/// Until then, with no gyro, they are taken to be off by this share of the span of the robot's gain.
const GAIN_SHARE: f32 = 1.0 / 6.0;
const SCALES: [f32; 2] = [0.8, 1.25];
const GAINS: [f32; 2] = [0.5, 2.0];
const MISFITS: [f32; 2] = [0.02, 1.0];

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
    /// The share of a turn that the model has had wrong, and the latest turn by it and by the scans.
    misfit: Ratio,
    turning_rad: [f32; 2],
}

/// The chord of a `motion`, along and across the heading at its middle.
pub fn chord(motion: Pose) -> Point {
    motion.position().rotated(Point::toward(-0.5 * motion.yaw))
}

impl OdometryModel {
    pub fn new(robot: &Robot) -> Self {
        let [scale, gain, pivot] = PRIOR.map(|prior| Ratio(prior, prior));
        let [min_gain, max_gain] = robot.motion.turn_gain;
        let misfit = if robot.has_gyro { 0.0 } else { GAIN_SHARE * (max_gain - min_gain) };
        Self {
            scale,
            gain,
            pivot: Ratio(0.0, pivot.1),
            radius_m: robot.footprint.turning_radius(),
            misfit: Ratio(misfit * PIECE_RAD, PIECE_RAD),
            turning_rad: [0.0; 2],
        }
    }

    /// The true turn over odometry's.
    pub fn gain(&self) -> f32 {
        self.gain.within(GAINS)
    }

    /// How far ahead of its origin the robot pivots, beyond what odometry says.
    pub fn pivot_m(&self) -> f32 {
        self.pivot.within([-self.radius_m, self.radius_m])
    }

    /// The share of a turn that it may have wrong.
    pub fn turn_error(&self) -> f32 {
        self.misfit.within(MISFITS)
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
        let [modelled, seen] = self.turning_rad;
        let [modelled, seen] = [modelled + self.gain() * by_odometry.yaw, seen + matched.yaw];
        self.turning_rad = [modelled, seen];
        if modelled.abs() >= PIECE_RAD {
            self.misfit.add((seen - modelled).abs(), modelled.abs());
            self.turning_rad = [0.0; 2];
        }
        self.scale.add(moved.x, rolled.x);
        self.gain.add(matched.yaw, by_odometry.yaw);
        self.pivot.add(rolled.y - moved.y, self.gain() * by_odometry.yaw);
    }
}
