//! The columns that rows are clustered by, read as axes. No other column is ever interpreted.

use crate::parquet_io::geo::type_and_box;
use crate::parquet_io::{Batch, Leaf, ValueType};
use crate::pruning::{Data, Float, Kind, Part, Values};

/// Where one axis is read from.
#[derive(Clone, Copy, PartialEq)]
pub enum AxisSource {
    Leaf(usize),
    /// The x or the y of the centre of a geometry's box.
    Geometry(usize, Part),
    /// Half way between two leaves of numbers: the sides of a box, or twice the coordinate of a point.
    Middle([usize; 2]),
    /// The files do not store it, so it is the same throughout each of them.
    Absent(Kind),
}

/// The values of some axes.
pub(super) fn read<'a>(
    sources: impl Iterator<Item = AxisSource>,
    batch: &'a Batch,
    leaves: &[Leaf],
) -> Vec<Values<'a>> {
    let of_leaf = |leaf: usize| {
        let (column, Leaf { value_type, .. }) = (&batch.columns[leaf], &leaves[leaf]);
        match value_type.ordered(&column.values) {
            Some(data) => Values::new(data, column.null_entries(leaves[leaf].max_definition())),
            None => Values::all_null(Kind::Integer, batch.rows),
        }
    };
    // Both axes of a geometry come from one reading of it.
    let mut last_geometry = None;
    let axis = |source| match source {
        AxisSource::Leaf(leaf) => of_leaf(leaf),
        AxisSource::Absent(kind) => Values::all_null(kind, batch.rows),
        AxisSource::Geometry(leaf, part) => {
            last_geometry.take_if(|(last, _)| *last != leaf);
            let (_, both) = last_geometry.get_or_insert_with(|| (leaf, centres(batch, leaf)));
            both[usize::from(part == Part::Y)].clone()
        }
        AxisSource::Middle(ends) => {
            let [low, high] = ends.map(of_leaf);
            let numbers = [(&low, ends[0]), (&high, ends[1])]
                .map(|(values, leaf)| doubles(&values.data, leaves[leaf].value_type));
            let middles = numbers[0]
                .iter()
                .zip(&numbers[1])
                .map(|(low, high)| Float::new(low.midpoint(*high)));
            Values::new(
                Data::Float(middles.collect()),
                (0..batch.rows).filter(|&row| low.nulls[row] || high.nulls[row]),
            )
        }
    };
    sources.map(axis).collect()
}

/// NULL for a geometry that is missing or empty.
fn centres(batch: &Batch, leaf: usize) -> [Values<'static>; 2] {
    let geometries = &batch.columns[leaf].values;
    let centre = |row| Some(type_and_box(geometries.get(row))?.1?.centre());
    let centres: Vec<Option<(f64, f64)>> = (0..batch.rows).map(centre).collect();
    [|(x, _)| x, |(_, y)| y].map(|side: fn((f64, f64)) -> f64| {
        let values = centres
            .iter()
            .map(|centre| Float::new(centre.map_or_default(side)));
        Values::new(
            Data::Float(values.collect()),
            (0..batch.rows).filter(|&row| centres[row].is_none()),
        )
    })
}

fn doubles(data: &Data, value_type: ValueType) -> Vec<f64> {
    let scale = if let ValueType::Decimal { scale, .. } = value_type {
        scale
    } else {
        0
    };
    data.doubles(
        scale,
        value_type
            == ValueType::Integer {
                bits: 64,
                is_signed: false,
            },
    )
}
