//! The files that commands write, and the checks before any work.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgMatches, Command};
#[cfg(feature = "workloads")]
use sidestep_formats::OutputFile;
use sidestep_formats::claims::Claims;

/// An argument that names what a command writes. Any other path is taken for an input.
#[derive(Clone)]
pub struct Output(PathBuf);

impl From<OsString> for Output {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl Deref for Output {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// Claims every file that the arguments name, which refuses a clash before any work is done.
pub fn claim_arguments(claims: &mut Claims, command: &Command, matches: &ArgMatches) -> Result<()> {
    let role = |arg: &Arg| arg.get_long().map_or("the output".into(), |name| format!("--{name}"));
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        for path in matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten() {
            claims.input(path)?;
        }
        for path in matches.try_get_many::<Output>(id).into_iter().flatten().flatten() {
            claims.output(path, &role(arg))?;
        }
    }
    let inner =
        matches.subcommand().and_then(|(name, it)| Some((command.find_subcommand(name)?, it)));
    inner.map_or(Ok(()), |(command, matches)| claim_arguments(claims, command, matches))
}

/// Tries the paths of the outputs that are wanted, before the work is done.
#[cfg(feature = "workloads")]
pub fn check_outputs<'a>(outputs: impl IntoIterator<Item = &'a Option<Output>>) -> Result<()> {
    Ok(outputs.into_iter().flatten().try_for_each(|path| OutputFile::check(path))?)
}

/// Writes one label on each line.
#[cfg(feature = "workloads")]
pub fn write_labels(path: &Path, labels: &[impl itoa::Integer]) -> Result<()> {
    let (mut file, mut digits) = (OutputFile::create(path)?, itoa::Buffer::new());
    labels.iter().try_for_each(|&label| file.write(format_args!("{}\n", digits.format(label))))?;
    Ok(file.finish()?)
}
