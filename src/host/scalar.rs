//! Scalar functions: the callbacks, and the one driver that runs every batch.

use std::ptr::null_mut;
use std::sync::Arc;

use super::ffi::sys::{
    self, DUCKDB_V2_FUNCTION_PROPERTY_KEY as Key, DUCKDB_V2_FUNCTION_PROPERTY_VALUE as Setting,
};
use super::ffi::{ErrorSlot, Owned, Registered, Stage, bind_data, guard, opaque};
use super::{Batch, Bind, Factory, Output, Registry, Result, Signature, Type, TypeId};

/// Turns a call into its plan.
pub(super) type Binder = Arc<dyn Fn(&Bind) -> Result<Plan> + Send + Sync>;
/// One thread's copy of a plan's work.
pub(super) type Worker = Box<dyn FnMut(&Batch, Output) -> Result<()> + Send>;

/// A bound call: its result type, and the work for each batch.
pub struct Plan {
    pub(super) result: Type,
    pub(super) new_worker: Box<dyn Fn() -> Worker + Send + Sync>,
}

impl Plan {
    /// Each thread runs its own clone of `work`, so what it captures can serve as a cache or as scratch space.
    pub fn new(
        result: Type,
        work: impl FnMut(&Batch, Output) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self {
            result,
            new_worker: Box::new(move || Box::new(work.clone())),
        }
    }

    /// For a call whose result is a VARCHAR that is known at bind, such as the text of a query.
    pub fn constant_text(factory: Factory, text: String) -> Result<Self> {
        Ok(Self::new(
            factory.plain(TypeId::Varchar)?,
            move |batch, mut output| {
                (0..batch.len()).try_for_each(|row| output.set_bytes(row, text.as_bytes()))
            },
        ))
    }
}

/// # Safety
/// Nothing else touches `result` meanwhile.
pub(super) unsafe fn run(
    worker: &mut Worker,
    batch: &Batch,
    result: sys::duckdb_v2_vector_handle,
) -> Result<()> {
    // SAFETY: the first output is gone before the second is made.
    unsafe {
        worker(batch, Output::reserve(result, 0, batch.len())?)?;
        let nulls = batch.nulls();
        if nulls.is_empty() {
            Ok(())
        } else {
            Output::new(result, 0, batch.len())?.mask(&nulls)
        }
    }
}

impl Registry<'_> {
    /// `bind` may run twice for one call, first before DuckDB casts the arguments of typed parameters.
    pub fn scalar(
        &self,
        signature: Signature,
        bind: impl Fn(&Bind) -> Result<Plan> + Send + Sync + 'static,
    ) -> Result<()> {
        self.shared_scalar(&signature, Arc::new(bind))
    }

    /// As [`Self::scalar`], for a binder that serves another function too.
    pub(super) fn shared_scalar(&self, signature: &Signature, binder: Binder) -> Result<()> {
        let stability = match signature.is_volatile {
            true => Setting::DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_VOLATILE,
            // With plain consistency DuckDB accepts an index on the expression, and then fails to maintain it.
            false => Setting::DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_CONSISTENT_WITHIN_QUERY,
        };
        let properties = [
            (Key::DUCKDB_V2_FUNCTION_PROPERTY_STABILITY, stability),
            // Otherwise a NULL literal skips binding, and the result has no type.
            (
                Key::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING,
                Setting::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING_SPECIAL,
            ),
        ];
        // SAFETY: the builder lives until it has been registered, and the callbacks expect this user data.
        unsafe {
            let function = get!(duckdb_v2_scalar_function_create(self.factory.handle))?;
            let _owned = Owned::new(function, sys::duckdb_v2_scalar_function_destroy);
            call!(duckdb_v2_scalar_function_set_name(
                function,
                &(&signature.name).into()
            ))?;
            let parameters = get!(duckdb_v2_scalar_function_get_signature(function))?;
            signature.declare(
                self.factory,
                parameters,
                get!(duckdb_v2_scalar_function_get_docs(function))?,
            )?;
            signature.declare_result(self.factory, parameters)?;
            for (key, setting) in properties {
                call!(duckdb_v2_scalar_function_set_property(
                    function, key, setting
                ))?;
            }
            let registered = Registered {
                name: signature.name.clone(),
                inner: binder,
            };
            call!(duckdb_v2_scalar_function_set_user_data(
                function,
                &mut opaque(registered)
            ))?;
            if !signature.has_fixed_result() {
                call!(duckdb_v2_scalar_function_set_resolve_types_callback(
                    function,
                    Some(resolve_types)
                ))?;
            }
            call!(duckdb_v2_scalar_function_set_bind_callback(
                function,
                Some(bind)
            ))?;
            call!(duckdb_v2_scalar_function_set_init_callback(
                function,
                Some(init)
            ))?;
            call!(duckdb_v2_scalar_function_set_exec_callback(
                function,
                Some(execute)
            ))?;
            call!(duckdb_v2_extension_register_scalar_function(
                self.extension,
                function
            ))
        }
    }
}

unsafe extern "C" fn resolve_types(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_scalar_function_resolve_types_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback, and DuckDB copies the type.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_function_bind_get_user_data(info)),
            |binder: &Binder| {
                let plan = binder(&Bind::new(info, context)?)?;
                call!(duckdb_v2_scalar_function_resolve_types_set_return_type(
                    result,
                    plan.result.handle()
                ))
            },
        );
    }
}

unsafe extern "C" fn bind(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_scalar_function_bind_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_function_bind_get_user_data(info)),
            |binder: &Binder| {
                let plan = binder(&Bind::new(info, context)?)?;
                call!(duckdb_v2_scalar_function_bind_set_bind_data(
                    result,
                    &mut bind_data(plan)
                ))
            },
        );
    }
}

unsafe extern "C" fn init(
    info: sys::duckdb_v2_scalar_function_init_info_handle,
    _: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the bind data is the plan that `bind` set.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_scalar_function_init_get_user_data(info)),
            |_: &Binder| {
                let plan =
                    &*get!(duckdb_v2_scalar_function_init_get_bind_data(info))?.cast::<Plan>();
                call!(duckdb_v2_scalar_function_init_set_init_data(
                    info,
                    &mut opaque((plan.new_worker)())
                ))
            },
        );
    }
}

unsafe extern "C" fn execute(
    info: sys::duckdb_v2_scalar_function_exec_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the init data is the worker that `init` made for this thread, and the vectors live during the callback.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_scalar_function_exec_get_user_data(info)),
            |_: &Binder| {
                let worker =
                    get!(duckdb_v2_scalar_function_exec_get_init_data(info))?.cast::<Worker>();
                let (mut fixed, mut repeated) = (0, 0);
                call!(duckdb_v2_scalar_function_exec_get_arg_count(
                    info,
                    &mut fixed,
                    &mut repeated,
                    null_mut(),
                    null_mut()
                ))?;
                let arguments = (0..fixed + repeated)
                    .map(|index| get!(duckdb_v2_scalar_function_exec_get_arg(info, index)));
                let len = get!(duckdb_v2_scalar_function_exec_get_row_count(info))? as usize;
                let batch = Batch::new(
                    arguments.collect::<Result<_>>()?,
                    len,
                    Some(Factory::of_context(context)?),
                );
                let worker = worker.as_mut().expect("DuckDB calls init first");
                run(
                    worker,
                    &batch,
                    get!(duckdb_v2_scalar_function_exec_get_result(info))?,
                )
            },
        );
    }
}
