//! The values of one axis that a sample has kept.

use std::borrow::Cow;

use super::values::{Data, Kind, Values};

/// Parquet statistics hold no more of a string, so ordering by more could skip nothing.
const MAX_TEXT_BYTES: usize = 256;

#[derive(Clone)]
pub struct Kept {
    /// For strings, where each ends in `text`.
    values: Values<'static>,
    /// Strings back to back: allocating each would cost more than all else that a fit does.
    text: Option<Vec<u8>>,
}

impl Kept {
    pub fn new(kind: Kind) -> Self {
        let is_text = kind == Kind::Text;
        Self { values: Values::all_null(if is_text { Kind::Integer } else { kind }, 0), text: is_text.then(Vec::new) }
    }

    /// Copies one row of the same kind.
    #[inline]
    pub fn push(&mut self, from: &Values, row: usize) {
        self.values.nulls.push(from.nulls[row]);
        match (&mut self.values.data, &mut self.text, &from.data) {
            (Data::Integer(values), None, Data::Integer(from)) => values.push(from[row]),
            (Data::Float(values), None, Data::Float(from)) => values.push(from[row]),
            (Data::Wide(values), None, Data::Wide(from)) => values.push(from[row]),
            (Data::Integer(ends), Some(text), Data::Text(from)) => {
                text.extend(&from[row][..from[row].len().min(MAX_TEXT_BYTES)]);
                ends.push(text.len() as u64);
            }
            _ => unreachable!("an axis keeps its kind"),
        }
    }

    pub fn pick(&self, rows: &[usize]) -> Values<'_> {
        let mut picked = self.values.pick(rows);
        if let (Data::Integer(ends), Some(text)) = (&self.values.data, &self.text) {
            let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before] as usize);
            picked.data =
                Data::Text(rows.iter().map(|&row| Cow::from(&text[start(row)..ends[row] as usize])).collect());
        }
        picked
    }

    pub fn retain(&mut self, rows: &[usize]) {
        let (picked, mut kept) = (self.pick(rows), Self::new(self.kind()));
        (0..rows.len()).for_each(|row| kept.push(&picked, row));
        *self = kept;
    }

    fn kind(&self) -> Kind {
        if self.text.is_some() { Kind::Text } else { self.values.data.kind() }
    }
}
