//! The labelled marks along an axis of a plot.

use super::axis::{Axis, Ruler, Unit};
use super::round_times::round_times;
use crate::pruning::Ordinal;

const LONGEST_LABEL: usize = 24;
/// The most steps between round numbers that fit along an axis.
const MOST_STEPS: f64 = 7.5;
/// The room for a number and the space after it.
const NUMBER_LETTERS: f64 = 9.0;

/// A labelled mark on an axis of the plot.
pub struct Tick {
    /// From 0 to 1.
    pub position: f64,
    pub label: String,
}

/// Round numbers or times if the axis has them, and otherwise values from the statistics. `room` is its length in
/// characters of a label.
pub fn ticks(axis: &Axis, ruler: &Ruler, room: f64) -> Vec<Tick> {
    let round = match (axis.unit, ruler.0.each_ref().map(|end| &end.value)) {
        (Unit::Number | Unit::Coordinate, _) => {
            ruler.numbers().and_then(|ends| round_numbers(ends, room))
        }
        (
            Unit::Time {
                nanoseconds,
                has_date,
                ..
            },
            [&Ordinal::Integer(min), &Ordinal::Integer(max)],
        ) if min < max => {
            // An ordinal has its sign bit flipped.
            let time = |ordinal: u64| {
                (i128::from(ordinal) + i128::from(i64::MIN)) * i128::from(nanoseconds)
            };
            round_times([time(min), time(max)], nanoseconds.into(), has_date, room)
        }
        _ => None,
    };
    round.unwrap_or_else(|| own_values(axis, ruler))
}

fn round_numbers([min, max]: [f64; 2], room: f64) -> Option<Vec<Tick>> {
    let most_steps = (room / NUMBER_LETTERS).clamp(2.5, MOST_STEPS);
    let (length, size) = (max - min, min.abs().max(max.abs()));
    // Beyond these, round numbers are inexact or too long to print.
    if length < 1e-6 || size > 1e12 || length < size * 1e-10 {
        return None;
    }
    let power = (length / most_steps).log10().floor() as i32;
    let mut steps = [(1.0, power), (2.0, power), (5.0, power), (1.0, power + 1)].into_iter();
    let (digit, power) =
        steps.find(|&(digit, power)| digit * 10f64.powi(power) * most_steps >= length)?;
    let (step, decimals) = (digit * 10f64.powi(power), (-power).max(0) as usize);
    let values =
        ((min / step).ceil() as i64..=(max / step).floor() as i64).map(|count| count as f64 * step);
    Some(
        values
            .map(|value| Tick {
                position: (value - min) / length,
                label: format!("{value:.decimals$}"),
            })
            .collect(),
    )
}

/// The two ends, and the values nearest to the thirds if they are near enough to leave room for the labels.
fn own_values(axis: &Axis, ruler: &Ruler) -> Vec<Tick> {
    let placed: Vec<_> = axis
        .finite_bounds()
        .map(|(value, text)| (ruler.place(value, 0.5), text))
        .collect();
    let shared = ruler.0[0]
        .text
        .chars()
        .zip(ruler.0[1].text.chars())
        .take_while(|(min, max)| min == max)
        .count();
    let nearest = |wanted: f64| {
        let near = placed
            .iter()
            .filter(|(position, _)| (position - wanted).abs() < 0.04);
        near.min_by(|a, b| (a.0 - wanted).abs().total_cmp(&(b.0 - wanted).abs()))
            .copied()
    };
    let ends = ruler
        .0
        .each_ref()
        .map(|end| Some((ruler.place(&end.value, 0.5), &*end.text)));
    let mut marks: Vec<_> = [ends[0], nearest(1.0 / 3.0), nearest(2.0 / 3.0), ends[1]]
        .into_iter()
        .flatten()
        .collect();
    marks.dedup();
    marks
        .into_iter()
        .map(|(position, text)| Tick {
            position,
            label: shortened(text, shared),
        })
        .collect()
}

/// Keeps the part where the labels start to differ, which is after `shared` characters.
fn shortened(text: &str, shared: usize) -> String {
    let len = text.chars().count();
    let start = len
        .saturating_sub(LONGEST_LABEL)
        .min(shared.saturating_sub(LONGEST_LABEL / 2));
    let kept: String = text.chars().skip(start).take(LONGEST_LABEL).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{kept}{}",
        mark(start > 0),
        mark(start + LONGEST_LABEL < len)
    )
}
