//! `PRAGMA lindel_write`: from its arguments and the state of its target to a job.

use std::path::{Path, PathBuf};

use super::{Job, Options, Part, Statements, Ticket};
use super::{
    carried_keys, combined_geo, flag_argument, local_folder, newest_record, read_footer, read_parquet, swap_statement,
};
use crate::bail;
use crate::footer::Footer;
use crate::footer::geo::Geo;
use crate::host::{Bind, Factory, Registry, Result, Signature, TypeId};
use crate::sql::layout::request::Request;
use crate::sql::layout::source::{Source, name_list};
use crate::sql::names::quote_literal;
use crate::upkeep::{DataFile, Folder, Goal, Stamp, recover, recover_tree};

const NAME: &str = "lindel_write";
pub const EXAMPLE: &str =
    "PRAGMA lindel_write('cities', 'by_place.parquet', columns = ['lon', 'lat'], overwrite = true)";
const REMOTE_CURE: &str = "write to a disk and upload the files, or COPY from lindel_cluster";

/// The indices of the arguments.
const SOURCE: usize = 0;
const TARGET: usize = 1;
const COLUMNS: usize = 2;
const PARTITION_BY: usize = 4;
const SIZES: usize = 5;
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

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Create,
    Overwrite,
    Append,
}

/// Where the rows go, and what is there now.
struct Target {
    /// As the user wrote it.
    shown: String,
    folder: Folder,
    /// `None` if the target is the folder.
    file_name: Option<String>,
    /// The newest first.
    files: Vec<DataFile>,
}

fn expand(bind: &Bind) -> Result<Vec<String>> {
    let mode = match (flag_argument(bind, OVERWRITE)?, flag_argument(bind, APPEND)?) {
        (true, true) => bail!("overwrite and append are both true; choose one"),
        (true, _) => Mode::Overwrite,
        (_, true) => Mode::Append,
        _ => Mode::Create,
    };
    let target = Target::open(bind, mode)?;
    let needs_record = bind.constant(COLUMNS)?.is_null() && bind.constant(COLUMNS + 1)?.is_null();
    let record = newest_record(bind.factory, target.paths(), needs_record)?;
    if needs_record && record.is_none() {
        bail!(
            "\"{}\" has no file that says how to cluster; pass columns, such as ['day', 'shop'], or filters",
            target.shown
        );
    }
    let (workload, settings) = record.map(|record| (record.workload, record.settings)).unzip();
    let source = Source::resolve(bind, SOURCE)?;
    let request = Request::bind(bind, NAME, Some(&source), [Some(COLUMNS), Some(COLUMNS + 1)], workload)?;
    // A target that is replaced hands on its settings only with its columns.
    let options =
        Options::bind(bind, SIZES, settings.filter(|_| needs_record || mode == Mode::Append).unwrap_or_default())?;
    let partition_by = target.partition_columns(bind, mode == Mode::Append, needs_record)?;
    if target.file_name.is_some() && !(partition_by.is_empty() && bind.constant(SIZES + 1)?.is_null()) {
        bail!("\"{}\" is one file; for partition_by or file_size, name a folder", target.shown);
    }

    let ticket = Ticket::new(NAME, target.folder.clone());
    let mut statements = Statements::new(&ticket, &options);
    let mut footers = source_footers(bind.factory, &source.names)?;
    let mut keys = if let [footer] = &footers[..] { carried_keys([footer], false) } else { Vec::new() };
    let (mut source, mut parts) = (target.own_rows(&source).unwrap_or(source.sql), Vec::new());
    // New rows get the columns, the types and the meaning of geometries that the target has.
    if let Some((path, footer)) = target.newest_file(bind.factory, mode)? {
        let mut old = read_parquet([&path], "");
        if target.file_name.is_some() {
            // A file grows by being written again.
            keys = carried_keys([&footer], false);
            parts.push(Part { name: format!("\"{}\"", target.shown), source: old.clone() });
        } else {
            old = statements.columns_of(&old);
        }
        footers.insert(0, footer);
        let whole = format!("(FROM {old} UNION ALL BY NAME FROM {source})");
        parts.push(Part { name: "the source".into(), source: std::mem::replace(&mut source, whole) });
    }
    let job = Job {
        ticket: ticket.clone(),
        source,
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
        keys,
        geo: combined_geo(footers.iter().filter_map(Geo::of_footer))?,
    };

    statements.prepare(&job.source, &quote_literal(&serde_json::to_string(&job)?));
    if !job.parts.is_empty() {
        statements.check_rounding();
    }
    if job.groups_per_file == Statements::MEASURED_GROUPS {
        statements.measure_rows();
    }
    statements.write(job.partition_by.len(), &job.groups_per_file);
    Ok(statements.end_with(swap_statement(&job.ticket, "files, rows, bytes")))
}

