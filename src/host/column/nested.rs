//! The parts of lists, arrays and structs, as columns of their own.

use std::borrow::Cow;
use std::ops::Range;

use super::Column;
use crate::host::nulls::Nulls;
use crate::host::rows::Rows;
use crate::host::{Result, Type, TypeId, Value};

impl<'a> Column<'a> {
    /// The fields of a STRUCT or tuple, or the tag and the members of a UNION.
    pub fn fields(&self) -> Result<Vec<Self>> {
        let tags = usize::from(self.logical_type.id() == TypeId::Union);
        (0..tags + self.logical_type.member_count()?)
            .map(|index| self.uncast_field(index))
            .collect()
    }

    /// One field, cast to `to`. Every field of an untyped NULL is NULL.
    pub fn field(&self, index: usize, to: &Type) -> Result<Self> {
        if self.logical_type.id() == TypeId::Null {
            self.all_null(to)
        } else {
            self.uncast_field(index)?.cast(to)
        }
    }

    fn uncast_field(&self, index: usize) -> Result<Self> {
        assert!(matches!(
            self.logical_type.id(),
            TypeId::Struct | TypeId::Tuple | TypeId::Union
        ));
        // SAFETY: a field has a value at each position of its struct, and DuckDB checks the index.
        unsafe {
            self.follow(
                get!(duckdb_v2_vector_get_child(self.vector, index as u64))?,
                self.positions.clone(),
            )
        }
    }

    /// The offset and length of each row of a list; those of a NULL row are arbitrary.
    fn list_entries(&self) -> Cow<'a, [[u64; 2]]> {
        assert!(matches!(self.logical_type.id(), TypeId::List | TypeId::Map));
        // SAFETY: `read` found the positions, and an entry is two 64-bit numbers.
        unsafe {
            self.positions.gather(
                self.data.cast(),
                if self.is_constant() {
                    self.len.min(1)
                } else {
                    self.len
                },
            )
        }
    }

    /// The elements of all rows of a list or array, or the entries of a map. Also gives each row's range among
    /// them, which is arbitrary for a NULL row.
    pub fn elements(&self) -> Result<(Self, Vec<Range<usize>>)> {
        let ranges: Vec<Range<usize>> = if self.logical_type.id() == TypeId::Array {
            let len = self.logical_type.array_len()?;
            (0..self.len)
                .map(|row| self.positions.at(row) * len)
                .map(|start| start..start + len)
                .collect()
        } else {
            let range = |&[start, len]: &[u64; 2]| start as usize..start.wrapping_add(len) as usize;
            self.list_entries()
                .iter()
                .map(range)
                .cycle()
                .take(self.len)
                .collect()
        };
        let valid = ranges
            .iter()
            .enumerate()
            .filter(|&(row, range)| !self.is_null(row) && !range.is_empty());
        let len = valid.map(|(_, range)| range.end).max().unwrap_or(0);
        // SAFETY: the entries of valid rows lie within the child.
        unsafe {
            let child = get!(duckdb_v2_vector_get_child(self.vector, 0))?;
            Ok((
                Self::read(self.batch, child, Rows::FLAT, len, Nulls::default(), false)?,
                ranges,
            ))
        }
    }

    /// All elements of one row of a list, as a column of that many rows.
    pub fn list(&self, row: usize) -> Result<Option<Self>> {
        if self.is_null(row) {
            return Ok(None);
        }
        assert!(self.logical_type.id() == TypeId::List && row < self.len);
        // SAFETY: the row is valid, so its entry lies within the child.
        unsafe {
            let [start, len] = self
                .data
                .cast::<[u64; 2]>()
                .add(self.positions.at(row))
                .read()
                .map(|n| n as usize);
            let child = get!(duckdb_v2_vector_get_child(self.vector, 0))?;
            let indices = Rows::Strided { start, step: 1 };
            Self::read(self.batch, child, indices, len, Nulls::default(), false).map(Some)
        }
    }

    /// A column for each of the `dims` parts of an array, list, tuple or STRUCT, cast to `to`. A list of another
    /// length is an error; for the other types the caller has checked `dims` at bind.
    pub fn parts(&self, dims: usize, to: &Type) -> Result<Vec<Self>> {
        let indices: Vec<Rows> = match self.logical_type.id() {
            TypeId::Struct | TypeId::Tuple => {
                return (0..dims).map(|index| self.field(index, to)).collect();
            }
            TypeId::Array => {
                assert_eq!(self.logical_type.array_len()?, dims);
                (0..dims)
                    .map(|index| self.positions.element(dims, index))
                    .collect()
            }
            // Under a NULL list there may be no element to point at.
            _ if (0..self.len).all(|row| self.is_null(row)) => {
                return Ok(vec![self.all_null(to)?; dims]);
            }
            _ => self.list_indices(dims)?,
        };
        // SAFETY: the indices come from the positions of arrays, or from the entries of valid lists.
        unsafe {
            let child = get!(duckdb_v2_vector_get_child(self.vector, 0))?;
            let child =
                Self::read(self.batch, child, Rows::FLAT, 0, Nulls::default(), false)?.cast(to)?;
            indices
                .into_iter()
                .map(|indices| self.follow(child.vector, indices))
                .collect()
        }
    }

    fn list_indices(&self, dims: usize) -> Result<Vec<Rows<'a>>> {
        let entries = self.list_entries();
        let valid = || {
            entries
                .iter()
                .enumerate()
                .filter(|&(row, _)| !self.is_null(row))
                .map(|(_, entry)| entry)
        };
        if let Some([_, len]) = valid().find(|[_, len]| *len != dims as u64) {
            crate::bail!(
                "a list has {len} elements where the point has {dims}; give every list {dims}"
            );
        }
        let first = valid().next().map_or_default(|[offset, _]| *offset);
        let offset = |row: usize| {
            if self.is_null(row) {
                first
            } else {
                entries[row][0]
            }
        };
        let step = if entries.len() > 1 {
            offset(1).saturating_sub(offset(0))
        } else {
            0
        };
        // Lists mostly lie back to back, or all in one place.
        if (0..entries.len()).all(|row| offset(row) == offset(0) + row as u64 * step) {
            return Ok((0..dims)
                .map(|index| Rows::Strided {
                    start: offset(0) as usize + index,
                    step: step as usize,
                })
                .collect());
        }
        let picked = |index| {
            (0..self.len)
                .map(|row| u32::try_from(offset(row) + index))
                .collect::<std::result::Result<_, _>>()
        };
        (0..dims as u64)
            .map(|index| Ok(Rows::Picked(picked(index)?)))
            .collect()
    }

    fn all_null(&self, logical_type: &Type) -> Result<Self> {
        let (vector, null) = (
            self.batch.scratch_vector(logical_type)?,
            Value::null(self.batch.factory(), logical_type)?,
        );
        // SAFETY: a constant vector has a value at every index, and the batch keeps it.
        unsafe {
            call!(duckdb_v2_vector_make_constant(
                vector,
                null.handle(),
                self.len as u64
            ))?;
            self.follow(vector, Rows::FLAT)
        }
    }
}
