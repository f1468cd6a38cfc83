use fastrand::Rng;

use super::*;
use crate::pruning::{
    Axis, Extent, Filter, Float, Kind, Page, Part, Range, Slices, Span, Term, Workload,
};

fn workload(dims: usize) -> Workload {
    let axis = |index: usize| Axis {
        path: vec![index.to_string()],
        part: Part::Value,
        weight: 1.0,
    };
    Workload::of_axes((0..dims).map(axis).collect())
}

fn numbers(dims: usize) -> Vec<AxisType> {
    vec![
        AxisType {
            name: "DOUBLE".into(),
            kind: Kind::Float,
            is_categorical: false
        };
        dims
    ]
}

fn random_span(rng: &mut Rng) -> Span<Ordinal> {
    let mut ends = [(); 4].map(|()| match rng.u8(..20) {
        0 => Float::new([f64::NAN, f64::INFINITY, f64::MIN][rng.usize(..3)]),
        _ => Float::new(rng.i8(..).into()),
    });
    ends.sort();
    let [a, b, c, d] = ends.map(Ordinal::Float);
    let extent = match rng.u8(..10) {
        0 => Extent::Empty,
        1 => Extent::Unknown,
        2 => Extent::Split(Box::new([[a, b], [c, d]])),
        3 => Extent::Known {
            min: a.clone(),
            max: a,
        },
        _ => Extent::Known { min: b, max: c },
    };
    Span {
        may_have_nulls: extent == Extent::Empty || rng.u8(..4) == 0,
        extent,
    }
}

#[test]
fn the_vector_loop_reads_what_each_filter_does() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (dims, units) = (rng.usize(1..=3), rng.usize(1..30));
        let spans = (0..dims)
            .map(|_| (0..units).map(|_| random_span(&mut rng)).collect())
            .collect();
        let exact = Statistics {
            rows: (0..units).map(|_| rng.u64(1..1000)).collect(),
            spans,
        };
        let Estimate { statistics, ranks } = Estimate::new(&exact, &numbers(dims), 100).unwrap();
        let probes = workload(dims).probes(&ranks, units, 50);
        let reads = statistics.reads(&probes);

        let (mut by_unit, mut total_weight) = (vec![0.0; units], 0.0);
        for (probe, &weight) in probes.weights().iter().enumerate() {
            let filter = probes.filter(probe);
            assert_eq!(
                reads.by_probe[probe],
                statistics.rows_read(&filter) as f64,
                "seed {seed}"
            );
            statistics
                .units_read(&filter)
                .for_each(|unit| by_unit[unit] += f64::from(weight) * exact.rows[unit] as f64);
            total_weight += if statistics.rows_read(&filter) > 0 {
                f64::from(weight)
            } else {
                0.0
            };
        }
        for (found, expected) in reads.by_unit.iter().zip(by_unit) {
            assert!(
                (found - expected / total_weight).abs() <= found * 1e-4,
                "seed {seed}"
            );
        }
    }
}

/// The statistics of rows in this order, 100 to a unit.
fn statistics_of<V: Ord + Clone>(rows: &[[V; 2]]) -> Statistics<V> {
    let span = |unit: &[[V; 2]], axis: usize| {
        let values = || unit.iter().map(|row| row[axis].clone());
        let extent = Extent::Known {
            min: values().min().unwrap(),
            max: values().max().unwrap(),
        };
        Span {
            extent,
            may_have_nulls: false,
        }
    };
    let spans = (0..2)
        .map(|axis| rows.chunks(100).map(|unit| span(unit, axis)).collect())
        .collect();
    Statistics {
        rows: vec![100; rows.len() / 100],
        spans,
    }
}

#[test]
fn stand_ins_tell_nearly_what_the_real_rows_would() {
    let mut rng = Rng::with_seed(1);
    let mut rows: Vec<[u32; 2]> = (0..10_000)
        .map(|_| [rng.u32(..1 << 20), (rng.f64().powi(3) * 500.0) as u32])
        .collect();
    // Unsorted, in 4 and in 10 slabs on the first axis, and sorted by that axis alone.
    for slabs in [0, 4, 10, 100] {
        if let Some(slab_rows) = rows.len().checked_div(slabs) {
            rows.sort_unstable();
            rows.chunks_mut(slab_rows)
                .for_each(|slab| slab.sort_unstable_by_key(|row| row[1]));
        }
        let columns = (0..2)
            .map(|axis| rows.iter().map(|row| row[axis]).collect())
            .collect();
        let probes = workload(2).probes(
            &Ranks::new(columns, |_, value| Some(value.into())),
            100,
            4000,
        );
        let truth = statistics_of(&rows).reads(&probes).rows();

        let exact: Vec<_> = rows
            .iter()
            .map(|row| row.map(|value| Ordinal::Integer(value.into())))
            .collect();
        let Estimate { statistics, ranks } =
            Estimate::new(&statistics_of(&exact), &numbers(2), 4096).unwrap();
        let estimate = statistics
            .reads(&workload(2).probes(&ranks, 100, 4000))
            .rows();
        assert!(
            (0.8..1.25).contains(&(estimate / truth)),
            "{slabs} slabs: {estimate} for {truth}"
        );
    }
}

#[test]
fn a_filter_reads_the_rows_whose_page_matches_in_every_column() {
    let span = |min, max| Span {
        extent: Extent::Known { min, max },
        may_have_nulls: false,
    };
    let page = |group, first_row, min, max| Page {
        group,
        first_row,
        span: span(min, max),
    };
    let groups = Statistics {
        rows: vec![100, 7, 50],
        spans: vec![vec![span(1, 9); 3]; 2],
    };
    let days = vec![
        page(0, 0, 1, 3),
        page(0, 40, 4, 9),
        page(2, 0, 1, 4),
        page(2, 20, 5, 99),
    ];
    let shops = vec![page(0, 0, 1, 4), page(0, 30, 5, 9)];
    let Slices { statistics, groups } = Slices::new(&groups, &[days, shops]);
    assert_eq!(
        (&statistics.rows[..], &groups[..]),
        (&[30, 10, 60, 7, 20, 30][..], &[0, 0, 0, 1, 2, 2][..])
    );

    let read = |values: [i32; 2]| {
        let point = |value| Range {
            low: std::ops::Bound::Included(value),
            high: std::ops::Bound::Included(value),
        };
        let terms = (0..2).map(|axis| Term {
            axis,
            ranges: vec![point(values[axis])],
            admits_null: false,
        });
        statistics.rows_read(&Filter {
            terms: terms.collect(),
        })
    };
    assert_eq!(
        [read([2, 7]), read([8, 2]), read([50, 2])],
        [10 + 7 + 20, 7 + 30, 0]
    );
}
