//! A value of any SQL type, reduced to its exact place in that type's order.

use crate::curve::Float;

/// Only values of one SQL type are ever compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordinal {
    MinusInfinity,
    /// Also a decimal or a time, in its smallest unit.
    Integer(i128),
    /// The order-preserving bits of a finite DOUBLE.
    Float(Float),
    Bytes(Box<[u8]>),
    Infinity,
    NaN,
}

impl Ordinal {
    pub fn of_float(value: f64) -> Self {
        match value {
            f64::NEG_INFINITY => Self::MinusInfinity,
            f64::INFINITY => Self::Infinity,
            _ if value.is_nan() => Self::NaN,
            _ => Self::Float(Float::new(value)),
        }
    }

    pub fn is_finite(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_) | Self::Bytes(_))
    }

    /// How far up `higher` lies, in a unit that depends on the type; 0 unless both are finite.
    pub fn distance(&self, higher: &Self) -> f64 {
        match (self, higher) {
            (Self::Integer(low), Self::Integer(high)) => high.abs_diff(*low) as f64,
            (Self::Float(low), Self::Float(high)) => high.get() / 2.0 - low.get() / 2.0,
            (Self::Bytes(low), Self::Bytes(high)) => {
                // Strings are fractions in base 256, in a unit that leaves room for a long common prefix.
                let common = low.iter().zip(high).take_while(|(low, high)| low == high).count();
                let digits = |bytes: &[u8]| {
                    u128::from_be_bytes(std::array::from_fn(|at| bytes.get(common + at).copied().unwrap_or(0)))
                };
                digits(high).abs_diff(digits(low)) as f64 * 256f64.powi(100 - common.min(220) as i32)
            }
            _ => 0.0,
        }
    }
}
