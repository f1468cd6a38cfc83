//! Single SQL values: constants at bind, defaults and type parameters.

use std::fmt;

use super::ffi::{Owned, borrow_bytes, read_text, sys};
use super::{Factory, Result, Type};

/// One SQL value of any type.
pub struct Value(Owned<sys::_duckdb_v2_value>);

impl Value {
    /// # Safety
    /// The caller owns `handle`.
    pub(super) unsafe fn own(handle: sys::duckdb_v2_value_handle) -> Self {
        // SAFETY: promised by the caller.
        Self(unsafe { Owned::new(handle, sys::duckdb_v2_value_destroy) })
    }

    /// Valid as long as `self` is.
    pub(super) fn handle(&self) -> sys::duckdb_v2_value_handle {
        self.0.handle
    }

    /// An INTEGER.
    pub(super) fn of_integer(factory: Factory, integer: i32) -> Result<Self> {
        // SAFETY: the factory is live, and the new value is ours.
        unsafe {
            Ok(Self::own(get!(duckdb_v2_value_create_int(
                factory.handle,
                integer
            ))?))
        }
    }

    /// A type as a value, to be the parameter of another type.
    pub(super) fn of_type(factory: Factory, logical_type: &Type) -> Result<Self> {
        // SAFETY: both handles are live, and the new value is ours.
        unsafe {
            Ok(Self::own(get!(duckdb_v2_value_create_type(
                factory.handle,
                logical_type.handle()
            ))?))
        }
    }

    /// A NULL of this type.
    pub(super) fn null(factory: Factory, logical_type: &Type) -> Result<Self> {
        // SAFETY: both handles are live, and the new value is ours.
        unsafe {
            Ok(Self::own(get!(duckdb_v2_value_create_null(
                factory.handle,
                logical_type.handle()
            ))?))
        }
    }

    /// Undoes [`Self::of_type`].
    pub(super) fn as_type(&self) -> Result<Type> {
        // SAFETY: DuckDB checks that the value is a type, and the copy is ours.
        unsafe { Type::own(get!(duckdb_v2_value_get_type(self.handle()))?) }
    }

    /// Whether it is NULL.
    pub fn is_null(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe { get!(duckdb_v2_value_is_null(self.handle())) }.unwrap_or(true)
    }

    /// Casts if need be, as do [`Self::double`] and [`Self::boolean`].
    pub fn integer(&self) -> Result<i128> {
        // SAFETY: the handle is live.
        let halves: sys::duckdb_v2_hugeint_t =
            unsafe { get!(duckdb_v2_value_get_hugeint(self.handle())) }?;
        Ok(i128::from(halves.upper) << 64 | i128::from(halves.lower))
    }

    /// The value cast to DOUBLE.
    pub fn double(&self) -> Result<f64> {
        // SAFETY: the handle is live.
        unsafe { get!(duckdb_v2_value_get_double(self.handle())) }
    }

    /// The value cast to BOOLEAN.
    pub fn boolean(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        unsafe { get!(duckdb_v2_value_get_bool(self.handle())) }
    }

    /// The bytes of a BLOB.
    pub fn blob(&self) -> Result<Vec<u8>> {
        // SAFETY: DuckDB checks the type, and the bytes are copied while the value lives.
        Ok(unsafe { borrow_bytes(get!(duckdb_v2_value_get_blob(self.handle()))?) }.into())
    }

    /// The number of its [`Self::children`].
    pub fn child_count(&self) -> Result<usize> {
        // SAFETY: the handle is live.
        Ok(unsafe { get!(duckdb_v2_value_get_child_count(self.handle())) }? as usize)
    }

    /// The elements of a list or array, or the fields of a STRUCT; none for NULL.
    pub fn children(&self) -> Result<Vec<Self>> {
        // SAFETY: the indices are below the count, and each copy is ours.
        let child = |index| unsafe {
            Ok(Self::own(get!(duckdb_v2_value_get_child(
                self.handle(),
                index
            ))?))
        };
        (0..self.child_count()? as u64).map(child).collect()
    }
}

/// The value cast to VARCHAR, or `NULL`.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the handle is live, and `read_text` passes a buffer with its size.
        let text = read_text(|buffer, size| unsafe {
            get!(duckdb_v2_value_to_string(self.handle(), buffer, size))
        });
        formatter.write_str(&text.map_err(|_| fmt::Error)?)
    }
}
