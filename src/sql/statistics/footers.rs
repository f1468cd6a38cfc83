//! `__lindel_footers`: an aggregate that digests the rows of `parquet_full_metadata`, which opens each file once.

use super::digest::{Chunk, File, append, misuse};
use super::records::{Numbers, RecordType, Records, text};
use super::schema::{Element, Schema, Stored, coverings};
use crate::host::{Aggregate, Batch, Bind, Output, Result, States, Type, TypeId};

/// The types of the four lists that describe a file.
pub struct Footers([RecordType; 4]);

impl Aggregate for Footers {
    type State = Vec<u8>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let [file, chunks, schema, keys] =
            std::array::from_fn(|index| RecordType::of_list(&bind.types[index]));
        Ok((
            Self([file?, chunks?, schema?, keys?]),
            bind.factory.plain(TypeId::Blob)?,
        ))
    }

    fn start(&self) -> Vec<u8> {
        Vec::new()
    }

    fn update(&self, batch: &Batch, states: &mut States<Vec<u8>>) -> Result<()> {
        for row in 0..batch.len() {
            let list = |index: usize| {
                self.0[index]
                    .read(&batch.nullable_arg(index)?, row)?
                    .ok_or_else(misuse)
            };
            digest_file([list(0)?, list(1)?, list(2)?, list(3)?], states.of_row(row))?;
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

fn digest_file([file, chunks, schema, pairs]: [Records; 4], digest: &mut Vec<u8>) -> Result<()> {
    if file.len() != 1 {
        return Err(misuse());
    }
    let (keys, values) = (
        pairs.field("key", TypeId::Blob)?,
        pairs.field("value", TypeId::Blob)?,
    );
    let value_of = |key: &str| {
        (0..pairs.len())
            .find(|&pair| text(&keys, pair) == key)
            .map(|pair| text(&values, pair))
    };
    let schema = Schema {
        elements: elements(&schema)?,
        coverings: value_of("geo").map(coverings).unwrap_or_default(),
    };
    let mut leaves = vec![<[Vec<u8>; 3]>::default(); schema.leaf_count()];
    let group_rows = digest_chunks(&chunks, &mut leaves)?;
    let file = File {
        name: text(&file.texts("file_name")?, 0),
        bytes: Numbers::new(file.field("file_size_bytes", TypeId::UBigInt)?)?
            .get(0)
            .unwrap_or(0),
        deleted_rows: 0,
        record: value_of("lindel"),
        schema,
        group_rows,
        leaves: leaves
            .iter()
            .map(|runs| runs.each_ref().map(Vec::as_slice))
            .collect(),
    };
    append(digest, &file)
}

fn elements<'a>(schema: &Records<'a>) -> Result<Vec<Element<'a>>> {
    let (names, children) = (schema.texts("name")?, schema.integers("num_children")?);
    let (repetitions, types) = (
        schema.texts("repetition_type")?,
        schema.texts("duckdb_type")?,
    );
    let element = |record| Element {
        name: text(&names, record).into(),
        children: children.count(record) as usize,
        is_repeated: text(&repetitions, record) == "REPEATED",
        sql_type: text(&types, record).into(),
        collation: None,
    };
    // The first element is the root.
    Ok((1..schema.len()).map(element).collect())
}

/// Adds each column chunk to the runs of its leaf, and returns the rows of each group. The chunks come group by group.
fn digest_chunks(chunks: &Records, leaves: &mut [[Vec<u8>; 3]]) -> Result<Vec<u64>> {
    let (leaf_ids, rows) = (
        chunks.integers("column_id")?,
        chunks.integers("row_group_num_rows")?,
    );
    let (values, nulls) = (
        chunks.integers("num_values")?,
        chunks.integers("stats_null_count")?,
    );
    let (nans, max_is_exact) = (
        chunks.integers("stats_nan_count")?,
        chunks.flags("max_is_exact")?,
    );
    let distinct = chunks.integers("stats_distinct_count")?;
    let (mins, older_mins) = (chunks.texts("stats_min_value")?, chunks.texts("stats_min")?);
    let (maxes, older_maxes) = (chunks.texts("stats_max_value")?, chunks.texts("stats_max")?);
    let (physical_types, box_sides) = (chunks.texts("type")?, box_sides(chunks)?);

    let mut group_rows = Vec::new();
    for record in 0..chunks.len() {
        let leaf = leaf_ids.count(record) as usize;
        if leaf == 0 {
            group_rows.push(rows.count(record));
        }
        let Some(runs) = leaves.get_mut(leaf) else {
            continue;
        };
        // The old INT96 timestamps have no agreed order, so readers ignore their bounds.
        let is_ordered = text(&physical_types, record) != "INT96";
        let chunk = Chunk {
            min: mins
                .bytes(record)
                .or(older_mins.bytes(record))
                .filter(|_| is_ordered),
            max: maxes
                .bytes(record)
                .or(older_maxes.bytes(record))
                .filter(|_| is_ordered),
            is_all_null: nulls.get(record) == Some(values.count(record).cast_signed()),
            may_have_nulls: nulls.get(record) != Some(0),
            has_nan: nans.get(record).map(|count| count != 0),
            max_is_exact: max_is_exact.is_true(record),
            distinct: Some(distinct.count(record)).filter(|&count| count > 0),
        };
        append(&mut runs[Stored::Values as usize], &chunk)?;
        if text(&physical_types, record) == "BYTE_ARRAY" {
            for (stored, sides) in [Stored::BoxX, Stored::BoxY]
                .into_iter()
                .zip(box_sides.chunks(2))
            {
                let [min, max] =
                    [0, 1].map(|end| sides[end].get(record).map(|side| format!("{side:?}")));
                let [min, max] = [&min, &max].map(|end| end.as_deref().map(str::as_bytes));
                // Some writers count no NULLs in a geometry. That says nothing against the layout.
                let may_have_nulls = nulls.count(record) > 0;
                append(
                    &mut runs[stored as usize],
                    &Chunk {
                        min,
                        max,
                        may_have_nulls,
                        has_nan: Some(false),
                        distinct: None,
                        ..chunk
                    },
                )?;
            }
        }
    }
    Ok(group_rows)
}

/// The xmin, xmax, ymin and ymax of each chunk's box statistics.
fn box_sides<'a>(chunks: &Records<'a>) -> Result<Vec<Numbers<'a, f64>>> {
    let sides = chunks.field("geo_bbox", TypeId::Struct)?.fields()?;
    if sides.len() < 4
        || sides
            .iter()
            .any(|side| side.sql_type().id() != TypeId::Double)
    {
        return Err(misuse());
    }
    sides.into_iter().take(4).map(Numbers::new).collect()
}
