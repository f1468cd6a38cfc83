use lindel_crate::Lineariseable;

use super::*;
use crate::curve::reference;
use crate::with_word;

/// More than one block on every instruction set, and not a whole number of them.
const POINTS: usize = 600;

/// The corners first, then cells of every magnitude.
fn points(shape: Shape) -> Vec<Vec<u64>> {
    let mut rng = fastrand::Rng::with_seed(u64::from(shape.key_bits()));
    let mut cell = |row: usize| match row {
        0 => 0,
        1 => shape.max_cell(),
        2..20 => shape.max_cell() * rng.u64(0..=1),
        20..100 => rng.u64(..=shape.max_cell()) >> rng.u32(..shape.bits()),
        _ => rng.u64(..=shape.max_cell()),
    };
    (0..POINTS)
        .map(|row| (0..shape.dims()).map(|_| cell(row)).collect())
        .collect()
}

fn encode(kernel: Kernel, points: &[Vec<u64>]) -> Vec<u128> {
    with_word!(kernel.shape.cell_width(), C => with_word!(kernel.shape.key_width(), K => {
        let column = |axis: usize| points.iter().map(|point| C::from_low_bits(point[axis].into())).collect();
        let axes: Vec<Vec<C>> = (0..kernel.shape.dims()).map(column).collect();
        let mut keys = vec![K::MAX; points.len()];
        kernel.encode(&axes, &mut keys);
        keys.into_iter().map(Word::to_u128).collect()
    }))
}

fn decode(kernel: Kernel, keys: &[u128]) -> Vec<Vec<u64>> {
    with_word!(kernel.shape.cell_width(), C => with_word!(kernel.shape.key_width(), K => {
        let keys: Vec<K> = keys.iter().map(|&key| K::from_low_bits(key)).collect();
        let mut axes = vec![vec![C::MAX; keys.len()]; kernel.shape.dims()];
        kernel.decode(&keys, &mut axes);
        (0..keys.len()).map(|row| axes.iter().map(|axis| axis[row].to_u128() as u64).collect()).collect()
    }))
}

#[test]
fn every_shape_and_instruction_set_matches_the_reference() {
    for shape in Shape::all() {
        let points = points(shape);
        for curve in Curve::ALL {
            let keys: Vec<u128> = points
                .iter()
                .map(|point| reference::key(curve, shape, point))
                .collect();
            for instructions in InstructionSet::available() {
                let kernel = Kernel::on(instructions, curve, shape);
                assert!(encode(kernel, &points) == keys, "encoding with {kernel:?}");
                assert!(decode(kernel, &keys) == points, "decoding with {kernel:?}");
            }
        }
    }
}

#[test]
fn word_sized_shapes_match_the_lindel_crate() {
    macro_rules! compare {
        ($($cell:ty: $($dims:literal)*;)*) => {$($({
            let shape = Shape::new($dims, <$cell>::BITS).unwrap();
            let points = points(shape);
            let hilbert = encode(Kernel::new(Curve::Hilbert, shape), &points);
            let morton = encode(Kernel::new(Curve::Morton, shape), &points);
            for (row, point) in points.iter().enumerate() {
                let point: [$cell; $dims] = std::array::from_fn(|axis| point[axis] as $cell);
                assert_eq!((hilbert[row], morton[row]), (point.hilbert_index().to_u128(), point.z_index().to_u128()));
            }
        })*)*};
    }
    compare! { u8: 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; u16: 2 3 4 5 6 7 8; u32: 2 3 4; u64: 2; }
}

#[test]
fn consecutive_hilbert_keys_are_neighbours() {
    for shape in Shape::all() {
        let kernel = Kernel::new(Curve::Hilbert, shape);
        let mut rng = fastrand::Rng::with_seed(1);
        // Trailing ones make the step cross the edge of a large cube.
        let mut key =
            || rng.u128(..=shape.max_key()) | shape.max_key() >> rng.u32(..shape.key_bits());
        let keys: Vec<u128> = (0..50).map(|_| key().min(shape.max_key() - 1)).collect();
        let next: Vec<u128> = keys.iter().map(|key| key + 1).collect();
        for (from, to) in decode(kernel, &keys).iter().zip(decode(kernel, &next)) {
            assert_eq!(
                from.iter()
                    .zip(&to)
                    .map(|(a, b)| a.abs_diff(*b))
                    .sum::<u64>(),
                1,
                "{shape:?} at {from:?}"
            );
        }
    }
}

#[test]
fn keys_nest_at_every_level() {
    for (curve, fine) in Curve::ALL
        .into_iter()
        .flat_map(|curve| Shape::all().map(move |shape| (curve, shape)))
    {
        let Ok(coarse) = Shape::new(fine.dims(), fine.bits() - 1) else {
            continue;
        };
        let points = points(fine);
        let halved: Vec<Vec<u64>> = points
            .iter()
            .map(|point| point.iter().map(|cell| cell >> 1).collect())
            .collect();
        let shifted: Vec<u128> = encode(Kernel::new(curve, fine), &points)
            .iter()
            .map(|k| k >> fine.dims())
            .collect();
        assert!(
            shifted == encode(Kernel::new(curve, coarse), &halved),
            "{curve:?} {fine:?}"
        );
    }
}

#[test]
fn one_dimension_keeps_its_cells() {
    for shape in Shape::all().filter(|shape| shape.dims() == 1) {
        let points = points(shape);
        let cells: Vec<u128> = points.iter().map(|point| point[0].into()).collect();
        for curve in Curve::ALL {
            assert!(
                encode(Kernel::new(curve, shape), &points) == cells,
                "{curve:?} {shape:?}"
            );
        }
    }
}
