//! Reads the x and y of every vertex.

use fearless_simd::{dispatch, f64x4, prelude::*};

use super::{Bbox, Outline};
use crate::curve::{InstructionSet, prefetch};

/// A byte order and a type code.
const HEADER_BYTES: usize = 5;
/// The x and y that every vertex starts with.
const XY_BYTES: usize = 16;
/// The vertices of one step. Most lines and rings need only one, so their lengths cause no mispredicted branch.
const STEP: usize = 8;
/// A DuckDB table stores values of less than this many bytes back to front, which misleads the CPU's own prefetcher.
const STORED_BACKWARDS: usize = 4096;

/// Why some bytes are not read as a geometry.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum GeometryError {
    #[error(
        "a geometry has the header {0:02x?}, which is not little-endian ISO WKB; read it with st_geomfromwkb"
    )]
    Header([u8; HEADER_BYTES]),
    #[error("a geometry ends {0} bytes too soon; read it with st_geomfromwkb")]
    Truncated(usize),
}

/// For a loop that has chosen its instruction set.
#[inline(always)]
pub fn outline_with<S: Simd>(simd: S, wkb: &[u8]) -> Result<Outline, GeometryError> {
    match point(wkb) {
        Some(point) => Ok(point),
        None => bbox(simd, wkb).map(Outline::Other),
    }
}

/// For points, or a single geometry: anything else costs a call, and a choice of instruction set.
#[inline(always)]
pub fn outline(wkb: &[u8]) -> Result<Outline, GeometryError> {
    #[cold]
    fn read(wkb: &[u8]) -> Result<Bbox, GeometryError> {
        dispatch!(InstructionSet::current().level(), simd => bbox(simd, wkb))
    }
    match point(wkb) {
        Some(point) => Ok(point),
        None => read(wkb).map(Outline::Other),
    }
}

/// The x and y of a point that has no Z or M.
#[inline(always)]
pub fn plain_point(wkb: &[u8]) -> Option<[f64; 2]> {
    let (header, vertex) = wkb.split_first_chunk::<HEADER_BYTES>()?;
    let vertex: &[u8; XY_BYTES] = vertex.try_into().ok()?;
    (*header == [1, 1, 0, 0, 0]).then(|| xy(vertex))
}

/// The outline of a point of any kind.
#[inline(always)]
pub fn point(wkb: &[u8]) -> Option<Outline> {
    let (&[order, code @ ..], rest) = wkb.split_first_chunk::<HEADER_BYTES>()?;
    let is_point = order == 1 && matches!(u32::from_le_bytes(code), 1 | 1001 | 2001 | 3001);
    let [x, y] = xy(rest.first_chunk::<XY_BYTES>().filter(|_| is_point)?);
    Some(Outline::Point(x, y))
}

/// The x and y of a vertex, without its Z and M.
#[inline(always)]
pub(super) fn xy<const VERTEX_BYTES: usize>(vertex: &[u8; VERTEX_BYTES]) -> [f64; 2] {
    let numbers = vertex.as_chunks().0;
    [
        f64::from_le_bytes(numbers[0]),
        f64::from_le_bytes(numbers[1]),
    ]
}

#[inline(always)]
fn bbox<S: Simd>(simd: S, wkb: &[u8]) -> Result<Bbox, GeometryError> {
    let mut extremes = Extremes::new(simd, wkb.len());
    walk(wkb, &mut extremes)?;
    Ok(extremes.bbox())
}

/// What a run of vertices stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Path {
    Point,
    Line,
    /// The first ring of a polygon.
    Shell,
    /// A later ring of the polygon whose shell came last.
    Hole,
}

/// Receives the paths of a geometry, with each vertex as its stored bytes.
pub(super) trait Visitor {
    fn path<const VERTEX_BYTES: usize>(&mut self, path: Path, vertices: &[[u8; VERTEX_BYTES]]);
}

/// Shows every point, line and ring to the visitor, in their stored order.
#[inline(always)]
pub(super) fn walk(wkb: &[u8], visitor: &mut impl Visitor) -> Result<(), GeometryError> {
    // Most geometries are a plain line or a polygon of one ring, which need none of the loops.
    let single = |start: &[u8], path| wkb.strip_prefix(start).map(|unread| (unread, path));
    match single(&[1, 2, 0, 0, 0], Path::Line)
        .or_else(|| single(&[1, 3, 0, 0, 0, 1, 0, 0, 0], Path::Shell))
    {
        Some((unread, path)) => Reader { unread, visitor }.path::<XY_BYTES>(path),
        None => Reader {
            unread: wkb,
            visitor,
        }
        .members(),
    }
}

struct Reader<'a, V> {
    unread: &'a [u8],
    visitor: &'a mut V,
}

impl<'a, V: Visitor> Reader<'a, V> {
    /// The members of a collection follow its header, so one flat pass reads any depth of nesting.
    #[inline(always)]
    fn members(&mut self) -> Result<(), GeometryError> {
        let mut members = 1u64;
        while members > 0 {
            members -= 1;
            let header @ [order, code @ ..] = self.array::<HEADER_BYTES>()?;
            // The thousands of the code are 1 for Z, 2 for M and 3 for both.
            members += match (order, u32::from_le_bytes(code)) {
                (1, kind @ 1..=7) => self.member::<XY_BYTES>(kind)?,
                (1, code @ (1001..=1007 | 2001..=2007)) => {
                    self.member::<{ XY_BYTES + 8 }>(code % 1000)?
                }
                (1, code @ 3001..=3007) => self.member::<{ XY_BYTES + 16 }>(code % 1000)?,
                _ => return Err(GeometryError::Header(header)),
            };
        }
        Ok(())
    }

