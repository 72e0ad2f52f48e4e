//! All of a simulated robot but its controller and its link: body, sensors and judge.

use sidestep_protocol::{Range, Robot, Twist};
use sidestep_world::{Course, physics_steps};

use crate::conditions::Chance;
use crate::judge::Judge;
use crate::plant::Plant;
use crate::sensors::Sensors;
use crate::vicinity::Vicinity;
use crate::{Conditions, Fault};

pub(crate) struct Rig<'a> {
    pub course: &'a Course,
    pub vicinity: Vicinity,
    pub robot: &'a Robot,
    pub conditions: Conditions,
    pub plant: Plant,
    pub sensors: Sensors,
    pub judge: Judge,
    /// The time since the robot was switched on.
    pub now_ms: u64,
    /// When it last moved, or was meant to.
    pub busy_ms: u64,
}

impl<'a> Rig<'a> {
    pub fn new(course: &'a Course, robot: &'a Robot, conditions: Conditions, seed: u64) -> Self {
        Self {
            course,
            vicinity: Vicinity::new(&course.world, robot, course.start.position()),
            robot,
            conditions,
            plant: Plant::new(robot, course.start, &conditions, Chance::Drift.rng(seed)),
            sensors: Sensors::new(robot.sensor.clone(), conditions, Chance::Sensors.rng(seed)),
            judge: Judge::default(),
            now_ms: 0,
            busy_ms: 0,
        }
    }

    pub fn time_s(&self) -> f64 {
        1e-3 * self.now_ms as f64
    }

    pub fn fault(&self) -> Option<Fault> {
        self.conditions.fault_at(self.now_ms)
    }

    /// Moves the world on. `watch` sees each beam that a turning lidar takes meanwhile.
    pub fn advance(
        &mut self,
        span_ms: u16,
        is_meant_to_move: bool,
        mut watch: impl FnMut(f32, Range),
    ) {
        let is_busy = is_meant_to_move || self.plant.twist != Twist::ZERO;
        let (steps, step_s) = physics_steps(span_ms);
        let step_ms = f64::from(span_ms) / f64::from(steps);
        for step in 0..steps {
            let start_ms = self.now_ms as f64 + f64::from(step) * step_ms;
            let from = self.plant.pose;
            self.vicinity.follow(&self.course.world, from.position());
            let world = &self.vicinity.world;
            self.plant.advance(step_s);
            let (to, twist, end_ms) = (self.plant.pose, self.plant.twist, start_ms + step_ms);
            self.sensors.sweep(world, (from, twist), start_ms..end_ms, &mut watch);
            self.judge.watch_body(
                (self.course, world),
                self.robot.footprint,
                [from, to],
                twist,
                1e-3 * end_ms,
            );
        }
        self.now_ms += u64::from(span_ms);
        if is_busy {
            self.busy_ms = self.now_ms;
        }
    }
}
