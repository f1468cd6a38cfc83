use fastrand::Rng;

use super::*;
use crate::curve::reference;

type Ranges = Vec<(u128, u128)>;

pub fn collect(add: impl FnOnce(&mut Covers<u128>) -> Result<(), CoverError>) -> Ranges {
    let mut covers = Covers::default();
    add(&mut covers).unwrap();
    covers.lo.into_iter().zip(covers.hi).collect()
}

/// The runs of consecutive numbers.
pub fn runs(mut members: Vec<u128>) -> Ranges {
    members.sort_unstable();
    members.dedup();
    members
        .chunk_by(|a, b| b - a == 1)
        .map(|run| (run[0], run[run.len() - 1]))
        .collect()
}

fn gaps(ranges: &Ranges) -> Ranges {
    ranges
        .array_windows()
        .map(|[before, after]| (before.1, after.0))
        .collect()
}

/// Holds the covers to the exact runs with all but the widest gaps closed: at every budget, if there are few.
pub fn assert_minimal(exact: &Ranges, cover: impl Fn(Budget) -> Ranges) {
    let exact_gaps = gaps(exact);
    let widths = |gaps: &Ranges| {
        let mut widths: Vec<u128> = gaps.iter().map(|(before, after)| after - before).collect();
        widths.sort_unstable_by(|a, b| b.cmp(a));
        widths
    };
    let widest = widths(&exact_gaps);
    for budget in (1..40)
        .chain((40..exact.len()).step_by(exact.len() / 6 + 1))
        .take(exact.len())
    {
        let ranges = cover(Budget(budget as u64));
        assert_eq!(
            (ranges[0].0, ranges[ranges.len() - 1].1),
            (exact[0].0, exact[exact.len() - 1].1)
        );
        assert!(gaps(&ranges).is_sorted_by(|a, b| a < b));
        assert!(
            gaps(&ranges)
                .iter()
                .all(|gap| exact_gaps.binary_search(gap).is_ok())
        );
        assert_eq!(
            widths(&gaps(&ranges)),
            widest[..budget - 1],
            "budget {budget}"
        );
    }
    assert_eq!(&cover(Budget(exact.len() as u64)), exact);
    assert_eq!(&cover(Budget(u64::MAX)), exact);
}

fn cover(curve: Curve, shape: Shape, min: &[u64], max: &[u64], budget: Budget) -> Ranges {
    collect(|covers| covers.add_box(curve, shape, [min, max], budget))
}

fn keys(curve: Curve, shape: Shape, min: &[u64], max: &[u64]) -> Vec<u128> {
    let points = min
        .iter()
        .zip(max)
        .fold(vec![vec![]], |points: Vec<Vec<u64>>, (&min, &max)| {
            points
                .iter()
                .flat_map(|point| (min..=max).map(move |cell| [point, &[cell][..]].concat()))
                .collect()
        });
    points
        .iter()
        .map(|point| reference::key(curve, shape, point))
        .collect()
}

/// A box of at most `cells` cells, often astride a high power of two.
fn small_box(rng: &mut Rng, shape: Shape, mut cells: u64) -> (Vec<u64>, Vec<u64>) {
    let longest = (cells as f64).powf(1.0 / shape.dims() as f64) as u64 + 2;
    let sides = (0..shape.dims()).map(|_| {
        let side = rng.u64(1..=longest.min(cells));
        cells /= side;
        let anchor = rng.u64(..) << rng.u32(..shape.bits()) & shape.max_cell();
        let min = anchor.saturating_sub(rng.u64(..=side));
        (min, min.saturating_add(side - 1).min(shape.max_cell()))
    });
    sides.unzip()
}

#[test]
fn covers_are_minimal_at_every_shape() {
    let mut rng = Rng::with_seed(30);
    for (shape, curve) in Shape::all().flat_map(|shape| Curve::ALL.map(|curve| (shape, curve))) {
        let (min, max) = small_box(&mut rng, shape, if shape.dims() <= 4 { 500 } else { 100 });
        let exact = runs(keys(curve, shape, &min, &max));
        assert_minimal(&exact, |budget| cover(curve, shape, &min, &max, budget));
        assert!(
            Clipped::<u64, 16>::new(curve, shape, &min, &max).fewest_ranges()
                <= exact.len() as u128
        );
    }
}

#[test]
fn every_box_of_a_small_grid_is_minimal() {
    let shape = Shape::new(2, 3).unwrap();
    let sides: Vec<(u64, u64)> = (0..8)
        .flat_map(|min| (min..8).map(move |max| (min, max)))
        .collect();
    for curve in Curve::ALL {
        for (x, y) in sides.iter().flat_map(|x| sides.iter().map(move |y| (x, y))) {
            let (min, max) = ([x.0, y.0], [x.1, y.1]);
            assert_minimal(&runs(keys(curve, shape, &min, &max)), |budget| {
                cover(curve, shape, &min, &max, budget)
            });
        }
    }
}

/// The hardest boxes: their gaps are all narrow, so the bound on a span says little.
#[test]
fn boxes_one_cell_short_of_the_grid_are_minimal() {
    for (dims, bits) in [(2, 9), (3, 6), (4, 4)] {
        let shape = Shape::new(dims, bits).unwrap();
        let (min, max) = (vec![1; dims], vec![shape.max_cell() - 1; dims]);
        for curve in Curve::ALL {
            assert_minimal(&runs(keys(curve, shape, &min, &max)), |budget| {
                cover(curve, shape, &min, &max, budget)
            });
        }
    }
}

