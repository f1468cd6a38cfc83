//! Keys as arguments and as results.

use crate::curve::{Kernel, Shape, Storage, Width, Word};
use crate::host::{Batch, Bind, Factory, Output, Result, Type, TypeId};
use crate::{bail, with_word};

/// The narrowest unsigned type that holds the shape's keys.
pub fn key_type(factory: Factory, shape: Shape) -> Result<Type> {
    factory.plain(TypeId::unsigned(shape.key_width()))
}

/// Encodes the cells of each axis into the result vector.
pub fn write_keys<C: Word>(kernel: Kernel, axes: &[impl AsRef<[C]>], output: Output) -> Result<()> {
    with_word!(kernel.shape().key_width(), K => kernel.encode(axes, output.values::<K>()?));
    Ok(())
}

/// A first argument that is a key: any integer, or a UUID.
#[derive(Clone, Copy)]
pub struct KeyArg {
    pub id: TypeId,
    pub width: Width,
}

impl KeyArg {
    pub fn bind(bind: &Bind) -> Result<Self> {
        let of = &bind.types[0];
        match (of.id(), of.width()?) {
            (id, Some(width)) if id.is_integer() || matches!(id, TypeId::Uuid | TypeId::Null) => {
                Ok(Self { id, width })
            }
            (TypeId::Float | TypeId::Double, _) => bail!(
                "the key is a {of}, which has lost low bits and would decode to the wrong place. Parquet stores a \
                 128-bit key as DOUBLE: write it as key::UUID, and decode that"
            ),
            _ => bail!("the key is {of}; pass an integer or a UUID"),
        }
    }

    /// The cells of every row, a column for each axis.
    pub fn decode<C: Word>(self, batch: &Batch, kernel: Kernel) -> Result<Vec<Vec<C>>> {
        let shape = kernel.shape();
        let column = batch.arg(0)?;
        let mut axes = vec![vec![C::default(); batch.len()]; shape.dims()];
        with_word!(self.width, K => {
            let mut keys = column.values::<K>()?;
            if self.id == TypeId::Uuid {
                // DuckDB stores a UUID with its top bit flipped, as a signed number that sorts alike.
                Storage::Signed.to_cells(keys.to_mut());
            }
            // Read as unsigned, a negative key lies above this too.
            let largest = K::from_low_bits(shape.max_key()).min(K::MAX >> u8::from(self.id.is_signed()));
            if largest < K::MAX && let Some(row) = batch.find_bad(&keys, |key| key > largest) {
                bail!(
                    "the key {} is outside 0 to {}, the keys of {} x {} bits; pass the key as it was encoded, with the \
                     type or bits that made it",
                    column.value(row)?,
                    shape.max_key(),
                    shape.dims(),
                    shape.bits()
                );
            }
            kernel.decode(&keys, &mut axes);
        });
        Ok(axes)
    }
}
