//! The inputs of a write, and where each has the values of the partition columns.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::bail;
use crate::dataset::{SourceFile, hive};
use crate::error::Result;
use crate::parquet_io::geo::Geo;
use crate::parquet_io::{Field, Footer, Schema, ValueType};
use crate::pruning::resolve;
use crate::rewrite::{InputFile, PartitionValue};

/// Some rows of the source, all of one schema.
pub enum Input {
    /// With the indices of its columns that go into the names of folders, and not into the new files.
    File(InputFile, Vec<usize>),
    Table(TableInput),
}

/// Rows that DuckDB reads: a table, a view, or files of another format.
pub struct TableInput {
    /// As the user wrote it.
    pub name: String,
    /// The columns to store, and then the text of each partition column.
    pub schema: Schema,
    pub stored_columns: usize,
    pub geo: Option<Geo>,
    pub partition: Vec<PartitionValue>,
}

/// The columns whose values name Hive folders.
#[derive(Default)]
pub struct Partitioning {
    /// As the user or the target's folders give them.
    pub names: Vec<String>,
    /// As the new folders spell them, with the type that each has in the source. Each is `None` until an input has it.
    found: Vec<Option<(String, Field)>>,
    /// How the folders that are there spell them, if the new ones have to match.
    spelt: Option<Vec<String>>,
}

impl Input {
    /// For errors.
    pub fn name(&self) -> String {
        match self {
            Self::File(file, _) => format!("\"{}\"", file.footer.path),
            Self::Table(table) => format!("\"{}\"", table.name),
        }
    }

    /// That of its batches.
    pub fn schema(&self) -> &Schema {
        match self {
            Self::File(file, _) => &file.schema,
            Self::Table(table) => &table.schema,
        }
    }

    /// The same, to change it.
    pub fn schema_mut(&mut self) -> &mut Schema {
        match self {
            Self::File(file, _) => &mut file.schema,
            Self::Table(table) => &mut table.schema,
        }
    }

    /// The columns that go into the new files.
    pub fn stored_schema(&self) -> Cow<'_, Schema> {
        let mut schema = Cow::Borrowed(self.schema());
        match self {
            Self::File(_, keys) => keys
                .iter()
                .rev()
                .for_each(|&index| drop(schema.to_mut().fields.remove(index))),
            Self::Table(table) => schema.to_mut().fields.truncate(table.stored_columns),
        }
        schema
    }

    /// What it declares of its geometries.
    pub fn geo(&self) -> Option<&Geo> {
        match self {
            Self::File(file, _) => file.footer.geo.as_ref(),
            Self::Table(table) => table.geo.as_ref(),
        }
    }
}

impl Partitioning {
    /// By columns that the user names.
    pub fn named(names: Vec<String>) -> Self {
        Self {
            found: vec![None; names.len()],
            names,
            spelt: None,
        }
    }

    /// By the keys that the target's folders have.
    pub fn of_folders(spelt: Vec<String>) -> Self {
        Self {
            spelt: Some(spelt.clone()),
            ..Self::named(spelt.iter().filter_map(|key| hive::decode(key)).collect())
        }
    }

    /// For each partition column, its index among these columns of an input, if it is one of them.
    pub fn find(&self, columns: &[&str]) -> Result<Vec<Option<usize>>> {
        let paths: Vec<[String; 1]> = columns.iter().map(|&name| [name.into()]).collect();
        let found: Vec<Option<usize>> = self
            .names
            .iter()
            .map(|name| resolve(&paths, name))
            .collect();
        match (1..found.len())
            .find(|&key| found[key].is_some() && found[..key].contains(&found[key]))
        {
            Some(key) => bail!(
                "partition_by names \"{}\"; name each column once, from {}",
                self.names[key],
                columns.join(", ")
            ),
            None => Ok(found),
        }
    }

