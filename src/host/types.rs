//! SQL types.

use std::fmt;

use super::ffi::{Owned, borrow_bytes, read_text, sys};
use super::{Result, TypeId, Value};
use crate::curve::Width;

/// A SQL type; cheap to clone.
#[derive(Clone)]
pub struct Type {
    owned: std::sync::Arc<TypeHandle>,
    id: TypeId,
}

struct TypeHandle(Owned<sys::_duckdb_v2_logical_type>);

// SAFETY: a logical type never changes, and DuckDB counts its references atomically.
unsafe impl Send for TypeHandle {}
// SAFETY: as above.
unsafe impl Sync for TypeHandle {}

impl Type {
    /// # Safety
    /// The caller owns `handle`.
    pub(super) unsafe fn own(handle: sys::duckdb_v2_logical_type_handle) -> Result<Self> {
        // DuckDB has more ids than the bindings' enum, so the id is read as a number.
        let mut raw = 0u32;
        // SAFETY: the handle is live, and the enum is 32 bits wide.
        unsafe {
            let owned = TypeHandle(Owned::new(handle, sys::duckdb_v2_logical_type_destroy)).into();
            call!(duckdb_v2_logical_type_get_id(handle, (&raw mut raw).cast()))?;
            Ok(Self {
                owned,
                id: TypeId::from_raw(raw),
            })
        }
    }

    /// Valid as long as `self` is.
    pub(super) fn handle(&self) -> sys::duckdb_v2_logical_type_handle {
        self.owned.0.handle
    }

    /// Its kind.
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// The labels of an ENUM, or the fields of a STRUCT or tuple.
    pub fn member_count(&self) -> Result<usize> {
        // SAFETY: the handle is live.
        Ok(unsafe { get!(duckdb_v2_logical_type_get_param_count(self.handle())) }? as usize)
    }

    fn parameter(&self, index: usize) -> Result<(String, Value)> {
        let mut name = sys::duckdb_v2_str::default();
        // SAFETY: DuckDB checks the index; the name is copied while the type lives, and the value is ours.
        unsafe {
            let value = Value::own(get!(duckdb_v2_logical_type_get_param(
                self.handle(),
                index as u64,
                &mut name
            ))?);
            Ok((
                String::from_utf8_lossy(borrow_bytes(name)).into_owned(),
                value,
            ))
        }
    }

    /// The element type of a list or array.
    pub fn element(&self) -> Result<Self> {
        self.parameter(0)?.1.as_type()
    }

    /// The length of an ARRAY.
    pub fn array_len(&self) -> Result<usize> {
        Ok(self.parameter(1)?.1.integer()? as usize)
    }

    /// The names and types of a STRUCT's fields; a tuple's names are empty.
    pub fn fields(&self) -> Result<Vec<(String, Self)>> {
        let field = |index| {
            self.parameter(index)
                .and_then(|(name, value)| Ok((name, value.as_type()?)))
        };
        (0..self.member_count()?).map(field).collect()
    }

    /// The labels of an ENUM.
    pub fn labels(&self) -> Result<Vec<String>> {
        (0..self.member_count()?)
            .map(|index| Ok(self.parameter(index)?.1.to_string()))
            .collect()
    }

    /// A DECIMAL's digits in all, and after the point.
    pub fn decimal_digits(&self) -> Result<(u32, u32)> {
        Ok((
            self.parameter(0)?.1.integer()? as u32,
            self.parameter(1)?.1.integer()? as u32,
        ))
    }

    /// The size of a value, for types that are stored as one number.
    pub fn width(&self) -> Result<Option<Width>> {
        use TypeId::*;
        Ok(Some(match self.id {
            Boolean | TinyInt | UTinyInt => Width::U8,
            SmallInt | USmallInt => Width::U16,
            Null | Integer | UInteger | Float | Date => Width::U32,
            BigInt | UBigInt | Double | Time | TimeNs => Width::U64,
            TimestampS | TimestampMs | Timestamp | TimestampNs | TimestampTz | TimestampTzNs => {
                Width::U64
            }
            HugeInt | UHugeInt | Uuid => Width::U128,
            Decimal => match self.decimal_digits()?.0 {
                ..=4 => Width::U16,
                5..=9 => Width::U32,
                10..=18 => Width::U64,
                _ => Width::U128,
            },
            // DuckDB widens an ENUM when the number of labels, not the last index, passes a word's maximum.
            Enum => Width::holding(self.member_count()?.bit_width()),
            _ => return Ok(None),
        }))
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both handles are live.
        unsafe {
            get!(duckdb_v2_logical_type_is_equal(
                self.handle(),
                other.handle()
            ))
        }
        .unwrap_or(false)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the handle is live, and `read_text` passes a buffer with its size.
        let text = read_text(|buffer, size| unsafe {
            get!(duckdb_v2_logical_type_to_text(self.handle(), buffer, size))
        });
        formatter.write_str(&text.map_err(|_| fmt::Error)?)
    }
}
