//! Draws probes from patterns.
//!
//! ```text
//! for each copy of a pattern:
//!     toss one coin for all its terms: each stays near its place, or moves
//!     pick an anchor: a random row that passes the terms that stay
//!     centre the terms that move on the anchor, each with its own width in rank
//! ```
//!
//! Moving them all to one row keeps a map's view over land, and a filter on related columns on rows that exist.
//!
//! A probe is one box, and an IN list is not. If its axis will be cut finely, the values lie in slabs of their own, and
//! one of them stands for all. Otherwise next to nothing is skipped between them, and their whole span stands for them.

use fastrand::Rng;

use super::{Form, Pattern, PatternTerm, Piece};
use crate::pruning::ranks::AxisRanks;
use crate::pruning::{Interval, NAN, NULL, Probes, Ranks, UNFILTERED};

/// This many rows are tried as the anchor.
const ANCHORS_TRIED: usize = 8;
/// The widths of `BETWEEN ? AND ?` are spread over these shares of the rows, evenly on a logarithmic scale.
const TYPICAL_WIDTHS: [f32; 2] = [0.003, 0.2];
/// The values of an IN list lie apart if its axis has more slabs than this for each.
const SLABS_FOR_EACH_VALUE: f32 = 1.5;
/// The span of a longer IN list is found from this many of its values.
const VALUES_FOR_A_SPAN: u32 = 8;
/// How far the rank of one value may differ between two samples of a table.
const RANK_NOISE: f32 = 0.01;

/// Adds about `count` probes. In all they weigh one over what they would read if all axes were cut alike into `units`
/// units, as those of the default workload do.
pub fn add_probes(
    probes: &mut Probes,
    ranks: &Ranks,
    patterns: &[Pattern],
    units: usize,
    count: usize,
) {
    let dims = ranks.axes.len();
    let (slabs, all_weights) = (
        (units as f32).powf(1.0 / dims as f32),
        patterns.iter().map(|p| p.weight).sum::<f32>(),
    );
    let (mut rng, mut drawn, mut weights, mut units_read) =
        (Rng::with_seed(0), Vec::new(), Vec::new(), 0.0);
    // A footer may hold anything.
    let is_sound = |term: &PatternTerm| term.axis < dims && !term.pieces.is_empty();
    let patterns = patterns
        .iter()
        .filter(|pattern| pattern.weight > 0.0 && pattern.terms.iter().all(is_sound));
    // Each axis is likely to get its share of the cuts.
    let mut likely_slabs = vec![1.0; dims];
    for Pattern { weight, terms } in patterns.clone() {
        let factor = (units as f32).powf(weight / all_weights / terms.len() as f32);
        terms
            .iter()
            .for_each(|term| likely_slabs[term.axis] *= factor);
    }
    for pattern in patterns {
        let copies = (count as f32 * pattern.weight / all_weights)
            .ceil()
            .clamp(1.0, count as f32);
        let terms: Vec<Located> = pattern
            .terms
            .iter()
            .map(|term| Located::new(term, ranks, likely_slabs[term.axis]))
            .collect();
        for copy in 0..copies as usize {
            let start = drawn.len();
            drawn.resize(start + dims, UNFILTERED);
            let weight = pattern.weight / copies * draw(&mut rng, &terms, &mut drawn[start..]);
            weights.push(weight);
            if copy == 0 {
                let shares = ranks
                    .axes
                    .iter()
                    .zip(&drawn[start..])
                    .map(|(axis, &interval)| axis.share_within(interval));
                units_read += weight
                    * copies
                    * shares
                        .map(|share| 1.0 + (slabs - 1.0) * share)
                        .product::<f32>();
            }
        }
    }
    drawn
        .chunks(dims)
        .zip(weights)
        .for_each(|(intervals, weight)| probes.push(intervals, weight / units_read));
}

/// A term on the sampled rows.
struct Located<'a> {
    term: &'a PatternTerm,
    axis: &'a AxisRanks,
    /// For each piece, the positions at its own place, and the piece as it lies among these rows.
    homes: Vec<(Interval, Piece)>,
    /// How many slabs the axis is likely to be cut into.
    slabs: f32,
}

