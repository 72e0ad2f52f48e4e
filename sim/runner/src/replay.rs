//! A log, played through the controller and the rules.
//!
//! The log's robot went where it went, so nothing here moves it. The real controller rides along:
//! it is handed the log's ranges and odometry, and its host is whoever gave the log's commands. So
//! its guard shows which of those it would have cut. At each scan, each rule base says what it
//! would have asked for instead, from that controller's sectors.
//!
//! Hand a [`Replay`] the log's entries in the file's order. Times are in seconds, and may go back.
//! A [`Player`] takes them likewise, but its controller has a real host.

mod adviser;
mod findings;
mod passenger;
mod player;
mod proximity;
mod track;
mod wheels;

use sidestep_controller::SetupError;
use sidestep_fuzzy::DeviceError;
use sidestep_protocol::{Point, Pose, Range, Reading, Robot, Scan, Sensor, Sonars, Twist};

pub use self::adviser::{Advice, Adviser};
pub use self::findings::{Findings, Highlights, Moment};
use self::passenger::Passenger;
pub use self::passenger::Verdict;
pub use self::player::{Played, Player};
pub use self::proximity::{Proximity, Return};
use self::track::{Clock, Track};

/// With no goal given, it is this far straight ahead of wherever the robot is.
const AHEAD: Point = Point::new(10.0, 0.0);

/// One scan, or one round of the sonars, and what was made of it.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The log's time.
    pub time_s: f64,
    /// Whether the scan has no beams.
    pub is_empty: bool,
    /// Where the log's robot was.
    pub pose: Pose,
    /// How it moved.
    pub twist: Twist,
    /// Every return.
    pub returns: &'a [Return],
    /// How near they were.
    pub proximity: Proximity,
    /// What the controller sensed.
    pub reading: &'a Reading,
    /// What its guard made of the log's command, once there is one. Of the ticks since the last
    /// step, this is the one with the deepest cut, or else the latest.
    pub verdict: Option<Verdict>,
    /// What each rule base asks for.
    pub advice: &'a [Advice],
}

/// Plays a log's entries, and shows each [`Step`] to `watch`.
pub struct Replay<W> {
    robot: Robot,
    goal: Option<Point>,
    clock: Clock,
    track: Track,
    passenger: Passenger,
    advisers: Vec<Adviser>,
    advice: Vec<Advice>,
    returns: Vec<Return>,
    /// The sonars that have been heard since the last step, and when the last was.
    round: ([bool; Sonars::MAX], f64),
    watch: W,
}

impl<W: FnMut(&Step)> Replay<W> {
    /// A replay on `robot`, whose sensor is the log's. Its controller holds the rules image
    /// `onboard`, which never steers. `goal` is in the log's odometry frame.
    pub fn new(
        robot: &Robot,
        onboard: &[u32],
        advisers: Vec<Adviser>,
        goal: Option<Point>,
        watch: W,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            robot: robot.clone(),
            goal,
            clock: Clock::default(),
            track: Track::default(),
            passenger: Passenger::new(robot, onboard)?,
            advisers,
            advice: Vec::new(),
            returns: Vec::new(),
            round: Default::default(),
            watch,
        })
    }

    /// Takes the robot's pose, and its velocity if the log has that.
    pub fn handle_odometry(&mut self, time_s: f64, pose: Pose, twist: Option<Twist>) {
        let now_ms = self.advance(time_s);
        self.track.handle_odometry(now_ms, pose, twist);
    }

    /// Takes one of the log's commands, which holds until the next.
    pub fn handle_command(&mut self, time_s: f64, command: Twist) {
        let now_ms = self.advance(time_s);
        self.track.handle_command(now_ms, command);
        self.passenger.handle_command(command);
    }

    /// Takes a lidar's scan, which makes a step.
    pub fn handle_scan(&mut self, time_s: f64, scan: Scan) -> Result<(), DeviceError> {
        let now_ms = self.advance(time_s);
        self.passenger.handle_scan(scan, &self.track, now_ms);
        if let Sensor::Lidar(lidar) = &self.robot.sensor {
            self.returns.extend(Return::of_scan(lidar, scan));
        }
        self.step(time_s, scan.ranges.is_empty())
    }

    /// Takes a sonar's echo. A step is made when all have been heard, or one is heard again.
    pub fn handle_echo(
        &mut self,
        time_s: f64,
        sonar: usize,
        range: Range,
    ) -> Result<(), DeviceError> {
        let Sensor::Sonars(sonars) = &self.robot.sensor else { return Ok(()) };
        let Some(&mount) = sonars.mounts.get(sonar) else { return Ok(()) };
        let (count, echo) = (sonars.mounts.len(), Return::of_echo(sonars, mount, range));
        if self.round.0[sonar] {
            self.finish()?;
        }
        let now_ms = self.advance(time_s);
        self.passenger.handle_echo(sonar, range, &self.track, now_ms);
        self.returns.extend(echo);
        (self.round.0[sonar], self.round.1) = (true, time_s);
        if self.round.0[..count].contains(&false) { Ok(()) } else { self.finish() }
    }

    /// Makes a step of any round of the sonars that is under way. Call it at the end of the log.
    pub fn finish(&mut self) -> Result<(), DeviceError> {
        let (heard, time_s) = std::mem::take(&mut self.round);
        if heard.contains(&true) { self.step(time_s, false) } else { Ok(()) }
    }

    /// Runs the ticks that come before an entry, and returns its time on the controller's clock.
    fn advance(&mut self, time_s: f64) -> u64 {
        let now_ms = self.clock.advance(time_s);
        self.passenger.catch_up(&self.track, now_ms);
        now_ms
    }

    fn step(&mut self, time_s: f64, is_empty: bool) -> Result<(), DeviceError> {
        let now_ms = self.clock.now_ms();
        self.passenger.tick(&self.track, now_ms);
        let (verdict, reading) = (self.passenger.poll_verdict(), self.passenger.reading());
        let (pose, twist) = self.track.at(now_ms);
        let goal = self.goal.map_or(AHEAD, |goal| pose.frame().to_inner(goal));
        self.advice.clear();
        for adviser in &mut self.advisers {
            self.advice.push(adviser.advise(&reading.sectors, goal)?);
        }
        (self.watch)(&Step {
            time_s,
            is_empty,
            pose,
            twist,
            returns: &self.returns,
            proximity: Proximity::new(&self.returns, self.robot.footprint, twist),
            reading,
            verdict,
            advice: &self.advice,
        });
        self.returns.clear();
        Ok(())
    }
}

/// How far apart two velocities are, in shares of the robot's `top` speed and turn rate.
fn apart(one: Twist, other: Twist, top: Twist) -> f32 {
    (one.v - other.v).abs() / top.v + (one.w - other.w).abs() / top.w
}
