//! The error that a SQL statement ends with.

use std::fmt::Display;

/// A value, or an error that DuckDB will show to the user.
pub type Result<T> = std::result::Result<T, Error>;

/// Says what is wrong and what to do; the callback that reports it adds the function's name.
#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub cause: Cause,
    /// Set when an internal function fails on behalf of the one that the user called.
    pub caller: Option<String>,
}

/// The causes of an error that lindel or DuckDB acts on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Other,
    /// DuckDB could not bind an expression.
    Binder,
    /// A prepared statement has no parameters yet. DuckDB binds the call again once it has.
    Unresolved,
    OutOfMemory,
    Interrupt,
}

impl Error {
    /// An ordinary SQL error. The function's name is put before the message later.
    pub fn new(message: impl Display) -> Self {
        Self::with_cause(Cause::Other, message)
    }

    /// An error whose cause decides what happens next.
    pub fn with_cause(cause: Cause, message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            cause,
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

    /// The message with the middle of a long one left out: a value, or an ENUM with its labels, may run to megabytes.
    pub fn abridged(&self) -> String {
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

/// Adds the action and the path to an error about a file.
pub trait Context<T> {
    fn to(self, action: &str, path: impl AsRef<std::path::Path>) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for std::result::Result<T, E> {
    fn to(self, action: &str, path: impl AsRef<std::path::Path>) -> Result<T> {
        self.map_err(|error| {
            let error: Error = error.into();
            let message = format!("cannot {action} \"{}\": {error}", path.as_ref().display());
            Error { message, ..error }
        })
    }
}

/// Returns a formatted [`Error`].
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::new(format_args!($($message)*)))
    };
}
