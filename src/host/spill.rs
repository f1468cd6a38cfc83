//! Bytes in the care of DuckDB's buffer manager, which moves them to its temporary files when memory runs short.

use super::ffi::{Owned, sys};
use super::texts::VECTOR_ROWS;
use super::{Batch, Factory, Output, Result, TypeId};

/// A collection of one UBIGINT column, which must not outlive its database.
pub struct SpilledBytes {
    collection: Owned<sys::_duckdb_v2_column_data_collection>,
    len: usize,
}

// SAFETY: a collection is tied to no thread, and is only scanned once it has been filled.
unsafe impl Send for SpilledBytes {}
// SAFETY: as above.
unsafe impl Sync for SpilledBytes {}

impl Factory<'_> {
    /// Hands a copy of the bytes to DuckDB.
    pub fn spill_bytes(self, bytes: &[u8]) -> Result<SpilledBytes> {
        let (words, chunk) = (self.plain(TypeId::UBigInt)?, self.chunk_of_words()?);
        // SAFETY: all handles are ours, and each slice fits the vector. Dropping the state unpins the last block.
        unsafe {
            let collection = get!(duckdb_v2_column_data_collection_create(
                self.handle,
                &words.handle(),
                1
            ))?;
            let collection = Owned::new(collection, sys::duckdb_v2_column_data_collection_destroy);
            let state = get!(duckdb_v2_column_data_collection_append_state_create(
                collection.handle
            ))?;
            let state = Owned::new(
                state,
                sys::duckdb_v2_column_data_collection_append_state_destroy,
            );
            for bytes in bytes.chunks(8 * VECTOR_ROWS) {
                let vector = get!(duckdb_v2_data_chunk_get_vector(chunk.handle, 0))?;
                let slots: &mut [u8] = bytemuck::cast_slice_mut(
                    Output::reserve(vector, 0, VECTOR_ROWS)?.values::<u64>()?,
                );
                slots[..bytes.len()].copy_from_slice(bytes);
                call!(duckdb_v2_column_data_collection_append(
                    collection.handle,
                    state.handle,
                    chunk.handle
                ))?;
            }
            drop(state);
            Ok(SpilledBytes {
                collection,
                len: bytes.len(),
            })
        }
    }

    /// The bytes that were spilled.
    pub fn reload_bytes(self, spilled: &SpilledBytes) -> Result<Vec<u8>> {
        let (collection, chunk) = (spilled.collection.handle, self.chunk_of_words()?);
        let mut bytes = Vec::with_capacity(spilled.len + 8 * VECTOR_ROWS);
        // SAFETY: all handles are ours, and each vector is copied before the next scan replaces it.
        unsafe {
            let shared = get!(duckdb_v2_column_data_collection_shared_scan_state_create(
                collection
            ))?;
            let shared = Owned::new(
                shared,
                sys::duckdb_v2_column_data_collection_shared_scan_state_destroy,
            );
            let own = get!(duckdb_v2_column_data_collection_worker_scan_state_create(
                collection
            ))?;
            let own = Owned::new(
                own,
                sys::duckdb_v2_column_data_collection_worker_scan_state_destroy,
            );
            while get!(duckdb_v2_column_data_collection_scan(
                collection,
                shared.handle,
                own.handle,
                chunk.handle
            ))? {
                let len = get!(duckdb_v2_data_chunk_get_size(chunk.handle))? as usize;
                let batch = Batch::new(
                    vec![get!(duckdb_v2_data_chunk_get_vector(chunk.handle, 0))?],
                    len,
                    None,
                );
                bytes.extend_from_slice(bytemuck::cast_slice(&batch.arg(0)?.values::<u64>()?));
            }
        }
        bytes.truncate(spilled.len);
        Ok(bytes)
    }

    fn chunk_of_words(self) -> Result<Owned<sys::_duckdb_v2_data_chunk>> {
        let words = self.plain(TypeId::UBigInt)?;
        // SAFETY: the type is live, and the chunk is ours.
        unsafe {
            let chunk = get!(duckdb_v2_data_chunk_create(self.handle, &words.handle(), 1))?;
            Ok(Owned::new(chunk, sys::duckdb_v2_data_chunk_destroy))
        }
    }
}
