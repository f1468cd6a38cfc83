//! The one resolver of names: a table, view or CTE, a file, a glob, a folder of Parquet files, or a list of those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::folder::{has_parquet_ending, is_hidden};
use super::journal::is_marker;
use super::staging::has_unfinished_swap;
use super::table_format::{Purpose, refuse_entry};
use super::{Folder, hive};
use crate::bail;
use crate::error::Result;
use crate::parquet_io::FileSystem;
use crate::pruning::unquoted_steps;

/// The readers that can match the columns of several files by name, with the endings that DuckDB picks them by.
const TEXT_READERS: [(&str, &[&str]); 2] = [
    ("read_csv", &[".csv", ".tsv"]),
    ("read_json", &[".json", ".jsonl", ".ndjson"]),
];

/// The rows that a user names.
pub struct Source {
    /// As the user wrote them.
    pub names: Vec<String>,
    /// One for each name. Their columns are matched by name.
    pub parts: Vec<Part>,
}

/// What one name stands for.
#[derive(Clone)]
pub enum Part {
    /// The steps of the name of a table, view or CTE.
    Table(Vec<String>),
    Parquet(ParquetFiles),
    /// A bare name that a folder has. A table of that name wins, which only the catalog knows.
    TableOrFolder(Vec<String>, ParquetFiles),
    /// Files of other kinds, or a path that matches none, which DuckDB then complains of.
    Other(Vec<String>),
}

/// At least one Parquet file.
#[derive(Clone)]
pub struct ParquetFiles {
    pub files: Vec<SourceFile>,
    /// A glob that matches exactly those, if one is known.
    pub pattern: Option<String>,
}

/// A Parquet file of a source.
#[derive(Clone)]
pub struct SourceFile {
    pub path: String,
    /// Where the part of the path starts whose partitions belong to the rows. Those above a folder do not.
    below: usize,
}

impl SourceFile {
    /// The keys and values of its own partitions, as the path spells them.
    pub fn partition(&self) -> Vec<(&str, &str)> {
        hive::pairs(&self.path[self.below..])
    }

    /// The keys in the folders above those.
    pub fn keys_above(&self) -> Vec<&str> {
        hive::pairs(&self.path[..self.below])
            .into_iter()
            .map(|(key, _)| key)
            .collect()
    }
}

impl Source {
    /// A relative path that leads into `target` is resolved as that is, whatever DuckDB's search path.
    pub fn resolve(
        files: &dyn FileSystem,
        names: Vec<String>,
        target: Option<&Path>,
    ) -> Result<Self> {
        let parts = names
            .iter()
            .map(|name| resolve(files, name, target))
            .collect::<Result<_>>()?;
        Ok(Self { names, parts })
    }

    /// Whether any name is surely that of files.
    pub fn is_files(&self) -> bool {
        self.parts
            .iter()
            .any(|part| matches!(part, Part::Parquet(_) | Part::Other(_)))
    }
}

impl Part {
    /// Its Parquet files, unless a table turns out to have its name.
    pub fn parquet(&self) -> Option<&ParquetFiles> {
        match self {
            Self::Parquet(files) | Self::TableOrFolder(_, files) => Some(files),
            Self::Table(_) | Self::Other(_) => None,
        }
    }
}

impl ParquetFiles {
    /// Fails unless all files have the same partition keys. DuckDB would read none at all.
    pub fn check_partitions(&self) -> Result<()> {
        let keys = |file: &'_ SourceFile| {
            file.partition()
                .into_iter()
                .map(|(key, _)| key.to_owned())
                .collect::<BTreeSet<_>>()
        };
        let first = keys(&self.files[0]);
        match self.files.iter().find(|file| keys(file) != first) {
            Some(other) => bail!(
                "\"{}\" and \"{}\" are not partitioned by the same columns; move one out of the folder",
                self.files[0].path,
                other.path
            ),
            None => Ok(()),
        }
    }
}

