//! A table function whose work runs on a thread of its own.
//!
//! DuckDB shows progress and notices an interrupt only between two calls of a table function. So each call waits a
//! moment for the work, and then gives one meaningless row. The work may use DuckDB only while such a call is waiting.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::ffi::{ErrorSlot, Owned, Registered, Stage, guard, opaque, sys};
use super::{Bind, Error, Factory, Output, Registry, Result, Signature, TypeId};
use crate::error::Cause;

/// DuckDB looks at the progress after about 50 rows.
const HEARTBEAT: Duration = Duration::from_millis(4);

type Work = Arc<dyn Fn(&Lease) -> Result<()> + Send + Sync>;
type Binder = Box<dyn Fn(&Bind) -> Result<Work> + Send + Sync>;

/// What the work has of DuckDB.
#[derive(Default)]
pub struct Lease {
    loan: Mutex<Loan>,
    /// These wake the work and the call.
    lent: Condvar,
    returned: Condvar,
    is_cancelled: AtomicBool,
    /// In any unit.
    done: AtomicU64,
    expected: AtomicU64,
}

#[derive(Default)]
struct Loan {
    /// That of the call that is waiting.
    factory: Option<Factory<'static>>,
    borrowers: usize,
    is_finished: bool,
}

/// The state of a scan. Dropping it stops the work, and waits for that.
#[derive(Default)]
struct Scan {
    lease: Arc<Lease>,
    thread: Mutex<Option<JoinHandle<Result<()>>>>,
}

/// Runs its function when it is dropped, so also in a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Lease {
    fn loan(&self) -> MutexGuard<'_, Loan> {
        self.loan.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a call, and keeps that from returning while `borrow` runs.
    pub fn with<T>(&self, borrow: impl FnOnce(Factory) -> Result<T>) -> Result<T> {
        let is_away = |loan: &mut Loan| loan.factory.is_none() && !self.is_cancelled.load(Relaxed);
        let mut loan = self.lent.wait_while(self.loan(), is_away)?;
        self.report(0)?;
        let factory = loan.factory.expect("a call is waiting");
        loan.borrowers += 1;
        drop(loan);
        let _returns = Finally(|| {
            self.loan().borrowers -= 1;
            self.returned.notify_one();
        });
        borrow(factory)
    }

    /// Adds to the amount of work that is to be done.
    pub fn expect(&self, amount: u64) {
        self.expected.fetch_add(amount, Relaxed);
    }

    /// Counts some work as done. It fails once the statement has been interrupted.
    pub fn report(&self, amount: u64) -> Result<()> {
        self.done.fetch_add(amount, Relaxed);
        if self.is_cancelled.load(Relaxed) {
            return Err(Error::with_cause(Cause::Interrupt, "Interrupted!"));
        }
        Ok(())
    }

    /// Lends the factory for one heartbeat, and returns whether the work has finished.
    fn lend(&self, factory: Factory<'static>) -> bool {
        let mut loan = self.loan();
        loan.factory = Some(factory);
        self.lent.notify_all();
        let waited = self
            .returned
            .wait_timeout_while(loan, HEARTBEAT, |loan| !loan.is_finished);
        let mut loan = waited.unwrap_or_else(PoisonError::into_inner).0;
        loan.factory = None;
        let waited = self.returned.wait_while(loan, |loan| loan.borrowers > 0);
        waited.unwrap_or_else(PoisonError::into_inner).is_finished
    }
}

impl Scan {
    /// One call. Returns whether the work goes on.
    fn wait(&self, work: &Work, factory: Factory<'static>) -> Result<bool> {
        let mut thread = self.thread.lock()?;
        if thread.is_none() && !self.lease.loan().is_finished {
            let (work, lease) = (work.clone(), self.lease.clone());
            *thread = Some(std::thread::Builder::new().spawn(move || {
                let _finishes = Finally(|| {
                    lease.loan().is_finished = true;
                    lease.returned.notify_one();
                });
                work(&lease)
            })?);
        }
        if !self.lease.lend(factory) {
            return Ok(true);
        }
        let outcome = thread.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome
            .unwrap_or_else(|panic| resume_unwind(panic))
            .map(|()| false)
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        let loan = self.lease.loan();
        self.lease.is_cancelled.store(true, Relaxed);
        self.lease.lent.notify_all();
        drop(loan);
        let thread = self
            .thread
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // The statement has failed already, so its own error is the one to show.
        let _ = thread.take().map(JoinHandle::join);
    }
}

