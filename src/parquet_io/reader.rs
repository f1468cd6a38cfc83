//! Reads the rows of a row group, leaf by leaf, with their values and levels as they are stored.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use super::footer::without_panics;
use super::{Batch, Column, FileSystem, Footer, ReadAt, Stored};
use crate::bail;
use crate::error::{Context, Result};

/// A batch has about this many bytes, unless its first rows turn out to be larger.
const BATCH_BYTES: usize = 4 << 20;
const MOST_BATCH_ROWS: usize = 1 << 16;
const FIRST_BATCH_ROWS: usize = 256;
/// The bytes that are read ahead, for all leaves of a row group together.
const READ_AHEAD_BYTES: usize = 8 << 20;

/// Gives the rows of one row group in batches.
pub struct GroupReader<'a> {
    path: &'a str,
    /// Each with the greatest definition level of its leaf.
    readers: Vec<(ColumnReader, i16)>,
    rows_left: usize,
    batch_rows: usize,
}

impl<'a> GroupReader<'a> {
    /// The batches have a column for each of `leaves`.
    pub fn new(
        files: &dyn FileSystem,
        footer: &'a Footer,
        group: usize,
        leaves: &[usize],
    ) -> Result<Self> {
        let file = footer.reopen(files)?;
        let metadata = footer.metadata.row_group(group);
        let reader = |&leaf: &usize| {
            let descriptor = metadata.column(leaf).column_descr_ptr();
            let pages = footer.pages(&file, group, leaf, READ_AHEAD_BYTES / leaves.len().max(1))?;
            Ok((
                get_column_reader(descriptor.clone(), Box::new(FilledPages(pages))),
                descriptor.max_def_level(),
            ))
        };
        let readers =
            without_panics(|| leaves.iter().map(reader).collect()).to("read", &footer.path)?;
        Ok(Self {
            path: &footer.path,
            readers,
            rows_left: metadata.num_rows() as usize,
            batch_rows: FIRST_BATCH_ROWS,
        })
    }

    /// `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let rows = self.rows_left.min(self.batch_rows);
        // One more row is asked for at the end, so that none can go unnoticed which the footer does not count.
        let asked = if rows == self.rows_left {
            rows + 1
        } else {
            rows
        };
        if rows == 0 {
            return Ok(None);
        }
        let read = |(reader, max_definition): &mut (ColumnReader, i16)| {
            let (found, column) = read_column(reader, asked, *max_definition)?;
            if found != rows {
                bail!("a column has other rows than its footer says");
            }
            Ok(column)
        };
        let columns =
            without_panics(|| self.readers.iter_mut().map(read).collect()).to("read", self.path)?;
        let batch = Batch { rows, columns };
        self.rows_left -= rows;
        self.batch_rows = (BATCH_BYTES * rows / batch.bytes().max(1)).clamp(1, MOST_BATCH_ROWS);
        Ok(Some(batch))
    }
}

impl Footer {
    /// The dictionary of a column chunk of byte arrays, in its order; empty if it has none.
    pub fn dictionary(
        &self,
        files: &dyn FileSystem,
        group: usize,
        leaf: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let first_page = without_panics(|| {
            Ok(self
                .pages(&self.reopen(files)?, group, leaf, 0)?
                .get_next_page()?)
        });
        let Some(Page::DictionaryPage { buf, .. }) = first_page.to("read", &self.path)? else {
            return Ok(Vec::new());
        };
        let mut rest = &buf[..];
        let next = || {
            let len = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
            rest.split_off(..len as usize).map(Vec::from)
        };
        Ok(std::iter::from_fn(next).collect())
    }

    fn reopen(&self, files: &dyn FileSystem) -> Result<Arc<dyn ReadAt>> {
        let file = files.open(&self.path).to("read", &self.path)?;
        if file.size() != self.bytes {
            bail!(
                "\"{}\" changed while it was read; run the statement again",
                self.path
            );
        }
        Ok(file.into())
    }

    fn pages(
        &self,
        file: &Arc<dyn ReadAt>,
        group: usize,
        leaf: usize,
        read_ahead: usize,
    ) -> Result<SerializedPageReader<Window>> {
        let group = self.metadata.row_group(group);
        let chunk = group.column(leaf);
        if chunk.file_path().is_some_and(|path| !path.is_empty()) {
            bail!("its rows are in other files");
        }
        let (start, len) = chunk.byte_range();
        let window = Window {
            end: file.size().min(start + len),
            ..Window::new(file.clone(), read_ahead)
        };
        Ok(SerializedPageReader::new(
            window.into(),
            chunk,
            group.num_rows() as usize,
            None,
        )?)
    }
}

/// Passes over data pages without entries. PyArrow writes some in lists, and the crate would end the column there.
struct FilledPages(SerializedPageReader<Window>);

impl PageReader for FilledPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        let is_empty = |page: &Page| page.is_data_page() && page.num_values() == 0;
        let mut filled = self
            .0
            .by_ref()
            .filter(|page| !page.as_ref().is_ok_and(is_empty));
        filled.next().transpose()
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        loop {
            match self.0.peek_next_page()? {
                Some(page) if !page.is_dict && page.num_levels == Some(0) => {
                    self.0.skip_next_page()?
                }
                next => return Ok(next),
            }
        }
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.peek_next_page()?;
        self.0.skip_next_page()
    }
}

