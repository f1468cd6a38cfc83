//! Query pragmas: a statement that stands for several others, which DuckDB runs in one transaction.

use super::ffi::{ErrorSlot, Owned, Registered, Stage, guard, opaque, sys};
use super::{Bind, Registry, Result, Signature};

/// Writes the statements. Only the last may return rows.
type Expand = Box<dyn Fn(&Bind) -> Result<Vec<String>> + Send + Sync>;

impl Registry<'_> {
    /// `expand` runs each time that the pragma is prepared or executed. All its arguments are constants.
    pub fn pragma(
        &self,
        signature: Signature,
        expand: impl Fn(&Bind) -> Result<Vec<String>> + Send + Sync + 'static,
    ) -> Result<()> {
        let expand: Expand = Box::new(expand);
        // SAFETY: the builder lives until it has been registered, and the callback expects this user data.
        unsafe {
            let function = get!(duckdb_v2_pragma_function_create(self.factory.handle))?;
            let _owned = Owned::new(function, sys::duckdb_v2_pragma_function_destroy);
            call!(duckdb_v2_pragma_function_set_name(
                function,
                &(&signature.name).into()
            ))?;
            let parameters = get!(duckdb_v2_pragma_function_get_signature(function))?;
            signature.declare(
                self.factory,
                parameters,
                get!(duckdb_v2_pragma_function_get_docs(function))?,
            )?;
            let registered = Registered {
                name: signature.name,
                inner: expand,
            };
            call!(duckdb_v2_pragma_function_set_user_data(
                function,
                &mut opaque(registered)
            ))?;
            call!(duckdb_v2_pragma_function_set_query_callback(
                function,
                Some(query)
            ))?;
            call!(duckdb_v2_extension_register_pragma_function(
                self.extension,
                function
            ))
        }
    }
}

unsafe extern "C" fn query(
    info: sys::duckdb_v2_function_bind_info_handle,
    result: sys::duckdb_v2_pragma_function_query_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback, and DuckDB copies the text.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_function_bind_get_user_data(info)),
            |expand: &Expand| {
                let statements = expand(&Bind::new(info, context)?)?.join(";\n");
                call!(duckdb_v2_pragma_function_query_set_query(
                    result,
                    &(&statements).into()
                ))
            },
        );
    }
}
