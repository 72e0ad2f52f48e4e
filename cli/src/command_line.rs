//! Builds a command that repeats this run, or a part of it.

use std::ffi::OsString;

use clap::parser::ValueSource;
use sidestep_formats::invocation;

use crate::call::parser;
use crate::flags::Common;

/// The words of this command, with its name.
pub fn words() -> Vec<OsString> {
    [&["sidestep".into()], invocation::arguments()].concat()
}

/// A `sidestep` command, for a POSIX shell.
pub struct CommandLine(Vec<String>);

impl CommandLine {
    /// `command`, with each flag that it takes and that this run was given, `except` for some.
    pub fn given(common: &Common, command: &str, except: &[&str]) -> Self {
        let mut cli = parser().no_binary_name(true);
        let arguments = common.caller.as_ref().map_or(invocation::arguments(), |it| &it.arguments);
        let all = cli.try_get_matches_from_mut(arguments).expect("they were parsed before");
        let given = std::iter::successors(Some(&all), |outer| Some(outer.subcommand()?.1)).last();
        let given = given.unwrap_or(&all);
        cli.build();
        let mut words = vec!["sidestep".into(), command.into()];
        for flag in cli.find_subcommand(command).expect("it is a command").get_arguments() {
            let (id, Some(name)) = (flag.get_id().as_str(), flag.get_long()) else { continue };
            if except.contains(&id)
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

    /// Its text, with `more` flags.
    pub fn with(&self, more: impl IntoIterator<Item = String>) -> String {
        let words = self.0.iter().cloned().chain(more).map(|word| quoted(&word));
        words.collect::<Vec<_>>().join(" ")
    }
}

/// `word` as a POSIX shell would have it.
fn quoted(word: &str) -> String {
    if word.chars().all(|letter| letter.is_alphanumeric() || "-_=.,/@+:".contains(letter)) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
