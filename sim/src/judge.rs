//! Watches the true state of a drive, and says how it went.

use sidestep_protocol::{Footprint, Goal, Pose, Reading, Source, State, Twist};
use sidestep_world::{AIM, Course, Outcome, World};

/// Clearance is not measured beyond this.
pub(crate) const MAX_CLEARANCE_M: f32 = 10.0;

/// The figures of a drive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// How it ended. While it goes on, this is [`Outcome::Stopped`].
    pub outcome: Outcome,
    /// Whether it collided while moving towards what it touched, and was not just run into.
    pub moving_towards: bool,
    /// The controller's last state.
    pub state: State,
    /// The goal that took the place of an open-ended course's own, in the world's frame.
    pub new_goal: Option<Goal>,
    /// The time on the course's clock.
    pub time_s: f32,
    /// The distance driven in that time.
    pub path_m: f32,
    /// The least gap between the footprint and an obstacle.
    pub min_clearance_m: f32,
    /// The highest speed in m/s.
    pub top_speed: f32,
    /// The ticks that the host steered.
    pub host_ticks: u32,
    /// The ticks that the onboard pilot steered.
    pub onboard_ticks: u32,
    /// The ticks on which the guard cut the command.
    pub guarded_ticks: u32,
    /// The ticks for which the rules had no answer. Only a host can add those of its own rules.
    pub unfired_ticks: u32,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            outcome: Outcome::Stopped,
            moving_towards: false,
            state: State::default(),
            new_goal: None,
            time_s: 0.0,
            path_m: 0.0,
            min_clearance_m: MAX_CLEARANCE_M,
            top_speed: 0.0,
            host_ticks: 0,
            onboard_ticks: 0,
            guarded_ticks: 0,
            unfired_ticks: 0,
        }
    }
}

impl Summary {
    /// Counts one tick.
    pub fn count(&mut self, reading: &Reading) {
        self.state = reading.state;
        self.host_ticks += u32::from(reading.source == Source::Host);
        self.onboard_ticks += u32::from(reading.source == Source::Onboard);
        self.guarded_ticks += u32::from(reading.guarded);
        self.unfired_ticks += u32::from(reading.unfired);
    }

    /// How the drive ended, if the robot has reached its goal, collided or run out of time.
    pub fn verdict(&self) -> Option<Outcome> {
        Some(self.outcome).filter(|&outcome| outcome != Outcome::Stopped)
    }

    /// BARN's score for a course whose good route is this long: from 0 to 0.5.
    pub fn score(&self, path_length_m: f32) -> f32 {
        let best_s = path_length_m / 2.0;
        if self.outcome == Outcome::Reached {
            best_s / self.time_s.clamp(2.0 * best_s, 8.0 * best_s)
        } else {
            0.0
        }
    }
}

#[derive(Default)]
pub(crate) struct Judge {
    pub summary: Summary,
    pub armed_s: Option<f64>,
    clock_started_s: Option<f64>,
    /// The goal that the controller last had, in its odometry frame.
    last_goal: Option<Goal>,
}

impl Judge {
    pub fn watch_tick(&mut self, reading: &Reading, now_s: f64) {
        self.summary.count(reading);
        if reading.state.is_armed() {
            self.armed_s.get_or_insert(now_s);
        }
    }

    /// Notes a new goal in the `reading` of a robot that is truly at `pose`.
    pub fn watch_goal(&mut self, course: &Course, reading: &Reading, pose: Pose) {
        // A controller that is starting again has no goal for a while.
        if !course.judging.is_open_ended || reading.goal == Goal::None {
            return;
        }
        if self.last_goal.replace(reading.goal).is_some_and(|last| last != reading.goal) {
            let mut goal = reading.goal;
            if let Goal::Reach { point, .. } = &mut goal {
                *point = pose.frame().to_outer(reading.pose.frame().to_inner(*point));
            }
            self.summary.new_goal = Some(goal);
        }
    }

    /// Looks at the body after it has moved from `from` to `to`. `nearby` is the part of the
    /// course's world that is around it.
    pub fn watch_body(
        &mut self,
        (course, nearby): (&Course, &World),
        footprint: Footprint,
        [from, to]: [Pose; 2],
        twist: Twist,
        now_s: f64,
    ) {
        let (summary, judging) = (&mut self.summary, course.judging);
        summary.min_clearance_m = nearby.clearance(footprint, to, now_s, summary.min_clearance_m);
        summary.top_speed = summary.top_speed.max(twist.v.abs());
        let is_under_way = summary.outcome == Outcome::Stopped
            || judging.is_open_ended && summary.outcome == Outcome::Reached;
        if is_under_way && let Some(armed_s) = self.armed_s {
            if (to.position() - course.start.position()).norm() >= judging.clock_after_m {
                self.clock_started_s.get_or_insert(now_s);
            }
            summary.time_s = (now_s - self.clock_started_s.unwrap_or(armed_s)) as f32;
            summary.path_m += (to.position() - from.position()).norm();
            let goal = match summary.new_goal {
                None => course.goal.map(|point| (point, judging.goal_radius_m)),
                Some(Goal::Reach { point, within_m }) => Some((point, within_m / AIM)),
                Some(_) => None,
            };
            let is_there =
                goal.is_some_and(|(at, radius_m)| (at - to.position()).norm() <= radius_m);
            summary.outcome = match (is_there, summary.time_s >= judging.timeout_s) {
                (true, is_late) if !is_late || judging.is_open_ended => Outcome::Reached,
                (_, true) => Outcome::Timeout,
                _ => Outcome::Stopped,
            };
        }
        if summary.min_clearance_m == 0.0 && summary.outcome != Outcome::Collided {
            summary.outcome = Outcome::Collided;
            summary.moving_towards = nearby.is_run_into(footprint, to, twist, now_s);
        }
    }
}
