//! The best-first cover search beside the usual level-by-level method, on random boxes.
//!
//! The baseline gets the least work limit with which its covers are as small as ours. Prints a line for each case: curve,
//! dimensions, bits, budget, that limit, the microseconds a box of each method, and the baseline's waste over ours.

use std::time::Instant;

use lindel::curve::cover::{Budget, Covers};
use lindel::curve::{Curve, Kernel, Shape};

/// The baseline's work limits, as powers of two.
const LIMITS: std::ops::RangeInclusive<u32> = 4..=20;
/// Covers count as equally small if the baseline's waste is at most this many times ours.
const EQUAL_WASTE: f64 = 1.05;
const BOXES: usize = 100;
const ROUNDS: usize = 3;

type Corners = (Vec<u64>, Vec<u64>);

/// Splits every cell on the border of the box until a level would pass the work limit, then closes the narrowest gaps.
fn level_by_level(
    curve: Curve,
    shape: Shape,
    (min, max): &Corners,
    budget: usize,
    limit: u32,
) -> Covers<u128> {
    let dims = shape.dims();
    let (mut border, mut ranges) = (vec![vec![0u64]; dims], Vec::new());
    for level in 1..=shape.bits() {
        let shift = shape.bits() - level;
        let (mut inside, mut cut) = (vec![Vec::new(); dims], vec![Vec::new(); dims]);
        let mut parent = vec![0; dims];
        for row in 0..border[0].len() {
            parent
                .iter_mut()
                .zip(&border)
                .for_each(|(cell, column)| *cell = column[row]);
            for child in 0..1u64 << dims {
                let cell = |axis: usize| parent[axis] << 1 | child >> axis & 1;
                if (0..dims)
                    .all(|axis| (min[axis] >> shift..=max[axis] >> shift).contains(&cell(axis)))
                {
                    let within = |axis: usize| {
                        min[axis] <= cell(axis) << shift && !(!cell(axis) << shift) <= max[axis]
                    };
                    let columns = if (0..dims).all(within) {
                        &mut inside
                    } else {
                        &mut cut
                    };
                    columns
                        .iter_mut()
                        .enumerate()
                        .for_each(|(axis, column)| column.push(cell(axis)));
                }
            }
        }
        let kernel = Kernel::new(curve, Shape::new(dims, level).unwrap());
        let is_last = cut[0].is_empty() || cut[0].len() << dims > 1 << limit;
        for cells in [&inside, &cut].into_iter().take(1 + usize::from(is_last)) {
            let (mut keys, below) = (vec![0u128; cells[0].len()], shift * dims as u32);
            kernel.encode(cells, &mut keys);
            ranges.extend(keys.iter().map(|key| (key << below, !(!key << below))));
        }
        if is_last {
            break;
        }
        border = cut;
    }
    ranges.sort_unstable();
    merge(&ranges, budget)
}

fn merge(ranges: &[(u128, u128)], budget: usize) -> Covers<u128> {
    let gap = |index: usize| ranges[index].0 - ranges[index - 1].1 - 1;
    let mut starts: Vec<usize> = (1..ranges.len()).filter(|&index| gap(index) > 0).collect();
    if starts.len() >= budget {
        starts.select_nth_unstable_by_key(budget - 1, |&index| std::cmp::Reverse(gap(index)));
        starts.truncate(budget - 1);
    }
    starts.extend([0, ranges.len()]);
    starts.sort_unstable();
    let (lo, hi) = starts
        .array_windows()
        .map(|&[first, end]| (ranges[first].0, ranges[end - 1].1))
        .unzip();
    Covers { lo, hi }
}

fn best_first(curve: Curve, shape: Shape, (min, max): &Corners, budget: usize) -> Covers<u128> {
    let mut covers = Covers::default();
    covers
        .add_box(
            curve,
            shape,
            [min, max],
            Budget::new(budget as u64).unwrap(),
        )
        .unwrap();
    covers
}

/// The mean of each box's best time in microseconds.
fn microseconds(boxes: &[Corners], cover: impl Fn(&Corners) -> Covers<u128>) -> f64 {
    let mut best = vec![f64::MAX; boxes.len()];
    for index in (0..ROUNDS).flat_map(|_| 0..boxes.len()) {
        let start = Instant::now();
        std::hint::black_box(cover(&boxes[index]));
        best[index] = best[index].min(start.elapsed().as_secs_f64());
    }
    best.iter().sum::<f64>() / boxes.len() as f64 * 1e6
}

/// The geometric mean of the keys covered outside a box, as a share of those inside.
fn waste(boxes: &[Corners], cover: impl Fn(&Corners) -> Covers<u128>) -> f64 {
    let logarithms = boxes.iter().map(|corners @ (min, max)| {
        let Covers { lo, hi } = cover(corners);
        let keys: f64 = lo
            .iter()
            .zip(hi)
            .map(|(lo, hi)| (hi - lo) as f64 + 1.0)
            .sum();
        let cells: f64 = min
            .iter()
            .zip(max)
            .map(|(min, max)| (max - min) as f64 + 1.0)
            .product();
        (keys / cells - 1.0).ln()
    });
    (logarithms.sum::<f64>() / boxes.len() as f64).exp()
}

fn main() {
    let mut rng = fastrand::Rng::with_seed(2004);
    for curve in Curve::ALL {
        for (dims, bits) in [(2, 32), (3, 32), (4, 32), (16, 8)] {
            let shape = Shape::new(dims, bits).unwrap();
            let mut side = || {
                let [a, b] = [(); 2].map(|()| rng.u64(..=shape.max_cell()));
                (a.min(b), a.max(b))
            };
            let boxes: Vec<Corners> = (0..BOXES)
                .map(|_| (0..dims).map(|_| side()).unzip())
                .collect();
            for budget in [64, 640] {
                let ours = |corners: &Corners| best_first(curve, shape, corners, budget);
                let baseline = |limit| {
                    move |corners: &Corners| level_by_level(curve, shape, corners, budget, limit)
                };
                let our_waste = waste(&boxes, ours);
                let excess = |limit| waste(&boxes, baseline(limit)) / our_waste;
                let limit = LIMITS
                    .into_iter()
                    .find(|&limit| excess(limit) <= EQUAL_WASTE)
                    .unwrap_or(*LIMITS.end());
                let (our_time, their_time) = (
                    microseconds(&boxes, ours),
                    microseconds(&boxes, baseline(limit)),
                );
                let (curve, excess) = (curve.title(), excess(limit));
                println!(
                    "{curve}\t{dims}\t{bits}\t{budget}\t{limit}\t{our_time}\t{their_time}\t{excess}"
                );
            }
        }
    }
}
