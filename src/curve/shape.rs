//! Which curve, and over how many cells.

use super::Width;

/// The most axes of a point.
pub const MAX_DIMS: usize = 16;
const MAX_CELL_BITS: i128 = 64;
const MAX_KEY_BITS: i128 = 128;

/// The order in which cells are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    Hilbert,
    Morton,
}

impl Curve {
    /// Every function is registered for each of these.
    pub const ALL: [Self; 2] = [Self::Hilbert, Self::Morton];

    /// The prefix of the curve's SQL functions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hilbert => "hilbert",
            Self::Morton => "morton",
        }
    }

    /// The name as prose spells it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Hilbert => "Hilbert",
            Self::Morton => "Morton",
        }
    }
}

/// Why there is no key for a shape.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    #[error("a point has {0} dimensions; pass 1 to {MAX_DIMS}")]
    Dims(usize),
    #[error("bits is {0}; pass 1 to {MAX_CELL_BITS}")]
    Bits(i128),
    #[error(
        "{dims} dimensions of {bits} bits pass the limit of {MAX_KEY_BITS} bits a key; use at most {} bits each",
        MAX_KEY_BITS as usize / dims
    )]
    KeyTooWide { dims: usize, bits: u32 },
}

/// `dims` cells of `bits` bits that fit one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    dims: usize,
    bits: u32,
}

impl Shape {
    /// Refuses a shape whose key would not fit.
    pub fn new(dims: usize, bits: impl Into<i128>) -> Result<Self, ShapeError> {
        let bits = bits.into();
        if !(1..=MAX_DIMS).contains(&dims) {
            Err(ShapeError::Dims(dims))
        } else if !(1..=MAX_CELL_BITS).contains(&bits) {
            Err(ShapeError::Bits(bits))
        } else if dims as i128 * bits > MAX_KEY_BITS {
            Err(ShapeError::KeyTooWide {
                dims,
                bits: bits as u32,
            })
        } else {
            Ok(Self {
                dims,
                bits: bits as u32,
            })
        }
    }

    /// Every shape there is.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=MAX_DIMS).flat_map(|dims| (1..).map_while(move |bits| Self::new(dims, bits).ok()))
    }

    /// The number of axes.
    pub fn dims(self) -> usize {
        self.dims
    }

    /// The bits of each axis.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The bits of all axes together.
    pub fn key_bits(self) -> u32 {
        self.dims as u32 * self.bits
    }

    /// The last cell of an axis.
    pub fn max_cell(self) -> u64 {
        u64::MAX >> (u64::BITS - self.bits)
    }

    /// The last key on the curve.
    pub fn max_key(self) -> u128 {
        u128::MAX >> (u128::BITS - self.key_bits())
    }

    /// The narrowest word that holds a cell.
    pub fn cell_width(self) -> Width {
        Width::holding(self.bits)
    }

    /// The narrowest word that holds a key.
    pub fn key_width(self) -> Width {
        Width::holding(self.key_bits())
    }
}
