//! Turns texts and stored bits into typed values with DuckDB's own casts.

use super::{Batch, Column, Factory, Output, Result, Type, TypeId};
use crate::curve::Word;
use crate::with_word;

/// Every vector has room for this many rows.
pub(super) const VECTOR_ROWS: usize = 2048;

impl Factory<'_> {
    /// Casts the texts to each of `types` in turn, and hands the results to `read` a column at a time.
    pub fn cast_texts<T>(
        self,
        texts: &[&str],
        types: &[&Type],
        read: impl Fn(&Column) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let fill = |texts: &[&str], mut output: Output| {
            texts
                .iter()
                .enumerate()
                .try_for_each(|(row, text)| output.set_bytes(row, text.as_bytes()))
        };
        self.cast_values(texts, &self.plain(TypeId::Varchar)?, fill, types, read)
    }

    /// The same for values of a type that is stored as one number, given by their bits.
    pub fn cast_stored<T>(
        self,
        bits: &[i128],
        from: &Type,
        to: &Type,
        read: impl Fn(&Column) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let width = from.width()?.expect("the type is stored as one number");
        let fill = |bits: &[i128], output: Output| {
            with_word!(width, W => output.values::<W>()?.iter_mut().zip(bits).for_each(|(slot, &bits)| *slot = W::from_low_bits(bits as u128)));
            Ok(())
        };
        self.cast_values(bits, from, fill, &[to], read)
    }

    fn cast_values<V, T>(
        self,
        given: &[V],
        from: &Type,
        fill: impl Fn(&[V], Output) -> Result<()>,
        types: &[&Type],
        read: impl Fn(&Column) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(given.len());
        for given in given.chunks(VECTOR_ROWS) {
            // SAFETY: `storage` outlives the batch, and the vector is filled before it is read.
            let (_storage, batch) = unsafe {
                let storage = Batch::new(Vec::new(), given.len(), Some(self));
                let vector = storage.scratch_vector(from)?;
                fill(given, Output::reserve(vector, 0, given.len())?)?;
                (storage, Batch::new(vec![vector], given.len(), Some(self)))
            };
            let column = types
                .iter()
                .try_fold(batch.nullable_arg(0)?, |column, to| column.cast(to))?;
            values.extend(read(&column)?);
        }
        Ok(values)
    }
}
