//! `__lindel_storage`: digests a table's `pragma_storage_info` as if it were the footer of one file.
//!
//! A table keeps statistics for each *segment* of a column. Those of a row group are the union of its segments'.

use std::collections::HashMap;

use super::chunk::{Bound, Chunk};
use super::digest::{Table, append, misuse};
use super::ordinals::{collation, is_ordered, ordinals};
use super::records::{Numbers, RecordType, Records, text};
use super::schema::{Element, Schema, Stored};
use crate::host::{Bind, Factory, Plan, Result, Type, TypeId};
use crate::pruning::Ordinal;

/// A table keeps this many bytes of a string's minimum and maximum.
const STRING_BYTES: u64 = 12;

/// A column or a struct's field that is no struct itself.
#[derive(Clone)]
struct Leaf {
    column: String,
    /// The steps of its `column_path` below the column. Step 0 is always a validity mask, so fields count from 1.
    steps: Vec<usize>,
    logical_type: Type,
}

/// What the segments of one leaf in one row group say.
#[derive(Clone, Default)]
struct Segments<'a> {
    /// The minimum and the maximum of each, for each of the [`Stored`] statistics.
    bounds: [Vec<&'a str>; 3],
    has_values: bool,
    has_nulls: bool,
    has_long_strings: bool,
    /// An UPDATE since the last checkpoint does not show in the segments' statistics.
    has_updates: bool,
}

/// The arguments are a NULL of the table's row type, its name, its count of rows, and the list that storage.sql
/// collects.
pub fn plan(bind: &Bind) -> Result<Plan> {
    if bind.types[0].id() != TypeId::Struct {
        return Err(misuse());
    }
    let (mut elements, mut leaves) = (Vec::new(), Vec::new());
    for (column, logical_type) in bind.types[0].fields()? {
        describe(
            column.clone(),
            Leaf {
                column,
                steps: Vec::new(),
                logical_type,
            },
            &mut elements,
            &mut leaves,
        )?;
    }
    let (schema, segment_type) = (
        Schema {
            elements,
            coverings: Vec::new(),
        },
        RecordType::of_list(&bind.types[3])?,
    );
    Ok(Plan::new(
        bind.factory.plain(TypeId::Blob)?,
        move |batch, mut output| {
            let (names, lists) = (batch.nullable_arg(1)?, batch.nullable_arg(3)?);
            let counts = Numbers::<i64>::new(batch.nullable_arg(2)?)?;
            for row in 0..batch.len() {
                let (mut group_rows, segments) = match segment_type.read(&lists, row)? {
                    Some(records) => gather(&records, &leaves)?,
                    None => Default::default(),
                };
                // The rows of an open transaction are not in the storage yet. They count as a group without statistics.
                let (live, stored) = (
                    counts.count(row),
                    group_rows.iter().copied().fold(0, u64::saturating_add),
                );
                let (uncommitted, deleted_rows) =
                    (live.saturating_sub(stored), stored.saturating_sub(live));
                group_rows.extend((uncommitted > 0).then_some(uncommitted));
                let runs = leaves
                    .iter()
                    .zip(&segments)
                    .map(|(leaf, groups)| digest_leaf(batch.factory(), leaf, groups));
                let runs = runs.collect::<Result<Vec<_>>>()?;
                let leaves = runs
                    .iter()
                    .map(|runs| runs.each_ref().map(Vec::as_slice))
                    .collect();
                let table = Table {
                    name: text(&names, row),
                    deleted_rows,
                    schema: schema.clone(),
                    group_rows,
                    leaves,
                };
                let mut digest = Vec::new();
                append(&mut digest, &table)?;
                output.set_bytes(row, &digest)?;
            }
            Ok(())
        },
    ))
}

/// Lists a column or a field and everything below it, depth first, as a Parquet schema would.
fn describe(
    name: String,
    node: Leaf,
    elements: &mut Vec<Element>,
    leaves: &mut Vec<Leaf>,
) -> Result<()> {
    let fields = if node.logical_type.id() == TypeId::Struct {
        node.logical_type.fields()?
    } else {
        Vec::new()
    };
    elements.push(Element {
        name: name.into(),
        children: fields.len(),
        is_repeated: false,
        sql_type: node.logical_type.to_string().into(),
        collation: collation(&node.logical_type)?,
    });
    if fields.is_empty() {
        leaves.push(node.clone());
    }
    for ((name, logical_type), step) in fields.into_iter().zip(1..) {
        let field = Leaf {
            column: node.column.clone(),
            steps: [&node.steps[..], &[step]].concat(),
            logical_type,
        };
        describe(name, field, elements, leaves)?;
    }
    Ok(())
}

