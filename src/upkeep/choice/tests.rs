use fastrand::Rng;

use super::*;
use crate::pruning::{Axis, AxisType, Extent, Kind, Ordinal, Part, Span, Statistics};

const GROUP_ROWS: u64 = 2048;
const SIZES: Sizes = Sizes {
    group_rows: GROUP_ROWS,
    unit_rows: GROUP_ROWS,
    file_bytes: u64::MAX,
    max_bytes: u64::MAX,
};

/// Files whose groups have these extents on one axis. Each row takes a byte, and each file is a batch.
fn choose_among(extents: &[Vec<Extent<Ordinal>>], sizes: Sizes, probes: usize) -> Vec<Merge> {
    let mut files = Vec::new();
    for (batch, groups) in extents.iter().enumerate() {
        let first = files.last().map_or_default(|file: &File| file.groups.end);
        let bytes = groups.len() as u64 * GROUP_ROWS;
        files.push(File {
            groups: first..first + groups.len(),
            bytes,
            batch: Some(batch),
            may_misfit: false,
        });
    }
    let span = |extent: &Extent<Ordinal>| Span {
        extent: extent.clone(),
        may_have_nulls: *extent == Extent::Empty,
    };
    let spans: Vec<_> = extents.iter().flatten().map(span).collect();
    let statistics = Statistics {
        rows: vec![GROUP_ROWS; spans.len()],
        spans: vec![spans],
    };
    let types = [AxisType {
        name: "UBIGINT".into(),
        kind: Kind::Integer,
        is_categorical: false,
    }];
    let workload = Workload::of_axes(vec![Axis {
        path: vec!["x".into()],
        part: Part::Value,
        weight: 1.0,
    }]);
    let Some(estimate) = Estimate::new(&statistics, &types, 2 * probes) else {
        return Vec::new();
    };
    choose(&estimate, &workload, &files, sizes, Scope::Best, probes).merges
}

/// A sorted file of so many groups, from `start` to a million above it.
fn sorted(start: u64, groups: u64) -> Vec<Extent<Ordinal>> {
    let edge = |group: u64| start + group * 1_000_000 / groups;
    let extent = |group| Extent::Known {
        min: Ordinal::Integer(edge(group)),
        max: Ordinal::Integer(edge(group + 1) - 1),
    };
    (0..groups).map(extent).collect()
}

#[test]
fn files_are_merged_with_those_that_they_overlap() {
    let files = [0, 5, 9, 0, 9].map(|place| sorted(place * 1_000_000, 8));
    let merges = choose_among(
        &files,
        Sizes {
            file_bytes: 8 * GROUP_ROWS,
            ..SIZES
        },
        4096,
    );
    let mut merged: Vec<_> = merges.into_iter().map(|merge| merge.files).collect();
    merged.sort();
    assert_eq!(merged, [[0, 3], [2, 4]]);
}

#[test]
fn rewrites_and_batches_grow_with_the_logarithm_of_the_appends() {
    const APPENDS: u64 = 500;
    let (mut batches, mut rewritten) = (Vec::new(), 0);
    for _ in 0..APPENDS {
        batches.push(1);
        let files: Vec<_> = batches.iter().map(|&groups| sorted(0, groups)).collect();
        for merge in choose_among(&files, SIZES, 128) {
            merge.files.iter().for_each(|&file| batches[file] = 0);
            batches.push(merge.rows / GROUP_ROWS);
            rewritten += merge.rows / GROUP_ROWS;
        }
        batches.retain(|&groups| groups > 0);
        assert!(batches.len() <= APPENDS.ilog2() as usize + 1, "{batches:?}");
    }
    assert!(
        (rewritten as f64) < APPENDS as f64 * (APPENDS as f64).log(1.5),
        "{rewritten}"
    );
}

#[test]
fn merges_share_no_file_and_keep_to_their_bound() {
    let mut merged = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut file = |_| match rng.u8(..8) {
            0 => Vec::new(),
            1 => vec![Extent::Empty, Extent::Unknown],
            _ => sorted(rng.u64(..3_000_000), rng.u64(1..10)),
        };
        let files: Vec<_> = (0..=seed % 50).map(&mut file).collect();
        let (sizes, mut is_taken) = (
            Sizes {
                max_bytes: 30 * GROUP_ROWS,
                ..SIZES
            },
            vec![false; files.len()],
        );
        for merge in choose_among(&files, sizes, 128) {
            let groups: usize = merge.files.iter().map(|&file| files[file].len()).sum();
            assert!(
                merge.bytes == groups as u64 * GROUP_ROWS
                    && merge.bytes <= sizes.max_bytes
                    && merge.cost_saved > 0.0
            );
            assert!(
                merge
                    .files
                    .iter()
                    .all(|&file| !std::mem::replace(&mut is_taken[file], true)),
                "{seed}"
            );
            merged += 1;
        }
    }
    assert!(merged > 200);
}
