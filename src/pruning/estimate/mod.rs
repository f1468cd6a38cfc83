//! What a workload reads, estimated from statistics alone.
//!
//! The planner draws its probes round real rows. Footers show none, so they are made up:
//!
//! 1. The bounds of all units give each axis [`Position`]s, spaced by how many rows seem to lie between them.
//! 2. *Stand-in* rows are drawn inside the units' boxes, as many from each as its rows warrant.
//! 3. [`Workload::probes`](super::Workload::probes) takes their [`Ranks`], as it would a sample's.
//! 4. [`Statistics::reads`] holds the probes against the units.

mod positions;
mod reads;
#[cfg(test)]
mod tests;

use fastrand::Rng;
use positions::Cells;

use super::{AxisType, Ordinal, Position, Ranks, Statistics};

/// Some units in positions, and rows that could lie in them.
pub struct Estimate {
    /// The same units in the same order. The distance between two positions is in proportion to the rows between them.
    pub statistics: Statistics<Position>,
    /// Of the stand-in rows.
    pub ranks: Ranks,
}

impl Estimate {
    /// Draws `stand_ins` rows; a few thousand do. `None` if the units have no rows, or there is no axis.
    pub fn new(
        statistics: &Statistics<Ordinal>,
        types: &[AxisType],
        stand_ins: usize,
    ) -> Option<Self> {
        let total: u64 = statistics.rows.iter().sum();
        if total == 0 || stand_ins == 0 || types.is_empty() {
            return None;
        }
        let shares: Vec<f64> = statistics
            .rows
            .iter()
            .map(|&rows| rows as f64 / total as f64)
            .collect();
        let (axes, spans): (Vec<_>, Vec<_>) = statistics
            .spans
            .iter()
            .map(|spans| Cells::new(spans, &shares))
            .unzip();

        let mut rng = Rng::with_seed(0);
        let units = systematic_sample(&shares, stand_ins);
        let draw = |(cells, spans): (&Cells, &Vec<_>)| {
            units
                .iter()
                .map(|&unit| cells.draw(&spans[unit], &mut rng))
                .collect()
        };
        let columns = axes.iter().zip(&spans).map(draw).collect();
        let value_at = |axis: usize, position| {
            (!types[axis].is_categorical).then(|| axes[axis].value_at(position))
        };
        let ranks = Ranks::new(columns, value_at);
        Some(Self {
            statistics: Statistics {
                rows: statistics.rows.clone(),
                spans,
            },
            ranks,
        })
    }
}

/// `count` indices, ascending, each as often as its share warrants. The shares add up to 1.
pub fn systematic_sample(shares: &[f64], count: usize) -> Vec<usize> {
    let (mut index, mut passed) = (0, shares[0]);
    let mut index_at = |wanted: f64| {
        while passed < wanted && index + 1 < shares.len() {
            index += 1;
            passed += shares[index];
        }
        index
    };
    // Even steps would always meet the same units of a layout that repeats, so each is taken at a random place.
    let mut rng = Rng::with_seed(1);
    (0..count)
        .map(|step| index_at((step as f64 + 1.0 - rng.f64()) / count as f64))
        .collect()
}
