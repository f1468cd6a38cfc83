//! Hive partitions: the `key=value` folders in the paths of files.

use indexmap::IndexSet;

use super::ordinals::ordinals;
use crate::dataset::hive::{decode, pairs};
use crate::host::{Factory, Result};

/// Whether a text looks like a value of some type.
type HasShape = fn(&str) -> bool;

/// The value of one key in each partition, as text; `None` for NULL.
pub type KeyValues<'a> = Vec<Option<&'a [u8]>>;

/// Files that are not partitioned, or not all by the same keys, make one partition without any key.
pub struct Partitions {
    /// In the order of the folders.
    pub keys: Vec<String>,
    /// For each partition, its value of each key.
    pub values: Vec<Vec<Option<String>>>,
    /// The partition of each file.
    pub of_file: Vec<usize>,
}

impl Partitions {
    /// The partitions of these files, as DuckDB's reader detects them.
    pub fn new(paths: &[&str]) -> Self {
        let keys: Vec<&str> = paths
            .first()
            .map_or_default(|path| pairs(path).iter().map(|pair| pair.0).collect());
        let (mut values, mut of_file) = (IndexSet::new(), Vec::new());
        for path in paths {
            let pairs = pairs(path);
            let own: Vec<&str> = keys
                .iter()
                .filter_map(|key| Some(pairs.iter().find(|pair| pair.0 == *key)?.1))
                .collect();
            if own.len() != keys.len() || pairs.len() != keys.len() {
                return Self::none(paths.len());
            }
            of_file.push(values.insert_full(own).0);
        }
        let values = values
            .into_iter()
            .map(|own| own.into_iter().map(decode).collect())
            .collect();
        Self {
            keys: keys.into_iter().map(str::to_owned).collect(),
            values,
            of_file,
        }
    }

    /// One partition of this many files.
    pub fn none(files: usize) -> Self {
        Self {
            keys: Vec::new(),
            values: vec![Vec::new()],
            of_file: vec![0; files],
        }
    }

    /// The SQL type that all values of a key can be read as, and each partition's value.
    pub fn typed(&self, factory: Factory, key: usize) -> Result<(&'static str, KeyValues<'_>)> {
        let as_strings = || self.values.iter().map(|values| values[key].as_deref());
        // Among values of any other type, these two stand for NULL as well.
        let as_others = || {
            as_strings().map(|text| {
                text.filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("null"))
            })
        };
        let texts: Vec<&str> = as_others().flatten().collect();
        // DuckDB's casts are lenient: they would round 1.5 to an integer, and cut a timestamp down to a date.
        let candidates: [(_, HasShape); 5] = [
            ("BIGINT", |text| text.parse::<i64>().is_ok()),
            ("DOUBLE", |text| text.contains('.')),
            ("BOOLEAN", |text| text.parse::<bool>().is_ok()),
            ("DATE", |text| !text.contains([' ', 'T'])),
            ("TIMESTAMP", |text| text.contains(':')),
        ];
        let bytes: Vec<&[u8]> = texts.iter().map(|text| text.as_bytes()).collect();
        for (sql_type, has_its_shape) in candidates {
            let logical_type = factory.parse(sql_type)?;
            let is_shaped = !texts.is_empty() && texts.iter().all(|text| has_its_shape(text));
            if is_shaped && ordinals(factory, &bytes, &logical_type, &logical_type).is_ok() {
                return Ok((
                    sql_type,
                    as_others().map(|text| text.map(str::as_bytes)).collect(),
                ));
            }
        }
        Ok((
            "VARCHAR",
            as_strings().map(|text| text.map(str::as_bytes)).collect(),
        ))
    }
}
