//! The sizes of row groups and files, and the options for COPY.

use std::collections::BTreeMap;

use crate::bail;
use crate::host::{Bind, Result, Type, TypeId, Value};
use crate::layout::{DEFAULT_GROUP_ROWS, Levels};
use crate::sql::names::quote_literal;
use crate::upkeep::record::Settings;

const DEFAULT_FILE_BYTES: u64 = 256_000_000;
/// With several threads, COPY also accepts a row group that is one vector short, unless its size is a multiple of two.
const VECTOR_ROWS: u32 = 2048;

/// A partitioned COPY writes what it has once its partitions average twice this many rows.
pub const FLUSH_THRESHOLD: &str = "partitioned_write_flush_threshold";

/// What makes queries read least; docs/writing.md gives the reason for each.
const DEFAULTS: [(&str, &str); 4] = [
    ("compression", "zstd"),
    ("parquet_version", "V2"),
    ("write_page_index", "true"),
    ("data_page_size_limit", "4096"),
];
/// Options that only choose how values are encoded. They are recorded, and hold for later batches too.
const ENCODING: [&str; 11] = [
    "compression",
    "compression_level",
    "parquet_version",
    "write_page_index",
    "data_page_size_limit",
    "dictionary_size_limit",
    "string_dictionary_page_size_limit",
    "write_bloom_filter",
    "bloom_filter_false_positive_ratio",
    "write_timestamp_as_int96",
    "timestamp_is_adjusted_to_utc",
];
/// Options that take a struct, and hold for one statement. All others would change where files go or how they end.
const STRUCTURED: [&str; 3] = ["kv_metadata", "field_ids", "shredding"];

/// What a statement was given, over what the target's footers record.
pub struct Options {
    pub settings: Settings,
    /// The SQL of each value.
    structured: BTreeMap<String, String>,
    /// The connection's value of the setting [`FLUSH_THRESHOLD`].
    pub flush_threshold: i128,
}

impl Options {
    /// From the arguments `row_group_size`, `file_size` and `options`, which start at `first`.
    pub fn bind(bind: &Bind, first: usize, mut settings: Settings) -> Result<Self> {
        if !bind.constant(first)?.is_null() {
            Levels::new(bind.integer(first)?, None)?;
            settings.row_group_size = Some(bind.integer(first)? as u32);
        }
        settings.file_size = bytes_argument(bind, first + 1)?.or(settings.file_size);
        settings
            .options
            .retain(|name, _| ENCODING.contains(&&**name));
        let mut structured = BTreeMap::new();
        for (name, logical_type, value) in named_values(bind, first + 2)? {
            if value.is_null() {
                bail!("the option {name} is NULL; give it a value, or leave it out");
            } else if ENCODING.contains(&&*name) {
                // A recorded level is that of the recorded codec. The names come in order, so a new level follows.
                if name == "compression" {
                    settings.options.remove("compression_level");
                }
                settings.options.insert(name, value.to_string());
            } else if STRUCTURED.contains(&&*name) {
                structured.insert(name, to_sql(&value, &logical_type)?);
            } else {
                bail!(
                    "options cannot set {name}; it takes {}",
                    [&ENCODING[..], &STRUCTURED].concat().join(", ")
                );
            }
        }
        Ok(Self {
            settings,
            structured,
            flush_threshold: bind.factory.setting(FLUSH_THRESHOLD)?.integer()?,
        })
    }

    /// Whether the statement gives the columns ids.
    pub fn has_field_ids(&self) -> bool {
        self.structured.contains_key("field_ids")
    }

    /// The rows of a group.
    pub fn group_rows(&self) -> u32 {
        written_group_rows(
            self.settings
                .row_group_size
                .unwrap_or(DEFAULT_GROUP_ROWS as u32),
        )
    }

    /// The size that files should have.
    pub fn file_bytes(&self) -> u64 {
        self.settings.file_size.unwrap_or(DEFAULT_FILE_BYTES)
    }

