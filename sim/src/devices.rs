//! A simulated robot with no controller: a lidar and a motor board that speak their own protocols.
//!
//! Put each behind a [`Pty`](crate::Pty), and a real controller can drive it. That controller keeps
//! the wall's time, so this world never waits: when it has fallen behind, it catches up.

mod lidar;
mod motor_board;

use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sidestep_protocol::{Goal, Reading, Robot, Sensor, Source, State};
use sidestep_world::{Course, GOAL_TOLERANCE_SHARE};

use self::lidar::LidarHead;
use self::motor_board::MotorBoard;
use crate::real_time::{POLL, transmit};
use crate::rig::Rig;
use crate::{Conditions, Fault, Sample, Summary};

/// Refuses the faults that only a controller's board can have.
pub(crate) fn refuse_board_faults(conditions: &Conditions) -> Result<()> {
    ensure!(
        !matches!(conditions.fault, Some((Fault::EmergencyStop | Fault::Hang | Fault::Panic, _))),
        "that fault needs a controller, and there is none"
    );
    Ok(())
}

/// A robot's body, lidar and motor board, switched on and at rest.
pub struct Devices<'a> {
    rig: Rig<'a>,
    lidar: LidarHead,
    motors: MotorBoard,
}

impl<'a> Devices<'a> {
    /// Of the `conditions`, those of the link do not apply.
    pub fn new(
        course: &'a Course,
        robot: &'a Robot,
        conditions: Conditions,
        seed: u64,
    ) -> Result<Self> {
        let lidar = LidarHead::new(&robot.sensor).context("it has no `lidar.model`")?;
        let drivetrain = robot.drivetrain.context("it has no `[wheels]`")?;
        refuse_board_faults(&conditions)?;
        let mut sensing = robot.clone();
        sensing.sensor = Sensor::Lidar(lidar.optics);
        let rig = Rig::new(course, (robot, &sensing), conditions, seed);
        Ok(Self { rig, lidar, motors: MotorBoard::new(drivetrain.counts_a_metre) })
    }

    /// The course's goal, for a controller whose odometry begins at the start.
    pub fn goal(&self) -> Goal {
        let Course { start, goal, judging, .. } = self.rig.course;
        let within_m = GOAL_TOLERANCE_SHARE * judging.goal_radius_m;
        goal.map_or(Goal::Wander, |goal| Goal::Reach {
            point: start.frame().to_inner(goal),
            within_m,
        })
    }

    /// Runs by the wall clock until `watch` breaks. That gets each tick, the summary so far, and
    /// the milliseconds at rest. No port may block.
    pub fn run_in_real_time<B>(
        &mut self,
        lidar_port: &mut (impl Read + Write),
        motor_port: &mut (impl Read + Write),
        mut watch: impl FnMut(&Sample, Summary, u64) -> ControlFlow<B>,
    ) -> B {
        let (start, mut buffer) = (Instant::now(), [0; 4096]);
        loop {
            while u128::from(self.rig.now_ms) < start.elapsed().as_millis() {
                if let Some(sample) = self.step()
                    && let ControlFlow::Break(result) =
                        watch(&sample, self.rig.judge.summary, self.rig.resting_ms())
                {
                    return result;
                }
            }
            if let Ok(length) = lidar_port.read(&mut buffer) {
                self.lidar.handle_bytes(&buffer[..length]);
            }
            if let Ok(length) = motor_port.read(&mut buffer) {
                self.motors.handle_bytes(&buffer[..length], self.rig.now_ms);
            }
            // Even an empty write frees a pseudo-terminal that a killed controller has left locked.
            transmit(lidar_port, &self.lidar.poll_transmit());
            transmit(motor_port, &self.motors.poll_transmit());
            std::thread::sleep(POLL);
        }
    }

    /// Moves the world on by a millisecond. Gives a sample once in each of the robot's ticks.
    fn step(&mut self) -> Option<Sample> {
        let (now_ms, fault, robot) = (self.rig.now_ms, self.rig.fault(), self.rig.robot);
        if let Some(connectors) = self.motors.poll_loop(now_ms) {
            // Commands have had their delay on the way here, so the plant's is flushed out.
            (0..=robot.base.delay_ticks).for_each(|_| self.rig.command(connectors));
        }
        let sample = now_ms.is_multiple_of(robot.tick_ms.into()).then(|| self.sample());
        let is_frozen = fault == Some(Fault::FrozenLidar);
        self.rig.advance(1, self.motors.state() == State::Driving, |bearing_rad, range| {
            self.lidar.handle_beam(bearing_rad, range, is_frozen, now_ms);
        });
        self.motors.handle_travel(self.rig.read_odometer().travelled_m);
        sample
    }

    /// Shows the judge a tick. The reading is the motor board's, whose host is the controller.
    fn sample(&mut self) -> Sample {
        let (rig, mut reading) = (&mut self.rig, Reading::default());
        let wheels = rig.harness.motors.to_wheels(self.motors.speeds());
        reading.applied = wheels.to_twist(rig.robot.base.track_m);
        reading.state = self.motors.state();
        reading.source = if reading.state.is_armed() { Source::Host } else { Source::Brake };
        rig.sample(reading)
    }
}
