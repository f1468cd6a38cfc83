//! The labelled marks along an axis of a plot.

use super::statistics::Extent;
use super::{Axis, Kind};

const LONGEST_LABEL: usize = 24;
/// The most steps between round numbers that fit along an axis.
const MOST_STEPS: f64 = 7.5;

pub struct Tick {
    /// From 0 to 1.
    pub position: f64,
    pub label: String,
}

/// Round numbers if the axis has them, and otherwise values from the statistics.
pub fn ticks(axis: &Axis) -> Vec<Tick> {
    let Some(extent) = axis.extent() else { return Vec::new() };
    (axis.kind != Kind::Other).then(|| round_numbers(extent)).flatten().unwrap_or_else(|| own_values(axis, extent))
}

fn round_numbers(extent: Extent) -> Option<Vec<Tick>> {
    let [min, max] = [extent.min.text.parse::<f64>().ok()?, extent.max.text.parse().ok()?];
    let (length, size) = (max - min, min.abs().max(max.abs()));
    // Beyond these, round numbers are inexact or too long to print.
    if length < 1e-6 || size > 1e12 || length < size * 1e-10 {
        return None;
    }
    let power = (length / MOST_STEPS).log10().floor() as i32;
    let mut steps = [(1.0, power), (2.0, power), (5.0, power), (1.0, power + 1)].into_iter();
    let (digit, power) = steps.find(|&(digit, power)| digit * 10f64.powi(power) * MOST_STEPS >= length)?;
    let (step, decimals) = (digit * 10f64.powi(power), (-power).max(0) as usize);
    let values = ((min / step).ceil() as i64..=(max / step).floor() as i64).map(|count| count as f64 * step);
    Some(values.map(|value| Tick { position: (value - min) / length, label: format!("{value:.decimals$}") }).collect())
}

/// The two ends, and the values nearest to the thirds if they are near enough to leave room for the labels.
fn own_values(axis: &Axis, extent: Extent) -> Vec<Tick> {
    let placed: Vec<_> = axis.finite_bounds().map(|bound| (extent.middle(&bound.value), bound.text)).collect();
    let shared = extent.min.text.chars().zip(extent.max.text.chars()).take_while(|(min, max)| min == max).count();
    let nearest = |wanted: f64| {
        let near = placed.iter().filter(|(position, _)| (position - wanted).abs() < 0.04);
        near.min_by(|a, b| (a.0 - wanted).abs().total_cmp(&(b.0 - wanted).abs())).copied()
    };
    let ends = [extent.min, extent.max].map(|end| Some((extent.middle(&end.value), end.text)));
    let mut marks: Vec<_> = [ends[0], nearest(1.0 / 3.0), nearest(2.0 / 3.0), ends[1]].into_iter().flatten().collect();
    marks.dedup();
    marks.into_iter().map(|(position, text)| Tick { position, label: shortened(text, shared) }).collect()
}

/// Keeps the part where the labels start to differ, which is after `shared` characters.
fn shortened(text: &str, shared: usize) -> String {
    let len = text.chars().count();
    let start = len.saturating_sub(LONGEST_LABEL).min(shared.saturating_sub(LONGEST_LABEL / 2));
    let kept: String = text.chars().skip(start).take(LONGEST_LABEL).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{kept}{}", mark(start > 0), mark(start + LONGEST_LABEL < len))
}
