//! The footers of Parquet files. DuckDB encodes every page; this module only does what COPY cannot: it gives each file
//! footer keys of its own, and joins row groups that were written apart.

pub mod geo;
mod join;
#[cfg(test)]
mod tests;
mod thrift;

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

pub use join::Joiner;
use thrift::{Struct, Value};

const MAGIC: &[u8; 4] = b"PAR1";

/// The ids of the fields in parquet.thrift, struct by struct.
mod id {
    pub const SCHEMA: i16 = 2;
    pub const FILE_ROWS: i16 = 3;
    pub const ROW_GROUPS: i16 = 4;
    pub const KEYS: i16 = 5;
    pub const COLUMN_ORDERS: i16 = 7;

    pub const KEY: i16 = 1;
    pub const VALUE: i16 = 2;

    pub const PHYSICAL_TYPE: i16 = 1;
    pub const NAME: i16 = 4;
    pub const CHILD_COUNT: i16 = 5;
    pub const PRECISION: i16 = 8;
    pub const FIELD_ID: i16 = 9;
    pub const LOGICAL_TYPE: i16 = 10;

    pub const GEOMETRY: i16 = 17;
    pub const GEOGRAPHY: i16 = 18;
    pub const CRS: i16 = 1;

    pub const CHUNKS: i16 = 1;
    pub const GROUP_UNCOMPRESSED_BYTES: i16 = 2;
    pub const GROUP_ROWS: i16 = 3;
    pub const GROUP_OFFSET: i16 = 5;
    pub const GROUP_BYTES: i16 = 6;
    pub const GROUP_ORDINAL: i16 = 7;

    pub const CHUNK_METADATA: i16 = 3;
    /// Each is followed by the id of its length.
    pub const OFFSET_INDEX: i16 = 4;
    pub const COLUMN_INDEX: i16 = 6;

    pub const PATH: i16 = 3;
    pub const CHUNK_UNCOMPRESSED_BYTES: i16 = 6;
    pub const CHUNK_BYTES: i16 = 7;
    pub const DATA_PAGE: i16 = 9;
    pub const DICTIONARY_PAGE: i16 = 11;
    /// Followed by the id of its length.
    pub const BLOOM_FILTER: i16 = 14;
    pub const GEO_STATISTICS: i16 = 17;

    pub const GEO_BOX: i16 = 1;
    pub const GEO_TYPES: i16 = 2;

    pub const PAGE_LOCATIONS: i16 = 1;
    pub const PAGE_OFFSET: i16 = 1;
}

/// The physical type of Spark's and Impala's timestamps.
const INT96: i64 = 3;
/// DuckDB reads a wider DECIMAL as a DOUBLE.
const MAX_DECIMAL_DIGITS: i64 = 38;

/// A footer's key-value metadata.
pub type Keys = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Debug, thiserror::Error)]
#[error("it has no readable Parquet footer")]
pub struct Damaged;

impl From<Damaged> for io::Error {
    fn from(error: Damaged) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// What a file says of itself.
pub struct Footer {
    metadata: Struct,
    /// Where in the file it starts.
    pub offset: u64,
}

impl Footer {
    /// The length of a file's footer. It fails on a file that is still being written.
    pub fn length(file: &mut (impl Read + Seek + ?Sized)) -> io::Result<u64> {
        let (size, mut tail) = (file.seek(SeekFrom::End(0))?, [[0; 4]; 2]);
        file.seek(SeekFrom::Start(size.checked_sub(8).ok_or(Damaged)?))?;
        file.read_exact(tail.as_flattened_mut())?;
        let length = u64::from(u32::from_le_bytes(tail[0]));
        if tail[1] == *MAGIC && length + 12 <= size {
            Ok(length)
        } else {
            Err(Damaged.into())
        }
    }

    /// Reads the footer at the end of a file.
    pub fn read(file: &mut (impl Read + Seek + ?Sized)) -> io::Result<Self> {
        let mut bytes = vec![0; Self::length(file)? as usize];
        let offset = file.seek(SeekFrom::End(-8 - bytes.len() as i64))?;
        file.read_exact(&mut bytes)?;
        Ok(Self {
            metadata: Struct::read(&bytes)?,
            offset,
        })
    }

    /// Writes the footer and the eight bytes that end a file.
    pub fn write(&self, file: &mut impl Write) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.metadata.write(&mut bytes);
        bytes.extend(
            u32::try_from(bytes.len())
                .map_err(io::Error::other)?
                .to_le_bytes(),
        );
        bytes.extend(MAGIC);
        file.write_all(&bytes)
    }

    /// The rows of the file.
    pub fn rows(&self) -> u64 {
        self.metadata.integer(id::FILE_ROWS).unwrap_or(0) as u64
    }

    /// The key-value metadata.
    pub fn keys(&self) -> Keys {
        let bytes = |entry: &Struct, id| entry.binary(id).unwrap_or_default().to_vec();
        self.metadata
            .children(id::KEYS)
            .map(|entry| (bytes(entry, id::KEY), bytes(entry, id::VALUE)))
            .collect()
    }

    /// Replaces the key-value metadata.
    pub fn set_keys(&mut self, keys: Keys) {
        let entry = |(key, value)| {
            let mut entry = Struct::default();
            entry.set(id::KEY, Value::Binary(key));
            entry.set(id::VALUE, Value::Binary(value));
            entry
        };
        self.metadata
            .set(id::KEYS, Value::structs(keys.into_iter().map(entry)));
    }

    /// Bytes that are equal for two files if their columns and types are.
    pub fn schema(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.metadata
            .children(id::SCHEMA)
            .skip(1)
            .for_each(|element| element.write(&mut bytes));
        bytes
    }

    /// A column whose decimals DuckDB would round as it reads them.
    pub fn too_wide_decimal(&self) -> Option<String> {
        self.names_where(|element| element.integer(id::PRECISION) > Some(MAX_DECIMAL_DIGITS))
            .next()
    }

    /// Whether some timestamps are stored in the old form, with nanoseconds that DuckDB drops unless told otherwise.
    pub fn has_int96(&self) -> bool {
        self.names_where(|element| element.integer(id::PHYSICAL_TYPE) == Some(INT96))
            .next()
            .is_some()
    }

    /// Whether a column, or a field at any depth, has this name.
    pub fn has_field(&self, name: &str) -> bool {
        self.names_where(|_| true)
            .skip(1)
            .any(|field| field.eq_ignore_ascii_case(name))
    }

    /// A column or field that has an id.
    pub fn field_with_id(&self) -> Option<String> {
        let has_id = |element: &Struct| element.integer(id::FIELD_ID) >= Some(0);
        self.names_where(|element| has_id(element) && element.integer(id::PHYSICAL_TYPE).is_some())
            .next()
    }

    fn names_where(&self, is_wanted: impl Fn(&Struct) -> bool) -> impl Iterator<Item = String> {
        let wanted = self
            .metadata
            .children(id::SCHEMA)
            .filter(move |element| is_wanted(element));
        wanted.map(|element| {
            String::from_utf8_lossy(element.binary(id::NAME).unwrap_or_default()).into_owned()
        })
    }
}
