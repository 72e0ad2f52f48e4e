//! Connects a robot's ROS messages to its controller. It does no I/O, and is handed the time.
//!
//! It watches the topics until it has discovered the sensors, and then boots a controller. When the
//! clock goes back, the odometry jumps or tf corrects a mount, the controller's state is invalid,
//! so a new one is booted, disarmed.

mod clock;
mod discovery;
mod extrapolator;
mod filter;
mod goals;
mod heading;
mod scan_heading;
mod session;

use std::time::Duration;

use sidestep_protocol::{Order, Twist};
use sidestep_ros_messages::{Header, Message, Odometer, Odometry, Report, Rig, TfTopic, TfTree};

use self::clock::Clock;
use self::discovery::Discovery;
use self::extrapolator::Odom;
pub use self::filter::MAX_GAP;
use self::goals::Goals;
use self::heading::Heading;
use self::session::Session;
use crate::{Duty, RosError, Topic};

/// Odometry that has not come for this long, by the wall clock, has fallen silent.
const SILENCE_S: f64 = 2.0;

/// What a topic is read for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TopicRole {
    /// The range topic with this index.
    Ranges(usize),
    Odometry,
    Gyro,
    Transforms(TfTopic),
    /// An optional topic: goals, commands to filter, or `/clock`.
    Extra,
}

pub(crate) struct Bridge {
    duty: Duty,
    clock: Clock,
    frames: TfTree,
    discovery: Discovery,
    /// The sensors, once they have been discovered.
    rig: Option<Rig>,
    odometer: Odometer,
    heading: Heading,
    /// The wall time of the last odometry.
    heard_s: f64,
    /// The newest odometry that a controller could start from.
    odom: Option<Odom>,
    goals: Goals,
    session: Option<Session>,
    boot: u32,
    stop_pending: bool,
}

impl Bridge {
    /// `boot` must differ from that of any earlier run.
    pub fn new(duty: Duty, ranges: Vec<Topic>, boot: u32) -> Self {
        Self {
            clock: Clock::default(),
            frames: TfTree::default(),
            discovery: Discovery::new(ranges),
            rig: None,
            odometer: Odometer::default(),
            heading: Heading::default(),
            heard_s: 0.0,
            odom: None,
            goals: Goals::new(duty.within_m, duty.has_map),
            session: None,
            boot,
            stop_pending: false,
            duty,
        }
    }

    /// Sets the wall time, from any epoch, for the calls that follow.
    pub fn handle_time(&mut self, wall: Duration) {
        self.clock.handle_wall(wall);
    }

    /// Sets whether `/clock` has a publisher.
    pub fn handle_clock_publisher(&mut self, is_there: bool) {
        self.clock.has_publisher = is_there;
    }

    pub fn handle_message(&mut self, role: TopicRole, message: Message) {
        let source = self.discovery.note(role, &message);
        match (message, role) {
            (Message::Clock(time), _) => {
                if self.clock.handle_ros(time) {
                    self.restart("/clock has gone back");
                }
            }
            (Message::Transforms(all), TopicRole::Transforms(topic)) => {
                let time_s = self.clock.wall_s();
                all.iter().for_each(|one| self.frames.update(topic, time_s, one));
            }
            (Message::Goals { frame, poses }, _) => self.goals.handle_goals(frame, &poses),
            (Message::InitialPose(pose), _) => self.goals.handle_initial_pose(pose),
            (Message::Odometry(odometry), _) => self.handle_odometry(&odometry),
            (Message::Imu { header, angular_velocity }, _) => {
                self.handle_gyro(header, angular_velocity)
            }
            (message, _) => {
                if let Some(session) = &mut self.session {
                    let mount = message
                        .header()
                        .and_then(|it| self.frames.mount(it, &self.discovery.body_frame));
                    session.handle_message(message, source, mount, &self.clock);
                }
            }
        }
    }

    fn handle_gyro(&mut self, header: Header, angular_velocity: [f64; 3]) {
        let Some(session) = &mut self.session else { return };
        let rate = self.frames.turn_rate(header, angular_velocity, &self.discovery.body_frame);
        if session.scan_heading.take().is_some() {
            let frame = header.frame.escape_debug();
            log::info!("the heading follows the gyro `{frame}`");
            if rate.is_none() {
                log::warn!("tf does not say where `{frame}` is, so its z axis is taken to be up");
            }
        }
        let (rate, taken_ms) =
            (rate.unwrap_or(angular_velocity[2] as f32), self.clock.taken_ms(header.stamp));
        self.heading.handle_rate(rate, taken_ms);
        session.handle_gyro(rate, taken_ms);
    }