/// The rows of each group, and for each leaf its segments in each group.
fn gather<'a>(
    records: &Records<'a>,
    leaves: &[Leaf],
) -> Result<(Vec<u64>, Vec<Vec<Segments<'a>>>)> {
    let (group_ids, rows_to_end) = (
        records.integers("row_group_id")?,
        records.integers("rows_to_end")?,
    );
    let (columns, paths) = (records.texts("column_name")?, records.texts("column_path")?);
    let (segment_types, longest) = (records.texts("segment_type")?, records.integers("longest")?);
    let (has_values, has_nulls) = (records.flags("has_values")?, records.flags("has_nulls")?);
    let has_updates = records.flags("has_updates")?;
    let bounds = ["min", "max", "xmin", "xmax", "ymin", "ymax"]
        .iter()
        .map(|name| records.texts(name));
    let bounds = bounds.collect::<Result<Vec<_>>>()?;

    let mut ids: Vec<u64> = (0..records.len())
        .map(|record| group_ids.count(record))
        .collect();
    ids.sort_unstable();
    ids.dedup();
    let leaf_at: HashMap<_, _> = leaves
        .iter()
        .map(|leaf| (&leaf.column[..], &leaf.steps[..]))
        .zip(0..)
        .collect();
    let (mut group_rows, mut segments) = (
        vec![0; ids.len()],
        vec![vec![Segments::default(); ids.len()]; leaves.len()],
    );
    for record in 0..records.len() {
        let group = ids.partition_point(|&id| id < group_ids.count(record));
        let numbers = text(&paths, record)
            .trim_matches(['[', ']'])
            .split(", ")
            .skip(1);
        let steps: Vec<usize> = numbers
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()?;
        if matches!(steps[..], [] | [0]) {
            group_rows[group] = rows_to_end.count(record).max(group_rows[group]);
        }
        let found = (0..=steps.len())
            .find_map(|depth| leaf_at.get(&(text(&columns, record), &steps[..depth])));
        let Some(&leaf) = found else { continue };
        let (segments, below): (&mut Segments, _) = (
            &mut segments[leaf][group],
            &steps[leaves[leaf].steps.len()..],
        );
        segments.has_updates |= has_updates.is_true(record);
        segments.has_nulls |= has_nulls.is_true(record) && matches!(below, [] | [0]);
        segments.has_values |= has_values.is_true(record);
        segments.has_long_strings |= longest.count(record) > STRING_BYTES;
        if !has_values.is_true(record) {
            continue;
        }
        // A checkpoint stores geometries of one kind as (lists of) structs, whose first two fields are x and y.
        let values_are = match (below.last(), text(&segment_types, record)) {
            (None, _) => Some(Stored::Values),
            (Some(1), "DOUBLE") => Some(Stored::BoxX),
            (Some(2), "DOUBLE") => Some(Stored::BoxY),
            _ => None,
        };
        for (stored, ends) in [values_are, Some(Stored::BoxX), Some(Stored::BoxY)]
            .iter()
            .zip(bounds.chunks(2))
        {
            if let Some(stored) =
                stored.filter(|_| !ends[0].is_null(record) && !ends[1].is_null(record))
            {
                segments.bounds[stored as usize].extend(ends.iter().map(|end| text(end, record)));
            }
        }
    }
    Ok((group_rows, segments))
}

/// A [`Chunk`] for each group, for each of the [`Stored`] statistics that the leaf has.
fn digest_leaf(factory: Factory, leaf: &Leaf, groups: &[Segments]) -> Result<[Vec<u8>; 3]> {
    let is_string = leaf.logical_type.id() == TypeId::Varchar;
    let (kinds, read_as): (&[Stored], _) = match leaf.logical_type.id() {
        TypeId::Geometry => (
            &[Stored::BoxX, Stored::BoxY],
            factory.plain(TypeId::Double)?,
        ),
        // A string's statistics are shown as a BLOB's.
        TypeId::Varchar => (&[Stored::Values], factory.plain(TypeId::Blob)?),
        _ if is_ordered(&leaf.logical_type) => (&[Stored::Values], leaf.logical_type.clone()),
        _ => return Ok(Default::default()),
    };
    let mut runs = <[Vec<u8>; 3]>::default();
    for &stored in kinds {
        let texts = groups
            .iter()
            .flat_map(|segments| &segments.bounds[stored as usize])
            .map(|text| text.as_bytes());
        let values = ordinals(factory, &texts.collect::<Vec<_>>(), &read_as, &read_as)?;
        let mut values = values.iter();
        for segments in groups {
            let bounds: Vec<_> = segments.bounds[stored as usize]
                .iter()
                .zip(values.by_ref())
                .collect();
            let least = bounds.iter().step_by(2).min_by_key(|(_, value)| value);
            let greatest = bounds
                .iter()
                .skip(1)
                .step_by(2)
                .max_by_key(|(_, value)| value);
            let [min, max] =
                [least, greatest].map(|end| match end.filter(|_| !segments.has_updates)? {
                    (_, Ordinal::Text(bytes)) if is_string => Some(Bound::Text(bytes)),
                    (text, _) => Some(Bound::Text(text.as_bytes())),
                });
            let chunk = Chunk {
                min,
                max,
                // A generated column has no segments at all.
                is_all_null: segments.has_nulls && !segments.has_values && !segments.has_updates,
                may_have_nulls: segments.has_nulls || segments.has_updates || !segments.has_values,
                has_nan: Some(false),
                max_is_exact: !segments.has_long_strings,
                distinct: None,
            };
            append(&mut runs[stored as usize], &chunk)?;
        }
    }
    Ok(runs)
}
