//! CARMEN's text logs.
//!
//! ```text
//! FLASER n ranges... laser_pose robot_pose time host logger_time
//! ROBOTLASER1 type first fov step max_range accuracy mode n ranges... m remissions...
//!     laser_pose robot_pose v w forward_safety side_safety turn_axis time host logger_time
//! ```
//!
//! Each scan carries the robot's pose, so `ODOM` lines are not needed. Speeds are not read, since
//! many logs have only zeros there.

use std::f32::consts::PI;
use std::io::Read;

use sidestep_formats::error::shortened;
use sidestep_formats::text::decode;
use sidestep_ros_messages::{LaserScan, Mount, RangeLimits, plausible};
use sidestep_types::{Pose, wrap_angle};

use super::lines::Lines;
use super::{MAX_TIME, Ranges, Reading, Sink};
use crate::logs::flow::Flow;

const FLASER: &str = "FLASER";
const ROBOTLASER: &str = "ROBOTLASER1";
/// SICK's lidars write 81.83 or 81.91 for no return, and measure no further than this.
const REACH_M: f32 = 80.0;
/// A laser pose further than this from the robot's pose has been corrected by SLAM.
const MAX_MOUNT_M: f32 = 1.0;

type Parsed<T> = Result<T, String>;

/// Whether `prefix` is the start of a CARMEN log.
pub(in crate::logs) fn is_in(prefix: &[u8]) -> bool {
    prefix.split(|byte| b"\r\n".contains(byte)).any(|line| {
        let name = Words(line).next();
        [FLASER, ROBOTLASER, "PARAM", "ODOM"].iter().any(|known| name == known.as_bytes())
    })
}

/// How to read a log.
#[derive(Clone, Copy, Default)]
pub(super) struct Carmen {
    /// The line type to read. With none, it is that of the first scan.
    pub name: Option<&'static str>,
    /// Whether to take the logger's time, which ends each line, in place of the sender's.
    pub by_logger: bool,
}

impl Carmen {
    /// A reader of the line type that `topics` names, if it names one.
    pub fn new(topics: &[String]) -> Self {
        let name = [FLASER, ROBOTLASER].into_iter().find(|name| topics.iter().any(|it| it == name));
        Self { name, by_logger: false }
    }

    pub fn walk(self, text: impl Read, sink: &mut dyn Sink) -> Flow {
        let (mut lines, mut metres, mut chosen) = (Lines::new(text), Vec::new(), self.name);
        while let Some(line) = lines.read()? {
            let mut words = Words(line);
            let first = words.next();
            let name = [FLASER, ROBOTLASER].into_iter().find(|name| name.as_bytes() == first);
            let Some(name) = name.filter(|&name| chosen.is_none_or(|it| it == name)) else {
                continue;
            };
            match words.scan(name, self.by_logger, &mut metres) {
                Ok(reading) => {
                    chosen = Some(name);
                    sink.take(reading)?;
                }
                Err(cause) => lines.reject(cause, sink)?,
            }
        }
        Ok(())
    }
}

/// The rest of a line.
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    /// The next word, which is empty at the end of the line.
    fn next(&mut self) -> &'a [u8] {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        word
    }

    /// A fast path for a short decimal with one space on each side, which nearly all of a log is.
    /// It parses in one pass, and gives the same value as `str::parse`.
    #[inline]
    fn short_decimal(&mut self) -> Option<f64> {
        const TENS: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
        let rest = self.0.strip_prefix(b" ")?;
        let (mut digits, mut point) = (0_i64, None);
        for (index, &byte) in rest.iter().enumerate().take(TENS.len()) {
            match (byte, point) {
                (b'0'..=b'9', _) => digits = 10 * digits + i64::from(byte - b'0'),
                (b'.', None) if index > 0 => point = Some(index + 1),
                (b' ', Some(point)) => {
                    self.0 = &rest[index..];
                    return Some(digits as f64 / TENS[index - point]);
                }
                _ => break,
            }
        }
        None
    }

    #[inline]
    fn number(&mut self) -> Parsed<f64> {
        self.short_decimal().map_or_else(|| self.parse("a number"), Ok)
    }

    fn parse<T: std::str::FromStr>(&mut self, expected: &str) -> Parsed<T> {
        let word = decode(self.next());
        word.parse().map_err(|_| match &*word {
            "" => "it is cut short".into(),
            _ => format!("expected {expected}, but found `{}`", shortened(&word)),
        })
    }

    fn numbers<const N: usize>(&mut self) -> Parsed<[f64; N]> {
        let mut numbers = [0.0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Ok(numbers)
    }

    fn pose(&mut self) -> Parsed<Pose> {
        let [x, y, yaw] = plausible(self.numbers()?)?.map(|number| number as f32);
        Ok(Pose::new(x, y, wrap_angle(yaw)))
    }

    /// Parses the rest of a line of type `name`.
    fn scan<'m>(
        mut self,
        name: &'m str,
        by_logger: bool,
        metres: &'m mut Vec<f32>,
    ) -> Parsed<Reading<'m>> {
        let has_geometry = name == ROBOTLASER;
        let geometry = has_geometry.then(|| self.numbers::<7>()).transpose()?;
        metres.clear();
        for _ in 0..self.parse::<u64>("a count of ranges")? {
            metres.push(self.number()? as f32);
        }
        let [first_rad, step_rad, max_m] = match geometry {
            Some([_, first, _, step, max, _, _]) => {
                for _ in 0..self.parse::<u64>("a count of remissions")? {
                    self.number()?;
                }
                plausible([first, step, max])?.map(|number| number as f32)
            }
            // A 180° scan has 181 or 361 beams, of which some loggers drop the last.
            None => [-0.5 * PI, PI / (metres.len() & !1).max(1) as f32, REACH_M],
        };
        let (laser, robot) = (self.pose()?, self.pose()?);
        if has_geometry {
            self.numbers::<5>()?;
        }
        let sent_s = self.number()?;
        // A host name after the time shows that the time is complete, and the counts were right.
        let (host, logged, rest) = (self.next(), self.next(), self.next());
        let time_s = if by_logger { Words(logged).number()? } else { sent_s };
        if host.is_empty() || !rest.is_empty() || !(-MAX_TIME..MAX_TIME).contains(&time_s) {
            return Err("it does not end in a time, a host and another time".into());
        }
        let mount = Pose::between(robot, laser);
        let mount = (mount.position().norm() <= MAX_MOUNT_M).then(|| Mount::level(mount, false));
        let reach = RangeLimits { min_m: 0.0, max_m: max_m.min(REACH_M) };
        let ranges = Ranges::Scan(LaserScan { first_rad, step_rad, reach, metres });
        Ok(Reading { time_s, topic: name, frame: "laser", mount, pose: Some(robot), ranges })
    }
}
