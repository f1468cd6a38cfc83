//! A few weighted items that stand for many.

/// A kind keeps at least this many items if there is room, so that a rare one still shows how its constants vary.
const FEWEST_OF_A_KIND: usize = 8;

/// Keeps about `budget` items, and at least one of each kind. Each kind keeps its total weight.
pub fn thin<T>(kinds: Vec<Vec<(T, f32)>>, budget: usize) -> Vec<Vec<(T, f32)>> {
    if kinds.iter().map(Vec::len).sum::<usize>() <= budget {
        return kinds;
    }
    let all: f64 = kinds.iter().map(|kind| total(kind)).sum();
    let fewest = (budget / 2 / kinds.len()).clamp(1, FEWEST_OF_A_KIND);
    let to_share = budget.saturating_sub(fewest * kinds.len()) as f64;
    let thinned = |kind: Vec<(T, f32)>| {
        let count = fewest + (to_share * total(&kind) / all) as usize;
        systematic_sample(kind, count)
    };
    kinds.into_iter().map(thinned).collect()
}

/// Lays the items in a line, each as long as its weight, and takes those at `count` even steps.
pub(super) fn systematic_sample<T>(items: Vec<(T, f32)>, count: usize) -> Vec<(T, f32)> {
    if items.len() <= count {
        return items;
    }
    let step = total(&items) / count as f64;
    let (mut taken, mut travelled) = (Vec::new(), step / 2.0);
    for (item, weight) in items {
        travelled += f64::from(weight);
        let steps = (travelled / step).floor();
        if steps >= 1.0 {
            travelled -= steps * step;
            taken.push((item, (steps * step) as f32));
        }
    }
    taken
}

fn total<T>(items: &[(T, f32)]) -> f64 {
    items.iter().map(|&(_, weight)| f64::from(weight)).sum()
}
