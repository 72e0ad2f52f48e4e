//! How the command was started. A process's own arguments and program may be an interpreter's.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

static INVOCATION: OnceLock<(Vec<OsString>, Option<PathBuf>)> = OnceLock::new();

/// Notes the command's `arguments`, and the `script` that an interpreter runs it by. Only the first call counts.
pub fn set(arguments: Vec<OsString>, script: Option<PathBuf>) {
    INVOCATION.get_or_init(|| (arguments, script));
}

/// The command's arguments, without its name. A program that uses this crate as a library has none.
pub fn arguments() -> &'static [OsString] {
    INVOCATION.get().map_or(&[], |(arguments, _)| arguments)
}

/// The file that starts the command anew.
pub fn program() -> io::Result<PathBuf> {
    INVOCATION.get().and_then(|(_, script)| script.clone()).map_or_else(std::env::current_exe, Ok)
}
