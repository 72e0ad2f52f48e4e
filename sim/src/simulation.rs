//! One simulated robot on one course, a tick at a time.

use sidestep_protocol::{Goal, Pose, Reading, Robot, State, Twist, Wiring};
use sidestep_world::{AIM, Course};

use crate::conditions::Chance;
use crate::plant::wiring;
use crate::rig::Rig;
use crate::wire::Wire;
use crate::{Board, BoardError, Conditions, Inputs, Outcome, Outputs, Start, Summary};

/// How long a controller takes to start after a reset.
const BOOT_MS: u64 = 1000;

/// The truth at one tick, and what the controller made of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The time since the robot was switched on.
    pub time_s: f64,
    /// The true pose.
    pub pose: Pose,
    /// The true velocity.
    pub twist: Twist,
    /// The controller's reading. It is a blank one while the controller is not running.
    pub reading: Reading,
}

/// A robot that is switched on, disarmed, and knows its start and its goal.
pub struct Simulation<'a> {
    rig: Rig<'a>,
    board: &'a mut dyn Board,
    boot: u32,
    /// When the board will next boot, unless it is running.
    boots_at_ms: Option<u64>,
    /// The tick, and the wiring of the motors and encoders, as the running controller has them.
    tick_ms: u16,
    wiring: (Wiring, Wiring),
    uplink: Wire,
    downlink: Wire,
    /// What reached the robot before the last tick, and when.
    delivered: Vec<(u64, Vec<u8>)>,
}

impl<'a> Simulation<'a> {
    /// Boots `board`, with the boot ID `boot`.
    pub fn new(
        course: &'a Course,
        robot: &'a Robot,
        board: &'a mut dyn Board,
        conditions: Conditions,
        seed: u64,
        boot: u32,
    ) -> Result<Self, BoardError> {
        let mut simulation = Self {
            rig: Rig::new(course, robot, conditions, seed),
            board,
            boot,
            boots_at_ms: None,
            tick_ms: robot.tick_ms,
            wiring: wiring(robot),
            uplink: Wire::new(robot.link.baud, &conditions, Chance::Uplink.rng(seed)),
            downlink: Wire::new(robot.link.baud, &conditions, Chance::Downlink.rng(seed)),
            delivered: Vec::new(),
        };
        simulation.boot()?;
        Ok(simulation)
    }

    fn boot(&mut self) -> Result<(), BoardError> {
        let Rig { course, robot, ref mut plant, .. } = self.rig;
        let within_m = AIM * course.judging.goal_radius_m;
        let goal = course.goal.map_or(Goal::Wander, |point| Goal::Reach { point, within_m });
        plant.read_encoders(None);
        let running = self.board.boot(Start { robot, pose: plant.pose, goal, boot: self.boot })?;
        (self.tick_ms, self.wiring) = (running.tick_ms, wiring(&running));
        Ok(())
    }

    /// Resets the board, as a watchdog would. The motors stop, and for a while it is deaf and
    /// silent. It is then told its pose and its goal again, and has the boot ID `boot`.
    pub fn reset(&mut self, boot: u32) {
        (self.boot, self.boots_at_ms) = (boot, Some(self.rig.now_ms + BOOT_MS));
    }

    /// Gives scans, and requests for them, luck of their own on the link. Every other frame then
    /// fares as it would without them.
    pub fn set_scans_apart(&mut self, seed: u64) {
        self.uplink.scans_rng = Some(Chance::UplinkScans.rng(seed));
        self.downlink.scans_rng = Some(Chance::DownlinkScans.rng(seed));
    }

    /// The time of the next tick.
    pub fn now_us(&self) -> u64 {
        1000 * self.rig.now_ms
    }

    /// Puts the host's bytes on the link at `time_us`, which is after the last tick.
    pub fn send(&mut self, bytes: &[u8], time_us: u64) {
        self.downlink.send(bytes, time_us);
    }

    /// The next bytes that have reached the host by `time_us`, and when they did.
    pub fn receive(&mut self, time_us: u64) -> Option<(u64, Vec<u8>)> {
        self.uplink.receive(time_us)
    }

    /// Runs the controller's tick, and then moves the world on to the next.
    pub fn step(&mut self) -> Result<Sample, BoardError> {
        let now_us = self.now_us();
        if self.boots_at_ms.take_if(|&mut at_ms| self.rig.now_ms >= at_ms).is_some() {
            self.boot()?;
        }
        self.delivered = std::iter::from_fn(|| self.downlink.receive(now_us)).collect();
        let Outputs { wheels, reading, sent, has_reset } = self.run_board()?;
        if has_reset {
            self.reset(self.boot.wrapping_add(1));
        }
        self.uplink.send(&sent, now_us);

        let (rig, reading) = (&mut self.rig, reading.unwrap_or_default());
        rig.plant.command(self.wiring.0.to_connectors(wheels), rig.fault());
        let sample =
            Sample { time_s: rig.time_s(), pose: rig.plant.pose, twist: rig.plant.twist, reading };
        rig.judge.watch_tick(&reading, sample.time_s);
        rig.judge.watch_goal(rig.course, &reading, sample.pose);
        rig.advance(self.tick_ms, reading.state == State::Driving, |_, _| {});
        Ok(sample)
    }

    fn run_board(&mut self) -> Result<Outputs, BoardError> {
        let (fault, rig) = (self.rig.fault(), &mut self.rig);
        let [travelled_m, speeds] =
            rig.plant.read_encoders(fault).map(|at| self.wiring.1.to_wheels(at));
        let sightings = rig.sensors.sense(&rig.vicinity.world, rig.plant.pose, rig.now_ms);
        if self.boots_at_ms.is_some() {
            self.delivered.clear();
            return Ok(Outputs::default());
        }
        let clock_ms = |true_ms: u64| rig.conditions.clock_ms(true_ms);
        let received =
            self.delivered.iter().map(|(at_us, bytes)| (clock_ms(at_us / 1000), &bytes[..]));
        let (time_ms, received) = (clock_ms(rig.now_ms), &received.collect::<Vec<_>>());
        self.board.tick(Inputs { time_ms, travelled_m, speeds, sightings, fault, received })
    }

    /// What reached the robot just before the last tick, and when.
    pub fn delivered(&self) -> &[(u64, Vec<u8>)] {
        &self.delivered
    }

    /// The figures so far.
    pub fn summary(&self) -> Summary {
        self.rig.judge.summary
    }

    /// How the drive ended, if the robot has reached its goal, collided or run out of time.
    pub fn verdict(&self) -> Option<Outcome> {
        self.summary().verdict()
    }

    /// Whether the robot has ever been armed.
    pub fn was_armed(&self) -> bool {
        self.rig.judge.armed_s.is_some()
    }

    /// For how long it has been at rest, with no wish to move.
    pub fn resting_ms(&self) -> u64 {
        self.rig.now_ms - self.rig.busy_ms
    }
}
