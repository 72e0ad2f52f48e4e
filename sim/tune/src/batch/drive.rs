//! One drive on the processor. `drive.cu` is its twin.

use sidestep_fuzzy::{DeviceError, Program};
use sidestep_steer::{Bindings, Guard, Motion, Policy, Query, QueryEngine, Situation};
use sidestep_types::{Point, Robot};
use sidestep_world::{AIM, Course, Outcome, physics_steps};

use crate::batch::plant::Plant;
use crate::batch::sensors::{Heed, Poses, Sensors};
use crate::batch::{Report, Trial};

/// Clearance is measured up to this many turning radii, and not again until that is used up.
const WATCHED_RADII: f32 = 0.5;
/// A gap that is reckoned to be less than this is measured, whatever rounding has done to it.
const MIN_ROOM_M: f32 = 1e-3;

/// See [`Report::headway_m`].
const STRIDE_RADII: f32 = 8.0;

/// One rule base, ready to steer.
pub(crate) struct Driver<'a> {
    pub robot: &'a Robot,
    pub bindings: &'a Bindings,
    pub heed: Heed,
    pub program: Program<'a>,
    pub engine: QueryEngine,
}

/// Watches the true state.
struct Judge<'a> {
    course: &'a Course,
    limit_s: f32,
    step_s: f32,
    /// The steps on the course's clock, and whether that has started.
    steps: u32,
    has_started: bool,
    /// The least that the gap to an obstacle can be.
    room_m: f32,
    has_touched: bool,
    /// Where the last stride ended.
    stride_end: Point,
    report: Report,
}

impl Judge<'_> {
    fn watch_contact(&mut self, robot: &Robot, plant: &Plant, closing_m: f32, time_s: f64) {
        self.room_m -= closing_m;
        if self.room_m < MIN_ROOM_M {
            let at_most_m = WATCHED_RADII * robot.footprint.turning_radius();
            self.room_m =
                self.course.world.clearance(robot.footprint, plant.pose, time_s, at_most_m);
            self.has_touched |= self.room_m == 0.0;
        }
    }

    fn watch_progress(&mut self, plant: &Plant) {
        let (Course { start, goal, judging, .. }, report) = (self.course, &mut self.report);
        if report.outcome != Outcome::Stopped {
            return;
        }
        self.steps += 1;
        let place = plant.pose.position();
        if !self.has_started && (place - start.position()).norm() >= judging.clock_after_m {
            (self.has_started, self.steps) = (true, 0);
        }
        report.time_s = self.steps as f32 * self.step_s;
        report.nearest_m =
            goal.map_or(report.nearest_m, |goal| report.nearest_m.min((goal - place).norm()));
        if report.time_s >= self.limit_s {
            report.outcome = Outcome::Timeout;
        } else if report.nearest_m <= judging.goal_radius_m {
            report.outcome = Outcome::Reached;
        }
    }

    fn end_tick(&mut self, robot: &Robot, plant: &Plant) {
        self.report.ticks += 1;
        let stride_m = (plant.pose.position() - self.stride_end).norm();
        if stride_m >= STRIDE_RADII * robot.footprint.turning_radius() {
            self.stride_end = plant.pose.position();
            self.report.headway_m += stride_m;
        }
        if self.has_touched {
            self.report.outcome = Outcome::Collided;
        }
    }
}

impl Driver<'_> {
    pub fn drive(&mut self, course: &Course, trial: &Trial) -> Result<Report, DeviceError> {
        let (robot, Trial { seed, flaws, limit_s, .. }) = (self.robot, *trial);
        let mut plant = Plant::new(robot.base, course.start, flaws.brakes, flaws.misjudged(seed));
        let mut sensors = Sensors::new(robot, self.heed);
        let (mut guard, mut policy) = (Guard::new(robot, course.start, true), Policy::new(robot));
        let controls = self.bindings.controls();
        let (steps, step_s) = physics_steps(robot.tick_ms);
        let report = Report::at(course.start);
        let mut judge = Judge {
            course,
            limit_s,
            step_s,
            steps: 0,
            has_started: false,
            room_m: 0.0,
            has_touched: false,
            stride_end: course.start.position(),
            report,
        };
        let movers_speed = course.world.movers_speed();

        while judge.report.outcome == Outcome::Stopped {
            let now_ms = judge.report.ticks * u32::from(robot.tick_ms);
            let (pose, twist) = plant.reckon();
            let within_m = AIM * course.judging.goal_radius_m;
            if course.goal.is_some_and(|goal| (goal - pose.position()).norm() <= within_m) {
                break;
            }
            let poses = Poses { real: plant.pose, reckoned: pose };
            sensors.sense(&course.world, poses, (&flaws, seed), now_ms, &mut guard);
            if let Some(age_ms) = sensors.age_ms(now_ms) {
                let sectors = sensors.sectors(pose, &guard);
                let situation = Situation { pose, goal: course.goal, time_ms: now_ms };
                let query =
                    Query::new(&self.program, self.bindings, &sectors, policy.outlook(&situation));
                let fusion = self.engine.answer(controls, &query)?;
                let wanted = policy.steer(controls, &fusion, &situation);
                let sensor_age_s = 1e-3 * age_ms as f32;
                let (command, _) = guard.pass(wanted, Motion { pose, twist, sensor_age_s });
                judge.report.swerving += (command.w - twist.w).abs();
                plant.command(command);
            }
            for step in 1..=steps {
                let mean = plant.advance(step_s);
                let closing =
                    mean.v.abs() + mean.w.abs() * robot.footprint.turning_radius() + movers_speed;
                let time_s = 1e-3 * f64::from(now_ms) + f64::from(step) * f64::from(step_s);
                judge.watch_progress(&plant);
                judge.watch_contact(robot, &plant, closing * step_s, time_s);
            }
            judge.end_tick(robot, &plant);
        }
        Ok(Report { pose: plant.pose, ..judge.report })
    }
}
