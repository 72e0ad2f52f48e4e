//! A log, played through the controller and the rules.
//!
//! The log's robot went where it went, so nothing here moves it. The real controller runs in shadow
//! mode: it is handed the log's ranges, odometry and commands, so its guard shows which of those
//! commands it would have cut. At each scan, each rule base says what it would have commanded
//! instead, from that controller's sectors.
//!
//! [`Explanation`] does that for a whole log. [`play()`] gives the controller a real host instead.
//! A log's times are in seconds, and may go back.
//!
//! [`recording`] writes the logs of our own drives, and repeats them. This crate is internal.
#![forbid(unsafe_code)]

mod calibration;
mod explain;
mod findings;
mod log_poses;
mod play;
mod player;
mod proximity;
pub mod recording;
mod recording_file;
mod recording_folder;
mod row_cache;
mod shadow_controller;
mod shadow_pilot;
mod synced_file;
mod track;
mod verify_file;
mod worker;

use sidestep_controller::{Setup, SetupError};
use sidestep_data::Entry;
use sidestep_fuzzy::DeviceError;
use sidestep_protocol::{Point, Pose, Range, Ranger, Reading, Robot, Scan, Sensor, Twist};
use sidestep_ros_messages::Mount;

pub use crate::calibration::Calibration;
pub use crate::explain::{Explanation, returns, save_map};
use crate::log_poses::LogPoses;
use crate::shadow_pilot::{Decision, ShadowPilot};

pub use crate::play::play;
pub use crate::player::Player;
use crate::proximity::{Proximity, Return};
pub use crate::recording_file::{JournalSink, Recorded, RecordingFile, in_real_time};
pub use crate::recording_folder::RecordingFolder;
use crate::shadow_controller::{ShadowController, Verdict};
pub use crate::verify_file::{recorded_robot, verify_file};
use crate::worker::{Chunk, Event, Sensed, Worker};

/// With no goal given, it is this far straight ahead of wherever the robot is.
const AHEAD: Point = Point::new(10.0, 0.0);
/// How many chunks may be queued for the controller, so that it never waits for the reader.
const MAX_CHUNKS_IN_FLIGHT: usize = 3;
/// The longest `wheel_timeout_ms` that a robot may set.
const MAX_STALL_MS: u16 = 2000;

/// One scan, or one round of the main kind of sensor, and what was made of it.
#[derive(Clone, Copy, Debug)]
struct Step<'a> {
    pub time_s: f64,
    /// Whether the scan has no beams.
    pub is_empty: bool,
    /// The beams of its lidars, and how many of those measured a range.
    pub beams: [u32; 2],
    /// The pose by the log's odometry, and as the scans correct it, unless it is not yet found on the map.
    pub pose: Pose,
    pub corrected: Option<Pose>,
    pub twist: Twist,
    pub returns: &'a [Return],
    pub proximity: Proximity,
    pub reading: &'a Reading,
    /// The log's command, once there is one: that of the verdict, or else the latest.
    pub command: Option<Twist>,
    /// What the guard made of it, if the robot's body is known. Of the ticks since the last step,
    /// this is the one with the deepest cut, or else the latest.
    pub verdict: Option<Verdict>,
    /// What each rule base asks for.
    pub decisions: &'a [Decision],
}

/// The sensors that have been heard since the last step.
#[derive(Default)]
struct Round {
    heard: [bool; Robot::MAX_MOUNTS],
    /// When the last was.
    time_s: f64,
    has_ranges: bool,
    beams: [u32; 2],
}

/// Plays a log's entries, and shows each [`Step`] to `watch`. Steps come in order and on the
/// caller's thread, but some way behind the entries, so end with [`Self::finish`].
struct Replay<'a, W> {
    robot: Robot,
    knows_body: bool,
    goal: Option<Point>,
    worker: Worker,
    poses: &'a mut LogPoses,
    /// The entries that have not gone to the controller yet.
    chunk: Chunk,
    pilots: Vec<ShadowPilot>,
    /// The returns since the last step.
    returns: Vec<Return>,
    round: Round,
    /// An error of the back end, which waits for the next call that can return it.
    failure: Option<DeviceError>,
    watch: W,
}

