//! The points, lines and rings of a geometry, checked and copied out of its WKB.

use std::ops::Range;

use super::Bbox;
use super::edge::{Point, flush};
use super::wkb::{self, GeometryError, Path, Visitor};

/// Eurasia's shore, drawn to a kilometre, has 35,000. An outline of this many takes under a second.
pub const MAX_VERTICES: usize = 10_000_000;
/// Products of two coordinates must not overflow.
pub const MAX_COORDINATE: f64 = 1e100;

/// Why a geometry cannot be covered.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error(transparent)]
    Wkb(#[from] GeometryError),
    #[error(
        "the geometry has the vertex ({0:?} {1:?}); pass coordinates from -1e100 to 1e100, and no NaN"
    )]
    Vertex(f64, f64),
    #[error(
        "the geometry has more than the limit of {MAX_VERTICES} vertices; simplify it and add a margin"
    )]
    TooManyVertices,
    #[error("margin is {0:?}; pass a distance from 0 to 1e100")]
    Margin(f64),
    #[error(
        "the geometry reaches from ({:?} {:?}) to ({:?} {:?}), which is off the globe; pass degrees, with the \
         longitude as x and the latitude as y",
        .0.xmin, .0.ymin, .0.xmax, .0.ymax
    )]
    OffTheGlobe(Bbox),
}

/// Refuses a margin that is negative, NaN or huge.
pub fn check_margin(margin: f64) -> Result<(), PathError> {
    if (0.0..=MAX_COORDINATE).contains(&margin) {
        Ok(())
    } else {
        Err(PathError::Margin(margin))
    }
}

/// Everything within a margin of a geometry.
pub struct Paths {
    pub(super) vertices: Vec<Point>,
    /// Each path's kind and vertices. A ring is closed; a shell runs anticlockwise, and a hole clockwise.
    pub(super) paths: Vec<(Path, Range<usize>)>,
    pub(super) margin: f64,
    /// Without the margin.
    pub(super) bbox: Bbox,
    /// How far the paths travel along x and along y.
    pub(super) travel: [f64; 2],
    /// The vertices in the WKB.
    count: usize,
    bad_vertex: Option<Point>,
}

impl Paths {
    /// Refuses damaged WKB, coordinates that are NaN or huge, and too many vertices.
    pub fn read(wkb: &[u8], margin: f64) -> Result<Self, PathError> {
        check_margin(margin)?;
        let (vertices, paths) = (Vec::new(), Vec::new());
        let mut read = Self {
            vertices,
            paths,
            margin,
            bbox: Bbox::EMPTY,
            travel: [0.0; 2],
            count: 0,
            bad_vertex: None,
        };
        wkb::walk(wkb, &mut read)?;
        match read.bad_vertex {
            Some([x, y]) => Err(PathError::Vertex(x, y)),
            None if read.count > MAX_VERTICES => Err(PathError::TooManyVertices),
            None => Ok(Self {
                bbox: wkb::outline(wkb)?.bbox().unwrap_or(Bbox::EMPTY),
                ..read
            }),
        }
    }

    /// Takes x for longitude and y for latitude, and gives the paths with the latitude first. What reaches past
    /// 180 degrees comes round on the other side.
    pub fn on_the_globe(mut self) -> Result<Self, PathError> {
        // Published outlines of Antarctica pass the pole by a rounding error.
        const POLE: f64 = 90.000_001;
        let Bbox {
            xmin,
            ymin,
            xmax,
            ymax,
        } = self.bbox;
        if xmin < -360.0 || xmax > 360.0 || ymin < -POLE || ymax > POLE {
            return Err(PathError::OffTheGlobe(self.bbox));
        }
        let (vertices, paths) = (self.vertices.len(), self.paths.len());
        for (passes, turn) in [
            (xmin - self.margin < -180.0, 360.0),
            (xmax + self.margin > 180.0, -360.0),
        ] {
            if passes {
                let offset = self.vertices.len();
                self.vertices.extend_from_within(..vertices);
                self.vertices[offset..]
                    .iter_mut()
                    .for_each(|[x, _]| *x += turn);
                self.paths.extend_from_within(..paths);
                self.paths
                    .iter_mut()
                    .rev()
                    .take(paths)
                    .for_each(|(_, at)| *at = at.start + offset..at.end + offset);
                self.bbox.extend(Bbox {
                    xmin: xmin + turn,
                    ymin,
                    xmax: xmax + turn,
                    ymax,
                });
            }
        }
        // The mirror image turns every ring the other way, so holes still cancel their shells.
        self.vertices.iter_mut().for_each(|vertex| vertex.reverse());
        self.travel.reverse();
        self.bbox = Bbox {
            xmin: ymin,
            ymin: self.bbox.xmin,
            xmax: ymax,
            ymax: self.bbox.xmax,
        };
        Ok(self)
    }
}

impl Visitor for Paths {
    fn path<const VERTEX_BYTES: usize>(&mut self, path: Path, stored: &[[u8; VERTEX_BYTES]]) {
        self.count += stored.len();
        // POINT EMPTY is stored as NaN, NaN.
        let is_empty = stored
            .first()
            .is_none_or(|first| path == Path::Point && wkb::xy(first).iter().all(|v| v.is_nan()));
        if self.count > MAX_VERTICES || is_empty && path != Path::Shell {
            return;
        }
        let start = self.vertices.len();
        self.vertices.reserve(stored.len() + 1);
        self.vertices
            .extend(stored.iter().map(|vertex| wkb::xy(vertex).map(flush)));
        let is_good = |[x, y]: &Point| (x.abs() <= MAX_COORDINATE) & (y.abs() <= MAX_COORDINATE);
        self.bad_vertex = self.bad_vertex.or(self.vertices[start..]
            .iter()
            .copied()
            .find(|vertex| !is_good(vertex)));

        if let Some(&first) = self.vertices.get(start) {
            // This closes a ring that was left open, and makes a lone vertex an edge of no length.
            let is_ring = matches!(path, Path::Shell | Path::Hole);
            if stored.len() == 1 || is_ring && self.vertices.last() != Some(&first) {
                self.vertices.push(first);
            }
            let mut twice_area = 0.0;
            for &[[x0, y0], [x1, y1]] in self.vertices[start..].array_windows() {
                self.travel = [
                    self.travel[0] + (x1 - x0).abs(),
                    self.travel[1] + (y1 - y0).abs(),
                ];
                twice_area += ((x0 - first[0]) + (x1 - first[0])) * (y1 - y0);
            }
            if is_ring && (twice_area < 0.0) == (path == Path::Shell) {
                self.vertices[start..].reverse();
            }
        }
        self.paths.push((path, start..self.vertices.len()));
    }
}
