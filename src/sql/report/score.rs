//! `lindel_score`: what a workload reads, a verdict, and the statement that would improve on it.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::advice::Rewrite;
use super::call::{Call, Cell, Report, Rows};
use super::columns::Selection;
use super::scanner::Axes;
use crate::bail;
use crate::host::Result;
use crate::host::TypeId::{BigInt, Double, Varchar};
use crate::pruning::{Extent, Kind, MAX_AXES, Ordinal, Span};
use crate::report::{Field, Gap, JudgedAxis, JudgedLayout, Scores, scores};
use crate::sql::statistics::{Dataset, Lookup};

/// How `lindel_score` is registered and run.
pub static REPORT: Report = Report {
    name: "lindel_score",
    description: "Judges the layout of a table or of Parquet files, for each named column and for (all) of them: the \
                  share of rows that a selective filter can expect to read, the best share possible, a verdict, and \
                  the statement to run if a rewrite would pay. Files from lindel_write need no columns.",
    example: "FROM lindel_score('cities.parquet', ['lon', 'lat'])",
    parameters: &["columns"],
    usage: super::row_groups::REPORT.usage,
    columns: |_| {
        &[
            ("column_name", Varchar),
            ("row_groups", BigInt),
            ("expected_share", Double),
            ("best_share", Double),
            ("balanced_share", Double),
            ("verdict", Varchar),
            ("advice", Varchar),
        ]
    },
    run,
};

fn run(call: &Call, rows: Rows) -> Result<()> {
    let (dataset, selection) = (&call.dataset, Selection::new(call, call.arguments)?);
    if selection.workload.axes.len() > MAX_AXES {
        bail!(
            "there are {} axes; name at most {MAX_AXES}, counting a geometry as two",
            selection.workload.axes.len()
        );
    }
    let (mut axes, mut types, mut judged) = (Axes::new(dataset), Vec::new(), Vec::new());
    for (lookup, own) in selection.axes() {
        let axis = axes.push(lookup, own, &lookup.common)?;
        types.push(lookup.axis_type()?);
        judged.push(JudgedAxis {
            name: lookup.axis_name(own),
            gap: gap(call, lookup, &axes.groups.spans[axis]),
            page_counts: axes.page_counts(axis),
            distinct_counts: lookup
                .chunks(own)?
                .iter()
                .map(|(chunk, _)| chunk.distinct)
                .collect(),
        });
    }
    let rewrite = Rewrite::new(call, &selection);
    let layout = JudgedLayout {
        workload: &selection.workload,
        slices: axes.into_scanner().slices,
        types,
        axes: judged,
        group_rows: dataset.group_rows(),
        partitions: dataset
            .groups
            .iter()
            .map(|group| dataset.partitions.of_file[group.file])
            .collect(),
        rewritten_unit_rows: rewrite.unit_rows(),
    };
    let field = |(lookup, axes): &(Lookup, Vec<usize>)| {
        let folders = lookup.partition_key().map(|key| folders(dataset, key));
        Ok(Field {
            name: lookup.name(),
            axes: axes.clone(),
            folders,
            caveat: lookup.caveat()?,
        })
    };
    let fields = selection
        .columns
        .iter()
        .map(field)
        .collect::<Result<Vec<_>>>()?;
    let Scores {
        rows: scores,
        is_worth_rewriting,
    } = scores(&layout, &fields);
    let obscured = mostly_deleted(dataset);
    // No order of a table's rows would bring back its statistics.
    let is_curable = !call.origin.is_table || layout.axes.iter().all(|axis| axis.gap.is_none());
    let advice = (is_worth_rewriting && is_curable && obscured.is_none())
        .then(|| rewrite.statement())
        .flatten();
    rows.write(scores.len(), |row| {
        let score = &scores[row];
        [
            Cell::Text(Some(&score.name)),
            Cell::count(dataset.groups.len()),
            Cell::Share(score.expected),
            Cell::Share(score.best),
            Cell::Share(score.balanced),
            Cell::Text(Some(obscured.as_ref().unwrap_or(&score.verdict))),
            Cell::Text(advice.as_deref().filter(|_| row + 1 == scores.len())),
        ]
    })
}

/// The verdict on a table whose statistics tell more of deleted rows than of live ones, as just after a rewrite.
fn mostly_deleted(dataset: &Dataset) -> Option<String> {
    let (deleted, stored) = (
        dataset.files.first()?.deleted_rows,
        dataset.group_rows().iter().sum::<u64>(),
    );
    (deleted > 0 && deleted >= stored / 2)
        .then(|| format!("not measurable: {deleted} of the {stored} stored rows are deleted; CHECKPOINT drops them"))
}

/// For each row group, a number for its value of a partition key.
fn folders(dataset: &Dataset, key: usize) -> Vec<usize> {
    let (partitions, mut values) = (&dataset.partitions, IndexSet::new());
    dataset
        .groups
        .iter()
        .map(|group| {
            values
                .insert_full(&partitions.values[partitions.of_file[group.file]][key])
                .0
        })
        .collect()
}

/// The row groups that lack statistics on one axis of a column, and why.
fn gap(
    Call {
        dataset, origin, ..
    }: &Call,
    lookup: &Lookup,
    spans: &[Span<Ordinal>],
) -> Option<Gap> {
    let unknown = || {
        dataset
            .groups
            .iter()
            .zip(spans)
            .filter(|(_, span)| span.extent == Extent::Unknown)
    };
    let rows = unknown()
        .map(|(group, _)| group.rows)
        .reduce(|sum, rows| sum + rows)?;
    let (name, groups) = (
        lookup.name(),
        format!("{} of {} row groups", unknown().count(), spans.len()),
    );
    let has_some = spans
        .iter()
        .any(|span| span.extent.pieces().next().is_some());
    let is_float = lookup
        .axis_type()
        .is_ok_and(|axis| axis.kind == Kind::Float)
        && !lookup.is_geometry();
    let mut partitions = HashSet::new();
    let is_once_a_partition =
        unknown().all(|(group, _)| partitions.insert(dataset.partitions.of_file[group.file]));
    let is_inevitable = is_float && has_some && is_once_a_partition && !origin.is_table;
    let verdict = match lookup.collation() {
        _ if is_inevitable => {
            format!(
                "good: but {name} has no statistics in {groups}; a NaN in a group has that effect"
            )
        }
        Some(collation) => {
            format!(
                "no statistics: {name} is compared under the collation {collation}, which cannot use them"
            )
        }
        None if origin.is_table => format!(
            "no statistics: {name} has none in {groups}; unless it is generated, COMMIT and CHECKPOINT renew them"
        ),
        None if lookup.is_geometry() => {
            let exception = if has_some {
                ", unless those hold NaN or only empty geometries"
            } else {
                ""
            };
            format!(
                "no box statistics: {name} has none in {groups}; lindel_write adds them{exception}"
            )
        }
        None => format!("no statistics: {name} has none in {groups}, and every filter reads those"),
    };
    Some(Gap {
        share: rows as f64 / dataset.group_rows().iter().sum::<u64>().max(1) as f64,
        verdict,
        is_inevitable,
    })
}
