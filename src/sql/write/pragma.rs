//! `PRAGMA lindel_write`: from its arguments and the state of its target to a job.

use super::inherited::{Inherited, SourceFooters, is_table_sql, parquet_files};
use super::parts::Schemas;
use super::target::{Mode, Target};
use super::{
    Job, Options, Part, Statements, Ticket, check_decimals, combined_geo, flag_argument,
    newest_record, read_parquet, swap_statement,
};
use crate::bail;
use crate::host::{Bind, Registry, Result, Signature};
use crate::sql::layout::folder::scan_members;
use crate::sql::layout::request::Request;
use crate::sql::layout::source::{Source, reference, union_by_name};
use crate::sql::names::quote_literal;

const NAME: &str = "lindel_write";
pub const EXAMPLE: &str =
    "PRAGMA lindel_write('cities', 'by_place.parquet', columns = ['lon', 'lat'], overwrite = true)";
/// The Python package gives a data frame a name that starts so, and that no example query knows.
const FRAME_PREFIX: &str = "__lindel_frame_";

/// The indices of the arguments.
const SOURCE: usize = 0;
const TARGET: usize = 1;
const COLUMNS: usize = 2;
const FILTERS: usize = 3;
const PARTITION_BY: usize = 4;
const ROW_GROUP_SIZE: usize = 5;
const FILE_SIZE: usize = 6;
const OVERWRITE: usize = 8;
const APPEND: usize = 9;

pub fn register(registry: &Registry) -> Result<()> {
    let description = "Writes what lindel_cluster takes as Parquet that is clustered down to its pages, and returns the \
        files, rows and bytes written. A target that ends in .parquet is one file, and any other a folder. One that \
        exists needs overwrite or append, and then gives the clustering that is not named.";
    let optional = [
        "columns",
        "filters",
        "partition_by",
        "row_group_size",
        "file_size",
        "options",
        "overwrite",
        "append",
    ];
    let signature = Signature::new(NAME, description, EXAMPLE).untyped(&["source", "target"]);
    registry.pragma(
        optional.into_iter().fold(signature, Signature::nullable),
        expand,
    )
}

fn expand(bind: &Bind) -> Result<Vec<String>> {
    let mode = match (
        flag_argument(bind, OVERWRITE)?,
        flag_argument(bind, APPEND)?,
    ) {
        (true, true) => bail!("overwrite and append are both true; choose one"),
        (true, _) => Mode::Overwrite,
        (_, true) => Mode::Append,
        _ => Mode::Create,
    };
    let (target, source) = (
        Target::open(bind, TARGET, mode)?,
        Source::resolve(bind, SOURCE)?,
    );
    let files: Vec<Vec<String>> = source
        .names
        .iter()
        .map(|name| parquet_files(bind.factory, name))
        .collect();
    let (scans, reads_target) = source_scans(bind, &source, &files, &target)?;
    let (request, options, partition_by) = clustering(bind, &source, &target, mode, reads_target)?;
    let follows_folders = mode == Mode::Append
        || (bind.constant(PARTITION_BY)?.is_null() && !partition_by.is_empty());
    let ticket = Ticket::new(NAME, target.folder.clone());
    let mut statements = Statements::new(&ticket, &options);

    if scans.len() > 1 || mode == Mode::Append {
        statements.columns_of_sources(&scans);
    }
    let part = |(name, scan): (&String, &String)| Part::new(format!("\"{name}\""), scan.clone());
    let mut parts: Vec<Part> = source
        .names
        .iter()
        .zip(&scans)
        .filter(|_| scans.len() > 1)
        .map(part)
        .collect();
    let mut rows = union_by_name(scans);

    // New rows get the columns, the types and the meaning of geometries that the target has.
    let (mut inherited, mut kept_parts) = (Inherited::default(), Vec::new());
    if let Some((path, footer)) = target.newest_file(bind.factory, mode)? {
        check_decimals(&path, &footer)?;
        let mut old = read_parquet([&path], "");
        let columns = statements.columns_of_target(&old);
        inherited = Inherited::of_footer(&footer);
        if target.file_name.is_some() {
            // A file grows by being written again.
            if let Some(column) = footer.field_with_id().filter(|_| !options.has_field_ids()) {
                bail!(
                    "\"{column}\" in \"{}\" has a field id, which an append would drop; pass the ids again, as \
                     options = {{field_ids: ...}}",
                    target.shown
                );
            }
            let mut schemas = Schemas::default();
            schemas.add(&path, &footer);
            parts.extend(schemas.parts().into_iter().chain(schemas.parts_at_risk()));
        } else {
            (old, kept_parts) = (columns, target.parts(bind.factory));
            inherited.keys.clear();
        }
        let whole = format!("(FROM {old} UNION ALL BY NAME FROM {rows})");
        parts.push(Part::new(
            "the source".into(),
            std::mem::replace(&mut rows, whole),
        ));
    }
    let mut job = Job {
        ticket: ticket.clone(),
        source: rows,
        implied: Vec::new(),
        parts,
        kept_parts,
        request,
        settings: options.settings.clone(),
        group_rows: options.group_rows(),
        groups_per_file: if target.file_name.is_some() {
            "NULL"
        } else {
            Statements::MEASURED_GROUPS
        }
        .into(),
        partition_by,
        folder_names: if follows_folders {
            target.folder_names()
        } else {
            Vec::new()
        },
        goal: target.into_goal(mode),
        merges: None,
        keys: inherited.keys,
        geo: inherited.geo,
    };

    let job_sql = inherit_from_source(bind, &source, &files, &mut job, &mut statements)?;
    statements.prepare(&job.source, &job_sql);
    if !job.parts.is_empty() {
        statements.check_rounding();
    }
    if job.groups_per_file == Statements::MEASURED_GROUPS {
        statements.measure_rows();
    }
    statements.write(job.partition_by.len(), &job.groups_per_file);
    Ok(statements.end_with(swap_statement(&job.ticket, "files, rows, bytes")))
}

