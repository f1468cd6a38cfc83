//! The conventions of the C API: error slots, out-parameters, owned handles and callbacks.

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use libduckdb_sys::v2 as sys;

use crate::error::{Cause, Error, Result};

/// What a call of the C API returns.
pub type Code = sys::DUCKDB_V2_ERROR;
/// Where a call or a callback leaves its error.
pub type ErrorSlot = *mut sys::duckdb_v2_error_info_handle;

/// Calls a C API function, supplying its last argument, the error slot.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut error = std::ptr::null_mut();
        let code = $crate::host::ffi::sys::$function($($argument,)* &mut error);
        $crate::host::ffi::check(code, error)
    }};
}

/// Like `call!`, for a function whose result comes back through the argument before the error slot.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        call!($function($($argument,)* &mut result)).map(|()| result)
    }};
}

/// # Safety
/// `error` is null or a handle that the caller owns.
pub unsafe fn check(code: Code, mut error: sys::duckdb_v2_error_info_handle) -> Result<()> {
    if code == Code::DUCKDB_V2_ERROR_NONE {
        return Ok(());
    }
    let mut text = sys::duckdb_v2_str::default();
    // SAFETY: both calls accept a null handle, and the text is copied before its owner is destroyed.
    unsafe {
        sys::duckdb_v2_error_info_get_raw_text(error, &mut text);
        let message = String::from_utf8_lossy(borrow_bytes(text)).into_owned();
        sys::duckdb_v2_error_info_destroy(&mut error);
        let cause = match code {
            Code::DUCKDB_V2_ERROR_QUERY_BINDER => Cause::Binder,
            Code::DUCKDB_V2_ERROR_QUERY_PARAMETER_NOT_RESOLVED => Cause::Unresolved,
            Code::DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY => Cause::OutOfMemory,
            Code::DUCKDB_V2_ERROR_RUNTIME_INTERRUPT => Cause::Interrupt,
            _ => Cause::Other,
        };
        Err(Error::with_cause(cause, message))
    }
}

/// # Safety
/// `text` stays valid for `'a`.
pub unsafe fn borrow_bytes<'a>(text: sys::duckdb_v2_str) -> &'a [u8] {
    if text.len == 0 {
        &[]
    } else {
        // SAFETY: DuckDB gives a null pointer only with a length of zero.
        unsafe { std::slice::from_raw_parts(text.ptr.cast(), text.len as usize) }
    }
}

/// Runs a function that reports the length of its text first and fills a buffer second.
pub fn read_text(fill: impl Fn(*mut c_char, u64) -> Result<u64>) -> Result<String> {
    let length = fill(std::ptr::null_mut(), 0)?;
    let mut buffer = vec![0u8; length as usize + 1];
    fill(buffer.as_mut_ptr().cast(), length + 1)?;
    Ok(String::from_utf8_lossy(&buffer[..length as usize]).into_owned())
}

/// A handle that frees itself.
pub struct Owned<T> {
    pub handle: *mut T,
    destroy: unsafe extern "C" fn(*mut *mut T) -> Code,
}

impl<T> Owned<T> {
    /// # Safety
    /// The caller owns `handle`, and `destroy` is its destructor.
    pub unsafe fn new(handle: *mut T, destroy: unsafe extern "C" fn(*mut *mut T) -> Code) -> Self {
        Self { handle, destroy }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.destroy)(&mut self.handle) };
    }
}

/// Hands `value` to DuckDB, which drops it when done.
pub fn opaque<T: Send>(value: T) -> sys::duckdb_v2_opaque {
    unsafe extern "C" fn destroy<T>(pointer: *mut c_void) {
        // SAFETY: DuckDB passes back the pointer made below, once.
        drop(unsafe { Box::from_raw(pointer.cast::<T>()) });
    }
    sys::duckdb_v2_opaque {
        ptr: Box::into_raw(Box::new(value)).cast(),
        destroy: Some(destroy::<T>),
        equals: None,
    }
}

/// Like [`opaque`], for a scalar or aggregate call. DuckDB compares the function and its arguments itself, and they
/// decide the plan, so any two plans that it asks about are equal.
pub fn bind_data<T: Send + Sync>(plan: T) -> sys::duckdb_v2_opaque {
    extern "C" fn equal(_: *mut c_void, _: *mut c_void) -> bool {
        true
    }
    sys::duckdb_v2_opaque {
        equals: Some(equal),
        ..opaque(plan)
    }
}

/// What a function was registered with.
pub struct Registered<T> {
    pub name: String,
    pub inner: T,
}

/// When a callback runs, which decides the kind of its errors.
#[derive(Clone, Copy)]
pub enum Stage {
    Binding,
    Running,
}

/// Wraps every callback: an error or a panic becomes an ordinary SQL error that names the function.
///
/// # Safety
/// `slot` is the callback's error slot, and `user_data` gives the [`Registered<T>`] of its function.
pub unsafe fn guard<T>(
    slot: ErrorSlot,
    stage: Stage,
    user_data: Result<*mut c_void>,
    work: impl FnOnce(&T) -> Result<()>,
) {
    // SAFETY: promised by the caller; the catalog keeps the user data alive.
    unsafe {
        match user_data.map(|data| &*data.cast::<Registered<T>>()) {
            Ok(function) => guard_named(slot, stage, &function.name, || work(&function.inner)),
            Err(error) => guard_named(slot, stage, "lindel", || Err(error)),
        }
    }
}

/// # Safety
/// `slot` is the callback's error slot.
pub unsafe fn guard_named(
    slot: ErrorSlot,
    stage: Stage,
    name: &str,
    work: impl FnOnce() -> Result<()>,
) {
    let panicked = |_| {
        Err(Error::new(
            "a bug in lindel stopped this query; please report it",
        ))
    };
    let Err(error) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) else {
        return;
    };
    // The internal and fatal codes would invalidate the database, so only these pass through.
    let code = match (error.cause, stage) {
        (Cause::Unresolved, _) => Code::DUCKDB_V2_ERROR_QUERY_PARAMETER_NOT_RESOLVED,
        (Cause::OutOfMemory, _) => Code::DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY,
        (Cause::Interrupt, _) => Code::DUCKDB_V2_ERROR_RUNTIME_INTERRUPT,
        (_, Stage::Binding) => Code::DUCKDB_V2_ERROR_QUERY_BINDER,
        (_, Stage::Running) => Code::DUCKDB_V2_ERROR_INPUT_INVALID,
    };
    // The function behind a macro has the macro's name after two underscores.
    let name = error
        .caller
        .as_deref()
        .unwrap_or(name.trim_start_matches('_'));
    // SAFETY: the slot holds a live handle for the whole callback, and DuckDB copies the text.
    unsafe {
        sys::duckdb_v2_error_info_set_code(*slot, code);
        sys::duckdb_v2_error_info_set_text(
            *slot,
            &(&format!("{name}: {}", error.abridged())).into(),
        );
    }
}
