//! Watches the true state of a drive, and says how it went. The batch's `body.cu` has its twin.

use sidestep_protocol::{
    Cut, CutCause, Footprint, Goal, MissionStatus, Point, Pose, Reading, Robot, Source, State,
};

use crate::{Course, Crowd, GOAL_TOLERANCE_SHARE, Judging, Outcome, Step, Surface, World};

/// Clearance is not measured beyond this.
pub const MAX_CLEARANCE_M: f32 = 10.0;
/// Clearance is measured this many turning radii past its minimum so far. It is not measured again
/// until motion could have closed that spare gap.
const SPARE_RADII: f32 = 0.5;
/// Covers the rounding of that bound, up to 10 km from the origin.
const ROUNDING_M: f32 = 5e-3;

/// The figures of a drive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// How it ended. While it goes on, this is [`Outcome::Stopped`].
    pub outcome: Outcome,
    /// Whether it collided while moving towards what it touched, and was not just run into.
    pub moving_towards: bool,
    /// Where it was then.
    pub contact: Option<Pose>,
    /// Whether that was a wheel going over a drop.
    pub has_fallen: bool,
    /// How often a bumper took a blow, which is no collision.
    pub bumps: u32,
    /// The controller's last state.
    pub state: State,
    /// The goal that took the place of an open-ended course's own, in the world's frame.
    pub new_goal: Option<Goal>,
    /// The time on the course's clock.
    pub time_s: f32,
    /// The distance driven in that time.
    pub path_m: f32,
    /// The smallest gap between the footprint and an obstacle.
    pub min_clearance_m: f32,
    /// The highest speed in m/s.
    pub top_speed: f32,
    /// The ticks that the host steered.
    pub host_ticks: u32,
    /// The ticks that the onboard pilot steered.
    pub onboard_ticks: u32,
    /// The ticks on which the guard cut the command.
    pub guarded_ticks: u32,
    /// Those ticks by their cause's [index](CutCause::index), and the last cut of each cause.
    pub cuts: [(u32, Option<Cut>); CutCause::NAMES.len()],
    /// The cut of the last tick.
    pub last_cut: Option<Cut>,
    /// The ticks for which the rules had no answer. Only a host can add those of its own rules.
    pub unfired_ticks: u32,
    /// How the host's mission stood at the end.
    pub mission: Option<MissionStatus>,
    /// The most that the robot was truly out at any waypoint that its host claimed: in metres, and in
    /// radians for those with a heading.
    pub worst_leg: [f32; 2],
    /// How far out the host's pose of it was at the end, if the host had one.
    pub pose_error_m: Option<f32>,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            outcome: Outcome::Stopped,
            moving_towards: false,
            contact: None,
            has_fallen: false,
            bumps: 0,
            state: State::default(),
            new_goal: None,
            time_s: 0.0,
            path_m: 0.0,
            min_clearance_m: MAX_CLEARANCE_M,
            top_speed: 0.0,
            host_ticks: 0,
            onboard_ticks: 0,
            guarded_ticks: 0,
            cuts: Default::default(),
            last_cut: None,
            unfired_ticks: 0,
            mission: None,
            worst_leg: [0.0; 2],
            pose_error_m: None,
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
        // What held a robot still counts once it has given up on its goal.
        if reading.state != State::Idle {
            self.last_cut = reading.cut;
        }
        if let Some(cut) = reading.cut {
            let (ticks, last) = &mut self.cuts[cut.cause.index()];
            (*ticks, *last) = (*ticks + 1, Some(cut));
        }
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

/// Judges one drive. Show it each tick's reading, and each step of the physics.
pub struct Judge {
    start: Point,
    goal: Option<Point>,
    footprint: Footprint,
    /// Half of the track, if there is a drop for a wheel to go over.
    wheel_m: Option<f32>,
    /// The course's rules, unless they are changed here.
    pub judging: Judging,
    /// The figures so far.
    pub summary: Summary,
    /// When the robot was first armed. Nothing but contact counts before that.
    pub armed_s: Option<f64>,
    clock_started_s: Option<f64>,
    /// The goal that the controller last had, in its odometry frame.
    last_goal: Option<Goal>,
    last_place: Point,
    movers_speed: f32,
    /// A lower bound on the present clearance.
    room_m: f32,
}

