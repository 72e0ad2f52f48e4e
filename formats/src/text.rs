//! A text file in memory, which maps byte offsets to line numbers for errors.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::error::Result;
use crate::{FormatError, files};

/// The version of each of our TOML formats. A file that names none has version 1.
const VERSION: u32 = 1;

/// A whole text, and where it came from.
pub struct Text {
    /// Its name in error messages.
    pub path: PathBuf,
    /// Its contents.
    pub text: String,
}

impl Text {
    /// Reads a file. Any kind of line end becomes `\n`, and a no-break space a plain one.
    pub fn read(path: &Path, limit_mib: u64) -> Result<Self> {
        Self::from_reader(path, files::open_text(path)?, limit_mib)
    }

    /// Like [`Self::read`], for a file that is already open.
    pub fn from_reader(path: &Path, reader: impl Read, limit_mib: u64) -> Result<Self> {
        let bytes = files::read_all(path, reader, limit_mib)?;
        let text = decode(&bytes).replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        if text.trim().is_empty() {
            return Err(FormatError::new(path, "it is empty"));
        }
        Ok(Self { path: path.into(), text })
    }

    /// A text that is compiled into this program.
    pub fn built_in(text: &str) -> Self {
        Self { path: "built-in".into(), text: text.into() }
    }

    /// An error with no line number.
    pub fn error(&self, cause: impl Display) -> FormatError {
        FormatError::new(&self.path, cause)
    }

    /// An error at a byte offset.
    pub fn error_at(&self, offset: usize, cause: impl Display) -> FormatError {
        let before = self.text.bytes().take(offset);
        self.error(cause).on_line(1 + before.filter(|&byte| byte == b'\n').count())
    }

    /// An error at a TOML value.
    pub fn error_in<T>(&self, value: &Spanned<T>, cause: impl Display) -> FormatError {
        self.error_at(value.span().start, cause)
    }

    /// The slice of the file that holds a value.
    pub fn place_of<T>(&self, value: &Spanned<T>) -> &str {
        &self.text[value.span()]
    }

    /// An error at the start of `place`, which is a slice of this text.
    pub fn error_on(&self, place: &str, cause: impl Display) -> FormatError {
        self.error_at(place.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr()), cause)
    }

    /// [`Self::error_on`], for `map_err`.
    pub fn fault_on<Cause: Display>(&self, place: &str) -> impl Fn(Cause) -> FormatError {
        move |cause| self.error_on(place, cause)
    }

    /// Parses one of our TOML formats.
    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<u32>>,
        }
        let fault = |error: toml::de::Error| match error.span() {
            Some(span) if !span.is_empty() || span.start > 0 => {
                self.error_at(span.start, error.message())
            }
            _ => self.error(error.message()),
        };
        toml::from_str(&self.text).map_err(fault).and_then(|Versioned { version }| match version {
            Some(found) if *found.get_ref() != VERSION => {
                let cause = format!(
                    "this is format version {found}, and this Sidestep reads version {VERSION}"
                );
                Err(self.error_in(&found, cause))
            }
            _ => toml::from_str(&self.text).map_err(fault),
        })
    }
}

/// Decodes UTF-8, or else Latin-1, which is close to what older Windows programs write.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    std::str::from_utf8(bytes)
        .map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Into::into)
}

/// Whether two names are equal, ignoring case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// `text` on one line, without the characters that XML cannot hold.
pub fn printable(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}
