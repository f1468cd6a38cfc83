//! Keeps jobs alive from one statement to the next.
//!
//! DuckDB tells an extension of no failure, but it drops a statement's plan whatever happens. So a job belongs to the
//! plan of the statement at work: binding takes it, and only a step that succeeds parks it for the next statement.
//! After an error or an interrupt nobody holds it, and dropping it frees its rows and removes its files.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::{Commit, Job};
use crate::bail;
use crate::host::{Bind, Result};

/// The next statement follows at once, so a job that has been parked this long was interrupted between two.
const ROWS_ABANDONED_AFTER: Duration = Duration::from_secs(10);
/// A question may take long to bind, and a job without rows costs little.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The jobs of one database, by their numbers.
#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<HashMap<u64, Slot>>>);

struct Slot {
    job: Weak<Shared>,
    /// With the time at which it counts as abandoned.
    parked: Option<(Instant, Held)>,
}

/// A job, which lives as long as someone has one of these.
#[derive(Clone)]
pub struct Held(Arc<Shared>);

struct Shared {
    number: u64,
    /// The pragma that the user called, which errors name.
    caller: &'static str,
    stage: Mutex<Stage>,
}

/// How far a job has come.
pub enum Stage {
    /// With the question that is yet to be answered.
    Asking {
        job: Box<dyn Job>,
        question: Option<String>,
    },
    Written(Commit),
    Ended,
}

impl Held {
    /// Works on the job. An error names its pragma.
    pub fn as_caller<T>(&self, work: impl FnOnce(&mut Stage) -> Result<T>) -> Result<T> {
        work(&mut *self.0.stage.lock()?).map_err(|error| error.in_caller(self.0.caller))
    }
}

impl Jobs {
    /// Parks a new job, which is made from its number.
    pub(super) fn add(
        &self,
        caller: &'static str,
        job: impl FnOnce(u64) -> Box<dyn Job>,
    ) -> Result<u64> {
        let number = RandomState::new().hash_one(Instant::now()) >> 1;
        let stage = Mutex::new(Stage::Asking {
            job: job(number),
            question: None,
        });
        self.park(&Held(Arc::new(Shared {
            number,
            caller,
            stage,
        })))
        .map(|()| number)
    }

    /// Keeps a job for its next statement.
    pub(super) fn park(&self, held: &Held) -> Result<()> {
        let holds_rows = held.as_caller(|stage| {
            Ok(matches!(stage, Stage::Asking { job, .. } if job.holds_rows()))
        })?;
        let now = Instant::now();
        let until = now
            + if holds_rows {
                ROWS_ABANDONED_AFTER
            } else {
                ABANDONED_AFTER
            };
        let mut slots = self.0.lock()?;
        slots.retain(|_, slot| {
            slot.parked
                .as_ref()
                .map_or(slot.job.strong_count() > 0, |(until, _)| now < *until)
        });
        slots.insert(
            held.0.number,
            Slot {
                job: Arc::downgrade(&held.0),
                parked: Some((until, held.clone())),
            },
        );
        Ok(())
    }

    /// The job that a call's first argument names. It is no longer parked.
    pub(super) fn take(&self, bind: &Bind) -> Result<Held> {
        let number = bind.integer(0)?;
        let mut slots = self.0.lock()?;
        let slot = u64::try_from(number)
            .ok()
            .and_then(|number| slots.get_mut(&number));
        let Some(job) = slot.and_then(|slot| slot.job.upgrade().inspect(|_| slot.parked = None))
        else {
            bail!("job {number} has ended; run lindel_write or lindel_optimize again");
        };
        Ok(Held(job))
    }
}
