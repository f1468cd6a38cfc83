//! A scalar function that gives a list of structs, registered again as a table function that gives its rows.

use std::sync::Arc;

use super::ffi::{ErrorSlot, Owned, Registered, Stage, guard, opaque, sys};
use super::scalar::{Binder, run};
use super::{Batch, Bind, Output, Plan, Registry, Result, Signature};
use crate::curve::Width;
use crate::with_word;

/// The whole result: for each column, the size of a value and the stored bits of all rows.
struct Table {
    len: usize,
    columns: Vec<(Width, Vec<u8>)>,
}

impl Registry<'_> {
    /// The plan's result is a list of structs whose fields are numbers and never NULL. A NULL list gives no rows.
    pub fn list_and_table(
        &self,
        signature: Signature,
        bind: impl Fn(&Bind) -> Result<Plan> + Send + Sync + 'static,
    ) -> Result<()> {
        let binder: Binder = Arc::new(bind);
        self.shared_scalar(&signature, binder.clone())?;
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
                Some(bind_table)
            ))?;
            call!(duckdb_v2_table_function_set_init_global_callback(
                function,
                Some(start_scan)
            ))?;
            call!(duckdb_v2_table_function_set_exec_callback(
                function,
                Some(scan)
            ))?;
            call!(duckdb_v2_extension_register_table_function(
                self.extension,
                function
            ))
        }
    }
}

/// Runs the plan on the one row of constants. Doing so at bind tells the optimiser the exact number of rows.
fn evaluate(bind: &Bind, plan: &Plan) -> Result<Table> {
    // SAFETY: each batch has one row, in vectors that `storage` keeps until the table has been copied out.
    unsafe {
        let storage = Batch::new(Vec::new(), 1, Some(bind.factory));
        let arguments = bind.types.iter().enumerate().map(|(index, logical_type)| {
            let vector = storage.scratch_vector(logical_type)?;
            call!(duckdb_v2_vector_make_constant(
                vector,
                bind.constant(index)?.handle(),
                1
            ))
            .map(|()| vector)
        });
        let batch = Batch::new(arguments.collect::<Result<_>>()?, 1, Some(bind.factory));
        let result = storage.scratch_vector(&plan.result)?;
        run(&mut (plan.new_worker)(), &batch, result)?;
        let result = Batch::new(vec![result], 1, None);
        let Some(rows) = result.arg(0)?.list(0)? else {
            return Ok(Table {
                len: 0,
                columns: Vec::new(),
            });
        };
        let columns = rows.fields()?.into_iter().map(|field| {
            let width = field.sql_type().width()?.expect("fields are numbers");
            Ok((
                width,
                with_word!(width, W => bytemuck::cast_slice(&field.values::<W>()?).to_vec()),
            ))
        });
        Ok(Table {
            len: rows.len(),
            columns: columns.collect::<Result<_>>()?,
        })
    }
}

unsafe extern "C" fn bind_table(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_table_function_bind_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback, and DuckDB copies the names and types.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_function_bind_get_user_data(info)),
            |binder: &Binder| {
                let bind = Bind::new(info, context)?;
                let plan = binder(&bind)?;
                for (name, logical_type) in plan.result.element()?.fields()? {
                    call!(duckdb_v2_table_function_bind_add_result_column(
                        result,
                        &(&name).into(),
                        logical_type.handle()
                    ))?;
                }
                let table = evaluate(&bind, &plan)?;
                call!(duckdb_v2_table_function_bind_set_cardinality(
                    result,
                    table.len as u64,
                    true
                ))?;
                call!(duckdb_v2_function_bind_set_bind_data(
                    info,
                    &mut opaque(table)
                ))
            },
        );
    }
}

unsafe extern "C" fn start_scan(
    info: sys::duckdb_v2_table_function_init_global_info_handle,
    _: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handle is live during the callback.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_table_function_init_global_get_user_data(info)),
            |_: &Binder| {
                call!(duckdb_v2_table_function_init_global_set_max_threads(
                    info, 1
                ))?;
                call!(duckdb_v2_table_function_init_global_set_global_state(
                    info,
                    &mut opaque(0usize)
                ))
            },
        );
    }
}

unsafe extern "C" fn scan(
    info: sys::duckdb_v2_table_function_exec_info_handle,
    _: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the bind data and the count of rows sent were set above; one thread scans, into a chunk of its own.
    unsafe {
        guard(
            slot,
            Stage::Running,
            get!(duckdb_v2_table_function_exec_get_user_data(info)),
            |_: &Binder| {
                let table =
                    &*get!(duckdb_v2_table_function_exec_get_bind_data(info))?.cast::<Table>();
                let sent = &mut *get!(duckdb_v2_table_function_exec_get_global_state(info))?
                    .cast::<usize>();
                let chunk = get!(duckdb_v2_table_function_exec_get_output_chunk(info))?;
                let len = (table.len - *sent)
                    .min(get!(duckdb_v2_data_chunk_get_capacity(chunk))? as usize);
                for (index, (width, bytes)) in table.columns.iter().enumerate() {
                    let output = Output::reserve(
                        get!(duckdb_v2_data_chunk_get_vector(chunk, index as u64))?,
                        0,
                        len,
                    )?;
                    let slots: &mut [u8] =
                        with_word!(width, W => bytemuck::cast_slice_mut(output.values::<W>()?));
                    slots.copy_from_slice(&bytes[*sent * width.bytes()..][..slots.len()]);
                }
                *sent += len;
                Ok(())
            },
        );
    }
}
