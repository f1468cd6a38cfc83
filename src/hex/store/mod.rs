//! The byte keys of HexxlaDB's B+ tree.

mod family;
mod parse;
#[cfg(test)]
mod tests;
mod write;

use super::{CellKey, HexError};
pub use family::{Family, Part};
pub use parse::parse;

const MAX_KEY_BYTES: usize = 256;
const MAX_LABEL_BYTES: usize = 220;
const ULID_BYTES: usize = 26;
const LAST_FACET: u8 = 5;
pub const DAY_NANOS: i64 = 86_400_000_000_000;
const WEEK_NANOS: i64 = 7 * DAY_NANOS;
/// From the first whole day that nanoseconds reach; their greatest value stands for infinity.
const TIMES: std::ops::Range<i64> = i64::MIN / DAY_NANOS * DAY_NANOS..i64::MAX;

/// Why a key of the store cannot be made or read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StoreKeyError {
    #[error("there is no family {0:?}; pass one of {names}", names = Family::names())]
    UnknownFamily(String),
    #[error("the part {part} is missing; {}", .family.usage())]
    Missing { family: Family, part: Part },
    #[error("the part {part} is surplus; {}", .family.usage())]
    Surplus { family: Family, part: Part },
    #[error(transparent)]
    Cell(#[from] HexError),
    #[error("facet is {0}; pass 0 to {LAST_FACET}")]
    Facet(i128),
    #[error("the label is empty; pass at least one character")]
    EmptyLabel,
    #[error("the label has {bytes} bytes; shorten it to at most {limit}")]
    LongLabel { bytes: usize, limit: usize },
    #[error(
        "{0:?} is not a ULID; pass {ULID_BYTES} characters of Crockford's base 32, the first from 0 to 7"
    )]
    Ulid(String),
    #[error("the time {0} is out of range; pass one from 1677-09-22 to 2262-04-11")]
    Time(String),
    #[error(
        "the bytes '{key}' are not a HexxlaDB key: {fault}; wrap the call in TRY to skip such rows"
    )]
    Malformed { key: String, fault: String },
}

/// One of the six facets of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facet(u8);

impl Facet {
    /// Refuses a number that is no facet.
    pub fn new(facet: i128) -> Result<Self, StoreKeyError> {
        u8::try_from(facet)
            .ok()
            .filter(|&facet| facet <= LAST_FACET)
            .map(Self)
            .ok_or(StoreKeyError::Facet(facet))
    }

    pub fn get(self) -> u8 {
        self.0
    }
}

/// Nanoseconds from 1970 that the store and SQL can both hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time(i64);

impl Time {
    /// `None` for a time that keys cannot hold.
    pub fn new(nanos: i128) -> Option<Self> {
        i64::try_from(nanos)
            .ok()
            .filter(|nanos| TIMES.contains(nanos))
            .map(Self)
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    fn week(self) -> i64 {
        self.0.div_euclid(WEEK_NANOS)
    }

    /// The earliest week starts before the earliest time, which then stands for it.
    fn of_week(week: i64) -> Option<Self> {
        let earliest = Self(TIMES.start);
        if week == earliest.week() {
            Some(earliest)
        } else {
            Self::new(i128::from(week) * i128::from(WEEK_NANOS))
        }
    }
}

/// What a key holds beside its family.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parts<'a> {
    pub cell: Option<CellKey>,
    pub to_cell: Option<CellKey>,
    pub facet: Option<Facet>,
    pub label: Option<&'a str>,
    pub ulid: Option<&'a str>,
    pub time: Option<Time>,
    pub commit_seq: Option<u64>,
}

impl Parts<'_> {
    /// Whether that part is given.
    pub fn has(&self, part: Part) -> bool {
        match part {
            Part::Cell => self.cell.is_some(),
            Part::ToCell => self.to_cell.is_some(),
            Part::Facet => self.facet.is_some(),
            Part::Label => self.label.is_some(),
            Part::Ulid => self.ulid.is_some(),
            Part::Time => self.time.is_some(),
            Part::CommitSeq => self.commit_seq.is_some(),
        }
    }

    /// The rules for text, which hold for writing and parsing alike.
    fn check(&self, family: Family) -> Result<(), StoreKeyError> {
        if let Some(bytes) = self.label.map(str::len) {
            let limit = family.longest_label(self.commit_seq.is_some());
            if !(1..=limit).contains(&bytes) {
                return Err(if bytes == 0 {
                    StoreKeyError::EmptyLabel
                } else {
                    StoreKeyError::LongLabel { bytes, limit }
                });
            }
        }
        match self.ulid {
            Some(ulid) if !is_ulid(ulid.as_bytes()) => Err(StoreKeyError::Ulid(
                ulid.chars().take(2 * ULID_BYTES).collect(),
            )),
            _ => Ok(()),
        }
    }
}

fn is_ulid(text: &[u8]) -> bool {
    let digit = |byte: &u8| {
        byte.is_ascii_alphanumeric() & !matches!(byte | 0x20, b'i' | b'l' | b'o' | b'u')
    };
    text.len() == ULID_BYTES
        && text[0] <= b'7'
        && text.iter().fold(true, |all, byte| all & digit(byte))
}
