//! A simulated robot with no controller, as ROS sees one: it takes velocities, and gives ranges and
//! odometry.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use sidestep_protocol::{Pose, Reading, Robot, Source, State, StopCause, Twist, Wheels};
use sidestep_steer::{GyroBias, StepSum};
use sidestep_world::{Course, Odometer};

use crate::devices::refuse_board_faults;
use crate::real_time::SlippingClock;
use crate::rig::Rig;
use crate::{Conditions, RangeData, Sample, Summary};

/// With no command for this long it stops, as `ros2_control`'s differential drive does.
const COMMAND_TIMEOUT_MS: u64 = 500;

/// The transport between a chassis and its controller, such as ROS topics.
pub trait Transport {
    /// The newest velocity that has come since the last call.
    fn take_command(&mut self) -> Option<Twist>;
    /// Takes what has been sensed by `time`: the ranges, and the pose and velocity by odometry.
    fn sense(&mut self, time: Duration, range_data: RangeData, pose: Pose, twist: Twist);
}

/// A robot's body and sensors, switched on and at rest. Its odometry begins at its true pose.
pub struct Chassis<'a> {
    rig: Rig<'a>,
    odometry: Pose,
    steps: StepSum,
    bias: GyroBias,
    /// The last command, and when it came.
    command: Option<(Twist, u64)>,
}

impl<'a> Chassis<'a> {
    /// Of the `conditions`, those of the link do not apply.
    pub fn new(
        course: &'a Course,
        robot: &'a Robot,
        conditions: Conditions,
        seed: u64,
    ) -> Result<Self> {
        refuse_board_faults(&conditions)?;
        let rig = Rig::new(course, (robot, robot), conditions, seed);
        Ok(Self {
            rig,
            odometry: course.start,
            steps: StepSum::default(),
            bias: GyroBias::default(),
            command: None,
        })
    }

    /// Runs by the wall clock, or as near as the machine allows, until `watch` breaks. That gets
    /// each tick, the summary so far, and the milliseconds at rest.
    pub fn run_in_real_time<B>(
        &mut self,
        transport: &mut impl Transport,
        mut watch: impl FnMut(&Sample, Summary, u64) -> ControlFlow<B>,
    ) -> B {
        let mut pace = SlippingClock::start();
        loop {
            self.sense(transport);
            // An answer that comes within the tick counts as made at its start, as on a board.
            let due_us = 1000 * (self.rig.now_ms + u64::from(self.rig.robot.tick_ms));
            std::thread::sleep(Duration::from_micros(due_us.saturating_sub(pace.now_us(due_us))));
            let sample = self.step(transport.take_command());
            if let ControlFlow::Break(result) =
                watch(&sample, self.rig.judge.summary, self.rig.resting_ms())
            {
                return result;
            }
        }
    }

    fn sense(&mut self, transport: &mut impl Transport) {
        let Rig { harness, robot, now_ms, .. } = self.rig;
        let as_twist = |at| harness.encoders.to_wheels(at).to_twist(robot.base.track_m);
        let Odometer { travelled_m, speeds, gyro_rate } = self.rig.read_odometer();
        let [mut travel, mut twist] = [travelled_m, speeds].map(as_twist);
        if let Some(rate) = gyro_rate {
            twist.w = self.bias.correct(rate, travel == Twist::ZERO);
            travel.w = twist.w * robot.tick_s();
        }
        self.odometry = self.steps.then(self.odometry, travel.arc(1.0));
        transport.sense(Duration::from_millis(now_ms), self.rig.sense(), self.odometry, twist);
    }

    /// Moves the world on by a tick. The reading is that of a base whose host is the controller.
    fn step(&mut self, command: Option<Twist>) -> Sample {
        let (rig, mut reading) = (&mut self.rig, Reading::default());
        self.command = command.map(|twist| (twist, rig.now_ms)).or(self.command);
        (reading.state, reading.source, reading.applied) = match self.command {
            None => (State::default(), Source::Brake, Twist::ZERO),
            Some((twist, _)) if twist == Twist::ZERO => {
                (State::Stopped(StopCause::Ordered), Source::Brake, twist)
            }
            Some((_, came_ms)) if rig.now_ms - came_ms > COMMAND_TIMEOUT_MS => {
                (State::Stopped(StopCause::HostSilent), Source::Brake, Twist::ZERO)
            }
            Some((Twist { v, w }, _)) => {
                let top = rig.robot.base.top;
                let twist = Twist::new(v.clamp(-top.v, top.v), w.clamp(-top.w, top.w));
                (State::Driving, Source::Host, twist)
            }
        };
        let wheels = Wheels::from_twist(reading.applied, rig.robot.base.track_m);
        rig.command(rig.harness.motors.to_connectors(wheels));
        let sample = rig.sample(reading);
        rig.advance(rig.robot.tick_ms, reading.state == State::Driving, |_, _| {});
        sample
    }
}
