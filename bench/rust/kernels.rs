//! Times the kernels on every instruction set, or the `lindel` crate, on the same cells.
//!
//! Arguments: `kernels` or `crate`, a file of random 64-bit words, then cases such as `2x32x65536` (dimensions, bits,
//! points). Each line of output: the case, curve, implementation, and nanoseconds a point to encode and to decode.

use std::hint::black_box;
use std::time::{Duration, Instant};

use lindel::curve::{Curve, InstructionSet, Kernel, Shape, Word};
use lindel::with_word;
use lindel_crate::Lineariseable;

const TIME_PER_CASE: Duration = Duration::from_millis(25);

struct Case<'a> {
    name: &'a str,
    shape: Shape,
    /// The cells of each axis in turn.
    words: &'a [u64],
}

impl Case<'_> {
    fn len(&self) -> usize {
        self.words.len() / self.shape.dims()
    }

    fn cell<C: Word>(&self, axis: usize, row: usize) -> C {
        C::truncate((self.words[axis * self.len() + row] & self.shape.max_cell()).into())
    }

    fn best_nanoseconds(&self, mut work: impl FnMut()) -> f64 {
        let (start, mut best, mut rounds) = (Instant::now(), Duration::MAX, 0);
        while rounds < 3 || start.elapsed() < TIME_PER_CASE {
            let round = Instant::now();
            work();
            (best, rounds) = (best.min(round.elapsed()), rounds + 1);
        }
        best.as_secs_f64() * 1e9 / self.len() as f64
    }

    fn time_kernels(&self) {
        for curve in Curve::ALL {
            for instructions in InstructionSet::available() {
                with_word!(self.shape.cell_width(), C => with_word!(self.shape.key_width(), K => {
                    self.time_kernel::<C, K>(curve, instructions);
                }));
            }
        }
    }

    fn time_kernel<C: Word, K: Word>(&self, curve: Curve, instructions: InstructionSet) {
        let kernel = Kernel::on(instructions, curve, self.shape);
        let column = |axis| (0..self.len()).map(|row| self.cell(axis, row)).collect();
        let mut axes: Vec<Vec<C>> = (0..self.shape.dims()).map(column).collect();
        let mut keys = vec![K::default(); self.len()];
        let encode = self.best_nanoseconds(|| kernel.encode(&axes, black_box(&mut keys)));
        let decode = self.best_nanoseconds(|| kernel.decode(&keys, black_box(&mut axes)));
        println!("{}\t{}\t{}\t{encode}\t{decode}", self.name, curve.name(), instructions.name());
    }

    fn time_crate<C: Word, K: Word, const D: usize>(
        &self,
        curve: Curve,
        encode: impl Fn(&[C; D]) -> K,
        decode: impl Fn(K) -> [C; D],
    ) {
        let mut points: Vec<[C; D]> =
            (0..self.len()).map(|row| std::array::from_fn(|axis| self.cell(axis, row))).collect();
        let mut keys = vec![K::default(); self.len()];
        let encode = self.best_nanoseconds(|| {
            black_box(&mut keys).iter_mut().zip(&points).for_each(|(key, point)| *key = encode(point));
        });
        let decode = self.best_nanoseconds(|| {
            black_box(&mut points).iter_mut().zip(&keys).for_each(|(point, key)| *point = decode(*key));
        });
        println!("{}\t{}\tcrate\t{encode}\t{decode}", self.name, curve.name());
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let words: Vec<u64> = bytemuck::pod_collect_to_vec(&std::fs::read(&arguments[1]).expect("a file of words"));
    let is_crate = arguments[0] == "crate";
    for name in &arguments[2..] {
        let numbers: Vec<usize> = name.split('x').map(|number| number.parse().expect("a number")).collect();
        let shape = Shape::new(numbers[0], numbers[1] as u32).expect("a shape");
        let case = Case { name, shape, words: &words[..numbers[0] * numbers[2]] };
        if !is_crate {
            case.time_kernels();
            continue;
        }
        macro_rules! crate_shapes {
            ($($cell:ty: $($dims:literal)*;)*) => {$($(
                if shape == Shape::new($dims, <$cell>::BITS).unwrap() {
                    type Point = [$cell; $dims];
                    case.time_crate(Curve::Hilbert, Point::hilbert_index, Point::from_hilbert_index);
                    case.time_crate(Curve::Morton, Point::z_index, Point::from_z_index);
                }
            )*)*};
        }
        crate_shapes! { u8: 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; u16: 2 3 4 5 6 7 8; u32: 2 3 4; u64: 2; }
    }
}