fn resolve(files: &dyn FileSystem, name: &str, target: Option<&Path>) -> Result<Part> {
    if let Some(steps) = quoted_steps(name) {
        return Ok(Part::Table(steps));
    }
    let path = locate(files, name, target)?;
    let steps: Vec<String> = name.split('.').map(str::to_owned).collect();
    let may_be_table =
        !name.contains(['/', '\\']) && steps.len() <= 3 && !steps.contains(&String::new());
    let is_pattern = name.contains(['*', '?', '[']);
    let is_remote = path.contains("://");
    // Where files may not be touched, the name is a table's, or else DuckDB says why it cannot be read.
    let local = (!is_remote && files.check_access(&path).is_ok()).then_some(Path::new(&path));

    // What is there under the very name wins over what that would match as a glob.
    let matches = match local.and_then(|path| path.metadata().ok()) {
        Some(metadata) if metadata.is_file() => vec![path.clone()],
        Some(metadata) if !metadata.is_dir() => bail!(
            "\"{name}\" is a pipe, which can be read only once; copy it to a table with CREATE TABLE ... AS"
        ),
        Some(_) => Vec::new(),
        // A listing is slow on an object store.
        None if is_remote && !is_pattern && reader_for(&path).is_some() => vec![path.clone()],
        None if is_remote && path.starts_with("http") => vec![path.clone()],
        None if is_pattern => files.glob(&path).unwrap_or_default(),
        None => Vec::new(),
    };
    if matches.is_empty() {
        let is_bare = may_be_table && !is_pattern && reader_for(name).is_none();
        return Ok(match list(files, &path) {
            Ok(Some(found)) if is_bare => Part::TableOrFolder(steps, found),
            Ok(Some(found)) => Part::Parquet(found),
            Err(error) if !is_bare => return Err(error),
            // If no table has the name, DuckDB asks for the folder again, and is then told why it is refused.
            _ if looks_like_sql(name) => bail!(
                "the source \"{name}\" is SQL, not a name; make it a view or CTE, and pass the name of that"
            ),
            _ if may_be_table => Part::Table(steps),
            _ => Part::Other(vec![path]),
        });
    }
    if !matches.iter().all(|path| is_parquet(files, path)) {
        return Ok(Part::Other(matches));
    }
    let pattern = if matches == [&*path] {
        escaped(&path)
    } else {
        path
    };
    let found = matches
        .into_iter()
        .map(|path| SourceFile { path, below: 0 })
        .collect();
    if is_pattern {
        return checked(
            files,
            ParquetFiles {
                files: found,
                pattern: Some(pattern),
            },
        )
        .map(Part::Parquet);
    }
    Ok(Part::Parquet(ParquetFiles {
        files: found,
        pattern: Some(pattern),
    }))
}

/// The Parquet files of a folder; `None` if there are none.
pub fn folder_files(files: &dyn FileSystem, name: &str) -> Result<Option<ParquetFiles>> {
    list(files, &locate(files, name, None)?)
}

/// The path that a name stands for, along DuckDB's search path if there is one.
fn locate(files: &dyn FileSystem, name: &str, target: Option<&Path>) -> Result<String> {
    let name = name
        .strip_prefix("file://localhost")
        .or(name.strip_prefix("file://"))
        .or(name.strip_prefix("file:"))
        .unwrap_or(name);
    let path = files.expand(name).unwrap_or_else(|_| name.into());
    let searched = files.search_path()?;
    if searched.is_empty() || path.contains("://") || Path::new(&path).is_absolute() {
        return Ok(path);
    }
    let absolute = std::path::absolute(&path)?;
    if target.is_some_and(|target| absolute.starts_with(target)) {
        return Ok(absolute.to_string_lossy().into());
    }
    let mut candidates = searched
        .iter()
        .map(|folder| std::path::absolute(Path::new(folder).join(&path)));
    let found = candidates
        .find(|candidate| candidate.as_ref().is_ok_and(|candidate| candidate.exists()))
        .transpose()?;
    Ok(found.map_or(path, |found| found.to_string_lossy().into()))
}

fn list(files: &dyn FileSystem, folder: &str) -> Result<Option<ParquetFiles>> {
    let root = format!(
        "{}/",
        folder.trim_end_matches(['/', std::path::MAIN_SEPARATOR])
    );
    let below: Vec<String> = if root.contains("://") {
        list_remote(files, &root)?
    } else {
        let Ok(local) = Folder::new(files, Path::new(folder)) else {
            return Ok(None);
        };
        let listed = if local.path().is_dir() {
            local.list(files, Purpose::Reading)?
        } else {
            Vec::new()
        };
        listed.into_iter().map(|file| file.path).collect()
    };
    let found: Vec<_> = below
        .iter()
        .map(|path| SourceFile {
            path: format!("{root}{path}"),
            below: root.len(),
        })
        .collect();
    (!found.is_empty())
        .then(|| {
            checked(
                files,
                ParquetFiles {
                    files: found,
                    pattern: None,
                },
            )
        })
        .transpose()
}

