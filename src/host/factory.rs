//! Makes SQL types.

use std::marker::PhantomData;
use std::ptr::null;

use super::ffi::sys;
use super::{Result, Type, TypeId, Value};

/// Makes types and values during one callback.
#[derive(Clone, Copy)]
pub struct Factory<'a> {
    pub(super) handle: sys::duckdb_v2_factory_handle,
    pub(super) context: sys::duckdb_v2_context_handle,
    callback: PhantomData<&'a ()>,
}

// SAFETY: DuckDB's own threads share a query's context in the same way, and the lifetime keeps it within its callback.
unsafe impl Send for Factory<'_> {}
// SAFETY: as above.
unsafe impl Sync for Factory<'_> {}

impl Factory<'_> {
    /// # Safety
    /// The factory must not outlive the callback that was given `context`.
    pub(super) unsafe fn of_context(context: sys::duckdb_v2_context_handle) -> Result<Self> {
        Ok(Self {
            // SAFETY: promised by the caller.
            handle: unsafe { get!(duckdb_v2_context_get_factory(context)) }?,
            context,
            callback: PhantomData,
        })
    }

    fn build(self, id: TypeId, names: &[sys::duckdb_v2_str], parameters: &[Value]) -> Result<Type> {
        let names = if names.is_empty() {
            null()
        } else {
            names.as_ptr()
        };
        let values: Vec<_> = parameters.iter().map(Value::handle).collect();
        let count = values.len() as u64;
        // SAFETY: callers give no names or one per value, and the new type is ours.
        unsafe {
            Type::own(get!(duckdb_v2_factory_create_type_from_id(
                self.handle,
                id.raw(),
                names,
                values.as_ptr(),
                count
            ))?)
        }
    }

    /// A type that takes no parameters.
    pub fn plain(self, id: TypeId) -> Result<Type> {
        // By its id, a GEOMETRY has to be given a reference system.
        if id == TypeId::Geometry {
            self.parse("GEOMETRY")
        } else {
            self.build(id, &[], &[])
        }
    }

    /// The LIST type with this element.
    pub fn list(self, element: &Type) -> Result<Type> {
        self.build(TypeId::List, &[], &[Value::of_type(self, element)?])
    }

    /// The ARRAY type with `len` such elements.
    pub fn array(self, element: &Type, len: usize) -> Result<Type> {
        self.build(
            TypeId::Array,
            &[],
            &[
                Value::of_type(self, element)?,
                Value::of_integer(self, len as i32)?,
            ],
        )
    }

    /// A STRUCT of plain types.
    pub fn record(self, fields: &[(&str, TypeId)]) -> Result<Type> {
        let names: Vec<_> = fields.iter().map(|&(name, _)| name.into()).collect();
        let types = fields
            .iter()
            .map(|&(_, id)| Value::of_type(self, &self.plain(id)?));
        self.build(TypeId::Struct, &names, &types.collect::<Result<Vec<_>>>()?)
    }

    /// A type as SQL spells it, user types included.
    pub fn parse(self, text: &str) -> Result<Type> {
        // SAFETY: the text outlives the call, and the new type is ours.
        unsafe {
            Type::own(get!(duckdb_v2_factory_create_type_from_text(
                self.handle,
                &text.into()
            ))?)
        }
    }

    /// The type that DuckDB would cast all of these to.
    pub fn common(self, types: &[Type]) -> Result<Type> {
        let handles: Vec<_> = types.iter().map(Type::handle).collect();
        // SAFETY: the handles are live, and the new type is ours.
        unsafe {
            Type::own(get!(duckdb_v2_factory_create_common_type(
                self.handle,
                handles.as_ptr(),
                types.len() as u64
            ))?)
        }
    }
}
