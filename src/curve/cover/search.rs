//! Finds the widest gaps of a region, best first.
//!
//! The smallest cover of n ranges leaves out the n - 1 widest gaps. One queue holds the gaps found, by their width, and
//! the spans not yet split, by the widest gap they could hide; so a gap at its head is the widest that is left.
//! Along the faces of a box the same few spans recur, and each is split once for all its copies.

use std::collections::BinaryHeap;

use indexmap::map::{Entry, IndexMap};
use rustc_hash::FxBuildHasher;

use super::region::Region;
use super::span::Span;

/// Enough for every span of a box in two dimensions.
const BASE_SPLITS: u64 = 8192;
const SPLITS_PER_RANGE: u64 = 32;
/// Holds the search to about 250 MB.
const MAX_SPLITS: u64 = 1 << 19;
/// A region of so few members cannot need more splits than that, and always gets them.
const SMALL_REGION: u128 = 1 << 16;
/// What a box in two dimensions needs for the default budget.
const USUAL_NODES: usize = 256;

/// A span that stands for all its copies.
struct Node {
    first: u128,
    last: u128,
    copies: u64,
    /// The widest gap found in it.
    widest: u128,
    gap: u128,
    /// Set once it is split.
    halves: Option<[u32; 2]>,
}

/// A gap, or a span by the widest gap that it could hide.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    width: u128,
    /// The free bits above the node's index. Among equal widths gaps come first, which ends the search sooner, and
    /// then the spans of short prefixes, so that every copy of a span is counted before it is split.
    tie_break: u64,
}

/// In place of the free bits, marks the gap between a node's halves.
const GAP: u32 = u32::MAX;

impl Candidate {
    fn new(width: u128, free_bits: u32, node: u32) -> Self {
        Self {
            width,
            tie_break: u64::from(free_bits) << 32 | u64::from(node),
        }
    }
}

type Queue = BinaryHeap<Candidate>;

/// The gaps still to be left out of a cover.
#[derive(Clone, Copy)]
struct Quota {
    /// Every gap found that is wider than this.
    width: u128,
    /// This many of those that are as wide.
    ties: u64,
    /// This many in the spans that the search had no time to split.
    spare: u64,
}

/// Finds the widest gaps of a region.
pub struct Search<R> {
    nodes: IndexMap<R, Node, FxBuildHasher>,
    /// The position of the first member.
    start: u128,
    quota: Quota,
    found: u64,
}

impl<R: Region> Search<R> {
    /// Searches with as much effort as the budget calls for.
    pub fn run(region: R, max_ranges: u64) -> Self {
        let max_splits = match region.members().wrapping_sub(1) {
            ..SMALL_REGION => MAX_SPLITS,
            _ => max_ranges
                .saturating_mul(SPLITS_PER_RANGE)
                .saturating_add(BASE_SPLITS)
                .min(MAX_SPLITS),
        };
        Self::within(region, max_ranges, max_splits)
    }

    /// Splits at most `max_splits` prefixes.
    pub fn within(region: R, max_ranges: u64, max_splits: u64) -> Self {
        let (root, start) = Span::of(region);
        let nodes = IndexMap::with_capacity_and_hasher(USUAL_NODES, FxBuildHasher);
        let mut search = Self {
            nodes,
            start,
            quota: Quota {
                width: u128::MAX,
                ties: 0,
                spare: 0,
            },
            found: 0,
        };
        let mut queue = BinaryHeap::with_capacity(USUAL_NODES);
        let mut split_nodes = Vec::with_capacity(USUAL_NODES);
        let (mut wanted, mut complete) = (max_ranges - 1, true);
        search.add(root.region, || root, 1, &mut queue);
        while wanted > 0
            && let Some(Candidate { width, tie_break }) = queue.pop()
        {
            let (free_bits, node) = ((tie_break >> 32) as u32, tie_break as u32);
            if free_bits == GAP {
                let taken = search.nodes[node as usize].copies.min(wanted);
                let ties = if width == search.quota.width {
                    search.quota.ties
                } else {
                    0
                };
                search.quota = Quota {
                    width,
                    ties: ties + taken,
                    spare: 0,
                };
                wanted -= taken;
            } else if (split_nodes.len() as u64) < max_splits {
                search.split(node, &mut queue);
                split_nodes.push(node);
            } else {
                complete = false;
            }
        }
        search.found = max_ranges - wanted;
        search.quota.spare = if complete { 0 } else { wanted };
        for &node in split_nodes.iter().rev() {
            let Node { gap, halves, .. } = search.nodes[node as usize];
            let below = halves
                .iter()
                .flatten()
                .map(|&half| search.nodes[half as usize].widest);
            search.nodes[node as usize].widest = below.fold(gap, u128::max);
        }
        search
    }

