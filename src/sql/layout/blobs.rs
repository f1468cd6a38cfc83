//! Parses the BLOB that an argument brings with every batch only once, for all threads.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use rustc_hash::FxHashMap;

use crate::host::{Column, Result};
use crate::model::checksum_of;

/// Past this many bytes of models, those that were used longest ago are dropped. Parsed, they take about three times that.
const MOST_MODEL_BYTES: usize = 96 << 20;

/// `None` for a BLOB that is too short to have one.
type Checksum = Option<u64>;

/// The profile or layout that one step of a query hands to the next. It goes by its checksum alone: it may be large, and
/// no user stores or alters it.
pub struct Handed<T>(Arc<Mutex<Latest<T>>>);

/// What was parsed last, if anything was.
type Latest<T> = Option<(Checksum, Arc<T>)>;

/// Users' models. A model is taken from the cache only if all its bytes are the same.
pub struct Models<T> {
    cache: Arc<Mutex<Cache<T>>>,
    /// The argument was a constant at bind, so there is nothing to compare.
    is_constant: bool,
}

struct Cache<T> {
    by_checksum: LruCache<Checksum, Arc<Cached<T>>>,
    bytes: usize,
}

/// A model, and the bytes that it was parsed from.
struct Cached<T> {
    bytes: Vec<u8>,
    model: Arc<T>,
}

/// The rows of a batch that share a model; `None` for all of them.
pub type Rows = Option<Vec<usize>>;

impl<T> Handed<T> {
    /// Nothing parsed yet.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// All threads get the same `T` for the same bytes.
    pub fn get(&self, bytes: &[u8], parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<Arc<T>> {
        match &mut *self.0.lock()? {
            Some((checksum, parsed)) if *checksum == checksum_of(bytes) => Ok(parsed.clone()),
            slot => Ok(slot
                .insert((checksum_of(bytes), parse(bytes)?.into()))
                .1
                .clone()),
        }
    }
}

impl<T> Clone for Handed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Models<T> {
    /// Nothing parsed yet.
    pub fn new(is_constant: bool) -> Self {
        Self {
            cache: Arc::new(Mutex::new(Cache {
                by_checksum: LruCache::unbounded(),
                bytes: 0,
            })),
            is_constant,
        }
    }

    /// Groups the rows that are not NULL by their model.
    pub fn group(
        &self,
        column: &Column,
        parse: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<Vec<(Arc<T>, Rows)>> {
        if let Some(bytes) = column.shared_bytes() {
            return Ok(vec![(self.get(bytes, parse)?, None)]);
        }
        // Within one batch, rows that point at the same bytes have the same model.
        let mut groups: Vec<(Arc<T>, Rows)> = Vec::new();
        let (mut by_address, mut by_model) = (FxHashMap::default(), FxHashMap::default());
        for (row, bytes) in (0..column.len()).filter_map(|row| Some((row, column.bytes(row)?))) {
            let group = match by_address.get(&std::ptr::from_ref(bytes)) {
                Some(&group) => group,
                None => {
                    let model = self.get(bytes, &parse)?;
                    let group = *by_model.entry(Arc::as_ptr(&model)).or_insert_with(|| {
                        groups.push((model, None));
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

    /// Other threads wait neither for the comparison nor for the parsing.
    fn get(&self, bytes: &[u8], parse: impl Fn(&[u8]) -> Result<T>) -> Result<Arc<T>> {
        let cached = self
            .cache
            .lock()?
            .by_checksum
            .get(&checksum_of(bytes))
            .cloned();
        if let Some(entry) = cached.filter(|entry| self.is_constant || entry.bytes == bytes) {
            return Ok(entry.model.clone());
        }
        let model = Arc::new(parse(bytes)?);
        let (entry, mut cache) = (
            Arc::new(Cached {
                bytes: bytes.to_vec(),
                model: model.clone(),
            }),
            self.cache.lock()?,
        );
        let replaced = cache.by_checksum.put(checksum_of(bytes), entry);
        cache.bytes =
            cache.bytes + bytes.len() - replaced.map_or_default(|entry| entry.bytes.len());
        while cache.bytes > MOST_MODEL_BYTES
            && let Some((_, dropped)) = cache.by_checksum.pop_lru()
        {
            cache.bytes -= dropped.bytes.len();
        }
        Ok(model)
    }
}

impl<T> Clone for Models<T> {
    fn clone(&self) -> Self {
        Self {
            cache: self.cache.clone(),
            is_constant: self.is_constant,
        }
    }
}
