//! Maps numbers between bounds to cells. Stored keys depend on the exact order of these operations.

use super::Shape;

/// Adding 2^52 to a smaller non-negative double rounds it to an integer and leaves that in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;
/// More than the relative error of a value's way to its cell and back.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// Why bounds or a coordinate are refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum GridError {
    #[error("the bounds {min:?} to {max:?} are not finite; pass finite numbers")]
    NotFinite { min: f64, max: f64 },
    #[error("the minimum {min:?} is above the maximum {max:?}; swap them")]
    Inverted { min: f64, max: f64 },
}

/// One axis of a grid: 2^bits equal cells from a minimum to a maximum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridAxis {
    /// 0.5 where `max - min` overflows, else 1; `min` and `span` are already multiplied by it.
    shrink: f64,
    min: f64,
    span: f64,
    cells: f64,
    max_cell: u64,
}

impl GridAxis {
    /// The axis from `min` to `max`, with the shape's number of cells.
    pub fn new(min: f64, max: f64, shape: Shape) -> Result<Self, GridError> {
        if Self::are_bounds(min, max) {
            Ok(Self::between(min, max, shape))
        } else if min.is_finite() && max.is_finite() {
            Err(GridError::Inverted { min, max })
        } else {
            Err(GridError::NotFinite { min, max })
        }
    }

    /// Whether an axis can lie between these.
    #[inline(always)]
    pub fn are_bounds(min: f64, max: f64) -> bool {
        min.is_finite() & max.is_finite() & (min <= max)
    }

    /// For loops that must not branch. Cells are arbitrary unless [`Self::are_bounds`].
    #[inline(always)]
    pub fn between(min: f64, max: f64, shape: Shape) -> Self {
        let shrink = if (max - min).is_finite() { 1.0 } else { 0.5 };
        let cells = (1u64 << (shape.bits() - 1)) as f64 * 2.0;
        Self {
            shrink,
            min: min * shrink,
            span: max * shrink - min * shrink,
            cells,
            max_cell: shape.max_cell(),
        }
    }

    /// Values outside the bounds clamp. NaN gives cell 0: callers refuse it.
    #[inline(always)]
    pub fn cell(&self, value: f64) -> u64 {
        let position = (value * self.shrink - self.min) / self.span * self.cells;
        let position = if position > 0.0 && self.span > 0.0 {
            position
        } else {
            0.0
        };
        if self.cells > ROUNDER {
            return (position as u64).min(self.max_cell);
        }
        // A floor that vectorises on every instruction set, which `as` does not.
        let position = if position < self.cells - 1.0 {
            position
        } else {
            self.cells - 1.0
        };
        let rounded = position + ROUNDER;
        rounded.to_bits() - ROUNDER.to_bits() - u64::from(rounded - ROUNDER > position)
    }

    /// The way back from cells to all their values.
    pub fn ruler(&self) -> Ruler {
        let slack = self.min.abs() * ROUNDING + self.span * ROUNDING + f64::MIN_POSITIVE;
        Ruler {
            origins: [self.min - slack, self.min + slack],
            // A tiny span divided by the cells would underflow, so it is left whole.
            scale: [1.0 / self.cells, self.span],
            growth: self.growth(),
            last: if self.span == 0.0 { 0 } else { self.max_cell },
        }
    }

    /// The width of a cell.
    pub fn step(&self) -> f64 {
        self.span / self.cells * self.growth()
    }

    /// Undoes `shrink`.
    #[inline(always)]
    fn growth(&self) -> f64 {
        if self.shrink == 1.0 { 1.0 } else { 2.0 }
    }

    /// The coordinate of the middle of a cell.
    #[inline(always)]
    pub fn centre(&self, cell: u64) -> f64 {
        (self.min + (cell as f64 + 0.5) * (self.span / self.cells)) * self.growth()
    }
}

