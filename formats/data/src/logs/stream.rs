//! Turns any log's messages into entries, and counts its problems.

use std::ops::ControlFlow;

use sidestep_formats::FormatError;
use sidestep_ros_messages::{Echo, LaserScan, Mount, RangeLimits, Rig, Sweep};
use sidestep_types::{Pose, Range, Twist};

use super::flow::{Flow, Stop};
use super::{Entry, Log, Tally};

/// A sensor's raw ranges.
#[derive(Clone, Copy)]
pub(super) enum Ranges<'a> {
    Scan(LaserScan<'a>),
    Echo { cone_rad: f32, reach: RangeLimits, metres: f32 },
}

/// Times are in seconds from the first range.
pub(super) struct Stream<'a> {
    log: &'a Log,
    visit: &'a mut dyn FnMut(f64, Entry) -> ControlFlow<()>,
    rig: Rig,
    /// How many commands have asked for sideways motion.
    pub sideways_commands: u64,
    /// When the first and the last beam of the next scan were taken, if the log says.
    pub taken_s: Option<[f64; 2]>,
    /// How many readings the first sensor has given.
    rounds: u64,
    /// The last range's sensor and time.
    last: (usize, f64),
    tally: Tally,
    first_error: Option<String>,
}

impl<'a> Stream<'a> {
    pub fn new(log: &'a Log, visit: &'a mut dyn FnMut(f64, Entry) -> ControlFlow<()>) -> Self {
        let (sideways_commands, rounds, last, tally, first_error) = Default::default();
        Self {
            log,
            visit,
            rig: log.rig.clone(),
            sideways_commands,
            taken_s: None,
            rounds,
            last,
            tally,
            first_error,
        }
    }

    /// The time of odometry or a command. In a log with no times, it is that of the next scan.
    pub fn time_s(&self, logged_s: f64) -> f64 {
        self.log.period_s.map_or(logged_s, |period_s| period_s * self.rounds as f64)
    }

    /// Adds the ranges of one of the log's sources, with its current mount if that is known.
    pub fn ranges(
        &mut self,
        time_s: f64,
        source: usize,
        mount: Option<Mount>,
        ranges: Ranges,
    ) -> Flow {
        self.rounds += u64::from(source == 0);
        let round = self.rounds.saturating_sub(1) as f64;
        let time_s = self.log.period_s.map_or(time_s, |period_s| period_s * round);
        let (last_source, last_s) = std::mem::replace(&mut self.last, (source, time_s));
        self.tally.backsteps += u64::from(time_s < last_s && source == last_source);
        let entry = match ranges {
            Ranges::Scan(written) => {
                let sweep = self.rig.scan(source, mount, written);
                self.tally.dropouts +=
                    u64::from(sweep.is_some_and(|it| is_dropout(it.scan.ranges)));
                sweep.map(|Sweep { scan, beams, .. }| Entry::Scan {
                    scan,
                    beams,
                    logged: written.metres,
                    taken_s: self
                        .taken_s
                        .take()
                        .filter(|_| self.log.period_s.is_none())
                        .unwrap_or([time_s; 2]),
                })
            }
            Ranges::Echo { reach, metres: logged, .. } => {
                let echo = self.rig.echo(source, mount, reach, logged);
                echo.map(|Echo { ranger, mount, range }| Entry::Echo {
                    ranger,
                    mount,
                    range,
                    logged,
                })
            }
        };
        entry.map_or(Ok(()), |entry| flow((self.visit)(time_s, entry)))
    }

    pub fn odometry(&mut self, time_s: f64, pose: Pose, twist: Twist) -> Flow {
        let twist = if self.log.has_times { twist } else { Twist::ZERO };
        flow((self.visit)(time_s, Entry::Odometry { pose, twist }))
    }

    /// In a log with no times, a command has no duration, so it is dropped.
    pub fn command(&mut self, time_s: f64, twist: Twist) -> Flow {
        if self.log.has_times { flow((self.visit)(time_s, Entry::Command(twist))) } else { Ok(()) }
    }

    /// Counts a message that cannot be read. `fault` gives its location and the cause.
    pub fn skip(&mut self, fault: String) {
        self.tally.unreadable += 1;
        self.first_error.get_or_insert(fault);
    }

    /// Logs one warning for each kind of problem.
    pub fn finish(self, errors: &[FormatError]) -> Tally {
        let path = self.log.path.display();
        let Tally { unreadable, backsteps, .. } = self.tally;
        if let Some(fault) = self.first_error {
            log::warn!("{path}, {fault}. It is skipped; {unreadable} in all cannot be read");
        }
        if backsteps > 0 {
            log::warn!("{path}: time steps backwards {backsteps} times; every scan is kept");
        }
        if let count @ 1.. = self.sideways_commands {
            log::warn!(
                "{path}: {count} commands ask for sideways motion, which is not supported, so only \
                 their speed and turn rate are replayed"
            );
        }
        if let Some(suspect) = self.rig.suspect_no_return() {
            log::warn!("{path}: {suspect}");
        }
        for broken in errors {
            log::warn!("{broken}. The rest is read; the last scan is at {:.2} s", self.last.1);
        }
        Tally { is_truncated: !errors.is_empty(), ..self.tally }
    }
}

fn is_dropout(ranges: &[Range]) -> bool {
    let is_silent = |range: &Range| matches!(range, Range::NoReturn | Range::Unknown);
    ranges.iter().all(is_silent) && ranges.contains(&Range::NoReturn)
}

fn flow(visited: ControlFlow<()>) -> Flow {
    visited.continue_value().ok_or(Stop::Done)
}
