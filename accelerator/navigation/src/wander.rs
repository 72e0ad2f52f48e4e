//! Goals for a robot that has none: distant, visible points away from where it has been.

use std::collections::VecDeque;
use std::f32::consts::PI;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_types::Point;

use crate::model::Model;
use crate::scan_view::ScanView;
use crate::{Target, seconds_since};

/// The directions that are tried for each goal.
const TRIES: usize = 48;
/// A goal's maximum distance, and its clearance from what is seen behind it, in turning radii.
const MAX_GOAL_DISTANCE: f32 = 20.0;
const SHORT_OF: f32 = 2.0;
/// The next goal is chosen within this many turning radii of the last, or after this multiple of
/// the time that the maximum distance takes at top speed.
const NEAR: f32 = 3.0;
const GOAL_TIMEOUT: f32 = 3.0;
/// The penalty on a goal's score for each radian of turn, in turning radii.
const TURN_COST: f32 = 2.0;
/// How many past places a goal should be far from.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub(crate) struct Wander {
    /// The goal, and when it was chosen.
    goal: Option<(Point, u32)>,
    visited: VecDeque<Point>,
}

impl Wander {
    /// Drops the present goal.
    pub fn give_up(&mut self) {
        self.goal = None;
    }

    /// The goal for a robot that has just seen `view`.
    pub fn goal(&mut self, model: &Model, view: &ScanView, rng: &mut ChaCha8Rng) -> Target {
        let (radius_m, here) = (model.radius_m, view.sensor.origin);
        let timeout_s = GOAL_TIMEOUT * MAX_GOAL_DISTANCE * radius_m / model.base.top.v;
        self.goal.take_if(|&mut (goal, since_ms)| {
            (goal - here).norm() < NEAR * radius_m
                || seconds_since(since_ms, view.time_ms) > timeout_s
        });
        let (point, _) = *self.goal.get_or_insert_with(|| {
            self.visited.truncate(REMEMBERED - 1);
            self.visited.push_front(here);
            let candidate = |_| {
                let bearing_rad: f32 = rng.random_range(-PI..PI);
                let open_m =
                    view.depth_m(bearing_rad, 1.0 / MAX_GOAL_DISTANCE) - SHORT_OF * radius_m;
                // If no direction is seen to be open, a goal out of sight may still be reachable.
                let out_m = open_m.clamp(2.0 * NEAR * radius_m, MAX_GOAL_DISTANCE * radius_m);
                let place = view.sensor.to_outer(Point::toward(bearing_rad) * out_m);
                let apart_m = self.visited.iter().map(|&past| (past - place).norm());
                let worth_m =
                    apart_m.fold(open_m, f32::min) - TURN_COST * radius_m * bearing_rad.abs();
                (worth_m, place)
            };
            let best = (0..TRIES).map(candidate).max_by(|one, other| one.0.total_cmp(&other.0));
            (best.map_or(here, |(_, place)| place), view.time_ms)
        });
        Target { point, within_m: radius_m }
    }
}
