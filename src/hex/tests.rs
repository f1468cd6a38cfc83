use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::curve::cover::tests::{assert_minimal, runs};
use crate::curve::cover::{Budget, CoverError, Covers};

const MAX: i64 = MAX_AXIS as i64;

fn packed([q, r]: [i64; 2]) -> u64 {
    let zigzags =
        [q, r, -q - r].map(|axis| if axis >= 0 { 2 * axis } else { -2 * axis - 1 } as u64);
    (0..63)
        .map(|bit| (zigzags[bit % 3] >> (bit / 3) & 1) << bit)
        .sum()
}

fn unpacked(key: u64) -> Option<[i64; 2]> {
    let axis = |shift: u32| {
        (shift..64)
            .step_by(3)
            .map(|bit| (key >> bit & 1) << (bit / 3))
            .sum::<u64>() as i64
    };
    let [q, r, s] = [0, 1, 2].map(axis).map(|zigzag| {
        if zigzag % 2 == 0 {
            zigzag / 2
        } else {
            -(zigzag + 1) / 2
        }
    });
    (q + r + s == 0 && steps([q, r], [0, 0]) <= MAX).then_some([q, r])
}

fn steps([q, r]: [i64; 2], [to_q, to_r]: [i64; 2]) -> i64 {
    (q - to_q)
        .abs()
        .max((r - to_r).abs())
        .max((q + r - to_q - to_r).abs())
}

fn cell([q, r]: [i64; 2]) -> Cell {
    Cell::new(q, r).unwrap()
}

fn random_cell(rng: &mut Rng, reach: i64) -> [i64; 2] {
    let q = rng.i64(-reach..=reach);
    [q, rng.i64(-reach - q.min(0)..=reach - q.max(0))]
}

/// Every cell of the lattice at a distance in `radii`, in no special order.
fn around([q, r]: [i64; 2], radii: std::ops::RangeInclusive<i64>) -> Vec<[i64; 2]> {
    let offsets = -radii.end()..=*radii.end();
    let square = offsets
        .clone()
        .flat_map(|dq| offsets.clone().map(move |dr| [q + dq, r + dr]));
    square
        .filter(|&at| radii.contains(&steps(at, [q, r])) && steps(at, [0, 0]) <= MAX)
        .collect()
}

fn cover(
    centre: [i64; 2],
    min_radius: i64,
    radius: i64,
    budget: Budget,
) -> Result<Vec<(u64, u64)>, CoverError> {
    let mut covers = Covers::default();
    Area::new(cell(centre), min_radius, radius)
        .unwrap()
        .cover(budget, &mut covers)?;
    Ok(covers.lo.into_iter().zip(covers.hi).collect())
}

#[test]
fn keys_equal_the_packing_bit_by_bit_and_round_trip() {
    let mut rng = Rng::with_seed(61);
    let mut cells: Vec<[i64; 2]> = (0..5000)
        .map(|row| random_cell(&mut rng, MAX >> (row % 18)))
        .collect();
    cells.extend([
        [MAX, 0],
        [MAX, -MAX],
        [0, -MAX],
        [-MAX, 0],
        [-MAX, MAX],
        [0, MAX],
    ]);
    let (q, r): (Vec<i64>, Vec<i64>) = cells.iter().map(|&[q, r]| (q, r)).unzip();
    let (mut keys, mut back_q, mut back_r) = (vec![0; q.len()], vec![0; q.len()], vec![0; q.len()]);
    encode(&q, &r, &mut keys).unwrap();
    decode(&keys, &mut back_q, &mut back_r).unwrap();
    for (row, &at) in cells.iter().enumerate() {
        assert_eq!(
            (keys[row], [back_q[row], back_r[row]].map(i64::from)),
            (packed(at), at)
        );
    }
}

#[test]
fn only_the_keys_of_cells_are_accepted() {
    let mut rng = Rng::with_seed(62);
    let edges = [
        [MAX, 1],
        [-MAX - 1, 1],
        [1, -MAX - 1],
        [-MAX, -1],
        [MAX + 1, -1],
    ]
    .map(packed);
    let flipped = (0..20_000)
        .map(|_| packed(random_cell(&mut rng, MAX)) ^ 1 << rng.u32(..64) ^ 1 << rng.u32(..64));
    for key in (0..5000).chain(edges).chain(flipped) {
        assert_eq!(CellKey::new(key).is_ok(), unpacked(key).is_some(), "{key}");
    }
}

#[test]
fn areas_list_their_rings_in_order_up_to_the_edge_of_the_lattice() {
    for centre in [
        [0, 0],
        [1000, -300],
        [MAX, 0],
        [-MAX, MAX],
        [MAX - 2, -7],
        [5, -MAX + 1],
        [-9, 11 - MAX],
    ] {
        let mut expected = around(centre, 0..=6);
        // The store walks each ring from +q towards -r, which on the plane is clockwise from the x axis.
        let turn = |at: &[i64; 2]| {
            let (q, r) = ((at[0] - centre[0]) as f64, (at[1] - centre[1]) as f64);
            (-1.5 * r)
                .atan2(3f64.sqrt() * (q + r / 2.0))
                .rem_euclid(std::f64::consts::TAU)
        };
        expected.sort_by_key(|at| (steps(*at, centre), (turn(at) * 1e6) as i64));
        for min_radius in 0..=6 {
            let mut cells = Cells::default();
            cells
                .add_area(Area::new(cell(centre), min_radius, 6).unwrap())
                .unwrap();
            expected.retain(|&at| steps(at, centre) >= min_radius);
            assert!(
                cells
                    .q
                    .iter()
                    .zip(cells.r)
                    .map(|(&q, r)| [q, r].map(i64::from))
                    .eq(expected.iter().copied())
            );
        }
    }
}

