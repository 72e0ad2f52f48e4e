//! The tick, which joins the sensors, the pilots, the failsafe and the guard.

mod link;

use core::borrow::BorrowMut;

use sidestep_protocol::{
    Deframer, Goal, Pose, Range, Reading, Robot, Scan, Sensor, Source, State, StopCause, Twist,
    Wheels, rules_digest,
};
use sidestep_steer::{Guard, Motion, Policy, Situation};

use crate::failsafe::{Authority, Failsafe};
use crate::link_budget::LinkBudget;
use crate::logbook::LogQueue;
use crate::odometry::Odometry;
use crate::relay::Relay;
use crate::sensors::Sensors;
use crate::wheel_watch::WheelWatch;
use crate::{RuleMemory, Setup, SetupError};

/// The speed of a wheel under test, as a share of top speed, and its maximum in m/s.
const SPIN_SHARE: f32 = 0.4;
const MAX_SPIN_SPEED: f32 = 0.2;

/// One robot's controller. Times are in milliseconds, from any clock that wraps at 2³².
pub struct Controller<M = RuleMemory> {
    robot: Robot,
    rules: M,
    odometry: Odometry,
    sensors: Sensors,
    wheel_watch: WheelWatch,
    guard: Guard,
    failsafe: Failsafe,
    policy: Policy,
    deframer: Deframer,
    logbook: LogQueue,
    relay: Relay,
    link_budget: LinkBudget,
    is_described: bool,
    emergency_stop: bool,
    arrived: bool,
    /// The ticks left in which to acknowledge a newly stored description, before restarting.
    ticks_to_restart: Option<u8>,
    /// The reading of the last tick. Orders change its goal, rules, session and ack for the next.
    reading: Reading,
    is_welcome_due: bool,
    is_reading_due: bool,
}

impl<M: BorrowMut<RuleMemory>> Controller<M> {
    /// A disarmed controller.
    ///
    /// # Errors
    /// If the robot is not valid, or the rules fail [`check_rules`](crate::check_rules).
    pub fn new(setup: &Setup, mut memory: M) -> Result<Self, SetupError> {
        let Setup { ref robot, rules, boot, start, has_room, is_obeyed, rules_are_kept, .. } =
            *setup;
        robot.validate()?;
        memory.borrow_mut().load(rules)?;
        let mut reading = Reading::default();
        (reading.rules, reading.rules_are_kept) = (rules_digest(rules), rules_are_kept);
        Ok(Self {
            robot: robot.clone(),
            rules: memory,
            odometry: Odometry::new(robot.base.track_m, start),
            sensors: Sensors::new(robot.footprint),
            wheel_watch: if is_obeyed { WheelWatch::new(robot) } else { WheelWatch::idle(robot) },
            guard: Guard::new(robot, start, has_room),
            failsafe: Failsafe::new(robot.link, boot),
            policy: Policy::new(robot),
            deframer: Deframer::new(),
            logbook: LogQueue::default(),
            relay: Relay::default(),
            link_budget: LinkBudget::new(robot),
            is_described: setup.is_described,
            emergency_stop: false,
            arrived: false,
            ticks_to_restart: None,
            reading,
            is_welcome_due: false,
            is_reading_due: false,
        })
    }

    /// Sets the goal, as an order from the host would. One that is not valid means no goal.
    pub fn set_goal(&mut self, goal: Goal) {
        self.reading.goal = if goal.is_valid() { goal } else { Goal::None };
        self.arrived = false;
    }

    /// Takes how far each wheel has rolled since the last call, and how fast it rolls now.
    pub fn handle_wheels(&mut self, travelled_m: Wheels, speeds: Wheels, now_ms: u32) {
        self.odometry.advance(travelled_m, speeds, now_ms);
    }

    /// Takes the pose and the velocity from a base that keeps its own odometry, in place of
    /// [`Self::handle_wheels`]. The first must be near [`Setup::start`], and none may jump.
    pub fn handle_odometry(&mut self, pose: Pose, twist: Twist, now_ms: u32) {
        self.odometry.place(pose, twist, now_ms);
    }

    /// Takes a lidar's scan, and when its first and its last beam were taken. Each beam is placed
    /// where the robot was at the time, so hand over the wheels first.
    pub fn handle_scan(&mut self, scan: Scan, taken_ms: [u32; 2]) {
        if let Sensor::Lidar(lidar) = &self.robot.sensor {
            self.sensors.absorb_scan(lidar, scan, taken_ms, &self.odometry, &mut self.guard);
            let ticks = (lidar.period_ms / self.robot.tick_ms).max(1);
            let held = self.rules.borrow_mut().spare();
            self.relay.offer(held, scan, taken_ms, &self.odometry, ticks);
        }
    }

    /// Takes the echo of the sonar with this index, likewise.
    pub fn handle_echo(&mut self, sonar: usize, range: Range, taken_ms: u32) {
        if let Sensor::Sonars(sonars) = &self.robot.sensor {
            let echo = (sonar, range);
            self.sensors.absorb_echo(sonars, echo, taken_ms, &self.odometry, &mut self.guard);
        }
    }

