//! The cells and the clock that both sides of the kernels' benchmark share.
//!
//! Arguments: a file of random 64-bit words, then cases such as `2x32x65536` (dimensions, bits, points).
//! Each line of output: the case, curve, implementation, and nanoseconds a point to encode and to decode.

use std::time::{Duration, Instant};

const TIME_PER_CASE: Duration = Duration::from_millis(25);
/// As many as `hilbertsfc` gets.
const MIN_ROUNDS: usize = 30;

pub struct Case<'a> {
    name: &'a str,
    pub dims: usize,
    pub bits: u32,
    pub points: usize,
    /// The cells of each axis in turn.
    words: &'a [[u8; 8]],
}

impl Case<'_> {
    pub fn cell(&self, axis: usize, row: usize) -> u64 {
        u64::from_le_bytes(self.words[axis * self.points + row]) & (u64::MAX >> (64 - self.bits))
    }

    pub fn best_nanoseconds(&self, mut work: impl FnMut()) -> f64 {
        let (start, mut best, mut rounds) = (Instant::now(), Duration::MAX, 0);
        while rounds < MIN_ROUNDS || start.elapsed() < TIME_PER_CASE {
            let round = Instant::now();
            work();
            (best, rounds) = (best.min(round.elapsed()), rounds + 1);
        }
        best.as_secs_f64() * 1e9 / self.points as f64
    }

    pub fn print(&self, curve: &str, implementation: &str, encode: f64, decode: f64) {
        println!(
            "{}\t{curve}\t{implementation}\t{encode}\t{decode}",
            self.name
        );
    }
}

/// Calls `time` for each case on the command line.
pub fn for_each_case(time: impl Fn(&Case)) {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let bytes = std::fs::read(&arguments[0]).expect("a file of words");
    for name in &arguments[1..] {
        let numbers: Vec<usize> = name
            .split('x')
            .map(|number| number.parse().expect("a number"))
            .collect();
        time(&Case {
            name,
            dims: numbers[0],
            bits: numbers[1] as u32,
            points: numbers[2],
            words: bytes.as_chunks().0,
        });
    }
}
