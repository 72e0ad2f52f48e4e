//! One drive on the processor. `drive.cu` is its twin.

use sidestep_fuzzy::{DeviceError, Program};
use sidestep_steer::{Bindings, Guard, Motion, Policy, Query, QueryEngine, Situation};
use sidestep_types::{Robot, Wheels};
use sidestep_world::{Course, GOAL_TOLERANCE_SHARE, Judge, Outcome, Plant, Summary, physics_steps};

use crate::batch::flaws::HashedNoise;
use crate::batch::odometry::Odometry;
use crate::batch::perception::{Horizon, Perception};
use crate::batch::{Report, Trial};

/// See [`Report::headway_m`].
const STRIDE_RADII: f32 = 8.0;

/// One rule base, ready to steer.
pub(crate) struct Driver<'a> {
    pub robot: &'a Robot,
    pub bindings: &'a Bindings,
    pub horizon: Horizon,
    pub program: Program<'a>,
    pub engine: QueryEngine,
}

impl Driver<'_> {
    pub fn drive(&mut self, course: &Course, trial: &Trial) -> Result<Report, DeviceError> {
        let (robot, Trial { seed, flaws, limit_s, arming_tick, .. }) = (self.robot, *trial);
        let mut plant =
            Plant::new(robot.base, course.start, flaws.brakes, flaws.odometry_gain(seed));
        let mut sensors = self.horizon.sensors(robot, HashedNoise(flaws, seed));
        let (mut odometry, mut perception) = (Odometry::new(course.start), Perception::new(robot));
        let (mut guard, mut policy) = (Guard::new(robot, course.start, true), Policy::new(robot));
        let (controls, (step_count, step_s)) =
            (self.bindings.controls(), physics_steps(robot.tick_ms));
        let mut judge = Judge::new(course, robot.footprint);
        // Only contact matters here, and measuring clearance costs time.
        (judge.judging.timeout_s, judge.summary.min_clearance_m) = (limit_s, f32::MIN_POSITIVE);
        let (mut report, mut stride_end) = (Report::at(course.start), course.start.position());
        let mut steps = Vec::new();

        while judge.summary.outcome == Outcome::Stopped {
            let now_ms = report.ticks * u32::from(robot.tick_ms);
            let (pose, twist) = odometry.update(&mut plant, robot.base.track_m);
            let within_m = GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m;
            if course.goal.is_some_and(|goal| (goal - pose.position()).norm() <= within_m) {
                break;
            }
            let range_data = sensors.sense(&course.world, plant.pose, now_ms.into());
            perception.absorb(range_data, pose, now_ms, &mut guard);
            if report.ticks == arming_tick {
                judge.armed_s = Some(1e-3 * f64::from(now_ms));
            }
            if let Some(age_ms) = judge.armed_s.and(perception.age_ms(now_ms)) {
                let sectors = perception.sectors(pose, &guard);
                let situation = Situation { pose, goal: course.goal, time_ms: now_ms };
                let query =
                    Query::new(&self.program, self.bindings, &sectors, policy.outlook(&situation));
                let fusion = self.engine.answer(controls, &query)?;
                let wanted = policy.steer(controls, &fusion, &situation);
                let sensor_age_s = 1e-3 * age_ms as f32;
                let (command, _) = guard.pass(wanted, Motion { pose, twist, sensor_age_s });
                report.swerving += (command.w - twist.w).abs();
                plant.command(Wheels::from_twist(command, robot.base.track_m));
            }
            for count in 1..=step_count {
                let time_s = 1e-3 * f64::from(now_ms) + f64::from(count) * f64::from(step_s);
                let step = plant.advance(step_s);
                if let (Some(goal), Outcome::Stopped) = (course.goal, judge.summary.outcome) {
                    report.nearest_m = report.nearest_m.min((goal - step.pose.position()).norm());
                }
                judge.watch_progress(step, time_s);
                steps.push((step, time_s));
            }
            // On a GPU, contact is found for a whole tick at once.
            for (step, time_s) in steps.drain(..) {
                judge.watch_contact(&course.world, step, time_s);
            }
            report.ticks += 1;
            let stride_m = (plant.pose.position() - stride_end).norm();
            if stride_m >= STRIDE_RADII * robot.footprint.turning_radius() {
                (stride_end, report.headway_m) =
                    (plant.pose.position(), report.headway_m + stride_m);
            }
        }
        let Summary { outcome, time_s, .. } = judge.summary;
        Ok(Report { outcome, time_s, pose: plant.pose, ..report })
    }
}