/// Sets the intervals of one copy, and returns what it counts for.
fn draw(rng: &mut Rng, terms: &[Located], intervals: &mut [Interval]) -> f32 {
    // `xmin <= a AND xmax >= b` is one window, so open pieces shift together.
    let (coin, shared_shift, which) = (rng.f32(), rng.f32(), rng.usize(..));
    let chosen = |located: &Located| {
        let index = which % located.term.pieces.len();
        (located.term.pieces[index], located.homes[index])
    };
    let stays =
        |located: &&Located| coin < chosen(located).0.stay || chosen(located).0.form == Form::Null;
    for located in terms.iter().filter(stays) {
        let (home, piece) = chosen(located).1;
        let shift = if matches!(piece.form, Form::AtLeast | Form::AtMost) {
            shared_shift
        } else {
            rng.f32()
        };
        let place = piece.place() + (2.0 * shift - 1.0) * piece.reach;
        intervals[located.term.axis] = if piece.reach > 0.0 {
            located.interval_at(rng, piece, place)
        } else {
            home
        };
    }

    let passes = |&row: &usize| {
        terms.iter().filter(stays).all(|located| {
            let [low, high] = intervals[located.term.axis];
            (low..=high).contains(&located.axis.positions[row])
        })
    };
    let mut rows = std::iter::repeat_with(|| {
        rng.usize(..terms.first().map_or(1, |first| first.axis.positions.len()))
    });
    let anchor = rows
        .by_ref()
        .take(ANCHORS_TRIED)
        .find(passes)
        .or_else(|| rows.next())
        .unwrap_or(0);
    for located in terms.iter().filter(|located| !stays(located)) {
        let ([first, end], present) = (located.axis.ties[anchor], located.axis.present as f32);
        let has_value = (first as f32) < present;
        let place = if has_value {
            (first as f32 + (end - first) as f32 * rng.f32()) / present
        } else {
            rng.f32()
        };
        intervals[located.term.axis] = located.interval_at(rng, chosen(located).0, place);
    }
    let lists = terms.iter().filter(|located| located.term.count > 1);
    lists
        .map(|located| located.stand_for_list(rng, coin, which, &mut intervals[located.term.axis]))
        .product()
}

impl<'a> Located<'a> {
    fn new(term: &'a PatternTerm, ranks: &'a Ranks, slabs: f32) -> Self {
        let mut located = Self {
            term,
            axis: &ranks.axes[term.axis],
            homes: Vec::new(),
            slabs,
        };
        let home = |&piece: &Piece| match (piece.home, piece.form) {
            (Some(home @ [low, high]), _) if low <= high => (home, located.at_home(piece, home)),
            (_, Form::Equal) if piece.stay > 0.0 && located.axis.present > 0 => {
                (located.likeliest_value(piece), piece)
            }
            _ => (
                located.interval_at(&mut Rng::with_seed(0), piece, piece.place()),
                piece,
            ),
        };
        located.homes = term.pieces.iter().map(home).collect();
        located
    }

    /// The piece with the ranks that its home has here. These rows may be one partition or chunk of the table.
    fn at_home(&self, piece: Piece, [low, high]: Interval) -> Piece {
        let values = &self.axis.sorted[..self.axis.present];
        let [first, end] = [
            values.partition_point(|&at| at < low),
            values.partition_point(|&at| at <= high),
        ];
        let reach = if end == 0 || first == values.len() {
            0.0
        } else {
            piece.reach
        };
        Piece {
            ranks: [first, end].map(|rank| rank as f32 / values.len().max(1) as f32),
            reach,
            ..piece
        }
    }

    /// Makes the `interval` of the piece `which` stand for all of the term's values, and returns what it counts for.
    fn stand_for_list(
        &self,
        rng: &mut Rng,
        coin: f32,
        which: usize,
        interval: &mut Interval,
    ) -> f32 {
        let PatternTerm { count, pieces, .. } = self.term;
        // The span of a list with NULL would reach over everything above its values.
        if self.slabs > *count as f32 * SLABS_FOR_EACH_VALUE
            || pieces.iter().any(|piece| piece.form == Form::Null)
        {
            // It counts for as many values as would lie in different slabs.
            let slab = 1.0 / self.slabs;
            return (1.0 - (1.0 - slab).powf(*count as f32)) / slab;
        }
        for other in 1..(*count).min(VALUES_FOR_A_SPAN) as usize {
            let index = (which % pieces.len() + other) % pieces.len();
            let (piece, place) = (pieces[index], rng.f32());
            let [low, high] = if coin < piece.stay {
                self.homes[index].0
            } else {
                self.interval_at(rng, piece, place)
            };
            *interval = [interval[0].min(low), interval[1].max(high)];
        }
        1.0
    }

