//! The key-value metadata of new files. Keys that give values their meaning are handed on, and those that describe a
//! file's contents are made true of the new one.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::geo::{self, Geo, Shapes};
use super::schema::arrow;
use super::{Footer, Schema, ValueType};
use crate::error::Result;

/// A footer's key-value metadata.
pub type Keys = BTreeMap<Vec<u8>, Vec<u8>>;

const PANDAS: &[u8] = b"pandas";
/// Other programs list a file's columns under these keys, and would misread a file that has other ones.
const SCHEMA_KEYS: [&str; 4] = [
    "org.apache.spark.sql.parquet.row.metadata",
    "parquet.avro.schema",
    "avro.schema",
    "iceberg.schema",
];

const SPARK_PREFIX: &str = "org.apache.spark.";
/// With these Spark says which calendar its old dates and timestamps count in, and in which zone it changed to that.
const CALENDAR_KEYS: [&str; 4] = ["version", "legacyDateTime", "legacyINT96", "timeZone"];

/// The keys of the files that are written together.
#[derive(Clone, Default)]
pub struct FooterKeys {
    /// Those of other programs and of the user.
    pub carried: Keys,
    pub geo: Option<Geo>,
    /// lindel's own, which are no part of Arrow's schema.
    pub own: Keys,
}

/// How Spark reads dates before 1582 and timestamps before 1900 from a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calendar {
    /// Whether its INT96 timestamps, and whether its other dates and timestamps, count in the Julian calendar.
    is_julian: [bool; 2],
    zone: Option<Vec<u8>>,
}

impl Calendar {
    /// That of all other writers, and of a file that has no dates.
    pub fn is_gregorian(&self) -> bool {
        *self == Self::default()
    }

    /// By Spark's keys.
    pub fn of(footer: &Footer) -> Self {
        let key = |name: &str| footer.keys.get(format!("{SPARK_PREFIX}{name}").as_bytes());
        let Some(version) = key("version") else {
            return Self::default();
        };
        let types: Vec<ValueType> = footer
            .schema
            .fields
            .iter()
            .flat_map(|field| field.leaves())
            .filter_map(|leaf| leaf.value_type())
            .collect();
        let has_dates = types
            .iter()
            .any(|own| matches!(own, ValueType::Date | ValueType::Timestamp { .. }));
        let is_julian = [
            types.contains(&ValueType::Int96)
                && (**version < b"3.1.0"[..] || key("legacyINT96").is_some()),
            has_dates && (**version < b"3.0.0"[..] || key("legacyDateTime").is_some()),
        ];
        Self {
            is_julian,
            zone: key("timeZone")
                .filter(|_| is_julian.contains(&true))
                .cloned(),
        }
    }
}

impl FooterKeys {
    /// What these files hand on to one of this schema. Where they differ in a key, the later wins.
    pub fn carried_from<'a>(
        footers: impl IntoIterator<Item = &'a Footer>,
        schema: &Schema,
    ) -> Keys {
        let mut carried = Keys::new();
        let mut julian = None;
        for footer in footers {
            let has_schema = footer.schema.fields == schema.fields;
            let holds =
                |key: &[u8]| has_schema || !SCHEMA_KEYS.iter().any(|known| known.as_bytes() == key);
            let keys = footer
                .keys
                .iter()
                .filter(|(key, _)| *key != geo::KEY && holds(key));
            carried.extend(keys.map(|(key, value)| (key.clone(), value.clone())));
            julian = julian.or((!Calendar::of(footer).is_gregorian()).then_some(footer));
        }
        // A file without dates has no say in their calendar.
        if let Some(footer) = julian {
            Self::drop_calendar(&mut carried);
            carried.extend(
                footer
                    .keys
                    .iter()
                    .filter(|(key, _)| is_calendar_key(key))
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
        } else if carried
            .keys()
            .any(|key| key.starts_with(format!("{SPARK_PREFIX}legacy").as_bytes()))
        {
            Self::drop_calendar(&mut carried);
        }
        carried
    }

    /// Keeps of these keys only what holds for all of the files: those in which they agree, and those that give values
    /// their meaning.
    pub fn keep_common(keys: &mut Keys, footers: &[&Footer]) {
        let has_meaning = |key: &[u8]| {
            key == PANDAS
                || is_calendar_key(key)
                || SCHEMA_KEYS.iter().any(|known| known.as_bytes() == key)
        };
        keys.retain(|key, value| {
            has_meaning(key)
                || footers
                    .iter()
                    .all(|footer| footer.keys.get(key).is_none_or(|own| own == value))
        });
    }

    /// Removes the keys by which Spark would take dates for Julian ones.
    pub fn drop_calendar(keys: &mut Keys) {
        keys.retain(|key, _| !is_calendar_key(key));
    }

    /// All keys of one new file. `shapes` tells of each of its geometry columns.
    pub(super) fn of_file(
        &self,
        schema: &Schema,
        rows: u64,
        shapes: &BTreeMap<String, Shapes>,
    ) -> Result<Keys> {
        let mut keys = self.carried.clone();
        keys.retain(|key, _| !self.own.contains_key(key));
        if let Some(pandas) = keys.get_mut(PANDAS) {
            *pandas = with_row_numbers(pandas, rows).unwrap_or_else(|| pandas.clone());
        }
        if let Some(geo) = self.geo.as_ref().filter(|geo| geo.is_stored) {
            keys.insert(geo::KEY.into(), geo.to_json(shapes));
        }
        arrow::add_to_keys(schema, &mut keys)?;
        keys.extend(self.own.clone());
        Ok(keys)
    }
}

fn is_calendar_key(key: &[u8]) -> bool {
    key.strip_prefix(SPARK_PREFIX.as_bytes())
        .is_some_and(|name| CALENDAR_KEYS.iter().any(|known| known.as_bytes() == name))
}

/// The key of pandas with an index of row numbers that fits the new file; `None` if there is nothing to change.
fn with_row_numbers(pandas: &[u8], rows: u64) -> Option<Vec<u8>> {
    let mut pandas: Json = serde_json::from_slice(pandas).ok()?;
    let range = pandas
        .get_mut("index_columns")?
        .get_mut(0)
        .filter(|index| index["kind"] == "range")?;
    let stop = range["step"]
        .as_i64()?
        .checked_mul(rows as i64)?
        .checked_add(range["start"].as_i64()?)?;
    (range["stop"] != stop).then(|| range["stop"] = stop.into())?;
    serde_json::to_vec(&pandas).ok()
}
