use std::time::{Duration, Instant};

use super::*;
use crate::cluster::format::seal;
use crate::cluster::{FormatError, TileCount, Tiles};

#[test]
fn a_model_survives_its_bytes() {
    let mut rng = Rng::with_seed(8);
    for dims in 1..=16 {
        let axes = awkward_table(&mut rng, dims, 1000);
        let model = fit(&axes);
        let parsed = Model::from_bytes(&model.to_bytes()).unwrap();
        assert!(parsed.keys(&axes) == model.keys(&axes) && parsed.sample == model.sample);
    }
}

#[test]
fn the_largest_models_stay_within_a_megabyte() {
    let mut rng = Rng::with_seed(9);
    let long = |_| [vec![b'x'; 240], (0..60).map(|_| rng.u8(..)).collect()].concat().into();
    let text = Values::new(Data::Text((0..66_000).map(long).collect()), []);
    let wide = Values::new(Data::Wide((0..66_000).map(|_| rng.u128(..)).collect()), []);
    for axes in [vec![text.clone(); 6], [vec![wide; 15], vec![text]].concat()] {
        assert!((700_000..=1_000_000).contains(&fit(&axes).to_bytes().len()));
    }
}

#[test]
fn any_cut_or_changed_byte_is_refused() {
    let bytes = fit(&awkward_table(&mut Rng::with_seed(10), 2, 20)).to_bytes();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(Model::from_bytes(&changed).is_err() && Model::from_bytes(&bytes[..at]).is_err(), "byte {at}");
    }
    assert_eq!(Model::from_bytes(b"LINDEL\x02\x00").err(), Some(FormatError::Version(2)));
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    // Counts and kinds stand near the start.
    let reach = if rng.bool() { bytes.len().min(48) } else { bytes.len() };
    let start = rng.usize(..=reach);
    let end = bytes.len().min(start + (1 << rng.u32(..5)));
    match rng.u8(..8) {
        0 => drop(bytes.drain(start..end)),
        1 => bytes.insert(start, rng.u8(..)),
        2 => bytes[start..end].fill(0),
        3 => bytes[start..end].fill(u8::MAX),
        4 => rng.fill(&mut bytes[start..end]),
        _ => bytes[start..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
    }
}

/// The checksum is made right again, so that the mutations reach the parser, and what it accepts is put to use.
#[test]
fn fuzz_the_model_parser() {
    let seconds = std::env::var("LINDEL_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let (mut accepted, mut refused) = (0, 0);
    for seed in (0..).take_while(|&seed| seed < 60 || Instant::now() < deadline) {
        let mut rng = Rng::with_seed(seed);
        let (dims, rows) = (rng.usize(1..4), rng.usize(..60));
        let original = fit(&awkward_table(&mut rng, dims, rows)).to_bytes();
        for _ in 0..40 {
            let mut bytes = original[..original.len() - size_of::<u64>()].to_vec();
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut rng, &mut bytes));
            let Ok(model) = Model::from_bytes(&seal(bytes)) else {
                refused += 1;
                continue;
            };
            accepted += 1;
            let axes: Vec<Values> = model.types().map(|of| awkward_values(&mut rng, of.kind, 50)).collect();
            assert_eq!(model.keys(&axes).len(), 50);
            let tiles = Tiles::new(&model, TileCount::new(9).unwrap()).of_rows(&model, &axes);
            assert!(tiles.iter().all(|tile| (0..9).contains(tile)), "seed {seed}");
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