/// The paths of the Parquet files, from `root` on.
fn list_remote(files: &dyn FileSystem, root: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in files.glob(&format!("{root}**")).unwrap_or_default() {
        let Some(below) = path.strip_prefix(root) else {
            continue;
        };
        below
            .split('/')
            .try_for_each(|name| refuse_entry(Path::new(root), name, Purpose::Reading))?;
        if !below.split('/').any(is_hidden) && is_parquet(files, &path) {
            found.push(below.into());
        }
    }
    Ok(found)
}

/// Fails if a swap among the files is under way or was killed, so that some rows may be there twice.
fn checked(files: &dyn FileSystem, found: ParquetFiles) -> Result<ParquetFiles> {
    let paths = || found.files.iter().map(|file| Path::new(&file.path));
    let marked =
        paths().find(|path| is_marker(&path.file_name().unwrap_or_default().to_string_lossy()));
    // The last release left no marker, but only its journal, in the folder above the partitions.
    let is_partition = |folder: &Path| {
        folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
    };
    let mut folders = BTreeSet::<PathBuf>::new();
    for path in paths().filter(|path| !path.to_string_lossy().contains("://")) {
        let mut above = path.ancestors().skip(1);
        while above
            .next()
            .is_some_and(|folder| folders.insert(folder.into()) && is_partition(folder))
        {}
    }
    let has_journal = |folder: &&PathBuf| {
        Folder::new(files, &Path::new(".").join(folder))
            .is_ok_and(|folder| has_unfinished_swap(&folder))
    };
    match folders
        .iter()
        .find(has_journal)
        .map(PathBuf::as_path)
        .or(marked.and_then(Path::parent))
    {
        Some(folder) => bail!(
            "a run is swapping the files of \"{}\", or was killed doing so; try again, or run lindel_optimize on that folder",
            folder.display()
        ),
        None => Ok(found),
    }
}

/// By its ending if that is a known one, and otherwise by its first bytes.
fn is_parquet(files: &dyn FileSystem, path: &str) -> bool {
    let mut start = [0; 4];
    reader_for(path).map_or_else(
        || {
            files
                .open(path)
                .and_then(|file| file.read_at(0, &mut start))
                .is_ok()
                && start == *b"PAR1"
        },
        |reader| reader == "read_parquet",
    )
}

/// DuckDB's reader for a path, going by its ending. In a URL, `?` starts the parameters.
pub fn reader_for(path: &str) -> Option<&'static str> {
    let path = path
        .split_once('?')
        .filter(|_| path.starts_with("http"))
        .map_or(path, |(path, _)| path)
        .to_lowercase();
    let uncompressed = path.trim_end_matches(".gz").trim_end_matches(".zst");
    let text = TEXT_READERS
        .iter()
        .find(|(_, endings)| endings.iter().any(|end| uncompressed.ends_with(end)));
    text.map(|&(reader, _)| reader)
        .or(has_parquet_ending(&path).then_some("read_parquet"))
}

/// The glob that matches this path and no other. DuckDB takes every path for a glob, even one that a glob returned.
pub fn escaped(path: &str) -> String {
    if path.contains("://") {
        return path.into();
    }
    path.replace('[', "[[]")
        .replace('*', "[*]")
        .replace('?', "[?]")
}

/// Whether a name cannot be that of a table.
pub fn is_plainly_a_path(name: &str) -> bool {
    quoted_steps(name).is_none() && (name.contains(['/', '\\']) || has_parquet_ending(name))
}

fn quoted_steps(name: &str) -> Option<Vec<String>> {
    unquoted_steps(name).filter(|_| name.starts_with('"') || name.contains(".\""))
}

/// A query, or a reader with its options. A table with such a name can still be given in double quotes.
fn looks_like_sql(name: &str) -> bool {
    let name = name.trim_start_matches(['(', ' ', '\n']).to_lowercase();
    let has_word = |word: &str| name.split_whitespace().skip(1).any(|other| other == word);
    (name.starts_with("read_") && name.contains('('))
        || (name.starts_with("select ") && has_word("from"))
        || (name.starts_with("from ") && has_word("where"))
}