#[test]
fn the_work_limit_never_stops_a_search_in_two_dimensions() {
    let (mut rng, shape) = (Rng::with_seed(33), Shape::new(2, 64).unwrap());
    for curve in Curve::ALL.repeat(20) {
        let [min, max] = [0, u64::MAX].map(|edge| [(); 2].map(|()| edge ^ rng.u64(1..8)));
        let mut unlimited = Vec::new();
        let search = Search::within(
            Clipped::<u64, 2>::new(curve, shape, &min, &max),
            3,
            u64::MAX,
        );
        search.ranges(&mut |lo, hi| unlimited.push((lo, hi)));
        assert_eq!(cover(curve, shape, &min, &max, Budget(3)), unlimited);
    }
}

#[test]
fn a_wrapped_box_shares_one_budget() {
    let mut rng = Rng::with_seed(31);
    for curve in Curve::ALL.repeat(100) {
        let shape = Shape::new(2, rng.u32(1..=5)).unwrap();
        let mut cell = || rng.u64(..=shape.max_cell());
        let (a, b, west, east) = (cell(), cell(), cell(), cell());
        let (min, max) = ([a.min(b), west], [a.max(b), east]);
        let pieces = [
            keys(curve, shape, &min, &[max[0], shape.max_cell()]),
            keys(curve, shape, &[min[0], 0], &max),
        ];
        let cover =
            |budget| collect(|covers| covers.add_wrapped_box(curve, shape, [min, max], budget));
        assert_minimal(&runs(pieces.concat()), cover);
    }
}

#[test]
fn huge_boxes_use_their_budget_and_miss_no_sampled_point() {
    let mut rng = Rng::with_seed(32);
    for (dims, bits) in [(2, 64), (3, 42), (4, 32), (8, 16), (16, 8)] {
        let shape = Shape::new(dims, bits).unwrap();
        let top = shape.max_cell();
        for (curve, margin) in Curve::ALL
            .into_iter()
            .flat_map(|curve| [(curve, 2), (curve, top / 2)])
        {
            let (min, max): (Vec<_>, Vec<_>) = (0..dims)
                .map(|_| (rng.u64(1..=margin), top - rng.u64(1..=margin)))
                .unzip();
            let ranges = cover(curve, shape, &min, &max, Budget(9));
            assert_eq!(ranges.len(), 9);
            assert!(
                gaps(&ranges)
                    .iter()
                    .all(|(before, after)| before + 1 < *after)
            );
            for _ in 0..500 {
                let mut cell = |(&min, &max)| [min, max, rng.u64(min..=max)][rng.usize(..3)];
                let key = reference::key(
                    curve,
                    shape,
                    &min.iter().zip(&max).map(&mut cell).collect::<Vec<_>>(),
                );
                assert!(ranges.iter().any(|&(lo, hi)| (lo..=hi).contains(&key)));
            }
        }
    }
}

#[test]
fn gaps_that_the_search_never_reached_still_make_the_cover_exact() {
    let (shape, min, max) = (Shape::new(3, 5).unwrap(), [1, 2, 3], [20, 30, 17]);
    for curve in Curve::ALL {
        let exact = runs(keys(curve, shape, &min, &max));
        for max_splits in [0, 1, 10, 100] {
            let search = Search::within(
                Clipped::<u64, 3>::new(curve, shape, &min, &max),
                u64::MAX,
                max_splits,
            );
            let mut ranges = Vec::new();
            search.ranges(&mut |lo, hi| ranges.push((lo, hi)));
            assert_eq!((search.count(), &ranges), (exact.len() as u64, &exact));
        }
    }
}

#[test]
fn the_whole_grid_and_its_corners_are_one_range() {
    for (shape, curve) in Shape::all().flat_map(|shape| Curve::ALL.map(|curve| (shape, curve))) {
        let (min, max) = (vec![0; shape.dims()], vec![shape.max_cell(); shape.dims()]);
        assert_eq!(
            cover(curve, shape, &min, &max, Budget(64)),
            [(0, shape.max_key())]
        );
        assert_eq!(cover(curve, shape, &min, &min, Budget(64)), [(0, 0)]);
        let corner = reference::key(curve, shape, &max);
        assert_eq!(
            cover(curve, shape, &max, &max, Budget(64)),
            [(corner, corner)]
        );
    }
}

#[test]
fn too_many_ranges_are_refused_before_they_are_stored() {
    let (curve, shape) = (Curve::Hilbert, Shape::new(2, 32).unwrap());
    let mut covers = Covers::<u64>::default();
    // The first is refused by its lower bound, the second only once its ranges are counted.
    for side in [1 << 31, 12_000_000] {
        let refused = covers.add_box(curve, shape, [&[1, 1], &[side, side]], Budget(u64::MAX));
        assert_eq!(
            (refused, covers.lo.capacity()),
            (Err(CoverError::TooManyRanges(u64::MAX)), 0)
        );
    }
    let large = [&[1, 1][..], &[1 << 31, 1 << 31]];
    covers.add_box(curve, shape, large, Budget(1)).unwrap();
    assert_eq!(
        covers.add_box(curve, shape, large, Budget(MAX_RANGES)),
        Err(CoverError::TooManyInAll(MAX_RANGES))
    );
}
