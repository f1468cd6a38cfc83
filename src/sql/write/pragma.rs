//! `PRAGMA lindel_write`: from its arguments and the state of its target to a job.

use super::inherited::{Inherited, is_table_sql};
use super::target::{Mode, Target};
use super::{
    Job, Options, Part, Statements, Ticket, combined_geo, flag_argument, newest_record, read_parquet, swap_statement,
};
use crate::bail;
use crate::host::{Bind, Registry, Result, Signature};
use crate::sql::layout::request::Request;
use crate::sql::layout::source::Source;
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
    let optional =
        ["columns", "filters", "partition_by", "row_group_size", "file_size", "options", "overwrite", "append"];
    let signature = Signature::new(NAME, description, EXAMPLE).untyped(&["source", "target"]);
    registry.pragma(optional.into_iter().fold(signature, Signature::nullable), expand)
}

fn expand(bind: &Bind) -> Result<Vec<String>> {
    let mode = match (flag_argument(bind, OVERWRITE)?, flag_argument(bind, APPEND)?) {
        (true, true) => bail!("overwrite and append are both true; choose one"),
        (true, _) => Mode::Overwrite,
        (_, true) => Mode::Append,
        _ => Mode::Create,
    };
    let (target, source) = (Target::open(bind, TARGET, mode)?, Source::resolve(bind, SOURCE)?);
    let (request, options, partition_by) = clustering(bind, &source, &target, mode)?;
    let ticket = Ticket::new(NAME, target.folder.clone());
    let mut statements = Statements::new(&ticket, &options);

    // New rows get the columns, the types and the meaning of geometries that the target has.
    let (mut rows, mut parts) = (target.own_rows(&source).unwrap_or_else(|| source.sql.clone()), Vec::new());
    let mut inherited = Inherited::default();
    if let Some((path, footer)) = target.newest_file(bind.factory, mode)? {
        let mut old = read_parquet([&path], "");
        inherited = Inherited::of_footer(&footer);
        if target.file_name.is_some() {
            // A file grows by being written again.
            parts.push(Part { name: format!("\"{}\"", target.shown), source: old.clone() });
        } else {
            old = statements.columns_of(&old);
            inherited.keys.clear();
        }
        let whole = format!("(FROM {old} UNION ALL BY NAME FROM {rows})");
        parts.push(Part { name: "the source".into(), source: std::mem::replace(&mut rows, whole) });
    }
    let mut job = Job {
        ticket: ticket.clone(),
        source: rows,
        implied: Vec::new(),
        parts,
        request,
        settings: options.settings.clone(),
        group_rows: options.group_rows(),
        groups_per_file: if target.file_name.is_some() { "NULL" } else { Statements::MEASURED_GROUPS }.into(),
        partition_by,
        folder_names: if mode == Mode::Append { target.folder_names() } else { Vec::new() },
        goal: target.into_goal(mode),
        merges: None,
        keys: inherited.keys,
        geo: inherited.geo,
    };

    let job_sql = inherit_from_source(bind, &source, &mut job, &mut statements)?;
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

/// What to cluster by, the sizes and options, and the partition columns: as given, or else as the target has them.
fn clustering(bind: &Bind, source: &Source, target: &Target, mode: Mode) -> Result<(Request, Options, Vec<String>)> {
    let needs_record = bind.constant(COLUMNS)?.is_null() && bind.constant(FILTERS)?.is_null();
    let record = newest_record(bind.factory, target.paths(), needs_record)?;
    if needs_record && record.is_none() {
        bail!(
            "\"{}\" has no file that says how to cluster; pass columns, such as ['day', 'shop'], or filters",
            target.shown
        );
    }
    let (workload, settings) = record.map(|record| (record.workload, record.settings)).unzip();
    let named_source = Some(source).filter(|source| !source.names[0].starts_with(FRAME_PREFIX));
    let request = Request::bind(bind, NAME, named_source, [Some(COLUMNS), Some(FILTERS)], workload)?;
    // A target that is replaced hands on its settings only with its columns.
    let settings = settings.filter(|_| needs_record || mode == Mode::Append).unwrap_or_default();
    let options = Options::bind(bind, ROW_GROUP_SIZE, settings)?;
    let partition_by = target.partition_columns(bind, PARTITION_BY, mode == Mode::Append, needs_record)?;
    if target.file_name.is_some() && !(partition_by.is_empty() && bind.constant(FILE_SIZE)?.is_null()) {
        bail!("\"{}\" is one file; for partition_by or file_size, name a folder", target.shown);
    }
    Ok((request, options, partition_by))
}

/// Adds what the source's footers say to the job, and returns the job as SQL.
fn inherit_from_source(bind: &Bind, source: &Source, job: &mut Job, statements: &mut Statements) -> Result<String> {
    let as_sql = |job: &Job| serde_json::to_string(job).map(|json| quote_literal(&json));
    let (without, Inherited { keys, geo }) = (as_sql(job)?, Inherited::of_files(bind.factory, &source.names)?);
    if keys.is_empty() && geo.is_none() {
        return Ok(without);
    }
    job.keys.splice(..0, keys);
    job.geo = combined_geo(job.geo.take().into_iter().chain(geo))?;
    if source.is_files() {
        return Ok(as_sql(job)?);
    }
    // A bare name is that of a folder only if no table has it, which a pragma cannot look up.
    statements.set("is_table", &is_table_sql(&source.names));
    Ok(format!("if(getvariable('__lindel_is_table'), {without}, {})", as_sql(job)?))
}
