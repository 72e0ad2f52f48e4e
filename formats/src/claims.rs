//! The files that one command reads and writes, so that no output replaces an input or another
//! output.
//!
//! A command claims the files that its arguments name, and hands those [`Claims`] to [`begin`]. From then
//! on every file that this crate opens is claimed too, such as a map's image or a part of a bag.
//! Files are compared by device and inode, so another path or a link is the same file. Until [`begin`]
//! is called, as in a program that uses this crate as a library, opening a file refuses nothing.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::FormatError;
use crate::error::Result;

static CLAIMS: Mutex<Option<Claims>> = Mutex::new(None);

/// The device and inode of a file. For a file that does not exist yet, those of its nearest
/// existing ancestor, and the path from there.
#[derive(PartialEq, Eq, Hash)]
struct Identity(u64, u64, Vec<OsString>);

impl Identity {
    /// A folder, a device or a pipe has none: writing to it replaces nothing.
    fn of(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        let (known, found) = path.ancestors().find_map(|it| Some((it, it.metadata().ok()?)))?;
        let names: Vec<_> = path.strip_prefix(known).ok()?.iter().map(Into::into).collect();
        (found.is_file() || !names.is_empty()).then(|| Self(found.dev(), found.ino(), names))
    }
}

enum Claim {
    /// It is read, through this path.
    Input(PathBuf),
    /// It is written, in this role, such as `--trace`.
    Output(String),
    /// It is read, and may then be replaced.
    Rewritten,
}

/// The files that have been claimed.
pub struct Claims(HashMap<Identity, Claim>);

impl Claims {
    /// None yet. The file `rewritten` may be both read and written.
    pub fn new(rewritten: Option<&Path>) -> Self {
        let claim = rewritten.filter(|path| path.exists()).and_then(Identity::of);
        Self(claim.map(|file| (file, Claim::Rewritten)).into_iter().collect())
    }

    /// Claims a file that is read, which is standard input for `-`.
    pub fn input(&mut self, path: &Path) -> Result<()> {
        let file = if path == "-" { Path::new("/dev/stdin") } else { path };
        if !file.exists() {
            return Ok(());
        }
        self.claim(file, Some(Claim::Input(path.into())), |earlier| match earlier {
            Claim::Output(role) => Some(replaced(path, role)),
            _ => None,
        })
    }

    /// Claims a file that will be written as `role`, such as `--trace`.
    pub fn output(&mut self, path: &Path, role: &str) -> Result<()> {
        self.claim(path, Some(Claim::Output(role.into())), |earlier| match earlier {
            Claim::Input(input) => Some(replaced(input, role)),
            Claim::Output(other) => {
                let cause = format!("it is both {other} and {role}; each needs a file of its own");
                Some(FormatError::new(path, cause))
            }
            Claim::Rewritten => None,
        })
    }

    /// Adds `new`, unless there is an earlier claim. Then `clash` says whether that is an error.
    fn claim(
        &mut self,
        path: &Path,
        new: Option<Claim>,
        clash: impl FnOnce(&Claim) -> Option<FormatError>,
    ) -> Result<()> {
        let Some(file) = Identity::of(path) else { return Ok(()) };
        match self.0.get(&file) {
            Some(earlier) => clash(earlier).map_or(Ok(()), Err),
            None => {
                self.0.extend(new.map(|new| (file, new)));
                Ok(())
            }
        }
    }
}

/// Makes these the claims of the whole process.
pub fn begin(claims: Claims) {
    *CLAIMS.lock().unwrap_or_else(PoisonError::into_inner) = Some(claims);
}

fn if_begun(claim: impl FnOnce(&mut Claims) -> Result<()>) -> Result<()> {
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map_or(Ok(()), claim)
}

/// [`Claims::input`], for the process.
pub fn input(path: &Path) -> Result<()> {
    if_begun(|claims| claims.input(path))
}

/// [`Claims::output`], for the process.
pub fn output(path: &Path, role: &str) -> Result<()> {
    if_begun(|claims| claims.output(path, role))
}

/// Checks that a file which is about to be replaced or removed is not an input.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let clash = |earlier: &Claim| match earlier {
        Claim::Input(input) => Some(replaced(input, &path.display().to_string())),
        _ => None,
    };
    if_begun(|claims| claims.claim(path, None, clash))
}

fn replaced(input: &Path, role: &str) -> FormatError {
    let cause = format!("it is an input, which {role} would replace; each needs a file of its own");
    FormatError::new(input, cause)
}
