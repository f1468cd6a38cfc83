//! `__lindel_pages`: an aggregate that digests the rows of `parquet_page_index`.

use super::digest::{Chunk, IndexEntry, PageRun, append};
use super::records::{Numbers, text};
use crate::host::{Aggregate, Batch, Bind, Output, Result, Signature, States, Type, TypeId};

/// Its state is the digest so far.
pub struct Pages;

impl Pages {
    /// Adds the parameters, which are columns of `parquet_page_index`.
    pub fn parameters(signature: Signature) -> Signature {
        signature
            .typed(&["file_name", "min_value", "max_value"], TypeId::Varchar)
            .typed(
                &["row_group_id", "column_id", "first_row_index", "null_count"],
                TypeId::BigInt,
            )
            .required("null_page", TypeId::Boolean)
    }
}

impl Aggregate for Pages {
    type State = Vec<u8>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        Ok((Self, bind.factory.plain(TypeId::Blob)?))
    }

    fn start(&self) -> Vec<u8> {
        Vec::new()
    }

    fn update(&self, batch: &Batch, digests: &mut States<Vec<u8>>) -> Result<()> {
        let (files, mins, maxes) = (
            batch.nullable_arg(0)?,
            batch.nullable_arg(1)?,
            batch.nullable_arg(2)?,
        );
        let integers = |index| Numbers::<i64>::new(batch.nullable_arg(index)?);
        let (groups, leaves, first_rows, nulls) =
            (integers(3)?, integers(4)?, integers(5)?, integers(6)?);
        let is_all_null = Numbers::<u8>::new(batch.nullable_arg(7)?)?;

        // The pages of a column chunk come one after another, and then share one mention of their file.
        let rows = Vec::from_iter(0..batch.len());
        let states: Vec<_> = rows
            .iter()
            .map(|&row| std::ptr::from_mut(digests.of_row(row)))
            .collect();
        let place = |row: usize| (states[row], leaves.count(row), files.bytes(row));
        let mut entries = Vec::new();
        for run in rows.chunk_by(|&a, &b| place(a) == place(b)) {
            entries.clear();
            for &row in run {
                // Without an offset index nothing tells a page's rows.
                let Some(first_row) = first_rows.get(row).and_then(|first| first.try_into().ok())
                else {
                    continue;
                };
                let chunk = Chunk {
                    min: mins.bytes(row),
                    max: maxes.bytes(row),
                    is_all_null: is_all_null.is_true(row),
                    may_have_nulls: nulls.get(row) != Some(0),
                    has_nan: Some(false),
                    max_is_exact: false,
                    distinct: None,
                };
                append(
                    &mut entries,
                    &IndexEntry {
                        group: groups.count(row) as usize,
                        first_row,
                        chunk,
                    },
                )?;
            }
            let (file, leaf) = (text(&files, run[0]), leaves.count(run[0]) as usize);
            append(
                digests.of_row(run[0]),
                &PageRun {
                    file,
                    leaf,
                    entries: &entries,
                },
            )?;
        }
        Ok(())
    }

    fn combine(&self, source: &Vec<u8>, target: &mut Vec<u8>) -> Result<()> {
        target.extend_from_slice(source);
        Ok(())
    }

    fn finish(&self, digests: &[&Vec<u8>], mut output: Output) -> Result<()> {
        digests
            .iter()
            .enumerate()
            .try_for_each(|(row, digest)| output.set_bytes(row, digest))
    }
}