    /// Takes the state of the emergency stop. However short a press is, it disarms the robot.
    pub fn handle_emergency_stop(&mut self, pressed: bool) {
        self.emergency_stop = pressed;
        if pressed {
            self.failsafe.stop(StopCause::EmergencyStop);
        }
    }

    /// The condition, if any, that currently forbids all movement.
    fn hazard(&mut self, now_ms: u32) -> Option<StopCause> {
        let has_odometry = self.odometry.is_fresh(self.robot.wheel_timeout_ms, now_ms);
        self.emergency_stop
            .then_some(StopCause::EmergencyStop)
            .or(self.ticks_to_restart.and(Some(StopCause::Restarting)))
            .or((!self.is_described).then_some(StopCause::Undescribed))
            .or((!has_odometry).then_some(StopCause::EncodersStale))
            .or(self.sensors.age_ms(&self.robot, now_ms).err())
    }

    /// Runs one control period, and returns the speeds that the wheels should now have.
    pub fn tick(&mut self, now_ms: u32) -> Wheels {
        let track_m = self.robot.base.track_m;
        let armed_command =
            if self.reading.state.is_armed() { self.reading.applied } else { Twist::ZERO };
        let bad_wheel = self
            .wheel_watch
            .tick(Wheels::from_twist(armed_command, track_m), self.odometry.speeds());
        let hazard = self.hazard(now_ms).or(bad_wheel.map(StopCause::Wheel));
        let authority = self.failsafe.tick(now_ms, hazard);

        let (pose, sensor_age_ms) =
            (self.odometry.pose(), self.sensors.age_ms(&self.robot, now_ms).ok());
        let reading = &mut self.reading;
        (reading.stamp, reading.pilot) = (self.failsafe.stamp(), self.failsafe.pilot());
        (reading.pose, reading.twist) = (pose, self.odometry.twist());
        reading.sectors = self.sensors.sectors(&self.robot.sensor, pose, &self.guard);
        (reading.sensor_age_ms, reading.unfired) = (sensor_age_ms, false);
        self.reading.state = self.state(authority);
        (self.reading.source, self.reading.applied, self.reading.guarded) = self.steer(authority);
        if self.reading.source != Source::Onboard {
            self.policy.rest();
        }

        self.ticks_to_restart = self.ticks_to_restart.map(|ticks| ticks.saturating_sub(1));
        self.is_reading_due = true;
        self.link_budget.begin_tick();
        Wheels::from_twist(self.reading.applied, track_m)
    }

    fn state(&mut self, authority: Authority) -> State {
        // Arrival is latched until the next goal, even if braking carries the robot past this one.
        if let Goal::Reach { point, within_m } = self.reading.goal {
            self.arrived |= (point - self.reading.pose.position()).norm() <= within_m;
        }
        match authority {
            Authority::Nobody(cause) => State::Stopped(cause),
            Authority::Test(_) => State::Spinning,
            _ if self.reading.goal == Goal::None => State::Idle,
            _ if self.arrived => State::Arrived,
            _ => State::Driving,
        }
    }

    /// The source of this tick's command, the command itself, and whether the guard limited it.
    fn steer(&mut self, authority: Authority) -> (Source, Twist, bool) {
        use StopCause::{EmergencyStop, EncodersStale, Wheel};
        let Reading { stamp, state, goal, pose, twist, sensor_age_ms, ref sectors, .. } =
            self.reading;
        let (source, wanted) = match (state, authority) {
            (State::Driving, Authority::Host(wanted)) => (Source::Host, wanted),
            (State::Driving, _) => {
                let situation = Situation { pose, goal: goal.point(), time_ms: stamp.time_ms };
                let (wanted, unfired) =
                    self.rules.borrow().steer(&mut self.policy, sectors, &situation);
                self.reading.unfired = unfired;
                (Source::Onboard, wanted)
            }
            (_, Authority::Test(side)) => {
                let speed = MAX_SPIN_SPEED.min(SPIN_SHARE * self.robot.base.top.v);
                let wheels = Wheels::from_fn(|other| if other == side { speed } else { 0.0 });
                return (Source::Host, wheels.to_twist(self.robot.base.track_m), false);
            }
            // A controlled stop needs reliable encoders, and time.
            (State::Stopped(EmergencyStop | EncodersStale | Wheel(_)), _) => {
                return (Source::Brake, self.guard.halt(), false);
            }
            _ => return (Source::Brake, self.guard.brake(), false),
        };
        let sensor_age_s = sensor_age_ms.map_or(f32::INFINITY, |age_ms| 1e-3 * f32::from(age_ms));
        let (applied, guarded) = self.guard.pass(wanted, Motion { pose, twist, sensor_age_s });
        (source, applied, guarded)
    }

    /// The reading of the last tick.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// Whether the board should now start a new controller, with the description that it has kept.
    pub fn must_restart(&self) -> bool {
        self.ticks_to_restart == Some(0)
    }
}
