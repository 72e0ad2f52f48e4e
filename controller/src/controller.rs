//! The tick, which joins the sensors, the pilots, the failsafe and the guard.

mod link;

use core::borrow::BorrowMut;

use sidestep_protocol::log::Level;
use sidestep_protocol::{
    Cut, Deframer, Goal, PilotKind, Pose, Range, Reading, Robot, Scan, Sensor, Source, State,
    StopCause, Twist, Wheels, rules_digest,
};
use sidestep_steer::{Motion, Policy, Situation, stalled_by, turn_to_face};

use crate::failsafe::{Authority, Failsafe};
use crate::link_budget::LinkBudget;
use crate::logbook::LogQueue;
use crate::motion_watch::MotionWatch;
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
    memory: M,
    odometry: Odometry,
    sensors: Sensors,
    wheel_watch: Option<WheelWatch>,
    motion_watch: Option<MotionWatch>,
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
    #[cfg(feature = "simulation")]
    is_unguarded: bool,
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
        memory.borrow_mut().guard.reset(robot, start, has_room);
        memory.borrow_mut().escape.reset(robot);
        let mut reading = Reading::default();
        (reading.rules, reading.rules_are_kept) = (rules_digest(rules), rules_are_kept);
        Ok(Self {
            robot: robot.clone(),
            memory,
            odometry: Odometry::new(robot.base.track_m, start),
            sensors: Sensors::new(robot),
            wheel_watch: is_obeyed.then(|| WheelWatch::new(robot)),
            motion_watch: (is_obeyed && !setup.is_replay).then(MotionWatch::default),
            failsafe: Failsafe::new(robot.link, boot),
            policy: Policy::new(robot),
            deframer: Deframer::new(),
            #[cfg(feature = "simulation")]
            is_unguarded: false,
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

    /// Takes a gyro's mean turn rate since the last call, in rad/s counter-clockwise. Hand it over
    /// just before the wheels, which then give only the distance. Its bias is learnt at rest.
    pub fn handle_gyro(&mut self, rate: f32, now_ms: u32) {
        self.odometry.handle_gyro(rate, now_ms);
    }

    /// Takes the pose and the velocity from a base that keeps its own odometry, in place of
    /// [`Self::handle_wheels`]. The first must be near [`Setup::start`], and none may jump.
    pub fn handle_odometry(&mut self, pose: Pose, twist: Twist, now_ms: u32) {
        self.odometry.place(pose, twist, now_ms);
    }

    /// Says that the last pose's heading may be out by this much more than the robot's bounds allow.
    #[doc(hidden)]
    pub fn doubt_heading(&mut self, error_rad: f32) {
        let radius_m = self.robot.footprint.turning_radius();
        self.memory.borrow_mut().guard.memory.doubt_heading(error_rad, radius_m);
    }

    /// Takes a scan of the robot's first lidar, and when its first and its last beam were taken. Each
    /// beam is placed where the robot was at the time, so hand over the wheels first.
    pub fn handle_scan(&mut self, scan: Scan, taken_ms: [u32; 2]) {
        self.handle_scan_of(0, scan, taken_ms);
    }

    /// Likewise for any of the robot's [lidars](Robot::lidars), counted from 0.
    pub fn handle_scan_of(&mut self, lidar: usize, scan: Scan, taken_ms: [u32; 2]) {
        let (robot, memory) = (&self.robot, self.memory.borrow_mut());
        let known = &mut memory.guard.memory;
        let sweep =
            self.sensors.absorb_scan((robot, lidar), (scan, taken_ms), &self.odometry, known);
        if let (0, Sensor::Lidar(main)) = (lidar, &robot.sensor) {
            if let (Some(watch), Some(sweep)) = (&mut self.motion_watch, &sweep) {
                watch.handle_sweep(sweep);
            }
            if !self.sensors.is_main_frozen() {
                let ticks = (main.period_ms / robot.tick_ms).max(1);
                self.relay.is_busy = self.reading.pilot == PilotKind::Onboard;
                self.relay.offer(memory.spare(), scan, taken_ms, &self.odometry, ticks);
            }
        }
    }

    /// Likewise for a reading of a sonar, a ToF ranger, a bumper or a cliff sensor. `ranger` is its
    /// place among the robot's [rangers](Robot::rangers).
    pub fn handle_echo(&mut self, ranger: usize, range: Range, taken_ms: u32) {
        let known = &mut self.memory.borrow_mut().guard.memory;
        self.sensors.absorb_echo((&self.robot, ranger), (range, taken_ms), &self.odometry, known);
    }

    /// Takes the state of the emergency stop. However short a press is, it disarms the robot.
    pub fn handle_emergency_stop(&mut self, pressed: bool) {
        self.emergency_stop = pressed;
        if pressed {
            self.failsafe.stop(StopCause::EmergencyStop);
        }
    }

    /// Arms the robot as an order would, unless a hazard forbids that. The caller answers for the
    /// operator's consent.
    #[doc(hidden)]
    pub fn arm(&mut self, now_ms: u32) -> bool {
        let hazard = self.hazard(now_ms);
        self.failsafe.release(None, self.failsafe.stamp(), hazard, now_ms) == Some(Ok(()))
    }

    /// The condition, if any, that currently forbids all movement.
    fn hazard(&mut self, now_ms: u32) -> Option<StopCause> {
        let has_odometry = self.odometry.is_fresh(self.robot.wheel_timeout_ms, now_ms);
        self.emergency_stop
            .then_some(StopCause::EmergencyStop)
            .or(self.ticks_to_restart.and(Some(StopCause::Restarting)))
            .or((!self.is_described).then_some(StopCause::Undescribed))
            .or((!has_odometry).then_some(StopCause::EncodersStale))
            .or((self.robot.has_gyro && self.odometry.lacks_gyro()).then_some(StopCause::GyroStale))
            .or(self.sensors.age_ms(&self.robot, now_ms).err().map(|(_, cause)| cause))
    }

    /// Runs one control period, and returns the speeds that the wheels should now have.
    pub fn tick(&mut self, now_ms: u32) -> Wheels {
        let track_m = self.robot.base.track_m;
        let armed_command =
            if self.reading.state.is_armed() { self.reading.applied } else { Twist::ZERO };
        let speeds = self.odometry.speeds();
        let bad_wheel = self.wheel_watch.as_mut().and_then(|it| it.tick(armed_command, speeds));
        self.watch_motion(armed_command);
        let hazard = self.hazard(now_ms).or(bad_wheel.map(StopCause::Wheel));
        let authority = self.failsafe.tick(now_ms, hazard);

        let (pose, sensor_age_ms) = (self.odometry.pose(), self.sensor_age_ms(now_ms));
        let reading = &mut self.reading;
        (reading.stamp, reading.pilot) = (self.failsafe.stamp(), self.failsafe.pilot());
        (reading.pose, reading.twist) = (pose, self.odometry.twist());
        (reading.sectors, reading.details) = self.sensors.sectors(
            &self.robot,
            (pose, sensor_age_ms),
            &self.memory.borrow().guard.memory,
        );
        (reading.sensor_age_ms, reading.unfired, reading.detour) = (sensor_age_ms, false, None);
        self.reading.state = self.state(authority);
        (self.reading.source, self.reading.applied, self.reading.cut) = self.steer(authority);
        self.reading.guarded = self.reading.cut.is_some();
        self.sensors.has_moved |= self.reading.applied != Twist::ZERO;
        if self.reading.source != Source::Onboard {
            self.rest();
        }

        self.ticks_to_restart = self.ticks_to_restart.map(|ticks| ticks.saturating_sub(1));
        self.is_reading_due = true;
        self.link_budget.begin_tick();
        Wheels::from_twist(self.reading.applied, track_m)
    }

    fn watch_motion(&mut self, command: Twist) {
        let Some(watch) = &mut self.motion_watch else { return };
        let (pose, was_out) = (self.odometry.pose(), watch.is_out_of_bounds());
        let failure = watch.tick(&self.robot, command.w, pose, self.odometry.turn_rate());
        if let Some([gain, pivot_m]) = failure.filter(|_| !was_out) {
            // Formatting a float would cost a board 20 KiB of flash.
            let [percent, pivot_cm] = [gain, pivot_m].map(|found| (100.0 * found) as i32);
            let words = format_args!(
                "it turned {percent}% of its command about a pivot at {pivot_cm} cm: out of its bounds, so it slows"
            );
            self.log(Level::Warning, words);
        }
    }

    /// The age of the oldest sensor's data. If one of several has just timed out, it logs which.
    fn sensor_age_ms(&mut self, now_ms: u32) -> Option<u16> {
        let age_ms = self.sensors.age_ms(&self.robot, now_ms);
        if let (Err((index, _)), Some(_)) = (age_ms, self.reading.sensor_age_ms)
            && !self.robot.other_sensors.is_empty()
        {
            let kind = self.robot.sensors().map(Sensor::kind).nth(index).unwrap_or_default();
            self.log(Level::Warning, format_args!("sensor {index}, the {kind}, gives no new data"));
        }
        age_ms.ok()
    }

    fn state(&mut self, authority: Authority) -> State {
        // Arrival is latched until the next goal, even if braking carries the robot past this one.
        let Reading { goal, pose, .. } = self.reading;
        self.arrived |= match goal {
            Goal::Reach { point, within_m } => (point - pose.position()).norm() <= within_m,
            Goal::Face { yaw } => turn_to_face(&self.robot, yaw - pose.yaw).is_none(),
            _ => false,
        };
        match authority {
            Authority::Nobody(cause) => State::Stopped(cause),
            Authority::Test(_) => State::Spinning,
            _ if self.reading.goal == Goal::None => State::Idle,
            _ if self.arrived => State::Arrived,
            _ => State::Driving,
        }
    }

    /// The source of this tick's command, the command itself, and why the guard limited it.
    fn steer(&mut self, authority: Authority) -> (Source, Twist, Option<Cut>) {
        use StopCause::{EmergencyStop, EncodersStale, Wheel};
        let Reading { state, pilot, goal, pose, .. } = self.reading;
        let is_manual = goal == Goal::Manual;
        let (source, (applied, cut)) = match (state, authority) {
            (State::Driving, _) if let Goal::Face { yaw } = goal => {
                self.rest();
                let wanted = turn_to_face(&self.robot, yaw - pose.yaw).unwrap_or_default();
                (Source::Onboard, self.guard(wanted, false))
            }
            (State::Driving, Authority::Host(wanted))
                if is_manual || pilot != PilotKind::Onboard =>
            {
                (Source::Host, self.guard(wanted, false))
            }
            (State::Driving, _) if !is_manual => (Source::Onboard, self.steer_onboard()),
            (_, Authority::Test(side)) => {
                let speed = MAX_SPIN_SPEED.min(SPIN_SHARE * self.robot.base.top.v);
                let wheels = Wheels::from_fn(|other| if other == side { speed } else { 0.0 });
                (Source::Host, (wheels.to_twist(self.robot.base.track_m), None))
            }
            // A controlled stop needs reliable encoders, and time.
            (State::Stopped(EmergencyStop | EncodersStale | Wheel(_)), _) => {
                (Source::Brake, (self.memory.borrow_mut().guard.halt(), None))
            }
            _ => (Source::Brake, (self.memory.borrow_mut().guard.brake(), None)),
        };
        (source, applied, cut)
    }

    /// The onboard pilot's command, after the guard. A tick has time for the guard's search or for the escape's.
    fn steer_onboard(&mut self) -> (Twist, Option<Cut>) {
        let Reading { stamp, pilot, goal, pose, applied, cut, .. } = self.reading;
        let situation = Situation {
            pose,
            goal: goal.point(),
            within_m: goal.within_m(),
            time_ms: stamp.time_ms,
            stalled_by: stalled_by(self.robot.base.top.v, applied, cut),
        };
        let memory: &RuleMemory = self.memory.borrow();
        self.reading.detour = memory.escape.detour(pose);
        self.policy.heed(self.reading.detour);
        let (wanted, unfired, controls) = memory.steer(&mut self.policy, &self.reading, &situation);
        self.reading.unfired = unfired;
        // A tick that stands in for the host has taken a whole scan for it too.
        let is_relaying = pilot == PilotKind::Host && self.relay.is_wanted;
        let guarded = self.guard(wanted, is_relaying || memory.escape.needs_time());
        let RuleMemory { guard, escape, .. } = self.memory.borrow_mut();
        let is_busy = is_relaying || guard.has_searched();
        escape.update((&mut self.policy, &controls), (self.reading.senses(), &situation), is_busy);
        guarded
    }

    fn rest(&mut self) {
        self.policy.rest();
        self.memory.borrow_mut().escape.rest();
    }

    /// What the guard allows of `wanted`, and why it limited it.
    fn guard(&mut self, wanted: Twist, is_hurried: bool) -> (Twist, Option<Cut>) {
        let Reading { pose, twist, sensor_age_ms, .. } = self.reading;
        let sensor_age_s = sensor_age_ms.map_or(f32::INFINITY, |age_ms| 1e-3 * f32::from(age_ms));
        let is_out_of_bounds =
            self.motion_watch.as_ref().is_some_and(MotionWatch::is_out_of_bounds);
        let motion = Motion { pose, twist, sensor_age_s, is_out_of_bounds, is_hurried };
        #[cfg(feature = "simulation")]
        if self.is_unguarded && wanted.is_finite() {
            return (self.memory.borrow_mut().guard.pass_unchecked(wanted, motion), None);
        }
        self.memory.borrow_mut().guard.pass(wanted, motion)
    }

    /// Lets every command through, within the base's limits, to show what a pilot does by itself.
    #[cfg(feature = "simulation")]
    #[doc(hidden)]
    pub fn remove_guard(&mut self) {
        self.is_unguarded = true;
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
