//! DuckDB as the host of a rewrite: within a callback, and from the threads of a job that executes.

use std::any::Any;

use crate::host::{Column, Factory, Interrupts, Lease, Result, SpilledBytes, TypeId};
use crate::parquet_io::{FileSystem, ReadAt, Sink, ValueType};
use crate::pruning::{Data, Values};
use crate::rewrite::{Host, Spilled};
use crate::sql::filters::threads;
use crate::sql::write::parse_bytes;

/// The bounds of the memory for rows that are written at once, which DuckDB does not count.
const LEAST_ROW_MEMORY: u64 = 16 << 20;
const MOST_ROW_MEMORY: u64 = 1 << 30;

/// A quarter of `memory_limit`, within those bounds.
pub fn memory_for_rows(factory: Factory) -> Result<usize> {
    let limit = parse_bytes(&factory.setting("memory_limit")?.to_string()).unwrap_or(u64::MAX);
    Ok((limit / 4).clamp(LEAST_ROW_MEMORY, MOST_ROW_MEMORY) as usize)
}

/// Runs `work` on a pool of as many threads as DuckDB may use.
pub fn on_all_threads<T: Send>(
    lease: &Lease,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(lease.with(threads)?)
        .build()?
        .install(work)
}

impl Spilled for SpilledBytes {}

impl Host for Factory<'_> {
    fn spill(&self, bytes: &[u8]) -> Result<Box<dyn Spilled>> {
        Ok(Box::new(self.spill_bytes(bytes)?))
    }

    fn reload(&self, spilled: &dyn Spilled) -> Result<Vec<u8>> {
        self.reload_bytes(
            (spilled as &dyn Any)
                .downcast_ref()
                .expect("it was spilled here"),
        )
    }

    fn texts(&self, value_type: ValueType, values: &Values) -> Result<Vec<Option<Vec<u8>>>> {
        // An instant is shown in UTC, whatever the time zone of the connection.
        let (value_type, zone): (_, &[u8]) = match value_type {
            ValueType::Timestamp { unit, is_utc: true } => (
                ValueType::Timestamp {
                    unit,
                    is_utc: false,
                },
                b"+00",
            ),
            ValueType::Null => return Ok(vec![None; values.nulls.len()]),
            other => (other, b""),
        };
        let is_unsigned = value_type
            == ValueType::Integer {
                bits: 64,
                is_signed: false,
            };
        let own_type = self.parse(&value_type.sql_name())?;
        let cast = |bits: Vec<i128>| {
            let read = |texts: &Column| {
                Ok((0..texts.len())
                    .map(|row| [texts.bytes(row).unwrap_or_default(), zone].concat())
                    .collect())
            };
            self.cast_stored(&bits, &own_type, &self.plain(TypeId::Varchar)?, read)
        };
        let texts: Vec<Vec<u8>> = match &values.data {
            Data::Text(texts) if value_type == ValueType::Binary => {
                texts.iter().map(|bytes| blob_text(bytes)).collect()
            }
            Data::Text(texts) => texts.iter().map(|text| text.to_vec()).collect(),
            Data::Integer(words) if is_unsigned => {
                cast(words.iter().map(|&word| word.into()).collect())?
            }
            Data::Integer(words) => cast(
                words
                    .iter()
                    .map(|&word| ((word ^ 1 << 63) as i64).into())
                    .collect(),
            )?,
            Data::Wide(words) => cast(
                words
                    .iter()
                    .map(|&word| (word ^ 1 << 127) as i128)
                    .collect(),
            )?,
            Data::Float(floats) if own_type.id() == TypeId::Float => cast(
                floats
                    .iter()
                    .map(|float| (float.get() as f32).to_bits().into())
                    .collect(),
            )?,
            Data::Float(floats) => cast(
                floats
                    .iter()
                    .map(|float| float.get().to_bits().into())
                    .collect(),
            )?,
        };
        Ok(texts
            .into_iter()
            .enumerate()
            .map(|(row, text)| (!values.nulls[row]).then_some(text))
            .collect())
    }

    fn advance(&self, _: usize) -> Result<()> {
        Interrupts::new(*self).check_now()
    }
}

/// A BLOB as DuckDB shows it, and casts it back.
fn blob_text(bytes: &[u8]) -> Vec<u8> {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !br#"\'""#.contains(&byte) => vec![byte],
        _ => format!("\\x{byte:02X}").into_bytes(),
    };
    bytes.iter().flat_map(spell).collect()
}

impl Host for Lease {
    fn spill(&self, bytes: &[u8]) -> Result<Box<dyn Spilled>> {
        self.with(|factory| factory.spill(bytes))
    }

    fn reload(&self, spilled: &dyn Spilled) -> Result<Vec<u8>> {
        self.with(|factory| factory.reload(spilled))
    }

    fn texts(&self, value_type: ValueType, values: &Values) -> Result<Vec<Option<Vec<u8>>>> {
        self.with(|factory| factory.texts(value_type, values))
    }

    fn advance(&self, rows: usize) -> Result<()> {
        self.report(rows as u64)
    }
}

impl FileSystem for Lease {
    fn check_access(&self, path: &str) -> Result<()> {
        self.with(|factory| factory.check_access(path))
    }

    fn expand(&self, path: &str) -> Result<String> {
        self.with(|factory| factory.expand(path))
    }

    fn search_path(&self) -> Result<Vec<String>> {
        self.with(|factory| factory.search_path())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        self.with(|factory| factory.glob(pattern))
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadAt>> {
        self.with(|factory| factory.open(path))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        self.with(|factory| factory.create(path))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.with(|factory| factory.rename(from, to))
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.with(|factory| factory.remove(path))
    }
}
