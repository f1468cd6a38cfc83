//! Judges a layout: what a filter reads, against what it would read at best.

use super::reads::{RankedAxis, Reads};
use super::{Field, Kind, Span};

const ALL_COLUMNS: &str = "(all)";
/// Fewer groups than this, by their sizes, leave too little between the best layout and the worst.
const FEWEST_GROUPS: f64 = 2.5;
/// A good layout reads at most this many times the ideal share on one axis. Curves come to about 1.5.
const GOOD_EXCESS: f64 = 2.2;
/// The excess compounds: this much more is allowed for each further axis.
const EXCESS_AN_AXIS: f64 = 1.35;

pub struct Score {
    pub name: String,
    pub expected: f64,
    pub best: f64,
    /// The share when all the columns have an equal say in the order.
    pub balanced: f64,
    pub verdict: String,
}

/// A score for each field, and then one for them all. `rows` has each group's rows.
pub fn scores(fields: &[Field], rows: &[i64]) -> Vec<Score> {
    let total = rows.iter().map(|&rows| rows as f64).sum::<f64>().max(1.0);
    let weights: Vec<f64> = rows.iter().map(|&rows| rows as f64 / total).collect();
    let ranked: Vec<Vec<_>> =
        fields.iter().map(|field| field.axes.iter().map(|axis| RankedAxis::new(axis, &weights)).collect()).collect();
    let all: Vec<_> = ranked.iter().flatten().collect();
    let judge = Judge { weights: &weights, dims: all.len() };
    let each =
        fields.iter().zip(&ranked).map(|(field, axes)| judge.score(&field.name, &axes.iter().collect::<Vec<_>>()));
    each.chain([judge.score(ALL_COLUMNS, &all)]).collect()
}

#[derive(PartialEq)]
enum Grade {
    TooFewGroups,
    Good,
    Fair,
    Unsorted,
}

struct Judge<'a> {
    weights: &'a [f64],
    /// The number of axes that share the order.
    dims: usize,
}

impl Judge<'_> {
    fn score(&self, name: &str, axes: &[&RankedAxis]) -> Score {
        let name = name.to_owned();
        let Some(reads) = Reads::new(axes, self.weights) else {
            let verdict = "not measurable: no row group has values to filter on".into();
            return Score { name, expected: 0.0, best: 0.0, balanced: 0.0, verdict };
        };
        // The layout at hand shows that its own share is possible.
        let best = reads.ideal(reads.groups).min(reads.expected);
        let balanced = if axes.len() == self.dims { best } else { self.balanced(&reads, axes.len()) };
        let verdict = self.verdict(axes, &reads);
        let [expected, best, balanced] = [reads.expected, best, balanced].map(|share| share * reads.live);
        Score { name, expected, best, balanced, verdict }
    }

    fn balanced(&self, reads: &Reads, dims: usize) -> f64 {
        reads.ideal(reads.groups.powf(dims as f64 / self.dims as f64))
    }

    fn grade(&self, reads: &Reads, dims: usize) -> Grade {
        let balanced = self.balanced(reads, dims);
        let allowed = balanced * GOOD_EXCESS * EXCESS_AN_AXIS.powi(dims as i32 - 1);
        // With many columns and few groups, even a balanced layout hardly cuts these axes.
        let is_crowded = reads.groups.powf(dims as f64 / self.dims as f64) < FEWEST_GROUPS.sqrt();
        // The powers place a share between reading everything (0) and the ideal (1).
        match reads.expected {
            _ if reads.groups < FEWEST_GROUPS => Grade::TooFewGroups,
            expected if is_crowded && expected > 0.5 && reads.tied <= 0.5 => Grade::TooFewGroups,
            expected if expected <= allowed.min(balanced.powf(0.4)) + 1e-9 => Grade::Good,
            expected if expected > balanced.powf(0.25).max(0.5) => Grade::Unsorted,
            _ => Grade::Fair,
        }
    }

    fn verdict(&self, axes: &[&RankedAxis], reads: &Reads) -> String {
        let grade = self.grade(reads, axes.len());
        let is_unsorted = |axis: &&&RankedAxis| {
            Reads::new(&[axis], self.weights).is_some_and(|reads| self.grade(&reads, 1) == Grade::Unsorted)
        };
        let unsorted: Vec<_> = axes.iter().filter(is_unsorted).map(|axis| axis.axis.name.as_str()).collect();
        let missing = axes.iter().find_map(|axis| self.missing_statistics(axis, reads.expected * reads.live));
        match (grade, missing) {
            (_, Some(cause)) => cause,
            (Grade::TooFewGroups, _) => {
                "not measurable: too few row groups; write more rows, or use a smaller ROW_GROUP_SIZE".into()
            }
            (Grade::Unsorted, _) => "unsorted: a filter reads most rows; write the file with lindel_cluster".into(),
            _ if !unsorted.is_empty() => format!("uneven: unsorted on {}", unsorted.join(", ")),
            (Grade::Fair, _) => {
                let excess = reads.expected / self.balanced(reads, axes.len());
                format!("partly sorted: a filter reads {excess:.1} times what a balanced layout would")
            }
            (Grade::Good, _) if reads.tied > 0.5 => "good: most rows have the same value, which no order skips".into(),
            (Grade::Good, _) => "good".into(),
        }
    }

    /// The verdict, if groups without statistics make up much of the share that is `read`.
    fn missing_statistics(&self, RankedAxis { axis, .. }: &RankedAxis, read: f64) -> Option<String> {
        let unknown = || axis.spans.iter().zip(self.weights).filter(|(span, _)| matches!(span, Span::Unknown));
        let groups = format!("{} of {} row groups", unknown().count(), self.weights.len());
        (unknown().map(|(_, weight)| weight).sum::<f64>() > read / 4.0).then(|| match axis.kind {
            Kind::Geometry => format!(
                "no box statistics: {} has none in {groups}; add GEOPARQUET_VERSION 'V2' to COPY{}",
                axis.name.rsplit_once('.').map_or("", |(column, _)| column),
                if axis.extent().is_some() { ", unless those hold NaN or only empty geometries" } else { "" }
            ),
            _ => format!("no statistics: {} has none in {groups}, and every filter reads those", axis.name),
        })
    }
}
