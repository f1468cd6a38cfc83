//! Maps numbers between bounds to cells. Stored keys depend on the exact order of these operations.

use super::Shape;

/// Adding 2^52 to a smaller non-negative double rounds it to an integer and leaves that in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;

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
    pub fn new(min: f64, max: f64, shape: Shape) -> Result<Self, GridError> {
        if Self::are_bounds(min, max) {
            Ok(Self::between(min, max, shape))
        } else if min.is_finite() && max.is_finite() {
            Err(GridError::Inverted { min, max })
        } else {
            Err(GridError::NotFinite { min, max })
        }
    }

    #[inline(always)]
    pub fn are_bounds(min: f64, max: f64) -> bool {
        min.is_finite() & max.is_finite() & (min <= max)
    }

    /// For loops that must not branch. Cells are arbitrary unless [`Self::are_bounds`].
    #[inline(always)]
    pub fn between(min: f64, max: f64, shape: Shape) -> Self {
        let shrink = if (max - min).is_finite() { 1.0 } else { 0.5 };
        let cells = (1u64 << (shape.bits() - 1)) as f64 * 2.0;
        Self { shrink, min: min * shrink, span: max * shrink - min * shrink, cells, max_cell: shape.max_cell() }
    }

    /// Values outside the bounds clamp. NaN gives cell 0: callers refuse it.
    #[inline(always)]
    pub fn cell(&self, value: f64) -> u64 {
        let position = (value * self.shrink - self.min) / self.span * self.cells;
        let position = if position > 0.0 && self.span > 0.0 { position } else { 0.0 };
        if self.cells > ROUNDER {
            return (position as u64).min(self.max_cell);
        }
        // A floor that vectorises on every instruction set, which `as` does not.
        let position = if position < self.cells - 1.0 { position } else { self.cells - 1.0 };
        let rounded = position + ROUNDER;
        rounded.to_bits() - ROUNDER.to_bits() - u64::from(rounded - ROUNDER > position)
    }

    #[inline(always)]
    pub fn centre(&self, cell: u64) -> f64 {
        (self.min + (cell as f64 + 0.5) * (self.span / self.cells)) * (1.0 / self.shrink)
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
            let edge = |rng: &mut fastrand::Rng| min + (rng.f64() * count).floor() / count * (max - min);
            let mut values = vec![min, max, max.next_down(), min - 1.0, max + 1.0, f64::INFINITY, f64::NEG_INFINITY];
            values.extend((0..200).map(|_| edge(&mut rng)).flat_map(|v| [v.next_down(), v, v.next_up()]));
            let axis = axis(min, max, bits);
            for value in values {
                let cell = (((value - min) / (max - min) * count).floor() as i128).clamp(0, (1 << bits) - 1);
                assert_eq!(i128::from(axis.cell(value)), cell, "{value} at {bits} bits");
                assert_eq!(axis.centre(cell as u64), min + (cell as f64 + 0.5) * ((max - min) / count));
            }
        }
    }

    #[test]
    fn a_span_that_overflows_is_halved() {
        let wide = axis(-1.7e308, 1.7e308, 8);
        assert_eq!([-1.7e308, 0.0, 1.7e308].map(|value| wide.cell(value)), [0, 128, 255]);
        assert_eq!(wide.centre(255), 2.0 * (-0.85e308 + 255.5 * (1.7e308 / 256.0)));
    }

    #[test]
    fn an_axis_of_no_width_is_cell_zero() {
        for bits in [8, 64] {
            assert_eq!([4.0, 5.0, 6.0, f64::INFINITY].map(|value| axis(5.0, 5.0, bits).cell(value)), [0; 4]);
        }
    }
}
