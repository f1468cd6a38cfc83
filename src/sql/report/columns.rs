//! The columns that a report is on: those that the call names, or else those that the files were clustered by.

use std::collections::HashMap;

use super::call::Call;
use crate::bail;
use crate::dataset::record::Record;
use crate::host::{Column, Result, TypeId};
use crate::pruning::{Axis, Workload};
use crate::sql::statistics::Lookup;

/// How to name columns, for the messages of errors.
pub const USAGE: &str = "give their names, as in ['x', 'y']";

/// Some columns, each once, and the workload on their axes.
pub struct Selection<'a> {
    /// Each with the workload's axes that it has.
    pub columns: Vec<(Lookup<'a>, Vec<usize>)>,
    pub workload: Workload,
    /// Whether the workload is from the footers.
    pub is_recorded: bool,
}

impl<'a> Selection<'a> {
    /// From arguments that are names, lists of names or structs of weights. If all are NULL, the footers' record counts.
    pub fn new(call: &'a Call, arguments: &[Column]) -> Result<Self> {
        let mut names = Vec::new();
        for argument in arguments
            .iter()
            .filter(|argument| !argument.is_null(call.row))
        {
            names.extend(weighted_names(argument, call.row)?);
        }
        if names.is_empty() {
            return Self::recorded(call);
        }
        let greatest = names.iter().map(|&(_, weight)| weight).fold(0.0, f64::max);
        let (mut columns, mut axes) = (Vec::<(Lookup, _)>::new(), Vec::new());
        for (name, weight) in names {
            let lookup = Lookup::new(&call.dataset, &name)?;
            if columns.iter().all(|(earlier, _)| {
                (earlier.axis(0), earlier.dims()) != (lookup.axis(0), lookup.dims())
            }) {
                // Within a partition its keys are constant, and so have no say.
                let weight = if lookup.partition_key().is_some() {
                    0.0
                } else {
                    (weight / greatest) as f32
                };
                let first = axes.len();
                axes.extend((0..lookup.dims()).map(|axis| Axis {
                    weight,
                    ..lookup.axis(axis)
                }));
                columns.push((lookup, (first..axes.len()).collect()));
            }
        }
        Ok(Self {
            columns,
            workload: Workload::of_axes(axes),
            is_recorded: false,
        })
    }

    /// If the files differ, the workload that most rows were clustered by.
    fn recorded(call: &'a Call) -> Result<Self> {
        let (mut rows_by_record, mut candidates) =
            (HashMap::<&[u8], u64>::new(), Vec::<(Workload, u64)>::new());
        for group in &call.dataset.groups {
            call.dataset.files[group.file]
                .record
                .inspect(|&record| *rows_by_record.entry(record).or_default() += group.rows);
        }
        for (record, name) in call
            .dataset
            .files
            .iter()
            .filter_map(|file| Some((file.record?, file.name)))
        {
            let Some(rows) = rows_by_record
                .remove(record)
                .or(candidates.is_empty().then_some(0))
            else {
                continue;
            };
            let workload = match Record::parse(record) {
                Ok(record) => record.workload,
                Err(error) => bail!("\"{name}\": {error}"),
            };
            match candidates.iter_mut().find(|(known, _)| *known == workload) {
                Some((_, total)) => *total += rows,
                None => candidates.push((workload, rows)),
            }
        }
        let Some((workload, _)) = candidates.into_iter().max_by_key(|&(_, rows)| rows) else {
            bail!("no columns are named, and only files from lindel_write record them; {USAGE}");
        };
        // The x and y of a geometry are one column.
        let mut columns = Vec::new();
        for (index, axis) in workload.axes.iter().enumerate() {
            let siblings: Vec<_> = (0..workload.axes.len())
                .filter(|&other| workload.axes[other].path == axis.path)
                .collect();
            let whole = Lookup::of_path(&call.dataset, &axis.path)?;
            if whole.dims() != siblings.len()
                || (0..whole.dims())
                    .any(|at| whole.axis(at).part != workload.axes[siblings[at]].part)
            {
                columns.push((Lookup::of_axis(&call.dataset, axis)?, vec![index]));
            } else if index == siblings[0] {
                columns.push((whole, siblings));
            }
        }
        Ok(Self {
            columns,
            workload,
            is_recorded: true,
        })
    }

    /// Each axis of each column: its column, and its number there.
    pub fn axes(&self) -> Vec<(&Lookup<'a>, usize)> {
        let mut axes = Vec::new();
        for (lookup, indices) in &self.columns {
            axes.extend(
                indices
                    .iter()
                    .enumerate()
                    .map(|(own, &index)| (index, (lookup, own))),
            );
        }
        axes.sort_by_key(|&(index, _)| index);
        axes.into_iter().map(|(_, axis)| axis).collect()
    }
}

/// At least one name, from one row of an argument.
fn weighted_names(argument: &Column, row: usize) -> Result<Vec<(String, f64)>> {
    let (value, logical_type) = (argument.value(row)?, argument.sql_type());
    let is_text = |id| matches!(id, TypeId::Varchar | TypeId::Enum);
    let names: Option<Vec<_>> = match logical_type.id() {
        id if is_text(id) => Some(vec![(value.to_string(), 1.0)]),
        TypeId::List | TypeId::Array if is_text(logical_type.element()?.id()) => value
            .children()?
            .iter()
            .map(|name| (!name.is_null()).then(|| (name.to_string(), 1.0)))
            .collect(),
        TypeId::Struct => {
            let weights = value
                .children()?
                .into_iter()
                .map(|weight| weight.double().ok());
            let is_weight = |weight: &f64| (1e-6..=1e6).contains(weight);
            logical_type
                .fields()?
                .into_iter()
                .zip(weights)
                .map(|((name, _), weight)| Some((name, weight.filter(is_weight)?)))
                .collect()
        }
        _ => None,
    };
    match names {
        Some(names) if !names.is_empty() => Ok(names),
        _ => bail!("the columns are {value}; {USAGE}"),
    }
}