    /// Reads what follows a header, and gives the number of members that follow that.
    #[inline(always)]
    fn member<const VERTEX_BYTES: usize>(&mut self, kind: u32) -> Result<u64, GeometryError> {
        const POINT: u32 = 1;
        const LINE: u32 = 2;
        const POLYGON: u32 = 3;
        match kind {
            POINT => self.vertices::<VERTEX_BYTES>(Path::Point, 1)?,
            LINE | POLYGON => {
                let (paths, first) = if kind == LINE {
                    (1, Path::Line)
                } else {
                    (self.count()?, Path::Shell)
                };
                for index in 0..paths {
                    self.path::<VERTEX_BYTES>(if index == 0 { first } else { Path::Hole })?;
                }
            }
            _ => return Ok(self.count()?.into()),
        }
        Ok(0)
    }

    #[inline(always)]
    fn path<const VERTEX_BYTES: usize>(&mut self, path: Path) -> Result<(), GeometryError> {
        let count = self.count()?;
        self.vertices::<VERTEX_BYTES>(path, count)
    }

    #[inline(always)]
    fn vertices<const VERTEX_BYTES: usize>(
        &mut self,
        path: Path,
        count: u32,
    ) -> Result<(), GeometryError> {
        let bytes = self.take((count as usize).saturating_mul(VERTEX_BYTES))?;
        self.visitor.path(path, bytes.as_chunks::<VERTEX_BYTES>().0);
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Result<&'a [u8], GeometryError> {
        self.unread
            .split_off(..len)
            .ok_or_else(|| GeometryError::Truncated(len - self.unread.len()))
    }

    #[inline(always)]
    fn array<const LEN: usize>(&mut self) -> Result<[u8; LEN], GeometryError> {
        Ok(self.take(LEN)?.as_chunks().0[0])
    }

    #[inline(always)]
    fn count(&mut self) -> Result<u32, GeometryError> {
        self.array().map(u32::from_le_bytes)
    }
}

/// The least and greatest x and y seen so far.
struct Extremes<S: Simd> {
    /// From a vertex to memory that will soon be read, in bytes.
    upcoming: isize,
    /// Two running boxes side by side: x, y, x, y.
    least: f64x4<S>,
    most: f64x4<S>,
}

impl<S: Simd> Extremes<S> {
    #[inline(always)]
    fn new(simd: S, wkb_len: usize) -> Self {
        let upcoming = if wkb_len < STORED_BACKWARDS {
            -8192
        } else {
            2048
        };
        Self {
            upcoming,
            least: f64x4::splat(simd, f64::INFINITY),
            most: f64x4::splat(simd, f64::NEG_INFINITY),
        }
    }

    #[inline(always)]
    fn bbox(self) -> Bbox {
        let ((least, other_least), (most, other_most)) = (self.least.split(), self.most.split());
        let ([xmin, ymin], [xmax, ymax]) =
            (least.min(other_least).into(), most.max(other_most).into());
        Bbox {
            xmin,
            ymin,
            xmax,
            ymax,
        }
    }

    /// Passes over NaN.
    #[inline(always)]
    fn add<const VERTEX_BYTES: usize>(
        &mut self,
        first: &[u8; VERTEX_BYTES],
        second: &[u8; VERTEX_BYTES],
    ) {
        let ([x0, y0], [x1, y1]) = (xy(first), xy(second));
        let pair = f64x4::simd_from(self.least.simd, [x0, y0, x1, y1]);
        (self.least, self.most) = if cfg!(target_arch = "x86_64") {
            // Given a NaN, these instructions keep their second operand.
            (pair.min(self.least), pair.max(self.most))
        } else {
            (
                pair.simd_lt(self.least).select(pair, self.least),
                pair.simd_gt(self.most).select(pair, self.most),
            )
        };
    }
}

impl<S: Simd> Visitor for Extremes<S> {
    #[inline(always)]
    fn path<const VERTEX_BYTES: usize>(&mut self, _: Path, mut vertices: &[[u8; VERTEX_BYTES]]) {
        while vertices.len() > STEP {
            let upcoming = vertices
                .as_ptr()
                .cast::<u8>()
                .wrapping_offset(self.upcoming);
            prefetch(self.least.simd, upcoming, STEP * VERTEX_BYTES);
            for at in (0..STEP).step_by(2) {
                self.add(&vertices[at], &vertices[at + 1]);
            }
            vertices = &vertices[STEP..];
        }
        match vertices {
            [] => {}
            [only] => self.add(only, only),
            // Taking a vertex again does no harm.
            _ => {
                for at in (0..STEP).step_by(2) {
                    let at = at.min(vertices.len() - 2);
                    self.add(&vertices[at], &vertices[at + 1]);
                }
            }
        }
    }
}
