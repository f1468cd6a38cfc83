use super::*;
use crate::model::{MAX_TILES, TileCount, positions};

fn tiles_of(model: &Model, axes: &[Values], count: usize) -> Vec<i32> {
    model
        .tiles(TileCount::new(count as i128).unwrap())
        .of_rows(&positions(&model.scales, axes))
}

#[test]
fn no_tile_holds_twice_the_mean() {
    let (mut rng, rows) = (Rng::with_seed(4), 200_000);
    let skewed: Vec<u64> = (0..rows).map(|_| rng.u64(..) >> rng.u32(8..40)).collect();
    let correlated = integers(skewed.iter().map(|value| value + rng.u64(..1000)));
    let few = integers((0..rows).map(|_| rng.u64(1..100).ilog2().into()));
    for axes in [
        vec![correlated.clone()],
        vec![few, integers(skewed.into_iter()), correlated],
    ] {
        let model = fit(&axes);
        for count in [1, 2, 3, 7, 15, 63, 100, 500, 1000, MAX_TILES] {
            let mut sizes = vec![0; count];
            tiles_of(&model, &axes, count)
                .into_iter()
                .for_each(|tile| sizes[tile as usize] += 1);
            assert!(
                sizes
                    .iter()
                    .all(|&size| size > 0 && size * count < 2 * rows),
                "{count} tiles"
            );
        }
    }
}

#[test]
fn tiles_are_boxes_that_do_not_overlap() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..30 {
        let (dims, count) = (rng.usize(1..=16), rng.usize(1..50));
        let axes = awkward_table(&mut rng, dims, 2000);
        let fitted: Vec<usize> = (0..rng.usize(..1000)).collect();
        let model = fit(&axes
            .iter()
            .map(|values| values.pick(&fitted))
            .collect::<Vec<_>>());
        let (tiles, cells) = (
            tiles_of(&model, &axes, count),
            positions(&model.scales, &axes),
        );
        assert!(tiles.iter().all(|tile| (0..count as i32).contains(tile)));
        for tile in 0..count as i32 {
            let (inside, outside): (Vec<usize>, Vec<usize>) =
                (0..2000).partition(|&row| tiles[row] == tile);
            let span = |cells: &Vec<u32>| {
                let inside = inside.iter().map(|&row| cells[row]);
                inside.clone().min()..=inside.max()
            };
            let spans: Vec<_> = cells.iter().map(span).collect();
            let in_box = |row: usize| {
                cells
                    .iter()
                    .zip(&spans)
                    .all(|(cells, span)| span.contains(&Some(cells[row])))
            };
            assert!(!outside.into_iter().any(in_box));
        }
    }
}
