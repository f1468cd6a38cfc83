//! `__lindel_prepare`: checks the source's columns, and writes the queries that depend on them.

use super::geometry::{Edits, cover, declare};
use super::statements::{LAYOUT, ROW};
use super::{Job, Part, constant_texts, internal};
use crate::bail;
use crate::host::{Bind, Plan, Registry, Result, Type, TypeId};
use crate::pruning::resolve;
use crate::sql::layout::query::Steps;
use crate::sql::names::{quote_identifier, quote_literal};

pub fn register(registry: &Registry) -> Result<()> {
    registry.scalar(internal("__lindel_prepare", "the queries of a job").untyped(&["job", "row"]), |bind| {
        let job: Job = serde_json::from_str(&bind.constant(0)?.to_string())?;
        let caller = job.ticket.caller.clone();
        prepare(bind, job).map_err(|error| error.in_caller(&caller))
    })
}

fn prepare(bind: &Bind, mut job: Job) -> Result<Plan> {
    job.request.check(bind.factory, &bind.types[1])?;
    let mut columns = bind.types[1].fields()?;
    job.partition_by = take_partition_columns(&mut columns, &job.partition_by)?;
    columns.retain(|(name, _)| !job.implied.contains(name));
    let mut edits = Edits::default();
    columns.iter().try_for_each(|(name, logical_type)| guard_values(&job, name, logical_type, &mut edits))?;
    job.geo = declare(&columns, job.geo.take(), &mut edits)?;
    // Upkeep leaves a folder's columns as they are.
    if let (Some(geo), None) = (&mut job.geo, &job.merges) {
        cover(&columns, geo, &mut edits)?;
    }

    let mut steps = Steps::new(job.source.clone(), &job.request, job.group_rows.into());
    steps.groups_per_file = job.groups_per_file.clone();
    let partition_by: Vec<String> = job.partition_by.iter().map(|name| quote_identifier(name)).collect();
    if !partition_by.is_empty() {
        steps.partition = format!("hash({})", partition_by.join(", "));
        // Each piece is planned as a file of one group.
        steps.groups_per_file = "1".into();
    }
    let (source, sort_key) = (&job.source, steps.sort_key(&format!("SELECT {LAYOUT}")));
    let implied: Vec<String> = job.implied.iter().map(|name| quote_identifier(name)).collect();
    let sample = format!("SELECT {} FROM {source}", select_list(&edits, &[&partition_by[..], &implied].concat()));
    let rows = if partition_by.is_empty() {
        format!("SELECT {} FROM (FROM {source} ORDER BY {sort_key} ASC)", select_list(&edits, &[]))
    } else {
        // Each row group is a partition to COPY. The key has to be its last column.
        let (key, group) = (job.ticket.column("key"), job.ticket.column("group"));
        format!(
            "SELECT {}, {key}, __lindel_file(list_extract((SELECT {LAYOUT}), 1), {key}) AS {group} \
             FROM (SELECT *, {sort_key} AS {key} FROM {source})",
            select_list(&edits, &[&implied[..], std::slice::from_ref(&key)].concat())
        )
    };
    let pieces_by = serde_json::to_string(&[&job.partition_by[..], &[job.ticket.column("group")]].concat())?;
    let (check, layout, job) = (rounding_check(&job), steps.layout(), serde_json::to_string(&job)?);
    constant_texts(
        bind,
        [
            ("check", check),
            ("sample", sample),
            ("layout", layout),
            ("rows", rows),
            ("pieces_by", pieces_by),
            ("job", job),
        ],
    )
}

/// Takes the named columns out of `columns`, and returns their names as the source spells them.
fn take_partition_columns(columns: &mut Vec<(String, Type)>, names: &[String]) -> Result<Vec<String>> {
    let mut taken = Vec::new();
    for name in names {
        let paths: Vec<[String; 1]> = columns.iter().map(|column| [column.0.clone()]).collect();
        let Some((name, logical_type)) = resolve(&paths, name).map(|index| columns.remove(index)) else {
            bail!("partition_by names \"{name}\"; name each column once, from {}", paths.concat().join(", "));
        };
        if matches!(logical_type.id(), TypeId::Struct | TypeId::List | TypeId::Array | TypeId::Geometry) {
            bail!("partition_by names \"{name}\", whose type is {logical_type}; name a column of plain values");
        }
        taken.push(name);
    }
    if columns.is_empty() {
        bail!("partition_by names every column; leave at least one for the files");
    }
    Ok(taken)
}

/// Refuses a column whose values Parquet would round. Where only some are, the refusal waits for one of those.
fn guard_values(job: &Job, name: &str, logical_type: &Type, edits: &mut Edits) -> Result<()> {
    if holds_128_bit_integer(logical_type)? {
        bail!(
            "the column \"{name}\" is {logical_type}, and Parquet would round such integers to DOUBLE; cast it in a \
             view, to DECIMAL(38, 0) or VARCHAR, or a key to UUID"
        );
    }
    let column = quote_identifier(name);
    let (is_rounded, loss) = match &*logical_type.to_string() {
        "INTERVAL" => (format!("microsecond({column}) % 1000 <> 0"), "keeps only its milliseconds"),
        "TIME WITH TIME ZONE" => (format!("timezone({column}) <> 0"), "drops its offset"),
        _ => return Ok(()),
    };
    let start = quote_literal(&format!("{}: the column \"{name}\" holds ", job.ticket.caller));
    let refusal =
        format!("error({start} || {column} || ', and Parquet {loss}; cast it in a view, to VARCHAR for one')");
    edits.replaced.push((format!("CASE WHEN {is_rounded} THEN {refusal} ELSE {column} END"), name.into()));
    Ok(())
}

fn holds_128_bit_integer(logical_type: &Type) -> Result<bool> {
    if matches!(logical_type.id(), TypeId::HugeInt | TypeId::UHugeInt) {
        return Ok(true);
    }
    logical_type.inner_types()?.iter().try_fold(false, |holds, inner| Ok(holds || holds_128_bit_integer(inner)?))
}

/// `excluded` holds quoted names.
fn select_list(edits: &Edits, excluded: &[String]) -> String {
    let aliased = |(sql, name): &(String, String)| format!("{sql} AS {}", quote_identifier(name));
    let clause = |word: &str, items: &[String]| match items {
        [] => String::new(),
        items => format!(" {word} ({})", items.join(", ")),
    };
    let replaced: Vec<String> = edits.replaced.iter().map(aliased).collect();
    let added: String = edits.added.iter().map(|edit| format!(", {}", aliased(edit))).collect();
    format!("*{}{}{added}", clause("EXCLUDE", excluded), clause("REPLACE", &replaced))
}

/// A query that fails if some row changes on the way to the types of the whole source and back.
fn rounding_check(job: &Job) -> String {
    let check = |Part { name, source }: &Part| {
        let start =
            quote_literal(&format!("{}: merging {name} with other rows would round a value in ", job.ticket.caller));
        format!(
            " UNION ALL SELECT error({start} || left(stored::VARCHAR, 300) || '; cast the column to one type in all') \
             FROM (SELECT struct_pack(*COLUMNS(*)) AS stored FROM {source}) \
             WHERE TRY(cast_to_type(cast_to_type(stored, {ROW}), stored)) IS DISTINCT FROM stored"
        )
    };
    format!(
        "SELECT max(failed) FROM (SELECT NULL::INTEGER AS failed{})",
        job.parts.iter().map(check).collect::<String>()
    )
}