impl<'a, W: FnMut(&Step)> Replay<'a, W> {
    /// A replay on `robot`, whose sensors are the log's. Its controller holds the rules image
    /// `onboard`, which never steers. `goal` is in the log's odometry frame. Unless it
    /// `knows_body`, the robot only stands in for the log's, and no step has a gap, a time to
    /// collision or a verdict.
    pub fn new(
        robot: &Robot,
        knows_body: bool,
        onboard: &[u32],
        (pilots, poses): (Vec<ShadowPilot>, &'a mut LogPoses),
        goal: Option<Point>,
        watch: W,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            robot: robot.clone(),
            knows_body,
            goal,
            worker: Worker::start(ShadowController::new(robot, onboard, knows_body)?),
            poses,
            chunk: Chunk::default(),
            pilots,
            returns: Vec::new(),
            round: Default::default(),
            failure: None,
            watch,
        })
    }

    /// Takes the log's next entry.
    pub fn handle_entry(&mut self, time_s: f64, entry: Entry) -> Result<(), DeviceError> {
        let turn = turn_in_round(&self.robot, &entry);
        turn.inspect(|&(sensor, _)| self.begin(sensor));
        self.poses.handle_entry(time_s, entry)?;
        match entry {
            Entry::Odometry { pose, twist } => self.add(time_s, Event::Odometry(pose, twist)),
            Entry::Command(command) => self.add(time_s, Event::Command(command)),
            Entry::Scan { scan: Scan { first_rad, step_rad, ranges }, beams, .. } => {
                let lidar = beams.lidar;
                self.chunk.ranges.extend_from_slice(ranges);
                self.add(time_s, Event::Scan { lidar, first_rad, step_rad, beams: ranges.len() });
                let (_, own) = self.robot.lidars().nth(lidar).expect("it is the log's robot");
                self.returns.extend(Return::of_scan(beams, own.min_range_m));
                self.round.has_ranges |= !ranges.is_empty();
                let valid = beams.scan.ranges.iter().filter(|it| matches!(it, Range::Distance(_)));
                self.round.beams[0] += beams.scan.ranges.len() as u32;
                self.round.beams[1] += valid.count() as u32;
            }
            Entry::Echo { ranger, mount, range, .. } => {
                self.add(time_s, Event::Echo { ranger, mount, range });
                let own = self.robot.rangers().nth(ranger).expect("it is the log's robot");
                self.returns.extend(Return::of_echo(own.sensor, mount, range));
                self.round.has_ranges |= turn.is_some();
            }
        }
        turn.map_or(Ok(()), |(sensor, count)| self.end(time_s, sensor, count))
    }

    /// Makes a step if this sensor is heard again.
    fn begin(&mut self, sensor: usize) {
        if self.round.heard[sensor] {
            self.end_round();
        }
    }

    /// Makes a step if, with this sensor, all `count` have been heard.
    fn end(&mut self, time_s: f64, sensor: usize, count: usize) -> Result<(), DeviceError> {
        (self.round.heard[sensor], self.round.time_s) = (true, time_s);
        if !self.round.heard[..count].contains(&false) {
            self.end_round();
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Shows the steps that are still to come. Call it at the end of the log.
    pub fn finish(&mut self) -> Result<(), DeviceError> {
        self.end_round();
        self.flush(0);
        self.failure.take().map_or(Ok(()), Err)
    }

    fn end_round(&mut self) {
        let Round { heard, time_s, has_ranges, beams } = std::mem::take(&mut self.round);
        if heard.contains(&true) {
            let returns = self.returns.len();
            self.chunk.returns.append(&mut self.returns);
            let location = self.poses.fix.map(|fix| fix.location);
            self.add(time_s, Event::Step { is_empty: !has_ranges, returns, beams, location });
        }
    }

    fn add(&mut self, time_s: f64, event: Event) {
        self.chunk.events.push((time_s, event));
        if self.chunk.is_full() {
            self.flush(MAX_CHUNKS_IN_FLIGHT);
        }
    }

    /// Sends the chunk to the worker, and shows earlier ones until only `ahead` are in flight.
    fn flush(&mut self, ahead: usize) {
        self.worker.send(std::mem::take(&mut self.chunk));
        while let Some(mut finished) = self.worker.receive(ahead) {
            if self.failure.is_none() {
                self.failure = self.show(&finished).err();
            }
            finished.clear();
            self.chunk = finished;
        }
    }

    fn show(&mut self, chunk: &Chunk) -> Result<(), DeviceError> {
        let goal = |pose: Pose| self.goal.map_or(AHEAD, |goal| pose.frame().to_inner(goal));
        let scenes: Vec<_> =
            chunk.sensed.iter().map(|it| (it.reading.senses(), goal(it.pose))).collect();
        let advised = self.pilots.iter_mut().map(|pilot| pilot.decide(&scenes));
        let advised = advised.collect::<Result<Vec<_>, _>>()?;

        let steps = chunk.events.iter().filter_map(|(time_s, event)| match *event {
            Event::Step { is_empty, returns, beams, location } => {
                Some((*time_s, is_empty, returns, beams, location))
            }
            _ => None,
        });
        let (mut rest, mut decisions) = (&chunk.returns[..], Vec::new());
        for (index, (time_s, is_empty, count, beams, location)) in steps.enumerate() {
            let Sensed { pose, twist, ref reading, command, verdict } = chunk.sensed[index];
            let returns;
            (returns, rest) = rest.split_at(count);
            decisions.clear();
            decisions.extend(advised.iter().map(|all| all[index]));
            (self.watch)(&Step {
                time_s,
                is_empty,
                beams,
                pose,
                corrected: location.map_or(Some(pose), |it| it.error_m.and(Some(it.pose))),
                twist,
                returns,
                proximity: match self.knows_body {
                    true => Proximity::new(returns, self.robot.footprint, twist),
                    false => Proximity::of_ranges(returns, self.robot.footprint),
                },
                reading,
                command,
                verdict,
                decisions: &decisions,
            });
        }
        Ok(())
    }
}

/// The setup of a controller in shadow mode.
fn shadow_setup<'a>(robot: &Robot, onboard: &'a [u32], boot: u32) -> Setup<'a> {
    let mut setup = Setup::new(robot.clone(), onboard, boot);
    // The wheels never heard our commands, so only a long stall says anything about them.
    setup.robot.wheel_timeout_ms = MAX_STALL_MS;
    setup.is_replay = true;
    setup
}

