//! `hexcell_*` and `hexxla_*`: hexagonal cells and the keys of HexxlaDB.

mod areas;
mod cells;
mod parts;
mod store;

use std::borrow::Cow;

use crate::hex::{Cell, HexError};
use crate::host::{Batch, Registry, Result, Signature, TypeId};

pub fn register(registry: &Registry) -> Result<()> {
    cells::register(registry)?;
    areas::register(registry)?;
    store::register(registry)
}

/// A function whose first parameters are these integers.
fn signature(name: &str, integers: &[&'static str], description: &str, example: &str) -> Signature {
    let signature = Signature::new(name, description, format!("{name}({example})"));
    integers.iter().fold(signature, |signature, name| signature.required(name, TypeId::BigInt))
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

    #[inline]
    fn at(&self, row: usize) -> std::result::Result<Cell, HexError> {
        Cell::new(self.q[row], self.r[row])
    }
}
