//! The places within a distance of a centre, in degrees of latitude and longitude.
//!
//! With hav(x) = sin²(x / 2), a place lies within the angle r of the centre if
//!
//! ```text
//! hav(lon - lon0) <= (hav(r) - hav(lat - lat0)) / (cos(lat0) cos(lat))
//! ```
//!
//! The right side is the circle's *width* at that latitude. The two sides depend on one axis each, so a rectangle is
//! tested by comparing the extremes of the left over its longitudes with those of the right over its latitudes.

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, PI};

use super::{greater, lesser};
use crate::curve::cover::{Area, Interval, Quarters, Rect, Relation};

/// WGS 84's semi-major axis in metres, and its squared eccentricity.
const EQUATOR_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_141_317e-3;
/// Just below the radii that libraries take for a spherical Earth, such as 6,370,986 and 6,371,009 metres.
const SPHERE_RADIUS: f64 = 6_370_000.0;
/// Allows for rounding, as an angle of 6 µm and as a share of hav(r).
const SLACK: f64 = 1e-12;
/// Below this angle, four terms of the series of sine and cosine are off by far less than the slack.
const SMALL_ANGLE: f64 = 0.05;

/// A radius that no circle has.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("metres is {0:?}; pass a distance of 0 or more")]
pub struct BadDistance(f64);

/// A cap of the globe, as an [`Area`] whose first axis is the latitude.
pub struct Circle {
    lat: f64,
    lon: f64,
    sin_lat: f64,
    cos_lat: f64,
    /// hav(r).
    limit: f64,
    /// The greatest difference of latitude and of longitude from the centre.
    reach: [f64; 2],
    /// The one latitude at which the width turns, with that width. A circle round just one pole has none.
    turn: Option<(f64, f64)>,
}

impl Circle {
    /// Holds every place within `metres` of the centre, on the sphere and on the WGS 84 ellipsoid.
    pub fn new(lat: f64, lon: f64, metres: f64) -> Result<Self, BadDistance> {
        if metres.is_nan() || metres < 0.0 {
            return Err(BadDistance(metres));
        }
        let radius = (metres / least_radius(lat, metres) + SLACK).min(PI);
        let ((sin_lat, cos_lat), (sin_radius, cos_radius)) =
            (lat.to_radians().sin_cos(), radius.sin_cos());
        let limit = (radius / 2.0).sin().powi(2) * (1.0 + SLACK);
        let mut circle = Self {
            lat,
            lon,
            sin_lat,
            cos_lat,
            limit,
            reach: [radius.to_degrees(), 180.0],
            turn: None,
        };
        if cos_lat > sin_radius {
            // The turn is where a meridian touches the circle: sin(turn) = sin(lat0) / cos(r).
            let adjacent = ((cos_lat - sin_radius) * (cos_lat + sin_radius)).sqrt();
            let turn = (sin_lat * cos_radius.signum()).atan2(adjacent).to_degrees();
            circle.turn = Some((turn, circle.widths_at([turn])[0]));
            if radius < FRAC_PI_2 {
                circle.reach[1] = sin_radius.atan2(adjacent).to_degrees();
            }
        }
        Ok(circle)
    }

    /// Negative at a latitude that the circle does not reach, and 1 or more where it holds every longitude.
    #[inline(always)]
    fn widths_at<const N: usize>(&self, lats: [f64; N]) -> [f64; N] {
        let (sines, cosines) =
            sin_cos(lats.map(|lat| (lesser(greater(lat, -90.0), 90.0) - self.lat) * (PI / 360.0)));
        from_fn(|at| {
            let (sin, cos) = (sines[at], cosines[at]);
            let cos_lat = self.cos_lat * (1.0 - 2.0 * sin * sin) - self.sin_lat * (2.0 * sin * cos);
            (self.limit - sin * sin) / greater(self.cos_lat * cos_lat, f64::MIN_POSITIVE)
        })
    }

