//! Other people's sensor logs, as one stream of scans, odometry and commands.
//!
//! [`Log::open`] reads as far as it must to settle the topics and the sensor's mount, and
//! [`Log::read`] then goes through the log from its start. Neither holds more than one message.

mod carmen;
mod container;
mod lines;
mod mcap;
mod message;
mod records;
mod ros;
mod ros1;
mod sensor;
mod sqlite;
mod stream;
mod survey;
mod table;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sidestep_robot::{Pose, Range, Robot, Scan, Twist};

use self::container::Container;
use self::sensor::Fitted;
use self::stream::Stream;
use self::survey::{Chosen, Survey};
use crate::FormatError;
use crate::error::Result;

/// What a log cannot say for itself.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Topics to use, of any kind. Those of a kind that is not named here are found by themselves.
    pub topics: Vec<String>,
    /// The number that the sensor's driver writes when nothing is in reach.
    pub no_return_m: Option<f32>,
}

/// One thing that happened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    /// A lidar's scan, which may have no beams.
    Scan {
        /// Its beams, in the sensor's own frame.
        scan: Scan<'a>,
        /// The numbers that the log has for them.
        logged: &'a [f32],
    },
    /// One sonar's reading.
    Echo {
        /// Its place among the mounts of [`Log::robot`].
        sonar: usize,
        /// What it found.
        range: Range,
        /// The number that the log has for that.
        logged: f32,
    },
    /// Where the robot was.
    Odometry {
        /// Its pose, in the log's odometry frame.
        pose: Pose,
        /// Its velocity, if the log gives that.
        twist: Option<Twist>,
    },
    /// What the robot was told to do.
    Command(Twist),
}

/// What was amiss in a log. Each has also been given as a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many messages could not be read.
    pub unreadable: u64,
    /// How often a scan's time lay before that of the one before it.
    pub backsteps: u64,
    /// How many scans were suddenly empty, and were taken as unknown.
    pub dropouts: u64,
    /// Whether a file is cut short or damaged, so that only its first part was read.
    pub is_truncated: bool,
}

/// A ROS 2 or ROS 1 bag, a CARMEN log, or a table of ranges.
pub struct Log {
    path: PathBuf,
    container: Container,
    chosen: Chosen,
    fitted: Fitted,
    no_return_m: Option<f32>,
}

impl Log {
    /// Opens a file, or the folder of a ROS 2 bag, that was recorded on `robot`.
    pub fn open(path: &Path, robot: &Robot, options: &LogOptions) -> Result<Self> {
        let container = Container::open(path, 1e-3 * f64::from(robot.sensor.period_ms()))?;
        let mut survey = Survey::new(&options.topics, container.has_topics());
        let breaks = container.walk(&mut survey)?;
        let chosen = survey.choose().map_err(|cause| match breaks.first() {
            Some(broken) if survey.lacks_ranges() => broken.clone(),
            _ => FormatError::new(path, cause),
        })?;
        let fitted =
            Fitted::new(robot, &chosen, &survey).map_err(|cause| FormatError::new(path, cause))?;
        Ok(Self { path: path.into(), container, chosen, fitted, no_return_m: options.no_return_m })
    }

    /// The robot, with the log's sensor in place of its own.
    pub fn robot(&self) -> &Robot {
        &self.fitted.robot
    }

    /// The topics that are read: those of ranges, then any of odometry and of commands.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let Chosen { ranges, odometry, commands, .. } = &self.chosen;
        ranges.iter().chain(odometry).chain(commands).map(String::as_str)
    }

    /// Shows `visit` each entry in the file's order, with its time in seconds from the first scan.
    pub fn read(&self, visit: impl FnMut(f64, Entry) -> ControlFlow<()>) -> Result<Tally> {
        let mut stream = Stream::new(self, visit);
        let breaks = self.container.walk(&mut stream)?;
        Ok(stream.finish(&breaks))
    }
}
