//! The bounding box of a geometry in the form that DuckDB stores: little-endian ISO WKB.

/// A byte order and a type code.
const HEADER_BYTES: usize = 5;
/// The x and y that every vertex starts with.
const XY_BYTES: usize = 16;
/// Independent running boxes, so that a long line is not held up by the latency of one.
const LANES: usize = 4;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum GeometryError {
    #[error("a geometry has the header {0:02x?}, which is not little-endian ISO WKB; read it with st_geomfromwkb")]
    Header([u8; HEADER_BYTES]),
    #[error("a geometry ends {0} bytes too soon; read it with st_geomfromwkb")]
    Truncated(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bbox {
    pub xmin: f64,
    pub ymin: f64,
    pub xmax: f64,
    pub ymax: f64,
}

impl Bbox {
    /// Holds nothing, and adds nothing to a union.
    pub const EMPTY: Self =
        Self { xmin: f64::INFINITY, ymin: f64::INFINITY, xmax: f64::NEG_INFINITY, ymax: f64::NEG_INFINITY };

    #[inline(always)]
    fn of_vertex(xy: &[u8; XY_BYTES]) -> Self {
        let [x, y] = bytemuck::cast::<_, [[u8; 8]; 2]>(*xy).map(f64::from_le_bytes);
        Self { xmin: x, ymin: y, xmax: x, ymax: y }
    }

    /// Passes over a NaN in `other`. Each comparison is one instruction, which `f64::min` is not.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        let least = |kept: f64, new: f64| if new < kept { new } else { kept };
        let most = |kept: f64, new: f64| if new > kept { new } else { kept };
        Self {
            xmin: least(self.xmin, other.xmin),
            ymin: least(self.ymin, other.ymin),
            xmax: most(self.xmax, other.xmax),
            ymax: most(self.ymax, other.ymax),
        }
    }

    /// The box, if it has both an x and a y.
    #[inline(always)]
    pub fn non_empty(self) -> Option<Self> {
        (self.xmin <= self.xmax && self.ymin <= self.ymax).then_some(self)
    }

    /// Never overflows. An axis that is infinite at both ends has its centre at 0, and one that is empty at NaN.
    #[inline(always)]
    pub fn centre(self) -> (f64, f64) {
        let middle = |min: f64, max: f64| match (min + max) / 2.0 {
            middle if middle.is_finite() => middle,
            _ if min > max => f64::NAN,
            _ if min == -max => 0.0,
            _ => min.midpoint(max),
        };
        (middle(self.xmin, self.xmax), middle(self.ymin, self.ymax))
    }
}

/// The box around every x and y that is not NaN; `None` for a geometry that has none, such as an empty one.
#[inline(always)]
pub fn bbox(wkb: &[u8]) -> Result<Option<Bbox>, GeometryError> {
    Ok(if let Some(point) = point(wkb) { point } else { Reader(wkb).bbox()? }.non_empty())
}

/// The centre of [`bbox`], with NaN for an axis on which every coordinate is NaN; `None` if both axes are such.
#[inline(always)]
pub fn centre(wkb: &[u8]) -> Result<Option<(f64, f64)>, GeometryError> {
    let (x, y) = match point(wkb) {
        Some(point) => (point.xmin, point.ymin),
        None => Reader(wkb).bbox()?.centre(),
    };
    Ok((!(x.is_nan() && y.is_nan())).then_some((x, y)))
}

#[inline(always)]
fn point(wkb: &[u8]) -> Option<Bbox> {
    let (&[order, code @ ..], rest) = wkb.split_first_chunk::<HEADER_BYTES>()?;
    let is_point = order == 1 && matches!(u32::from_le_bytes(code), 1 | 1001 | 2001 | 3001);
    rest.first_chunk().filter(|_| is_point).map(Bbox::of_vertex)
}

/// The bytes that are yet to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The members of a collection follow its header, so one flat pass reads any depth of nesting.
    #[inline(never)]
    fn bbox(mut self) -> Result<Bbox, GeometryError> {
        let (mut bbox, mut unread) = (Bbox::EMPTY, 1u64);
        while unread > 0 {
            unread -= 1;
            let header @ [order, code @ ..] = self.array::<HEADER_BYTES>()?;
            let code = u32::from_le_bytes(code);
            let (kind, extras) = (code % 1000, code / 1000);
            match (order, extras, kind) {
                (1, ..=3, 1) => bbox = self.vertices(1, extras, bbox)?,
                (1, ..=3, 2 | 3) => {
                    for _ in 0..if kind == 2 { 1 } else { self.count()? } {
                        let count = self.count()?;
                        bbox = self.vertices(count, extras, bbox)?;
                    }
                }
                (1, ..=3, 4..=7) => unread += u64::from(self.count()?),
                _ => return Err(GeometryError::Header(header)),
            }
        }
        Ok(bbox)
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Result<&'a [u8], GeometryError> {
        self.0.split_off(..len).ok_or_else(|| GeometryError::Truncated(len - self.0.len()))
    }

    #[inline(always)]
    fn array<const LEN: usize>(&mut self) -> Result<[u8; LEN], GeometryError> {
        Ok(self.take(LEN)?.as_chunks().0[0])
    }

    #[inline(always)]
    fn count(&mut self) -> Result<u32, GeometryError> {
        self.array().map(u32::from_le_bytes)
    }

    /// `extras` is 0 for XY, 1 for Z, 2 for M and 3 for both.
    #[inline(always)]
    fn vertices(&mut self, count: u32, extras: u32, bbox: Bbox) -> Result<Bbox, GeometryError> {
        match extras {
            0 => self.extend::<XY_BYTES>(count, bbox),
            1 | 2 => self.extend::<{ XY_BYTES + 8 }>(count, bbox),
            _ => self.extend::<{ XY_BYTES + 16 }>(count, bbox),
        }
    }

    #[inline(always)]
    fn extend<const VERTEX_BYTES: usize>(&mut self, count: u32, bbox: Bbox) -> Result<Bbox, GeometryError> {
        let vertices = self.take((count as usize).saturating_mul(VERTEX_BYTES))?.as_chunks::<VERTEX_BYTES>().0;
        let with = |bbox: Bbox, vertex: &[u8; VERTEX_BYTES]| bbox.union(Bbox::of_vertex(&vertex.as_chunks().0[0]));
        let (blocks, rest) = vertices.as_chunks::<LANES>();
        let mut lanes = [bbox; LANES];
        for block in blocks {
            lanes = std::array::from_fn(|lane| with(lanes[lane], &block[lane]));
        }
        Ok(rest.iter().fold(lanes.into_iter().fold(bbox, Bbox::union), with))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(code: u32, count: usize) -> Vec<u8> {
        [&[1][..], &code.to_le_bytes(), &(count as u32).to_le_bytes()].concat()
    }

    #[test]
    fn lines_of_every_length_and_vertex_size_match_a_plain_scan() {
        let mut random = fastrand::Rng::with_seed(4);
        for (code, dims) in [(2, 2), (1002, 3), (2002, 3), (3002, 4)] {
            for len in 0..40 {
                let mut number = || if random.u8(..4) == 0 { f64::NAN } else { random.f64() - 0.5 };
                let numbers: Vec<f64> = (0..len * dims).map(|_| number()).collect();
                let wkb = [header(code, len), numbers.iter().flat_map(|n| n.to_le_bytes()).collect()].concat();
                let axis = |at| numbers.iter().copied().skip(at).step_by(dims).filter(|n| !n.is_nan());
                let [x, y] = [0, 1].map(|at| axis(at).reduce(f64::min).zip(axis(at).reduce(f64::max)));
                let expected = x.zip(y).map(|((xmin, xmax), (ymin, ymax))| Bbox { xmin, ymin, xmax, ymax });
                assert_eq!(bbox(&wkb), Ok(expected));
                assert_eq!(bbox(&wkb[..wkb.len() - 1]), Err(GeometryError::Truncated(1)));
            }
        }
    }

    #[test]
    fn nesting_needs_no_stack() {
        let point = [&header(1, 0)[..HEADER_BYTES], &3f64.to_le_bytes(), &4f64.to_le_bytes()].concat();
        let wkb = [header(7, 1).repeat(1_000_000), point].concat();
        assert_eq!(bbox(&wkb).unwrap().map(Bbox::centre), Some((3.0, 4.0)));
    }

    #[test]
    fn other_encodings_are_refused() {
        assert_eq!(bbox(&[0, 0, 0, 0, 2, 0, 0, 0, 0]), Err(GeometryError::Header([0, 0, 0, 0, 2])));
        assert_eq!(bbox(&header(8, 0)), Err(GeometryError::Header([1, 8, 0, 0, 0])));
    }

    #[test]
    fn centres_survive_extreme_boxes() {
        let centre = |xmin, xmax| Bbox { xmin, ymin: 0.0, xmax, ymax: 0.0 }.centre().0;
        assert_eq!(centre(f64::MAX, f64::MAX), f64::MAX);
        assert_eq!(centre(5e-324, 5e-324), 5e-324);
        assert_eq!(centre(f64::NEG_INFINITY, f64::INFINITY), 0.0);
        assert_eq!(centre(1.0, f64::INFINITY), f64::INFINITY);
    }
}
