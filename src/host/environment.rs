//! What a callback can learn of its surroundings: settings, and which files there are.

use std::ffi::c_void;

use super::ffi::{ErrorSlot, borrow_bytes, sys};
use super::{Factory, Result, Value};

impl Factory<'_> {
    /// The value of a setting on the caller's connection.
    pub fn setting(self, name: &str) -> Result<Value> {
        let mut value = std::ptr::null_mut();
        // SAFETY: the context is live, and the value is ours.
        unsafe {
            let config = get!(duckdb_v2_context_get_config(self.context))?;
            let _scope = get!(duckdb_v2_config_get_option_value(
                config,
                &name.into(),
                &mut value
            ))?;
            Ok(Value::own(value))
        }
    }

    /// Whether a regular file has this path. A folder or a pipe is none.
    pub fn is_file(self, path: &str) -> Result<bool> {
        // SAFETY: the context is live, and the path outlives the call.
        unsafe {
            get!(duckdb_v2_file_system_path_exists(
                get!(duckdb_v2_context_get_file_system(self.context))?,
                &path.into()
            ))
        }
    }

    /// The paths that match a pattern, in order. A plain path matches the file or pipe that it names.
    pub fn glob(self, pattern: &str) -> Result<Vec<String>> {
        unsafe extern "C" fn add(
            path: *const sys::duckdb_v2_str,
            paths: *mut c_void,
            _: ErrorSlot,
        ) {
            // SAFETY: the path is live during the callback, and `paths` is the vector below.
            unsafe {
                (*paths.cast::<Vec<String>>())
                    .push(String::from_utf8_lossy(borrow_bytes(*path)).into_owned())
            }
        }
        let mut paths: Vec<String> = Vec::new();
        // SAFETY: the context is live, and DuckDB calls back only before it returns.
        unsafe {
            let files = get!(duckdb_v2_context_get_file_system(self.context))?;
            call!(duckdb_v2_file_system_path_glob(
                files,
                &pattern.into(),
                Some(add),
                (&raw mut paths).cast()
            ))?;
        }
        paths.sort_unstable();
        Ok(paths)
    }
}
