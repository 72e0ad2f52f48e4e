//! The files that commands write: their names, their folders, and the checks before any work.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use sidestep_formats::OutputFile;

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

/// Tries the path of an output before the work is done. It must not replace any of `others`.
pub fn check_output<'a>(path: &Path, others: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let whole = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let is_apart = others.into_iter().all(|other| whole(other) != whole(path));
    ensure!(is_apart, "{}: each output needs a file of its own", path.display());
    Ok(OutputFile::check(path)?)
}

/// Removes an earlier run's output of this name, which would pass for one of this run.
pub fn remove_stale(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Writes one label on each line.
pub fn write_labels(path: &Path, labels: &[impl itoa::Integer]) -> Result<()> {
    let (mut file, mut digits) = (OutputFile::create(path)?, itoa::Buffer::new());
    labels.iter().try_for_each(|&label| file.write(format_args!("{}\n", digits.format(label))))?;
    Ok(file.finish()?)
}
