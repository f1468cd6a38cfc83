//! The unsigned integers that hold cells and keys.

use std::fmt::Debug;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// The size of a word; the discriminant is its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    U8 = 1,
    U16 = 2,
    U32 = 4,
    U64 = 8,
    U128 = 16,
}

impl Width {
    /// The narrowest word of at least `bits` bits, up to 128.
    pub const fn holding(bits: u32) -> Self {
        match bits {
            0..=8 => Self::U8,
            9..=16 => Self::U16,
            17..=32 => Self::U32,
            33..=64 => Self::U64,
            _ => Self::U128,
        }
    }

    /// Its size in bytes.
    pub const fn bytes(self) -> usize {
        self as usize
    }

    /// Its size in bits.
    pub const fn bits(self) -> u32 {
        self as u32 * 8
    }
}

/// An unsigned integer of one of those widths.
pub trait Word:
    bytemuck::Pod
    + Debug
    + Default
    + Ord
    + Send
    + Sync
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    const WIDTH: Width;

    /// The low bits of `value`.
    fn from_low_bits(value: u128) -> Self;

    fn to_u128(self) -> u128;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const WIDTH: Width = Width::holding(<$word>::BITS);

            #[inline(always)]
            fn from_low_bits(value: u128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_u128(self) -> u128 {
                self.into()
            }
        }
    )*};
}
words!(u8, u16, u32, u64, u128);

/// Evaluates `$body` with `$word` naming the unsigned integer of a [`Width`] known only at run time.
#[macro_export]
macro_rules! with_word {
    ($width:expr, $word:ident => $body:expr) => {
        $crate::with_word!(@arms $width, $word, $body, U8 u8, U16 u16, U32 u32, U64 u64, U128 u128)
    };
    (@arms $width:expr, $word:ident, $body:expr, $($variant:ident $integer:ty),*) => {
        match $width {
            $($crate::curve::Width::$variant => {
                type $word = $integer;
                $body
            })*
        }
    };
}
