use super::*;

fn order<T: Ord>(values: &[T]) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..values.len()).collect();
    rows.sort_by_key(|&row| &values[row]);
    rows
}

#[test]
fn positions_ascend_with_values_seen_or_not_and_null_comes_last() {
    let mut rng = Rng::with_seed(3);
    for round in 0..800 {
        let (kind, rows) = (KINDS[round % 4], [0, 1, 2, 9, 300, 4000][rng.usize(..6)]);
        let related = awkward_values(&mut rng, kind, rows * 2);
        let model = fit(&[related.pick(&Vec::from_iter(0..rows))]);
        let values = if rng.bool() {
            related
        } else {
            awkward_values(&mut rng, kind, 500)
        };
        let mut rows = match &values.data {
            Data::Integer(values) => order(values),
            Data::Float(values) => order(values),
            Data::Wide(values) => order(values),
            Data::Text(values) => order(values),
        };
        rows.sort_by_key(|&row| values.nulls[row]);
        let positions = model.scales[0].positions_of(&values);
        assert!(
            rows.iter().map(|&row| positions[row]).is_sorted(),
            "round {round}"
        );
    }
}

#[test]
fn values_far_outside_the_sample_stay_apart() {
    let scale = &fit(&[integers((0..1000).map(|row| (1 << 40) + row))]).scales[0];
    let distances = (0..30).map(|doublings| 1000u64 << doublings);
    let far = distances
        .clone()
        .rev()
        .map(|by| (1 << 40) - by)
        .chain(distances.map(|by| (1 << 40) + by));
    assert!(
        scale
            .positions_of(&integers(far))
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn an_outlier_hardly_moves_the_other_values() {
    let plain = integers(0..10_000);
    let [without, with] = [10_000, u64::MAX]
        .map(|last| fit(&[integers((0..10_000).chain([last]))]).scales[0].positions_of(&plain));
    assert!(
        without
            .iter()
            .zip(with)
            .all(|(a, b)| a.abs_diff(b) < u32::MAX / 100)
    );
}
