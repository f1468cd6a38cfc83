//! Lets a callback that works for long notice that its query was interrupted.

use std::time::{Duration, Instant};

use super::{Factory, Result};
use crate::error::Cause;

/// Asking DuckDB takes microseconds, and nobody notices this delay.
const PAUSE: Duration = Duration::from_millis(50);

/// Watches for an interrupt during one callback.
pub struct Interrupts<'a> {
    factory: Factory<'a>,
    asked: Instant,
}

impl<'a> Interrupts<'a> {
    /// Starts the clock between two checks.
    pub fn new(factory: Factory<'a>) -> Self {
        Self {
            factory,
            asked: Instant::now(),
        }
    }

    /// Fails with DuckDB's own error if the query was interrupted. Cheap enough to call every microsecond.
    ///
    /// The C API has no call for this, but a glob checks for an interrupt, and the empty pattern touches no file.
    /// Where external access is switched off, DuckDB refuses the glob first, and the interrupt waits for the callback.
    pub fn check(&mut self) -> Result<()> {
        if self.asked.elapsed() < PAUSE {
            Ok(())
        } else {
            self.check_now()
        }
    }

    /// The same, however recently it was asked.
    pub fn check_now(&mut self) -> Result<()> {
        self.asked = Instant::now();
        match self.factory.glob("") {
            Err(error) if error.cause == Cause::Interrupt => Err(error),
            _ => Ok(()),
        }
    }
}
