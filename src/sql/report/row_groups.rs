//! `lindel_row_groups`: the stored minimum and maximum of each row group.

use super::call::{Call, Cell, Report, Rows};
use super::columns::Selection;
use crate::host::Result;
use crate::host::TypeId::{self, BigInt, Double, Varchar};
use crate::pruning::Ordinal;
use crate::report::{Axis, Unit};
use crate::sql::statistics::Lookup;

/// How `lindel_row_groups` is registered and run.
pub static REPORT: Report = Report {
    name: "lindel_row_groups",
    description: "A row for each row group and named column of a table or of Parquet files: the group's rows, its \
                  minimum and maximum as text, and the share of the column's whole extent between them. A geometry has \
                  an x and a y row.",
    example: "FROM lindel_row_groups('cities.parquet', ['lon', 'lat'])",
    parameters: &["columns"],
    usage: "give the columns as one list, as in ['x', 'y']",
    columns: |_| {
        &[
            ("file_name", Varchar),
            ("row_group", BigInt),
            ("rows", BigInt),
            ("column_name", Varchar),
            ("min", Varchar),
            ("max", Varchar),
            ("share", Double),
        ]
    },
    run,
};

fn run(call: &Call, rows: Rows) -> Result<()> {
    let selection = Selection::new(call, call.arguments)?;
    let axes = selection
        .axes()
        .into_iter()
        .map(|(lookup, axis)| stored_axis(lookup, axis))
        .collect::<Result<Vec<_>>>()?;
    let shares: Vec<Vec<f64>> = axes.iter().map(Axis::shares).collect();
    rows.write(call.dataset.groups.len() * axes.len(), |row| {
        let (index, axis) = (row / axes.len(), row % axes.len());
        let (group, bounds) = (&call.dataset.groups[index], axes[axis].bounds(index));
        [
            Cell::Text(Some(call.dataset.files[group.file].name)),
            Cell::count(group.id),
            Cell::Count(Some(group.rows)),
            Cell::Text(Some(&axes[axis].name)),
            Cell::Text(bounds.map(|[(_, min), _]| min)),
            Cell::Text(bounds.map(|[_, (_, max)]| max)),
            Cell::Share(shares[axis][index]),
        ]
    })
}

/// One axis of a column as it is stored, whatever a scan could make of that.
pub fn stored_axis<'a>(lookup: &Lookup<'a>, axis: usize) -> Result<Axis<'a>> {
    let chunks = lookup.chunks(axis)?;
    let extents = lookup
        .spans(&chunks, &lookup.common)?
        .iter()
        .map(|span| span.extent.map(Ordinal::as_stored))
        .collect();
    let texts = lookup
        .texts(&chunks)?
        .into_iter()
        .map(|ends| ends.map(Into::into));
    let unit = if lookup.is_spatial() {
        Unit::Coordinate
    } else {
        unit(lookup.common.id())
    };
    Ok(Axis {
        name: lookup.axis_name(axis),
        unit,
        extents,
        texts: texts.collect(),
    })
}

fn unit(id: TypeId) -> Unit {
    use TypeId::*;
    let nanoseconds = match id {
        Date => 86_400_000_000_000,
        TimestampS => 1_000_000_000,
        TimestampMs => 1_000_000,
        Time | Timestamp | TimestampTz => 1000,
        TimeNs | TimestampNs | TimestampTzNs => 1,
        _ => {
            return if id.is_numeric() {
                Unit::Number
            } else {
                Unit::Text
            };
        }
    };
    Unit::Time {
        nanoseconds,
        has_date: !matches!(id, Time | TimeNs),
        is_utc: matches!(id, TimestampTz | TimestampTzNs),
    }
}
