//! The `sidestep drive` command that repeats one run of a benchmark.

use clap::CommandFactory;
use clap::parser::ValueSource;

use crate::Cli;
use crate::output::quoted;

/// The flags of both commands that differ from run to run, or have no bearing on one.
const NOT_SHARED: [&str; 6] = ["rules", "bind", "noise", "seed", "json", "threads"];

/// The flags that this process was given, and that `drive` takes too.
pub struct Again(Vec<String>);

impl Again {
    pub fn from_command_line() -> Self {
        let mut cli = Cli::command();
        let all = cli.get_matches_mut();
        let given = std::iter::successors(Some(&all), |outer| Some(outer.subcommand()?.1)).last();
        let given = given.unwrap_or(&all);
        cli.build();
        let mut words = Vec::new();
        for flag in cli.find_subcommand("drive").expect("it is a command").get_arguments() {
            let (id, Some(name)) = (flag.get_id().as_str(), flag.get_long()) else { continue };
            if NOT_SHARED.contains(&id)
                || !given.ids().any(|known| known == id)
                || given.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            words.extend(given.get_raw(id).into_iter().flatten().map(|value| {
                if flag.get_action().takes_values() {
                    format!("--{name}={}", value.display())
                } else {
                    format!("--{name}")
                }
            }));
        }
        Self(words)
    }

    /// The command, for a POSIX shell, with the flags that are one run's `own`.
    pub fn command(&self, own: &[String]) -> String {
        own.iter()
            .chain(&self.0)
            .fold("sidestep drive".into(), |line, word| line + " " + &quoted(word))
    }
}
