//! One value per row of a batch, whatever the layout of the vector behind it.

mod nested;

use std::borrow::Cow;
use std::ptr::null_mut;

use bytemuck::Pod;

use super::ffi::sys::{self, DUCKDB_V2_VECTOR_TYPE as Layout};
use super::nulls::Nulls;
use super::rows::Rows;
use super::{Batch, Result, Type, TypeId, Value};

/// Byte strings of up to this length lie inside their 16-byte entry.
pub(super) const INLINE_BYTES: usize = 12;

/// An argument or a part of one, whatever the layout of its vector.
#[derive(Clone)]
pub struct Column<'a> {
    batch: &'a Batch<'a>,
    vector: sys::duckdb_v2_vector_handle,
    logical_type: Type,
    len: usize,
    /// Each row's index in the vector.
    indices: Rows<'a>,
    /// Each row's position in `data`, past any dictionary.
    positions: Rows<'a>,
    data: *const u8,
    /// Includes the NULLs of the list, array or struct that this is a part of.
    nulls: Nulls,
    nulls_the_result: bool,
}

impl<'a> Column<'a> {
    /// # Safety
    /// `vector` has the batch's rows and outlives it.
    pub(super) unsafe fn argument(
        batch: &'a Batch<'a>,
        vector: sys::duckdb_v2_vector_handle,
        nulls_the_result: bool,
    ) -> Result<Self> {
        // SAFETY: promised by the caller.
        unsafe {
            Self::read(
                batch,
                vector,
                Rows::FLAT,
                batch.len(),
                Nulls::default(),
                nulls_the_result,
            )
        }
    }

    /// # Safety
    /// `vector` outlives the batch and has a value at each of the `len` indices.
    unsafe fn read(
        batch: &'a Batch<'a>,
        vector: sys::duckdb_v2_vector_handle,
        indices: Rows<'a>,
        len: usize,
        mut nulls: Nulls,
        nulls_the_result: bool,
    ) -> Result<Self> {
        // SAFETY: a dictionary's selection has an entry for every index, and a validity mask a bit for every position.
        unsafe {
            let logical_type = Type::own(get!(duckdb_v2_vector_get_logical_type(vector))?)?;
            let layout = get!(duckdb_v2_vector_get_vector_type(vector))?;
            if layout == Layout::DUCKDB_V2_VECTOR_TYPE_OTHER {
                call!(duckdb_v2_vector_flatten(vector))?;
            }
            let view: sys::duckdb_v2_vector_view = get!(duckdb_v2_vector_get_view(vector))?;
            let positions = match layout {
                Layout::DUCKDB_V2_VECTOR_TYPE_CONSTANT => Rows::CONSTANT,
                _ if view.sel.is_null() => indices.clone(),
                _ => indices.through(std::slice::from_raw_parts(view.sel, indices.end(len)), len),
            };
            let is_null =
                |position: usize| *view.validity.add(position / 64) >> (position % 64) & 1 == 0;
            match positions {
                _ if view.validity.is_null() || len == 0 => {}
                Rows::Strided { start, step: 0 } if !is_null(start) => {}
                Rows::Strided { start: 0, step: 1 } => {
                    nulls.extend(&Nulls::from_validity(
                        std::slice::from_raw_parts(view.validity, len.div_ceil(64)),
                        len,
                    ));
                }
                _ => nulls.extend(&Nulls::from_fn(len, |row| is_null(positions.at(row)))),
            }
            if nulls_the_result {
                batch.add_nulls(&nulls);
            }
            Ok(Self {
                batch,
                vector,
                logical_type,
                len,
                indices,
                positions,
                data: view.data.cast(),
                nulls,
                nulls_the_result,
            })
        }
    }

    /// The same rows in another vector.
    ///
    /// # Safety
    /// As for [`Self::read`].
    unsafe fn follow(
        &self,
        vector: sys::duckdb_v2_vector_handle,
        indices: Rows<'a>,
    ) -> Result<Self> {
        // SAFETY: promised by the caller.
        unsafe {
            Self::read(
                self.batch,
                vector,
                indices,
                self.len,
                self.nulls.clone(),
                self.nulls_the_result,
            )
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The type of its values.
    pub fn sql_type(&self) -> &Type {
        &self.logical_type
    }

    /// Whether the layout shows that every row has the same value.
    pub fn is_constant(&self) -> bool {
        matches!(self.positions, Rows::Strided { step: 0, .. })
    }

    /// Whether any row is NULL.
    pub fn has_nulls(&self) -> bool {
        !self.nulls.is_empty()
    }

    /// Whether this row is NULL.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.contains(row)
    }

    /// The rows that are NULL, ascending.
    pub fn null_rows(&self) -> impl Iterator<Item = usize> {
        self.nulls.rows()
    }

    /// The stored bits of each row; those of a NULL row are arbitrary. `T` has the size of the type's storage.
    pub fn values<T: Pod>(&self) -> Result<Cow<'a, [T]>> {
        assert_eq!(
            self.logical_type.width()?.map(|width| width.bytes()),
            Some(size_of::<T>())
        );
        // SAFETY: `read` found the positions, and the size is right.
        Ok(unsafe { self.positions.gather(self.data.cast(), self.len) })
    }

