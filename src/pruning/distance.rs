//! How far apart two values lie.

use super::Ordinal;
use crate::model::text;

impl Ordinal {
    /// How far up `higher` lies, in a unit that depends on the type. It is 0 from or to an infinity or NaN.
    pub fn distance_to(&self, higher: &Self) -> f64 {
        match (self, higher) {
            (Self::Integer(low), Self::Integer(high)) => high.abs_diff(*low) as f64,
            (Self::Wide(low), Self::Wide(high)) => high.abs_diff(*low) as f64,
            // Halves cannot overflow.
            (Self::Float(low), Self::Float(high))
                if low.get().is_finite() && high.get().is_finite() =>
            {
                high.get() / 2.0 - low.get() / 2.0
            }
            // Each shared byte makes a difference 256 times smaller. The unit leaves room for 220 of them.
            (Self::Text(low), Self::Text(high)) if low < high => {
                text::distance(low, high, high)
                    * 256f64.powi(100 - text::shared_len(low, high).min(220) as i32)
            }
            _ => 0.0,
        }
    }
}
