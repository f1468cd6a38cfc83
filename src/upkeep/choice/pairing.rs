//! Builds the tree of possible merges.
//!
//! ```text
//! line the files up so that those with like boxes stand close
//! until one cluster is left:
//!     take the smallest
//!     join it to the cluster nearby with which it overlaps most for their size,
//!         unless that one has a much better partner: then join those two first
//! ```
//!
//! Batches that all overlap are thus joined from the smallest up, as in a Huffman code, and batches that follow each
//! other in time are joined to their neighbours.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::forecast::{Outline, Stretch, hull};

/// A partner is sought among this many clusters on either side.
const REACH: usize = 16;
/// A cluster that overlaps nothing must not come between two that would save this many times as much.
const MUCH_BETTER: f64 = 2.0;

/// The tree in postfix order. Of the two parts of a join, the one with more files comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    File(usize),
    Join,
}

/// Some files, at one place in the line.
struct Cluster {
    outline: Outline,
    size: f64,
    files: usize,
    /// Its node in the tree, or `None` once another has taken it in. The first nodes are the files.
    node: Option<usize>,
    /// The places of the clusters before and after it.
    neighbours: [Option<usize>; 2],
}

/// Each file has its box and its size. `units` is the number of pages in all.
pub fn pair_up(files: Vec<(Outline, f64)>, units: usize) -> Vec<Step> {
    let Some((first, _)) = files.first() else {
        return Vec::new();
    };
    // Boxes that lie closer than a page is wide would share pages if they were merged.
    let margin = (units.max(1) as f32).powf(-1.0 / first.dims as f32);
    let mut line: Vec<usize> = (0..files.len()).collect();
    line_up(&mut line, &files);
    let cluster = |(place, &file): (usize, &usize)| {
        let neighbours = [
            place.checked_sub(1),
            Some(place + 1).filter(|&next| next < files.len()),
        ];
        Cluster {
            outline: files[file].0,
            size: files[file].1,
            files: 1,
            node: Some(file),
            neighbours,
        }
    };
    let mut clusters: Vec<Cluster> = line.iter().enumerate().map(cluster).collect();

    let entry =
        |place: usize, cluster: &Cluster| Reverse((cluster.size as u64, cluster.node, place));
    let mut smallest: BinaryHeap<_> = clusters
        .iter()
        .enumerate()
        .map(|(place, cluster)| entry(place, cluster))
        .collect();
    let mut joins: Vec<[usize; 2]> = Vec::new();
    while let Some(Reverse((_, node, place))) = smallest.pop() {
        if clusters[place].node != node {
            continue;
        }
        let Some((partner, merit)) = best_partner(&clusters, place, margin) else {
            break;
        };
        let (place, partner) = match best_partner(&clusters, partner, margin) {
            Some((rival, better)) if better > MUCH_BETTER * merit.max(0.0) && rival != place => {
                smallest.push(entry(place, &clusters[place]));
                (partner, rival)
            }
            _ => (place, partner),
        };
        let Cluster {
            outline,
            size,
            files: count,
            node,
            neighbours: [before, after],
            ..
        } = clusters[place];
        clusters[place].node = None;
        before.inspect(|&before| clusters[before].neighbours[1] = after);
        after.inspect(|&after| clusters[after].neighbours[0] = before);

        let grown = &mut clusters[partner];
        let parts = if count > grown.files {
            [node, grown.node]
        } else {
            [grown.node, node]
        };
        joins.push(parts.map(|node| node.expect("both are in the line")));
        grown.outline.add(&outline);
        (grown.size, grown.files) = (grown.size + size, grown.files + count);
        grown.node = Some(files.len() + joins.len() - 1);
        smallest.push(entry(partner, grown));
    }
    postfix(files.len(), &joins)
}

/// Halves the files again and again, by the side of their boxes on which they differ most.
fn line_up(line: &mut [usize], files: &[(Outline, f64)]) {
    if line.len() < 2 {
        return;
    }
    let coordinate =
        |file: usize, index: usize| files[file].0.sides[index / 2][index % 2].clamp(0.0, 1.0);
    let deviation = |index: usize| {
        let mean = line
            .iter()
            .map(|&file| coordinate(file, index))
            .sum::<f32>()
            / line.len() as f32;
        line.iter()
            .map(|&file| (coordinate(file, index) - mean).abs())
            .sum::<f32>()
    };
    let deviations = (0..2 * files[0].0.dims).map(|index| (index, deviation(index)));
    let (widest, _) = deviations
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .expect("there is an axis");
    let middle = line.len() / 2;
    line.select_nth_unstable_by(middle, |&a, &b| {
        coordinate(a, widest).total_cmp(&coordinate(b, widest))
    });
    let (lower, upper) = line.split_at_mut(middle);
    line_up(lower, files);
    line_up(upper, files);
}

/// A lookup reads about one page of each cluster whose box it meets. So a join saves the volumes of two boxes, less
/// that of the box round both. Gives the partner's place, and what the join saves for its size.
fn best_partner(clusters: &[Cluster], place: usize, margin: f32) -> Option<(usize, f64)> {
    let own = &clusters[place];
    let volume = |side: &dyn Fn(usize) -> Stretch| {
        (0..own.outline.dims)
            .map(side)
            .map(|[from, to]| f64::from((to - from).max(0.0) + margin))
            .product::<f64>()
    };
    let own_volume = volume(&|axis| own.outline.sides[axis]);
    let merit = |other: &Cluster| {
        let joined = volume(&|axis| hull(own.outline.sides[axis], other.outline.sides[axis]));
        let saved = own_volume + volume(&|axis| other.outline.sides[axis]) - joined;
        if saved > 0.0 {
            saved / (own.size + other.size)
        } else {
            saved
        }
    };
    let along = |side: usize| {
        std::iter::successors(own.neighbours[side], move |&place| {
            clusters[place].neighbours[side]
        })
        .take(REACH)
    };
    let merits = along(0)
        .chain(along(1))
        .map(|place| (place, merit(&clusters[place])));
    merits.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The nodes from `files` on are the joins, of which the last is the root.
fn postfix(files: usize, joins: &[[usize; 2]]) -> Vec<Step> {
    let (mut steps, mut pending) = (Vec::new(), vec![files + joins.len() - 1]);
    while let Some(node) = pending.pop() {
        match node.checked_sub(files) {
            None => steps.push(Step::File(node)),
            Some(join) => {
                steps.push(Step::Join);
                pending.extend(joins[join]);
            }
        }
    }
    steps.reverse();
    steps
}
