//! `lindel_optimize_plan`: the merges that `lindel_optimize` would make, and the files that it would leave alone.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use super::call::{Call, PARAMETERS, PARTITIONS, TARGET, condition_argument};
use super::internal;
use super::partitions::{self, Chosen};
use super::survey::Survey;
use crate::bail;
use crate::dataset::{Folder, RunId, Snapshot, Source, Stamp, newest_record, try_footers};
use crate::host::{Batch, Bind, Factory, Output, Plan, Registry, Result, Signature, TypeId};
use crate::parquet_io::FileSystem;
use crate::sql::filters::threads;
use crate::sql::jobs::NO_QUESTION;
use crate::sql::layout::source::name_list;
use crate::upkeep::folder_of;

const NAME: &str = "lindel_optimize_plan";
const ROWS: &str = "STRUCT(merge BIGINT, folder VARCHAR, files VARCHAR[], rows BIGINT, bytes BIGINT, \
                    share_before DOUBLE, share_after DOUBLE, reason VARCHAR)[]";
/// The argument that holds the folders which meet the condition.
const CHOSEN: usize = PARTITIONS + 1;

pub fn register(registry: &Registry) -> Result<()> {
    let question = internal(
        "__lindel_partitions",
        "the query for the folders that a plan is about",
    )
    .untyped(&["path", "partitions"]);
    registry.scalar(question.returns(TypeId::Varchar), |bind| {
        plan_question(bind).map_err(|error| error.in_caller(NAME))
    })?;
    let merges = internal("__lindel_merges", "the rows of a plan")
        .untyped(&["path"])
        .untyped(&PARAMETERS)
        .untyped(&["chosen"]);
    registry.scalar(merges, |bind| {
        plan_merges(bind).map_err(|error| error.in_caller(NAME))
    })?;

    let description = "What lindel_optimize would do to a folder, a glob or a list of Parquet files, going by their \
        footers: a row for each set of files that it would rewrite together, with the share of all rows that a filter \
        can expect to read before and after. The best comes first. Each file that it would leave alone has a row with \
        the reason. It changes nothing.";
    let example = "FROM lindel_optimize_plan('cities.parquet', ['lon', 'lat'])";
    let signature = Signature::new(NAME, description, example).untyped(&["path"]);
    let body = format!(
        "SELECT unnest(__lindel_merges(path, {}, __lindel_chosen), max_depth := 2) \
         FROM query(__lindel_partitions(path, partitions)) AS asked(__lindel_chosen)",
        PARAMETERS.join(", ")
    );
    registry.table_macro(
        PARAMETERS.into_iter().fold(signature, Signature::nullable),
        &body,
    )
}

fn names(bind: &Bind) -> Result<Vec<String>> {
    // A table format's list of files is empty until its first commit.
    if bind.constant(TARGET)?.to_string() == "[]" {
        return Ok(Vec::new());
    }
    name_list(
        bind,
        TARGET,
        "the folder 'trips', or ['trips/a.parquet', 'trips/b.parquet']",
    )
}

fn plan_question(bind: &Bind) -> Result<Plan> {
    let (names, mut question) = (names(bind)?, NO_QUESTION.into());
    if let Some(condition) = condition_argument(bind, 1)? {
        let paths = newest_first(bind.factory, &names, &mut Survey::default())?;
        if !paths.is_empty() {
            question = partitions::question(&condition, &paths, &names[0])?;
        }
    }
    Plan::constant_text(bind.factory, question)
}

/// The files that the names stand for, each once. Those in an object store go by their names.
fn newest_first(factory: Factory, names: &[String], survey: &mut Survey) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for name in names {
        let local = Folder::new(&factory, Path::new(&factory.expand(name)?))
            .ok()
            .filter(|folder| folder.path().is_dir());
        if let Some(folder) = local {
            let Snapshot { folder, files, .. } = Snapshot::as_it_lies(&factory, folder)?;
            let (linked, own): (Vec<_>, Vec<_>) =
                files.into_iter().partition(|file| file.is_linked);
            linked
                .iter()
                .for_each(|file| survey.skip_link(folder.join(&file.path)));
            paths.extend(own.iter().map(|file| folder.join(&file.path)));
            continue;
        }
        let source = Source::resolve(&factory, vec![name.clone()], None)?;
        let Some(found) = source.parts[0].parquet() else {
            // Files that may not be read are not found.
            factory.check_access(name)?;
            bail!(
                "no Parquet file matches \"{name}\"; name a folder, a glob or files. A table needs no plan"
            );
        };
        paths.extend(found.files.iter().map(|file| file.path.clone()));
    }
    paths.sort_by_cached_key(|path| {
        Reverse((
            RunId::generation_of(path),
            Stamp::at(Path::new(path)).map(|stamp| stamp.modified),
            path.clone(),
        ))
    });
    paths.dedup();
    Ok(paths)
}

