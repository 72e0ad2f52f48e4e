//! What is wrong with a file, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// A file that cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1, if the fault has one.
    pub line: Option<usize>,
    /// The fault.
    pub cause: String,
}

impl FormatError {
    /// A fault of the file as a whole.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }

    /// The same fault, on this line.
    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.path.display(), self.cause),
            None => write!(f, "{}: {}", self.path.display(), self.cause),
        }
    }
}

impl std::error::Error for FormatError {}

/// What reading or writing a file gives.
pub type Result<T> = std::result::Result<T, FormatError>;

/// Names for a message: the first few, each in backticks.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let first: Vec<String> =
        names.by_ref().take(12).map(|name| format!("`{}`", shortened(name))).collect();
    first.join(", ") + if names.next().is_some() { " and more" } else { "" }
}

/// Enough of a user's text to recognise it in a message, with nothing that a terminal would obey.
pub fn shortened(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(40)];
    shown.replace(char::is_control, " ") + if shown.len() < text.len() { "…" } else { "" }
}
