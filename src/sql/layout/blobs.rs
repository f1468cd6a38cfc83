//! Parses each distinct BLOB of an argument once, for all threads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::cluster::checksum_of;
use crate::host::{Batch, Column, Result};

/// Past this many bytes of BLOBs, the cache starts afresh.
const MAX_BYTES: usize = 64 << 20;

pub struct Blobs<T>(Arc<Mutex<Cache<T>>>);

struct Cache<T> {
    by_checksum: HashMap<Option<u64>, Entry<T>>,
    bytes: usize,
    /// DuckDB copies a constant to a new address for each batch.
    is_constant: bool,
}

struct Entry<T> {
    bytes: Vec<u8>,
    /// Where these bytes were last found. The result of a subquery stays there, and need not be compared again.
    address: usize,
    parsed: Arc<T>,
}

/// The rows of a batch that share a BLOB; `None` for all of them.
pub type Rows = Option<Vec<usize>>;

impl<T> Clone for Blobs<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Blobs<T> {
    pub fn new(is_constant: bool) -> Self {
        Self(Arc::new(Mutex::new(Cache { by_checksum: HashMap::new(), bytes: 0, is_constant })))
    }

    pub fn get(&self, bytes: &[u8], parse: impl Fn(&[u8]) -> Result<T>) -> Result<Arc<T>> {
        let (mut cache, address) = (self.0.lock()?, bytes.as_ptr().addr());
        let is_constant = cache.is_constant;
        if let Some(entry) = cache.by_checksum.get_mut(&checksum_of(bytes))
            && (is_constant || (entry.address, entry.bytes.len()) == (address, bytes.len()) || entry.bytes == bytes)
        {
            entry.address = address;
            return Ok(entry.parsed.clone());
        }
        let parsed = Arc::new(parse(bytes)?);
        if cache.bytes > MAX_BYTES {
            (cache.by_checksum, cache.bytes) = Default::default();
        }
        cache.bytes += bytes.len();
        cache.by_checksum.insert(checksum_of(bytes), Entry { bytes: bytes.to_vec(), address, parsed: parsed.clone() });
        Ok(parsed)
    }

    /// Groups the rows that are not NULL by their BLOB.
    pub fn group(
        &self,
        batch: &Batch,
        column: &Column,
        parse: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<Vec<(Arc<T>, Rows)>> {
        if let Some(bytes) = column.shared_bytes() {
            return Ok(vec![(self.get(bytes, parse)?, None)]);
        }
        let mut groups: Vec<(Arc<T>, Rows)> = Vec::new();
        let (mut by_address, mut by_parsed) = (HashMap::new(), HashMap::new());
        for (row, bytes) in (0..batch.len()).filter_map(|row| Some((row, column.bytes(row)?))) {
            let group = match by_address.get(&std::ptr::from_ref(bytes)) {
                Some(&group) => group,
                None => {
                    let parsed = self.get(bytes, &parse)?;
                    let group = *by_parsed.entry(Arc::as_ptr(&parsed)).or_insert_with(|| {
                        groups.push((parsed, None));
                        groups.len() - 1
                    });
                    by_address.insert(std::ptr::from_ref(bytes), group);
                    group
                }
            };
            groups[group].1.get_or_insert_default().push(row);
        }
        Ok(groups)
    }
}
