//! Decides when to give up on a waypoint.

use std::collections::HashSet;

use sidestep_types::{Point, Robot};

/// A robot is stalled if it has neither come nearer than before, nor onto new ground, for as long as it
/// takes to drive this many turning radii, and for at least this long.
const STALL_RADII: f32 = 150.0;
const MIN_STALL_S: f32 = 60.0;
/// Time among movers counts this much towards that, since they are likely to clear.
const WAITING_SHARE: f32 = 0.25;
/// Ground is new in squares of this many turning radii.
const SQUARE_RADII: f32 = 4.0;
/// A leg may take this many such times in all, and this many times its straight line at top speed.
const MAX_STALLS: f32 = 5.0;
const MAX_DETOUR: f32 = 30.0;

pub(super) struct Watchdog {
    radius_m: f32,
    top_speed: f32,
    pub stall_s: f32,
    /// The driving time that is left: until it has stalled, and for the whole leg.
    left_s: Option<[f32; 2]>,
    nearest_m: f32,
    visited: HashSet<[i32; 2]>,
    /// Whether the next time that it counts was spent among movers.
    pub is_among_movers: bool,
}

impl Watchdog {
    pub fn new(robot: &Robot) -> Self {
        let (radius_m, top_speed) = (robot.footprint.turning_radius(), robot.base.top.v);
        let stall_s = MIN_STALL_S.max(STALL_RADII * radius_m / top_speed);
        let (left_s, nearest_m, visited, is_among_movers) = Default::default();
        Self { radius_m, top_speed, stall_s, left_s, nearest_m, visited, is_among_movers }
    }

    /// Begins a leg.
    pub fn reset(&mut self) {
        (self.left_s, self.nearest_m) = (None, f32::INFINITY);
        self.visited.clear();
    }

    /// Counts `seconds` of driving, which have brought the robot to `place`, `away_m` from its waypoint.
    pub fn has_expired(&mut self, seconds: f32, place: Point, away_m: f32) -> bool {
        let leg_s = MAX_STALLS * self.stall_s + MAX_DETOUR * away_m / self.top_speed;
        let [stall_s, leg_s] = self.left_s.get_or_insert([self.stall_s, leg_s]);
        let share = if std::mem::take(&mut self.is_among_movers) { WAITING_SHARE } else { 1.0 };
        (*stall_s, *leg_s) = (*stall_s - share * seconds, *leg_s - seconds);
        let square =
            [place.x, place.y].map(|it| (it / (SQUARE_RADII * self.radius_m)).floor() as i32);
        if self.visited.insert(square) || away_m < self.nearest_m - self.radius_m {
            (*stall_s, self.nearest_m) = (self.stall_s, self.nearest_m.min(away_m));
        }
        stall_s.min(*leg_s) <= 0.0
    }
}
