//! The one reader of footers and page indexes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::file::metadata::{
    ColumnChunkMask, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader,
};

use super::geo::Geo;
use super::reader::Window;
use super::schema::arrow;
use super::{FileSystem, Keys, ReadAt, Schema, thrift};
use crate::bail;
use crate::error::{Context, Error, Result};

pub(super) const MAGIC: &[u8; 4] = b"PAR1";
const ENCRYPTED_MAGIC: [u8; 4] = *b"PARE";
/// The length of the footer, and the magic bytes.
pub(super) const TAIL_BYTES: usize = 8;
/// The first read takes this much of the end of a file, which holds most footers.
const FIRST_READ_BYTES: u64 = 16 << 10;

/// What a file says of itself.
pub struct Footer {
    pub path: String,
    /// Of the whole file.
    pub bytes: u64,
    pub schema: Schema,
    /// The key-value metadata, with what Arrow's schema holds of it in place of that schema.
    pub keys: Keys,
    pub geo: Option<Geo>,
    pub(super) metadata: ParquetMetaData,
}

impl Footer {
    /// Fails on a file that is damaged, encrypted or still being written.
    pub fn read(files: &dyn FileSystem, path: &str) -> Result<Self> {
        let file = files.open(path).to("read", path)?;
        without_panics(|| Self::parse(&*file, path)).to("read", path)
    }

    fn parse(file: &dyn ReadAt, path: &str) -> Result<Self> {
        let Some((rest, mut keys)) = thrift::take_keys(&footer_bytes(file)?) else {
            bail!("its Parquet footer is damaged");
        };
        let metadata = ParquetMetaDataReader::decode_metadata(&rest)?;
        let groups = metadata.row_groups();
        if groups
            .iter()
            .any(|group| !(0..1 << 36).contains(&group.num_rows()))
        {
            bail!("its footer gives a row group an impossible number of rows");
        }
        let mut schema = Schema::of_parquet(metadata.file_metadata().schema())?;
        arrow::take_from_keys(&mut schema, &mut keys);
        let geo = Geo::of_file(&mut schema, &keys);
        Ok(Self {
            path: path.into(),
            bytes: file.size(),
            schema,
            keys,
            geo,
            metadata,
        })
    }

    /// The same footer with the page indexes of some leaves, where the file has them.
    pub fn with_page_index(&self, files: &dyn FileSystem, leaf: usize) -> Result<Self> {
        let file: Arc<dyn ReadAt> = files.open(&self.path)?.into();
        let mut reader = ParquetMetaDataReader::new_with_metadata(self.metadata.clone())
            .with_page_index_policy(PageIndexPolicy::Optional)
            .with_page_index_mask(ColumnChunkMask::columns([leaf]));
        let metadata = without_panics(|| {
            reader.read_page_indexes(&Window::new(file, 0))?;
            Ok(reader.finish()?)
        });
        Ok(Self {
            path: self.path.clone(),
            bytes: self.bytes,
            schema: self.schema.clone(),
            keys: Keys::new(),
            geo: None,
            metadata: metadata.to("read the page index of", &self.path)?,
        })
    }

    /// The rows of each row group.
    pub fn group_rows(&self) -> impl ExactSizeIterator<Item = u64> {
        self.metadata
            .row_groups()
            .iter()
            .map(|group| group.num_rows() as u64)
    }

    /// The rows of the file.
    pub fn rows(&self) -> u64 {
        self.group_rows().sum()
    }

    /// Whether some row group has a Bloom filter for a leaf.
    pub fn has_bloom_filter(&self, leaf: usize) -> bool {
        self.metadata
            .row_groups()
            .iter()
            .any(|group| group.column(leaf).bloom_filter_offset().is_some())
    }

    /// Whether a leaf has a page index in some row group.
    pub fn has_page_index(&self, leaf: usize) -> bool {
        self.metadata
            .row_groups()
            .iter()
            .any(|group| group.column(leaf).column_index_offset().is_some())
    }
}

fn footer_bytes(file: &dyn ReadAt) -> Result<Vec<u8>> {
    let read_end = |len: u64| {
        let mut end = vec![0; len as usize];
        file.read_at(file.size() - len, &mut end).map(|()| end)
    };
    let mut end = read_end(file.size().min(FIRST_READ_BYTES))?;
    let len = match end
        .last_chunk::<TAIL_BYTES>()
        .map(|tail| tail.as_chunks::<4>().0)
    {
        Some([len, magic]) if magic == MAGIC => u32::from_le_bytes(*len) as usize + TAIL_BYTES,
        Some([_, ENCRYPTED_MAGIC]) => bail!("it is encrypted"),
        _ => bail!("it does not end in a Parquet footer"),
    };
    if (len + MAGIC.len()) as u64 > file.size() {
        bail!("its Parquet footer is damaged");
    } else if len > end.len() {
        end = read_end(len as u64)?;
    }
    Ok(end[end.len() - len..end.len() - TAIL_BYTES].to_vec())
}

/// The `parquet` crate panics on some damaged files, which are an ordinary error to us.
pub(super) fn without_panics<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::new("it is damaged")))
}
