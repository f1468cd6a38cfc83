//! `lindel_optimize_plan`: the merges that `lindel_optimize` would make.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::internal;
use super::schedule::{Merge, Schedule, folder_of};
use super::task::{Listing, PARAMETERS, TARGET, Task, footers_query};
use crate::bail;
use crate::host::{Batch, Bind, Factory, Output, Plan, Registry, Result, Signature, TypeId};
use crate::sql::layout::source::name_list;
use crate::sql::names::quote_literal;
use crate::sql::statistics::Dataset;
use crate::upkeep::{Folder, Stamp};

const NAME: &str = "lindel_optimize_plan";
const MERGES: &str = "STRUCT(merge BIGINT, folder VARCHAR, files VARCHAR[], rows BIGINT, bytes BIGINT, \
                      share_before DOUBLE, share_after DOUBLE)[]";
const NO_FILES: &str =
    "SELECT NULL::VARCHAR AS __lindel_task, NULL::BLOB AS __lindel_footers LIMIT 0";

pub fn register(registry: &Registry) -> Result<()> {
    let query = internal("__lindel_plan_query", "the query for a plan's footers")
        .untyped(&["path"])
        .untyped(&PARAMETERS);
    registry.scalar(query.returns(TypeId::Varchar), |bind| {
        let query = query_footers(bind).map_err(|error| error.in_caller(NAME))?;
        Ok(Plan::new(
            bind.factory.plain(TypeId::Varchar)?,
            move |batch, mut output| {
                (0..batch.len()).try_for_each(|row| output.set_bytes(row, query.as_bytes()))
            },
        ))
    })?;
    let merges =
        internal("__lindel_merges", "the rows of a plan").required("task", TypeId::Varchar);
    registry.scalar(merges.required("footers", TypeId::Blob), |bind| {
        Ok(Plan::new(bind.factory.parse(MERGES)?, |batch, output| {
            list_merges(batch, output).map_err(|error| error.in_caller(NAME))
        }))
    })?;

    let description = "What lindel_optimize would do to a folder, a glob or a list of Parquet files, going by their \
        footers: a row for each set of files that it would rewrite together, with the share of all rows that a filter \
        can expect to read before and after. The best comes first. It changes nothing.";
    let example = "FROM lindel_optimize_plan('cities.parquet', ['lon', 'lat'])";
    let signature = Signature::new(NAME, description, example).untyped(&["path"]);
    let body = format!(
        "SELECT unnest(__lindel_merges(__lindel_task, __lindel_footers), max_depth := 2) \
         FROM query(__lindel_plan_query(path, {}))",
        PARAMETERS.join(", ")
    );
    registry.table_macro(
        PARAMETERS.into_iter().fold(signature, Signature::nullable),
        &body,
    )
}

fn query_footers(bind: &Bind) -> Result<String> {
    // A table format's list of files is empty until its first commit.
    if bind.constant(TARGET)?.to_string() == "[]" {
        return Ok(NO_FILES.into());
    }
    let names = name_list(
        bind,
        TARGET,
        "the folder 'trips', or ['trips/a.parquet', 'trips/b.parquet']",
    )?;
    let paths = newest_first(bind.factory, &names)?;
    if paths.is_empty() {
        return Ok(NO_FILES.into());
    }
    let (task, _) = Task::bind(bind, NAME, names, &paths)?;
    let task = quote_literal(&serde_json::to_string(&task)?);
    Ok(format!(
        "SELECT {task} AS __lindel_task, __lindel_footers FROM ({})",
        footers_query(&paths)
    ))
}

/// The files that the names stand for, each once. Those in an object store go by their names.
fn newest_first(factory: Factory, names: &[String]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for name in names {
        let local = PathBuf::from(factory.expand_path(name)?);
        if name.contains("://") && name.ends_with(".parquet") && !name.contains(['*', '?', '['])
            || factory.is_file(name)?
        {
            paths.push(local);
        } else if local.is_dir() {
            let folder = Folder::new(&factory, &local)?;
            let listed = Listing::new(factory, &folder, name)?.paths(&folder);
            if names.len() == 1 {
                return Ok(listed);
            }
            paths.extend(listed);
        } else {
            let is_pattern = name.contains(['*', '?', '[']);
            let matches = factory.glob(&if is_pattern {
                name.clone()
            } else {
                format!("{name}/**/*.parquet")
            })?;
            if matches.is_empty() {
                bail!(
                    "no Parquet file matches \"{name}\"; name a folder, a glob or files. A table needs no plan"
                );
            }
            paths.extend(matches.into_iter().map(PathBuf::from));
        }
    }
    paths.sort_by_cached_key(|path| {
        Reverse((
            Stamp::at(Path::new(path)).map(|stamp| stamp.modified),
            path.clone(),
        ))
    });
    paths.dedup();
    Ok(paths)
}

fn list_merges(batch: &Batch, mut lists: Output) -> Result<()> {
    let (tasks, footers) = (batch.arg(0)?, batch.arg(1)?);
    for row in batch.live_rows() {
        let mut task: Task = serde_json::from_slice(tasks.bytes(row).unwrap_or_default())?;
        let dataset = Dataset::new(batch.factory(), footers.bytes(row).unwrap_or_default(), &[])?;
        let Schedule {
            mut share, merges, ..
        } = Schedule::new(&mut task, &dataset)?;
        let [numbers, mut folders, files, rows, bytes, before, after] =
            lists.list(row, merges.len())?.fields()?;
        let [numbers, rows, bytes] = [numbers.values::<u64>()?, rows.values()?, bytes.values()?];
        let [before, after] = [before.values::<f64>()?, after.values()?];
        for (index, merge) in merges.iter().enumerate() {
            (numbers[index], rows[index], bytes[index]) =
                (index as u64 + 1, merge.rows, merge.bytes);
            before[index] = share;
            share -= merge.gain;
            after[index] = share;
            folders.set_bytes(
                index,
                folder_of(dataset.files[merge.files[0]].name).as_bytes(),
            )?;
        }
        let mut names = files.lists(
            &merges
                .iter()
                .map(|merge| merge.files.len())
                .collect::<Vec<_>>(),
        )?;
        for (index, &file) in merges
            .iter()
            .flat_map(|Merge { files, .. }| files)
            .enumerate()
        {
            names.set_bytes(index, dataset.files[file].name.as_bytes())?;
        }
    }
    Ok(())
}
