//! `PRAGMA lindel_write`: from its arguments and the state of its target to a job.

use super::job::WriteJob;
use super::{GivenOptions, flag_argument};
use crate::bail;
use crate::dataset::Source;
use crate::dataset::write_options::WriteOptions;
use crate::host::{Bind, Registry, Result, Signature, TypeId};
use crate::sql::jobs::Jobs;
use crate::sql::layout::request::{Request, names_of};
use crate::sql::layout::source::name_list;
use crate::write_plan::{Mode, Target};

pub const NAME: &str = "lindel_write";
/// The functions behind the pragma share its example.
pub const EXAMPLE: &str =
    "PRAGMA lindel_write('cities', 'by_place.parquet', columns = ['lon', 'lat'], overwrite = true)";
/// The Python package gives a data frame a name that holds this, and that no example query knows.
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

pub fn register(registry: &Registry, jobs: &Jobs) -> Result<()> {
    let description = "Writes what lindel_cluster takes as Parquet that is clustered down to its pages, and returns the \
        files, rows and bytes written. A target that ends in .parquet is one file, and any other a folder. One that \
        exists needs overwrite or append, and then gives the clustering that is not named. overwrite is true or \
        'partitions', and also returns the files and rows removed.";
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
    let jobs = jobs.clone();
    registry.pragma(
        optional.into_iter().fold(signature, Signature::nullable),
        move |bind| expand(bind, &jobs),
    )
}

fn expand(bind: &Bind, jobs: &Jobs) -> Result<Vec<String>> {
    let target = open_target(bind)?;
    let names = name_list(bind, SOURCE, "'trips' or 'trips/*.parquet'")?;
    let source = Source::resolve(&bind.factory, names, Some(&target.path()))?;
    let (request, options) = clustering(bind, &source, &target)?;
    let partition_by = match bind.constant(PARTITION_BY)? {
        value if value.is_null() => None,
        value if value.to_string() == "[]" => Some(Vec::new()),
        _ => Some(name_list(bind, PARTITION_BY, "['year', 'month']")?),
    };
    let needs_folder = partition_by.as_ref().is_some_and(|names| !names.is_empty())
        || !bind.constant(FILE_SIZE)?.is_null();
    if target.file_name.is_some() && needs_folder {
        bail!(
            "\"{}\" is one file; for partition_by or file_size, name a folder",
            target.shown
        );
    }
    let mut columns = String::from("files BIGINT, rows BIGINT, bytes BIGINT");
    if target.overwrites() {
        columns += ", files_removed BIGINT, rows_removed BIGINT";
    }
    let job = WriteJob::new(
        source,
        target,
        request,
        options,
        partition_by,
        follows_record(bind)?,
    );
    jobs.statements(NAME, job.questions(), &columns, |number| {
        Box::new(job.numbered(number))
    })
}

fn open_target(bind: &Bind) -> Result<Target> {
    let overwrite = bind.constant(OVERWRITE)?;
    let replaces = match overwrite.boolean() {
        _ if overwrite.is_null() => None,
        Ok(flag) => flag.then_some(Mode::Overwrite),
        Err(_) if overwrite.to_string().eq_ignore_ascii_case("partitions") => {
            Some(Mode::OverwritePartitions)
        }
        Err(_) => bail!("overwrite is {overwrite}; pass true or false, or 'partitions'"),
    };
    let mode = match (replaces, flag_argument(bind, APPEND)?) {
        (Some(_), true) => bail!("overwrite and append are both true; choose one"),
        (None, true) => Mode::Append,
        (mode, false) => mode.unwrap_or(Mode::Create),
    };
    let value = bind.constant(TARGET)?;
    let shown = value.to_string();
    if value.is_null() || bind.types[TARGET].id() != TypeId::Varchar || shown.is_empty() {
        bail!("target is {shown:?}; pass a path, such as 'trips.parquet' or the folder 'trips'");
    }
    Target::open(&bind.factory, shown, mode)
}

/// Whether the call leaves it to the target to say how to cluster.
fn follows_record(bind: &Bind) -> Result<bool> {
    Ok(bind.constant(COLUMNS)?.is_null() && bind.constant(FILTERS)?.is_null())
}

/// What to cluster by, and the sizes and options: as given, or else as the target has them.
fn clustering(bind: &Bind, source: &Source, target: &Target) -> Result<(Request, WriteOptions)> {
    let needs_record = follows_record(bind)?;
    // A target that is replaced hands on its settings only with its columns.
    let record = match needs_record || target.keeps_rows() {
        true => target.snapshot.record(&bind.factory, needs_record)?,
        false => None,
    };
    if needs_record && record.is_none() {
        bail!(
            "\"{}\" has no file that says how to cluster; pass columns, such as ['day', 'shop'], or filters",
            target.shown
        );
    }
    let (workload, settings) = record
        .map(|record| (record.workload, record.settings))
        .unzip();
    let is_frame = source.names[0].contains(FRAME_PREFIX);
    let names = (!is_frame).then(|| names_of(source));
    let request = Request::bind(bind, NAME, names, [Some(COLUMNS), Some(FILTERS)], workload)?;
    Ok((
        request,
        GivenOptions::bind(bind, ROW_GROUP_SIZE)?.over(settings.unwrap_or_default())?,
    ))
}
