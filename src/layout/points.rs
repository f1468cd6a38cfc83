//! Points: rows as their positions on all axes, side by side in memory.

use crate::pruning::{MAX_AXES, Position};

/// Point after point. Each is padded with zeros to one of a few lengths, for which the hot loops are compiled.
#[derive(Clone, Debug, Default)]
pub struct Points {
    pub(super) stride: usize,
    pub(super) positions: Vec<Position>,
}

/// Evaluates `$body` with `$length` as a constant that equals a stride.
macro_rules! with_stride {
    ($stride:expr, $length:ident => $body:expr) => {
        with_stride!($stride, $length => $body, 1 2 3 4 6 8 12 16)
    };
    ($stride:expr, $length:ident => $body:expr, $($known:literal)*) => {
        match $stride {
            $($known => {
                const $length: usize = $known;
                $body
            })*
            _ => unreachable!("points are padded to a known stride"),
        }
    };
}
pub(super) use with_stride;

/// The padded length of a point with 1 to 16 axes.
pub fn stride(dims: usize) -> usize {
    debug_assert!((1..=MAX_AXES).contains(&dims));
    dims.next_multiple_of(dims.next_power_of_two().div_ceil(4))
}

/// Combines `term` of all positions on each axis, with vector instructions.
#[inline(always)]
pub fn fold_by_axis(
    positions: &[Position],
    stride: usize,
    identity: u32,
    term: impl Fn(Position) -> u32 + Copy,
    combine: impl Fn(u32, u32) -> u32 + Copy,
) -> [u32; MAX_AXES] {
    // A multiple of every stride and of a vector's length, so that each lane stays on one axis.
    const LANES: usize = 48;
    let (whole, rest) = positions.as_chunks::<LANES>();
    let lanes = crate::vectorised!({
        let mut lanes = [identity; LANES];
        for chunk in whole {
            lanes = std::array::from_fn(|lane| combine(lanes[lane], term(chunk[lane])));
        }
        lanes
    });
    let mut axes = [identity; MAX_AXES];
    for values in [
        &lanes[..],
        &rest.iter().map(|&at| term(at)).collect::<Vec<_>>(),
    ] {
        values
            .iter()
            .zip((0..stride).cycle())
            .for_each(|(&value, axis)| axes[axis] = combine(axes[axis], value));
    }
    axes
}

impl Points {
    /// No points yet.
    pub fn new(dims: usize) -> Self {
        Self {
            stride: stride(dims),
            positions: Vec::new(),
        }
    }

    /// From the positions of the same rows on each axis.
    pub fn from_columns(columns: &[Vec<Position>]) -> Self {
        let stride = stride(columns.len());
        let mut positions = vec![0; stride * columns[0].len()];
        with_stride!(stride, STRIDE => for (axis, column) in columns.iter().enumerate().take(STRIDE) {
            positions.as_chunks_mut::<STRIDE>().0.iter_mut().zip(column).for_each(|(point, &at)| point[axis] = at);
        });
        Self { stride, positions }
    }

    /// The number of points.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.positions.len() / self.stride
    }

    /// One point, with its padding.
    #[inline(always)]
    pub fn get(&self, row: usize) -> &[Position] {
        &self.positions[row * self.stride..][..self.stride]
    }

    /// All points, with their padding.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, Position> {
        self.positions.chunks_exact(self.stride)
    }

    /// Adds a point that has its padding.
    #[inline(always)]
    pub fn push(&mut self, point: &[Position]) {
        debug_assert_eq!(point.len(), self.stride);
        self.positions.extend_from_slice(point);
    }

    /// The points in a random order that does not depend on the one in which they came.
    pub(super) fn shuffled(&self) -> Self {
        let mut positions = self.positions.clone();
        with_stride!(self.stride, STRIDE => {
            let points = positions.as_chunks_mut::<STRIDE>().0;
            points.sort_unstable();
            fastrand::Rng::with_seed(0).shuffle(points);
        });
        Self {
            stride: self.stride,
            positions,
        }
    }

    /// The first `dims` axes of the first `rows` points, axis by axis.
    pub(super) fn columns(&self, dims: usize, rows: usize) -> Vec<Vec<Position>> {
        (0..dims)
            .map(|axis| self.iter().take(rows).map(|point| point[axis]).collect())
            .collect()
    }

    /// The points that `is_high` refuses and those that it accepts, each in their order.
    pub(super) fn partition(&self, mut is_high: impl FnMut(&[Position]) -> bool) -> [Self; 2] {
        let sides = with_stride!(self.stride, STRIDE => {
            let points = self.positions.as_chunks::<STRIDE>().0;
            let (mut sides, mut lens) = ([(); 2].map(|()| vec![[0; STRIDE]; points.len()]), [0; 2]);
            for point in points {
                let side = usize::from(is_high(point));
                sides[side][lens[side]] = *point;
                lens[side] += 1;
            }
            sides.iter_mut().zip(lens).for_each(|(side, len)| side.truncate(len));
            sides.map(Vec::into_flattened)
        });
        sides.map(|positions| Self {
            stride: self.stride,
            positions,
        })
    }
}
