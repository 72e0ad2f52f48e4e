//! Early exits from reading a file.

use std::io;

/// Why reading ends before the end of the file.
pub(super) enum Stop {
    /// The consumer wants no more messages.
    Done,
    /// The file is truncated or damaged, as described.
    Damaged(String),
}

impl Stop {
    /// Prefixes an error with its location.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Damaged(cause) => Self::Damaged(format!("{place}: {cause}")),
            Self::Done => Self::Done,
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Damaged(match error.kind() {
            io::ErrorKind::UnexpectedEof => "it is cut short".into(),
            _ => error.to_string(),
        })
    }
}

impl From<&str> for Stop {
    fn from(cause: &str) -> Self {
        Self::Damaged(cause.into())
    }
}

pub(super) type Flow<T = ()> = Result<T, Stop>;
