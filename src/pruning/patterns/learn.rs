//! From filters and a sample of rows to a workload's patterns, and the choice of the axes that they are worth.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use super::thinning::{systematic_sample, thin};
use super::{Form, Pattern, PatternTerm, Piece, hot_spots};
use crate::pruning::{
    Float, Interval, MAX_AXES, Ordinal, Placeholder, Range, Scan, Term, Values, Workload,
};

/// The most patterns of a workload. Each takes about 150 bytes in the footer of every file.
const MAX_PATTERNS: usize = 192;
/// The most values or ranges of one term that are described: the first, the middle one and the last.
const MAX_PIECES: usize = 3;
/// A term that admits more of the rows than this skips nothing worth planning for.
const WIDEST_TERM: f32 = 0.95;
/// What a term with `?` is taken to admit, when axes are compared.
const TYPICAL_SHARE: f32 = 0.1;
/// An axis is left out if its terms could skip less than this share of what all could.
const LEAST_MERIT: f32 = 0.001;

/// One scan of the user's.
pub struct Example {
    pub scan: Scan,
    /// The scans of one statement have the same number.
    pub text: usize,
    pub weight: f32,
    /// How many times its very text was given.
    pub repeats: u32,
}

type Locate<'a> = &'a dyn Fn(usize, &Range<Ordinal>) -> Option<Interval>;

/// The sampled values of one axis.
struct Sorted {
    /// Ascending, without NULL and NaN.
    values: Vec<Ordinal>,
    null_share: f32,
}

/// A pattern, with the share of the rows that each of its terms admits.
struct Draft {
    terms: Vec<(PatternTerm, f32)>,
    repeats: u32,
}

/// The workload with the examples as its patterns, and for each of its axes the index that it had before. There may be
/// any number of axes to begin with, and `sample` has the same rows on each. `locate` gives the positions of a range on
/// an axis, if there are scales.
pub fn learn(
    workload: &Workload,
    examples: &[Example],
    sample: &[Values],
    locate: Locate,
) -> (Workload, Vec<usize>) {
    let sorted: Vec<Sorted> = sample.iter().map(Sorted::new).collect();
    let mut drafts: Vec<(Draft, f32)> = examples
        .iter()
        .map(|example| (draft(example, &sorted, locate), example.weight))
        .collect();
    let kept = axes_to_keep(workload, &drafts);

    // Filters are of one kind if they have the same forms of term on the same axes.
    let mut kinds = BTreeMap::<Vec<(usize, Form)>, Vec<(Draft, f32)>>::new();
    for (draft, _) in &mut drafts {
        draft.terms.retain_mut(|(term, _)| {
            kept.binary_search(&term.axis)
                .map(|axis| term.axis = axis)
                .is_ok()
        });
    }
    for (draft, weight) in drafts
        .into_iter()
        .filter(|(draft, _)| !draft.terms.is_empty())
    {
        let kind = draft
            .terms
            .iter()
            .map(|(term, _)| (term.axis, term.pieces[0].form))
            .collect();
        kinds.entry(kind).or_default().push((draft, weight));
    }
    let kinds = thin(kinds.into_values().collect(), MAX_PATTERNS)
        .into_iter()
        .enumerate();
    let all = kinds.flat_map(|(kind, drafts)| {
        drafts
            .into_iter()
            .map(move |(draft, weight)| ((kind, draft), weight))
    });
    let drafts = systematic_sample(all.collect(), MAX_PATTERNS);

    let all_weights: f32 = drafts.iter().map(|(_, weight)| weight).sum();
    let (mut patterns, mut origins) = (Vec::new(), Vec::new());
    for ((kind, Draft { terms, repeats }), weight) in drafts {
        let weight = ((weight / all_weights * 1e5).round() / 1e5).max(1e-5);
        patterns.push(Pattern {
            weight,
            terms: terms.into_iter().map(|(term, _)| term).collect(),
        });
        origins.push(hot_spots::Origin { kind, repeats });
    }
    hot_spots::settle(&mut patterns, &origins);
    (
        Workload {
            axes: kept
                .iter()
                .map(|&axis| workload.axes[axis].clone())
                .collect(),
            patterns,
        },
        kept,
    )
}

/// The axes that the user named, and then those whose terms could skip most; ascending, and at least one.
fn axes_to_keep(workload: &Workload, drafts: &[(Draft, f32)]) -> Vec<usize> {
    let mut merits = vec![0.0; workload.axes.len()];
    for (draft, weight) in drafts {
        // A filter with several terms depends less on each.
        let credit = weight / draft.terms.len() as f32;
        draft
            .terms
            .iter()
            .for_each(|(term, share)| merits[term.axis] += credit * (1.0 - share));
    }
    let least = LEAST_MERIT * merits.iter().sum::<f32>();
    let merit = |axis: usize| {
        if workload.axes[axis].weight > 0.0 {
            f32::INFINITY
        } else {
            merits[axis]
        }
    };
    let mut kept: Vec<usize> = (0..merits.len()).collect();
    kept.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)));
    kept.truncate(
        kept.partition_point(|&axis| merit(axis) > least)
            .clamp(1, MAX_AXES),
    );
    kept.sort_unstable();
    kept
}

