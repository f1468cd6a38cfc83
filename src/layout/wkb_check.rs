//! Catches geometries that were named as plain bytes.

use crate::bail;
use crate::error::Result;
use crate::pruning::{AxisType, Data, Values};

/// Refuses a BLOB column whose sampled values are geometries: their bytes start with the least significant of x.
pub fn check_not_wkb(axis_type: &AxisType, sample: &Values) -> Result<()> {
    let (Data::Text(blobs), "BLOB") = (&sample.data, &*axis_type.name) else {
        return Ok(());
    };
    let mut present = blobs
        .iter()
        .zip(&sample.nulls)
        .filter(|(_, is_null)| !**is_null)
        .peekable();
    if present.peek().is_some() && present.all(|(blob, _)| starts_as_wkb(blob)) {
        bail!(
            "a BLOB column holds WKB, whose bytes do not sort by place; make it a GEOMETRY with st_geomfromwkb"
        );
    }
    Ok(())
}

/// A byte order, a kind of geometry with or without Z, M and the flags of extended WKB, and room for a point or a count.
fn starts_as_wkb(blob: &[u8]) -> bool {
    let (code, rest) = match *blob {
        [0, a, b, c, d, ref rest @ ..] => (u32::from_be_bytes([a, b, c, d]), rest.len()),
        [1, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest.len()),
        _ => return false,
    };
    let code = code & 0x1fff_ffff;
    code < 4000 && matches!((code % 1000, rest), (1, 16..) | (2..=7, 4..))
}
