//! `__lindel_prepare`: checks the source's columns, and writes the queries that depend on them.

use super::append::{check_columns, check_geometries};
use super::geometry::{Edits, cover, declare};
use super::losses::guard_values;
use super::parts::rounding_check;
use super::statements::SELECT_LAYOUT;
use super::{Job, constant_texts, internal};
use crate::bail;
use crate::footer::geo::Geo;
use crate::host::{Bind, Plan, Registry, Result, Type, TypeId};
use crate::pruning::{Axis, resolve};
use crate::sql::layout::query::Steps;
use crate::sql::names::quote_identifier;

/// The default for columns that only whole row groups are skipped by. In a file of the default size, smaller groups
/// would cost a query more in the footer than they save in rows.
pub const SMALL_GROUP_ROWS: u32 = 16_384;

pub fn register(registry: &Registry) -> Result<()> {
    registry.scalar(
        internal("__lindel_prepare", "the queries of a job").untyped(&[
            "job",
            "row",
            "old_row",
            "source_rows",
        ]),
        |bind| {
            let job: Job = serde_json::from_str(&bind.constant(0)?.to_string())?;
            let caller = job.ticket.caller.clone();
            prepare(bind, job).map_err(|error| error.in_caller(&caller))
        },
    )
}

fn prepare(bind: &Bind, mut job: Job) -> Result<Plan> {
    let axes = job.request.check(bind.factory, &bind.types[1])?;
    if bind.types[3].id() == TypeId::Struct {
        check_geometries(&job, &bind.types[3], &bind.types[1])?;
    }
    let kept_parts = std::mem::take(&mut job.kept_parts);
    if bind.types[2].id() == TypeId::Struct
        && check_columns(bind.factory, &job, &axes, &bind.types[2], &bind.types[1])?
    {
        job.parts.extend(kept_parts);
    }
    // Upkeep has chosen its files by the size that they have.
    if job.settings.row_group_size.is_none()
        && job.merges.is_none()
        && !axes.iter().all(Axis::skips_pages)
    {
        (job.settings.row_group_size, job.group_rows) = (Some(SMALL_GROUP_ROWS), SMALL_GROUP_ROWS);
    }
    let mut columns = bind.types[1].fields()?;
    job.partition_by = take_partition_columns(&mut columns, &job)?;
    columns.retain(|(name, _)| !job.implied.contains(name));
    let mut edits = Edits::default();
    columns
        .iter()
        .try_for_each(|(name, logical_type)| guard_values(&job, name, logical_type, &mut edits))?;
    job.geo = declare(&columns, job.geo.take(), &mut edits)?;
    // Upkeep leaves a folder's columns as they are.
    if let (Some(geo), None) = (&mut job.geo, &job.merges) {
        cover(&job.ticket.caller, &columns, geo, &mut edits)?;
    }

    let mut steps = Steps::new(job.source.clone(), &job.request, job.group_rows.into());
    steps.groups_per_file = job.groups_per_file.clone();
    let partition_by: Vec<String> = job
        .partition_by
        .iter()
        .map(|name| quote_identifier(name))
        .collect();
    if !partition_by.is_empty() {
        steps.partition = format!("hash({})", partition_by.join(", "));
        // Each piece is planned as a file of one group.
        steps.groups_per_file = "1".into();
    }
    let (source, sort_key) = (&job.source, steps.sort_key(SELECT_LAYOUT));
    let implied: Vec<String> = job
        .implied
        .iter()
        .map(|name| quote_identifier(name))
        .collect();
    let sample = format!(
        "SELECT {} FROM {source}",
        select_list(&edits, &[&partition_by[..], &implied].concat())
    );
    let rows = if partition_by.is_empty() {
        format!(
            "SELECT {} FROM (FROM {source} ORDER BY {sort_key} ASC)",
            select_list(&edits, &[])
        )
    } else {
        // Each row group is a partition to COPY. The key has to be its last column.
        let (key, group) = (job.ticket.column("key"), job.ticket.column("group"));
        format!(
            "SELECT {}, {key}, __lindel_file(list_extract(({SELECT_LAYOUT}), 1), {key}) AS {group} \
             FROM (SELECT *, {sort_key} AS {key} FROM {source})",
            select_list(&edits, &[&implied[..], std::slice::from_ref(&key)].concat())
        )
    };
    let pieces_by =
        serde_json::to_string(&[&job.partition_by[..], &[job.ticket.column("group")]].concat())?;
    let folder_names =
        serde_json::to_string(&[folder_names(&job)?, vec!["group".into()]].concat())?;
    let texts = [
        ("check", rounding_check(&job.ticket.caller, &job.parts)),
        ("sample", sample),
        ("layout", steps.layout()),
        ("rows", rows),
        ("group_rows", job.group_rows.to_string()),
        // With NONE, the geometry's type and statistics are still written.
        (
            "geoparquet",
            if job.geo.as_ref().is_some_and(Geo::has_named_crs) {
                "V2"
            } else {
                "NONE"
            }
            .into(),
        ),
        ("pieces_by", pieces_by),
        ("folder_names", folder_names),
        ("job", serde_json::to_string(&job)?),
    ];
    constant_texts(bind, texts)
}

/// The names of the partition columns in those of folders. DuckDB decodes no escapes there, so none are written.
fn folder_names(job: &Job) -> Result<Vec<String>> {
    let is_unfit = |name: &&String| {
        name.starts_with('.')
            || name
                .contains(|letter: char| letter.is_control() || r#"/\=%?*[<>:|""#.contains(letter))
    };
    match job.partition_by.iter().find(is_unfit) {
        _ if !job.folder_names.is_empty() => Ok(job.folder_names.clone()),
        Some(name) => bail!(
            "partition_by names \"{name}\", which a folder's name cannot hold; rename it in a view"
        ),
        None => Ok(job.partition_by.clone()),
    }
}

/// Takes the named columns out of `columns`, and returns their names as the source spells them.
fn take_partition_columns(columns: &mut Vec<(String, Type)>, job: &Job) -> Result<Vec<String>> {
    let mut taken = Vec::new();
    for name in &job.partition_by {
        let paths: Vec<[String; 1]> = columns.iter().map(|column| [column.0.clone()]).collect();
        let Some((name, logical_type)) = resolve(&paths, name).map(|index| columns.remove(index))
        else {
            if !job.folder_names.is_empty() {
                bail!(
                    "the target is partitioned by \"{name}\", and the source has no such column; add it in a view"
                );
            }
            bail!(
                "partition_by names \"{name}\"; name each column once, from {}",
                paths.concat().join(", ")
            );
        };
        if logical_type.id() == TypeId::Geometry || !logical_type.inner_types()?.is_empty() {
            bail!(
                "partition_by names \"{name}\", whose type is {logical_type}; name a column of plain values"
            );
        }
        taken.push(name);
    }
    if columns.is_empty() {
        bail!("partition_by names every column; leave at least one for the files");
    }
    Ok(taken)
}

/// `excluded` holds quoted names.
fn select_list(edits: &Edits, excluded: &[String]) -> String {
    let aliased = |(sql, name): &(String, String)| format!("{sql} AS {}", quote_identifier(name));
    let clause = |word: &str, items: &[String]| match items {
        [] => String::new(),
        items => format!(" {word} ({})", items.join(", ")),
    };
    let replaced: Vec<String> = edits.replaced.iter().map(aliased).collect();
    let added: String = edits
        .added
        .iter()
        .map(|edit| format!(", {}", aliased(edit)))
        .collect();
    format!(
        "*{}{}{added}",
        clause("EXCLUDE", excluded),
        clause("REPLACE", &replaced)
    )
}
