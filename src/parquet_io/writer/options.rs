//! What a user may say about how values are stored. The names are those of DuckDB's COPY.

use std::collections::BTreeMap;

use parquet::basic::{Compression, ZstdLevel};

use crate::bail;
use crate::error::Result;

/// A page ends before it has this many bytes, far below what its header can count.
const MOST_PAGE_BYTES: usize = 128 << 20;

/// Whatever is `None` is chosen for each column chunk.
#[derive(Clone, Debug)]
pub struct EncodingOptions {
    pub compression: Option<Compression>,
    /// `Some(false)` allows only the encodings of Parquet's version 1, and `Some(true)` all of version 2.
    pub is_version_2: Option<bool>,
    pub has_page_index: bool,
    pub page_bytes: Option<usize>,
    pub most_dictionary_values: usize,
    pub most_dictionary_bytes: usize,
    pub has_bloom_filters: bool,
    pub false_positive_ratio: f64,
    pub timestamps_as_int96: bool,
    pub timestamps_are_utc: Option<bool>,
}

impl EncodingOptions {
    /// These are recorded in the footer, and hold for later batches too.
    pub const NAMES: [&str; 11] = [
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

    /// From the texts of their values, as a statement or a footer gives them.
    pub fn parse(options: &BTreeMap<String, String>) -> Result<Self> {
        let given = Given(options);
        let flag = |name| given.get(name, "true or false", parse_flag);
        let number = |name, least: f64| {
            let parse = |text: &str| {
                text.parse::<f64>()
                    .ok()
                    .filter(|&number| number >= least)
                    .map(|number| number as usize)
            };
            given.get(name, &format!("a number of {least} or more"), parse)
        };
        let level = given.get(
            "compression_level",
            "a level of zstd, from -131072 to 22",
            |text| ZstdLevel::try_new(text.parse().ok()?).ok(),
        )?;
        let zstd = Compression::ZSTD(level.unwrap_or(ZstdLevel::try_new(3)?));
        let compression = given.get(
            "compression",
            "uncompressed, snappy, gzip, zstd, brotli, lz4 or lz4_raw",
            |text| match text {
                "uncompressed" => Some(Compression::UNCOMPRESSED),
                "snappy" => Some(Compression::SNAPPY),
                "gzip" => Some(Compression::GZIP(Default::default())),
                "zstd" => Some(zstd),
                "brotli" => Some(Compression::BROTLI(Default::default())),
                "lz4" | "lz4_raw" => Some(Compression::LZ4_RAW),
                _ => None,
            },
        )?;
        if level.is_some() && compression.is_some_and(|codec| codec != zstd) {
            bail!("the option compression_level is only for zstd; leave it out");
        }
        let is_utc = |text: &str| match text {
            "auto" => Some(None),
            _ => parse_flag(text.trim_start_matches("always_")).map(Some),
        };
        let ratio = |text: &str| {
            text.parse()
                .ok()
                .filter(|&ratio| 0.0 < ratio && ratio <= 1.0)
        };
        Ok(Self {
            compression: compression.or(level.map(|_| zstd)),
            is_version_2: given.get("parquet_version", "'V1' or 'V2'", |text| {
                ["v1", "v2"].contains(&text).then_some(text == "v2")
            })?,
            has_page_index: flag("write_page_index")?.unwrap_or(true),
            page_bytes: number("data_page_size_limit", 1.0)?,
            most_dictionary_values: number("dictionary_size_limit", 0.0)?.unwrap_or(usize::MAX),
            most_dictionary_bytes: number("string_dictionary_page_size_limit", 1.0)?
                .unwrap_or(MOST_PAGE_BYTES),
            has_bloom_filters: flag("write_bloom_filter")?.unwrap_or(true),
            false_positive_ratio: given
                .get(
                    "bloom_filter_false_positive_ratio",
                    "a number above 0, and at most 1",
                    ratio,
                )?
                .unwrap_or(0.01),
            timestamps_as_int96: flag("write_timestamp_as_int96")?.unwrap_or(false),
            timestamps_are_utc: given
                .get(
                    "timestamp_is_adjusted_to_utc",
                    "true, false or 'auto'",
                    is_utc,
                )?
                .flatten(),
        })
    }

    /// The bytes at which a page ends, even before the planner's cut.
    pub(super) fn page_byte_limit(&self) -> usize {
        self.page_bytes.unwrap_or(usize::MAX).min(MOST_PAGE_BYTES)
    }
}

struct Given<'a>(&'a BTreeMap<String, String>);

impl Given<'_> {
    /// `parse` gets the text in lower case.
    fn get<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.0.get(name) else {
            return Ok(None);
        };
        match parse(&text.trim().to_lowercase()) {
            None => bail!("the option {name} is {text}; pass {expected}"),
            value => Ok(value),
        }
    }
}

/// A truth value in lower case, as SQL spells it.
fn parse_flag(text: &str) -> Option<bool> {
    match text {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        _ => text.parse::<f64>().ok().map(|number| number != 0.0),
    }
}