    /// The least and greatest width in each interval of latitudes.
    #[inline(always)]
    fn widths(&self, lats @ [[a, b], [c, d]]: [Interval; 2]) -> [Interval; 2] {
        let widths = self.widths_at([a, b, c, d]);
        let extremes = |half: usize| {
            let ([south, north], a, b) = (lats[half], widths[2 * half], widths[2 * half + 1]);
            match self.turn {
                Some((lat, turn)) if (south <= lat) & (lat <= north) => {
                    [lesser(lesser(a, b), turn), greater(greater(a, b), turn)]
                }
                _ => [lesser(a, b), greater(a, b)],
            }
        };
        [extremes(0), extremes(1)]
    }

    /// The least and greatest hav(lon - lon0) in each interval of longitudes.
    #[inline(always)]
    fn offsets(&self, [[a, b], [c, d]]: [Interval; 2]) -> [Interval; 2] {
        let degrees = [a, b, c, d].map(|lon| lesser(greater(lon, -180.0), 180.0) - self.lon);
        let (sines, _) = sin_cos(
            degrees.map(|degrees| lesser(degrees.abs(), 360.0 - degrees.abs()) * (PI / 360.0)),
        );
        let extremes = |half: usize| {
            let holds =
                |angle: f64| (degrees[2 * half] <= angle) & (angle <= degrees[2 * half + 1]);
            let (a, b) = (sines[2 * half].powi(2), sines[2 * half + 1].powi(2));
            let opposite = 180f64.copysign(-self.lon);
            [
                if holds(0.0) { 0.0 } else { lesser(a, b) },
                if holds(opposite) { 1.0 } else { greater(a, b) },
            ]
        };
        [extremes(0), extremes(1)]
    }
}

impl Area for Circle {
    type Focus = ();

    fn bounds(&self) -> Option<Rect> {
        let [lats, lons] = [(self.lat, self.reach[0]), (self.lon, self.reach[1])]
            .map(|(at, by)| [at - by, at + by]);
        Some([
            lats,
            if lons[0] <= -180.0 || lons[1] >= 180.0 {
                [-180.0, 180.0]
            } else {
                lons
            },
        ])
    }

    fn border(&self) -> [f64; 2] {
        self.reach.map(|reach| 4.0 * reach)
    }

    fn start(&mut self, _: [f64; 2]) {}

    #[inline(always)]
    fn relate(&mut self, (): (), &[lats, lons]: &Quarters) -> Relation<()> {
        let (widths, offsets) = (self.widths(lats), self.offsets(lons));
        let (mut met, mut inside) = (0, 0);
        for quarter in 0..4 {
            let ([narrowest, widest], [nearest, farthest]) =
                (widths[quarter / 2], offsets[quarter % 2]);
            met |= u32::from(nearest <= widest) << quarter;
            inside |= u32::from(farthest <= narrowest) << quarter;
        }
        Relation {
            met,
            inside,
            foci: [(); 4],
        }
    }
}

/// The radius of a sphere on which no path within the circle is longer than on the ellipsoid or the usual spheres.
///
/// The ellipsoid curves most along a meridian, and the more so the nearer the equator.
fn least_radius(lat: f64, metres: f64) -> f64 {
    let at_equator = EQUATOR_RADIUS * (1.0 - ECCENTRICITY_SQUARED);
    let nearest = (lat.abs().to_radians() - metres / at_equator).max(0.0);
    let flattened = 1.0 - ECCENTRICITY_SQUARED * nearest.sin().powi(2);
    (at_equator / (flattened * flattened.sqrt())).min(SPHERE_RADIUS)
}

/// Most circles are small, and the library's functions would take most of their time.
#[inline(always)]
fn sin_cos<const N: usize>(angles: [f64; N]) -> ([f64; N], [f64; N]) {
    if !angles
        .iter()
        .fold(true, |small, angle| small & (angle.abs() <= SMALL_ANGLE))
    {
        return (angles.map(f64::sin), angles.map(f64::cos));
    }
    let sin = |x: f64| {
        x + x * (x * x) * (-1.0 / 6.0 + (x * x) * (1.0 / 120.0 - (x * x) * (1.0 / 5040.0)))
    };
    let cos = |x: f64| 1.0 + (x * x) * (-0.5 + (x * x) * (1.0 / 24.0 - (x * x) * (1.0 / 720.0)));
    (angles.map(sin), angles.map(cos))
}
