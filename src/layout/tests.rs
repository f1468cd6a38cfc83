use std::collections::HashMap;

use fastrand::Rng;

use super::assign::place_bits;
use super::*;
use crate::fuzzing::{self, generators};
use crate::model::positions;
use crate::model::tests::{awkward_table, awkward_values, resealed_mutant, types_of};
use crate::pruning::{Axis, Part, Values, Workload};

fn planner(axes: &[Values], levels: Levels) -> Planner {
    let workload = Workload::of_axes(vec![
        Axis {
            path: Vec::new(),
            part: Part::Value,
            weight: 1.0
        };
        axes.len()
    ]);
    let scales = Profile::learn_scales(&types_of(axes), axes);
    Planner::new(
        Profile::new(workload, scales, Tally::default())
            .with_guide(axes)
            .unwrap()
            .into(),
        levels,
        2,
    )
}

fn small_levels(rng: &mut Rng) -> Levels {
    let (page_rows, groups) = (rng.usize(20..60), rng.usize(1..30));
    let group_rows = rng.usize(page_rows..5 * page_rows);
    Levels::equal(groups, group_rows, page_rows)
}

fn collected(planner: Planner, partitions: &[u64], axes: &[Values]) -> Vec<u8> {
    let (points, half) = (planner.profile.points(axes), partitions.len() / 2);
    let [mut first, mut second] = [planner.clone(), planner].map(Collector::new);
    first.add(partitions, &points, 0..half);
    second.add(partitions, &points, half..partitions.len());
    first.absorb(second);
    first.finish(Tally::default()).unwrap()
}

fn streamed(planner: Planner, partitions: &[u64], axes: &[Values], chunk_rows: usize) -> Vec<u8> {
    let points = planner.profile.points(axes);
    let keys = planner
        .profile
        .guide_keys(&points, positions(&planner.profile.scales, axes));
    let mut rows = Vec::from_iter(0..keys.len());
    rows.sort_by_key(|&row| (partitions[row], keys[row]));
    let mut stream = SortedStream::with_chunks_of(chunk_rows, planner);
    rows.into_iter().for_each(|row| {
        stream
            .push(partitions[row], keys[row], points.get(row))
            .unwrap()
    });
    stream.finish(Tally::default()).unwrap()
}

/// The tables have long runs of equal rows, which cross the edges of pages, groups, files and chunks.
#[test]
fn leaves_and_files_end_exactly_on_their_edges() {
    let mut rng = Rng::with_seed(6);
    for round in 0..36 {
        let is_streamed = round % 2 == 1;
        let dims = [1, 2, 3, 5, 7, 16][round / 2 % 6];
        let (rows, levels, partition_count) =
            (rng.usize(1..4000), small_levels(&mut rng), rng.u64(1..4));
        let axes = awkward_table(&mut rng, dims, rows);
        let partitions: Vec<u64> = (0..rows).map(|_| rng.u64(..partition_count)).collect();
        let bytes = match is_streamed {
            true => streamed(
                planner(&axes, levels),
                &partitions,
                &axes,
                rng.usize(300..1500),
            ),
            false => collected(planner(&axes, levels), &partitions, &axes),
        };
        let layout = Layout::from_bytes(&bytes).unwrap();
        let starts: Vec<Level> = layout.leaves().map(|(_, starts)| starts).collect();
        for pass in 0..2 {
            let mut sorted: Vec<(u32, u64)> = layout
                .sort_keys(&partitions, &axes)
                .into_iter()
                .zip(partitions.clone())
                .collect();
            sorted.sort_unstable();
            assert!(sorted.is_sorted_by_key(|&(_, partition)| partition));
            let mut pages = Vec::new();
            for rows in sorted.chunk_by(|a, b| a.1 == b.1) {
                for (row, &(key, partition)) in rows.iter().enumerate() {
                    // Only the writer asks where units start, and it never streams.
                    if !is_streamed && row % levels.group_rows == 0 {
                        let leaf = key >> place_bits(starts.len());
                        let is_file = row % levels.file_rows == 0;
                        assert_eq!(
                            starts[leaf as usize],
                            if is_file { Level::File } else { Level::Group }
                        );
                    }
                    pages.push((
                        key,
                        (
                            partition,
                            row / levels.group_rows,
                            row % levels.group_rows / levels.page_rows,
                        ),
                    ));
                }
            }
            let numbers: HashMap<_, u32> = pages
                .chunk_by(|a, b| a.1 == b.1)
                .map(|page| page[0].1)
                .zip(0..)
                .collect();
            let is_in_its_leaf =
                |(key, page): &(u32, _)| key >> place_bits(numbers.len()) == numbers[page];
            assert!(
                pages.iter().all(is_in_its_leaf),
                "round {round}, pass {pass}"
            );
        }
    }
}

#[test]
fn selection_agrees_with_a_sort() {
    let mut rng = Rng::with_seed(11);
    for _ in 0..60 {
        let (rows, values) = (rng.usize(2..20_000), [2, 50, u32::MAX][rng.usize(..3)]);
        let mut points: Vec<[u32; 3]> = (0..rows)
            .map(|_| [(); 3].map(|()| rng.u32(..values)))
            .collect();
        let low_rows = [1, rng.usize(1..rows), rows - 1][rng.usize(..3)];
        let mut sorted = points.clone();
        sorted.sort_by_key(|&[x, y, z]| (z, y, x));
        let pivot = select::select(
            points.as_flattened_mut(),
            3,
            select::Order::new(2, 1, false),
            low_rows,
        );
        let ties = |points: &[[u32; 3]]| {
            points
                .iter()
                .filter(|&&point| point == sorted[low_rows - 1])
                .count() as u64
        };
        assert_eq!(
            (pivot.ties.low, pivot.ties.all),
            (ties(&sorted[..low_rows]), ties(&sorted))
        );
        points[..low_rows].sort_by_key(|&[x, y, z]| (z, y, x));
        assert!(
            pivot.point[..3] == sorted[low_rows - 1] && points[..low_rows] == sorted[..low_rows]
        );
    }
}

#[test]
fn group_sizes_round_up_to_vectors() {
    let rows = |asked| Levels::of_copy(asked).map(|levels| levels.group_rows).ok();
    assert_eq!(
        [1, 2048, 2049, 100_000, 1 << 30].map(rows),
        [2048, 2048, 4096, 100_352, 1 << 30].map(Some)
    );
    assert_eq!([0, (1 << 30) + 1].map(rows), [None, None]);
}

/// What the parser accepts is put to use, on rows and partitions that were not planned.
#[test]
fn fuzz_the_layout_parser() {
    let mut tally = fuzzing::Tally::default();
    for mut rng in generators(10) {
        let dims = rng.usize(1..4);
        let axes = awkward_table(&mut rng, dims, 3000);
        let original = streamed(
            planner(&axes, small_levels(&mut rng)),
            &[7; 3000],
            &axes,
            1000,
        );
        for _ in 0..300 {
            let Some(layout) =
                tally.count(Layout::from_bytes(&resealed_mutant(&mut rng, &original)))
            else {
                continue;
            };
            let kinds = layout
                .profile
                .scales
                .iter()
                .map(|scale| scale.axis_type.kind);
            let axes: Vec<Values> = kinds
                .map(|kind| awkward_values(&mut rng, kind, 50))
                .collect();
            assert_eq!(layout.sort_keys(&Vec::from_iter(0..50), &axes).len(), 50);
        }
    }
    tally.finish();
}
