//! Logs with a line for each reading: CARMEN logs and tables. They are read in line order.

pub(super) mod carmen;
mod lines;
mod table;

use std::path::{Path, PathBuf};

use sidestep_formats::error::{Result, listed, shortened};
use sidestep_formats::{FormatError, files};
use sidestep_ros_messages::{Mount, Shape, Source, VelocityFilter};
use sidestep_types::{Pose, Robot, Sonars};

use self::carmen::Carmen;
use self::table::Table;
use super::flow::{Flow, Stop};

use super::stream::{Ranges, Stream};
use super::{LogInfo, LogOptions};

/// The maximum time value, in any unit.
const MAX_TIME: f64 = 1e20;
/// If this many scans share one time, the log has no times.
const MAX_SAMPLED: usize = 256;
/// A sensor's period is measured over this many readings.
const MIN_SAMPLED: usize = 10;
/// A first time of 0 counts as unset if the first step is over this and ten times the second step.
const MAX_FIRST_STEP_S: f64 = 2.0;
/// The interval over which poses are differenced. It is long because their times jitter.
const BASELINE_S: f64 = 0.75;
/// The topic name under which the lines' poses are listed.
const POSES: &str = "poses";

/// What one sensor gave at one time.
struct Reading<'a> {
    time_s: f64,
    topic: &'a str,
    /// The name that identifies the sensor.
    frame: &'a str,
    mount: Option<Mount>,
    /// Where the robot was.
    pose: Option<Pose>,
    ranges: Ranges<'a>,
}

/// A consumer of a log's readings.
trait Sink {
    fn take(&mut self, reading: Reading) -> Flow;

    /// Reports a line that cannot be read. `fault` gives its location and the cause.
    fn skip(&mut self, fault: String);
}

enum Syntax {
    Carmen(Carmen),
    Table(Box<Table>),
}

pub(super) struct TextLog {
    path: PathBuf,
    syntax: Syntax,
    /// The frame of each source.
    frames: Vec<String>,
    /// The first valid time, and whether a time of 0 means unset.
    start_s: f64,
    is_zero_unset: bool,
}

impl TextLog {
    pub fn open(
        path: &Path,
        is_carmen: bool,
        robot: &Robot,
        options: &LogOptions,
    ) -> Result<(Self, LogInfo)> {
        let refuse = |cause| FormatError::new(path, cause);
        let syntax = match is_carmen {
            true => Syntax::Carmen(Carmen::new(&options.topics)),
            false => Syntax::Table(
                Table::open(files::open_text(path)?, robot, options).map_err(refuse)?.into(),
            ),
        };
        let mut log = Self {
            path: path.into(),
            syntax,
            frames: Vec::new(),
            start_s: 0.0,
            is_zero_unset: false,
        };
        let mut sample = log.sample()?;
        if let (Syntax::Carmen(carmen), false) = (&mut log.syntax, sample.has_times()) {
            carmen.by_logger = true;
            sample = log.sample().ok().filter(Sample::has_times).unwrap_or_else(|| {
                log.syntax = Syntax::Carmen(Carmen::new(&options.topics));
                sample
            });
        }
        let first = sample.sources[0].topic.clone();
        let topics: Vec<_> =
            [first].into_iter().chain(sample.has_poses.then(|| POSES.into())).collect();
        if let Some(name) = options.topics.iter().find(|name| !topics.contains(name)) {
            let (name, choices) = (shortened(name), listed(topics.iter().map(String::as_str)));
            return Err(refuse(format!(
                "it has no topic `{name}` that can be used, but has {choices}"
            )));
        }
        (log.start_s, log.is_zero_unset) = match sample.times_s[..] {
            [0.0, next, third] if next > MAX_FIRST_STEP_S.max(10.0 * (third - next).abs()) => {
                (next, true)
            }
            [first, ..] => (first, first > MAX_FIRST_STEP_S),
            [] => (0.0, false),
        };
        log.frames = sample.sources.iter().map(|source| source.frame.clone()).collect();
        Ok((log, LogInfo { topics, has_times: sample.has_times(), sources: sample.sources }))
    }

