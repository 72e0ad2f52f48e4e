//! All of a simulated robot but its controller and its link: plant, wiring, sensors and judge.

use rand::RngExt;
use sidestep_protocol::{Pose, Range, Reading, Robot, Twist, Wheels};
use sidestep_world::{
    Course, Crowd, Judge, Odometer, Person, Plant, RangeData, Sensors, physics_steps,
};

use crate::conditions::{RandomNoise, Stream};
use crate::harness::Harness;
use crate::vicinity::Vicinity;
use crate::{Conditions, Fault};

const MAX_SAMPLED_PEOPLE: usize = 100;

/// The truth at one tick, and what the controller made of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The time since the robot was switched on.
    pub time_s: f64,
    /// The true pose.
    pub pose: Pose,
    /// The true velocity.
    pub twist: Twist,
    /// The controller's reading. It is a blank one while the controller is not running.
    pub reading: Reading,
    /// The people, of whom there are at most the 100 nearest, from the nearest.
    pub people: Vec<Person>,
}

pub(crate) struct Rig<'a> {
    pub course: &'a Course,
    vicinity: Vicinity,
    crowd: Crowd,
    pub robot: &'a Robot,
    pub conditions: Conditions,
    /// The wiring as it is described, with no fault.
    pub harness: Harness,
    pub plant: Plant,
    sensors: Sensors<RandomNoise>,
    pub judge: Judge,
    /// The time since the robot was switched on.
    pub now_ms: u64,
    /// When it last moved, or was meant to.
    busy_ms: u64,
    /// When its odometer was last read.
    read_ms: u64,
}

impl<'a> Rig<'a> {
    /// `sensing` is the robot with its sensors as they really behave.
    pub fn new(
        course: &'a Course,
        (robot, sensing): (&'a Robot, &Robot),
        conditions: Conditions,
        seed: u64,
    ) -> Self {
        let mut rng = Stream::Drift.rng(seed);
        let mut gain =
            || if rng.random() { 1.0 + conditions.drift } else { 1.0 - conditions.drift };
        let noise = RandomNoise(conditions, Stream::Sensors.rng(seed));
        let realism = conditions.realism(seed);
        let mut sensors = Sensors::new(sensing, f32::INFINITY, noise, realism);
        if let Some((Fault::FrozenLidar, from_ms)) = conditions.fault {
            sensors.freeze_from(from_ms);
        }
        Self {
            course,
            vicinity: Vicinity::new(&course.world, robot, course.start.position()),
            crowd: Crowd::new(&course.world.people, course.start.position()),
            robot,
            conditions,
            harness: Harness::of(robot),
            plant: Plant::new(
                robot,
                course.start,
                conditions.brakes,
                Twist::new(gain(), gain()),
                realism,
            ),
            sensors,
            judge: Judge::new(course, robot),
            now_ms: 0,
            busy_ms: 0,
            read_ms: 0,
        }
    }

    /// Takes one tick's speeds, as they are at the motors' connectors.
    pub fn command(&mut self, connectors: Wheels) {
        self.plant.command(self.harness.with(self.fault()).drive(connectors));
    }

    /// The gyro's rate since the last call, and the distance and speed at the encoders' connectors.
    pub fn read_odometer(&mut self) -> Odometer {
        let since_ms = self.now_ms - std::mem::replace(&mut self.read_ms, self.now_ms);
        let (harness, read) =
            (self.harness.with(self.fault()), self.plant.read(1e-3 * since_ms.max(1) as f32));
        let [travelled_m, speeds] = [read.travelled_m, read.speeds].map(|it| harness.report(it));
        Odometer { travelled_m, speeds, ..read }
    }

    /// The ranges that have fallen due, stamped by the controller's clock.
    pub fn sense(&mut self) -> RangeData<'_> {
        let mut range_data =
            self.sensors.sense((&self.vicinity.world, &self.crowd), self.plant.pose, self.now_ms);
        for (_, taken_ms) in range_data.scans.iter_mut().flatten() {
            *taken_ms = taken_ms.map(|true_ms| self.conditions.clock_ms(true_ms.into()));
        }
        range_data
    }

    /// Shows the judge a tick.
    pub fn sample(&mut self, reading: Reading) -> Sample {
        let time_s = 1e-3 * self.now_ms as f64;
        self.judge.watch_tick(&reading, time_s);
        let (pose, mut people) = (self.plant.pose, Vec::from_iter(self.crowd.people(time_s)));
        // Floats that are not negative have the order of their bits.
        people.sort_by_key(|person| (person.body.centre - pose.position()).norm().to_bits());
        people.truncate(MAX_SAMPLED_PEOPLE);
        Sample { time_s, pose, twist: self.plant.twist(), reading, people }
    }

    pub fn resting_ms(&self) -> u64 {
        self.now_ms - self.busy_ms
    }

    pub fn fault(&self) -> Option<Fault> {
        self.conditions.fault.filter(|&(_, from_ms)| self.now_ms >= from_ms).map(|(fault, _)| fault)
    }

    /// Moves the world on. `watch` sees each beam that a turning lidar takes meanwhile.
    pub fn advance(
        &mut self,
        span_ms: u16,
        is_meant_to_move: bool,
        mut watch: impl FnMut(f32, Range),
    ) {
        let is_busy = is_meant_to_move || self.plant.twist() != Twist::ZERO;
        let (steps, step_s) = physics_steps(span_ms);
        let step_ms = f64::from(span_ms) / f64::from(steps);
        if self.fault() == Some(Fault::Carried) {
            (self.plant.pose, self.conditions.fault) = (self.course.start, None);
            self.judge.carry(self.course.start.position());
        }
        if self.judge.armed_s.is_some() {
            let robot = (&self.robot.footprint, self.plant.pose);
            self.crowd.advance(&self.course.world.people, robot, self.now_ms, span_ms);
        }
        for step in 0..steps {
            let start_ms = self.now_ms as f64 + f64::from(step) * step_ms;
            let from = self.plant.pose;
            self.vicinity.follow(&self.course.world, from.position());
            let world = &self.vicinity.world;
            let (mut step, end_ms) = (self.plant.advance(step_s), start_ms + step_ms);
            if self.fault() == Some(Fault::SpinningWheels) {
                step = self.plant.spin(from, step);
            }
            if self.sensors.can_bump()
                && world.clearance(self.robot.footprint, step.pose, 1e-3 * end_ms, 1e-3) == 0.0
            {
                let is_new = !self.sensors.is_bumping();
                if self.sensors.bump(world, from, 1e-3 * end_ms) {
                    step = self.plant.block(from, step);
                    self.judge.summary.bumps += u32::from(is_new);
                }
            }
            self.sensors.sweep(
                (world, &self.crowd),
                (from, step.twist),
                start_ms..end_ms,
                &mut watch,
            );
            self.judge.watch_progress(step, 1e-3 * end_ms);
            self.judge.watch_contact((world, &self.crowd), step, 1e-3 * end_ms);
        }
        self.now_ms += u64::from(span_ms);
        if is_busy {
            self.busy_ms = self.now_ms;
        }
    }
}
