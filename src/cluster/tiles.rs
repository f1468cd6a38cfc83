//! Cuts a model's sample into boxes of about equal numbers of rows, never through a run of equal values.

use super::gauge::Gauge;
use super::model::Model;
use super::survey::Survey;
use super::tree::{Link, descend};
use crate::pruning::Values;

/// Leaves each tile enough sampled rows for chance not to double it.
pub const MAX_TILES: usize = 1024;
/// Up to this many times the mean, a tile may be uneven for the sake of a better cut.
const TOLERATED_LOAD: f64 = 1.3;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("tiles is {0}; a model can balance 1 to {MAX_TILES}: pass one of those, and for more fit each tile again")]
pub struct TileCountError(i128);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileCount(usize);

impl TileCount {
    pub fn new(count: i128) -> Result<Self, TileCountError> {
        if (1..=MAX_TILES as i128).contains(&count) { Ok(Self(count as usize)) } else { Err(TileCountError(count)) }
    }
}

pub struct Tiles {
    nodes: Vec<Node>,
    root: Link,
}

struct Node {
    axis: usize,
    /// The last coarse position of the first child.
    last: u16,
    children: [Link; 2],
}

struct Cut {
    axis: usize,
    last: u16,
    low_tiles: usize,
}

struct Builder<'a> {
    sample: &'a [Vec<u16>],
    gauges: Vec<Gauge>,
    mean_rows: f64,
    nodes: Vec<Node>,
}

impl Tiles {
    pub fn new(model: &Model, TileCount(count): TileCount) -> Self {
        let rows = model.sample[0].len();
        let mean_rows = rows as f64 / count as f64;
        let mut builder = Builder { sample: &model.sample, gauges: Gauge::all(model), mean_rows, nodes: Vec::new() };
        let root = builder.split((0..rows).collect(), 0, count);
        Self { nodes: builder.nodes, root }
    }

    /// The axes have passed the check of the model that these tiles came from.
    pub fn of_rows(&self, model: &Model, axes: &[Values]) -> Vec<i32> {
        let columns = model.coarse_positions(axes);
        let (rows, cells) = (columns[0].len(), columns.concat());
        let mut links = vec![self.root; rows];
        descend(&mut links, |node, row| {
            let Node { axis, last, children } = &self.nodes[node];
            children[usize::from(cells[axis * rows + row] > *last)]
        });
        links.iter().map(|leaf| leaf.index() as i32).collect()
    }
}

impl Builder<'_> {
    fn split(&mut self, rows: Vec<usize>, first_tile: usize, tiles: usize) -> Link {
        let Some(Cut { axis, last, low_tiles }) = self.choose(&rows, tiles) else { return Link::leaf(first_tile) };
        let (low, high) = rows.into_iter().partition(|&row| self.sample[axis][row] <= last);
        let children =
            [self.split(low, first_tile, low_tiles), self.split(high, first_tile + low_tiles, tiles - low_tiles)];
        self.nodes.push(Node { axis, last, children });
        Link::node(self.nodes.len() - 1)
    }

    /// Balance comes first, then urgency, then price; of equals the first wins.
    fn choose(&self, rows: &[usize], tiles: usize) -> Option<Cut> {
        let len = rows.len();
        if tiles < 2 || len < 2 {
            return None;
        }
        let columns = self.sample.iter().map(|cells| rows.iter().map(|&row| cells[row]).collect());
        let survey = Survey::new(&self.gauges, columns, tiles);
        let mut best = None;
        for axis in 0..self.sample.len() {
            let (urgency, shares) = survey.shares(axis);
            for wanted in shares.iter().map(|share| len * share / tiles) {
                let run = survey.run_around(axis, wanted);
                let edges = [run.start, run.end].into_iter().filter(|edge| (1..len).contains(edge));
                let Some(at) = edges.min_by_key(|edge| edge.abs_diff(wanted)) else { continue };
                let low_tiles = ((2 * at * tiles + len) / (2 * len)).clamp(1, tiles - 1);
                let fullest = (at as f64 / low_tiles as f64).max((len - at) as f64 / (tiles - low_tiles) as f64);
                let overload = (fullest / self.mean_rows).max(TOLERATED_LOAD);
                let rating = (overload, urgency, survey.price(axis, at) * fullest * fullest);
                if best.as_ref().is_none_or(|(best, _)| rating < *best) {
                    let cells = survey.sorted(axis);
                    best = Some((rating, Cut { axis, last: cells[at - 1].midpoint(cells[at]), low_tiles }));
                }
            }
        }
        best.map(|(_, cut)| cut)
    }
}
