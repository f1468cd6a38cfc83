//! `lindel_plot`: a picture of the boxes of row groups and pages.

use super::call::{Call, Cell, Report, Rows};
use super::columns::Selection;
use super::question::Question;
use super::row_groups::stored_axis;
use super::scanner::Axes;
use crate::bail;
use crate::host::{Interrupts, Result, TypeId};
use crate::report::{Tile, plot};

/// How `lindel_plot` is registered and run.
pub static REPORT: Report = Report {
    name: "lindel_plot",
    description: "One row with an SVG picture of the boxes of the row groups and pages of a table or of Parquet files, \
                  over the columns named x and y. A geometry needs no y. What filters read is shaded; they are given \
                  as to lindel_overlap.",
    example: "COPY (FROM lindel_plot('cities.parquet', 'lon', 'lat')) TO 'cities.svg' (FORMAT csv, HEADER false, QUOTE '')",
    parameters: &["x", "y", "filters"],
    usage: "name two columns, as in lindel_plot('f.parquet', 'x', 'y', filters := 'x > 5')",
    columns: |_| &[("svg", TypeId::Varchar)],
    run,
};

fn run(call: &Call, rows: Rows) -> Result<()> {
    let (names, filters) = (&call.arguments[..2], &call.arguments[2]);
    let selection = Selection::new(call, names)?;
    let [x, y] = match selection.axes()[..] {
        [x, y, ..] if selection.is_recorded => [x, y],
        [(only, _)] => bail!("\"{}\" is one axis; name another column as y", only.name()),
        // Of a geometry that is named as x or as y, that axis counts.
        [x, .., y] if selection.columns.len() <= 2 => [x, y],
        _ => bail!(
            "there are {} columns; {}",
            selection.columns.len(),
            REPORT.usage
        ),
    };

    let mut axes = Axes::new(&call.dataset);
    let has_filters = !filters.is_null(call.row);
    let scans = has_filters
        .then(|| Question::new(call, filters, &mut axes)?.into_scans())
        .transpose()?;
    let drawn = [
        axes.push(x.0, x.1, &x.0.common)?,
        axes.push(y.0, y.1, &y.0.common)?,
    ];
    let total = axes.groups.rows.iter().sum::<u64>().max(1);
    let scanner = axes.into_scanner();
    let read = scans
        .map(|scans| scanner.slices_read(&scans, &mut Interrupts::new(call.dataset.factory)))
        .transpose()?;
    let tile = |(slice, &group): (usize, &usize)| Tile {
        group,
        extents: drawn.map(|axis| &scanner.slices.statistics.spans[axis][slice].extent),
        is_read: read
            .as_ref()
            .is_some_and(|read| read.binary_search(&slice).is_ok()),
    };
    let tiles: Vec<Tile> = scanner.slices.groups.iter().enumerate().map(tile).collect();
    let share_read = read
        .as_ref()
        .map(|read| scanner.count(read)[1] as f64 / total as f64);
    let svg = plot(
        [&stored_axis(x.0, x.1)?, &stored_axis(y.0, y.1)?],
        &tiles,
        share_read,
    )?;
    rows.write(1, |_| [Cell::Text(Some(&svg))])
}