    /// The months, days and microseconds of each INTERVAL.
    pub fn intervals(&self) -> Vec<(i32, i32, i64)> {
        assert!(self.logical_type.id() == TypeId::Interval);
        // SAFETY: `read` found the positions, and an interval is two 32-bit numbers and a 64-bit one.
        let words: Cow<[[i64; 2]]> = unsafe { self.positions.gather(self.data.cast(), self.len) };
        words
            .iter()
            .map(|&[both, micros]| (both as i32, (both >> 32) as i32, micros))
            .collect()
    }

    /// The microseconds of each TIME WITH TIME ZONE, and whether it is in UTC.
    pub fn zoned_times(&self) -> Vec<(u64, bool)> {
        // The low 24 bits count the offset down from the greatest, in seconds.
        const UTC: u64 = 16 * 60 * 60 - 1;
        assert!(self.logical_type.id() == TypeId::TimeTz);
        // SAFETY: `read` found the positions, and such a time has 64 bits.
        let words: Cow<[u64]> = unsafe { self.positions.gather(self.data.cast(), self.len) };
        words
            .iter()
            .map(|word| (word >> 24, word & 0xff_ffff == UTC))
            .collect()
    }

    /// The stored bits that all rows of a 64-bit type share, if they do.
    pub fn uniform(&self) -> Result<Option<u64>> {
        if self.has_nulls() {
            return Ok(None);
        }
        let values = Self {
            len: if self.is_constant() {
                self.len.min(1)
            } else {
                self.len
            },
            ..self.clone()
        }
        .values()?;
        Ok(values.first().copied().filter(|&first| {
            crate::vectorised!(values.iter().fold(0, |bits, v| bits | v ^ first)) == 0
        }))
    }

    /// A row of VARCHAR, BLOB or GEOMETRY; `None` for NULL.
    #[inline(always)]
    pub fn bytes(&self, row: usize) -> Option<&'a [u8]> {
        if self.is_null(row) {
            return None;
        }
        assert!(self.logical_type.id().is_bytes() && row < self.len);
        // SAFETY: the row is valid.
        Some(unsafe { self.bytes_at(self.positions.at(row)) })
    }

    /// [`Self::bytes`] for each row that is not NULL, in plain loops that take on the caller's instruction set.
    #[inline(always)]
    pub fn for_each_bytes(
        &self,
        mut visit: impl FnMut(usize, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        assert!(self.logical_type.id().is_bytes());
        if matches!(self.positions, Rows::Strided { start: 0, step: 1 }) && !self.has_nulls() {
            for row in 0..self.len {
                // SAFETY: every row is valid, and is its own position.
                visit(row, unsafe { self.bytes_at(row) })?;
            }
        } else {
            for row in 0..self.len {
                let Some(bytes) = self.bytes(row) else {
                    continue;
                };
                visit(row, bytes)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The column holds byte strings, and `position` is that of a valid row.
    #[inline(always)]
    unsafe fn bytes_at(&self, position: usize) -> &'a [u8] {
        // SAFETY: the entry holds a length and either the bytes or a pointer to them.
        unsafe {
            let entry = &(*self.data.cast::<sys::duckdb_v2_bytes>().add(position)).value;
            let len = entry.inlined.length as usize;
            let start = if len <= INLINE_BYTES {
                entry.inlined.inlined.as_ptr()
            } else {
                entry.pointer.ptr
            };
            std::slice::from_raw_parts(start.cast(), len)
        }
    }

    /// The bytes that all rows point at, if they do.
    pub fn shared_bytes(&self) -> Option<&'a [u8]> {
        let first = self.bytes(0)?;
        let is_first = |row| {
            self.bytes(row)
                .is_some_and(|bytes| std::ptr::eq(bytes, first))
        };
        (self.is_constant() && !self.has_nulls() || (1..self.len).all(is_first)).then_some(first)
    }

    /// One row as a value: slow, for error messages and the like.
    pub fn value(&self, row: usize) -> Result<Value> {
        // SAFETY: DuckDB checks the index, and the value is ours.
        unsafe {
            Ok(Value::own(get!(duckdb_v2_vector_get_value(
                self.vector,
                self.indices.at(row) as u64
            ))?))
        }
    }

    /// DuckDB's own cast, which may fail in a row whose result is NULL anyway. Aggregates cannot use it.
    pub fn cast(self, to: &Type) -> Result<Self> {
        if self.logical_type == *to {
            return Ok(self);
        }
        let (factory, cast) = (self.batch.factory().handle, self.batch.scratch_vector(to)?);
        let (mode, mut is_complete) = (sys::DUCKDB_V2_CAST_MODE::DUCKDB_V2_CAST_MODE_TRY, true);
        // SAFETY: the cast covers the vector's size, which holds every index; the batch keeps the result.
        unsafe {
            assert!(
                self.is_constant()
                    || self.indices.end(self.len) as u64
                        <= get!(duckdb_v2_vector_get_size(self.vector))?
            );
            call!(duckdb_v2_vector_cast(
                factory,
                self.vector,
                cast,
                mode,
                &mut is_complete,
                null_mut()
            ))?;
            let cast = Self {
                nulls_the_result: false,
                ..self.clone()
            }
            .follow(cast, self.indices.clone())?;
            let failed =
                |&row: &usize| cast.is_null(row) && !self.is_null(row) && !self.batch.is_null(row);
            if !is_complete && let Some(row) = (0..self.len).find(failed) {
                crate::bail!(
                    "the value {} does not fit {to}; pass values that do, or cast them yourself",
                    self.value(row)?
                );
            }
            Ok(Self {
                nulls_the_result: self.nulls_the_result,
                ..cast
            })
        }
    }
}