impl Judge {
    /// For `robot`, at the course's start.
    pub fn new(course: &Course, robot: &Robot) -> Self {
        Self {
            start: course.start.position(),
            goal: course.goal,
            footprint: robot.footprint,
            wheel_m: course
                .world
                .has_surface(|it| it == Surface::Drop)
                .then_some(0.5 * robot.base.track_m),
            judging: course.judging,
            summary: Summary::default(),
            armed_s: None,
            clock_started_s: None,
            last_goal: None,
            last_place: course.start.position(),
            movers_speed: course.world.movers_speed(),
            room_m: 0.0,
        }
    }

    /// Counts a tick.
    pub fn watch_tick(&mut self, reading: &Reading, now_s: f64) {
        self.summary.count(reading);
        if reading.state.is_armed() {
            self.armed_s.get_or_insert(now_s);
        }
    }

    /// Notes a new goal in the `reading` of a robot that is truly at `pose`.
    pub fn watch_goal(&mut self, reading: &Reading, pose: Pose) {
        // A controller that is starting again has no goal for a while.
        if !self.judging.is_open_ended || matches!(reading.goal, Goal::None | Goal::Face { .. }) {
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

    /// Runs the clock, and looks for the goal.
    pub fn watch_progress(&mut self, step: Step, now_s: f64) {
        let (summary, judging, place) = (&mut self.summary, self.judging, step.pose.position());
        let step_m = (place - std::mem::replace(&mut self.last_place, place)).norm();
        summary.top_speed = summary.top_speed.max(step.twist.v.abs());
        let is_under_way = summary.outcome == Outcome::Stopped
            || judging.is_open_ended && summary.outcome == Outcome::Reached;
        let Some(armed_s) = self.armed_s.filter(|_| is_under_way) else { return };
        if (place - self.start).norm() >= judging.clock_after_m {
            self.clock_started_s.get_or_insert(now_s);
        }
        summary.time_s = (now_s - self.clock_started_s.unwrap_or(armed_s)) as f32;
        summary.path_m += step_m;
        let goal = match summary.new_goal {
            None if judging.is_mission => None,
            None => self.goal.map(|point| (point, judging.goal_radius_m)),
            Some(Goal::Reach { point, within_m }) => Some((point, within_m / GOAL_TOLERANCE_SHARE)),
            Some(_) => None,
        };
        let is_there = goal.is_some_and(|(at, radius_m)| (at - place).norm() <= radius_m);
        summary.outcome = match (is_there, summary.time_s >= judging.timeout_s) {
            (true, is_late) if !is_late || judging.is_open_ended => Outcome::Reached,
            (_, true) => Outcome::Timeout,
            _ => Outcome::Stopped,
        };
    }

    /// Notes that the robot has been lifted, and put down at `place`.
    pub fn carry(&mut self, place: Point) {
        (self.last_place, self.room_m) = (place, 0.0);
    }

    /// Call this after steps that [`Self::watch_contact`] was not shown.
    pub fn skip_contact(&mut self) {
        self.room_m = 0.0;
    }

    /// Looks for contact after a `step`. `nearby` is the course's world, or the part around the robot.
    pub fn watch_contact(&mut self, (nearby, crowd): (&World, &Crowd), step: Step, now_s: f64) {
        let (summary, radius_m) = (&mut self.summary, self.footprint.turning_radius());
        let Step { pose, twist, moved, seconds } = step;
        self.room_m -= moved.v + moved.w * radius_m + self.movers_speed * seconds;
        if self.room_m < summary.min_clearance_m + ROUNDING_M {
            let at_most_m = (summary.min_clearance_m + SPARE_RADII * radius_m).min(MAX_CLEARANCE_M);
            self.room_m = nearby.clearance(self.footprint, pose, now_s, at_most_m);
            summary.min_clearance_m = summary.min_clearance_m.min(self.room_m);
        }
        if !crowd.is_empty() {
            summary.min_clearance_m =
                crowd.clearance(self.footprint, pose, now_s, summary.min_clearance_m);
        }
        if summary.min_clearance_m == 0.0 && summary.outcome != Outcome::Collided {
            (summary.outcome, summary.contact) = (Outcome::Collided, Some(pose));
            summary.moving_towards =
                nearby.is_run_into(crowd, self.footprint, (pose, twist), now_s);
        }
        let is_over = |y: f32| nearby.is_over_drop(pose.frame().to_outer(Point::new(0.0, y)));
        if summary.outcome != Outcome::Collided
            && self.wheel_m.is_some_and(|y| is_over(y) || is_over(-y))
        {
            (summary.outcome, summary.moving_towards, summary.has_fallen) =
                (Outcome::Collided, true, true);
        }
    }
}
