//! One drive on the processor. `drive.cu` is its twin.

use sidestep_fuzzy::{DeviceError, Program};
use sidestep_steer::{Bindings, Guard, Motion, Policy, Query, QueryEngine, Situation, stalled_by};
use sidestep_types::{Robot, Wheels};
use sidestep_world::{
    Course, GOAL_TOLERANCE_SHARE, Judge, Outcome, Plant, Realism, Summary, physics_steps,
};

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
        let realism = Realism { seed, is_real: flaws.is_real };
        let mut plant =
            Plant::new(robot, course.start, flaws.brakes, flaws.odometry_gain(seed), realism);
        let mut sensors = self.horizon.sensors(robot, HashedNoise(flaws, seed), realism);
        let (mut odometry, mut perception) = (Odometry::new(course.start), Perception::new(robot));
        let (mut guard, mut policy) = (Guard::BLANK, Policy::new(robot));
        guard.reset(robot, course.start, true);
        let (controls, (step_count, step_s)) =
            (self.bindings.controls(), physics_steps(robot.tick_ms));
        let mut judge = Judge::new(course, robot);
        // Only contact matters here, and measuring clearance costs time.
        (judge.judging.timeout_s, judge.summary.min_clearance_m) = (limit_s, f32::MIN_POSITIVE);
        let (mut report, mut stride_end) = (Report::at(course.start), course.start.position());
        let (mut steps, mut stall) = (Vec::new(), None);
        let (mut pose, mut twist) = odometry.update(&mut plant, robot);

        while judge.summary.outcome == Outcome::Stopped {
            let now_ms = report.ticks * u32::from(robot.tick_ms);
            let within_m = GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m;
            if course.goal.is_some_and(|goal| (goal - pose.position()).norm() <= within_m) {
                break;
            }
            let range_data = sensors.sense(&course.world, plant.pose, now_ms.into());
            perception.absorb(range_data, pose, now_ms, &mut guard.memory);
            if report.ticks == arming_tick {
                judge.armed_s = Some(1e-3 * f64::from(now_ms));
            }
            if let Some(age_ms) = judge.armed_s.and(perception.age_ms(now_ms)) {
                let sectors = perception.sectors(pose, &guard.memory);
                let situation = Situation {
                    pose,
                    goal: course.goal,
                    within_m,
                    time_ms: now_ms,
                    stalled_by: stall,
                };
                let query =
                    Query::new(&self.program, self.bindings, &sectors, policy.outlook(&situation));
                let fusion = self.engine.answer(controls, &query)?;
                let wanted = policy.steer(controls, &fusion, &situation);
                let sensor_age_s = 1e-3 * age_ms as f32;
                let (command, cut) = guard.pass(
                    wanted,
                    Motion {
                        pose,
                        twist,
                        sensor_age_s,
                        is_out_of_bounds: false,
                        is_hurried: false,
                    },
                );
                stall = stalled_by(robot.base.top.v, command, cut);
                report.swerving += (command.w - twist.w).abs();
                plant.command(Wheels::from_twist(command, robot.base.track_m));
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
            (pose, twist) = odometry.update(&mut plant, robot);
            (report.ticks, report.pose) = (report.ticks + 1, plant.pose);
            let stride_m = (plant.pose.position() - stride_end).norm();
            if stride_m >= STRIDE_RADII * robot.footprint.turning_radius() {
                (stride_end, report.headway_m) =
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
                judge.watch_contact(&course.world, step, time_s);
                if judge.summary.outcome == Outcome::Collided {
                    judge.summary.time_s -=
                        f32::from(steps_left * u16::from(was_under_way)) * step_s;
                    break;
                }
            }
        }
        let Summary { outcome, time_s, .. } = judge.summary;
        Ok(Report { outcome, time_s, ..report })
    }
}