/// Gives the values that fall in a run of cells.
#[derive(Clone, Copy)]
pub struct Ruler {
    /// The axis's minimum, moved down and up by more than any rounding.
    origins: [f64; 2],
    scale: [f64; 2],
    growth: f64,
    /// The cell that takes all values above the maximum.
    last: u64,
}

impl Ruler {
    /// Bounds on the values of the cells from `first` to `last`. The cells at the ends of the axis reach to infinity,
    /// as values clamp.
    #[inline(always)]
    pub fn values(&self, [first, last]: [u64; 2]) -> [f64; 2] {
        let edge =
            |cell: f64, origin: f64| (origin + cell * self.scale[0] * self.scale[1]) * self.growth;
        [
            if first == 0 {
                f64::NEG_INFINITY
            } else {
                edge(first as f64, self.origins[0])
            },
            if last >= self.last {
                f64::INFINITY
            } else {
                edge(last as f64 + 1.0, self.origins[1])
            },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(min: f64, max: f64, bits: u32) -> GridAxis {
        GridAxis::new(min, max, Shape::new(1, bits).unwrap()).unwrap()
    }

    #[test]
    fn cells_and_centres_follow_the_formula_at_every_depth() {
        let mut rng = fastrand::Rng::with_seed(3);
        for bits in 1..=64 {
            let (min, count) = (rng.f64() * 200.0 - 100.0, 2f64.powi(bits as i32));
            let max = min + rng.f64() * 50.0;
            let edge =
                |rng: &mut fastrand::Rng| min + (rng.f64() * count).floor() / count * (max - min);
            let mut values = vec![
                min,
                max,
                max.next_down(),
                min - 1.0,
                max + 1.0,
                f64::INFINITY,
                f64::NEG_INFINITY,
            ];
            values.extend(
                (0..200)
                    .map(|_| edge(&mut rng))
                    .flat_map(|v| [v.next_down(), v, v.next_up()]),
            );
            let axis = axis(min, max, bits);
            for value in values {
                let cell = (((value - min) / (max - min) * count).floor() as i128)
                    .clamp(0, (1 << bits) - 1);
                assert_eq!(i128::from(axis.cell(value)), cell, "{value} at {bits} bits");
                assert_eq!(
                    axis.centre(cell as u64),
                    min + (cell as f64 + 0.5) * ((max - min) / count)
                );
            }
        }
    }

    #[test]
    fn every_value_lies_within_the_values_of_its_cell() {
        let mut rng = fastrand::Rng::with_seed(5);
        for (bits, scale) in
            (1..=64).flat_map(|bits| [1e-310, 1.0, 1e9, 1.7e308].map(|scale| (bits, scale)))
        {
            let (min, max) = (-rng.f64() * scale, rng.f64() * scale);
            let axis = axis(min, max, bits);
            for _ in 0..50 {
                let edge = axis.centre(rng.u64(..=axis.max_cell)) - axis.step() / 2.0;
                for value in [edge.next_down(), edge, edge.next_up(), min, max, max * 1.01] {
                    let [low, high] = axis.ruler().values([axis.cell(value); 2]);
                    assert!(low <= value && value <= high, "{value} at {bits} bits");
                }
            }
        }
    }

    #[test]
    fn a_span_that_overflows_is_halved() {
        let wide = axis(-1.7e308, 1.7e308, 8);
        assert_eq!(
            [-1.7e308, 0.0, 1.7e308].map(|value| wide.cell(value)),
            [0, 128, 255]
        );
        assert_eq!(
            wide.centre(255),
            2.0 * (-0.85e308 + 255.5 * (1.7e308 / 256.0))
        );
    }

    #[test]
    fn an_axis_of_no_width_is_cell_zero() {
        for bits in [8, 64] {
            assert_eq!(
                [4.0, 5.0, 6.0, f64::INFINITY].map(|value| axis(5.0, 5.0, bits).cell(value)),
                [0; 4]
            );
        }
    }
}
