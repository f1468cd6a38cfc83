//! What some geometries hold: their extent and their types.

use std::collections::BTreeSet;

use parquet::geospatial::bounding_box::BoundingBox;
use parquet::geospatial::statistics::GeospatialStatistics;

use crate::geometry::{Bbox, normalised, outline};
use crate::parquet_io::Stored;

/// By their codes in WKB, from 1.
const TYPE_NAMES: [&str; 7] = [
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
];

/// The statistics of some geometries.
#[derive(Clone)]
pub struct Shapes {
    extent: Bbox,
    /// Their codes in ISO WKB.
    types: BTreeSet<u32>,
    /// Nothing is known if some value is no WKB.
    has_unreadable: bool,
}

impl Default for Shapes {
    fn default() -> Self {
        Self {
            extent: Bbox::EMPTY,
            types: BTreeSet::new(),
            has_unreadable: false,
        }
    }
}

impl Shapes {
    /// Of these values of WKB.
    pub fn of(geometries: &Stored) -> Self {
        let mut shapes = Self::default();
        let mut last_type = 0;
        for wkb in (0..geometries.len()).map(|index| geometries.get(index)) {
            let Some((code, bbox)) = type_and_box(wkb) else {
                return Self {
                    has_unreadable: true,
                    ..shapes
                };
            };
            if code != last_type {
                shapes.types.insert(code);
                last_type = code;
            }
            shapes.extent.extend(bbox.unwrap_or(Bbox::EMPTY));
        }
        shapes
    }

    /// Adds what other geometries hold.
    pub fn extend(&mut self, other: &Self) {
        self.extent.extend(other.extent);
        self.types.extend(&other.types);
        self.has_unreadable |= other.has_unreadable;
    }

    /// `None` if it is not known, or all are empty.
    pub fn extent(&self) -> Option<Bbox> {
        self.extent.non_empty().filter(|_| !self.has_unreadable)
    }

    /// As GeoParquet calls them. None are named if one has M, for which it has no name.
    pub fn type_names(&self) -> BTreeSet<String> {
        let name = |&code: &u32| {
            Some(format!(
                "{}{}",
                TYPE_NAMES[code as usize % 1000 - 1],
                ["", " Z"].get(code as usize / 1000)?
            ))
        };
        self.types
            .iter()
            .map(name)
            .collect::<Option<_>>()
            .filter(|_| !self.has_unreadable)
            .unwrap_or_default()
    }

    /// For a column chunk.
    pub fn to_statistics(&self) -> Option<GeospatialStatistics> {
        let Bbox {
            xmin,
            ymin,
            xmax,
            ymax,
        } = self.extent()?;
        let types = self.types.iter().map(|&code| code as i32).collect();
        Some(GeospatialStatistics::new(
            Some(BoundingBox::new(xmin, xmax, ymin, ymax)),
            Some(types),
        ))
    }
}

/// The code in ISO WKB and the box of a geometry in any form of WKB; `None` if it is none.
#[inline]
pub fn type_and_box(wkb: &[u8]) -> Option<(u32, Option<Bbox>)> {
    let read = |wkb: &[u8]| {
        Some((
            u32::from_le_bytes(*wkb.get(1..)?.first_chunk()?),
            outline(wkb).ok()?.bbox(),
        ))
    };
    read(wkb).or_else(|| read(&normalised(wkb)?))
}
