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

use sidestep_robot::{Pose, wrap_angle};

use super::lines::Lines;
use super::message::{Flow, Kind, LATEST, Message, Place, Reach, Sink, Topic, plausible};
use crate::error::shortened;
use crate::text::decode;

const FLASER: &str = "FLASER";
const ROBOTLASER: &str = "ROBOTLASER1";
/// SICK's lidars write 81.83 or 81.91 for no return, and measure no further than this.
const REACH_M: f32 = 80.0;
/// A laser's pose that is further than this from the robot's has been corrected by SLAM.
const FURTHEST_MOUNT_M: f32 = 1.0;

type Parsed<T> = Result<T, String>;

/// Whether `opening` is the start of such a log.
pub(super) fn is_in(opening: &[u8]) -> bool {
    opening.split(|byte| b"\r\n".contains(byte)).any(|line| {
        let name = Words(line).next();
        [FLASER, ROBOTLASER, "PARAM", "ODOM"].iter().any(|known| name == known.as_bytes())
    })
}

pub(super) fn walk(text: impl Read, sink: &mut dyn Sink) -> Flow {
    let scans = [FLASER, ROBOTLASER].map(|name| Topic { name: name.into(), kind: Kind::Scan });
    let odometry = Topic { name: "poses".into(), kind: Kind::Odometry };
    let (mut lines, mut metres) = (Lines::new(text), Vec::new());
    while let Some(line) = lines.read()? {
        let mut words = Words(line);
        let name = words.next();
        let Some(topic) =
            scans.iter().find(|topic| topic.name.as_bytes() == name && sink.wants(topic))
        else {
            continue;
        };
        match words.scan(topic.name == ROBOTLASER, &mut metres) {
            Ok((time_s, pose, scan)) => {
                let message = Message::Odometry { body_frame: "", pose, twist: None };
                sink.take(&odometry, time_s, message)?;
                sink.take(topic, time_s, scan)?;
            }
            Err(cause) => lines.reject(topic, cause, sink)?,
        }
    }
    Ok(())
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

    /// The next word, if it is a short decimal with one space on each side. Nearly all of a log is
    /// such words, and this takes them in one pass, to the same value as `str::parse`.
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
        let [x, y, yaw] = plausible(self.numbers()?)?;
        Ok(Pose::new(x, y, wrap_angle(yaw)))
    }

    /// The time, the robot's pose and the scan.
    fn scan<'m>(
        mut self,
        has_geometry: bool,
        metres: &'m mut Vec<f32>,
    ) -> Parsed<(f64, Pose, Message<'m>)> {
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
                plausible([first, step, max])?
            }
            // Half a turn has 181 or 361 beams, of which some loggers drop the last.
            None => [-0.5 * PI, PI / (metres.len() & !1).max(1) as f32, REACH_M],
        };
        let (laser, robot) = (self.pose()?, self.pose()?);
        if has_geometry {
            self.numbers::<5>()?;
        }
        let time_s = self.number()?;
        // A host's name after it shows that the time is whole, and that the counts were right.
        let (host, _logger_time, rest) = (self.next(), self.next(), self.next());
        if host.is_empty() || !rest.is_empty() || !(-LATEST..LATEST).contains(&time_s) {
            return Err("it does not end in a time, a host and another time".into());
        }
        let at = robot.frame().to_inner(laser.position());
        let mount = Pose::new(at.x, at.y, wrap_angle(laser.yaw - robot.yaw));
        let place = Place::Mount((at.norm() <= FURTHEST_MOUNT_M).then_some(mount));
        let reach = Reach { min_m: 0.0, max_m: max_m.min(REACH_M) };
        Ok((time_s, robot, Message::Scan { place, first_rad, step_rad, reach, metres }))
    }
}
