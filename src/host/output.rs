//! The rows of a result that a function has to fill.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::column::INLINE_BYTES;
use super::ffi::sys;
use super::nulls::Nulls;
use super::{Result, Type, TypeId};

/// Some rows of a result, or of a part of one, to be filled.
pub struct Output<'a> {
    vector: sys::duckdb_v2_vector_handle,
    logical_type: Type,
    /// Aggregates and list elements start past rows that are already written.
    start: usize,
    len: usize,
    callback: PhantomData<&'a mut ()>,
}

impl<'a> Output<'a> {
    /// # Safety
    /// `vector` is flat and has room for the rows, and nothing else touches their values during `'a`.
    pub(super) unsafe fn new(
        vector: sys::duckdb_v2_vector_handle,
        start: usize,
        len: usize,
    ) -> Result<Self> {
        // SAFETY: the vector is live, and the type is ours.
        let logical_type = unsafe { Type::own(get!(duckdb_v2_vector_get_logical_type(vector))?) }?;
        Ok(Self {
            vector,
            logical_type,
            start,
            len,
            callback: PhantomData,
        })
    }

    /// Makes `vector` flat with at least `start + len` rows, and gives the last `len` of those.
    ///
    /// # Safety
    /// Nothing else touches these rows during `'a`.
    pub(super) unsafe fn reserve(
        vector: sys::duckdb_v2_vector_handle,
        start: usize,
        len: usize,
    ) -> Result<Self> {
        // SAFETY: setting the size of a flat vector makes room.
        unsafe {
            call!(duckdb_v2_vector_flatten(vector))?;
            if get!(duckdb_v2_vector_get_size(vector))? < (start + len) as u64 {
                call!(duckdb_v2_vector_set_size(vector, (start + len) as u64))?;
            }
            Self::new(vector, start, len)
        }
    }

