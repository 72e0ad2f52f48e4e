//! The names and folders of output files.

use std::io::ErrorKind;
use std::path::Path;

use crate::error::Result;
use crate::{FormatError, claims};

/// Whether the name ends in `extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Whether it does, or has no extension at all, as a device has none.
pub fn may_hold(path: &Path, extension: &str) -> bool {
    path.extension().is_none() || has_extension(path, extension)
}

/// Makes a folder and its parents.
pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path)
        .map_err(|error| FormatError::new(path, format!("cannot make the folder: {error}")))
}

/// Removes an earlier run's output of this name, which would pass for one of this run.
pub fn remove_stale(path: &Path) -> Result<()> {
    claims::check_replaceable(path)?;
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(FormatError::new(path, format!("cannot be removed: {error}")))
        }
        _ => Ok(()),
    }
}
