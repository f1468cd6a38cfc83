//! The reports on Parquet footers: `lindel_row_groups`, `lindel_overlap`, `lindel_score` and `lindel_plot`.

mod footers;
mod lookup;
mod ordinals;
mod overlap;
mod records;
mod table;

use std::collections::HashSet;

use lookup::Lookup;
use table::{Call, Cell, Report, Rows};

use crate::bail;
use crate::host::TypeId::{self, BigInt, Double, Varchar};
use crate::host::{Registry, Result, Signature, Value};
use crate::report::{self, Field};

pub fn register(registry: &Registry) -> Result<()> {
    table::register_footers(registry)?;
    let row_groups = Signature::new(
        ROW_GROUPS.name,
        "A row for each row group and named column of a Parquet file, list or glob: the group's rows, its minimum and \
         maximum as text, and the share of the column's whole extent between them. A geometry has an x and a y row.",
        "FROM lindel_row_groups('cities.parquet', ['lon', 'lat'])",
    );
    ROW_GROUPS.register(registry, row_groups.untyped(&["path", "columns"]))?;
    let overlap = Signature::new(
        OVERLAP.name,
        "How many row groups and rows of a Parquet file, list or glob a filter has to read, going by their statistics. \
         The box gives each column [low, high], in which NULL is an open end, or one value, or a geometry.",
        "FROM lindel_overlap('cities.parquet', {lon: [5, 15], lat: [47, NULL]})",
    );
    OVERLAP.register(registry, overlap.untyped(&["path", "box"]))?;
    let score = Signature::new(
        SCORE.name,
        "Judges the layout of a Parquet file, list or glob, for each named column and for (all) of them: the share of \
         rows that a narrow filter can expect to read, the best share possible, and a verdict.",
        "FROM lindel_score('cities.parquet', ['lon', 'lat'])",
    );
    SCORE.register(registry, score.untyped(&["path", "columns"]))?;
    let plot = Signature::new(
        PLOT.name,
        "One row with an SVG picture of the boxes of the row groups of a Parquet file, list or glob, over the columns \
         named x and y. A geometry needs no y.",
        "COPY (FROM lindel_plot('cities.parquet', 'lon', 'lat')) TO 'cities.svg' (FORMAT csv, HEADER false, QUOTE '')",
    );
    PLOT.register(registry, plot.untyped(&["path", "x"]).nullable("y"))
}

static ROW_GROUPS: Report = Report {
    name: "lindel_row_groups",
    request: "\"columns\"",
    names: "\"columns\"::VARCHAR",
    columns: &[
        ("file_name", Varchar),
        ("row_group", BigInt),
        ("rows", BigInt),
        ("column_name", Varchar),
        ("min", Varchar),
        ("max", Varchar),
        ("share", Double),
    ],
    run: |call, rows| {
        let axes: Vec<_> = named_fields(call)?.into_iter().flat_map(|field| field.axes).collect();
        let share = |interval: Option<[f64; 2]>| interval.map_or(0.0, |[low, high]| high - low);
        let shares: Vec<Vec<f64>> = axes.iter().map(|axis| axis.intervals().map(share).collect()).collect();
        rows.write(call.footers.groups.len() * axes.len(), |row| {
            let (index, axis) = (row / axes.len(), row % axes.len());
            let (group, bounds) = (&call.footers.groups[index], axes[axis].spans[index].bounds());
            [
                Cell::Text(Some(call.footers.files[group.file].name)),
                Cell::Count(group.id),
                Cell::Count(group.rows),
                Cell::Text(Some(&axes[axis].name)),
                Cell::Text(bounds.map(|[min, _]| min.text)),
                Cell::Text(bounds.map(|[_, max]| max.text)),
                Cell::Share(shares[axis][index]),
            ]
        })
    },
};

static OVERLAP: Report = Report {
    name: "lindel_overlap",
    request: "box",
    names: "typeof(box)",
    columns: &[("row_groups", BigInt), ("row_groups_read", BigInt), ("rows", BigInt), ("rows_read", BigInt)],
    run: |call, rows| {
        let (groups, is_read) = (&call.footers.groups, overlap::groups_read(call)?);
        let read = || groups.iter().zip(&is_read).filter(|(_, is_read)| **is_read).map(|(group, _)| group.rows);
        let total = groups.iter().map(|group| group.rows).fold(0, i64::saturating_add);
        let counts = [groups.len() as i64, read().count() as i64, total, read().fold(0, i64::saturating_add)];
        rows.write(1, |_| counts.map(Cell::Count))
    },
};

static SCORE: Report = Report {
    name: "lindel_score",
    request: ROW_GROUPS.request,
    names: ROW_GROUPS.names,
    columns: &[
        ("column_name", Varchar),
        ("row_groups", BigInt),
        ("expected_share", Double),
        ("best_share", Double),
        ("balanced_share", Double),
        ("verdict", Varchar),
    ],
    run: |call, rows| {
        let sizes: Vec<i64> = call.footers.groups.iter().map(|group| group.rows).collect();
        let scores = report::scores(&named_fields(call)?, &sizes);
        rows.write(scores.len(), |row| {
            let score = &scores[row];
            [
                Cell::Text(Some(&score.name)),
                Cell::Count(sizes.len() as i64),
                Cell::Share(score.expected),
                Cell::Share(score.best),
                Cell::Share(score.balanced),
                Cell::Text(Some(&score.verdict)),
            ]
        })
    },
};

static PLOT: Report = Report {
    name: "lindel_plot",
    request: "[x::VARCHAR, coalesce(y::VARCHAR, x::VARCHAR)]",
    names: "concat(x::VARCHAR, ' ', y::VARCHAR)",
    columns: &[("svg", Varchar)],
    run: plot,
};

fn plot(call: &Call, rows: Rows) -> Result<()> {
    let fields = named_fields(call)?;
    let (x, y) = match &fields[..] {
        [Field { axes, name }] if axes.len() == 1 => bail!("\"{name}\" is one axis; name another column as y"),
        fields => (&fields[0].axes[0], fields.iter().flat_map(|field| &field.axes).next_back()),
    };
    let svg = report::plot(x, y.unwrap_or(x))?;
    rows.write(1, |_| [Cell::Text(Some(&svg))])
}

/// The columns that a name or a list of names asks for, each once.
fn named_fields<'a>(call: &'a Call) -> Result<Vec<Field<'a>>> {
    let Call { request, request_type, .. } = call;
    let listed = if matches!(request_type.id(), TypeId::List | TypeId::Array) { request.children()? } else { vec![] };
    let names: Vec<&Value> = if request_type.id() == Varchar { vec![request] } else { listed.iter().collect() };
    if names.is_empty() || names.iter().any(|name| name.is_null()) {
        bail!("the columns are {request}; give their names, as in ['x', 'y']");
    }
    let (mut fields, mut seen) = (Vec::new(), HashSet::new());
    for name in names {
        let lookup = Lookup::new(&call.footers, call.factory, &name.to_string())?;
        if seen.insert((lookup.first.name.clone(), lookup.first.depth)) {
            fields.push(lookup.field()?);
        }
    }
    Ok(fields)
}
