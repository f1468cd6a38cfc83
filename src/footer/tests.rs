//! Damaged files get an error or an answer from all that reads footers, and never a panic.

use std::io::Cursor;

use super::geo::{self, Geo};
use super::{Footer, Joiner};
use crate::fuzzing::{Tally, generators, mutated};

/// Written by DuckDB: a point, a label with a Bloom filter and a key, in two row groups with a page index.
const PIECE: &[u8] = include_bytes!("../../test/data/piece.parquet");

/// The file with changes to its footer alone, or now and then to the indexes before it.
fn damaged(rng: &mut fastrand::Rng) -> Vec<u8> {
    let offset = Footer::read(&mut Cursor::new(PIECE)).unwrap().offset as usize;
    let (mut data, footer) = (PIECE[..offset].to_vec(), &PIECE[offset..PIECE.len() - 8]);
    if rng.bool() {
        data[offset - rng.usize(1..200)] ^= 1 << rng.u8(..8);
    }
    let footer = mutated(rng, footer, footer);
    [
        &data[..],
        &footer,
        &(footer.len() as u32).to_le_bytes(),
        b"PAR1",
    ]
    .concat()
}

#[test]
fn fuzz_footer() {
    let (sound, mut tally) = (
        Geo::of_footer(&Footer::read(&mut Cursor::new(PIECE)).unwrap()).unwrap(),
        Tally::default(),
    );
    for mut rng in generators(3000) {
        let Some(mut footer) = tally.count(Footer::read(&mut Cursor::new(damaged(&mut rng))))
        else {
            continue;
        };
        let declared = Geo::of_footer(&footer).and_then(|geo| geo.merge(sound.clone()).ok());
        let mut keys = footer.keys();
        keys.insert(
            geo::KEY.into(),
            declared.as_ref().unwrap_or(&sound).to_json(&footer),
        );
        footer.set_keys(keys.clone());
        let mut written = b"PAR1".to_vec();
        footer.write(&mut written).unwrap();
        let again = Footer::read(&mut Cursor::new(written)).unwrap();
        assert_eq!((again.keys(), again.schema()), (keys, footer.schema()));
        assert!(Geo::of_footer(&again).is_some());
    }
    tally.finish();
}

#[test]
fn fuzz_joiner() {
    let mut tally = Tally::default();
    for mut rng in generators(3000) {
        let (piece, mut joiner) = (damaged(&mut rng), Joiner::new(Vec::new()).unwrap());
        let joined = (0..2)
            .try_for_each(|_| joiner.add(&mut Cursor::new(&piece)))
            .and_then(|()| joiner.finish());
        let Some((mut bytes, footer)) = tally.count(joined) else {
            continue;
        };
        footer.write(&mut bytes).unwrap();
        assert_eq!(
            Footer::read(&mut Cursor::new(bytes)).unwrap().offset,
            footer.offset
        );
    }
    tally.finish();
}
