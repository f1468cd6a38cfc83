//! A uniform sample of rows, sorted on each axis: where the rows of a table lie, by rank and by value.

use super::{Interval, NAN, Position};

/// The sampled rows, axis by axis.
pub struct Ranks {
    pub axes: Vec<AxisRanks>,
}

/// The sampled rows on one axis. A *rank* is an index into `sorted`.
pub struct AxisRanks {
    /// The position of each row.
    pub positions: Vec<Position>,
    /// The same, ascending.
    pub sorted: Vec<Position>,
    /// For each row, the ranks of all rows with its position: the first, and one past the last.
    pub ties: Vec<[u32; 2]>,
    /// How many rows are neither NaN nor NULL. They have the lowest ranks.
    pub present: usize,
    /// The value at each of those ranks, in any unit; `None` if the axis is categorical.
    pub values: Option<Vec<f64>>,
}

impl Ranks {
    /// `columns` has the positions of the same rows on each axis, and at least one row. `value_at` takes an axis and
    /// a position below [`NAN`]; its result never descends with the position, and is `None` on a categorical axis.
    pub fn new(
        columns: Vec<Vec<Position>>,
        value_at: impl Fn(usize, Position) -> Option<f64>,
    ) -> Self {
        let axis =
            |(axis, positions)| AxisRanks::new(positions, |position| value_at(axis, position));
        Self {
            axes: columns.into_iter().enumerate().map(axis).collect(),
        }
    }

    /// The number of sampled rows.
    pub fn rows(&self) -> usize {
        self.axes[0].positions.len()
    }
}

impl AxisRanks {
    fn new(positions: Vec<Position>, value_at: impl Fn(Position) -> Option<f64>) -> Self {
        let (sorted, _, ties) = sort_with_ties(positions.iter().copied());
        let present = sorted.partition_point(|&position| position < NAN);
        let values = value_at(0).and_then(|_| {
            sorted[..present]
                .iter()
                .map(|&position| value_at(position))
                .collect()
        });
        Self {
            positions,
            sorted,
            ties,
            present,
            values,
        }
    }

    /// The share of the rows that pass.
    pub fn share_within(&self, [low, high]: Interval) -> f32 {
        let passing = self.sorted.partition_point(|&at| at <= high)
            - self.sorted.partition_point(|&at| at < low);
        passing as f32 / self.sorted.len() as f32
    }
}

/// Sorts the positions of some rows. Gives the positions in order, the rows in order, and for each row the ranks of all
/// rows with its position: the first, and one past the last.
pub fn sort_with_ties(
    positions: impl Iterator<Item = Position>,
) -> (Vec<Position>, Vec<u32>, Vec<[u32; 2]>) {
    // A position and its row in one word sort much faster than a pair.
    let mut words: Vec<u64> = positions
        .zip(0..)
        .map(|(position, row)| u64::from(position) << 32 | row)
        .collect();
    words.sort_unstable();
    let (mut ties, mut first) = (vec![[0; 2]; words.len()], 0);
    for run in words.chunk_by(|a, b| a >> 32 == b >> 32) {
        let end = first + run.len() as u32;
        run.iter()
            .for_each(|&word| ties[word as u32 as usize] = [first, end]);
        first = end;
    }
    (
        words.iter().map(|&word| (word >> 32) as u32).collect(),
        words.iter().map(|&word| word as u32).collect(),
        ties,
    )
}
