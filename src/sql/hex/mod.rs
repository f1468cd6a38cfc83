//! `hexcell_*` and `hexxla_*`: hexagonal cells and the keys of HexxlaDB.

mod areas;
mod cells;
mod parts;
mod store;

use std::borrow::Cow;

use bytemuck::Pod;

use crate::hex::{Cell, HexError};
use crate::host::{Batch, Registry, Result, Signature, TypeId};

pub fn register(registry: &Registry) -> Result<()> {
    cells::register(registry)?;
    areas::register(registry)?;
    store::register(registry)
}

/// A function whose first parameters are these integers.
fn signature(name: &str, integers: &[&'static str], description: &str, example: &str) -> Signature {
    Signature::new(name, description, format!("{name}({example})")).typed(integers, TypeId::BigInt)
}

/// The arguments q and r.
struct CellArg<'a> {
    q: Cow<'a, [i64]>,
    r: Cow<'a, [i64]>,
}

impl<'a> CellArg<'a> {
    fn read(batch: &'a Batch, index: usize) -> Result<Self> {
        Ok(Self { q: batch.arg(index)?.values()?, r: batch.arg(index + 1)?.values()? })
    }

    /// Every row's cell, with the origin in NULL rows; so take the batch's other arguments first.
    #[inline(always)]
    fn all(&mut self, batch: &Batch) -> Result<impl Iterator<Item = Cell> + use<'_, 'a>> {
        self.zero_nulls(batch);
        Ok(Cell::column(&self.q, &self.r)?)
    }

    fn zero_nulls(&mut self, batch: &Batch) {
        fill_nulls(batch, &mut self.q, 0);
        fill_nulls(batch, &mut self.r, 0);
    }

    fn at(&self, row: usize) -> std::result::Result<Cell, HexError> {
        Cell::new(self.q[row], self.r[row])
    }
}

/// Replaces the arbitrary bytes in NULL rows with a valid value, so that a whole column can be checked at once.
fn fill_nulls<T: Pod>(batch: &Batch, values: &mut Cow<[T]>, valid: T) {
    batch.for_each_null(|row| values.to_mut()[row] = valid);
}