    /// # Safety
    /// `T` is the vector's storage, and no other reference to these rows is alive.
    unsafe fn slots<T>(&mut self) -> Result<&'a mut [T]> {
        if self.len == 0 {
            return Ok(&mut []);
        }
        // SAFETY: promised by the caller and to `new`.
        unsafe {
            let data = get!(duckdb_v2_vector_get_data_mutable(self.vector))?.cast::<T>();
            assert!(data.is_aligned());
            Ok(std::slice::from_raw_parts_mut(
                data.add(self.start),
                self.len,
            ))
        }
    }

    fn child(&self, index: usize) -> Result<sys::duckdb_v2_vector_handle> {
        // SAFETY: DuckDB checks the type and the index.
        unsafe { get!(duckdb_v2_vector_get_child(self.vector, index as u64)) }
    }

    /// The stored bits of each row. `T` has the size of the type's storage.
    pub fn values<T: Pod>(mut self) -> Result<&'a mut [T]> {
        assert_eq!(
            self.logical_type.width()?.map(|width| width.bytes()),
            Some(size_of::<T>())
        );
        // SAFETY: the size is right, and `self` is used up.
        unsafe { self.slots() }
    }

    /// Copies one row of VARCHAR, which has to be UTF-8, or BLOB.
    pub fn set_bytes(&mut self, row: usize, bytes: &[u8]) -> Result<()> {
        assert!(self.logical_type.id().is_bytes());
        // SAFETY: an entry is a length and then the bytes, or their first four and a pointer into the vector's arena.
        unsafe {
            let mut entry: sys::duckdb_v2_bytes = std::mem::zeroed();
            entry.value.inlined.length = u32::try_from(bytes.len())?;
            let inlined = bytes.len().min(INLINE_BYTES);
            entry.value.inlined.inlined[..inlined]
                .copy_from_slice(bytemuck::cast_slice(&bytes[..inlined]));
            if bytes.len() > INLINE_BYTES {
                let arena = get!(duckdb_v2_vector_get_arena(self.vector))?;
                let copy: *mut u8 = get!(duckdb_v2_arena_allocate(arena, bytes.len() as u64))?;
                copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                entry.value.pointer.ptr = copy.cast();
            }
            self.slots()?[row] = entry;
        }
        Ok(())
    }

    /// For a field, an element or an aggregate's result; a scalar's whole row goes through [`super::Batch::set_null`].
    pub fn set_null(&mut self, row: usize) -> Result<()> {
        assert!(row < self.len);
        // SAFETY: the row is within the vector.
        unsafe {
            call!(duckdb_v2_vector_set_null(
                self.vector,
                (self.start + row) as u64
            ))
        }
    }

    /// [`Self::set_null`] for all rows of a scalar's field at once.
    pub fn set_nulls(&mut self, is_null: impl Fn(usize) -> bool) -> Result<()> {
        // SAFETY: the same rows, and masking touches no values.
        unsafe { Self::new(self.vector, self.start, self.len) }?
            .mask(&Nulls::from_fn(self.len, is_null))
    }

    /// The fields of a STRUCT.
    pub fn fields<const N: usize>(self) -> Result<[Self; N]> {
        Ok(self
            .all_fields()?
            .try_into()
            .ok()
            .expect("the plan declared this many fields"))
    }

    /// The fields of a STRUCT, however many.
    pub(super) fn all_fields(self) -> Result<Vec<Self>> {
        assert!(self.logical_type.id() == TypeId::Struct);
        // SAFETY: each field is a vector of its own with the struct's rows, and `self` is used up.
        (0..self.logical_type.member_count()?)
            .map(|index| unsafe { Self::new(self.child(index)?, self.start, self.len) })
            .collect()
    }

    /// The elements of an array, row after row.
    pub fn elements(self) -> Result<Self> {
        assert!(self.logical_type.id() == TypeId::Array);
        let array_len = self.logical_type.array_len()?;
        // SAFETY: the child has that many elements for each row, and `self` is used up.
        unsafe { Self::new(self.child(0)?, self.start * array_len, self.len * array_len) }
    }

    /// Fills an array from a column for each of its elements.
    pub fn set_arrays<T: Pod>(self, columns: &[Vec<T>]) -> Result<()> {
        let slots = self.elements()?.values::<T>()?;
        match columns.len() {
            1 => slots.copy_from_slice(&columns[0]),
            2 => interleave::<T, 2>(columns, slots),
            3 => interleave::<T, 3>(columns, slots),
            4 => interleave::<T, 4>(columns, slots),
            len => {
                for (index, column) in columns.iter().enumerate() {
                    slots
                        .chunks_exact_mut(len)
                        .zip(column)
                        .for_each(|(array, &value)| array[index] = value);
                }
            }
        }
        Ok(())
    }

    /// Gives each row of a list its length, and returns all their elements, row after row.
    pub fn lists(mut self, lengths: &[usize]) -> Result<Self> {
        assert!(self.logical_type.id() == TypeId::List && lengths.len() == self.len);
        let child = self.child(0)?;
        // SAFETY: a list stores an offset and a length; the new elements go past those in use, and `self` is used up.
        unsafe {
            let start = get!(duckdb_v2_vector_get_size(child))? as usize;
            let mut end = start;
            for (entry, &len) in self.slots::<[u64; 2]>()?.iter_mut().zip(lengths) {
                *entry = [end as u64, len as u64];
                end += len;
            }
            Self::reserve(child, start, end - start)
        }
    }

    /// [`Self::lists`] for one row.
    pub fn list(&mut self, row: usize, len: usize) -> Result<Output<'_>> {
        assert!(row < self.len);
        // SAFETY: the row is one of ours, and `self` is borrowed for as long as the elements are in use.
        unsafe { Output::new(self.vector, self.start + row, 1) }?.lists(&[len])
    }

    /// Marks rows NULL, and with them their fields and array elements, as DuckDB requires.
    pub(super) fn mask(self, nulls: &Nulls) -> Result<()> {
        assert!(self.start == 0 && nulls.words().len() <= self.len.div_ceil(64));
        // SAFETY: the mask has a bit for every row.
        let validity = unsafe {
            let validity = get!(duckdb_v2_vector_flat_get_validity_mutable(self.vector))?;
            std::slice::from_raw_parts_mut::<u64>(validity, nulls.words().len())
        };
        validity
            .iter_mut()
            .zip(nulls.words())
            .for_each(|(valid, null)| *valid &= !null);
        match self.logical_type.id() {
            TypeId::Struct => self
                .all_fields()?
                .into_iter()
                .try_for_each(|field| field.mask(nulls)),
            TypeId::Array => {
                let (array_len, mut elements) = (self.logical_type.array_len()?, Nulls::default());
                nulls
                    .rows()
                    .flat_map(|row| row * array_len..(row + 1) * array_len)
                    .for_each(|at| elements.insert(at));
                self.elements()?.mask(&elements)
            }
            _ => Ok(()),
        }
    }
}

/// A length that the compiler knows becomes vector shuffles.
fn interleave<T: Pod, const LEN: usize>(columns: &[Vec<T>], slots: &mut [T]) {
    crate::vectorised!({
        let arrays = slots.as_chunks_mut::<LEN>().0;
        let columns: [&[T]; LEN] = std::array::from_fn(|index| &columns[index][..arrays.len()]);
        for (row, array) in arrays.iter_mut().enumerate() {
            for (slot, column) in array.iter_mut().zip(columns) {
                *slot = column[row];
            }
        }
    });
}
