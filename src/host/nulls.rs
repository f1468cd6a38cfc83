//! Which rows of a batch are NULL.

/// A set of rows, one bit each. It holds no words while it is empty.
#[derive(Clone, Default)]
pub struct Nulls(Vec<u64>);

impl Nulls {
    /// From DuckDB's mask, in which a set bit means valid.
    pub fn from_validity(validity: &[u64], len: usize) -> Self {
        let mut words: Vec<u64> = validity.iter().map(|word| !word).collect();
        if let Some(last) = words.get_mut(len / 64) {
            *last &= (1 << (len % 64)) - 1;
        }
        Self::from_words(words)
    }

    /// Those of `len` rows that `is_null` accepts.
    pub fn from_fn(len: usize, is_null: impl Fn(usize) -> bool) -> Self {
        let word = |first: usize| {
            (first..len.min(first + 64))
                .fold(0, |word, row| word | u64::from(is_null(row)) << (row % 64))
        };
        Self::from_words((0..len).step_by(64).map(word).collect())
    }

    fn from_words(words: Vec<u64>) -> Self {
        if words.iter().all(|&word| word == 0) {
            Self::default()
        } else {
            Self(words)
        }
    }

    /// Whether no row is NULL.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// 64 rows a word, from the lowest bit. The words after the last NULL may be missing.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Whether this row is NULL.
    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.0
            .get(row / 64)
            .is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    /// Adds one row.
    pub fn insert(&mut self, row: usize) {
        self.0.resize(self.0.len().max(row / 64 + 1), 0);
        self.0[row / 64] |= 1 << (row % 64);
    }

    /// Adds the rows of another set.
    pub fn extend(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(word, other)| *word |= other);
    }

    /// The rows, ascending.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rest = |word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
            let words = std::iter::successors(Some(word).filter(|&word| word != 0), rest);
            words.map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }
}
