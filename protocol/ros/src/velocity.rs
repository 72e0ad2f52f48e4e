//! Estimates velocity from odometry, checking the reported twist against the poses.
//!
//! Some drivers leave the twist at zero, or give it in the wrong frame or unit. But a correct twist
//! has less lag and noise than differenced poses. So the reported twist is integrated alongside the
//! poses, and is used while the two agree. Speed and turn rate are checked separately.

use std::collections::VecDeque;
use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;
use sidestep_types::Twist;

/// The minimum spacing of samples, and the length of their history.
const MIN_SPACING_S: f64 = 0.01;
const HISTORY_S: f64 = 1.0;
/// A time further back than this means a clock reset, not a late message.
const MAX_LATENESS_S: f64 = 2.0;
/// Two velocities agree within this fraction, plus this many m/s or rad/s.
const RELATIVE_TOLERANCE: f64 = 0.15;
const ABSOLUTE_TOLERANCE: f64 = 0.02;
/// Masks that select the linear and the angular part of a (forward, left, yaw) vector.
const PARTS: [Vector3<f64>; 2] = [Vector3::new(1.0, 1.0, 0.0), Vector3::new(0.0, 0.0, 1.0)];

/// The accumulated (forward, left, yaw) motion at one time, by poses and by twists.
#[derive(Clone, Copy)]
struct Sample {
    time_s: f64,
    by_poses: Vector3<f64>,
    by_twists: Vector3<f64>,
    /// The twist reported at that time.
    twist: Vector3<f64>,
}

impl Sample {
    /// The mean reported speed in this `part` since `earlier`, if the poses agree with it.
    fn agreed_since(&self, earlier: &Self, part: Vector3<f64>) -> Option<f64> {
        let size = |vector: Vector3<f64>| vector.component_mul(&part).norm();
        let seconds = self.time_s - earlier.time_s;
        let (moved, reported) =
            (self.by_poses - earlier.by_poses, self.by_twists - earlier.by_twists);
        // The twist may have changed at any time between two messages.
        let slack = ABSOLUTE_TOLERANCE + 0.5 * size(self.twist - earlier.twist);
        let agrees = size(moved - reported) <= RELATIVE_TOLERANCE * size(moved) + slack * seconds;
        (agrees && seconds > 0.0).then(|| size(reported) / seconds)
    }
}

/// Estimates one robot's velocity.
pub struct VelocityFilter {
    baseline_s: f64,
    /// The oldest first.
    samples: VecDeque<Sample>,
    /// The last pose, and its sample.
    last: Option<([f64; 3], Sample)>,
    /// The velocity from differenced poses, once they span enough time.
    measured: Option<Vector3<f64>>,
}

impl VelocityFilter {
    /// A filter that differences poses about `baseline_s` apart.
    pub fn new(baseline_s: f64) -> Self {
        Self { baseline_s, samples: VecDeque::new(), last: None, measured: None }
    }

    /// Takes the pose (x, y, yaw), and any reported twist (forward, left, yaw rate).
    pub fn update(&mut self, time_s: f64, pose: [f64; 3], reported: Option<[f64; 3]>) -> Twist {
        if self.last.is_some_and(|(_, last)| time_s < last.time_s - MAX_LATENESS_S) {
            *self = Self::new(self.baseline_s);
        }
        let is_later = self.last.is_none_or(|(_, last)| time_s > last.time_s);
        let now = self.advance(time_s, pose, reported.unwrap_or_default().into());
        let recent = self.sample_before(&now);
        let seconds = now.time_s - recent.time_s;
        if is_later && seconds >= 0.5 * self.baseline_s {
            self.measured = Some((now.by_poses - recent.by_poses) / seconds);
        }
        // A pose jump or a late stamp spoils the last interval, but not the one before it or the
        // whole history. Those count only if the robot moved, since at rest all twists agree.
        let spans = [(&recent, &self.sample_before(&recent)), (&now, &self.samples[0])];
        let [linear, angular] = PARTS.map(|part| {
            let is_proven = |(to, from): &(&Sample, &Sample)| {
                to.agreed_since(from, part).is_some_and(|speed| speed > ABSOLUTE_TOLERANCE)
            };
            let agrees = now.agreed_since(&recent, part).is_some() || spans.iter().any(is_proven);
            self.measured.filter(|_| !(agrees && reported.is_some())).unwrap_or(now.twist)
        });
        Twist::new(linear.x as f32, angular.z as f32)
    }

