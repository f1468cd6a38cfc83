//! Turns text into typed values with DuckDB's own casts.

use super::{Batch, Column, Factory, Output, Result, Type, TypeId};

/// Every vector has room for this many rows.
const VECTOR_ROWS: usize = 2048;

impl Factory<'_> {
    /// Casts the texts to each of `types` in turn, and hands the results to `read` a column at a time.
    pub fn cast_texts<T>(
        self,
        texts: &[&str],
        types: &[&Type],
        read: impl Fn(&Column) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(texts.len());
        for texts in texts.chunks(VECTOR_ROWS) {
            // SAFETY: `storage` outlives the batch, and the vector is filled before it is read.
            let (_storage, batch) = unsafe {
                let storage = Batch::new(Vec::new(), texts.len(), Some(self));
                let vector = storage.scratch_vector(&self.plain(TypeId::Varchar)?)?;
                let mut output = Output::reserve(vector, 0, texts.len())?;
                texts
                    .iter()
                    .enumerate()
                    .try_for_each(|(row, text)| output.set_bytes(row, text.as_bytes()))?;
                (storage, Batch::new(vec![vector], texts.len(), Some(self)))
            };
            let column = types
                .iter()
                .try_fold(batch.nullable_arg(0)?, |column, to| column.cast(to))?;
            values.extend(read(&column)?);
        }
        Ok(values)
    }
}
