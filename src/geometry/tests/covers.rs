//! Covers of geometries that Shapely cannot judge: invalid ones, ones full of ties, and damaged ones.

use fastrand::Rng;

use super::header;
use crate::curve::cover::tests::collect;
use crate::curve::cover::{Budget, Keyed, Plane};
use crate::curve::{Curve, GridAxis, Shape, reference, shape_key};
use crate::fuzzing::{Tally, generators, mutated};
use crate::geometry::edge::Point;
use crate::geometry::paths::{MAX_VERTICES, PathError};
use crate::geometry::{Figure, Paths};

fn polygon(rings: &[Vec<Point>]) -> Vec<u8> {
    let mut wkb = header(3, rings.len());
    for ring in rings {
        wkb.extend((ring.len() as u32).to_le_bytes());
        wkb.extend(
            ring.as_flattened()
                .iter()
                .flat_map(|number| number.to_le_bytes()),
        );
    }
    wkb
}

/// Rings that cross themselves and each other, and are not closed. Their vertices are corners of cells.
fn tangle(rng: &mut Rng, scale: f64) -> Vec<Vec<Point>> {
    let ring = |rng: &mut Rng| {
        (0..rng.usize(..9))
            .map(|_| [(); 2].map(|()| rng.i32(-2..19) as f64 * scale))
            .collect()
    };
    (0..rng.usize(1..4)).map(|_| ring(rng)).collect()
}

/// Whether the even-odd rule puts a point inside. The points tested make every product exact.
fn is_inside(rings: &[Vec<Point>], [x, y]: Point) -> bool {
    let edges = rings
        .iter()
        .flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
    let crossed = edges.filter(|(a, b)| {
        (a[1] > y) != (b[1] > y)
            && ((b[0] - a[0]) * (y - a[1]) > (x - a[0]) * (b[1] - a[1])) == (b[1] > a[1])
    });
    crossed.count() % 2 == 1
}

fn random_plane(rng: &mut Rng, max: f64) -> Plane {
    let (shape, keyed) = match rng.u8(..4) {
        0 => (shape_key::grid(), Keyed::Shapes),
        _ => (
            Shape::new(2, [2, 4, 5, 13, 32, 64][rng.usize(..6)]).unwrap(),
            Keyed::Points,
        ),
    };
    Plane {
        curve: Curve::ALL[rng.usize(..2)],
        shape,
        axes: [GridAxis::new(0.0, max, shape).unwrap(); 2],
        keyed,
    }
}

/// The key of the point, or of a random box that holds it.
fn key(rng: &mut Rng, plane: Plane, point: Point) -> u128 {
    let cells = [0, 1].map(|axis| plane.axes[axis].cell(point[axis]));
    if plane.keyed == Keyed::Points {
        return reference::key(plane.curve, plane.shape, &cells);
    }
    let mut step = || rng.u32(..) >> rng.u32(..32);
    let [xmin, ymin] = cells.map(|cell| [(cell as u32).saturating_sub(step())]);
    let [xmax, ymax] = cells.map(|cell| [(cell as u32).saturating_add(step())]);
    let mut key = [0];
    shape_key::encode(plane.curve, [&xmin, &ymin], [&xmax, &ymax], &mut key);
    key[0].into()
}

fn assert_covered(rng: &mut Rng, plane: Plane, paths: Paths, points: &[Point]) {
    let max_ranges = 1 << rng.u32(..8);
    let ranges = collect(|covers| {
        covers.add_area(plane, Figure::new(paths), Budget::new(max_ranges).unwrap())
    });
    assert!(ranges.len() <= max_ranges as usize && ranges.iter().all(|(lo, hi)| lo <= hi));
    assert!(
        ranges
            .array_windows()
            .all(|[before, after]| before.1 + 1 < after.0)
    );
    for &point in points {
        let key = key(rng, plane, point);
        assert!(
            ranges.iter().any(|&(lo, hi)| (lo..=hi).contains(&key)),
            "{point:?} at seed {}",
            rng.get_seed()
        );
    }
}

#[test]
fn tangles_that_overlap_are_covered_at_any_scale() {
    let mut rng = Rng::with_seed(40);
    for scale in [1.0, 2f64.powi(300), 2f64.powi(-300), 2f64.powi(-400)].repeat(100) {
        let polygons = [tangle(&mut rng, scale), tangle(&mut rng, scale)];
        let wkb = [header(6, 2), polygon(&polygons[0]), polygon(&polygons[1])].concat();
        let mut points: Vec<Point> = (0..300)
            .map(|_| [(); 2].map(|()| rng.i32(-8..76) as f64 * scale / 4.0))
            .collect();
        points.retain(|&point| polygons.iter().any(|rings| is_inside(rings, point)));
        let plane = random_plane(&mut rng, 16.0 * scale);
        assert_covered(&mut rng, plane, Paths::read(&wkb, 0.0).unwrap(), &points);
    }
}

#[test]
fn fuzz_the_covers_of_geometries() {
    let mut tally = Tally::default();
    for mut rng in generators(1500) {
        let [first, second] = [(); 2].map(|()| polygon(&tangle(&mut rng, 0.7)));
        let line = [&header(2, 0)[..5], &second[9..]].concat();
        let original = [header(7, 2), first, if rng.bool() { line } else { second }].concat();
        let margin = [0.0, 0.0, 1e-300, 0.3, 1e30][rng.usize(..5)];
        let Some(paths) = tally.count(Paths::read(
            &mutated(&mut rng, &original, &original),
            margin,
        )) else {
            continue;
        };
        // A point on each edge, and one at nearly the margin from it.
        let edges = paths
            .paths
            .iter()
            .flat_map(|(_, range)| paths.vertices[range.clone()].windows(2));
        let points: Vec<Point> = edges
            .flat_map(|edge| {
                let (share, (sin, cos)) = (rng.f64(), (rng.f64() * 7.0).sin_cos());
                let [x, y] =
                    [0, 1].map(|axis| edge[0][axis] + share * (edge[1][axis] - edge[0][axis]));
                [edge[0], [x, y], [x + margin * cos, y + margin * sin]]
            })
            .collect();
        let plane = random_plane(&mut rng, 12.0);
        assert_covered(&mut rng, plane, paths, &points);
    }
    tally.finish();
}

#[test]
fn a_geometry_past_the_limit_on_vertices_is_refused() {
    let mut line = header(2, MAX_VERTICES + 1);
    line.resize(line.len() + 16 * (MAX_VERTICES + 1), 0);
    assert_eq!(
        Paths::read(&line, 0.0).err(),
        Some(PathError::TooManyVertices)
    );
}
