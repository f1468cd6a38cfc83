//! The arguments of one call for a chunk of rows.

use std::cell::{Ref, RefCell};

use super::ffi::{Owned, sys};
use super::nulls::Nulls;
use super::{Column, Factory, Result, Type};

/// The arguments of one call of a function on some rows, and which rows' results are NULL.
pub struct Batch<'a> {
    arguments: Vec<sys::duckdb_v2_vector_handle>,
    len: usize,
    /// An aggregate has none.
    factory: Option<Factory<'a>>,
    nulls: RefCell<Nulls>,
    scratch: RefCell<Vec<Owned<sys::_duckdb_v2_data_chunk>>>,
}

impl<'a> Batch<'a> {
    /// # Safety
    /// Each argument is a vector of `len` rows that outlives the batch.
    pub(super) unsafe fn new(
        arguments: Vec<sys::duckdb_v2_vector_handle>,
        len: usize,
        factory: Option<Factory<'a>>,
    ) -> Self {
        Self {
            arguments,
            len,
            factory,
            nulls: RefCell::default(),
            scratch: RefCell::default(),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// An argument whose NULLs, and those of its parts, make the row's result NULL.
    pub fn arg(&self, index: usize) -> Result<Column<'_>> {
        // SAFETY: promised to `new`.
        unsafe { Column::argument(self, self.arguments[index], true) }
    }

    /// An argument whose NULLs the function reads for itself.
    pub fn nullable_arg(&self, index: usize) -> Result<Column<'_>> {
        // SAFETY: promised to `new`.
        unsafe { Column::argument(self, self.arguments[index], false) }
    }

    /// Whether the row's result is NULL, going by the columns taken so far.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.borrow().contains(row)
    }

    /// Makes the row's result NULL.
    pub fn set_null(&self, row: usize) {
        assert!(row < self.len);
        self.nulls.borrow_mut().insert(row);
    }

    /// The rows whose result is not NULL.
    pub fn live_rows(&self) -> impl Iterator<Item = usize> + use<> {
        let nulls = self.nulls().clone();
        (0..self.len).filter(move |&row| !nulls.contains(row))
    }

    /// Visits the rows whose result is NULL.
    pub fn for_each_null(&self, visit: impl FnMut(usize)) {
        self.nulls().rows().for_each(visit);
    }

    /// The first row with a bad value, passing over NULL rows, whose bytes mean nothing. Fast when there is none.
    #[inline]
    pub fn find_bad<T: Copy>(
        &self,
        values: &[T],
        is_bad: impl Fn(T) -> bool + Copy,
    ) -> Option<usize> {
        let values = &values[..self.len];
        let any_bad =
            crate::vectorised!(values.iter().fold(false, |any, &value| any | is_bad(value)));
        if any_bad {
            (0..self.len).find(|&row| is_bad(values[row]) && !self.is_null(row))
        } else {
            None
        }
    }

    /// The rows whose result is NULL.
    pub(super) fn nulls(&self) -> Ref<'_, Nulls> {
        self.nulls.borrow()
    }

    /// Makes the results of these rows NULL.
    pub(super) fn add_nulls(&self, nulls: &Nulls) {
        self.nulls.borrow_mut().extend(nulls);
    }

    /// Only for scalar and table functions: an aggregate has none.
    pub fn factory(&self) -> Factory<'a> {
        self.factory.expect("aggregates do not cast")
    }

    /// An empty vector that lives as long as the batch.
    pub(super) fn scratch_vector(
        &self,
        logical_type: &Type,
    ) -> Result<sys::duckdb_v2_vector_handle> {
        // SAFETY: the chunk has one column, and the batch keeps it.
        unsafe {
            let chunk = get!(duckdb_v2_data_chunk_create(
                self.factory().handle,
                &logical_type.handle(),
                1
            ))?;
            self.scratch
                .borrow_mut()
                .push(Owned::new(chunk, sys::duckdb_v2_data_chunk_destroy));
            get!(duckdb_v2_data_chunk_get_vector(chunk, 0))
        }
    }
}