    /// Returns the error that cut the log short, if any.
    fn walk(&self, sink: &mut dyn Sink) -> Result<Option<FormatError>> {
        let text = files::open_text(&self.path)?;
        let walked = match &self.syntax {
            Syntax::Carmen(carmen) => carmen.walk(text, sink),
            Syntax::Table(table) => table.walk(text, sink),
        };
        Ok(match walked {
            Err(Stop::Damaged(cause)) => Some(FormatError::new(&self.path, cause)),
            _ => None,
        })
    }

    /// Samples the first readings, of which at least one must have a range.
    fn sample(&self) -> Result<Sample> {
        let mut sample = Sample::default();
        let broken = self.walk(&mut sample)?;
        let cause = match (&sample.first_error, broken) {
            _ if !sample.sources.is_empty() => return Ok(sample),
            (Some(fault), _) => format!("none of its scans can be read; the first is {fault}"),
            (None, Some(broken)) => return Err(broken),
            (None, None) => {
                "it has no scans: no FLASER or ROBOTLASER1, and no row of ranges".into()
            }
        };
        Err(FormatError::new(&self.path, cause))
    }

    /// Feeds the whole log to `stream`. Returns the error that cut it short, if any.
    pub fn read(&self, stream: &mut Stream) -> Result<Vec<FormatError>> {
        let velocity = VelocityFilter::new(BASELINE_S);
        Ok(Vec::from_iter(self.walk(&mut Forward { log: self, stream, velocity, last_s: 0.0 })?))
    }
}

/// A summary of the first readings.
#[derive(Default)]
struct Sample {
    sources: Vec<Source>,
    /// How many readings the first source has given.
    rounds: usize,
    /// Its first three distinct times.
    times_s: Vec<f64>,
    has_poses: bool,
    first_error: Option<String>,
}

impl Sample {
    fn has_times(&self) -> bool {
        self.times_s.len() > 1 || self.rounds < 2
    }
}

impl Sink for Sample {
    fn take(&mut self, Reading { time_s, topic, frame, mount, pose, ranges }: Reading) -> Flow {
        let (shape, reach) = match ranges {
            Ranges::Scan(scan) => (scan.into(), scan.reach),
            Ranges::Echo { reach, cone_rad: width_rad, metres: first_m } => {
                (Shape::Cone { width_rad, is_infrared: false, first_m }, reach)
            }
        };
        if self.sources.iter().all(|source| source.frame != frame)
            && let Some(mut source) = Source::new(topic, frame, (shape, reach))
        {
            source.mount = mount;
            self.sources.push(source);
        }
        if let Some(source) = self.sources.iter_mut().find(|source| source.frame == frame) {
            source.note(time_s, shape);
        }
        self.has_poses |= pose.is_some();
        if self.sources.first().is_none_or(|first| first.frame == frame) {
            self.rounds += 1;
            if self.times_s.last() != Some(&time_s) && self.times_s.len() < 3 {
                self.times_s.push(time_s);
            }
        }
        let has_seen_enough =
            self.times_s.len() == 3 && self.rounds >= MIN_SAMPLED || self.rounds >= MAX_SAMPLED;
        let is_done =
            has_seen_enough && !self.sources.is_empty() || self.sources.len() > Sonars::MAX;
        if is_done { Err(Stop::Done) } else { Ok(()) }
    }

    fn skip(&mut self, fault: String) {
        self.first_error.get_or_insert(fault);
    }
}

/// Forwards readings to a stream.
struct Forward<'a, 'b> {
    log: &'a TextLog,
    stream: &'a mut Stream<'b>,
    velocity: VelocityFilter,
    last_s: f64,
}

impl Sink for Forward<'_, '_> {
    fn take(&mut self, Reading { time_s, frame, pose, ranges, .. }: Reading) -> Flow {
        if time_s != 0.0 || !self.log.is_zero_unset {
            self.last_s = time_s - self.log.start_s;
        }
        if let Some(pose) = pose {
            let time_s = self.stream.time_s(self.last_s);
            let twist =
                self.velocity.update(time_s, [pose.x, pose.y, pose.yaw].map(f64::from), None);
            self.stream.odometry(time_s, pose, twist)?;
        }
        let Some(source) = self.log.frames.iter().position(|known| known == frame) else {
            self.skip(format!(
                "at {:.3} s: the frame `{}` is not in the first rows",
                self.last_s,
                shortened(frame)
            ));
            return Ok(());
        };
        self.stream.ranges(self.last_s, source, None, ranges)
    }

    fn skip(&mut self, fault: String) {
        self.stream.skip(fault);
    }
}
