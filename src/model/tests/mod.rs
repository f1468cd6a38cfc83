//! Random tables, shared by the tests of each part.

mod format;
mod sample;
mod scale;
mod tiles;

use fastrand::Rng;

use super::{Model, Sample, priorities};
use crate::layout::{MODEL_SAMPLE_ROWS, fit_model};
use crate::pruning::{AxisType, Data, Float, Kind, Values};

const BATCH_ROWS: usize = 2048;
const KINDS: [Kind; 4] = [Kind::Integer, Kind::Float, Kind::Wide, Kind::Text];

/// Values that are crowded, skewed, far apart or at the limits of their kind, with some NULLs.
pub fn awkward_values(rng: &mut Rng, kind: Kind, rows: usize) -> Values<'static> {
    let (style, origin, stem) = (
        rng.u8(..4),
        rng.u128(..),
        vec![rng.u8(250..); rng.usize(..3).pow(8)],
    );
    let mut words = vec![0; rows];
    words.fill_with(|| match style {
        _ if rng.u8(..50) == 0 => [0, 1, u128::MAX - 1, u128::MAX][rng.usize(..4)],
        0 => rng.u128(..),
        1 => origin.wrapping_add(rng.u128(..5)),
        2 => origin.wrapping_add(rng.u128(..) >> rng.u32(..128)),
        _ => rng.u128(..3) << 120 | rng.u128(..100_000),
    });
    let specials = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        f64::MIN,
        5e-324,
        -0.0,
    ];
    let float = |&word: &u128| {
        Float::new(
            *specials
                .get(rng.usize(..200))
                .unwrap_or(&f64::from_bits(word as u64)),
        )
    };
    let text = |&word: &u128| {
        [&stem[..], &word.to_be_bytes()[(word % 17) as usize..]]
            .concat()
            .into()
    };
    let data = match kind {
        Kind::Integer => Data::Integer(words.iter().map(|&word| word as u64).collect()),
        Kind::Float => Data::Float(words.iter().map(float).collect()),
        Kind::Wide => Data::Wide(words),
        Kind::Text => Data::Text(words.iter().map(text).collect()),
    };
    let null_share = [0.0, 0.0, 0.1, 0.9][rng.usize(..4)];
    Values::new(data, (0..rows).filter(|_| rng.f64() < null_share))
}

pub fn awkward_table(rng: &mut Rng, dims: usize, rows: usize) -> Vec<Values<'static>> {
    let kinds: Vec<Kind> = (0..dims).map(|_| KINDS[rng.usize(..4)]).collect();
    kinds
        .into_iter()
        .map(|kind| awkward_values(rng, kind, rows))
        .collect()
}

fn integers(values: impl Iterator<Item = u64>) -> Values<'static> {
    Values::new(Data::Integer(values.collect()), [])
}

pub fn types_of(axes: &[Values]) -> Vec<AxisType> {
    let axis_type = |kind| AxisType {
        name: format!("{kind:?}"),
        kind,
        is_categorical: kind == Kind::Text,
    };
    let kind = |values: &Values| match values.data {
        Data::Integer(_) => Kind::Integer,
        Data::Float(_) => Kind::Float,
        Data::Wide(_) => Kind::Wide,
        Data::Text(_) => Kind::Text,
    };
    axes.iter().map(kind).map(axis_type).collect()
}

/// Deals batches to `threads` samples in turn, and merges those.
fn sample_on(threads: usize, axes: &[Values]) -> Sample {
    let empty = Sample::new(&types_of(axes), MODEL_SAMPLE_ROWS);
    let mut samples = vec![empty.clone(); threads];
    let rows: Vec<usize> = (0..axes[0].nulls.len()).collect();
    for (index, rows) in rows.chunks(BATCH_ROWS).enumerate() {
        let batch: Vec<Values> = axes.iter().map(|values| values.pick(rows)).collect();
        let priorities = priorities(&batch);
        match index % threads {
            0 => samples[0].offer(&batch, &priorities, 0..rows.len()),
            thread => (0..rows.len())
                .for_each(|row| samples[thread].offer(&batch, &priorities, row..row + 1)),
        }
    }
    let mut merged = empty;
    samples.iter().for_each(|sample| merged.merge(sample));
    merged
}

fn fitted_bytes(axes: &[Values]) -> Vec<u8> {
    fit_model(&types_of(axes), &sample_on(1, axes).axes())
}

fn fit(axes: &[Values]) -> Model {
    Model::from_bytes(&fitted_bytes(axes)).unwrap()
}

/// A mutated copy of a sealed BLOB with its checksum made right again, so that the changes reach the parser.
pub fn resealed_mutant(rng: &mut Rng, sealed: &[u8]) -> Vec<u8> {
    let body = &sealed[..sealed.len() - size_of::<u64>()];
    super::seal(crate::fuzzing::mutated(rng, body, body))
}
