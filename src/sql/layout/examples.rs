//! The filters of a request, as examples on the axes of a source.

use std::collections::BTreeSet;

use crate::bail;
use crate::filters::{Entry, Names};
use crate::host::{Factory, Result, Type};
use crate::pruning::{Axis, Example, Workload};
use crate::sql::filters::{Filters, read_filters};

/// The most columns that the filters of one call may restrict.
const MAX_FILTERED_COLUMNS: usize = 32;

/// Reads filters against the columns of `row`, and adds the axes that they restrict to the workload.
pub fn read_examples(
    factory: Factory,
    entries: &[&Entry],
    names: &Names,
    row: &Type,
    workload: &mut Workload,
) -> Result<Vec<Example>> {
    let columns: Vec<_> = row
        .fields()?
        .into_iter()
        .map(|(name, logical_type)| (vec![name], logical_type))
        .collect();
    let texts: Vec<&str> = entries.iter().map(|entry| &*entry.text).collect();
    let Filters { fields, log, .. } = read_filters(factory, &texts, names, &columns)?;
    let filtered = log
        .axes
        .iter()
        .map(|axis| axis.field)
        .collect::<BTreeSet<_>>()
        .len();
    if filtered > MAX_FILTERED_COLUMNS {
        bail!(
            "the filters restrict {filtered} columns; pass filters on at most {MAX_FILTERED_COLUMNS}"
        );
    }
    if filtered == 0 {
        // A query says more about what went wrong than the SET before it.
        let readings = entries
            .iter()
            .zip(&log.order)
            .map(|(entry, &index)| (&entry.text, &log.readings[index]));
        let telling = readings.min_by_key(|(_, reading)| {
            (
                reading.scans.is_empty(),
                reading.remark.as_deref() == Some(crate::filters::NO_QUERY),
            )
        });
        let example = telling.map(|(text, reading)| {
            format!(
                " (of \"{text}\", {})",
                reading.remark.as_deref().unwrap_or_default()
            )
        });
        bail!(
            "none of the filters can skip rows of the source{}; pass queries on it, or conditions that compare a column with a constant, such as ['shop = 7']",
            example.unwrap_or_default()
        );
    }

    // The two axes of a geometry are read together if they stand side by side.
    let mut in_order = log.axes.clone();
    in_order.sort_unstable();
    let index_of = |axes: &[Axis], wanted: &crate::filters::Axis| {
        axes.iter()
            .position(|axis| axis.path == fields[wanted.field].path && axis.part == wanted.part)
    };
    for axis in in_order {
        if index_of(&workload.axes, &axis).is_none() {
            workload.axes.push(Axis {
                path: fields[axis.field].path.clone(),
                part: axis.part,
                weight: 0.0,
            });
        }
    }
    let indices: Vec<usize> = log
        .axes
        .iter()
        .filter_map(|axis| index_of(&workload.axes, axis))
        .collect();

    let mut examples = Vec::new();
    for (
        text,
        (
            &&Entry {
                weight, repeats, ..
            },
            &reading,
        ),
    ) in entries.iter().zip(&log.order).enumerate()
    {
        let scans = log.readings[reading]
            .scans
            .iter()
            .map(|scan| scan.on_axes(|axis| Some(indices[axis])));
        examples.extend(scans.map(|scan| Example {
            scan,
            text,
            weight,
            repeats,
        }));
    }
    Ok(examples)
}