    /// Integrates the step to `pose`. If time has not advanced, only the distance is added.
    fn advance(&mut self, time_s: f64, pose: [f64; 3], twist: Vector3<f64>) -> Sample {
        let start =
            Sample { time_s, by_poses: Vector3::zeros(), by_twists: Vector3::zeros(), twist };
        let (from, last) = self.last.unwrap_or((pose, start));
        let (x, y) = (pose[0] - from[0], pose[1] - from[1]);
        let turn = (pose[2] - from[2] + PI).rem_euclid(TAU) - PI;
        // The chord of an arc lies along the heading at its middle.
        let (sin, cos) = (from[2] + 0.5 * turn).sin_cos();
        let time_s = time_s.max(last.time_s);
        let now = Sample {
            time_s,
            by_poses: last.by_poses + Vector3::new(cos * x + sin * y, cos * y - sin * x, turn),
            by_twists: last.by_twists + (last.twist + twist) * (0.5 * (time_s - last.time_s)),
            twist,
        };
        self.last = Some((pose, now));
        if self.samples.back().is_none_or(|newest| time_s - newest.time_s >= MIN_SPACING_S) {
            self.samples.push_back(now);
        }
        // Three samples are kept however old they are, to give two intervals.
        while self.samples.len() > 3 && time_s - self.samples[1].time_s >= HISTORY_S {
            self.samples.pop_front();
        }
        now
    }

    /// The newest sample that is nearly a baseline older than `later`, or else the oldest.
    fn sample_before(&self, later: &Sample) -> Sample {
        let is_old = |sample: &Sample| later.time_s - sample.time_s >= 0.9 * self.baseline_s;
        self.samples[self.samples.partition_point(is_old).saturating_sub(1)]
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use sidestep_types::Pose;

    use super::*;

    fn pose_at(start: Pose, twist: Twist, time_s: f64) -> [f64; 3] {
        let Pose { x, y, yaw } = start.then(twist.arc(time_s as f32));
        [x, y, yaw].map(f64::from)
    }

    #[test]
    fn the_poses_overrule_a_twist_that_is_missing_zero_reversed_or_in_another_frame_or_unit() {
        type Fault = fn([f64; 3]) -> Option<[f64; 3]>;
        let faults: [Fault; 5] = [
            |_| None,
            |_| Some([0.0; 3]),
            |[v, w, _]| Some([-v, 0.0, -w]),
            |[v, w, yaw]| Some([v * yaw.cos(), v * yaw.sin(), w]),
            |[v, w, _]| Some([1e3 * v, 0.0, w.to_degrees()]),
        ];
        let mut random = ChaCha8Rng::seed_from_u64(2);
        for trial in 0..500 {
            let truth = Twist::new(random.random_range(0.2..2.0), random.random_range(0.1..0.4));
            let start = Pose::new(5.0, -3.0, random.random_range(1.0..4.0));
            let (period_s, mut filter) =
                (random.random_range(0.004..0.2), VelocityFilter::new(0.1));
            for time_s in (0..).map(|step| period_s * f64::from(step)).take_while(|&it| it < 2.0) {
                let pose = pose_at(start, truth, time_s);
                let reported =
                    faults[trial % faults.len()]([truth.v.into(), truth.w.into(), pose[2]]);
                let Twist { v, w } = filter.update(time_s, pose, reported);
                let is_right = (v - truth.v).abs() < 0.01 && (w - truth.w).abs() < 0.01;
                assert!(is_right || time_s < 0.07, "{trial} at {time_s}: {v}, {w} for {truth:?}");
            }
        }
    }

    #[test]
    fn a_true_twist_outlasts_late_stamps_and_a_jump_of_the_pose() {
        let (truth, mut random) = (Twist::new(0.5, 0.25), ChaCha8Rng::seed_from_u64(3));
        let mut filter = VelocityFilter::new(0.1);
        for step in 0..200 {
            let time_s = 0.1 * f64::from(step);
            let start = Pose::new(if step < 100 { 0.0 } else { 0.2 }, 0.0, 0.0);
            let late_s =
                if (20..80).contains(&step) { random.random_range(0.0..0.08) } else { 0.0 };
            let pose = pose_at(start, truth, time_s);
            assert_eq!(
                filter.update(time_s + late_s, pose, Some([0.5, 0.0, 0.25])),
                truth,
                "{step}"
            );
        }
    }

    #[test]
    fn poses_that_share_a_time_make_no_burst_of_speed() {
        let mut filter = VelocityFilter::new(0.5);
        for step in 0..50 {
            let (time_s, x) = (f64::from(step / 5), 0.1 * f64::from(step));
            let expected = if step < 5 { 0.0 } else { 0.5 };
            assert!((filter.update(time_s, [x, 0.0, 0.0], None).v - expected).abs() < 1e-6);
        }
    }
}
