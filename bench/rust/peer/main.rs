//! Times the `lindel` crate. `cases.rs` has the arguments and the output.

#[path = "../cases.rs"]
mod cases;

use std::hint::black_box;

use cases::{Case, for_each_case};
use lindel::Lineariseable;

fn time<Point, Key: Copy>(
    case: &Case,
    curve: &str,
    points: &mut [Point],
    encode: impl Fn(&Point) -> Key,
    decode: impl Fn(Key) -> Point,
) {
    let mut keys: Vec<Key> = points.iter().map(&encode).collect();
    let encode = case.best_nanoseconds(|| {
        black_box(&mut keys)
            .iter_mut()
            .zip(&*points)
            .for_each(|(key, point)| *key = encode(point));
    });
    let decode = case.best_nanoseconds(|| {
        black_box(&mut *points)
            .iter_mut()
            .zip(&keys)
            .for_each(|(point, key)| *point = decode(*key));
    });
    case.print(curve, "crate", encode, decode);
}

fn main() {
    for_each_case(|case| {
        macro_rules! shapes {
            ($($cell:ty: $($dims:literal)*;)*) => {$($(
                if (case.dims, case.bits) == ($dims, <$cell>::BITS) {
                    type Point = [$cell; $dims];
                    let point = |row| std::array::from_fn(|axis| case.cell(axis, row) as $cell);
                    let mut points: Vec<Point> = (0..case.points).map(point).collect();
                    time(case, "hilbert", &mut points, Point::hilbert_index, Point::from_hilbert_index);
                    time(case, "morton", &mut points, Point::z_index, Point::from_z_index);
                }
            )*)*};
        }
        shapes! { u8: 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; u16: 2 3 4 5 6 7 8; u32: 2 3 4; u64: 2; }
    });
}