/// The place of an entry's sensor among those that make a round, and their count. They are the
/// lidars, or if there is none, the members of the main sensor.
fn turn_in_round(robot: &Robot, entry: &Entry) -> Option<(usize, usize)> {
    let (lidars, members) = (robot.lidars().count(), robot.sensor.mounts().len());
    match *entry {
        Entry::Scan { beams, .. } => Some((beams.lidar, lidars)),
        Entry::Echo { ranger, .. } if lidars == 0 && ranger < members => Some((ranger, members)),
        _ => None,
    }
}

/// Moves a ranger of `robot` to `mount`, if that is elsewhere and the robot could have it there.
/// Says whether it did. A controller's mounts are fixed, so it must then start again.
fn remount(robot: &mut Robot, ranger: usize, mount: Pose) -> bool {
    let has_moved = |it: &Ranger| !Mount::level(mount, false).is_near(it.mount());
    let Some(Ranger { index, member, .. }) = robot.rangers().nth(ranger).filter(has_moved) else {
        return false;
    };
    let mut moved = robot.clone();
    let sensor = if index == 0 { &mut moved.sensor } else { &mut moved.other_sensors[index - 1] };
    let (Sensor::Sonars(cones) | Sensor::Tof(cones)) = sensor else { return false };
    cones.mounts[member] = mount;
    moved.validate().map(|()| *robot = moved).is_ok()
}

/// The L1 distance between two velocities, normalised by the robot's `top` speed and turn rate.
fn distance(one: Twist, other: Twist, top: Twist) -> f32 {
    (one.v - other.v).abs() / top.v + (one.w - other.w).abs() / top.w
}
