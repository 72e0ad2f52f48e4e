//! How a walk through a file ends.

use std::io;

/// Why a walk ends before its file does.
pub(super) enum Stop {
    /// Whoever takes its messages wants no more.
    Enough,
    /// The file is cut short or damaged, in this way.
    Broken(String),
}

impl Stop {
    /// Adds the place of a break.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Broken(cause) => Self::Broken(format!("{place}: {cause}")),
            Self::Enough => Self::Enough,
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Broken(match error.kind() {
            io::ErrorKind::UnexpectedEof => "it is cut short".into(),
            _ => error.to_string(),
        })
    }
}

impl From<&str> for Stop {
    fn from(cause: &str) -> Self {
        Self::Broken(cause.into())
    }
}

pub(super) type Flow<T = ()> = Result<T, Stop>;