    /// The options of a COPY that encodes a sample as the real one will, but for the size of its groups.
    pub fn encoding_sql(&self) -> String {
        let mut options = BTreeMap::from(DEFAULTS);
        options.extend(
            self.settings
                .options
                .iter()
                .map(|(name, value)| (&**name, &**value)),
        );
        let options = options
            .into_iter()
            .map(|(name, value)| format!(", {name} {}", quote_literal(value)));
        std::iter::once("FORMAT parquet".into())
            .chain(options)
            .collect()
    }

    /// All options of the real COPY but those that say how its rows are grouped and where they go.
    pub fn to_sql(&self) -> String {
        let structured = self
            .structured
            .iter()
            .map(|(name, value)| format!(", {name} {value}"));
        std::iter::once(self.encoding_sql())
            .chain(structured)
            .collect()
    }
}

/// The bytes at which a page ends, unless the options say otherwise.
pub fn default_page_bytes() -> usize {
    BTreeMap::from(DEFAULTS)["data_page_size_limit"]
        .parse()
        .expect("the default is a number")
}

/// Rounds the rows of a group up to a size that COPY keeps on any number of threads.
pub fn written_group_rows(rows: u32) -> u32 {
    if rows <= VECTOR_ROWS {
        VECTOR_ROWS
    } else {
        rows.min(1 << 30).next_multiple_of(2 * VECTOR_ROWS)
    }
}

/// The fields of the argument `options`, in the order of their names in lower case.
fn named_values(bind: &Bind, index: usize) -> Result<Vec<(String, Type, Value)>> {
    let value = bind.constant(index)?;
    if value.is_null() {
        return Ok(Vec::new());
    } else if bind.types[index].id() != TypeId::Struct {
        bail!(
            "options is {value}; pass a struct, such as {{compression: 'snappy', parquet_version: 'V1'}}"
        );
    }
    let spelt = |name: String| name.to_lowercase().replace("codec", "compression");
    let fields = bind.types[index]
        .fields()?
        .into_iter()
        .zip(value.children()?);
    let mut fields: Vec<_> = fields
        .map(|((name, logical_type), value)| (spelt(name), logical_type, value))
        .collect();
    fields.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(fields)
}

fn to_sql(value: &Value, logical_type: &Type) -> Result<String> {
    Ok(match logical_type.id() {
        _ if value.is_null() => "NULL".into(),
        TypeId::Struct => {
            let field = |((name, logical_type), value): ((String, Type), Value)| {
                Ok(format!(
                    "{}: {}",
                    quote_literal(&name),
                    to_sql(&value, &logical_type)?
                ))
            };
            let fields = logical_type
                .fields()?
                .into_iter()
                .zip(value.children()?)
                .map(field);
            format!("{{{}}}", fields.collect::<Result<Vec<_>>>()?.join(", "))
        }
        TypeId::Blob => format!("{}::BLOB", quote_literal(&value.to_string())),
        id if id.is_integer() => value.to_string(),
        _ => quote_literal(&value.to_string()),
    })
}

/// An argument that is NULL, a number of bytes, or text such as `'256MB'` or `'1.5 GiB'`.
pub fn bytes_argument(bind: &Bind, index: usize) -> Result<Option<u64>> {
    let value = bind.constant(index)?;
    match parse_bytes(&value.to_string()) {
        _ if value.is_null() => Ok(None),
        Some(bytes) => Ok(Some(bytes)),
        None => bail!(
            "{} is {value}; pass a number of bytes above 0, or a size such as '256MB'",
            bind.name(index)?
        ),
    }
}

fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = text[number.len()..].trim_end_matches('b');
    let (prefix, base) = unit
        .strip_suffix('i')
        .map_or((unit, 1000f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|&known| known == prefix)?;
    let bytes = number.trim().parse::<f64>().ok()? * base.powi(power as i32);
    (bytes >= 1.0).then_some((bytes as u64).min(i64::MAX as u64))
}

/// An argument that is false unless given.
pub fn flag_argument(bind: &Bind, index: usize) -> Result<bool> {
    let value = bind.constant(index)?;
    match value.boolean() {
        _ if value.is_null() => Ok(false),
        Ok(flag) => Ok(flag),
        Err(_) => bail!("{} is {value}; pass true or false", bind.name(index)?),
    }
}
