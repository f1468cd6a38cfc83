//! What the fuzz tests of all parsers share.

use std::time::{Duration, Instant};

use fastrand::Rng;

/// Seeded generators: `at_least` of them, and more until `LINDEL_FUZZ_SECONDS` have passed.
pub fn generators(at_least: u64) -> impl Iterator<Item = Rng> {
    let seconds =
        std::env::var("LINDEL_FUZZ_SECONDS").map_or_default(|seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    (0..)
        .take_while(move |&seed| seed < at_least || Instant::now() < deadline)
        .map(Rng::with_seed)
}

/// A copy with one to three changes, some of which take bytes from `donor`.
pub fn mutated(rng: &mut Rng, original: &[u8], donor: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.u8(1..=3) {
        // Counts and kinds stand near the start.
        let reach = if rng.bool() {
            bytes.len().min(48)
        } else {
            bytes.len()
        };
        let start = rng.usize(..=reach);
        let end = bytes.len().min(start + (1 << rng.u32(..5)));
        match rng.u8(..10) {
            0 => drop(bytes.drain(start..end)),
            1 => bytes.insert(start, rng.u8(..)),
            2 => bytes[start..end].fill(0),
            3 => bytes[start..end].fill(u8::MAX),
            4 => rng.fill(&mut bytes[start..end]),
            5 => bytes.truncate(start),
            6 => drop(bytes.splice(start.., donor[rng.usize(..=donor.len())..].iter().copied())),
            _ => bytes[start..end]
                .iter_mut()
                .take(1)
                .for_each(|byte| *byte ^= 1 << rng.u8(..8)),
        }
    }
    bytes
}

/// Counts a parser's answers. A fuzz test proves little unless there are many of both kinds.
#[derive(Default)]
pub struct Tally {
    accepted: u64,
    refused: u64,
}

impl Tally {
    pub fn count<T, E>(&mut self, answer: Result<T, E>) -> Option<T> {
        *if answer.is_ok() {
            &mut self.accepted
        } else {
            &mut self.refused
        } += 1;
        answer.ok()
    }

    pub fn finish(self) {
        println!("{} accepted, {} refused", self.accepted, self.refused);
        assert!(self.accepted > 100 && self.refused > 100);
    }
}