#[test]
fn every_cell_is_a_child_of_its_parent_alone() {
    let mut rng = Rng::with_seed(63);
    for at in (0..2000)
        .map(|row| random_cell(&mut rng, MAX >> (row % 18)))
        .chain([[MAX, 0], [-MAX, MAX]])
    {
        let parent = cell(at).parent();
        let [q, r] = parent.axial().map(i64::from);
        assert!(steps(at, [2 * q - r, q + 3 * r]) <= 1);
        assert!(parent.children().any(|child| child == cell(at)));
        assert!(parent.children().all(|child| child.parent() == parent));
    }
}

#[test]
fn a_point_falls_in_the_hexagon_with_the_nearest_centre() {
    let mut rng = Rng::with_seed(64);
    for _ in 0..5000 {
        let (size, x, y) = (
            0.1 + rng.f64() * 9.0,
            rng.f64() * 200.0 - 100.0,
            rng.f64() * 200.0 - 100.0,
        );
        let distance = |[q, r]: [i64; 2]| {
            (size * 3f64.sqrt() * (q as f64 + r as f64 / 2.0) - x).hypot(size * 1.5 * r as f64 - y)
        };
        let (mut q, mut r) = ([0], [0]);
        plane::bin(
            [&[x], &[y]],
            std::iter::once(plane::Lattice::at_zero(size)),
            &mut q,
            &mut r,
        )
        .unwrap();
        let found = [q[0], r[0]].map(i64::from);
        assert!(
            around(found, 1..=1)
                .into_iter()
                .all(|other| distance(found) < distance(other))
        );
    }
}

#[test]
fn covers_take_in_the_fewest_other_cells() {
    // Within 63 steps of the origin keys stay below 2^21, few enough to rank them all.
    let mut ranked: Vec<u64> = around([0, 0], 0..=64).into_iter().map(packed).collect();
    ranked.sort_unstable();
    let rank = |key: u64| ranked.binary_search(&key).unwrap() as u128;
    let mut rng = Rng::with_seed(65);
    for _ in 0..40 {
        let (centre, radius) = (random_cell(&mut rng, 43), rng.i64(0..=20));
        let min_radius = [0, radius, rng.i64(0..=radius)][rng.usize(..3)];
        let exact = runs(
            around(centre, min_radius..=radius)
                .into_iter()
                .map(|at| rank(packed(at)))
                .collect(),
        );
        assert_minimal(&exact, |budget| {
            cover(centre, min_radius, radius, budget)
                .unwrap()
                .iter()
                .map(|&(lo, hi)| (rank(lo), rank(hi)))
                .collect()
        });
    }
}

#[test]
fn exact_covers_hold_just_the_area_at_the_edge_of_the_lattice() {
    for centre in [
        [MAX, 0],
        [-MAX, MAX],
        [3, -MAX],
        [-MAX + 1, 70_000],
        [131_072, 131_071],
        [-65_536, -65_536],
    ] {
        let sorted_keys =
            |cells: Vec<[i64; 2]>| cells.into_iter().map(packed).collect::<BTreeSet<u64>>();
        let expected = sorted_keys(around(centre, 3..=30));
        // The keys that could slip in are those of the surroundings and of their mirror image.
        let nearby = sorted_keys(
            [
                around(centre, 0..=70),
                around(centre.map(|axis| -axis), 0..=70),
            ]
            .concat(),
        );
        let ranges = cover(centre, 3, 30, Budget::new(10_000).unwrap()).unwrap();
        assert!(
            ranges
                .iter()
                .all(|(lo, hi)| expected.contains(lo) && expected.contains(hi))
        );
        assert!(
            ranges
                .iter()
                .flat_map(|&(lo, hi)| nearby.range(lo..=hi))
                .eq(&expected)
        );
    }
}

#[test]
fn huge_areas_are_covered_or_refused_without_visiting_their_cells() {
    let (centre, radius) = ([120_000, -30_000], 100_000);
    let ranges = cover(centre, 0, radius, Budget::new(64).unwrap()).unwrap();
    assert_eq!(ranges.len(), 64);
    assert!(
        ranges
            .iter()
            .flat_map(|&(lo, hi)| [lo, hi])
            .all(|key| steps(unpacked(key).unwrap(), centre) <= radius)
    );
    let mut rng = Rng::with_seed(66);
    for [q, r] in (0..5000).map(|_| random_cell(&mut rng, radius)) {
        let key = packed([centre[0] + q, centre[1] + r]);
        assert!(ranges.iter().any(|&(lo, hi)| (lo..=hi).contains(&key)));
    }
    let unlimited = Budget::new(u64::MAX).unwrap();
    assert_eq!(
        cover(centre, 0, radius, unlimited),
        Err(CoverError::TooManyRanges(u64::MAX))
    );
    assert_eq!(cover(centre, 0, i64::MAX, unlimited).unwrap().len(), 1);
    assert_eq!(cover(centre, i64::MAX, i64::MAX, unlimited).unwrap(), []);
}
