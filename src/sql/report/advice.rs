//! The statement that would cluster what `lindel_score` judged.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::call::Call;
use super::columns::Selection;
use crate::dataset::folder_files;
use crate::dataset::record::Record;
use crate::layout::{DEFAULT_GROUP_ROWS, PAGE_ROWS};
use crate::model::MAX_COLUMNS;
use crate::pruning::Workload;
use crate::sql::names::{quote_identifier, quote_literal};
use crate::sql::statistics::Lookup;

/// Files that cannot be rewritten where they are go into a new folder of this name.
const NEW_FOLDER: &str = "clustered";

/// How a table or some files would be rewritten.
pub struct Rewrite<'a> {
    call: &'a Call<'a>,
    selection: &'a Selection<'a>,
    /// The columns other than partition keys, each with its weight.
    columns: Vec<(&'a Lookup<'a>, f32)>,
    /// Set if the row groups are to stay smaller than the default.
    group_rows: Option<u64>,
    can_skip_pages: bool,
}

impl<'a> Rewrite<'a> {
    /// The rewrite that keeps the size of row groups that the files were given.
    pub fn new(call: &'a Call, selection: &'a Selection) -> Self {
        let columns = selection
            .columns
            .iter()
            .filter(|(lookup, _)| lookup.partition_key().is_none());
        let columns: Vec<_> = columns
            .map(|(lookup, axes)| (lookup, selection.workload.axes[axes[0]].weight))
            .collect();
        let can_skip_pages =
            !call.origin.is_table && columns.iter().all(|(lookup, _)| lookup.can_skip_pages());
        // Whoever chose small groups keeps them. A small file shows no such choice, but without pages it skips as well.
        let groups = &call.dataset.groups;
        let keeps_groups =
            !call.origin.is_table && (!can_skip_pages || groups.iter().any(|group| group.id > 0));
        let largest = groups
            .iter()
            .map(|group| group.rows)
            .max()
            .filter(|_| keeps_groups);
        // `lindel_write` would round the size up to whole pages.
        let writable = |rows: u64| (rows / PAGE_ROWS as u64).max(1) * PAGE_ROWS as u64;
        let group_rows = largest
            .map(writable)
            .filter(|&rows| rows < DEFAULT_GROUP_ROWS as u64);
        Self {
            call,
            selection,
            columns,
            group_rows,
            can_skip_pages,
        }
    }

    /// The rows of the smallest unit that a filter could then skip.
    pub fn unit_rows(&self) -> u64 {
        let group_rows = self.group_rows.unwrap_or(DEFAULT_GROUP_ROWS as u64);
        if self.can_skip_pages {
            group_rows.min(PAGE_ROWS as u64)
        } else {
            group_rows
        }
    }

    /// `None` if no statement would cluster by these columns, or a collation would keep filters from skipping anyway.
    pub fn statement(&self) -> Option<String> {
        let Call {
            dataset, origin, ..
        } = self.call;
        if self
            .columns
            .iter()
            .any(|(lookup, _)| lookup.collation().is_some())
            || self.would_change_nothing()
        {
            return None;
        }
        let size = self
            .group_rows
            .map_or(String::new(), |rows| format!(", row_group_size = {rows}"));
        let source = quote_literal(&origin.names[0]);
        if origin.is_table {
            return Some(format!(
                "PRAGMA lindel_optimize({source}{})",
                self.columns_argument()?
            ));
        }
        if let [file] = &dataset.files[..]
            && file.name == origin.names[0]
            && file.name.ends_with(".parquet")
            && !is_remote(file.name)
            && dataset.partitions.keys.is_empty()
        {
            return Some(format!(
                "PRAGMA lindel_write({source}, {source}{}{size}, overwrite = true)",
                self.columns_argument()?
            ));
        }
        if let Some(folder) = self.whole_folder() {
            let columns = if self.selection.is_recorded {
                String::new()
            } else {
                self.columns_argument()?
            };
            return Some(format!(
                "PRAGMA lindel_optimize({}{columns}{size}, rewrite_all = true)",
                quote_literal(&folder)
            ));
        }
        let source = if origin.names.len() == 1 {
            source
        } else {
            list(&origin.names)
        };
        let keys = &dataset.partitions.keys;
        let partition_by = if keys.is_empty() {
            String::new()
        } else {
            format!(", partition_by = {}", list(keys))
        };
        Some(format!(
            "PRAGMA lindel_write({source}, '{NEW_FOLDER}'{}{partition_by}{size})",
            self.columns_argument()?
        ))
    }

