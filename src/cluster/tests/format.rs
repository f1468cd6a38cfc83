use super::*;
use crate::cluster::format::{FormatError, seal};
use crate::cluster::{GroupSize, Layout, Planner, TileCount, Tiles};
use crate::fuzzing::{Tally, generators, mutated};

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

/// The checksum is made right again, so that the mutations reach the parser, and what it accepts is put to use.
#[test]
fn fuzz_the_model_parser() {
    let mut tally = Tally::default();
    for mut rng in generators(60) {
        let (dims, rows) = (rng.usize(1..4), rng.usize(..60));
        let original = fit(&awkward_table(&mut rng, dims, rows)).to_bytes();
        for _ in 0..40 {
            let Some(model) = tally.count(Model::from_bytes(&resealed_mutant(&mut rng, &original))) else { continue };
            let axes: Vec<Values> = model.types().map(|of| awkward_values(&mut rng, of.kind, 50)).collect();
            assert_eq!(model.keys(&axes).len(), 50);
            let tiles = Tiles::new(&model, TileCount::new(9).unwrap()).of_rows(&model, &axes);
            assert!(tiles.iter().all(|tile| (0..9).contains(tile)));
        }
    }
    tally.finish();
}

#[test]
fn fuzz_the_layout_parser() {
    let mut tally = Tally::default();
    for mut rng in generators(10) {
        let dims = rng.usize(1..4);
        let axes = awkward_table(&mut rng, dims, 9000);
        let model = fit(&axes);
        let mut keys = model.keys(&axes);
        keys.sort_unstable();
        let mut planner = Planner::new(model.into(), GroupSize::new(2048).unwrap());
        planner.extend(&keys);
        let (original, probes) = (planner.finish(), Vec::from_iter(keys.into_iter().step_by(90)));
        for _ in 0..500 {
            if let Some(layout) = tally.count(Layout::from_bytes(&resealed_mutant(&mut rng, &original))) {
                assert_eq!(layout.places(&probes).len(), probes.len());
            }
        }
    }
    tally.finish();
}

fn resealed_mutant(rng: &mut Rng, sealed: &[u8]) -> Vec<u8> {
    let body = &sealed[..sealed.len() - size_of::<u64>()];
    seal(mutated(rng, body, body))
}
