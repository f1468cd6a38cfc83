//! Aggregate functions, which also serve as window functions.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null_mut;

use super::ffi::sys::{
    self, DUCKDB_V2_FUNCTION_PROPERTY_KEY as Key, DUCKDB_V2_FUNCTION_PROPERTY_VALUE as Setting,
};
use super::ffi::{ErrorSlot, Owned, Registered, Stage, bind_data, guard, opaque};
use super::{Batch, Bind, Output, Registry, Result, Signature, Type};

/// A bound call of an aggregate.
pub trait Aggregate: Send + Sync + Sized + 'static {
    /// Lives in DuckDB's memory, one for each group, so it should be small until it has seen rows.
    type State: Send + Sync;

    /// The call and its result type.
    fn bind(bind: &Bind) -> Result<(Self, Type)>;
    /// The state of a group that has no rows yet.
    fn start(&self) -> Self::State;
    /// Sees NULL rows too.
    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()>;
    /// Adds what `source` has seen to `target`.
    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()>;
    /// Writes one row for each state.
    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()>;
}

/// The state that each row of a batch belongs to.
pub struct States<'a, S> {
    pointers: &'a [*mut S],
    exclusive: PhantomData<&'a mut S>,
}

impl<S> States<'_, S> {
    /// The state of one row's group.
    #[inline]
    pub fn of_row(&mut self, row: usize) -> &mut S {
        // SAFETY: the state was initialised, this thread alone updates it, and `self` lends one at a time.
        unsafe { &mut *self.pointers[row] }
    }

    /// The state and the rows of each run of rows that share one. Without GROUP BY, the batch is one run.
    pub fn for_each_run(
        &mut self,
        mut visit: impl FnMut(&mut S, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (pointers, mut start) = (self.pointers, 0);
        pointers.chunk_by(|a, b| a == b).try_for_each(|run| {
            start += run.len();
            visit(self.of_row(start - 1), start - run.len()..start)
        })
    }
}

impl Registry<'_> {
    /// Registers an aggregate.
    pub fn aggregate<A: Aggregate>(&self, signature: Signature) -> Result<()> {
        const {
            assert!(
                align_of::<A::State>() <= 8,
                "DuckDB aligns states to 8 bytes"
            )
        };
        let nulls = (
            Key::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING,
            Setting::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING_SPECIAL,
        );
        // SAFETY: the builder lives until it has been registered, and the callbacks expect this user data.
        unsafe {
            let function = get!(duckdb_v2_aggregate_function_create(self.factory.handle))?;
            let _owned = Owned::new(function, sys::duckdb_v2_aggregate_function_destroy);
            call!(duckdb_v2_aggregate_function_set_name(
                function,
                &(&signature.name).into()
            ))?;
            let parameters = get!(duckdb_v2_aggregate_function_get_signature(function))?;
            signature.declare(
                self.factory,
                parameters,
                get!(duckdb_v2_aggregate_function_get_docs(function))?,
            )?;
            signature.declare_result(self.factory, parameters)?;
            call!(duckdb_v2_aggregate_function_set_property(
                function, nulls.0, nulls.1
            ))?;
            let registered = Registered {
                name: signature.name,
                inner: (),
            };
            call!(duckdb_v2_aggregate_function_set_user_data(
                function,
                &mut opaque(registered)
            ))?;
            call!(duckdb_v2_aggregate_function_set_bind_callback(
                function,
                Some(bind::<A>)
            ))?;
            call!(duckdb_v2_aggregate_function_set_size_callback(
                function,
                Some(size::<A>)
            ))?;
            call!(duckdb_v2_aggregate_function_set_init_callback(
                function,
                Some(start::<A>)
            ))?;
            call!(duckdb_v2_aggregate_function_set_update_callback(
                function,
                Some(update::<A>)
            ))?;
            call!(duckdb_v2_aggregate_function_set_combine_callback(
                function,
                Some(combine::<A>)
            ))?;
            call!(duckdb_v2_aggregate_function_set_finalize_callback(
                function,
                Some(finish::<A>)
            ))?;
            if std::mem::needs_drop::<A::State>() {
                call!(duckdb_v2_aggregate_function_set_destroy_callback(
                    function,
                    Some(destroy::<A>)
                ))?;
            }
            call!(duckdb_v2_extension_register_aggregate_function(
                self.extension,
                function
            ))
        }
    }
}

/// # Safety
/// `states` points to `count` pointers that stay valid for `'a`.
unsafe fn pointers<'a, A: Aggregate>(states: *mut *mut c_void, count: u64) -> &'a [*mut A::State] {
    if count == 0 {
        &[]
    } else {
        // SAFETY: promised by the caller.
        unsafe { std::slice::from_raw_parts(states.cast(), count as usize) }
    }
}

/// # Safety
/// `data` is the bind data that [`bind`] set.
unsafe fn bound<'a, A>(data: *mut c_void) -> &'a A {
    // SAFETY: promised by the caller.
    unsafe { data.cast::<A>().as_ref() }.expect("DuckDB binds first")
}

