//! Joins the row groups of several files into one, without decoding a page.
//!
//! A partitioned COPY does not cut row groups where it is asked to, and can sort only by a column that it writes. So
//! each row group is written as a *piece*: a file of its own, with the sort key as its last column. Joining copies the
//! other columns' bytes and moves the offsets that point to them. The file has the layout that DuckDB gives one:
//!
//! ```text
//! PAR1 | column chunks | Bloom filters | column indexes | offset indexes | footer
//! ```

use std::io::{self, Read, Seek, SeekFrom, Write};

use super::thrift::{I16, I32, I64, Struct, Value};
use super::{Damaged, Footer, MAGIC, id};

/// A file that is being joined.
pub struct Joiner<W> {
    output: W,
    written: u64,
    /// The first piece's footer, which has the schema.
    first: Option<Footer>,
    groups: Vec<Struct>,
    /// What follows the last column chunk. Until [`Self::finish`], offsets into each count from its start.
    bloom_filters: Vec<u8>,
    column_indexes: Vec<u8>,
    offset_indexes: Vec<u8>,
}

impl<W: Write> Joiner<W> {
    /// Starts a file.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(MAGIC)?;
        let [bloom_filters, column_indexes, offset_indexes] = Default::default();
        let written = MAGIC.len() as u64;
        Ok(Self {
            output,
            written,
            first: None,
            groups: Vec::new(),
            bloom_filters,
            column_indexes,
            offset_indexes,
        })
    }

    /// Adds the row groups of a piece, less its last column.
    pub fn add(&mut self, piece: &mut (impl Read + Seek)) -> io::Result<()> {
        let mut footer = Footer::read(piece)?;
        footer.metadata.pop(id::SCHEMA);
        footer.metadata.pop(id::COLUMN_ORDERS);
        footer
            .metadata
            .children_mut(id::SCHEMA)
            .next()
            .ok_or(Damaged)?
            .add(id::CHILD_COUNT, -1);
        if self
            .first
            .as_ref()
            .is_some_and(|first| first.schema() != footer.schema())
        {
            return Err(io::Error::other("its row groups have different schemas"));
        }
        for group in footer.metadata.children_mut(id::ROW_GROUPS) {
            self.add_group(std::mem::take(group), piece)?;
        }
        self.first.get_or_insert(footer);
        Ok(())
    }

    fn add_group(&mut self, mut group: Struct, piece: &mut (impl Read + Seek)) -> io::Result<()> {
        let key = group.pop(id::CHUNKS).ok_or(Damaged)?;
        let key_bytes = |id| {
            key.child(id::CHUNK_METADATA)
                .and_then(|metadata| metadata.integer(id))
                .ok_or(Damaged)
        };
        group.add(
            id::GROUP_UNCOMPRESSED_BYTES,
            key_bytes(id::CHUNK_UNCOMPRESSED_BYTES)?.wrapping_neg(),
        );
        group.add(id::GROUP_BYTES, key_bytes(id::CHUNK_BYTES)?.wrapping_neg());
        group.set(id::GROUP_OFFSET, Value::Integer(I64, self.written as i64));
        if group.get(id::GROUP_ORDINAL).is_some() {
            group.set(
                id::GROUP_ORDINAL,
                Value::Integer(I16, self.groups.len().min(i16::MAX as usize) as i64),
            );
        }

        // The chunks lie one after the other, and the key's comes last.
        let start = chunk_start(group.children(id::CHUNKS).next().ok_or(Damaged)?)?;
        let length = chunk_start(&key)?.checked_sub(start).ok_or(Damaged)?;
        piece.seek(SeekFrom::Start(start))?;
        if io::copy(&mut piece.take(length), &mut self.output)? != length {
            return Err(Damaged.into());
        }
        let shift = self.written as i64 - start as i64;
        self.written += length;

        for chunk in group.children_mut(id::CHUNKS) {
            let metadata = chunk.child_mut(id::CHUNK_METADATA).ok_or(Damaged)?;
            metadata.add(id::DATA_PAGE, shift);
            metadata.add(id::DICTIONARY_PAGE, shift);
            gather(
                piece,
                metadata,
                id::BLOOM_FILTER,
                &mut self.bloom_filters,
                Ok,
            )?;
            gather(piece, chunk, id::COLUMN_INDEX, &mut self.column_indexes, Ok)?;
            gather(
                piece,
                chunk,
                id::OFFSET_INDEX,
                &mut self.offset_indexes,
                |mut bytes| {
                    let mut index = Struct::read(&bytes)?;
                    index
                        .children_mut(id::PAGE_LOCATIONS)
                        .for_each(|page| page.add(id::PAGE_OFFSET, shift));
                    bytes.clear();
                    index.write(&mut bytes);
                    Ok(bytes)
                },
            )?;
        }
        self.groups.push(group);
        Ok(())
    }

    /// Writes all but the footer, which the caller may add keys to first.
    pub fn finish(mut self) -> io::Result<(W, Footer)> {
        let mut footer = self.first.ok_or(Damaged)?;
        let mut starts = Vec::new();
        for section in [
            &self.bloom_filters,
            &self.column_indexes,
            &self.offset_indexes,
        ] {
            starts.push(self.written as i64);
            self.output.write_all(section)?;
            self.written += section.len() as u64;
        }
        for chunk in self
            .groups
            .iter_mut()
            .flat_map(|group| group.children_mut(id::CHUNKS))
        {
            chunk
                .child_mut(id::CHUNK_METADATA)
                .ok_or(Damaged)?
                .add(id::BLOOM_FILTER, starts[0]);
            chunk.add(id::COLUMN_INDEX, starts[1]);
            chunk.add(id::OFFSET_INDEX, starts[2]);
        }
        let rows = self
            .groups
            .iter()
            .filter_map(|group| group.integer(id::GROUP_ROWS))
            .fold(0, i64::wrapping_add);
        footer
            .metadata
            .set(id::FILE_ROWS, Value::Integer(I64, rows));
        footer
            .metadata
            .set(id::ROW_GROUPS, Value::structs(self.groups));
        footer.offset = self.written;
        Ok((self.output, footer))
    }
}

/// A chunk starts with its dictionary, if it has one.
fn chunk_start(chunk: &Struct) -> Result<u64, Damaged> {
    let metadata = chunk.child(id::CHUNK_METADATA).ok_or(Damaged)?;
    let start = metadata
        .integer(id::DICTIONARY_PAGE)
        .or(metadata.integer(id::DATA_PAGE));
    start.and_then(|start| start.try_into().ok()).ok_or(Damaged)
}

/// Moves the bytes that the fields `offset_id` and `offset_id + 1` locate, if any, to the end of `section`.
fn gather(
    piece: &mut (impl Read + Seek),
    owner: &mut Struct,
    offset_id: i16,
    section: &mut Vec<u8>,
    change: impl FnOnce(Vec<u8>) -> Result<Vec<u8>, Damaged>,
) -> io::Result<()> {
    let (Some(offset), Some(length)) = (owner.integer(offset_id), owner.integer(offset_id + 1))
    else {
        return Ok(());
    };
    let mut bytes = Vec::new();
    piece.seek(SeekFrom::Start(offset as u64))?;
    if piece.take(length as u64).read_to_end(&mut bytes)? as i64 != length {
        return Err(Damaged.into());
    }
    let bytes = change(bytes)?;
    owner.set(offset_id, Value::Integer(I64, section.len() as i64));
    owner.set(offset_id + 1, Value::Integer(I32, bytes.len() as i64));
    section.extend(bytes);
    Ok(())
}
