mod covers;

use fearless_simd::dispatch;

use super::wkb::GeometryError;
use super::*;
use crate::curve::InstructionSet;
use crate::fuzzing::{Tally, generators, mutated};

fn bbox(wkb: &[u8]) -> Result<Option<Bbox>, GeometryError> {
    outline(wkb).map(Outline::bbox)
}

fn header(code: u32, count: usize) -> Vec<u8> {
    [&[1][..], &code.to_le_bytes(), &(count as u32).to_le_bytes()].concat()
}

#[test]
fn lines_of_every_length_and_vertex_size_match_a_plain_scan() {
    let mut random = fastrand::Rng::with_seed(4);
    for (code, dims) in [(2, 2), (1002, 3), (2002, 3), (3002, 4)] {
        for len in 0..40 {
            let mut number = || {
                if random.u8(..4) == 0 {
                    f64::NAN
                } else {
                    random.f64() - 0.5
                }
            };
            let numbers: Vec<f64> = (0..len * dims).map(|_| number()).collect();
            let wkb = [
                header(code, len),
                numbers.iter().flat_map(|n| n.to_le_bytes()).collect(),
            ]
            .concat();
            let axis = |at| {
                numbers
                    .iter()
                    .copied()
                    .skip(at)
                    .step_by(dims)
                    .filter(|n| !n.is_nan())
            };
            let [x, y] = [0, 1].map(|at| axis(at).reduce(f64::min).zip(axis(at).reduce(f64::max)));
            let expected = x.zip(y).map(|((xmin, xmax), (ymin, ymax))| Bbox {
                xmin,
                ymin,
                xmax,
                ymax,
            });
            for set in InstructionSet::available() {
                assert_eq!(
                    dispatch!(set.level(), simd => outline_with(simd, &wkb)).map(Outline::bbox),
                    Ok(expected),
                    "{}",
                    set.name()
                );
            }
            assert_eq!(
                bbox(&wkb[..wkb.len() - 1]),
                Err(GeometryError::Truncated(1))
            );
        }
    }
}

#[test]
fn nesting_needs_no_stack() {
    let point = [&header(1, 0)[..5], &3f64.to_le_bytes(), &4f64.to_le_bytes()].concat();
    let wkb = [header(7, 1).repeat(1_000_000), point].concat();
    assert_eq!(bbox(&wkb).unwrap().map(Bbox::centre), Some((3.0, 4.0)));
}

#[test]
fn other_encodings_are_refused() {
    assert_eq!(
        bbox(&[0, 0, 0, 0, 2, 0, 0, 0, 0]),
        Err(GeometryError::Header([0, 0, 0, 0, 2]))
    );
    assert_eq!(
        bbox(&header(8, 0)),
        Err(GeometryError::Header([1, 8, 0, 0, 0]))
    );
}

#[test]
fn centres_survive_extreme_boxes() {
    let centre = |xmin, xmax| {
        Bbox {
            xmin,
            ymin: 0.0,
            xmax,
            ymax: 0.0,
        }
        .centre()
        .0
    };
    assert_eq!(centre(f64::MAX, f64::MAX), f64::MAX);
    assert_eq!(centre(5e-324, 5e-324), 5e-324);
    assert_eq!(centre(f64::NEG_INFINITY, f64::INFINITY), 0.0);
    assert_eq!(centre(1.0, f64::INFINITY), f64::INFINITY);
}

#[test]
fn fuzz_the_wkb_reader() {
    let mut tally = Tally::default();
    for mut rng in generators(2000) {
        let (extras, len) = (rng.u32(..4), rng.usize(..20));
        let numbers = len * (2 + extras.count_ones() as usize);
        let vertices: Vec<u8> = (0..numbers).flat_map(|_| rng.f64().to_le_bytes()).collect();
        let line = [header(extras * 1000 + 2, len), vertices].concat();
        let polygon = [&header(extras * 1000 + 3, 1), &line[5..]].concat();
        let collection = [header(extras * 1000 + 7, 2), polygon.clone(), line.clone()].concat();
        for original in [&line, &polygon, &collection] {
            let wkb = mutated(&mut rng, original, &collection);
            if let Some(Some(Bbox {
                xmin,
                ymin,
                xmax,
                ymax,
            })) = tally.count(bbox(&wkb))
            {
                let is_in_input =
                    |side: &f64| wkb.windows(8).any(|bytes| bytes == side.to_le_bytes());
                assert!(
                    [xmin, ymin, xmax, ymax].iter().all(is_in_input),
                    "{wkb:02x?}"
                );
            }
        }
    }
    tally.finish();
}