unsafe extern "C" fn bind<A: Aggregate>(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_aggregate_function_bind_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback, and DuckDB copies the type.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_function_bind_get_user_data(info)),
            |()| {
                let (aggregate, logical_type) = A::bind(&Bind::new(info, context)?)?;
                call!(duckdb_v2_aggregate_function_bind_set_return_type(
                    result,
                    logical_type.handle()
                ))?;
                call!(duckdb_v2_function_bind_set_bind_data(
                    info,
                    &mut bind_data(aggregate)
                ))
            },
        );
    }
}

unsafe extern "C" fn size<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_size_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handle is live during the callback.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_size_get_user_data(info)),
            |()| {
                call!(duckdb_v2_aggregate_function_size_set_state_size(
                    info,
                    size_of::<A::State>().next_multiple_of(8) as u64
                ))
            },
        );
    }
}

unsafe extern "C" fn start<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_init_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: each pointer is to uninitialised memory of a state's size.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_init_get_user_data(info)),
            |()| {
                let aggregate =
                    bound::<A>(get!(duckdb_v2_aggregate_function_init_get_bind_data(info))?);
                let count = get!(duckdb_v2_aggregate_function_init_get_state_count(info))?;
                for state in pointers::<A>(
                    get!(duckdb_v2_aggregate_function_init_get_states(info))?,
                    count,
                ) {
                    state.write(aggregate.start());
                }
                Ok(())
            },
        );
    }
}

unsafe extern "C" fn update<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_update_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: there is a value in each vector and a state for every row, during the callback.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_update_get_user_data(info)),
            |()| {
                let (mut fixed, mut repeated) = (0, 0);
                call!(duckdb_v2_aggregate_function_update_get_arg_count(
                    info,
                    &mut fixed,
                    &mut repeated,
                    null_mut(),
                    null_mut()
                ))?;
                let arguments = (0..fixed + repeated)
                    .map(|index| get!(duckdb_v2_aggregate_function_update_get_arg(info, index)));
                let len = get!(duckdb_v2_aggregate_function_update_get_row_count(info))?;
                let batch = Batch::new(arguments.collect::<Result<_>>()?, len as usize, None);
                let pointers = pointers::<A>(
                    get!(duckdb_v2_aggregate_function_update_get_states(info))?,
                    len,
                );
                let aggregate = bound::<A>(get!(
                    duckdb_v2_aggregate_function_update_get_bind_data(info)
                )?);
                aggregate.update(
                    &batch,
                    &mut States {
                        pointers,
                        exclusive: PhantomData,
                    },
                )
            },
        );
    }
}

unsafe extern "C" fn combine<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_combine_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: all states are initialised, and a source is never its own target.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_combine_get_user_data(info)),
            |()| {
                let aggregate = bound::<A>(get!(
                    duckdb_v2_aggregate_function_combine_get_bind_data(info)
                )?);
                let count = get!(duckdb_v2_aggregate_function_combine_get_state_count(info))?;
                let sources = pointers::<A>(
                    get!(duckdb_v2_aggregate_function_combine_get_sources(info))?,
                    count,
                );
                let targets = pointers::<A>(
                    get!(duckdb_v2_aggregate_function_combine_get_targets(info))?,
                    count,
                );
                sources
                    .iter()
                    .zip(targets)
                    .try_for_each(|(&source, &target)| aggregate.combine(&*source, &mut *target))
            },
        );
    }
}

unsafe extern "C" fn finish<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_finalize_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: all states are initialised, and the result's rows from the offset on are ours to write.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_finalize_get_user_data(info)),
            |()| {
                let count = get!(duckdb_v2_aggregate_function_finalize_get_state_count(info))?;
                let states = pointers::<A>(
                    get!(duckdb_v2_aggregate_function_finalize_get_states(info))?,
                    count,
                );
                let states: Vec<_> = states.iter().map(|&state| &*state).collect();
                let offset = get!(duckdb_v2_aggregate_function_finalize_get_result_offset(
                    info
                ))? as usize;
                let result = get!(duckdb_v2_aggregate_function_finalize_get_result(info))?;
                let aggregate = bound::<A>(get!(
                    duckdb_v2_aggregate_function_finalize_get_bind_data(info)
                )?);
                aggregate.finish(&states, Output::reserve(result, offset, states.len())?)
            },
        );
    }
}

unsafe extern "C" fn destroy<A: Aggregate>(
    info: sys::duckdb_v2_aggregate_function_destroy_info_handle,
    slot: ErrorSlot,
) {
    // SAFETY: DuckDB destroys each initialised state once.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_aggregate_function_destroy_get_user_data(info)),
            |()| {
                let count = get!(duckdb_v2_aggregate_function_destroy_get_state_count(info))?;
                let states = pointers::<A>(
                    get!(duckdb_v2_aggregate_function_destroy_get_states(info))?,
                    count,
                );
                states.iter().for_each(|state| state.drop_in_place());
                Ok(())
            },
        );
    }
}