impl Registry<'_> {
    /// `bind` gives the work of one call.
    pub fn background<W>(
        &self,
        signature: Signature,
        bind: impl Fn(&Bind) -> Result<W> + Send + Sync + 'static,
    ) -> Result<()>
    where
        W: Fn(&Lease) -> Result<()> + Send + Sync + 'static,
    {
        let binder: Binder = Box::new(move |call| Ok(Arc::new(bind(call)?)));
        // SAFETY: the builder lives until it has been registered, and the callbacks expect this user data.
        unsafe {
            let function = get!(duckdb_v2_table_function_create(self.factory.handle))?;
            let _owned = Owned::new(function, sys::duckdb_v2_table_function_destroy);
            call!(duckdb_v2_table_function_set_name(
                function,
                &(&signature.name).into()
            ))?;
            let parameters = get!(duckdb_v2_table_function_get_signature(function))?;
            signature.declare(
                self.factory,
                parameters,
                get!(duckdb_v2_table_function_get_docs(function))?,
            )?;
            let registered = Registered {
                name: signature.name,
                inner: binder,
            };
            call!(duckdb_v2_table_function_set_user_data(
                function,
                &mut opaque(registered)
            ))?;
            call!(duckdb_v2_table_function_set_bind_callback(
                function,
                Some(bind_work)
            ))?;
            call!(duckdb_v2_table_function_set_init_global_callback(
                function,
                Some(start_scan)
            ))?;
            call!(duckdb_v2_table_function_set_exec_callback(
                function,
                Some(beat)
            ))?;
            call!(duckdb_v2_table_function_set_progress_callback(
                function,
                Some(show_progress)
            ))?;
            call!(duckdb_v2_extension_register_table_function(
                self.extension,
                function
            ))
        }
    }
}

unsafe extern "C" fn bind_work(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_table_function_bind_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback, and DuckDB copies the name and the type.
    unsafe {
        let user_data = get!(duckdb_v2_function_bind_get_user_data(info));
        guard(slot, Stage::Binding, user_data, |binder: &Binder| {
            let bind = Bind::new(info, context)?;
            let column = bind.factory.plain(TypeId::Boolean)?;
            call!(duckdb_v2_table_function_bind_add_result_column(
                result,
                &"heartbeat".into(),
                column.handle()
            ))?;
            call!(duckdb_v2_function_bind_set_bind_data(
                info,
                &mut opaque(binder(&bind)?)
            ))
        });
    }
}

unsafe extern "C" fn start_scan(
    info: sys::duckdb_v2_table_function_init_global_info_handle,
    _: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handle is live during the callback.
    unsafe {
        let user_data = get!(duckdb_v2_table_function_init_global_get_user_data(info));
        guard(slot, Stage::Running, user_data, |_: &Binder| {
            call!(duckdb_v2_table_function_init_global_set_max_threads(
                info, 1
            ))?;
            call!(duckdb_v2_table_function_init_global_set_global_state(
                info,
                &mut opaque(Scan::default())
            ))
        });
    }
}

unsafe extern "C" fn beat(
    info: sys::duckdb_v2_table_function_exec_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the bind data and the state were set above. `lend` returns only when nobody has the factory any more.
    unsafe {
        let user_data = get!(duckdb_v2_table_function_exec_get_user_data(info));
        guard(slot, Stage::Running, user_data, |_: &Binder| {
            let work = &*get!(duckdb_v2_table_function_exec_get_bind_data(info))?.cast::<Work>();
            let scan = &*get!(duckdb_v2_table_function_exec_get_global_state(info))?.cast::<Scan>();
            if scan.wait(work, Factory::of_context(context)?)? {
                let chunk = get!(duckdb_v2_table_function_exec_get_output_chunk(info))?;
                Output::reserve(get!(duckdb_v2_data_chunk_get_vector(chunk, 0))?, 0, 1)?
                    .values::<u8>()?
                    .fill(1);
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn show_progress(
    info: sys::duckdb_v2_table_function_progress_info_handle,
    _: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the state was set above, and only its atomics are read.
    unsafe {
        let user_data = get!(duckdb_v2_table_function_progress_get_user_data(info));
        guard(slot, Stage::Running, user_data, |_: &Binder| {
            let lease = &(*get!(duckdb_v2_table_function_progress_get_global_state(info))?
                .cast::<Scan>())
            .lease;
            let share =
                lease.done.load(Relaxed) as f64 / lease.expected.load(Relaxed).max(1) as f64;
            call!(duckdb_v2_table_function_progress_set_progress(
                info,
                share.min(1.0)
            ))
        });
    }
}
