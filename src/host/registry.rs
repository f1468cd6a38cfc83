//! The registry that functions are added to while DuckDB loads the extension.

use super::ffi::sys::{self, DUCKDB_V2_MACRO_FUNCTION_TYPE as MacroKind};
use super::ffi::{Owned, Stage, guard_named};
use super::{Factory, Result, Signature};

/// The version of the C API, which is not that of DuckDB.
const API_VERSION: &str = "v2.0.0";

/// Takes the functions of the extension while it loads.
pub struct Registry<'a> {
    pub(super) extension: sys::duckdb_v2_extension_handle,
    pub(super) factory: Factory<'a>,
}

/// What DuckDB hands to an extension's entry point.
pub type ExtensionInput = sys::duckdb_v2_extension_input;

/// Connects to DuckDB's API, and lets `register` add the extension's functions.
///
/// # Safety
/// `input` is what DuckDB gave the entry point, which has not returned yet.
pub unsafe fn load(input: &ExtensionInput, register: fn(&Registry) -> Result<()>) {
    // SAFETY: the handles in `input` are live until we return. If DuckDB refuses its API, it reports that itself.
    unsafe {
        if sys::duckdb_rs_extension_api_v2_init(input, API_VERSION) == Ok(true) {
            guard_named(input.err, Stage::Running, "lindel", || {
                register(&Registry {
                    extension: input.extension,
                    factory: Factory::of_context(input.context)?,
                })
            });
        }
    }
}

impl Registry<'_> {
    /// A function whose body is one SELECT.
    pub fn table_macro(&self, signature: Signature, body: &str) -> Result<()> {
        // SAFETY: the builder lives until it has been registered, and DuckDB copies the texts.
        unsafe {
            let kind = MacroKind::DUCKDB_V2_MACRO_FUNCTION_TYPE_TABLE;
            let function = get!(duckdb_v2_macro_function_create(self.factory.handle, kind))?;
            let _owned = Owned::new(function, sys::duckdb_v2_macro_function_destroy);
            call!(duckdb_v2_macro_function_set_name(
                function,
                &(&signature.name).into()
            ))?;
            call!(duckdb_v2_macro_function_set_body(function, &body.into()))?;
            let parameters = get!(duckdb_v2_macro_function_get_signature(function))?;
            signature.declare(
                self.factory,
                parameters,
                get!(duckdb_v2_macro_function_get_docs(function))?,
            )?;
            call!(duckdb_v2_extension_register_macro_function(
                self.extension,
                function
            ))
        }
    }
}
