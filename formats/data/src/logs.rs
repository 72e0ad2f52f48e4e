//! Reads sensor logs from other tools as one stream of scans, odometry and commands.
//!
//! [`Log::open`] selects the topics, the clock and the sensor, and [`Log::read`] then streams the
//! log from its start. Memory use does not grow with the log.

mod bag;
mod flow;
mod format;
mod options;
mod stream;
mod text;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sidestep_formats::FormatError;
use sidestep_formats::error::{Result, shortened};
use sidestep_ros_messages::{Beams, Mount, Rig, RigError, Source, guess_mounts};
use sidestep_types::{Footprint, Pose, Range, Robot, Scan, Sensor, Twist};

use self::bag::{Bag, Wanted};
use self::format::Format;
pub use self::options::{LogOptions, TableOptions, Unit};
use self::stream::Stream;
use self::text::TextLog;

/// One event in a log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    /// A lidar's scan, which may have no beams.
    Scan {
        /// What it would have seen from its mount in [`Log::robot`].
        scan: Scan<'a>,
        /// Which lidar it is, and its beams from where it was.
        beams: Beams<'a>,
        /// The raw ranges in the log.
        logged: &'a [f32],
        /// When its first and its last beam were taken, as far as the log says.
        taken_s: [f64; 2],
    },
    /// The reading of a sonar, a ToF ranger, a bumper or a cliff sensor.
    Echo {
        /// Its number among the [rangers](Robot::rangers) of [`Log::robot`].
        ranger: usize,
        /// Its mount at that time, which differs from the robot's if tf has moved it.
        mount: Pose,
        /// The range.
        range: Range,
        /// The raw range in the log.
        logged: f32,
    },
    /// The robot's odometry.
    Odometry {
        /// Its pose, in the log's odometry frame.
        pose: Pose,
        /// Its velocity, which is zero unless the log [has times](Log::has_times).
        twist: Twist,
    },
    /// A velocity command sent to the robot.
    Command(Twist),
}

/// Counts of the problems in a log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many messages could not be read.
    pub unreadable: u64,
    /// How often a scan's time was earlier than the previous scan's.
    pub backsteps: u64,
    /// In how many scans no beam came back.
    pub dropouts: u64,
    /// Whether a file is missing, truncated or damaged, so that only part of the log was read.
    pub is_truncated: bool,
}

/// What is learnt by opening a log.
struct LogInfo {
    /// The names of the topics that are read.
    topics: Vec<String>,
    sources: Vec<Source>,
    /// Whether its time advances.
    has_times: bool,
}

enum Reader {
    Bag(Box<Bag>),
    Text(Box<TextLog>),
}

/// A ROS 2 or ROS 1 bag, a CARMEN log, or a table of ranges.
pub struct Log {
    path: PathBuf,
    reader: Reader,
    topics: Vec<String>,
    /// The sensors, in their initial state.
    rig: Rig,
    /// The assumed scan period, for a log with no times.
    period_s: Option<f64>,
    has_times: bool,
    knows_robot: bool,
}

impl Log {
    /// Opens a file, or the folder of a bag, that was recorded on `robot`.
    pub fn open(path: &Path, robot: &Robot, options: &LogOptions) -> Result<Self> {
        let (reader, mut info) = match Format::of(path)? {
            format @ (Format::Carmen | Format::Table) => {
                let is_carmen = matches!(format, Format::Carmen);
                let (text, info) = TextLog::open(path, is_carmen, robot, options)?;
                (Reader::Text(text.into()), info)
            }
            _ => {
                let (bag, info) = Bag::open(path, Wanted::new(robot, options))?;
                (Reader::Bag(bag.into()), info)
            }
        };
        let rig = fit(robot, &mut info.sources, options);
        let rig = rig.map_err(|cause| FormatError::new(path, cause))?;
        if let Err(missing) = rig.check_complete(robot) {
            log::warn!("{}: {missing}, so it is replayed without the rest", path.display());
        }
        let is_used = |topic: &String| {
            let mut sources = info.sources.iter().enumerate().filter(|(_, it)| it.topic == *topic);
            sources.clone().next().is_none() || sources.any(|(index, _)| rig.kind(index).is_some())
        };
        info.topics.retain(is_used);
        let period_s = (!info.has_times).then(|| options.period_s(robot));
        let has_times = info.has_times || options.period_s.is_some();
        if !has_times {
            log::warn!(
                "{}: time does not pass in it, so its speeds are unknown, and `t` counts {} ms for \
                 each scan. Give their period with --period",
                path.display(),
                robot.sensor.period_ms()
            );
        }
        let (path, topics, knows_robot) = (path.into(), info.topics, !options.is_stand_in);
        Ok(Self { path, reader, topics, rig, period_s, has_times, knows_robot })
    }

    /// The robot, with the log's sensors in place of its own.
    pub fn robot(&self) -> &Robot {
        self.rig.robot()
    }

    /// Whether that robot is the log's own, and not a [stand-in](LogOptions::is_stand_in).
    pub fn knows_robot(&self) -> bool {
        self.knows_robot
    }

    /// Whether its times are real. If not, they only number the scans, and no speed is known.
    pub fn has_times(&self) -> bool {
        self.has_times
    }

    /// The topics that are read: those of ranges, then any of odometry and of commands.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.iter().map(String::as_str)
    }

    /// Calls `visit` with each entry and its time in seconds since the first scan. A bag's entries
    /// come in recording order, and a text log's in line order.
    pub fn read(&self, mut visit: impl FnMut(f64, Entry) -> ControlFlow<()>) -> Result<Tally> {
        let mut stream = Stream::new(self, &mut visit);
        let errors = match &self.reader {
            Reader::Bag(bag) => bag.read(&mut stream)?,
            Reader::Text(text) => text.read(&mut stream)?,
        };
        Ok(stream.finish(&errors))
    }
}

/// Builds the rig of the log's sensors on `robot`.
fn fit(
    robot: &Robot,
    sources: &mut [Source],
    options: &LogOptions,
) -> std::result::Result<Rig, RigError> {
    let mut robot = robot.clone();
    let has_own_lidar = !options.is_stand_in && matches!(robot.sensor, Sensor::Lidar(_));
    let mut lidars = sources.iter_mut().filter(|source| source.is_lidar());
    if let (Some(lidar @ Source { mount: None, .. }), None, false) =
        (lidars.next(), lidars.next(), has_own_lidar)
    {
        log::warn!(
            "the log does not say where `{}` is, so it is taken to face ahead from the robot's \
             origin. Give its mount with --robot",
            shortened(&lidar.frame)
        );
        lidar.mount = Some(Mount::level(Pose::default(), false));
    }
    if options.is_stand_in {
        // A stand-in must be large enough to carry the sensors.
        let placed = sources.iter().filter(|it| !it.is_steep()).filter_map(|it| it.mount);
        let radius_m = placed.map(|mount| mount.pose.position().norm()).fold(0.0, f32::max);
        if radius_m > robot.footprint.turning_radius() {
            robot.footprint = Footprint::Disc { radius_m };
        }
    }
    guess_mounts(&robot, sources);
    Rig::new(&robot, sources, options.no_return_m)
}
