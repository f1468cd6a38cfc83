//! A uniform sample of rows in bounded memory: each row draws a ticket, and the lowest tickets stay.

use std::collections::HashMap;

use bytemuck::cast_slice;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::kept::{Kept, retain};
use crate::pruning::{AxisType, Data, Values};

const MAX_ROWS: usize = 1 << 16;
/// Leaves a fifth of a model to its scales.
const MAX_CELLS: usize = 6 * MAX_ROWS;
const MAX_REMEMBERED_BATCHES: usize = 1 << 18;

/// Draws tickets from the contents of a batch, so that the sample does not depend on which thread saw which batch.
#[derive(Default)]
pub struct Lottery {
    /// Equal batches must draw different tickets, or the copies of a row would all stay or all go.
    repeats: HashMap<u64, u64>,
    /// Keeps that true once `repeats` has been emptied.
    round: u64,
}

impl Lottery {
    pub fn fingerprint(axes: &[Values]) -> u64 {
        let mix = |hash, bytes: &[u8]| xxh3_64_with_seed(bytes, hash);
        axes.iter().fold(0, |hash, values| match &values.data {
            Data::Integer(values) => mix(hash, cast_slice(values)),
            Data::Float(values) => mix(hash, cast_slice(values)),
            Data::Wide(values) => mix(hash, cast_slice(values)),
            Data::Text(values) => mix(hash, cast_slice(&values.iter().map(|text| xxh3_64(text)).collect::<Vec<_>>())),
        })
    }

    /// A ticket for each row of the batch with this fingerprint.
    pub fn draw(&mut self, fingerprint: u64) -> impl Iterator<Item = u64> + use<> {
        if self.repeats.len() == MAX_REMEMBERED_BATCHES {
            self.repeats.clear();
            self.round += 1;
        }
        let repeats = self.repeats.entry(fingerprint).or_default();
        *repeats += 1;
        let mut rng = fastrand::Rng::with_seed(xxh3_64_with_seed(cast_slice(&[*repeats, self.round]), fingerprint));
        std::iter::repeat_with(move || rng.u64(..))
    }
}

#[derive(Clone)]
pub struct Sample {
    tickets: Vec<u64>,
    /// No ticket above this can stay.
    limit: u64,
    axes: Vec<Kept>,
}

impl Sample {
    pub fn new(types: &[AxisType]) -> Self {
        let axes = types.iter().map(|of| Kept::new(of.kind)).collect();
        Self { tickets: Vec::new(), limit: u64::MAX, axes }
    }

    /// Offers every row, each with its ticket.
    pub fn offer(&mut self, axes: &[Values], tickets: &[u64]) {
        self.admit(axes, tickets, &rows_up_to(self.limit, tickets));
    }

    #[inline(always)]
    pub fn offer_row(&mut self, axes: &[Values], tickets: &[u64], row: usize) {
        if tickets[row] <= self.limit {
            self.admit(axes, tickets, &[row]);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        if self.tickets.is_empty() {
            self.clone_from(other);
        } else {
            self.offer(&other.pick(&Vec::from_iter(0..other.tickets.len())), &other.tickets);
        }
    }

    pub(super) fn axes(&self) -> Vec<Values<'_>> {
        self.pick(&self.winners())
    }

    fn pick(&self, rows: &[usize]) -> Vec<Values<'_>> {
        self.axes.iter().map(|kept| kept.pick(rows)).collect()
    }

    fn capacity(&self) -> usize {
        MAX_ROWS.min(MAX_CELLS / self.axes.len())
    }

    fn admit(&mut self, axes: &[Values], tickets: &[u64], rows: &[usize]) {
        self.tickets.extend(rows.iter().map(|&row| tickets[row]));
        self.axes.iter_mut().zip(axes).for_each(|(kept, values)| kept.extend(values, rows));
        // Trimming passes over every row, so it waits until half of them can go.
        if self.tickets.len() >= 2 * self.capacity() {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let rows = self.winners();
        retain(&mut self.tickets, &rows);
        self.axes.iter_mut().for_each(|kept| kept.retain(&rows));
        self.limit = self.tickets.iter().copied().max().unwrap_or(u64::MAX);
    }

    /// The rows with the lowest tickets, ascending.
    fn winners(&self) -> Vec<usize> {
        let capacity = self.capacity();
        if self.tickets.len() <= capacity {
            return (0..self.tickets.len()).collect();
        }
        let limit = *self.tickets.clone().select_nth_unstable(capacity - 1).1;
        let mut rows = rows_up_to(limit, &self.tickets);
        rows.truncate(capacity);
        rows
    }
}

/// Tickets are random, so a branch on each would be mispredicted all the time.
fn rows_up_to(limit: u64, tickets: &[u64]) -> Vec<usize> {
    let (mut rows, mut count) = (vec![0; tickets.len()], 0);
    for (row, &ticket) in tickets.iter().enumerate() {
        rows[count] = row;
        count += usize::from(ticket <= limit);
    }
    rows.truncate(count);
    rows
}
