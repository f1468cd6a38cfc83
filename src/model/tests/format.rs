use super::*;
use crate::fuzzing::{Tally, generators};
use crate::model::keys::Tiling;
use crate::model::{FormatError, TileCount, positions};

#[test]
fn a_model_survives_its_bytes() {
    let mut rng = Rng::with_seed(8);
    for dims in 1..=16 {
        let bytes = fitted_bytes(&awkward_table(&mut rng, dims, 300));
        let Model {
            scales,
            tiling: Tiling::Cuts(root),
        } = Model::from_bytes(&bytes).unwrap()
        else {
            panic!()
        };
        assert!(root.is_some() && Model::to_bytes(&scales, root.as_deref()) == bytes);
    }
}

#[test]
fn four_numbers_take_at_most_32_kb_and_no_model_a_megabyte() {
    let mut rng = Rng::with_seed(9);
    let long = |_| {
        [vec![b'x'; 240], (0..60).map(|_| rng.u8(..)).collect()]
            .concat()
            .into()
    };
    let text = Values::new(Data::Text((0..5000).map(long).collect()), []);
    let wide = Values::new(Data::Wide((0..5000).map(|_| rng.u128(..)).collect()), []);
    assert!((20_000..=32_000).contains(&fitted_bytes(&vec![wide; 4]).len()));
    assert!((700_000..=1_000_000).contains(&fitted_bytes(&vec![text; 8]).len()));
}

#[test]
fn any_cut_or_changed_byte_is_refused() {
    let bytes = fitted_bytes(&awkward_table(&mut Rng::with_seed(10), 2, 20));
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(
            Model::from_bytes(&changed).is_err() && Model::from_bytes(&bytes[..at]).is_err(),
            "byte {at}"
        );
    }
    assert_eq!(
        Model::from_bytes(b"LINDEL\x03\x00").err(),
        Some(FormatError::Version(3))
    );
}

/// What the parser accepts is put to use.
#[test]
fn fuzz_the_model_parser() {
    let mut tally = Tally::default();
    for (round, mut rng) in generators(60).enumerate() {
        let (dims, rows) = (rng.usize(1..4), rng.usize(..200));
        let original = match round % 20 {
            0 => include_bytes!("../../../test/data/format-1/four-kinds.model").to_vec(),
            _ => fitted_bytes(&awkward_table(&mut rng, dims, rows)),
        };
        for _ in 0..40 {
            let Some(model) = tally.count(Model::from_bytes(&resealed_mutant(&mut rng, &original)))
            else {
                continue;
            };
            let kinds = model.scales.iter().map(|scale| scale.axis_type.kind);
            let axes: Vec<Values> = kinds
                .map(|kind| awkward_values(&mut rng, kind, 50))
                .collect();
            assert_eq!(model.keys(&axes).len(), 50);
            let tiles = model
                .tiles(TileCount::new(9).unwrap())
                .of_rows(&positions(&model.scales, &axes));
            assert!(tiles.iter().all(|tile| (0..9).contains(tile)));
        }
    }
    tally.finish();
}
