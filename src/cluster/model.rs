//! What a fit learns: a scale for each axis, and a sample of rows on those scales.

use super::sample::Sample;
use super::scale::{Allowance, Scale};
use crate::curve::{Curve, Kernel, Shape};
use crate::pruning::{AxisType, Kind, Values};

pub const MAX_COLUMNS: usize = 8;
pub const MAX_MODEL_BYTES: usize = 1_000_000;
/// More than the header, the type names and the checksum take.
const FRAME_BYTES: usize = 2048;
/// An equality filter has no width, so labels repay finer cuts: beside one, other axes have this length.
const LENGTH_BESIDE_LABELS: f64 = 0.5;
/// Strings bunch up between two knots, so an axis that has to give all the tiles needs several knots for each.
const LONE_TEXT_DETAIL: f64 = 8.0;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the model was fitted on ({fitted}) but is given ({given}); pass the same types in the same order")]
pub struct MismatchError {
    fitted: String,
    given: String,
}

#[derive(Debug)]
pub struct Model {
    /// 1 to 16.
    pub(super) scales: Vec<Scale>,
    /// For each axis, the [`coarse`] position of each sampled row.
    pub(super) sample: Vec<Vec<u16>>,
}

/// The part of a position that samples and tiles go by.
#[inline(always)]
pub(super) fn coarse(position: u32) -> u16 {
    (position >> 16) as u16
}

impl Model {
    pub fn fit(types: &[AxisType], sample: &Sample) -> Self {
        let axes = sample.axes();
        let rows = axes[0].nulls.len();
        let bytes = (MAX_MODEL_BYTES - FRAME_BYTES) / axes.len() - rows * size_of::<u16>();
        let has_labels = types.iter().any(|of| of.is_categorical);
        let learn = |(of, values): (&AxisType, &Values)| {
            let length = if has_labels && !of.is_categorical { LENGTH_BESIDE_LABELS } else { 1.0 };
            let detail =
                if of.kind == Kind::Text { (LONE_TEXT_DETAIL / axes.len().pow(2) as f64).max(1.0) } else { 1.0 };
            Scale::learn(of.clone(), values, Allowance { length, bytes, detail })
        };
        let mut model = Self { scales: types.iter().zip(&axes).map(learn).collect(), sample: Vec::new() };
        model.sample = model.coarse_positions(&axes);
        sort_rows(&mut model.sample);
        model
    }

    pub fn types(&self) -> impl Iterator<Item = &AxisType> {
        self.scales.iter().map(|scale| &scale.of)
    }

    /// `None` stands for an untyped NULL, which suits any axis.
    pub fn check(&self, given: &[Option<AxisType>]) -> Result<(), MismatchError> {
        let suits = |(fitted, given): (&AxisType, &Option<AxisType>)| {
            given.as_ref().is_none_or(|given| given.name == fitted.name && given.kind == fitted.kind)
        };
        if given.len() == self.scales.len() && self.types().zip(given).all(suits) {
            return Ok(());
        }
        let fitted = column_types(self.types().map(|of| &*of.name));
        Err(MismatchError {
            fitted,
            given: column_types(given.iter().map(|of| of.as_ref().map_or("NULL", |of| &of.name))),
        })
    }

    /// The axes have passed [`Self::check`].
    pub fn keys(&self, axes: &[Values]) -> Vec<u64> {
        let kernel = key_kernel(self.scales.len());
        let surplus = u32::BITS - kernel.shape().bits();
        let mut cells: Vec<_> = self.positions(axes).collect();
        cells.iter_mut().flatten().for_each(|position| *position >>= surplus);
        let mut keys = vec![0; cells[0].len()];
        kernel.encode::<u32, u64>(&cells, &mut keys);
        keys
    }

    pub(super) fn coarse_positions(&self, axes: &[Values]) -> Vec<Vec<u16>> {
        self.positions(axes).map(|positions| positions.iter().copied().map(coarse).collect()).collect()
    }

    fn positions(&self, axes: &[Values]) -> impl Iterator<Item = Vec<u32>> {
        self.scales.iter().zip(axes).map(|(scale, values)| scale.positions_of(values))
    }
}

/// Names the axes as the columns that they came from.
fn column_types<'a>(axes: impl Iterator<Item = &'a str>) -> String {
    let listed = axes.collect::<Vec<_>>().join(", ");
    listed.replace("GEOMETRY, GEOMETRY", "GEOMETRY").replace("ENUM#", "an ENUM whose labels hash to ")
}

pub(super) fn key_kernel(dims: usize) -> Kernel {
    hilbert_within(u64::BITS, dims)
}

/// The finest Hilbert curve over 32-bit cells whose keys have at most `key_bits`.
pub(super) fn hilbert_within(key_bits: u32, dims: usize) -> Kernel {
    let shape = Shape::new(dims, (key_bits / dims as u32).min(u32::BITS));
    Kernel::new(Curve::Hilbert, shape.expect("a model has 1 to 16 axes"))
}

/// Puts rows in an order that does not depend on the one in which they came.
fn sort_rows(axes: &mut [Vec<u16>]) {
    // The first three cells and the row's index fit one word, which sorts far faster than a comparison of rows.
    let word = |row: usize| axes.iter().take(3).fold(0, |word, cells| word << 16 | u64::from(cells[row])) << 16;
    let mut rows: Vec<u64> = (0..axes[0].len()).map(|row| word(row) | row as u64).collect();
    rows.sort_unstable();
    let rest = |word: u64| axes.iter().skip(3).map(move |cells| cells[usize::from(word as u16)]);
    rows.chunk_by_mut(|a, b| a >> 16 == b >> 16).for_each(|run| run.sort_unstable_by(|&a, &b| rest(a).cmp(rest(b))));
    for cells in axes {
        *cells = rows.iter().map(|&word| cells[usize::from(word as u16)]).collect();
    }
}
