//! Holds every probe against every unit, a vector of probes at a time.

use crate::pruning::{Extent, Interval, NAN, NULL, Position, Probes, Span, Statistics};
use crate::vectorised;

/// What some probes read of some units.
///
/// The means go by the probes' weights, and leave out those that read nothing at all. Such a probe asks for NULL or NaN
/// where there is none, and says nothing of the layout.
pub struct Reads {
    /// For each unit, its rows times the chance that a probe reads it.
    pub by_unit: Vec<f64>,
    /// For each probe, the rows that it reads.
    pub by_probe: Vec<f64>,
}

impl Reads {
    /// The mean rows that a probe reads.
    #[cfg(test)]
    pub fn rows(&self) -> f64 {
        self.by_unit.iter().sum()
    }
}

/// The ends of all probes on one axis.
struct Ends {
    axis: usize,
    lows: Vec<Position>,
    highs: Vec<Position>,
}

impl Statistics<Position> {
    /// It takes about a nanosecond for each probe and unit.
    pub fn reads(&self, probes: &Probes) -> Reads {
        let weights = probes.weights();
        let ends = |axis: usize| {
            let [lows, highs] = [0, 1].map(|end| {
                (0..weights.len())
                    .map(|probe| probes.intervals(probe)[axis][end])
                    .collect()
            });
            Ends { axis, lows, highs }
        };
        let is_filtered = |ends: &Ends| {
            ends.lows.iter().any(|&low| low > 0) || ends.highs.iter().any(|&high| high < NULL)
        };
        let axes: Vec<Ends> = (0..self.spans.len())
            .map(ends)
            .filter(is_filtered)
            .collect();

        let (mut by_unit, mut by_probe) = (vec![0.0; self.rows.len()], vec![0.0; weights.len()]);
        // The weight of each probe, or 0 once an axis has ruled the unit out.
        let mut hits = weights.to_vec();
        vectorised!(for (unit, &rows) in self.rows.iter().enumerate() {
            hits.copy_from_slice(weights);
            for ends in &axes {
                ends.rule_out(&self.spans[ends.axis][unit], &mut hits);
            }
            for (read, &hit) in by_probe.iter_mut().zip(&hits) {
                *read += if hit > 0.0 { rows as f64 } else { 0.0 };
            }
            by_unit[unit] = rows as f64 * f64::from(sum(&mut hits));
        });

        let reading = weights
            .iter()
            .zip(&by_probe)
            .filter(|&(_, &rows)| rows > 0.0);
        let weight = reading
            .map(|(&weight, _)| f64::from(weight))
            .sum::<f64>()
            .max(f64::MIN_POSITIVE);
        by_unit.iter_mut().for_each(|rows| *rows /= weight);
        Reads { by_unit, by_probe }
    }
}

impl Ends {
    /// Clears the hit of each probe that can skip a unit with this span.
    #[inline(always)]
    fn rule_out(&self, span: &Span<Position>, hits: &mut [f32]) {
        const NULLS: Interval = [NULL; 2];
        let pieces = match &span.extent {
            Extent::Empty => [NULLS; 2],
            Extent::Unknown => [[0, NAN]; 2],
            &Extent::Known { min, max } => [[min, max]; 2],
            Extent::Split(pieces) => **pieces,
        };
        match pieces {
            [only, same] if only == same && !span.may_have_nulls => self.keep_meeting([only], hits),
            [first, second] => self.keep_meeting(
                [
                    first,
                    second,
                    if span.may_have_nulls { NULLS } else { second },
                ],
                hits,
            ),
        }
    }

    #[inline(always)]
    fn keep_meeting<const N: usize>(&self, pieces: [Interval; N], hits: &mut [f32]) {
        for ((hit, &low), &high) in hits.iter_mut().zip(&self.lows).zip(&self.highs) {
            let meets = pieces.iter().fold(false, |meets, &[min, max]| {
                meets | ((low <= max) & (high >= min))
            });
            *hit = if meets { *hit } else { 0.0 };
        }
    }
}

/// The compiler may not reorder the additions of one sum, so each half of the values is added to the other in turn.
#[inline(always)]
fn sum(values: &mut [f32]) -> f32 {
    let mut len = values.len();
    while len > 1 {
        let (kept, added) = values[..len].split_at_mut(len.div_ceil(2));
        kept.iter_mut()
            .zip(added)
            .for_each(|(kept, added)| *kept += *added);
        len = kept.len();
    }
    values.first().copied().unwrap_or(0.0)
}
