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
mod memo;
mod passenger;
mod player;
mod proximity;
mod ride;
mod track;

use sidestep_controller::{Setup, SetupError};
use sidestep_fuzzy::DeviceError;
use sidestep_protocol::{Point, Pose, Range, Reading, Robot, Scan, Sensor, Sonars, Twist};

pub use self::adviser::{Advice, Adviser};
pub use self::findings::{Findings, Highlights, Moment};
use self::passenger::Passenger;
pub use self::passenger::Verdict;
pub use self::player::{Played, Player};
pub use self::proximity::{Proximity, Return};
use self::ride::{Event, Ride, Sensed, Stretch};

/// With no goal given, it is this far straight ahead of wherever the robot is.
const AHEAD: Point = Point::new(10.0, 0.0);
/// How many stretches the controller may have before it, so that it never waits for the reader.
const STRETCHES_AHEAD: usize = 3;
/// The longest `wheel_timeout_ms` that a robot may set.
const LONGEST_STALL_MS: u16 = 2000;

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

/// Plays a log's entries, and shows each [`Step`] to `watch`. Steps come in order and on the
/// caller's thread, but some way behind the entries, so end with [`Self::finish`].
pub struct Replay<W> {
    robot: Robot,
    goal: Option<Point>,
    ride: Ride,
    /// The entries that have not gone to the controller yet.
    stretch: Stretch,
    advisers: Vec<Adviser>,
    /// The returns since the last step.
    returns: Vec<Return>,
    /// The sonars that have been heard since the last step, and when the last was.
    round: ([bool; Sonars::MAX], f64),
    /// What went wrong while an entry was taken that cannot fail itself.
    failure: Option<DeviceError>,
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
            ride: Ride::start(Passenger::new(robot, onboard)?),
            stretch: Stretch::default(),
            advisers,
            returns: Vec::new(),
            round: Default::default(),
            failure: None,
            watch,
        })
    }

    /// Takes the robot's pose, and its velocity if the log has that.
    pub fn handle_odometry(&mut self, time_s: f64, pose: Pose, twist: Option<Twist>) {
        self.add(time_s, Event::Odometry(pose, twist));
    }

    /// Takes one of the log's commands, which holds until the next.
    pub fn handle_command(&mut self, time_s: f64, command: Twist) {
        self.add(time_s, Event::Command(command));
    }

    /// Takes a lidar's scan, which makes a step.
    pub fn handle_scan(&mut self, time_s: f64, scan: Scan) -> Result<(), DeviceError> {
        let Scan { first_rad, step_rad, ranges } = scan;
        self.stretch.ranges.extend_from_slice(ranges);
        self.add(time_s, Event::Scan { first_rad, step_rad, beams: ranges.len() });
        if let Sensor::Lidar(lidar) = &self.robot.sensor {
            self.returns.extend(Return::of_scan(lidar, scan));
        }
        self.step(time_s, ranges.is_empty());
        self.failure.take().map_or(Ok(()), Err)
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
            self.end_round();
        }
        self.add(time_s, Event::Echo(sonar, range));
        self.returns.extend(echo);
        (self.round.0[sonar], self.round.1) = (true, time_s);
        if !self.round.0[..count].contains(&false) {
            self.end_round();
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Shows the steps that are still to come. Call it at the end of the log.
    pub fn finish(&mut self) -> Result<(), DeviceError> {
        self.end_round();
        self.hand_over(0);
        self.failure.take().map_or(Ok(()), Err)
    }

    fn end_round(&mut self) {
        let (heard, time_s) = std::mem::take(&mut self.round);
        if heard.contains(&true) {
            self.step(time_s, false);
        }
    }

    fn step(&mut self, time_s: f64, is_empty: bool) {
        let returns = self.returns.len();
        self.stretch.returns.append(&mut self.returns);
        self.add(time_s, Event::Step { is_empty, returns });
    }

    fn add(&mut self, time_s: f64, event: Event) {
        self.stretch.events.push((time_s, event));
        if self.stretch.is_full() {
            self.hand_over(STRETCHES_AHEAD);
        }
    }

    /// Gives the controller the stretch, and shows those before it until only `ahead` are left.
    fn hand_over(&mut self, ahead: usize) {
        self.ride.send(std::mem::take(&mut self.stretch));
        while let Some(mut ridden) = self.ride.receive(ahead) {
            if self.failure.is_none() {
                self.failure = self.show(&ridden).err();
            }
            ridden.clear();
            self.stretch = ridden;
        }
    }

    fn show(&mut self, stretch: &Stretch) -> Result<(), DeviceError> {
        let goal = |pose: Pose| self.goal.map_or(AHEAD, |goal| pose.frame().to_inner(goal));
        let scenes: Vec<_> =
            stretch.sensed.iter().map(|it| (&it.reading.sectors, goal(it.pose))).collect();
        let advised = self.advisers.iter_mut().map(|adviser| adviser.advise(&scenes));
        let advised = advised.collect::<Result<Vec<_>, _>>()?;

        let steps = stretch.events.iter().filter_map(|(time_s, event)| match *event {
            Event::Step { is_empty, returns } => Some((*time_s, is_empty, returns)),
            _ => None,
        });
        let (mut rest, mut advice) = (&stretch.returns[..], Vec::new());
        for (index, (time_s, is_empty, count)) in steps.enumerate() {
            let Sensed { pose, twist, ref reading, verdict } = stretch.sensed[index];
            let returns;
            (returns, rest) = rest.split_at(count);
            advice.clear();
            advice.extend(advised.iter().map(|all| all[index]));
            (self.watch)(&Step {
                time_s,
                is_empty,
                pose,
                twist,
                returns,
                proximity: Proximity::new(returns, self.robot.footprint, twist),
                reading,
                verdict,
                advice: &advice,
            });
        }
        Ok(())
    }
}

/// What a controller that rides on a log starts from.
fn riding_setup<'a>(robot: &Robot, onboard: &'a [u32], boot: u32) -> Setup<'a> {
    let mut setup = Setup::new(robot.clone(), onboard, boot);
    // The wheels never heard our commands, so only a long stall says anything about them.
    setup.robot.wheel_timeout_ms = LONGEST_STALL_MS;
    setup
}

/// How far apart two velocities are, in shares of the robot's `top` speed and turn rate.
fn apart(one: Twist, other: Twist, top: Twist) -> f32 {
    (one.v - other.v).abs() / top.v + (one.w - other.w).abs() / top.w
}