    fn handle_odometry(&mut self, odometry: &Odometry) {
        self.heard_s = self.clock.wall_s();
        let stamp = odometry.header.stamp;
        self.clock.handle_stamp(stamp);
        let taken_ms = self.clock.taken_ms(stamp);
        let time_s = if stamp.is_zero() { 1e-3 * taken_ms as f64 } else { stamp.as_secs_f64() };
        let (pose, twist) =
            self.odometer.follow(time_s, odometry, &self.frames, &self.discovery.body_frame);
        let own = Odom { pose, twist, taken_ms };
        let gain =
            self.session.as_mut().and_then(|it| it.scan_heading.as_mut()).map_or(1.0, |it| {
                it.handle_odometry(own);
                it.gain()
            });
        let odom = self.heading.fuse(own, gain);
        self.odom = Some(odom);
        if self.session.as_mut().is_some_and(|session| !session.handle_odometry(odom)) {
            self.restart("the odometry has jumped");
        }
    }

    fn forget_odometry(&mut self) {
        (self.odom, self.odometer, self.heading) = Default::default();
    }

    fn restart(&mut self, cause: &str) {
        self.forget_odometry();
        if self.session.take().is_some() {
            log::warn!("{cause}, so the robot is stopped and has no goal");
            self.goals.forget();
            self.stop_pending = true;
        }
    }

    /// Takes bytes from the host.
    pub fn handle_bytes(&mut self, bytes: &[u8]) {
        if let Some(session) = &mut self.session {
            session.handle_bytes(bytes, self.clock.now_ms());
        }
    }

    /// Runs the ticks that are due, and returns the velocity to publish, if any.
    pub fn poll_command(&mut self) -> Result<Option<Twist>, RosError> {
        if self.rig.is_some()
            && let Some(change) = self.discovery.change(&self.frames)?
        {
            self.rig = None;
            self.restart(&change);
        }
        if self.rig.is_none() {
            self.rig = self.discovery.resolve(&self.duty, &self.frames, &mut self.clock)?;
            // Earlier odometry may have used another base frame, and the other clock.
            self.forget_odometry();
        }
        if let (None, Some(rig), Some(odom)) = (&self.session, &self.rig, self.odom) {
            self.boot = self.boot.wrapping_add(1);
            self.session = Some(Session::new(rig.clone(), &self.duty, odom, self.boot)?);
        }
        if let (Some(session), Some(odom)) = (&mut self.session, &mut self.odom)
            && let Some(missed_rad) = session.match_scan(self.clock.now_ms())
        {
            odom.pose = self.heading.turn(odom.pose, missed_rad);
            session.handle_odometry(*odom);
        }
        let has_paused = self.clock.poll_pause(self.duty.robot.sensor_timeout_ms);
        let must_stop = std::mem::take(&mut self.stop_pending) || has_paused;
        let command = self
            .session
            .as_mut()
            .and_then(|it| it.poll_command(self.clock.now_ms(), self.clock.is_ros));
        Ok(if must_stop { Some(Twist::ZERO) } else { command }.filter(|_| !self.duty.is_shadow))
    }

    /// Passes any order for the host to `give`, which says whether the host has taken it.
    pub fn poll_orders(&mut self, give: impl Fn(Order) -> bool) {
        if self.session.as_ref().is_some_and(|session| session.controller.reading().session != 0) {
            self.goals.poll(&self.frames, (&self.discovery.odometry_frame, &self.heading), give);
        }
    }

    /// The bytes for the host.
    pub fn poll_transmit(&mut self) -> Vec<u8> {
        self.session.as_mut().map(Session::poll_transmit).unwrap_or_default()
    }

    /// The diagnostics to publish.
    pub fn poll_diagnostics(&mut self) -> Vec<Report> {
        let take = |session: &mut Session| std::mem::take(&mut session.reports);
        self.session.as_mut().map(take).unwrap_or_default()
    }

    /// The time on the robot's clock, and its base frame.
    pub fn header(&self) -> (Duration, &str) {
        (self.clock.stamp(), &self.discovery.body_frame)
    }

    /// Whether a controller has had fresh data, so that it can be armed.
    pub fn is_ready(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.is_ready)
    }

    /// Why it is not ready, although every topic has had a message. It may only need more time.
    pub fn explain_wait(&self) -> Option<String> {
        if self.clock.wall_s() - self.heard_s > SILENCE_S {
            return Some("the robot's odometry has fallen silent".into());
        }
        match &self.session {
            Some(session) => session.explain_wait(self.clock.now_ms()),
            None => self.discovery.explain_wait(&self.frames),
        }
    }
}

#[cfg(test)]
mod tests;