impl Target {
    /// Undoes what a killed run left there, and refuses a target that the mode does not allow.
    fn open(bind: &Bind, mode: Mode) -> Result<Self> {
        let (factory, value) = (bind.factory, bind.constant(TARGET)?);
        let shown = value.to_string();
        if value.is_null() || bind.types[TARGET].id() != TypeId::Varchar || shown.is_empty() {
            bail!("target is {shown:?}; pass a path, such as 'trips.parquet' or the folder 'trips'");
        }
        let is_file = shown.to_lowercase().ends_with(".parquet");
        let (above, file_name) = match shown.rfind(std::path::is_separator) {
            _ if !is_file => (&*shown, None),
            Some(last) => (&shown[..=last], Some(shown[last + 1..].to_owned())),
            None => (".", Some(shown.clone())),
        };
        let folder = local_folder(factory, above, REMOTE_CURE)?;
        if is_file { recover(&factory, &folder) } else { recover_tree(&factory, &folder) }?;
        let mut files = match &file_name {
            Some(name) if folder.path().join(name).is_dir() => {
                bail!("\"{shown}\" is a folder; end its name with a slash")
            }
            Some(name) => {
                Vec::from_iter(Stamp::at(&folder.path().join(name)).map(|stamp| DataFile { path: name.clone(), stamp }))
            }
            None => folder.list(&factory)?,
        };
        if mode == Mode::Create && !(files.is_empty() && (is_file || folder.is_empty()?)) {
            bail!("\"{shown}\" exists; pass overwrite = true to replace it, or append = true to add to it");
        }
        let is_foreign = |file: &&DataFile| file.partition().split_terminator('/').any(|step| !step.contains('='));
        if let (Mode::Overwrite, Some(file)) = (mode, files.iter().find(is_foreign)) {
            bail!("\"{shown}\" holds \"{}\", in a folder that is no partition; move it, or write elsewhere", file.path);
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.stamp.modified));
        Ok(Self { shown, folder, file_name, files })
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| self.folder.path().join(&file.path))
    }

    /// The file that an append has to agree with, if there is one.
    fn newest_file(&self, factory: Factory, mode: Mode) -> Result<Option<(PathBuf, Footer)>> {
        let mut read = self.paths().map(|path| read_footer(factory, &path).map(|footer| (path, footer)));
        match (mode, &self.file_name) {
            (Mode::Append, Some(_)) => read.next().transpose(),
            // Another program may be writing a file just now.
            (Mode::Append, None) => Ok(read.find_map(Result::ok)),
            _ => Ok(None),
        }
    }

    /// A scan of the target if it is a file and its own source. That must not gain columns from the folders above it.
    fn own_rows(&self, source: &Source) -> Option<String> {
        let ([name], Some(_)) = (&source.names[..], &self.file_name) else { return None };
        let path = self.paths().next()?;
        (Path::new(name).canonicalize().ok()? == path.canonicalize().ok()?).then(|| read_parquet([path], ""))
    }

    /// The partition columns as the folders spell them.
    fn folder_names(&self) -> Vec<String> {
        let steps = self.files.first().into_iter().flat_map(|file| file.partition().split('/'));
        steps.filter_map(|step| Some(step.split_once('=')?.0.to_owned())).collect()
    }

    /// Those that were named, or else the folder's own if it is appended to or gives the clustering.
    fn partition_columns(&self, bind: &Bind, is_append: bool, needs_record: bool) -> Result<Vec<String>> {
        let decoded = |name: &String| percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
        let present: Vec<String> = self.folder_names().iter().map(decoded).collect();
        let value = bind.constant(PARTITION_BY)?;
        let named = match &*value.to_string() {
            _ if value.is_null() => return Ok(if is_append || needs_record { present } else { Vec::new() }),
            "[]" => Vec::new(),
            _ => name_list(bind, PARTITION_BY, "['year', 'month']")?,
        };
        let folded =
            |names: &[String]| names.iter().map(|name| name.trim_matches('"').to_lowercase()).collect::<Vec<_>>();
        if is_append && !self.files.is_empty() && folded(&named) != folded(&present) {
            bail!(
                "\"{}\" is partitioned by [{}], not by {value}; leave partition_by out",
                self.shown,
                present.join(", ")
            );
        }
        Ok(named)
    }

    fn into_goal(mut self, mode: Mode) -> Goal {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        match self.file_name {
            Some(name) => Goal::File { name, before: self.files.first().map(|file| file.stamp) },
            None if mode == Mode::Append => Goal::Batches,
            None => Goal::Folder { before: self.files },
        }
    }
}

/// The footers of the source's Parquet files, as far as they matter: of a name's many, none unless they hold geometries.
fn source_footers(factory: Factory, names: &[String]) -> Result<Vec<Footer>> {
    let mut footers = Vec::new();
    for name in names {
        let matches = |pattern: &str| factory.glob(pattern).ok().filter(|paths| !paths.is_empty());
        let mut paths = matches(name).or_else(|| matches(&format!("{name}/**/*.parquet"))).unwrap_or_default();
        paths.retain(|path| path.to_lowercase().ends_with(".parquet"));
        // DuckDB says best why it cannot read a file.
        let mut read = paths.iter().filter_map(|path| read_footer(factory, Path::new(path)).ok());
        let first = read.next().filter(|first| paths.len() == 1 || Geo::of_footer(first).is_some());
        footers.extend(
            first.into_iter().flat_map(|first| std::iter::once(first).chain(read.by_ref()).collect::<Vec<_>>()),
        );
    }
    Ok(footers)
}
