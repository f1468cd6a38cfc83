//! What is known of a call before any row is read.

use std::ptr::null_mut;

use super::ffi::{borrow_bytes, sys};
use super::signature::OMITTED_TYPE;
use super::{Error, Factory, Result, Type, TypeId, Value};
use crate::error::Cause;

/// Arguments stand in the order of the signature, however the caller named them, with defaults filled in.
pub struct Bind<'a> {
    info: sys::duckdb_v2_function_bind_info_handle,
    pub factory: Factory<'a>,
    pub types: Vec<Type>,
}

impl Bind<'_> {
    /// # Safety
    /// The result must not outlive the bind callback that was given these handles.
    pub(super) unsafe fn new(
        info: sys::duckdb_v2_function_bind_info_handle,
        context: sys::duckdb_v2_context_handle,
    ) -> Result<Self> {
        let (mut fixed, mut repeated) = (0, 0);
        // SAFETY: unwanted counts may be null; the indices are below the count, and each type is ours.
        unsafe {
            call!(duckdb_v2_function_bind_get_arg_count(
                info,
                &mut fixed,
                &mut repeated,
                null_mut(),
                null_mut()
            ))?;
            let type_of =
                |index| Type::own(get!(duckdb_v2_function_bind_get_arg_type(info, index))?);
            let types = (0..fixed + repeated)
                .map(type_of)
                .collect::<Result<Vec<_>>>()?;
            if types
                .iter()
                .any(|logical_type| logical_type.id() == TypeId::Unknown)
            {
                return Err(Error::with_cause(
                    Cause::Unresolved,
                    "a parameter has no value yet",
                ));
            }
            Ok(Self {
                info,
                factory: Factory::of_context(context)?,
                types,
            })
        }
    }

    /// Each argument's type, or `None` where the call leaves out an omissible one.
    pub fn given_types(&self) -> Result<Vec<Option<&Type>>> {
        let omitted = self.factory.parse(OMITTED_TYPE)?;
        Ok(self
            .types
            .iter()
            .map(|logical_type| Some(logical_type).filter(|&logical_type| *logical_type != omitted))
            .collect())
    }

    /// The parameter's name; empty for a repeated one.
    pub fn name(&self, index: usize) -> Result<String> {
        // SAFETY: DuckDB checks the index, and the name is copied during the callback.
        let name = unsafe {
            borrow_bytes(get!(duckdb_v2_function_bind_get_arg_name(
                self.info,
                index as u64
            ))?)
        };
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    fn evaluate(&self, index: usize) -> Result<Value> {
        // SAFETY: DuckDB checks the index, and the value is ours.
        unsafe {
            Ok(Value::own(get!(duckdb_v2_function_bind_get_arg_value(
                self.info,
                index as u64
            ))?))
        }
    }

    /// An argument that has to be a constant.
    pub fn constant(&self, index: usize) -> Result<Value> {
        match self.evaluate(index) {
            Err(error) if error.cause == Cause::Binder => crate::bail!(
                "{} must be a constant, not a column or subquery; pass a literal, a parameter or getvariable(...)",
                self.name(index)?
            ),
            result => result,
        }
    }

    /// An argument's value if it is known already. One that fails to evaluate is left to fail with its rows.
    pub fn try_constant(&self, index: usize) -> Result<Option<Value>> {
        match self.evaluate(index) {
            Err(error) if error.cause == Cause::Unresolved => Err(error),
            result => Ok(result.ok()),
        }
    }

    /// An argument that has to be a constant integer.
    pub fn integer(&self, index: usize) -> Result<i128> {
        let value = self.constant(index)?;
        if value.is_null() || !self.types[index].id().is_integer() {
            crate::bail!(
                "{} is {value} ({}); pass an integer",
                self.name(index)?,
                self.types[index]
            );
        }
        value.integer()
    }
}
