//! Numeric constants. Integers and decimals stay exact, as they do in SQL.

use std::fmt;

/// A numeric constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// `digits` over ten to the power of `scale`.
    Exact {
        digits: i128,
        scale: u32,
    },
    Double(f64),
}

impl Number {
    /// A literal, which is a DOUBLE if it has an exponent or too many digits.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('_', "");
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        match format!("{whole}{fraction}").parse() {
            Ok(digits) if fraction.len() <= 38 => Some(Self::Exact {
                digits,
                scale: fraction.len() as u32,
            }),
            _ => text.parse().ok().map(Self::Double),
        }
    }

    /// A whole number.
    pub fn integer(digits: i128) -> Self {
        Self::Exact { digits, scale: 0 }
    }

    /// The value, if it is written as an integer and is of moderate size.
    pub fn as_integer(self) -> Option<i32> {
        if let Self::Exact { digits, scale: 0 } = self {
            digits.try_into().ok()
        } else {
            None
        }
    }

    /// The nearest DOUBLE.
    pub fn as_double(self) -> f64 {
        match self {
            Self::Exact { .. } => self.to_string().parse().unwrap_or(f64::NAN),
            Self::Double(value) => value,
        }
    }

    /// The digits of the greatest number of this scale that is not above this one, and whether the two are equal.
    pub fn floor(self, to_scale: u32) -> Option<(i128, bool)> {
        let exact = if let Self::Double(value) = self {
            Self::parse(&value.to_string())?
        } else {
            self
        };
        let Self::Exact { digits, scale } = exact else {
            return None;
        };
        let factor = 10i128.checked_pow(scale.abs_diff(to_scale))?;
        if scale <= to_scale {
            Some((digits.checked_mul(factor)?, true))
        } else {
            Some((digits.div_euclid(factor), digits % factor == 0))
        }
    }

    /// The result of a cast to an integer or a decimal, which rounds halves away from zero.
    pub fn round(self, scale: u32) -> Option<Self> {
        let sign = Self::integer(if self.as_double() < 0.0 { -1 } else { 1 });
        let half = Self::Exact {
            digits: 5,
            scale: scale + 1,
        };
        let (digits, _) = self.times(sign)?.plus(half)?.floor(scale)?;
        Self::Exact { digits, scale }.times(sign)
    }

    /// `None` on overflow, as for [`Self::times`].
    pub fn plus(self, other: Self) -> Option<Self> {
        let (Self::Exact { scale: a, .. }, Self::Exact { scale: b, .. }) = (self, other) else {
            return Some(Self::Double(self.as_double() + other.as_double()));
        };
        let scale = a.max(b);
        Some(Self::Exact {
            digits: self.floor(scale)?.0.checked_add(other.floor(scale)?.0)?,
            scale,
        })
    }

    /// The product.
    pub fn times(self, other: Self) -> Option<Self> {
        let (
            Self::Exact { digits: a, scale },
            Self::Exact {
                digits: b,
                scale: more,
            },
        ) = (self, other)
        else {
            return Some(Self::Double(self.as_double() * other.as_double()));
        };
        Some(Self::Exact {
            digits: a.checked_mul(b)?,
            scale: Some(scale + more).filter(|&scale| scale <= 38)?,
        })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Double(value) => write!(formatter, "{value:?}"),
            Self::Exact { digits, scale: 0 } => write!(formatter, "{digits}"),
            Self::Exact { digits, scale } => {
                let padded = format!("{:01$}", digits.unsigned_abs(), scale as usize + 1);
                let (whole, fraction) = padded.split_at(padded.len() - scale as usize);
                write!(
                    formatter,
                    "{}{whole}.{fraction}",
                    if digits < 0 { "-" } else { "" }
                )
            }
        }
    }
}
