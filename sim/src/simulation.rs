//! One simulated robot on one course, a tick at a time.

use anyhow::Result;
use sidestep_protocol::{Goal, Robot, State};
use sidestep_world::{Course, GOAL_TOLERANCE_SHARE, Odometer};

use crate::conditions::Stream;
use crate::harness::Harness;
use crate::rig::Rig;
use crate::wire::Wire;
use crate::{Conditions, Inputs, Outputs, Sample, Start, Summary, Target};

/// How long a controller takes to start after a reset.
const BOOT_MS: u64 = 1000;

/// A robot that is switched on, disarmed, and knows its start and its goal.
pub struct Simulation<'a> {
    pub(crate) rig: Rig<'a>,
    board: &'a mut dyn Target,
    boot: u32,
    /// When the board will next boot, unless it is running.
    boots_at_ms: Option<u64>,
    /// The tick, and the wiring of the motors and encoders, as the running controller has them.
    tick_ms: u16,
    harness: Harness,
    uplink: Wire,
    downlink: Wire,
    /// What reached the robot before the last tick, and when.
    pub(crate) delivered: Vec<(u64, Vec<u8>)>,
}

impl<'a> Simulation<'a> {
    /// Boots `board`, with the boot ID `boot`.
    pub fn new(
        course: &'a Course,
        robot: &'a Robot,
        board: &'a mut dyn Target,
        conditions: Conditions,
        seed: u64,
        boot: u32,
    ) -> Result<Self> {
        let mut simulation = Self {
            rig: Rig::new(course, (robot, robot), conditions, seed),
            board,
            boot,
            boots_at_ms: None,
            tick_ms: robot.tick_ms,
            harness: Harness::of(robot),
            uplink: Wire::new(robot.link.baud, &conditions, Stream::Uplink.rng(seed)),
            downlink: Wire::new(robot.link.baud, &conditions, Stream::Downlink.rng(seed)),
            delivered: Vec::new(),
        };
        simulation.boot()?;
        Ok(simulation)
    }

    fn boot(&mut self) -> Result<()> {
        self.rig.read_odometer();
        let Rig { course, robot, ref plant, .. } = self.rig;
        let within_m = GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m;
        let goal = course.goal.map_or(Goal::Wander, |point| Goal::Reach { point, within_m });
        let goal = if course.judging.is_mission { Goal::None } else { goal };
        let (boot, is_guarded) = (self.boot, self.rig.conditions.is_guarded);
        let running = self.board.boot(Start { robot, pose: plant.pose, goal, boot, is_guarded })?;
        (self.tick_ms, self.harness) = (running.tick_ms, Harness::of(&running));
        Ok(())
    }

    /// Resets the board, as a watchdog would. The motors stop, and for a while it is deaf and
    /// silent. It is then told its pose and its goal again, and has the boot ID `boot`.
    pub fn reset(&mut self, boot: u32) {
        (self.boot, self.boots_at_ms) = (boot, Some(self.rig.now_ms + BOOT_MS));
    }

    /// Gives scans, and requests for them, a random stream of their own on the link, so that they do
    /// not change which other frames are lost.
    pub(crate) fn separate_scan_stream(&mut self, seed: u64) {
        self.uplink.scans_rng = Some(Stream::UplinkScans.rng(seed));
        self.downlink.scans_rng = Some(Stream::DownlinkScans.rng(seed));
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
    pub fn step(&mut self) -> Result<Sample> {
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
        rig.command(self.harness.motors.to_connectors(wheels));
        let sample = rig.sample(reading);
        rig.judge.watch_goal(&reading, sample.pose);
        rig.advance(self.tick_ms, reading.state == State::Driving, |_, _| {});
        Ok(sample)
    }

    fn run_board(&mut self) -> Result<Outputs> {
        let (fault, Rig { conditions, now_ms, .. }) = (self.rig.fault(), &self.rig);
        let (conditions, time_ms) = (*conditions, conditions.clock_ms(*now_ms));
        let Odometer { travelled_m, speeds, gyro_rate } = self.rig.read_odometer();
        let [travelled_m, speeds] =
            [travelled_m, speeds].map(|at| self.harness.encoders.to_wheels(at));
        let range_data = self.rig.sense();
        if self.boots_at_ms.is_some() {
            self.delivered.clear();
            return Ok(Outputs::default());
        }
        let received = self.delivered.iter();
        let received =
            received.map(|(at_us, bytes)| (conditions.clock_ms(at_us / 1000), &bytes[..]));
        let received = &received.collect::<Vec<_>>();
        self.board.tick(Inputs {
            time_ms,
            travelled_m,
            speeds,
            gyro_rate,
            range_data,
            fault,
            received,
        })
    }

    /// The figures so far.
    pub fn summary(&self) -> Summary {
        self.rig.judge.summary
    }

    /// For how long it has been at rest, with no wish to move.
    pub fn resting_ms(&self) -> u64 {
        self.rig.resting_ms()
    }
}
