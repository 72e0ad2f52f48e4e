//! Whether the robot is waiting for a mover, and how long it has been held up. That decides how much of
//! the unlikely it still allows for.

use sidestep_types::Point;

use crate::model::Model;
use crate::{Mover, Report};

/// It is held up while it makes under this share of top speed, from where it has been on average in
/// about this time. Going to and fro within this many turning radii makes none.
const HELD_PACE: f32 = 0.15;
const MEAN_S: f32 = 3.0;
const HELD_RADII: f32 = 2.5;
/// Its caution is halved once it has waited this long, so that a busy door does not hold it for ever.
const IMPATIENT_S: f32 = 8.0;
const MAX_WAIT_S: f32 = 40.0;
/// Making way undoes a wait this much quicker.
const CALMING: f32 = 2.0;
/// After standing for this long, it no longer takes legs that stand for a person's.
const STANDING_S: f32 = 3.0;
const STANDING_PACE: f32 = 0.1;
/// A mover is near if it could be within this many turning radii in this time, plus the time to drive them.
const NEAR_RADII: f32 = 4.0;
const NEAR_S: f32 = 1.0;
/// As caution falls, it waits only for what is nearer, down to this share of that. In a busy place it could
/// otherwise never find that it is stuck.
const MIN_NEARNESS: f32 = 0.3;
/// A person brushes past a robot that stands if the gap to its turning circle is under this, at over this many m/s.
const BRUSH_M: f32 = 0.2;
const BRUSH_SPEED: f32 = 0.3;

#[derive(Default)]
pub(crate) struct Patience {
    mean: Option<Point>,
    waited_s: f32,
    stood_s: f32,
    /// The gap to the nearest mover, as a share of the gap at which that is near.
    nearest: Option<f32>,
    /// Whether it stands, and somebody is brushing past.
    pub is_brushed: bool,
}

impl Patience {
    /// Counts a tick among `movers`.
    pub fn update(&mut self, model: &Model, report: &Report, movers: &[Mover]) {
        let (here, top_speed) = (report.pose.position(), model.base.top.v);
        let mean = self.mean.filter(|it| it.is_finite()).unwrap_or(here);
        self.mean = Some(mean + (here - mean) * (model.tick_s / MEAN_S));
        let is_held = (here - mean).norm()
            < (HELD_PACE * top_speed * MEAN_S).max(HELD_RADII * model.radius_m);
        let more_s = model.tick_s * if is_held { 1.0 } else { -CALMING };
        self.waited_s = (self.waited_s + more_s).clamp(0.0, MAX_WAIT_S);
        let stands = report.twist.v.abs() <= STANDING_PACE * top_speed;
        self.stood_s = if stands { self.stood_s + model.tick_s } else { 0.0 };
        let near_m = NEAR_RADII * model.radius_m;
        let share = |it: &Mover| {
            let gap_m = (it.centre - here).norm() - it.radius_m;
            gap_m / (near_m + (NEAR_S + near_m / top_speed) * it.velocity.norm())
        };
        self.nearest = movers.iter().map(share).reduce(f32::min);
        let brushes = |it: &Mover| {
            let gap_m = (it.centre - here).norm() - it.radius_m - model.radius_m;
            it.is_a_person && gap_m < BRUSH_M && it.velocity.norm() > BRUSH_SPEED
        };
        self.is_brushed = stands && movers.iter().any(brushes);
    }

    /// Whether a mover is near, so that the robot may reverse.
    pub fn has_company(&self) -> bool {
        self.nearest.is_some_and(|share| share < 1.0)
    }

    /// Whether to stand still is to wait for a mover, and not to be stuck.
    pub fn is_waiting(&self) -> bool {
        self.nearest.is_some_and(|share| share < self.caution().max(MIN_NEARNESS))
    }

    /// From 1 down towards 0: the weight that is left to all but a mover's likeliest future.
    pub fn caution(&self) -> f32 {
        1.0 / (1.0 + (self.waited_s / IMPATIENT_S).powi(2))
    }

    /// Whether it has been held up for so long that it should take a small risk to get away.
    pub fn is_spent(&self) -> bool {
        self.waited_s > 2.0 * IMPATIENT_S
    }

    /// From 1 down to 0: how much it believes that legs which stand are a person's.
    pub fn belief_in_legs(&self) -> f32 {
        (1.0 - self.stood_s / STANDING_S).max(0.0)
    }
}
