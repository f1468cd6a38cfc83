use super::*;
use crate::cluster::{GroupSize, Layout, Planner};

fn plan(model: Model, keys: &[u64], size: GroupSize) -> Layout {
    let (mut planner, mut sorted) = (Planner::new(model.into(), size), keys.to_vec());
    sorted.sort_unstable();
    sorted.chunks(BATCH_ROWS).for_each(|keys| planner.extend(keys));
    Layout::from_bytes(&planner.finish()).unwrap()
}

/// The tables have long runs of equal rows, which cross the edges of groups and of stretches.
#[test]
fn every_leaf_but_the_last_holds_exactly_one_group() {
    let mut rng = Rng::with_seed(6);
    for round in 0..150 {
        let (dims, rows) = ([1, 2, 2, 3, 5, 16][round % 6], rng.usize(1..6000));
        let size = GroupSize { rows: rng.usize(20..200), per_stretch: rng.usize(4..100) };
        let axes = awkward_table(&mut rng, dims, rows);
        let model = fit(&axes);
        let keys = model.keys(&axes);
        let layout = plan(model, &keys, size);
        for pass in 0..2 {
            let mut places: Vec<u64> = keys.chunks(700).flat_map(|keys| layout.places(keys)).collect();
            places.sort_unstable();
            let in_its_leaf = |(row, place): (usize, &u64)| place >> 36 == (row / size.rows) as u64;
            assert!(places.iter().enumerate().all(in_its_leaf), "round {round}, pass {pass}");
        }
    }
}

#[test]
fn keys_that_were_not_planned_or_not_in_order_still_get_a_place() {
    let mut rng = Rng::with_seed(7);
    let model = fit(&awkward_table(&mut rng, 3, 100));
    let keys: Vec<u64> = (0..5000).map(|_| rng.u64(..) >> 1).collect();
    let mut planner = Planner::new(model.into(), GroupSize { rows: 50, per_stretch: 8 });
    planner.extend(&keys[..2000]);
    assert!(Layout::from_bytes(&planner.finish()).unwrap().places(&keys).iter().all(|place| place >> 36 < 40));
}

#[test]
fn sizes_round_up_to_vectors_and_huge_ones_split_evenly() {
    let rows = |asked| GroupSize::new(asked).map(|size| size.rows).ok();
    assert_eq!([1, 2048, 2049, 100_000].map(rows), [2048, 2048, 4096, 100_352].map(Some));
    assert_eq!([10_240_000, 1 << 30, 0, (1 << 30) + 1].map(rows), [Some(2_560_000), Some(1 << 22), None, None]);
}
