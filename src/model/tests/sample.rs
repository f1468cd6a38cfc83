use super::*;

#[test]
fn the_model_does_not_depend_on_threads() {
    let mut rng = Rng::with_seed(1);
    // The second table repeats its batches.
    for axes in [
        awkward_table(&mut rng, 2, 300_000),
        vec![integers((0..300_000).map(|row| row % 512))],
    ] {
        assert!(fit_model(&types_of(&axes), &sample_on(5, &axes).axes()) == fitted_bytes(&axes));
    }
}

#[test]
fn a_table_that_is_sampled_whole_gives_one_model_in_any_order() {
    let mut rng = Rng::with_seed(2);
    let mut axes = vec![integers((0..5000).map(|row| row % 2)); 3];
    axes.extend(awkward_table(&mut rng, 3, 5000));
    let mut rows: Vec<usize> = (0..5000).collect();
    rng.shuffle(&mut rows);
    let shuffled: Vec<Values> = axes.iter().map(|values| values.pick(&rows)).collect();
    assert!(fitted_bytes(&shuffled) == fitted_bytes(&axes));
}

#[test]
fn long_runs_of_one_value_get_their_share() {
    let axes = [integers((0..2_000_000).map(|row| row / 200_000))];
    let sample = sample_on(3, &axes);
    let Data::Integer(sampled) = &sample.axes()[0].data else {
        unreachable!()
    };
    assert_eq!(sampled.len(), 65_536);
    for value in 0..10 {
        let count = sampled.iter().filter(|&&sampled| sampled == value).count();
        assert!(
            (6200..6900).contains(&count),
            "{value} was sampled {count} times"
        );
    }
}
