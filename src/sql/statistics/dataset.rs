//! The files of a report with their row groups and partitions, and their statistics on given axes.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::digest::decode;
use super::file::File;
use super::lookup::Lookup;
use super::ordinals::comparable;
use super::partitions::Partitions;
use crate::host::{Factory, Result, Type, TypeId};
use crate::parquet_io::Footer;
use crate::pruning::{Axis, AxisType, Ordinal, Statistics};

/// Some Parquet files, or a table as one file.
pub struct Dataset<'a> {
    pub factory: Factory<'a>,
    /// A file that is named twice is here twice, as it is read twice.
    pub files: Vec<File<'a>>,
    /// In the order of their files.
    pub groups: Vec<Group>,
    pub partitions: Partitions,
    /// DuckDB's defaults, unless the caller sets others.
    pub settings: ScanSettings,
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
    /// Of Parquet files, in this order. Their paths give the partitions.
    pub fn of_footers(factory: Factory<'a>, footers: &'a [Arc<Footer>]) -> Self {
        let mut files = Vec::with_capacity(footers.len());
        for footer in footers {
            files.push(File::of_footer(footer, files.last()));
        }
        let partitions = Partitions::new(&files.iter().map(|file| file.name).collect::<Vec<_>>());
        Self::new(factory, files, partitions)
    }

    /// Of a table, from the BLOB that [`super::table_query`] selects.
    pub fn of_table(factory: Factory<'a>, digest: &'a [u8]) -> Result<Self> {
        let files: Vec<File> = decode(digest)?.into_iter().map(File::of_table).collect();
        let partitions = Partitions::none(files.len());
        Ok(Self::new(factory, files, partitions))
    }

    fn new(factory: Factory<'a>, files: Vec<File<'a>>, partitions: Partitions) -> Self {
        let mut groups = Vec::new();
        for (file, File { group_rows, .. }) in files.iter().enumerate() {
            groups.extend(group_rows.iter().enumerate().map(|(id, &rows)| Group {
                file,
                id,
                rows,
            }));
        }
        Self {
            factory,
            files,
            groups,
            partitions,
            settings: ScanSettings::default(),
        }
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
        for files in self.files.chunk_by(File::is_like) {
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
}
