//! The values of one axis that a sample holds.

use std::borrow::Cow;

use crate::pruning::{Data, Kind, Values, with_vector};

/// Parquet statistics hold no more of a string, so ordering by more could skip nothing.
const MAX_TEXT_BYTES: usize = 256;

/// Rows are added at its end, and thinned out from time to time.
#[derive(Clone)]
pub struct SampleBuffer {
    /// For strings, where each ends in `text`.
    values: Values<'static>,
    /// Strings back to back: allocating each would cost more than all else that a fit does.
    text: Option<Vec<u8>>,
}

impl SampleBuffer {
    /// An empty buffer.
    pub fn new(kind: Kind) -> Self {
        let is_text = kind == Kind::Text;
        Self {
            values: Values::all_null(if is_text { Kind::Integer } else { kind }, 0),
            text: is_text.then(Vec::new),
        }
    }

    /// Copies rows of the same kind.
    pub fn extend(&mut self, from: &Values, rows: &[usize]) {
        fn extend<T: Copy>(values: &mut Vec<T>, from: &[T], rows: &[usize]) {
            values.extend(rows.iter().map(|&row| from[row]));
        }
        extend(&mut self.values.nulls, &from.nulls, rows);
        match (&mut self.values.data, &mut self.text, &from.data) {
            (Data::Integer(values), None, Data::Integer(from)) => extend(values, from, rows),
            (Data::Float(values), None, Data::Float(from)) => extend(values, from, rows),
            (Data::Wide(values), None, Data::Wide(from)) => extend(values, from, rows),
            (Data::Integer(ends), Some(text), Data::Text(from)) => {
                ends.extend(rows.iter().map(|&row| {
                    text.extend(&from[row][..from[row].len().min(MAX_TEXT_BYTES)]);
                    text.len() as u64
                }))
            }
            _ => unreachable!("an axis keeps its kind"),
        }
    }

    /// These rows, in this order.
    pub fn pick(&self, rows: &[usize]) -> Values<'_> {
        let mut picked = self.values.pick(rows);
        if let (Data::Integer(ends), Some(text)) = (&self.values.data, &self.text) {
            let start = |row: usize| {
                row.checked_sub(1)
                    .map_or_default(|before| ends[before] as usize)
            };
            picked.data = Data::Text(
                rows.iter()
                    .map(|&row| Cow::from(&text[start(row)..ends[row] as usize]))
                    .collect(),
            );
        }
        picked
    }

    /// Keeps these rows, which ascend.
    pub fn retain(&mut self, rows: &[usize]) {
        if self.text.is_some() {
            let mut buffer = Self::new(Kind::Text);
            buffer.extend(&self.pick(rows), &Vec::from_iter(0..rows.len()));
            *self = buffer;
        } else {
            with_vector!(&mut self.values.data, values => retain(values, rows));
            retain(&mut self.values.nulls, rows);
        }
    }
}

/// Keeps these rows, which ascend.
pub fn retain<T>(values: &mut Vec<T>, rows: &[usize]) {
    rows.iter()
        .enumerate()
        .for_each(|(to, &from)| values.swap(to, from));
    values.truncate(rows.len());
}
