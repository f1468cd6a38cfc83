//! A model, and the keys that it gives.

use super::format_1;
use super::scale::Scale;
use super::tiles::{TileCount, TileCut, Tiles};
use crate::curve::{Curve, Kernel, Shape};
use crate::pruning::{AxisType, Position, Values};

/// The most columns that a user may name.
pub const MAX_COLUMNS: usize = 8;

/// The columns of a call are not of the types that a model was fitted on.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the model was fitted on ({fitted}) but is given ({given}); pass the same types in the same order"
)]
pub struct MismatchError {
    fitted: String,
    given: String,
}

/// What a fit decided.
#[derive(Debug)]
pub struct Model {
    /// 1 to 16.
    pub scales: Vec<Scale>,
    pub(super) tiling: Tiling,
}

/// What a model's tiles come from.
#[derive(Debug, PartialEq)]
pub(super) enum Tiling {
    /// Format 1: for each axis, the coarse position of each sampled row.
    Sample(Vec<Vec<u16>>),
    /// Format 2.
    Cuts(Option<Box<TileCut>>),
}

impl Model {
    /// The Hilbert key of each row. The axes have passed [`check_types`].
    pub fn keys(&self, axes: &[Values]) -> Vec<u64> {
        hilbert_keys(positions(&self.scales, axes))
    }

    /// The tree for this many tiles, which is worth keeping for later rows.
    pub fn tiles(&self, count: TileCount) -> Tiles {
        match &self.tiling {
            Tiling::Sample(sample) => format_1::tiles(&self.scales, sample, count),
            Tiling::Cuts(root) => Tiles::from_cuts(root.as_deref(), count),
        }
    }
}

/// Whether columns of these types suit the scales. `None` stands for an untyped NULL, which suits any.
pub fn check_types(scales: &[Scale], given: &[Option<AxisType>]) -> Result<(), MismatchError> {
    let fitted = || scales.iter().map(|scale| &scale.axis_type);
    let suits = |(fitted, given): (&AxisType, &Option<AxisType>)| {
        given
            .as_ref()
            .is_none_or(|given| given.name == fitted.name && given.kind == fitted.kind)
    };
    if given.len() == scales.len() && fitted().zip(given).all(suits) {
        return Ok(());
    }
    Err(MismatchError {
        fitted: column_types(fitted().map(|fitted| &*fitted.name)),
        given: column_types(
            given
                .iter()
                .map(|given| given.as_ref().map_or("NULL", |given| &given.name)),
        ),
    })
}

/// Names the axes as the columns that they came from.
fn column_types<'a>(axes: impl Iterator<Item = &'a str>) -> String {
    let listed = axes.collect::<Vec<_>>().join(", ");
    listed
        .replace("GEOMETRY, GEOMETRY", "GEOMETRY")
        .replace("ENUM#", "an ENUM whose labels hash to ")
}

/// For each axis, the position of each row. The axes have passed [`check_types`].
pub fn positions(scales: &[Scale], axes: &[Values]) -> Vec<Vec<Position>> {
    scales
        .iter()
        .zip(axes)
        .map(|(scale, values)| scale.positions_of(values))
        .collect()
}

/// The key of each row on the finest Hilbert curve that fits 64 bits, given its position on each of 1 to 16 axes.
pub fn hilbert_keys(mut columns: Vec<Vec<Position>>) -> Vec<u64> {
    let bits = (u64::BITS / columns.len() as u32).min(Position::BITS);
    let kernel = Kernel::new(
        Curve::Hilbert,
        Shape::new(columns.len(), bits).expect("there are 1 to 16 axes"),
    );
    columns
        .iter_mut()
        .flatten()
        .for_each(|position| *position >>= Position::BITS - bits);
    let mut keys = vec![0; columns[0].len()];
    kernel.encode::<u32, u64>(&columns, &mut keys);
    keys
}
