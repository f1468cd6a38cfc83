//! Times the kernels on every instruction set. `cases.rs` has the arguments and the output.

mod cases;

use std::hint::black_box;

use cases::{Case, for_each_case};
use lindel::curve::{Curve, InstructionSet, Kernel, Shape, Word};
use lindel::with_word;

fn time<C: Word, K: Word>(case: &Case, shape: Shape) {
    let column = |axis| {
        (0..case.points)
            .map(|row| C::from_low_bits(case.cell(axis, row).into()))
            .collect()
    };
    let mut axes: Vec<Vec<C>> = (0..case.dims).map(column).collect();
    let mut keys = vec![K::default(); case.points];
    for curve in Curve::ALL {
        for instructions in InstructionSet::available() {
            let kernel = Kernel::on(instructions, curve, shape);
            let encode = case.best_nanoseconds(|| kernel.encode(&axes, black_box(&mut keys)));
            let decode = case.best_nanoseconds(|| kernel.decode(&keys, black_box(&mut axes)));
            case.print(curve.name(), instructions.name(), encode, decode);
        }
    }
}

fn main() {
    for_each_case(|case| {
        let shape = Shape::new(case.dims, case.bits).expect("a shape");
        with_word!(shape.cell_width(), C => with_word!(shape.key_width(), K => time::<C, K>(case, shape)));
    });
}
