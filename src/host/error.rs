//! The error that a SQL statement ends with.

use std::fmt::Display;

use super::ffi::Code;

/// A value, or an error that DuckDB will show to the user.
pub type Result<T> = std::result::Result<T, Error>;

/// Says what is wrong and what to do; the callback that reports it adds the function's name.
#[derive(Debug)]
pub struct Error {
    pub(super) message: String,
    /// Set when DuckDB raised the error.
    pub(super) code: Option<Code>,
    /// Set when an internal function fails on behalf of the one that the user called.
    pub(super) caller: Option<String>,
}

impl Error {
    /// An ordinary SQL error. The function's name is put before the message later.
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            code: None,
            caller: None,
        }
    }

    /// Names this function in the message, instead of the one whose callback reports it.
    pub fn in_caller(self, name: &str) -> Self {
        Self {
            caller: Some(name.into()),
            ..self
        }
    }

    /// Makes DuckDB bind the call again once a prepared statement has its parameters.
    pub(super) fn unresolved() -> Self {
        Self {
            code: Some(Code::DUCKDB_V2_ERROR_QUERY_PARAMETER_NOT_RESOLVED),
            ..Self::new("a parameter has no value")
        }
    }

    /// The message with the middle of a long one left out: a value, or an ENUM with its labels, may run to megabytes.
    pub(super) fn abridged(&self) -> String {
        const KEPT_AT_EACH_END: usize = 500;
        let characters: Vec<char> = self.message.chars().collect();
        match characters
            .len()
            .checked_sub(KEPT_AT_EACH_END)
            .filter(|&tail| tail > KEPT_AT_EACH_END)
        {
            Some(tail) => characters[..KEPT_AT_EACH_END]
                .iter()
                .chain(&['…'])
                .chain(&characters[tail..])
                .collect(),
            None => self.message.clone(),
        }
    }

    /// Whether it only says that a parameter has no type yet.
    pub(super) fn is_unresolved(&self) -> bool {
        self.code == Self::unresolved().code
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// Returns a formatted [`Error`].
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::host::Error::new(format_args!($($message)*)))
    };
}
