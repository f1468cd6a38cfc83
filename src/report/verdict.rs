//! Puts the measured shares into words, and says whether a rewrite would pay.

use std::collections::HashMap;

use super::layout::{Gap, JudgedLayout};
use super::shares::Shares;

/// Fewer units than this, by their sizes, leave too little between the best layout and the worst.
const FEWEST_UNITS: f64 = 2.5;
/// Where a balanced layout reads more than this share, it hardly cuts the axes: it is what two axes get of those units.
const CROWDED_SHARE: f64 = 0.63;
/// Where it does not even halve them, the planner may well cut them only in a few places, and leave up to this share.
const BARELY_CUT_SHARE: f64 = 0.97;
/// A good layout reads at most this many times the balanced share on one axis. Curves come to about 1.5.
const GOOD_EXCESS: f64 = 2.2;
/// The excess compounds: this much more is allowed for each further axis.
const EXCESS_AN_AXIS: f64 = 1.35;
/// A rewrite is advised if it would divide the rows read by this much; by less if the verdict finds fault as well.
const WORTHWHILE_GAIN: f64 = 2.5;
const WORTHWHILE_CURE: f64 = 1.5;

/// The shares of a layout, as means over its partitions.
pub struct Findings<'a> {
    pub layout: &'a JudgedLayout<'a>,
    /// The axes that are judged within partitions.
    pub all_axes: Vec<usize>,
    /// For the whole workload.
    pub whole: Shares,
    /// For filters on some axes alone: on those of each column, and on each one.
    pub parts: HashMap<Vec<usize>, Shares>,
    /// In a partition.
    pub units: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    NoValues,
    TooFewUnits,
    /// Even a balanced layout hardly cuts these axes.
    Crowded,
    Good,
    Fair,
    Unsorted,
}

impl Findings<'_> {
    /// The verdict on one column.
    pub fn verdict_on(&self, axes: &[usize]) -> String {
        let shares = self.parts[axes];
        if self.gives_way(axes) && self.telling_gap(axes, shares).is_none() {
            return "good: the other columns gain more from each cut, so this one skips less"
                .into();
        }
        self.verdict(axes, shares)
    }

    /// The verdict on the whole workload.
    pub fn verdict_on_all(&self) -> String {
        self.verdict(&self.all_axes, self.whole)
    }

    /// Whether a rewrite would save so much that no error of the estimate could turn that into a loss.
    pub fn is_worth_rewriting(&self) -> bool {
        let gain = if self.verdict_on_all().starts_with("good") {
            WORTHWHILE_GAIN
        } else {
            WORTHWHILE_CURE
        };
        self.avoidable(&self.all_axes, self.whole) > gain * self.whole.rewritten
    }

    fn verdict(&self, axes: &[usize], shares: Shares) -> String {
        if let Some(gap) = self.telling_gap(axes, shares) {
            return gap.verdict.clone();
        }
        let is_unsorted =
            |&&axis: &&usize| self.grade_of(&[axis]) == Grade::Unsorted && !self.gives_way(&[axis]);
        let unsorted: Vec<_> = axes
            .iter()
            .filter(is_unsorted)
            .map(|&axis| &*self.layout.axes[axis].name)
            .collect();
        match self.grade(axes, shares) {
            Grade::NoValues => "not measurable: no row group has values to filter on".into(),
            Grade::TooFewUnits | Grade::Crowded => {
                "not measurable: too few row groups; write more rows, or use a smaller ROW_GROUP_SIZE".into()
            }
            Grade::Unsorted => "unsorted: a filter reads most rows".into(),
            _ if !unsorted.is_empty() => format!("uneven: unsorted on {}", unsorted.join(", ")),
            Grade::Fair => {
                let excess = shares.expected / shares.balanced;
                format!("partly sorted: a filter reads {excess:.1} times what a balanced layout would")
            }
            Grade::Good if shares.matching > 0.5 => "good: most rows have the same value, which no order skips".into(),
            Grade::Good => match self.gaps(axes).find(|gap| gap.is_inevitable) {
                Some(gap) => gap.verdict.clone(),
                None => "good".into(),
            },
        }
    }

    /// Whether a column falls short only because the others took its cuts, to the gain of the workload as a whole.
    ///
    /// Many ways to share out the cuts read about the same, and the balanced one is only one of them. But a column that
    /// was named has to get some, unless even the balanced layout gives it next to none.
    fn gives_way(&self, axes: &[usize]) -> bool {
        let is_named = axes
            .iter()
            .any(|&axis| self.layout.workload.axes[axis].weight > 0.0);
        let falls_short = match self.grade_of(axes) {
            Grade::Crowded | Grade::Fair => true,
            Grade::Unsorted => !is_named,
            _ => false,
        };
        falls_short
            && axes.len() < self.all_axes.len()
            && self.grade(&self.all_axes, self.whole) == Grade::Good
    }

    fn grade_of(&self, axes: &[usize]) -> Grade {
        self.grade(axes, self.parts[axes])
    }

    fn grade(&self, axes: &[usize], shares: Shares) -> Grade {
        let Shares {
            balanced, matching, ..
        } = shares;
        // The powers place a share between reading everything (0) and the balanced share (1).
        let allowed = (balanced * GOOD_EXCESS * EXCESS_AN_AXIS.powi(axes.len() as i32 - 1))
            .min(balanced.powf(0.4));
        match self.avoidable(axes, shares) {
            _ if shares.expected == 0.0 => Grade::NoValues,
            _ if self.units < FEWEST_UNITS => Grade::TooFewUnits,
            read if read > 0.5 && balanced > CROWDED_SHARE && matching <= 0.5 => Grade::Crowded,
            read if read <= allowed + 1e-6 => Grade::Good,
            read if balanced > 0.5 && read < BARELY_CUT_SHARE => Grade::Fair,
            read if read > balanced.powf(0.25).max(0.5) => Grade::Unsorted,
            _ => Grade::Fair,
        }
    }

    /// The expected share, less the groups without statistics that every order would have.
    fn avoidable(&self, axes: &[usize], shares: Shares) -> f64 {
        let inevitable = self
            .gaps(axes)
            .filter(|gap| gap.is_inevitable)
            .map(|gap| gap.share)
            .fold(0.0, f64::max);
        // Filters on other axes skip such a group too, so it makes up only a part of what they read.
        (shares.expected - inevitable).max(shares.expected / 4.0)
    }

    /// Missing statistics that make up much of what is read, and that a better writer or order would have kept.
    fn telling_gap(&self, axes: &[usize], shares: Shares) -> Option<&Gap> {
        self.gaps(axes)
            .find(|gap| !gap.is_inevitable && gap.share > shares.expected / 4.0)
    }

    fn gaps(&self, axes: &[usize]) -> impl Iterator<Item = &Gap> {
        axes.iter().flat_map(|&axis| &self.layout.axes[axis].gap)
    }
}
