//! The files that commands write: their names, their folders, and the checks before any work.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, Command};
#[cfg(feature = "workloads")]
use sidestep_formats::OutputFile;
use sidestep_formats::claims;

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
pub fn claim_arguments(command: &Command, matches: &ArgMatches) -> Result<()> {
    let role = |arg: &Arg| arg.get_long().map_or("the output".into(), |name| format!("--{name}"));
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        for path in matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten() {
            claims::input(path)?;
        }
        for path in matches.try_get_many::<Output>(id).into_iter().flatten().flatten() {
            claims::output(path, &role(arg))?;
        }
    }
    let inner =
        matches.subcommand().and_then(|(name, it)| Some((command.find_subcommand(name)?, it)));
    inner.map_or(Ok(()), |(command, matches)| claim_arguments(command, matches))
}

/// Whether the name ends in `extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Whether it does, or has no extension at all, as a device has none.
pub fn may_hold(path: &Path, extension: &str) -> bool {
    path.extension().is_none() || has_extension(path, extension)
}

pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path)
        .with_context(|| format!("cannot make the folder {}", path.display()))
}

/// Tries the paths of the outputs that are wanted, before the work is done.
#[cfg(feature = "workloads")]
pub fn check_outputs<'a>(outputs: impl IntoIterator<Item = &'a Option<Output>>) -> Result<()> {
    Ok(outputs.into_iter().flatten().try_for_each(|path| OutputFile::check(path))?)
}

/// Removes an earlier run's output of this name, which would pass for one of this run.
pub fn remove_stale(path: &Path) -> Result<()> {
    claims::check_replaceable(path)?;
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Writes one label on each line.
#[cfg(feature = "workloads")]
pub fn write_labels(path: &Path, labels: &[impl itoa::Integer]) -> Result<()> {
    let (mut file, mut digits) = (OutputFile::create(path)?, itoa::Buffer::new());
    labels.iter().try_for_each(|&label| file.write(format_args!("{}\n", digits.format(label))))?;
    Ok(file.finish()?)
}
