//! The flags with which `replay` and other commands read a log.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_data::{Log, LogOptions, TableOptions, Unit};
use sidestep_formats::read_robot;
use sidestep_replay::recorded_robot;

/// Whose sensor and speeds the rules are given, if the log's own robot is not known.
const FALLBACK_ROBOT: &str = "jackal";

#[derive(clap::Args)]
pub struct LogFlags {
    /// The robot that the log was recorded on: jackal, burger, rover, sonar-ring, three-sonar, or a
    /// file [default: that of a recording of ours, or else none]
    #[arg(long, value_name = "NAME|FILE")]
    pub robot: Option<PathBuf>,
    /// The log's topics of scans, ranges, odometry or commands [default: /scan, /odom and /cmd_vel,
    /// or the only ones]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    topic: Vec<String>,
    /// The range that the sensor's driver writes when nothing is in reach, such as 0
    #[arg(long, value_name = "METRES", allow_hyphen_values = true)]
    no_return: Option<f32>,
    /// From one scan to the next, in a log with no times [default: the period of the robot's
    /// sensor]
    #[arg(long, value_name = "SECONDS", value_parser = period)]
    period: Option<f64>,
    /// A table's columns of ranges, in the order of the robot's beams or sonars: names, numbers
    /// from 1, or runs such as 2-9 [default: by its header]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    range_columns: Vec<String>,
    /// The unit of a table's ranges: m, cm, mm, in or ft [default: by its header, or else m]
    #[arg(long, value_name = "UNIT", value_parser = length_unit)]
    range_unit: Option<Unit>,
    /// A table's column of times, by its name or number, or `none` [default: by its header]
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// The unit of a table's times: s, ms, us or ns [default: by its header or its numbers]
    #[arg(long, value_name = "UNIT", value_parser = time_unit)]
    time_unit: Option<Unit>,
}

fn period(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1e-4..=60.0).contains(seconds));
    seconds.ok_or("expected seconds, from 0.0001 to 60")
}

fn length_unit(text: &str) -> Result<Unit, &'static str> {
    Unit::of_length(text).ok_or("expected m, cm, mm, in or ft")
}

fn time_unit(text: &str) -> Result<Unit, &'static str> {
    Unit::of_time(text).ok_or("expected s, ms, us or ns")
}

impl LogFlags {
    pub fn open(&self, path: &Path) -> Result<Log> {
        let named = self.robot.as_deref().map(read_robot).transpose()?;
        let known = named.or_else(|| recorded_robot(path));
        let options = LogOptions {
            is_stand_in: known.is_none(),
            topics: self.topic.clone(),
            no_return_m: self.no_return,
            period_s: self.period,
            table: TableOptions {
                columns: self.range_columns.clone(),
                range_unit: self.range_unit,
                time_column: self.time_column.clone(),
                time_unit: self.time_unit,
            },
        };
        let robot = known.map_or_else(|| read_robot(FALLBACK_ROBOT.as_ref()), Ok)?;
        Ok(Log::open(path, &robot, &options)?)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use clap::error::ErrorKind;

    use crate::Cli;

    #[test]
    fn a_command_that_also_reads_other_files_takes_them_only_with_scans() {
        let fault = |words: &str| Cli::try_parse_from(words.split(' ')).err().map(|it| it.kind());
        for command in ["kmeans log -k 2", "soam log --out m.ply", "rbm train log --out m"] {
            assert_eq!(fault(&format!("sidestep {command}")), None);
            for flag in ["--robot rover", "--topic /scan"] {
                let words = format!("sidestep {command} {flag}");
                assert_eq!(fault(&words), Some(ErrorKind::MissingRequiredArgument), "{words}");
                assert_eq!(fault(&format!("{words} --scans")), None, "{words}");
            }
        }
        let words = "sidestep rbm train rows --out m --labels l --robot rover";
        assert_eq!(fault(words), Some(ErrorKind::ArgumentConflict));
    }
}
