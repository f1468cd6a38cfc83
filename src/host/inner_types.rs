//! The types within a nested type of any kind.

use super::ffi::sys;
use super::{Result, Type, TypeId, Value};

impl Type {
    /// The types of a list's elements, a struct's or a union's members, or a map's keys and values. Others have none.
    pub fn inner_types(&self) -> Result<Vec<Self>> {
        // An ENUM's parameters are its labels, of which there may be millions.
        let count = if self.id() == TypeId::Enum {
            0
        } else {
            self.member_count()?
        };
        let (mut inner, mut name) = (Vec::new(), sys::duckdb_v2_str::default());
        for index in 0..count as u64 {
            // SAFETY: the index is below the count, and the value is ours.
            let parameter = unsafe {
                Value::own(get!(duckdb_v2_logical_type_get_param(
                    self.handle(),
                    index,
                    &mut name
                ))?)
            };
            inner.extend(parameter.as_type().ok());
        }
        Ok(inner)
    }
}