    /// Counts more copies of a region, and asks for its span only if it is new.
    #[inline(always)]
    fn add(
        &mut self,
        region: R,
        span: impl FnOnce() -> Span<R>,
        copies: u64,
        queue: &mut Queue,
    ) -> u32 {
        match self.nodes.entry(region) {
            Entry::Occupied(mut known) => {
                known.get_mut().copies = known.get().copies.saturating_add(copies);
                known.index() as u32
            }
            Entry::Vacant(new) => {
                let (span, node) = (span(), new.index() as u32);
                if let hidden @ 1.. = span.hidden() {
                    queue.push(Candidate::new(hidden, region.free_bits(), node));
                }
                new.insert(Node {
                    first: span.first,
                    last: span.last,
                    copies,
                    widest: 0,
                    gap: 0,
                    halves: None,
                });
                node
            }
        }
    }

    fn split(&mut self, node: u32, queue: &mut Queue) {
        let (span, copies) = (self.span(node), self.nodes[node as usize].copies);
        let [early, late] = span.halves();
        let early = self.add(early.region, || early.span(), copies, queue);
        let late = self.add(late.region, || late.span(), copies, queue);
        let gap = span.gap(&self.span(early), &self.span(late));
        let parent = &mut self.nodes[node as usize];
        (parent.gap, parent.halves) = (gap, Some([early, late]));
        if gap > 0 {
            queue.push(Candidate::new(gap, GAP, node));
        }
    }

    #[inline(always)]
    fn span(&self, node: u32) -> Span<R> {
        let (&region, node) = self
            .nodes
            .get_index(node as usize)
            .expect("nodes are never removed");
        Span {
            region,
            first: node.first,
            last: node.last,
        }
    }

    /// The number of ranges, found without storing them.
    pub fn count(&self) -> u64 {
        if self.quota.spare == 0 {
            return self.found;
        }
        let mut count = 0;
        self.ranges(&mut |_, _| count += 1);
        count
    }

    /// Gives the first and last position of each range, in order.
    pub fn ranges(&self, emit: &mut dyn FnMut(u128, u128)) {
        let mut lo = self.start;
        self.walk(0, self.start, &mut { self.quota }, &mut |hi, next| {
            emit(std::mem::replace(&mut lo, next), hi)
        });
        emit(lo, self.start + self.span(0).reach());
    }

    /// Calls `cut` with the members on either side of each gap in the quota. `first` is where this copy begins.
    fn walk(&self, index: u32, first: u128, quota: &mut Quota, cut: &mut impl FnMut(u128, u128)) {
        let wanted = |width: u128, quota: &Quota| {
            width > quota.width || (width == quota.width && quota.ties > 0)
        };
        let node = &self.nodes[index as usize];
        if quota.spare == 0 && !wanted(node.widest, quota) {
            return;
        }
        let Some([early, late]) = node.halves else {
            return dig(self.span(index), first, &mut quota.spare, cut);
        };
        let before = first + self.span(early).reach();
        self.walk(early, first, quota, cut);
        if wanted(node.gap, quota) {
            quota.ties -= u64::from(node.gap == quota.width);
            cut(before, before + node.gap + 1);
        }
        self.walk(late, before + node.gap + 1, quota, cut);
    }
}

/// Spends the spare budget on gaps in key order. It needs no memory, and keeps a cover exact whenever the budget allows.
fn dig<R: Region>(span: Span<R>, first: u128, spare: &mut u64, cut: &mut impl FnMut(u128, u128)) {
    if *spare == 0 || span.hidden() == 0 {
        return;
    }
    let [early, late] = span.halves().map(|half| half.span());
    let (before, gap) = (first + early.reach(), span.gap(&early, &late));
    *spare -= u64::from(gap > 0);
    dig(early, first, spare, cut);
    if gap > 0 {
        cut(before, before + gap + 1);
    }
    dig(late, before + gap + 1, spare, cut);
}
