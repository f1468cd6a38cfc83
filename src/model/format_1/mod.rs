//! The tiles of a model of format 1, which stores a sample of rows and leaves the cuts to its reader.
//!
//! **Frozen.** Users store tiles, and they depend on every rule and every rounding in this module. It uses only integers
//! and floating-point operations that IEEE 754 rounds exactly, and nothing but the reader of format 1 may use it.
//!
//! The sample holds *coarse positions*, the top 16 bits of each. It is cut into boxes of about equal numbers of rows,
//! never through a run of equal values.

mod evaluator;
mod rank_table;

use super::Scale;
use super::tiles::{TileCount, TileNode, Tiles};
use super::tree::Link;
use evaluator::SplitEvaluator;
use rank_table::RankTable;

/// Up to this many times the mean, a tile may be uneven for the sake of a better cut.
const TOLERATED_LOAD: f64 = 1.3;

struct Cut {
    axis: usize,
    /// The last coarse position of the low side.
    last: u16,
    low_tiles: usize,
}

struct Builder<'a> {
    sample: &'a [Vec<u16>],
    tables: Vec<RankTable>,
    mean_rows: f64,
    nodes: Vec<TileNode>,
}

/// `sample` has the coarse positions of the sampled rows on each of the scales.
pub fn tiles(scales: &[Scale], sample: &[Vec<u16>], count: TileCount) -> Tiles {
    let (rows, count) = (sample[0].len(), count.get());
    let tables = scales
        .iter()
        .zip(sample)
        .map(|(scale, cells)| RankTable::new(scale, cells))
        .collect();
    let mut builder = Builder {
        sample,
        tables,
        mean_rows: rows as f64 / count as f64,
        nodes: Vec::new(),
    };
    let root = builder.split((0..rows).collect(), 0, count);
    Tiles::new(&builder.nodes, root)
}

impl Builder<'_> {
    fn split(&mut self, rows: Vec<usize>, first_tile: usize, tiles: usize) -> Link {
        let Some(Cut {
            axis,
            last,
            low_tiles,
        }) = self.choose(&rows, tiles)
        else {
            return Link::leaf(first_tile);
        };
        let (low, high) = rows
            .into_iter()
            .partition(|&row| self.sample[axis][row] <= last);
        let children = [
            self.split(low, first_tile, low_tiles),
            self.split(high, first_tile + low_tiles, tiles - low_tiles),
        ];
        self.nodes.push(TileNode {
            axis,
            last: u32::from(last) << 16 | 0xffff,
            children,
        });
        Link::node(self.nodes.len() - 1)
    }

    /// Balance comes first, then priority, then cost; of equals the first wins.
    fn choose(&self, rows: &[usize], tiles: usize) -> Option<Cut> {
        let len = rows.len();
        if tiles < 2 || len < 2 {
            return None;
        }
        let columns = self
            .sample
            .iter()
            .map(|cells| rows.iter().map(|&row| cells[row]).collect());
        let evaluator = SplitEvaluator::new(&self.tables, columns, tiles);
        let mut best = None;
        for axis in 0..self.sample.len() {
            let (priority, shares) = evaluator.shares(axis);
            for wanted in shares.iter().map(|share| len * share / tiles) {
                let run = evaluator.run_around(axis, wanted);
                let edges = [run.start, run.end]
                    .into_iter()
                    .filter(|edge| (1..len).contains(edge));
                let Some(at) = edges.min_by_key(|edge| edge.abs_diff(wanted)) else {
                    continue;
                };
                let low_tiles = ((2 * at * tiles + len) / (2 * len)).clamp(1, tiles - 1);
                let fullest = (at as f64 / low_tiles as f64)
                    .max((len - at) as f64 / (tiles - low_tiles) as f64);
                let overload = (fullest / self.mean_rows).max(TOLERATED_LOAD);
                let rating = (
                    overload,
                    priority,
                    evaluator.cost(axis, at) * fullest * fullest,
                );
                if best.as_ref().is_none_or(|(best, _)| rating < *best) {
                    let cells = evaluator.sorted(axis);
                    best = Some((
                        rating,
                        Cut {
                            axis,
                            last: cells[at - 1].midpoint(cells[at]),
                            low_tiles,
                        },
                    ));
                }
            }
        }
        best.map(|(_, cut)| cut)
    }
}
