//! The user's own filters, reduced to what says something about next week's: which columns are filtered together, how
//! wide the terms are, and whether they keep to one place.
//!
//! Widths and places are in rank, so a pattern holds no constant. `day BETWEEN '2024-12-01' AND '2024-12-31'` on a year
//! of data becomes "a range over the last 8.5% of the rows". Its probes are copies of it. Most of them are moved to
//! other rows, unless the examples show that the place is a hot spot.

mod hot_spots;
mod learn;
mod probes;
mod thinning;

pub use learn::{Example, learn};
pub use probes::add_probes;
use serde::{Deserialize, Serialize};
pub use thinning::thin;

use super::Interval;

/// Ranks are stored in this many parts of the rows that have a value.
const RANK_PARTS: f32 = 10_000.0;

/// One filter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// Its share of the workload.
    pub weight: f32,
    pub terms: Vec<PatternTerm>,
}

/// What a filter admits on one axis: so many values or ranges, of which a few are described.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PatternTerm {
    pub axis: usize,
    count: u32,
    pieces: Vec<Piece>,
}

/// One value or range. It is stored as a list, since a footer holds hundreds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPiece", into = "StoredPiece")]
struct Piece {
    form: Form,
    /// The shares of the rows below its start and below its end.
    ranks: [f32; 2],
    /// The chance that a copy stays near this place.
    stay: f32,
    /// How far in rank a copy that stays may lie from it.
    reach: f32,
    /// Its exact positions, which only the query that was given the filters knows. They are never stored. Ranks are too
    /// rough to put a cut on the first day of a year.
    home: Option<Interval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Equal,
    Range,
    /// `BETWEEN ? AND ?`, whose width is not known.
    AnyRange,
    AtLeast,
    AtMost,
    Null,
}

/// The form, the two ranks, the chance to stay in percent, and the reach.
type StoredPiece = (Form, u16, u16, u8, u16);

impl From<Piece> for StoredPiece {
    fn from(
        Piece {
            form,
            ranks: [start, end],
            stay,
            reach,
            ..
        }: Piece,
    ) -> Self {
        let parts = |share: f32| (share * RANK_PARTS).round() as u16;
        (
            form,
            parts(start),
            parts(end),
            (stay * 100.0).round() as u8,
            parts(reach),
        )
    }
}

impl From<StoredPiece> for Piece {
    fn from((form, start, end, stay, reach): StoredPiece) -> Self {
        let share = |parts: u16| (f32::from(parts) / RANK_PARTS).min(1.0);
        Self {
            form,
            ranks: [share(start), share(end.max(start))],
            stay: f32::from(stay) / 100.0,
            reach: share(reach),
            home: None,
        }
    }
}

impl Pattern {
    /// That of each piece of each term.
    pub(super) fn homes(&self) -> impl Iterator<Item = Option<Interval>> {
        self.terms
            .iter()
            .flat_map(|term| &term.pieces)
            .map(|piece| piece.home)
    }

    pub(super) fn homes_mut(&mut self) -> impl Iterator<Item = &mut Option<Interval>> {
        self.terms
            .iter_mut()
            .flat_map(|term| &mut term.pieces)
            .map(|piece| &mut piece.home)
    }
}

impl Piece {
    /// A piece that may lie anywhere.
    fn moving(form: Form, ranks: [f32; 2]) -> Self {
        Self {
            form,
            ranks,
            stay: 0.0,
            reach: 0.0,
            home: None,
        }
    }

    fn width(&self) -> f32 {
        self.ranks[1] - self.ranks[0]
    }

    /// The edge of a piece with one open end, and the middle of any other.
    fn place(&self) -> f32 {
        match self.form {
            Form::AtLeast => self.ranks[0],
            Form::AtMost => self.ranks[1],
            _ => self.ranks[0].midpoint(self.ranks[1]),
        }
    }
}
