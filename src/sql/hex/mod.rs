//! `hexcell_*` and `hexxla_*`: hexagonal cells and the keys of HexxlaDB.

mod areas;
mod cells;
mod forms;
mod parts;
mod plane;
mod store;

use std::borrow::Cow;

use bytemuck::Pod;

use crate::hex::{Cell, HexError};
use crate::host::{Batch, Bind, Output, Registry, Result, Signature, Type, TypeId};
use crate::vectorised;
use forms::{AXIAL, Argument};

pub fn register(registry: &Registry) -> Result<()> {
    cells::register(registry)?;
    plane::register(registry)?;
    areas::register(registry)?;
    store::register(registry)
}

/// `example` holds the arguments of a call.
fn signature(name: &str, description: &str, example: &str) -> Signature {
    Signature::new(name, description, format!("{name}({example})"))
}

fn cell_type(bind: &Bind) -> Result<Type> {
    bind.factory
        .record(&AXIAL.map(|name| (name, TypeId::Integer)))
}

/// The q and r of a cell argument.
struct CellArg<'a> {
    q: Cow<'a, [i64]>,
    r: Cow<'a, [i64]>,
}

impl<'a> CellArg<'a> {
    fn read(batch: &'a Batch, argument: Argument) -> Result<Self> {
        let [q, r] = argument.pairs(batch, AXIAL, TypeId::BigInt)?;
        Ok(Self { q, r })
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

fn write_pairs<T: Pod>(output: Output, pairs: impl Iterator<Item = [T; 2]>) -> Result<()> {
    let [first, second] = output.fields()?;
    let slots = first.values::<T>()?.iter_mut().zip(second.values::<T>()?);
    vectorised!(for ((first, second), pair) in slots.zip(pairs) {
        [*first, *second] = pair;
    });
    Ok(())
}
