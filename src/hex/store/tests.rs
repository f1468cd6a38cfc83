use fastrand::Rng;

use super::family::Field;
use super::*;
use crate::fuzzing::{Tally, generators, mutated};
use crate::hex::encode;

fn random_parts(rng: &mut Rng, family: Family) -> Parts<'static> {
    let fields: Vec<Field> = family.all_fields().collect();
    let has = |part| fields.iter().any(|field| field.part() == Some(part));
    let mut cells = [0; 2];
    let reach = 1 << rng.u32(..17);
    let [q, r] = [(); 2].map(|()| [(); 2].map(|()| rng.i32(-reach..=reach)));
    encode(&q, &r, &mut cells).unwrap();
    cells.sort_unstable();
    let time = [-1, 0, TIMES.start, TIMES.end - 1, rng.i64(TIMES)][rng.usize(..5)];
    let week_start = time
        .saturating_sub(time.rem_euclid(WEEK_NANOS))
        .max(TIMES.start);
    let versioned = has(Part::CommitSeq) && (family.0.version.is_empty() || rng.bool());
    Parts {
        cell: CellKey::new(cells[0]).ok().filter(|_| has(Part::Cell)),
        to_cell: CellKey::new(cells[1]).ok().filter(|_| has(Part::ToCell)),
        facet: has(Part::Facet).then(|| Facet(rng.u8(0..=5))),
        label: has(Part::Label)
            .then(|| ["a", "ab", "a/", "/", "\0", "größe", "六角形"][rng.usize(..7)]),
        ulid: has(Part::Ulid)
            .then(|| ["01ARZ3NDEKTSV4RRFFQ69G5FAV", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"][rng.usize(..2)]),
        time: has(Part::Time).then_some(Time(if fields.contains(&Field::Week) {
            week_start
        } else {
            time
        })),
        commit_seq: versioned.then(|| [0, u64::MAX, rng.u64(..)][rng.usize(..3)]),
    }
}

fn key(family: Family, parts: Parts) -> Vec<u8> {
    let mut key = Vec::new();
    family.write_key(parts, &mut key).unwrap();
    key
}

fn samples(rng: &mut Rng) -> Vec<(Family, Parts<'static>, Vec<u8>)> {
    let families = Family::all().flat_map(|family| [family; 40]);
    families
        .map(|family| (family, random_parts(rng, family)))
        .map(|(f, parts)| (f, parts, key(f, parts)))
        .collect()
}

#[test]
fn every_family_round_trips() {
    for (family, parts, key) in samples(&mut Rng::with_seed(67)) {
        assert_eq!(parse(&key), Ok((family, parts)));
    }
}

/// Keeps only the parts in `kept`.
fn only<'a>(parts: Parts<'a>, kept: &[Part]) -> Parts<'a> {
    Parts {
        cell: parts.cell.filter(|_| kept.contains(&Part::Cell)),
        to_cell: parts.to_cell.filter(|_| kept.contains(&Part::ToCell)),
        facet: parts.facet.filter(|_| kept.contains(&Part::Facet)),
        label: parts.label.filter(|_| kept.contains(&Part::Label)),
        ulid: parts.ulid.filter(|_| kept.contains(&Part::Ulid)),
        time: parts.time.filter(|_| kept.contains(&Part::Time)),
        commit_seq: parts.commit_seq.filter(|_| kept.contains(&Part::CommitSeq)),
    }
}

#[test]
fn a_range_holds_exactly_the_keys_with_its_leading_parts() {
    let (samples, mut buffer) = (samples(&mut Rng::with_seed(68)), Vec::new());
    for &(family, parts, _) in &samples {
        let order: Vec<Part> = family
            .all_fields()
            .filter_map(Field::part)
            .filter(|&part| parts.has(part))
            .collect();
        for leading in (0..=order.len()).map(|count| &order[..count]) {
            let wanted = only(parts, leading);
            let [lo, hi] = family.write_range(wanted, &mut buffer).unwrap();
            for (other_family, other, key) in &samples {
                let matches =
                    other_family.name() == family.name() && only(*other, leading) == wanted;
                assert_eq!(
                    ((lo..=hi).contains(&&key[..]), (lo..hi).contains(&&key[..])),
                    (matches, matches)
                );
            }
        }
    }
}

#[test]
fn fuzzed_bytes_are_refused_or_written_back_unchanged() {
    let mut tally = Tally::default();
    for mut rng in generators(20) {
        let samples = samples(&mut rng);
        for (_, _, original) in samples.iter().cycle().take(10_000) {
            let donor = &samples[rng.usize(..samples.len())].2;
            let bytes = mutated(&mut rng, original, donor);
            if let Some((family, parts)) = tally.count(parse(&bytes)) {
                assert!(
                    bytes.len() <= MAX_KEY_BYTES && key(family, parts) == bytes,
                    "{}",
                    bytes.escape_ascii()
                );
            }
        }
    }
    tally.finish();
}