/// What stands after FROM for each name of the source, and whether any reads files of the target.
/// `files` holds the Parquet files of each name.
fn source_scans(
    bind: &Bind,
    source: &Source,
    files: &[Vec<String>],
    target: &Target,
) -> Result<(Vec<String>, bool)> {
    let (mut scans, mut reads_target) = (Vec::new(), false);
    for (name, paths) in source.names.iter().zip(files) {
        let (scan, own) = (reference(bind.factory, name)?, target.own_files(paths)?);
        reads_target |= own.is_some();
        scans.push(match own {
            // The target's rows must not gain columns from the folders above it. A bare name may be a table's.
            Some(members) if !scan.starts_with('"') => scan_members(bind.factory, &members)?,
            _ => scan,
        });
    }
    Ok((scans, reads_target))
}

/// What to cluster by, the sizes and options, and the partition columns: as given, or else as the target has them.
fn clustering(
    bind: &Bind,
    source: &Source,
    target: &Target,
    mode: Mode,
    reads_target: bool,
) -> Result<(Request, Options, Vec<String>)> {
    let needs_record = bind.constant(COLUMNS)?.is_null() && bind.constant(FILTERS)?.is_null();
    let record = newest_record(bind.factory, target.paths(), needs_record)?;
    if needs_record && record.is_none() {
        bail!(
            "\"{}\" has no file that says how to cluster; pass columns, such as ['day', 'shop'], or filters",
            target.shown
        );
    }
    let (workload, settings) = record
        .map(|record| (record.workload, record.settings))
        .unzip();
    let named_source = Some(source).filter(|source| !source.names[0].starts_with(FRAME_PREFIX));
    let request = Request::bind(
        bind,
        NAME,
        named_source,
        [Some(COLUMNS), Some(FILTERS)],
        workload,
    )?;
    // A target that is replaced hands on its settings only with its columns.
    let settings = settings
        .filter(|_| needs_record || mode == Mode::Append)
        .unwrap_or_default();
    let options = Options::bind(bind, ROW_GROUP_SIZE, settings)?;
    let partition_by = target.partition_columns(
        bind,
        PARTITION_BY,
        mode == Mode::Append,
        needs_record || reads_target,
    )?;
    if target.file_name.is_some()
        && !(partition_by.is_empty() && bind.constant(FILE_SIZE)?.is_null())
    {
        bail!(
            "\"{}\" is one file; for partition_by or file_size, name a folder",
            target.shown
        );
    }
    Ok((request, options, partition_by))
}

/// Adds what the source's footers say to the job, and returns the job as SQL.
fn inherit_from_source(
    bind: &Bind,
    source: &Source,
    files: &[Vec<String>],
    job: &mut Job,
    statements: &mut Statements,
) -> Result<String> {
    let as_sql = |job: &Job| serde_json::to_string(job).map(|json| quote_literal(&json));
    let SourceFooters {
        inherited: Inherited { keys, geo },
        parts,
        refusal,
    } = SourceFooters::read(bind.factory, &files.concat(), files.len() == 1)?;
    let without = as_sql(job)?;
    if keys.is_empty() && geo.is_none() && parts.is_empty() && refusal.is_none() {
        return Ok(without);
    }
    job.keys.splice(..0, keys);
    job.parts.extend(parts);
    job.geo = combined_geo(job.geo.take().into_iter().chain(geo))?;
    if source.is_files() {
        return refusal.map_or(Ok(as_sql(job)?), Err);
    }
    // A bare name is that of a folder only if no table has it, which a pragma cannot look up.
    let folders = source
        .names
        .iter()
        .zip(files)
        .filter(|(_, paths)| !paths.is_empty());
    let is_table = is_table_sql(&Vec::from_iter(folders.map(|(name, _)| name.clone())));
    let refused = |error| {
        format!(
            "if({is_table}, true, error({}))",
            quote_literal(&format!("{NAME}: {error}"))
        )
    };
    statements.set("is_table", &refusal.map_or(is_table.clone(), refused));
    Ok(format!(
        "if(getvariable('__lindel_is_table'), {without}, {})",
        as_sql(job)?
    ))
}
