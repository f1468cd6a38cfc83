//! Compresses a column chunk where that saves more than it costs every reader to undo.

use std::cell::RefCell;

use parquet::basic::Compression;
use parquet::column::page::{CompressedPage, Page};
use zstd::bulk::Compressor;

use super::EncodingOptions;
use crate::error::Result;
use crate::parquet_io::Stored;

const LEVEL: i32 = 1;
/// Decompressing costs as much as reading this share of the bytes that come out, and this many for each page.
const BYTE_COST: f64 = 0.25;
const PAGE_COST: f64 = 600.0;
/// A trial looks at no more bytes of a page.
const TRIED_BYTES: usize = 32 << 10;

thread_local! {
    /// Setting one up takes longer than compressing a page.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
}

fn compress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|slot| match slot {
        Some(compressor) => compressor.compress(bytes),
        None => slot.insert(Compressor::new(LEVEL)?).compress(bytes),
    })
}

/// The cost of some bytes once they are compressed, as a share of them.
pub(super) fn cost_share(bytes: &[u8]) -> f64 {
    let tried = &bytes[..bytes.len().min(TRIED_BYTES)];
    let page_share = PAGE_COST / bytes.len() as f64;
    if BYTE_COST + page_share >= 1.0 {
        return BYTE_COST + page_share;
    }
    compress(tried).map_or(1.0, |compressed| {
        compressed.len() as f64 / tried.len() as f64 + BYTE_COST + page_share
    })
}

/// What compression leaves of the cost of these values as plain pages, going by the middle page.
pub(super) fn zstd_share(values: &Stored, pages: usize, options: &EncodingOptions) -> f64 {
    if options.compression == Some(Compression::UNCOMPRESSED) {
        return 1.0;
    }
    let [start, end] =
        [pages / 2, pages / 2 + 1].map(|page| values.offset(page * values.len() / pages));
    cost_share(&values.as_bytes()[start..end]).min(1.0)
}

/// Compresses the pages of a chunk with zstd if a trial on some of them says so, and returns the codec.
pub(super) fn compress_if_worthwhile(pages: &mut [CompressedPage]) -> Result<Compression> {
    let (dictionary, data) =
        pages.split_at(usize::from(pages[0].compressed_page().is_dictionary_page()));
    let cost = |page: &CompressedPage| page.data().len() as f64 * cost_share(page.data());
    let bytes = |pages: &[CompressedPage]| {
        pages
            .iter()
            .map(|page| page.data().len() as f64)
            .sum::<f64>()
    };
    // Two pages stand for all.
    let tried: Vec<&CompressedPage> = data
        .iter()
        .skip(data.len() / 4)
        .step_by(data.len().div_ceil(2).max(1))
        .collect();
    let data_share = tried.iter().map(|page| cost(page)).sum::<f64>()
        / tried
            .iter()
            .map(|page| page.data().len() as f64)
            .sum::<f64>();
    let is_cheaper = data_share * bytes(data) + dictionary.iter().map(cost).sum::<f64>()
        < bytes(data) + bytes(dictionary);
    if !is_cheaper {
        return Ok(Compression::UNCOMPRESSED);
    }
    for page in pages {
        let mut compressed = page.compressed_page().clone();
        let (Page::DataPage { buf, .. }
        | Page::DataPageV2 { buf, .. }
        | Page::DictionaryPage { buf, .. }) = &mut compressed;
        *buf = compress(buf)?.into();
        *page = CompressedPage::new(compressed, page.uncompressed_size());
    }
    Ok(Compression::ZSTD(Default::default()))
}