    /// Whether each partition was written in one batch for these very columns, so that a rewrite would only repeat that.
    fn would_change_nothing(&self) -> bool {
        let (dataset, workload) = (&self.call.dataset, &self.selection.workload);
        let named = |workload: &Workload| {
            let mut axes = workload.axes.clone();
            axes.retain(|axis| axis.weight > 0.0);
            axes.sort_by(|a, b| (&a.path, a.part).cmp(&(&b.path, b.part)));
            axes
        };
        let mut batches = HashMap::new();
        dataset
            .files
            .iter()
            .zip(&dataset.partitions.of_file)
            .all(|(file, partition)| {
                let Some(Ok(record)) = file.record.map(Record::parse) else {
                    return false;
                };
                let is_alike = named(&record.workload) == named(workload)
                    && record.workload.patterns == workload.patterns;
                is_alike
                    && *batches
                        .entry(partition)
                        .or_insert_with(|| record.batch.clone())
                        == record.batch
            })
    }

    /// `None` for what `columns` cannot say: learnt filters, one axis of a geometry, or too many columns.
    fn columns_argument(&self) -> Option<String> {
        let workload = &self.selection.workload;
        let is_whole = |(lookup, _): &(&Lookup, f32)| lookup.dims() == 2 || !lookup.is_spatial();
        if *workload != Workload::of_axes(workload.axes.clone())
            || !self.columns.iter().all(is_whole)
            || self.columns.len() > MAX_COLUMNS
        {
            return None;
        }
        let names: Vec<String> = self
            .columns
            .iter()
            .map(|(lookup, _)| name_to_type(&lookup.axis(0).path))
            .collect();
        if self
            .columns
            .iter()
            .all(|&(_, weight)| weight == self.columns[0].1)
        {
            return Some(format!(", columns = {}", list(&names)));
        }
        let weights = names
            .iter()
            .zip(&self.columns)
            .map(|(name, (_, weight))| format!("{}: {weight}", quote_literal(name)));
        Some(format!(
            ", columns = {{{}}}",
            weights.collect::<Vec<_>>().join(", ")
        ))
    }

    /// The innermost folder above all the files, if it can be rewritten in place to the same effect: it holds no other
    /// Parquet file, and its folders are the partitions that were judged.
    fn whole_folder(&self) -> Option<String> {
        let dataset = &self.call.dataset;
        // The names are sorted, so what the first and the last share, all do.
        let (first, last) = (dataset.files.first()?.name, dataset.files.last()?.name);
        let mut folders = first
            .rmatch_indices(['/', '\\'])
            .map(|(end, _)| &first[..=end]);
        let folder = folders.find(|folder| last.starts_with(folder))?;
        let parents: HashSet<_> = dataset
            .files
            .iter()
            .map(|file| Path::new(file.name).parent())
            .collect();
        if is_remote(folder) || parents.len() != dataset.partitions.values.len() {
            return None;
        }
        let listed = folder_files(&dataset.factory, folder).ok()??;
        // The closing slash tells the folder from a table of the same name.
        listed
            .files
            .iter()
            .map(|file| &file.path)
            .eq(dataset.files.iter().map(|file| file.name))
            .then(|| folder.to_owned())
    }
}

/// An object store cannot rename, and so cannot be rewritten in place.
fn is_remote(path: &str) -> bool {
    path.contains("://")
}

/// A path as a user would name it, with quotes only where a step could be mistaken.
fn name_to_type(path: &[String]) -> String {
    let step = |step: &String| {
        if step.contains(['.', '"']) {
            quote_identifier(step)
        } else {
            step.clone()
        }
    };
    path.iter().map(step).collect::<Vec<_>>().join(".")
}

fn list(names: &[String]) -> String {
    format!(
        "[{}]",
        names
            .iter()
            .map(|name| quote_literal(name))
            .collect::<Vec<_>>()
            .join(", ")
    )
}
