//! Looks up the position of a string once for all rows of a batch that point at it.
//!
//! Parquet and DuckDB's tables store a column with few strings as a dictionary, and a scan hands it on as one. Rows with
//! the same string then have it at the same address, which is much quicker to compare than the string.

use std::borrow::Cow;

use crate::model::Scale;
use crate::pruning::{Data, Position, Values};

/// Addresses are remembered in a table with two to the power of this many slots.
const SLOT_BITS: u32 = 10;
/// If no two of this many first rows share an address, the column is not worth going on with.
const TRIED_ROWS: usize = 128;

/// As [`Scale::positions_of`].
pub fn positions_of(scale: &Scale, values: &Values) -> Vec<Position> {
    let Data::Text(texts) = &values.data else {
        return scale.positions_of(values);
    };
    let Some((distinct, mut indices)) = by_address(texts) else {
        return scale.positions_of(values);
    };
    let positions = scale.positions_of(&Values::new(distinct, []));
    for (slot, &is_null) in indices.iter_mut().zip(&values.nulls) {
        *slot = if is_null {
            scale.null_position
        } else {
            positions[*slot as usize]
        };
    }
    indices
}

/// The strings with few repeats left, and the index of each row's among them. `None` if they do not repeat.
fn by_address<'a>(texts: &'a [Cow<[u8]>]) -> Option<(Data<'a>, Vec<u32>)> {
    let (mut slots, mut distinct) = ([(std::ptr::null(), 0, 0); 1 << SLOT_BITS], Vec::new());
    let mut indices = vec![0; texts.len()];
    for (row, (text, index)) in texts.iter().zip(&mut indices).enumerate() {
        let hash = (text.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut slots[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        if (slot.0, slot.1) != (text.as_ptr(), text.len()) {
            if row == TRIED_ROWS && distinct.len() == row {
                return None;
            }
            *slot = (text.as_ptr(), text.len(), distinct.len() as u32);
            distinct.push(Cow::Borrowed(&**text));
        }
        *index = slot.2;
    }
    Some((Data::Text(distinct), indices))
}
