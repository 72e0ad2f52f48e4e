//! The flags with which other commands read a log as `replay` does.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_formats::{Log, LogOptions};

use super::robot_of;

#[derive(clap::Args)]
pub struct LogFlags {
    /// The robot of the log, as for `replay`
    #[arg(long, value_name = "NAME|FILE")]
    robot: Option<PathBuf>,
    /// Its topics, likewise
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    topic: Vec<String>,
}

impl LogFlags {
    pub fn open(&self, path: &Path) -> Result<Log> {
        let options = LogOptions { topics: self.topic.clone(), no_return_m: None };
        Ok(Log::open(path, &robot_of(path, self.robot.as_deref())?, &options)?)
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
