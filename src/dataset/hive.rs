//! Hive partitions: the `key=value` folders in the path of a file. A value is text, and is never cast.

use chrono::{NaiveDate, NaiveDateTime};
use indexmap::{IndexMap, IndexSet};
use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::parquet_io::{Field, Unit, ValueType};

/// What stands in a path for NULL.
pub const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// What Hive and Spark escape, on any system. Spark would misread the escape of a letter beyond ASCII.
const ESCAPED: &[u8] = br##""#%'*/:=?\{[]^<>|"##;

/// The keys and values in the folders of a path, as they are spelt there. Of two equal keys the first counts.
pub fn pairs(path: &str) -> Vec<(&str, &str)> {
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    let folders = path
        .rsplit_once(['/', '\\'])
        .map_or_default(|(folders, _)| folders)
        .split(['/', '\\']);
    for (key, value) in folders
        .filter(|folder| !folder.contains(['?', '\n']))
        .filter_map(|folder| folder.split_once('='))
    {
        if !key.is_empty() && !value.contains('=') && pairs.iter().all(|pair| pair.0 != key) {
            pairs.push((key, value));
        }
    }
    pairs
}

/// A value as a folder's name holds it.
pub fn spell(value: Option<&[u8]>) -> String {
    let Some(value) = value else {
        return NULL_VALUE.into();
    };
    if value == NULL_VALUE.as_bytes() {
        return NULL_VALUE.replacen('_', "%5F", 1);
    }
    let mut spelt = String::new();
    for chunk in value.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match u8::try_from(letter) {
                Ok(byte) if byte.is_ascii_control() || ESCAPED.contains(&byte) => {
                    spelt += percent_encode_byte(byte)
                }
                _ => spelt.push(letter),
            }
        }
        spelt.extend(
            chunk
                .invalid()
                .iter()
                .map(|&byte| percent_encode_byte(byte)),
        );
    }
    spelt
}

/// The value or the key that a folder's name spells; `None` for NULL.
pub fn decode(spelt: &str) -> Option<String> {
    (spelt != NULL_VALUE).then(|| percent_decode_str(spelt).decode_utf8_lossy().into())
}

/// What two folders have in common if they hold one partition, however each escapes it.
pub fn identity(partition: &str) -> Vec<(String, Option<Vec<u8>>)> {
    let step = |step: &str| {
        let (key, value) = step.split_once('=').unwrap_or(("", step));
        (
            decode(key).unwrap_or_default().to_lowercase(),
            (value != NULL_VALUE).then(|| percent_decode_str(value).collect()),
        )
    };
    partition.split('/').map(step).collect()
}

/// The type of a column that holds these values of a key: the first that would spell each of them as it stands.
pub fn column_type<'a>(values: impl Iterator<Item = &'a str> + Clone) -> ValueType {
    let candidates = [
        ValueType::Integer {
            bits: 64,
            is_signed: true,
        },
        ValueType::Date,
        ValueType::Timestamp {
            unit: Unit::Micros,
            is_utc: false,
        },
    ];
    let texts = values.filter_map(decode);
    let spells_all = |&value_type: &ValueType| {
        texts.clone().next().is_some()
            && texts
                .clone()
                .all(|text| stored(&text, value_type).is_some())
    };
    candidates
        .into_iter()
        .find(spells_all)
        .unwrap_or(ValueType::Text)
}

/// The keys in some paths, as columns that hold all their values.
pub fn key_fields<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<Field> {
    let mut values = IndexMap::<&str, IndexSet<&str>>::new();
    for (key, value) in paths.into_iter().flat_map(pairs) {
        values.entry(key).or_default().insert(value);
    }
    let field = |(key, values): (&&str, &IndexSet<&str>)| {
        Field::leaf(
            &decode(key).unwrap_or_default(),
            column_type(values.iter().copied()),
        )
    };
    values.iter().map(field).collect()
}

/// A text as a leaf of a [`column_type`] stores it; `None` if that would spell it in another way.
pub fn stored(text: &str, value_type: ValueType) -> Option<Vec<u8>> {
    let (number, spelt) = match value_type {
        ValueType::Integer { .. } => text
            .parse::<i64>()
            .ok()
            .map(|number| (number, number.to_string()))?,
        ValueType::Date => {
            let date: NaiveDate = text.parse().ok()?;
            ((date - NaiveDate::default()).num_days(), date.to_string())
        }
        ValueType::Timestamp { .. } => {
            let time: NaiveDateTime = text.replacen(' ', "T", 1).parse().ok()?;
            (time.and_utc().timestamp_micros(), time.to_string())
        }
        _ => return Some(text.into()),
    };
    let has_nanos = text
        .rsplit_once('.')
        .is_some_and(|(_, fraction)| fraction.len() > 6);
    (spelt == text && !has_nanos).then(|| number.to_le_bytes().into())
}
