//! Connects a robot's ROS messages to its controller. It does no I/O, and is handed the time.
//!
//! It watches the topics until it has discovered the sensors, and then boots a controller. When the
//! clock goes back, the odometry jumps or tf corrects a mount, the controller's state is invalid,
//! so a new one is booted, disarmed.

mod clock;
mod filter;
mod goals;
mod session;
mod survey;
mod track;

use std::time::Duration;

use sidestep_protocol::Twist;
use sidestep_ros_messages::{Frames, Message, Odometer, Odometry, Rig, TfTopic};

use self::clock::Clock;
use self::goals::Goals;
use self::session::Session;
use self::survey::Survey;
use self::track::Fix;
use crate::{Duty, RosError, Topic};

/// What a topic is read for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Feed {
    /// The range topic with this index.
    Ranges(usize),
    Odometry,
    Transforms(TfTopic),
    /// An optional topic: goals, commands to filter, or `/clock`.
    Extra,
}

pub(crate) struct Bridge {
    duty: Duty,
    clock: Clock,
    frames: Frames,
    survey: Survey,
    /// The sensors, once they have been discovered.
    rig: Option<Rig>,
    odometer: Odometer,
    /// The newest odometry that a controller could start from.
    fix: Option<Fix>,
    goals: Goals,
    session: Option<Session>,
    boot: u32,
    owes_stop: bool,
}

impl Bridge {
    /// `boot` must differ from that of any earlier run.
    pub fn new(duty: Duty, ranges: Vec<Topic>, boot: u32) -> Self {
        Self {
            clock: Clock::default(),
            frames: Frames::default(),
            survey: Survey::new(ranges),
            rig: None,
            odometer: Odometer::default(),
            fix: None,
            goals: Goals::new(duty.within_m),
            session: None,
            boot,
            owes_stop: false,
            duty,
        }
    }

    /// Sets the wall time, from any epoch, for the calls that follow.
    pub fn handle_time(&mut self, wall: Duration) {
        self.clock.handle_wall(wall);
    }

    /// Sets whether `/clock` has a publisher.
    pub fn handle_clock_publisher(&mut self, is_there: bool) {
        self.clock.handle_publisher(is_there);
    }

    pub fn handle_message(&mut self, feed: Feed, message: Message) {
        let source = self.survey.note(feed, &message);
        match (message, feed) {
            (Message::Clock(time), _) => {
                if self.clock.handle_ros(time) {
                    self.restart("/clock has gone back");
                }
            }
            (Message::Transforms(all), Feed::Transforms(topic)) => {
                let time_s = self.clock.wall_s();
                all.iter().for_each(|one| self.frames.update(topic, time_s, one));
            }
            (Message::Goal { frame, point }, _) => self.goals.handle_goal(frame, point),
            (Message::Odometry(odometry), _) => self.handle_odometry(&odometry),
            (message, _) => {
                if let Some(session) = &mut self.session {
                    let mount = message
                        .header()
                        .and_then(|it| self.frames.mount(it, &self.survey.body_frame));
                    session.handle_message(message, source, mount, &self.clock);
                }
            }
        }
    }

    fn handle_odometry(&mut self, odometry: &Odometry) {
        let stamp = odometry.header.stamp;
        self.clock.handle_stamp(stamp);
        let taken_ms = self.clock.taken_ms(stamp);
        let time_s = if stamp.is_zero() { 1e-3 * taken_ms as f64 } else { stamp.as_secs_f64() };
        let (pose, twist) =
            self.odometer.follow(time_s, odometry, &self.frames, &self.survey.body_frame);
        let fix = Fix { pose, twist, taken_ms };
        self.fix = Some(fix);
        if self.session.as_mut().is_some_and(|session| !session.handle_fix(fix)) {
            self.restart("the odometry has jumped");
        }
    }

    fn restart(&mut self, cause: &str) {
        (self.fix, self.odometer) = (None, Odometer::default());
        if self.session.take().is_some() {
            log::warn!("{cause}, so the robot is stopped and has no goal");
            self.goals = Goals::new(self.duty.within_m);
            self.owes_stop = true;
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
            && let Some(change) = self.survey.change(&self.frames)?
        {
            self.rig = None;
            self.restart(&change);
        }
        if self.rig.is_none() {
            self.rig = self.survey.conclude(&self.duty, &self.frames, &mut self.clock)?;
            // Earlier odometry may have used another base frame, and the other clock.
            (self.fix, self.odometer) = (None, Odometer::default());
        }
        if let (None, Some(rig), Some(fix)) = (&self.session, &self.rig, self.fix) {
            self.boot = self.boot.wrapping_add(1);
            self.session = Some(Session::new(rig.clone(), &self.duty, fix, self.boot)?);
        }
        let has_paused = self.clock.poll_pause(self.duty.robot.sensor_timeout_ms);
        let must_stop = std::mem::take(&mut self.owes_stop) || has_paused;
        let command = self.session.as_mut().and_then(|session| {
            self.goals.steer(&mut session.controller, &self.frames, &self.survey.odometry_frame);
            session.poll_command(self.clock.now_ms(), self.clock.is_ros())
        });
        Ok(if must_stop { Some(Twist::ZERO) } else { command }.filter(|_| !self.duty.is_shadow))
    }

    /// The bytes for the host.
    pub fn poll_transmit(&mut self) -> Vec<u8> {
        self.session.as_mut().map(Session::poll_transmit).unwrap_or_default()
    }

    /// The time on the robot's clock, and its base frame.
    pub fn header(&self) -> (Duration, &str) {
        (self.clock.stamp(), &self.survey.body_frame)
    }

    /// Whether a controller has had fresh data, so that it can be armed.
    pub fn is_ready(&self) -> bool {
        self.session.as_ref().is_some_and(Session::is_ready)
    }

    /// Why it is not ready, although every topic has had a message.
    pub fn explain_wait(&self) -> String {
        let silence = || "the robot's topics have fallen silent".into();
        self.session
            .as_ref()
            .map(Session::explain_wait)
            .or_else(|| self.survey.explain_wait(&self.frames))
            .unwrap_or_else(silence)
    }
}

#[cfg(test)]
mod tests;
