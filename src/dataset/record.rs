//! The footer key that says how a file was clustered. It holds no value from the data.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::layout::{DEFAULT_GROUP_ROWS, PAGE_ROWS};
use crate::pruning::{MAX_AXES, Workload};

/// The key's name.
pub const KEY: &str = "lindel";
/// It changes only when an older reader would mistake the meaning. Fields may be added without that.
const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error(
        "its footer's record of the clustering has version {0}; upgrade lindel, or pass columns"
    )]
    Newer(u32),
    #[error("its footer's record of the clustering is damaged; pass columns")]
    Damaged,
}

/// The key's value, as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub workload: Workload,
    #[serde(flatten)]
    pub settings: Settings,
    /// Files of one folder with the same batch were clustered together.
    #[serde(default)]
    pub batch: String,
    /// If upkeep wrote the file and found nothing more to gain in its folder, a digest of the files that it left there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<u32>,
}

/// What the user chose besides the columns. Later batches are written alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_group_size: Option<u32>,
    /// In bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_size: Option<u64>,
    /// By the names that COPY has for them, in lower case.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, String>,
}

impl Settings {
    /// The rows of a whole row group.
    pub fn group_rows(&self) -> usize {
        let rows = self
            .row_group_size
            .map_or(DEFAULT_GROUP_ROWS as usize, |rows| rows as usize);
        rows.min(1 << 30).next_multiple_of(PAGE_ROWS)
    }
}

impl Record {
    /// The record of a new batch.
    pub fn new(workload: Workload, settings: Settings, batch: String) -> Self {
        Self {
            version: VERSION,
            workload,
            settings,
            batch,
            settled: None,
        }
    }

    /// Reads the key's value, which anyone may have written.
    pub fn parse(json: &[u8]) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_slice(json).map_err(|_| RecordError::Damaged)? {
            Versioned { version: VERSION } => {}
            Versioned { version } if version > VERSION => return Err(RecordError::Newer(version)),
            _ => return Err(RecordError::Damaged),
        }
        serde_json::from_slice(json)
            .ok()
            .filter(Self::is_sound)
            .ok_or(RecordError::Damaged)
    }

    /// The key's value.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record is plain data")
    }

    fn is_sound(&self) -> bool {
        let axes = &self.workload.axes;
        (1..=MAX_AXES).contains(&axes.len())
            && axes
                .iter()
                .all(|axis| !axis.path.is_empty() && (0.0..=1.0).contains(&axis.weight))
            && self.settings.row_group_size != Some(0)
            && self.settings.file_size != Some(0)
    }
}

/// A digest of a file's name and size, under any path. [`Record::settled`] is the wrapping sum of such.
pub fn file_digest(path: &str, bytes: u64) -> u32 {
    xxh3_64_with_seed(
        path.rsplit(['/', '\\']).next().unwrap_or(path).as_bytes(),
        bytes,
    ) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::{Tally, generators, mutated};

    const STORED: &str = r#"{"version":1,"workload":{"axes":[{"path":["trip","day"],"part":"value","weight":1.0},
        {"path":["geom"],"part":"x","weight":0.25}]},"row_group_size":8192,"options":{"compression":"snappy"},
        "batch":"0123456789abcdef-0"}"#;

    #[test]
    fn a_stored_record_keeps_its_meaning() {
        let record = Record::parse(STORED.as_bytes()).unwrap();
        assert_eq!(record.workload.axes[0].path, ["trip", "day"]);
        assert_eq!(
            (
                record.workload.axes[1].weight,
                record.settings.row_group_size
            ),
            (0.25, Some(8192))
        );
        assert_eq!(record.settings.options["compression"], "snappy");
        assert_eq!(
            Record::parse(br#"{"version":2,"workload":7}"#),
            Err(RecordError::Newer(2))
        );
        assert_eq!(
            Record::parse(STORED.replace("0.25", "-1").as_bytes()),
            Err(RecordError::Damaged)
        );
    }

    #[test]
    fn fuzz_record() {
        let mut tally = Tally::default();
        for mut rng in generators(20_000) {
            if let Some(record) = tally.count(Record::parse(&mutated(
                &mut rng,
                STORED.as_bytes(),
                STORED.as_bytes(),
            ))) {
                assert_eq!(Record::parse(record.to_json().as_bytes()), Ok(record));
            }
        }
        tally.finish();
    }
}