fn plan_merges(bind: &Bind) -> Result<Plan> {
    let call = Arc::new(Call::bind(bind, NAME, names(bind)?)?);
    Ok(Plan::new(
        bind.factory.parse(ROWS)?,
        move |batch, mut lists| {
            let mut list = |row| show(&survey(batch, row, &call)?, &mut lists, row);
            (0..batch.len())
                .try_for_each(&mut list)
                .map_err(|error| error.in_caller(NAME))
        },
    ))
}

fn survey(batch: &Batch, row: usize, call: &Call) -> Result<Survey> {
    let (factory, answers, mut survey) = (
        batch.factory(),
        batch.nullable_arg(CHOSEN)?,
        Survey::default(),
    );
    let all = newest_first(factory, &call.names, &mut survey)?;
    let chosen = call
        .partitions
        .as_ref()
        .map(|_| Chosen::new(&answers.value(row)?, answers.sql_type()))
        .transpose()?;
    let is_chosen = |path: &str| chosen.as_ref().is_none_or(|chosen| chosen.holds(path));
    let (paths, others): (Vec<&str>, Vec<&str>) = all
        .iter()
        .map(String::as_str)
        .partition(|path| is_chosen(path));
    survey.skipped.retain(|file| is_chosen(&file.path));
    let footers = try_footers(&factory, &paths, threads(factory)?)?;
    let footers = survey.oldest_first(paths.into_iter().map(Into::into).zip(footers))?;
    if footers.is_empty() {
        return Ok(survey);
    }
    // A partition that has no record has that of its siblings.
    let siblings = others
        .into_iter()
        .filter(|_| call.needs_record())
        .filter_map(|path| try_footers(&factory, &[path], 1).ok()?.pop()?.ok());
    let mut recorded = newest_record(
        footers.iter().rev().cloned().chain(siblings),
        call.needs_record(),
    )?;
    if let (None, true, [name]) = (&recorded, call.needs_record(), &call.names[..])
        && let Ok(folder) = Folder::new(&factory, Path::new(&factory.expand(name)?))
    {
        recorded = Snapshot::record_of_siblings(&factory, &folder)?;
    }
    let (request, goals) = call.completed(recorded)?;
    survey
        .choose(factory, &request, &goals, footers)
        .map(|()| survey)
}

/// A row for each merge, and then one for each skipped file.
fn show(
    Survey {
        schedule, skipped, ..
    }: &Survey,
    lists: &mut Output,
    row: usize,
) -> Result<()> {
    let merges = &schedule.merges;
    let of_merges = merges
        .iter()
        .map(|merge| Vec::from_iter(merge.files.iter().map(|footer| &*footer.path)));
    let paths: Vec<Vec<&str>> = of_merges
        .chain(skipped.iter().map(|file| vec![&*file.path]))
        .collect();
    let [
        mut numbers,
        mut folders,
        files,
        mut rows,
        mut bytes,
        mut before,
        mut after,
        mut reasons,
    ] = lists.list(row, paths.len())?.fields()?;
    let mut names = files.lists(&Vec::from_iter(paths.iter().map(Vec::len)))?;
    paths
        .iter()
        .flatten()
        .enumerate()
        .try_for_each(|(index, path)| names.set_bytes(index, path.as_bytes()))?;
    paths
        .iter()
        .enumerate()
        .try_for_each(|(index, paths)| folders.set_bytes(index, folder_of(paths[0]).as_bytes()))?;
    (0..merges.len()).try_for_each(|index| reasons.set_null(index))?;
    for (index, file) in (merges.len()..).zip(skipped) {
        reasons.set_bytes(index, file.reason.as_bytes())?;
        [&mut numbers, &mut rows, &mut bytes, &mut before, &mut after]
            .into_iter()
            .try_for_each(|field| field.set_null(index))?;
    }
    let [numbers, rows, bytes] = [numbers.values::<u64>()?, rows.values()?, bytes.values()?];
    let (before, after, mut rows_saved) = (before.values::<f64>()?, after.values()?, 0.0);
    for (index, merge) in merges.iter().enumerate() {
        (numbers[index], rows[index], bytes[index]) = (index as u64 + 1, merge.rows, merge.bytes);
        before[index] = schedule.share(rows_saved);
        rows_saved += merge.rows_saved;
        after[index] = schedule.share(rows_saved);
    }
    Ok(())
}