impl Iterator for FilledPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Also gives the number of rows that it found.
fn read_column(
    reader: &mut ColumnReader,
    rows: usize,
    max_definition: i16,
) -> Result<(usize, Column)> {
    fn words<T: Copy, W>(values: Vec<T>, word: impl Fn(T) -> W) -> Vec<W> {
        values.into_iter().map(word).collect()
    }
    fn byte_strings<T: AsBytes>(values: Vec<T>) -> Stored {
        let mut offsets = Vec::with_capacity(values.len() + 1);
        let mut bytes = Vec::with_capacity(values.iter().map(|value| value.as_bytes().len()).sum());
        offsets.push(0);
        for value in values {
            bytes.extend_from_slice(value.as_bytes());
            offsets.push(bytes.len());
        }
        Stored::Bytes { offsets, bytes }
    }
    let mut levels = Levels {
        rows,
        definitions: Vec::with_capacity(rows),
        repetitions: Vec::new(),
    };
    let present = match reader {
        ColumnReader::BoolColumnReader(reader) => {
            Stored::Bits32(words(levels.read(reader)?, u32::from))
        }
        ColumnReader::Int32ColumnReader(reader) => {
            Stored::Bits32(words(levels.read(reader)?, i32::cast_unsigned))
        }
        ColumnReader::FloatColumnReader(reader) => {
            Stored::Bits32(words(levels.read(reader)?, f32::to_bits))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            Stored::Bits64(words(levels.read(reader)?, i64::cast_unsigned))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            Stored::Bits64(words(levels.read(reader)?, f64::to_bits))
        }
        ColumnReader::Int96ColumnReader(reader) => byte_strings(levels.read(reader)?),
        ColumnReader::ByteArrayColumnReader(reader) => byte_strings(levels.read(reader)?),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => byte_strings(levels.read(reader)?),
    };
    let Levels {
        rows,
        definitions,
        repetitions,
    } = levels;
    let is_in_range = |levels: &[i16]| {
        levels.iter().fold(true, |all, level| {
            all & (0..=max_definition).contains(level)
        })
    };
    if !is_in_range(&definitions)
        || !is_in_range(&repetitions)
        || repetitions.first().is_some_and(|&level| level != 0)
    {
        bail!("a column has levels that its schema does not allow");
    }
    let values = if present.len() < definitions.len() {
        spaced(present, &definitions, max_definition)
    } else {
        present
    };
    Ok((
        rows,
        Column::new(values, definitions, repetitions, max_definition),
    ))
}

/// The rows to read of a leaf, and afterwards those that were read, with their levels.
struct Levels {
    rows: usize,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl Levels {
    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>> {
        let mut values = Vec::with_capacity(self.rows);
        (self.rows, ..) = reader.read_records(
            self.rows,
            Some(&mut self.definitions),
            Some(&mut self.repetitions),
            &mut values,
        )?;
        Ok(values)
    }
}

/// The values with a blank for each entry that has none.
fn spaced(present: Stored, definitions: &[i16], max_definition: i16) -> Stored {
    let mut taken = 0;
    // For each entry: whether it has a value, and the values before it.
    let entries = definitions.iter().map(|&level| {
        let is_present = level == max_definition;
        taken += usize::from(is_present);
        (is_present, taken - usize::from(is_present))
    });
    match present {
        Stored::Bits32(words) => Stored::Bits32(
            entries
                .map(|(is_present, at)| if is_present { words[at] } else { 0 })
                .collect(),
        ),
        Stored::Bits64(words) => Stored::Bits64(
            entries
                .map(|(is_present, at)| if is_present { words[at] } else { 0 })
                .collect(),
        ),
        Stored::Bytes { offsets, bytes } => Stored::Bytes {
            offsets: entries
                .map(|(_, at)| offsets[at])
                .chain([bytes.len()])
                .collect(),
            bytes,
        },
    }
}

/// A part of a file that is read from front to back, in a few large reads however small its pages are.
#[derive(Clone)]
pub(super) struct Window {
    file: Arc<dyn ReadAt>,
    end: u64,
    read_ahead: usize,
    /// The bytes that were read last, and where they start.
    held: Arc<Mutex<(u64, Bytes)>>,
}

impl Window {
    /// The whole file.
    pub(super) fn new(file: Arc<dyn ReadAt>, read_ahead: usize) -> Self {
        Self {
            end: file.size(),
            file,
            read_ahead: read_ahead.max(16 << 10),
            held: Arc::default(),
        }
    }

    /// At least `len` bytes from `start` on.
    fn at_least(&self, start: u64, len: usize) -> Result<Bytes> {
        let Some(available) = self
            .end
            .checked_sub(start)
            .filter(|&available| available >= len as u64)
        else {
            bail!("a page lies outside its column chunk");
        };
        let (held_start, held) = &mut *self.held.lock()?;
        if start < *held_start || start + len as u64 > *held_start + held.len() as u64 {
            let mut bytes = vec![0; available.min(len.max(self.read_ahead) as u64) as usize];
            self.file.read_at(start, &mut bytes)?;
            (*held_start, *held) = (start, bytes.into());
        }
        Ok(held.slice((start - *held_start) as usize..))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for Window {
    type T = WindowReader;

    fn get_read(&self, start: u64) -> ParquetResult<WindowReader> {
        Ok(WindowReader {
            window: self.clone(),
            position: start,
            ahead: Bytes::new(),
        })
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        let bytes = self
            .at_least(start, len)
            .map_err(|error| ParquetError::General(error.message))?;
        Ok(bytes.slice(..len))
    }
}

/// Reads the header of a page.
pub(super) struct WindowReader {
    window: Window,
    position: u64,
    ahead: Bytes,
}

impl Read for WindowReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() && self.position < self.window.end {
            self.ahead = self
                .window
                .at_least(self.position, 1)
                .map_err(|error| io::Error::other(error.message))?;
        }
        let len = buffer.len().min(self.ahead.len());
        bytes::Buf::copy_to_slice(&mut self.ahead, &mut buffer[..len]);
        self.position += len as u64;
        Ok(len)
    }
}
