//! What is kept of one drive, and how its smoothness is measured from its true velocity.

use serde::{Deserialize, Serialize};
use sidestep_protocol::{State, Twist};
use sidestep_world::Course;

use crate::{Outcome, Summary};

/// The figures of one drive. They can be sent to another process.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub(super) outcome: Outcome,
    pub(super) moving_towards: bool,
    /// Whether it arrived by its own pose, but not at the goal.
    pub(super) is_false_arrival: bool,
    pub(super) score: Option<f32>,
    pub(super) time_s: f32,
    pub(super) path_m: f32,
    pub(super) min_clearance_m: f32,
    pub(super) turning_rad_per_m: Option<f32>,
    pub(super) jerk_m_s3: Option<f32>,
    pub(super) top_speed: f32,
    pub(super) host_ticks: u32,
    pub(super) onboard_ticks: u32,
    pub(super) guarded_ticks: u32,
    pub(super) unfired_ticks: u32,
}

impl Run {
    pub(super) fn new(course: &Course, summary: &Summary, smoothness: &Smoothness) -> Self {
        Self {
            outcome: summary.outcome,
            moving_towards: summary.moving_towards,
            is_false_arrival: summary.outcome == Outcome::Stopped
                && summary.state == State::Arrived,
            score: course.judging.path_length_m.map(|length_m| summary.score(length_m)),
            time_s: summary.time_s,
            path_m: summary.path_m,
            min_clearance_m: summary.min_clearance_m,
            turning_rad_per_m: smoothness.turning_rad_per_m(),
            jerk_m_s3: smoothness.jerk_m_s3(),
            top_speed: summary.top_speed,
            host_ticks: summary.host_ticks,
            onboard_ticks: summary.onboard_ticks,
            guarded_ticks: summary.guarded_ticks,
            unfired_ticks: summary.unfired_ticks,
        }
    }

    pub(super) fn has_reached(&self) -> bool {
        self.outcome == Outcome::Reached
    }
}

/// Sums over the ticks so far, which are evenly spaced.
#[derive(Default)]
pub struct Smoothness {
    /// The time and the speed at the last tick, and the acceleration that led to it.
    last: Option<(f64, f64)>,
    acceleration: Option<f64>,
    speeds: f64,
    turn_rates: f64,
    squared_jerks: f64,
    jerks: u32,
}

impl Smoothness {
    pub fn add(&mut self, time_s: f64, twist: Twist) {
        let speed = f64::from(twist.v);
        self.speeds += speed.abs();
        self.turn_rates += f64::from(twist.w.abs());
        let Some((last_s, last_speed)) = self.last.replace((time_s, speed)) else { return };
        let acceleration = (speed - last_speed) / (time_s - last_s);
        if let Some(before) = self.acceleration.replace(acceleration) {
            self.squared_jerks += ((acceleration - before) / (time_s - last_s)).powi(2);
            self.jerks += 1;
        }
    }

    /// The angle turned, to either side, for each metre driven, if any was.
    pub fn turning_rad_per_m(&self) -> Option<f32> {
        (self.speeds > 0.0).then(|| (self.turn_rates / self.speeds) as f32)
    }

    /// The root mean square of the second derivative of speed, if there were three ticks.
    pub fn jerk_m_s3(&self) -> Option<f32> {
        (self.jerks > 0).then(|| (self.squared_jerks / f64::from(self.jerks)).sqrt() as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(twist: impl Fn(f32) -> Twist) -> Smoothness {
        let mut smoothness = Smoothness::default();
        (0..16_u8)
            .for_each(|tick| smoothness.add(f64::from(tick) / 8.0, twist(f32::from(tick) / 8.0)));
        smoothness
    }

    #[test]
    fn a_slalom_turns_by_its_curvature_and_a_robot_at_rest_has_no_figure() {
        let slalom = of(|time_s| Twist::new(2.0, if time_s < 1.0 { 1.0 } else { -1.0 }));
        assert_eq!(slalom.turning_rad_per_m(), Some(0.5));
        assert_eq!(of(|_| Twist::ZERO).turning_rad_per_m(), None);
    }

    #[test]
    fn only_a_change_of_acceleration_is_jerk() {
        assert_eq!(of(|time_s| Twist::new(3.0 * time_s, 0.0)).jerk_m_s3(), Some(0.0));
        assert_eq!(of(|time_s| Twist::new(1.5 * time_s * time_s, 0.0)).jerk_m_s3(), Some(3.0));
    }
}