    /// Takes note that an input has a partition column, as this field. `spelt` is its key if that is in a path.
    pub fn found(&mut self, key: usize, field: Field, spelt: Option<&str>) -> Result<()> {
        if matches!(field.value_type(), None | Some(ValueType::Geometry)) || field.is_list() {
            bail!(
                "partition_by names \"{}\", whose type is {}; name a column of plain values",
                field.name,
                field.shown_type()
            );
        }
        // DuckDB decodes no escapes in a key, so none are written.
        let is_unfit = |letter: char| letter.is_control() || r#"/\=%?*[<>:|""#.contains(letter);
        if self.spelt.is_none()
            && spelt.is_none()
            && (field.name.starts_with('.') || field.name.contains(is_unfit))
        {
            bail!(
                "partition_by names \"{}\", which a folder's name cannot hold; rename it in a view",
                field.name
            );
        }
        self.found[key]
            .get_or_insert_with(|| (spelt.map_or_else(|| field.name.clone(), Into::into), field));
        Ok(())
    }

    /// Once all inputs are known: the keys as the new folders spell them, and as columns.
    pub fn keys(&self, columns: &Schema) -> Result<(Vec<String>, Vec<Field>)> {
        let key = |(name, found): (&String, &Option<(String, Field)>)| match found {
            Some(found) => Ok(found.clone()),
            None if self.spelt.is_some() => bail!(
                "the target is partitioned by \"{name}\", and the source has no such column; add it in a view"
            ),
            None => {
                let names = Vec::from_iter(columns.fields.iter().map(|field| &*field.name));
                bail!(
                    "partition_by names \"{name}\"; name each column once, from {}",
                    names.join(", ")
                )
            }
        };
        let (spelt, fields) = self
            .names
            .iter()
            .zip(&self.found)
            .map(key)
            .collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Ok((self.spelt.clone().unwrap_or(spelt), fields))
    }
}

/// The inputs for the files of one name. The keys in a file's path are columns too, but for those that `is_own` finds in
/// the target's path as well. A partition column is taken from the path if it is there.
pub fn inputs_of_files(
    files: &[SourceFile],
    footers: Vec<Arc<Footer>>,
    partitioning: &mut Partitioning,
    is_own: impl Fn(&(&str, &str)) -> bool,
) -> Result<Vec<Input>> {
    let pairs: Vec<Vec<(&str, &str)>> = files.iter().map(SourceFile::partition).collect();
    let mut values = IndexMap::<&str, Vec<&str>>::new();
    pairs
        .iter()
        .flatten()
        .for_each(|&(key, value)| values.entry(key).or_default().push(value));
    let column = |(&key, values): (&&str, &Vec<&str>)| {
        Field::leaf(
            &hive::decode(key).unwrap_or_default(),
            hive::column_type(values.iter().copied()),
        )
    };
    let columns: Vec<Field> = values.iter().map(column).collect();

    let input = |(footer, pairs): (Arc<Footer>, &Vec<(&str, &str)>)| {
        let fields: Vec<&Field> = pairs
            .iter()
            .filter_map(|(key, _)| Some(&columns[values.get_index_of(key)?]))
            .collect();
        let in_path =
            partitioning.find(&Vec::from_iter(fields.iter().map(|field| &*field.name)))?;
        let stored = partitioning.find(&Vec::from_iter(
            footer.schema.fields.iter().map(|field| &*field.name),
        ))?;
        let (mut file, mut moved) = (InputFile::new(footer.clone(), Vec::new()), Vec::new());
        for (key, places) in in_path.iter().zip(stored).enumerate() {
            file.partition.push(match places {
                (&Some(index), _) => {
                    partitioning.found(key, fields[index].clone(), Some(pairs[index].0))?;
                    PartitionValue::Constant(pairs[index].1.into())
                }
                (None, Some(index)) => {
                    let field = &footer.schema.fields[index];
                    partitioning.found(key, field.clone(), None)?;
                    moved.push(index);
                    let leaf = footer.schema.fields[..index]
                        .iter()
                        .map(Field::leaf_count)
                        .sum();
                    PartitionValue::Leaf(leaf, field.value_type().expect("it is a leaf"))
                }
                (None, None) => PartitionValue::Constant(hive::NULL_VALUE.into()),
            });
        }
        for (index, (pair, field)) in pairs.iter().zip(fields).enumerate() {
            if !in_path.contains(&Some(index))
                && !is_own(pair)
                && footer.schema.position(&field.name).is_none()
            {
                file.constants.push(
                    hive::decode(pair.1).and_then(|text| hive::stored(&text, field.value_type()?)),
                );
                file.schema.fields.push(field.clone());
            }
        }
        moved.sort_unstable();
        Ok(Input::File(file, moved))
    };
    footers.into_iter().zip(&pairs).map(input).collect()
}
