//! The files of a report with their row groups and partitions, and their statistics on given axes.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::digest::{File, IndexEntry, PageRun, decode};
use super::lookup::Lookup;
use super::ordinals::comparable;
use super::partitions::Partitions;
use crate::host::{Factory, Result, Type, TypeId};
use crate::pruning::{Axis, AxisType, Ordinal, Statistics};

/// Some Parquet files, or a table as one file.
pub struct Dataset<'a> {
    pub factory: Factory<'a>,
    /// In the order of their names. A file that is named twice is here twice, as it is read twice.
    pub files: Vec<File<'a>>,
    /// In the order of their files.
    pub groups: Vec<Group>,
    pub partitions: Partitions,
    /// DuckDB's defaults, unless the caller sets others.
    pub settings: ScanSettings,
    /// The runs of index entries for each file's name and leaf.
    page_runs: HashMap<(&'a str, usize), Vec<&'a [u8]>>,
}

/// The settings of DuckDB that change what a scan can skip.
#[derive(Default)]
pub struct ScanSettings {
    /// That of strings whose column has none of its own; empty for the order of bytes.
    pub default_collation: String,
    /// Whether floats may be NaN where the writer did not count those.
    pub can_have_nan: bool,
    pub ignores_pages: bool,
}

impl ScanSettings {
    /// Those of the caller's connection.
    pub fn of_session(factory: Factory) -> Result<Self> {
        Ok(Self {
            default_collation: factory.setting("default_collation")?.to_string(),
            can_have_nan: factory.setting("parquet_can_have_nan")?.boolean()?,
            ignores_pages: !factory.setting("parquet_use_page_index")?.boolean()?,
        })
    }
}

/// A row group.
pub struct Group {
    /// An index into the files, which also gives the partition: `partitions.of_file[file]`.
    pub file: usize,
    /// Counts within the file.
    pub id: usize,
    pub rows: u64,
}

impl<'a> Dataset<'a> {
    /// Reads the two BLOBs that [`super::files_query`] selects. Without page indexes, `pages` is empty.
    pub fn new(factory: Factory<'a>, footers: &'a [u8], pages: &'a [u8]) -> Result<Self> {
        let mut files: Vec<File> = decode(footers)?;
        files.sort_by_key(|file| file.name);
        let mut groups = Vec::new();
        for (file, File { group_rows, .. }) in files.iter().enumerate() {
            // No sum of rows can then overflow, whatever a damaged footer claims.
            groups.extend(group_rows.iter().enumerate().map(|(id, &rows)| Group {
                file,
                id,
                rows: rows.min(1 << 36),
            }));
        }
        let partitions = Partitions::new(&files.iter().map(|file| file.name).collect::<Vec<_>>());
        let mut page_runs = HashMap::<_, Vec<_>>::new();
        for PageRun {
            file,
            leaf,
            entries,
        } in decode(pages)?
        {
            page_runs.entry((file, leaf)).or_default().push(entries);
        }
        Ok(Self {
            factory,
            files,
            groups,
            partitions,
            settings: ScanSettings::default(),
            page_runs,
        })
    }

    /// The rows of each group.
    pub fn group_rows(&self) -> Vec<u64> {
        self.groups.iter().map(|group| group.rows).collect()
    }

    /// The statistics of every row group on the axes of a workload, and the type of each axis.
    pub fn statistics(&self, axes: &[Axis]) -> Result<(Statistics<Ordinal>, Vec<AxisType>)> {
        let (mut spans, mut types) = (Vec::new(), Vec::new());
        for axis in axes {
            let lookup = Lookup::of_axis(self, axis)?;
            spans.push(lookup.group_spans(0, &lookup.common)?);
            types.push(lookup.axis_type()?);
        }
        Ok((
            Statistics {
                rows: self.group_rows(),
                spans,
            },
            types,
        ))
    }

    /// The path of every leaf and partition key, and the type that holds its values in all files. Where there is none,
    /// the type is one that has no order.
    pub fn columns(&self) -> Result<Vec<(Vec<String>, Type)>> {
        let folded = |path: &[String]| {
            path.iter()
                .map(|step| step.to_lowercase())
                .collect::<Vec<_>>()
        };
        let mut found = IndexMap::<_, (_, BTreeSet<&str>)>::new();
        for files in self.files.chunk_by(|a, b| a.schema == b.schema) {
            for (path, sql_type) in files[0].schema.leaves() {
                found
                    .entry(folded(&path))
                    .or_insert((path, BTreeSet::new()))
                    .1
                    .insert(sql_type);
            }
        }
        for (key, name) in self.partitions.keys.iter().enumerate() {
            let (path, (sql_type, _)) = (
                vec![name.clone()],
                self.partitions.typed(self.factory, key)?,
            );
            found.insert(folded(&path), (path, [sql_type].into()));
        }
        let unordered = self.factory.list(&self.factory.plain(TypeId::Integer)?)?;
        let common = |names: BTreeSet<&str>| {
            let types: Vec<Type> = names
                .iter()
                .map(|name| self.factory.parse(name).ok())
                .collect::<Option<_>>()?;
            if types.len() == 1 {
                types.into_iter().next()
            } else {
                comparable(self.factory, &types)
            }
        };
        Ok(found
            .into_values()
            .map(|(path, names)| (path, common(names).unwrap_or_else(|| unordered.clone())))
            .collect())
    }

    /// The pages of one leaf of a file, in the order of their rows.
    pub(super) fn index_entries(
        &self,
        file: &File<'a>,
        leaf: usize,
    ) -> Result<Vec<IndexEntry<'a>>> {
        let mut entries: Vec<IndexEntry> = Vec::new();
        for run in self.page_runs.get(&(file.name, leaf)).into_iter().flatten() {
            entries.extend(decode(run)?);
        }
        entries.retain(|entry| {
            file.group_rows
                .get(entry.group)
                .is_some_and(|&rows| entry.first_row < rows)
        });
        entries.sort_by_key(|entry| (entry.group, entry.first_row));
        entries.dedup_by_key(|entry| (entry.group, entry.first_row));
        Ok(entries)
    }
}
