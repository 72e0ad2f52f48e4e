//! File errors, with their location.

use std::fmt;
use std::path::{Path, PathBuf};

/// A file that cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    /// The file.
    pub path: PathBuf,
    /// The line number, from 1, if known.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl FormatError {
    /// An error in the file as a whole.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }

    /// The same error, on this line.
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

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, FormatError>;

/// Names for a message: the first few, each in backticks.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let first: Vec<String> =
        names.by_ref().take(12).map(|name| format!("`{}`", shortened(name))).collect();
    first.join(", ") + if names.next().is_some() { " and more" } else { "" }
}

/// Truncates a user's text for a message, and replaces control characters with spaces.
pub fn shortened(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(40)];
    shown.replace(char::is_control, " ") + if shown.len() < text.len() { "…" } else { "" }
}