fn draft(example: &Example, sorted: &[Sorted], locate: Locate) -> Draft {
    let Scan {
        filter,
        placeholders,
    } = &example.scan;
    let mut terms: BTreeMap<usize, (PatternTerm, f32)> = filter
        .terms
        .iter()
        .filter_map(|term| Some((term.axis, sorted[term.axis].describe(term, locate)?)))
        .collect();
    for &(axis, placeholder) in placeholders {
        let (form, count) = match (placeholder, terms.contains_key(&axis)) {
            (Placeholder::Values(count), _) => (Form::Equal, count as u32),
            // In `day >= ? AND day < '2025-01-01'`, the known term is the other end.
            (Placeholder::Between, _) | (_, true) => (Form::AnyRange, 1),
            (Placeholder::AtLeast, _) => (Form::AtLeast, 1),
            (Placeholder::AtMost, _) => (Form::AtMost, 1),
        };
        terms.insert(
            axis,
            (
                PatternTerm {
                    axis,
                    count,
                    pieces: vec![Piece::moving(form, UNKNOWN)],
                },
                TYPICAL_SHARE,
            ),
        );
    }
    Draft {
        terms: terms.into_values().collect(),
        repeats: example.repeats,
    }
}

/// The ranks of a piece whose place is not known.
pub const UNKNOWN: [f32; 2] = [0.0, 1.0];

impl Sorted {
    fn new(sample: &Values) -> Self {
        let nan = Ordinal::Float(Float::new(f64::NAN));
        let mut values: Vec<Ordinal> = (0..sample.len())
            .filter_map(|row| sample.get(row))
            .collect();
        let null_share = (sample.len() - values.len()) as f32 / sample.len().max(1) as f32;
        values.retain(|value| *value != nan);
        values.sort_unstable();
        Self { values, null_share }
    }

    /// The term in ranks, and the share of the rows that it admits. `None` if that is next to all, or none can pass.
    fn describe(&self, term: &Term<Ordinal>, locate: Locate) -> Option<(PatternTerm, f32)> {
        let mut pieces: Vec<Piece> = Vec::new();
        for piece in term.ranges.iter().map(|range| Piece {
            home: locate(term.axis, range),
            ..self.piece(range)
        }) {
            match pieces.last_mut() {
                // No row lies between the two, so they are one range.
                Some(last)
                    if last.ranks[1] == piece.ranks[0]
                        && last.width() > 0.0
                        && piece.width() > 0.0 =>
                {
                    (last.form, last.ranks[1]) = (Form::Range, piece.ranks[1]);
                    last.home = last
                        .home
                        .zip(piece.home)
                        .map(|([low, _], [_, high])| [low, high]);
                }
                _ => pieces.push(piece),
            }
        }
        let of_values = pieces.iter().map(Piece::width).sum::<f32>() * (1.0 - self.null_share);
        let share = if self.values.is_empty() && self.null_share == 0.0 {
            TYPICAL_SHARE
        } else {
            of_values
        };
        let share = share
            + if term.admits_null {
                self.null_share
            } else {
                0.0
            };
        pieces.extend(
            term.admits_null
                .then_some(Piece::moving(Form::Null, UNKNOWN)),
        );

        let (count, described) = (pieces.len(), pieces.len().min(MAX_PIECES));
        let pieces = (0..described)
            .map(|at| pieces[at * (count - 1) / (described - 1).max(1)])
            .collect();
        (count > 0 && share <= WIDEST_TERM).then_some((
            PatternTerm {
                axis: term.axis,
                count: count as u32,
                pieces,
            },
            share,
        ))
    }

    fn piece(&self, Range { low, high }: &Range<Ordinal>) -> Piece {
        let form = match (low, high) {
            (Included(low), Included(high)) if low == high => Form::Equal,
            (_, Unbounded) => Form::AtLeast,
            (Unbounded, _) => Form::AtMost,
            _ => Form::Range,
        };
        if self.values.is_empty() {
            return Piece::moving(
                if form == Form::Range {
                    Form::AnyRange
                } else {
                    form
                },
                UNKNOWN,
            );
        }
        let below = |end: &Ordinal| self.values.partition_point(|value| value < end);
        let up_to = |end: &Ordinal| self.values.partition_point(|value| value <= end);
        let start = match low {
            Included(end) => below(end),
            Excluded(end) => up_to(end),
            Unbounded => 0,
        };
        let end = match high {
            Included(end) => up_to(end),
            Excluded(end) => below(end),
            Unbounded => self.values.len(),
        };
        let ranks = [start, end].map(|rank| rank as f32 / self.values.len() as f32);
        // `IS NOT NULL` is open at both ends, and has nowhere to move to.
        Piece::moving(
            if (low, high) == (&Unbounded, &Unbounded) {
                Form::Range
            } else {
                form
            },
            ranks,
        )
    }
}