    /// The positions that a piece admits if it lies at a place in rank.
    fn interval_at(&self, rng: &mut Rng, piece: Piece, place: f32) -> Interval {
        let (values, last) = (
            &self.axis.sorted[..self.axis.present],
            self.axis.present.saturating_sub(1),
        );
        if piece.form == Form::Null {
            return [NULL; 2];
        } else if values.is_empty() {
            return [0, NAN - 1];
        }
        let rank = |share: f32| ((share * values.len() as f32) as usize).min(last);
        let width = match piece.form {
            Form::Equal => return [values[rank(place)]; 2],
            Form::AtLeast => return [values[self.nearest_edge(rank(place)).min(last)], NAN - 1],
            Form::AtMost => return [0, values[self.nearest_edge(rank(place)).saturating_sub(1)]],
            Form::AnyRange => {
                TYPICAL_WIDTHS[0] * (TYPICAL_WIDTHS[1] / TYPICAL_WIDTHS[0]).powf(rng.f32())
            }
            _ => piece.width(),
        };
        let start = (place - width / 2.0).min(1.0 - width).max(0.0);
        let ([first, end], middle) = (
            [start, start + width].map(|edge| self.nearest_edge(rank(edge))),
            rank(place),
        );
        [
            values[first.min(middle)],
            values[end.saturating_sub(1).max(middle)],
        ]
    }

    /// The nearer end of the run of equal values that holds a rank. A range takes a value whole or not at all.
    fn nearest_edge(&self, rank: usize) -> usize {
        let [first, end] = self.run(rank);
        if rank - first < end - rank - 1 || end - first == 1 {
            first
        } else {
            end
        }
    }

    /// The ranks of the rows that have the value at a rank: the first, and one past the last.
    fn run(&self, rank: usize) -> [usize; 2] {
        let (sorted, value) = (&self.axis.sorted, self.axis.sorted[rank]);
        let is_alone =
            (rank == 0 || sorted[rank - 1] != value) && sorted.get(rank + 1) != Some(&value);
        match is_alone {
            true => [rank, rank + 1],
            false => [
                sorted.partition_point(|&at| at < value),
                sorted.partition_point(|&at| at <= value),
            ],
        }
    }

    /// The value whose place and share are most like the piece's. These rows are another sample than the one that it
    /// was measured on, and by its place alone a rare value would be mistaken for a common neighbour.
    fn likeliest_value(&self, piece: Piece) -> Interval {
        let (values, rows) = (
            &self.axis.sorted[..self.axis.present],
            self.axis.present as f32,
        );
        let misfit = |[first, end]: [usize; 2]| {
            let distance = ((first + end) as f32 / 2.0 / rows - piece.place()).abs();
            distance / RANK_NOISE
                + (((end - first) as f32 + 2.0) / (piece.width() * rows + 2.0))
                    .ln()
                    .abs()
        };
        let mut best = (f32::INFINITY, UNFILTERED);
        let mut offer = |ranks, interval| {
            best = if misfit(ranks) < best.0 {
                (misfit(ranks), interval)
            } else {
                best
            }
        };
        let mut rank = (((piece.place() - 3.0 * RANK_NOISE) * rows) as usize).min(values.len() - 1);
        while rank < values.len() && rank as f32 <= (piece.place() + 3.0 * RANK_NOISE) * rows {
            let [first, end] = self.run(rank);
            let value = values[rank];
            offer([first, end], [value; 2]);
            // A value that no sampled row has lies in a gap beside a run.
            let (before, after) = (
                first.checked_sub(1).map(|rank| values[rank]),
                values.get(end).copied(),
            );
            let gaps = [
                (first, before.map_or_default(|at| at + 1), value),
                (end, value + 1, after.unwrap_or(NAN)),
            ];
            gaps.into_iter()
                .filter(|(_, low, beyond)| low < beyond)
                .for_each(|(rank, low, beyond)| offer([rank; 2], [low, beyond - 1]));
            rank = end;
        }
        best.1
    }
}
