//! One drive on the processor, a tick at a time. The files of `kernels/` are its twin.

use sidestep_steer::{Guard, Motion, Situation, stalled_by};
use sidestep_types::{Details, Point, Pose, Robot, Sectors, Twist, Wheels};
use sidestep_world::{
    Course, Crowd, GOAL_TOLERANCE_SHARE, Judge, Outcome, Plant, RangeData, Realism, Sensors, Step,
    Summary, physics_steps,
};

use crate::batch::flaws::HashedNoise;
use crate::batch::odometry::Odometry;
use crate::batch::perception::{Horizon, Perception};
use crate::batch::{Report, Trial};

/// See [`Report::headway_m`].
const STRIDE_RADII: f32 = 8.0;

/// On each tick call [`Self::sense`], then one of the commands or none, and then [`Self::advance`].
/// Each takes the robot and the course that it began with.
pub(crate) struct Drive {
    pub plant: Plant,
    /// The pose and the velocity, by odometry.
    pub pose: Pose,
    pub twist: Twist,
    crowd: Crowd,
    sensors: Sensors<HashedNoise>,
    odometry: Odometry,
    perception: Perception,
    guard: Box<Guard>,
    judge: Judge,
    arming_tick: u32,
    report: Report,
    stride_end: Point,
    stall: Option<Point>,
    /// Where each step of this tick began, the step, and when it ended.
    steps: Vec<(Pose, Step, f64)>,
}

impl Drive {
    pub fn new(robot: &Robot, course: &Course, trial: &Trial, horizon: Horizon) -> Self {
        let Trial { seed, flaws, limit_s, arming_tick, .. } = *trial;
        let realism = Realism { seed, is_real: flaws.is_real };
        let mut plant =
            Plant::new(robot, course.start, flaws.brakes, flaws.odometry_gain(seed), realism);
        let (mut odometry, mut guard) = (Odometry::new(course.start), Box::new(Guard::BLANK));
        guard.reset(robot, course.start, true);
        let mut judge = Judge::new(course, robot);
        // Only contact matters here, and measuring clearance costs time.
        (judge.judging.timeout_s, judge.summary.min_clearance_m) = (limit_s, f32::MIN_POSITIVE);
        let (pose, twist) = odometry.update(&mut plant, robot);
        Self {
            plant,
            pose,
            twist,
            crowd: Crowd::new(&course.world.people, course.start.position()),
            sensors: horizon.sensors(robot, HashedNoise(flaws, seed), realism),
            odometry,
            perception: Perception::new(robot),
            guard,
            judge,
            arming_tick,
            report: Report::at(course.start),
            stride_end: course.start.position(),
            stall: None,
            steps: Vec::new(),
        }
    }

    /// How it has gone so far. While it goes on, its outcome is [`Outcome::Stopped`].
    pub fn report(&self) -> Report {
        let Summary { outcome, time_s, .. } = self.judge.summary;
        Report { outcome, time_s, ..self.report }
    }

    fn now_ms(&self, robot: &Robot) -> u32 {
        self.report.ticks * u32::from(robot.tick_ms)
    }

    /// What a pilot knows, besides its sectors.
    pub fn situation(&self, robot: &Robot, course: &Course) -> Situation {
        Situation {
            pose: self.pose,
            goal: course.goal,
            within_m: GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m,
            time_ms: self.now_ms(robot),
            stalled_by: self.stall,
        }
    }

    /// Takes this tick's ranges. The guard and the sectors have them only if they are `absorbed`.
    pub fn sense(&mut self, robot: &Robot, course: &Course, is_absorbed: bool) -> RangeData<'_> {
        let now_ms = self.now_ms(robot);
        if self.report.ticks == self.arming_tick {
            self.judge.armed_s = Some(1e-3 * f64::from(now_ms));
        }
        let range_data =
            self.sensors.sense((&course.world, &self.crowd), self.plant.pose, now_ms.into());
        if is_absorbed {
            self.perception.absorb(robot, range_data, (self.pose, now_ms), &mut self.guard.memory);
        }
        range_data
    }

    pub fn sectors(&self, robot: &Robot) -> (Sectors, Details) {
        self.perception.sectors(robot, (self.pose, self.now_ms(robot)), &self.guard.memory)
    }

    /// The age of the oldest data, once it is armed and every sensor has given some.
    pub fn sensor_age_ms(&self, robot: &Robot) -> Option<u32> {
        self.judge.armed_s.and(self.perception.age_ms(robot, self.now_ms(robot)))
    }

    /// Sends the base as much of `wanted` as the guard allows. Returns whether the guard had to search.
    pub fn command_guarded(
        &mut self,
        robot: &Robot,
        wanted: Twist,
        (sensor_age_ms, is_hurried): (u32, bool),
    ) -> bool {
        let (Self { pose, twist, .. }, sensor_age_s) = (&*self, 1e-3 * sensor_age_ms as f32);
        let (pose, twist, is_out_of_bounds) = (*pose, *twist, false);
        let (command, cut) = self
            .guard
            .pass(wanted, Motion { pose, twist, sensor_age_s, is_out_of_bounds, is_hurried });
        self.stall = stalled_by(robot.base.top.v, command, cut);
        self.command(robot, command);
        self.guard.has_searched()
    }

    /// Sends the base `command` as it is.
    pub fn command(&mut self, robot: &Robot, command: Twist) {
        self.report.swerving += (command.w - self.twist.w).abs();
        self.plant.command(Wheels::from_twist(command, robot.base.track_m));
    }

    /// Moves the body through the tick, and judges that.
    pub fn advance(&mut self, robot: &Robot, course: &Course) {
        let (now_ms, (step_count, step_s)) = (self.now_ms(robot), physics_steps(robot.tick_ms));
        let Self { plant, judge, report, sensors, steps, crowd, .. } = self;
        if judge.armed_s.is_some() {
            let body = (&robot.footprint, plant.pose);
            crowd.advance(&course.world.people, body, now_ms.into(), robot.tick_ms);
        }
        for count in 1..=step_count {
            let time_s = 1e-3 * f64::from(now_ms) + f64::from(count) * f64::from(step_s);
            let (from, step) = (plant.pose, plant.advance(step_s));
            if let (Some(goal), Outcome::Stopped) = (course.goal, judge.summary.outcome) {
                report.nearest_m = report.nearest_m.min((goal - step.pose.position()).norm());
            }
            judge.watch_progress(step, time_s);
            steps.push((from, step, time_s));
        }
        (self.pose, self.twist) = self.odometry.update(plant, robot);
        (report.ticks, report.pose) = (report.ticks + 1, plant.pose);
        let stride_m = (plant.pose.position() - self.stride_end).norm();
        if stride_m >= STRIDE_RADII * robot.footprint.turning_radius() {
            (self.stride_end, report.headway_m) =
                (plant.pose.position(), report.headway_m + stride_m);
        }
        // On a GPU, contact is found for a whole tick at once, so a bump undoes the rest of it.
        let was_under_way = judge.summary.outcome == Outcome::Stopped;
        for (steps_left, (from, step, time_s)) in (0..step_count).rev().zip(steps.drain(..)) {
            if sensors.can_bump()
                && course.world.clearance(robot.footprint, step.pose, time_s, 1e-3) == 0.0
                && sensors.bump(&course.world, from, time_s)
            {
                plant.block(from, step);
                judge.skip_contact();
                break;
            }
            judge.watch_contact((&course.world, crowd), step, time_s);
            if judge.summary.outcome == Outcome::Collided {
                judge.summary.time_s -= f32::from(steps_left * u16::from(was_under_way)) * step_s;
                break;
            }
        }
    }
}
