//! Rows in memory, as Parquet stores them: for each leaf, physical values with definition and repetition levels.

use bytemuck::{Pod, cast_slice};
use parquet::basic::Type as Physical;
use xxhash_rust::xxh3::xxh3_64;

use super::schema::{Body, Field};

/// Physical values, whatever they mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Stored {
    /// BOOLEAN, INT32 and FLOAT.
    Bits32(Vec<u32>),
    /// INT64 and DOUBLE.
    Bits64(Vec<u64>),
    /// All others. Value `i` is `bytes[offsets[i]..offsets[i + 1]]`.
    Bytes { offsets: Vec<usize>, bytes: Vec<u8> },
}

/// The *entries* of one leaf in some rows. A leaf outside all lists has one for each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// One for each entry. That of a NULL or an empty list is zero, or empty.
    pub values: Stored,
    /// One for each entry, or none if all entries have a value.
    pub definitions: Vec<i16>,
    /// One for each entry of a leaf in a list. A row starts at each 0.
    pub repetitions: Vec<i16>,
    /// For a leaf in a list, the first entry of each row, and the end of the last.
    starts: Vec<usize>,
}

/// The same rows of several leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Column>,
}

/// A row of one of several batches.
#[derive(Clone, Copy, Default)]
pub struct RowId {
    pub batch: u32,
    pub row: u32,
}

impl Stored {
    /// No values of this type.
    pub fn empty(physical: Physical) -> Self {
        match physical {
            Physical::BOOLEAN | Physical::INT32 | Physical::FLOAT => Self::Bits32(Vec::new()),
            Physical::INT64 | Physical::DOUBLE => Self::Bits64(Vec::new()),
            _ => Self::Bytes {
                offsets: vec![0],
                bytes: Vec::new(),
            },
        }
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        match self {
            Self::Bits32(words) => words.len(),
            Self::Bits64(words) => words.len(),
            Self::Bytes { offsets, .. } => offsets.len() - 1,
        }
    }

    /// The bytes of all values, one after another.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Bits32(words) => cast_slice(words),
            Self::Bits64(words) => cast_slice(words),
            Self::Bytes { bytes, .. } => bytes,
        }
    }

    /// Where a value starts in [`Self::as_bytes`].
    #[inline(always)]
    pub fn offset(&self, index: usize) -> usize {
        match self {
            Self::Bits32(_) => 4 * index,
            Self::Bits64(_) => 8 * index,
            Self::Bytes { offsets, .. } => offsets[index],
        }
    }

    /// The bytes of one value. Those of a number are little-endian.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.as_bytes()[self.offset(index)..self.offset(index + 1)]
    }

    /// Adds a value from its bytes. A number is cut or filled up with zeros, so no bytes make the value of a NULL.
    #[inline(always)]
    pub fn push_plain(&mut self, value: &[u8]) {
        fn word<const BYTES: usize>(value: &[u8]) -> [u8; BYTES] {
            std::array::from_fn(|index| value.get(index).copied().unwrap_or(0))
        }
        match self {
            Self::Bits32(words) => words.push(u32::from_le_bytes(word(value))),
            Self::Bits64(words) => words.push(u64::from_le_bytes(word(value))),
            Self::Bytes { offsets, bytes } => {
                bytes.extend_from_slice(value);
                offsets.push(bytes.len());
            }
        }
    }

    /// Calls `visit` with a well-mixed hash of each value in turn.
    #[inline(always)]
    pub fn for_each_hash(&self, mut visit: impl FnMut(usize, u64)) {
        match self {
            Self::Bits32(words) => words
                .iter()
                .enumerate()
                .for_each(|(index, &word)| visit(index, mix(word.into()))),
            Self::Bits64(words) => words
                .iter()
                .enumerate()
                .for_each(|(index, &word)| visit(index, mix(word))),
            Self::Bytes { offsets, bytes } => {
                for (index, &[start, end]) in offsets.array_windows().enumerate() {
                    visit(index, xxh3_64(&bytes[start..end]));
                }
            }
        }
    }

    /// The values at these indices.
    pub fn pick(&self, indices: impl Iterator<Item = u32>) -> Self {
        Self::gather(
            [self].into_iter(),
            &Vec::from_iter(indices.map(|row| RowId { batch: 0, row })),
        )
    }

    /// The values at these places of several sources, which are all of one kind.
    fn gather<'a>(sources: impl Iterator<Item = &'a Self> + Clone, places: &[RowId]) -> Self {
        fn words<T: Pod>(sources: Vec<&[T]>, places: &[RowId]) -> Vec<T> {
            places
                .iter()
                .map(|place| sources[place.batch as usize][place.row as usize])
                .collect()
        }
        let all_bytes = sources.clone().map(Self::as_bytes);
        match sources.clone().next().expect("there is a source") {
            Self::Bits32(_) => Self::Bits32(words(all_bytes.map(cast_slice).collect(), places)),
            Self::Bits64(_) => Self::Bits64(words(all_bytes.map(cast_slice).collect(), places)),
            Self::Bytes { .. } => gather_bytes(&Vec::from_iter(sources), places),
        }
    }

    fn append(&mut self, other: &Self) {
        match self {
            Self::Bits32(words) => words.extend_from_slice(cast_slice(other.as_bytes())),
            Self::Bits64(words) => words.extend_from_slice(cast_slice(other.as_bytes())),
            Self::Bytes { offsets, bytes } => {
                offsets.extend((1..=other.len()).map(|end| bytes.len() + other.offset(end)));
                bytes.extend_from_slice(other.as_bytes());
            }
        }
    }
}

/// Looks all values up before it copies any, so that the misses of the cache overlap.
fn gather_bytes(sources: &[&Stored], places: &[RowId]) -> Stored {
    const ABREAST: usize = 1024;
    let mut offsets = Vec::with_capacity(places.len() + 1);
    offsets.push(0);
    let (mut bytes, mut found) = (Vec::new(), Vec::with_capacity(ABREAST));
    for places in places.chunks(ABREAST) {
        found.extend(
            places
                .iter()
                .map(|place| sources[place.batch as usize].get(place.row as usize)),
        );
        for value in found.drain(..) {
            bytes.extend_from_slice(value);
            offsets.push(bytes.len());
        }
    }
    Stored::Bytes { offsets, bytes }
}

/// A bijection in which each bit of the word changes about half of the result.
#[inline(always)]
fn mix(word: u64) -> u64 {
    const ODD: u64 = 0xd6e8_feb8_6659_fd93;
    let word = (word ^ word >> 32).wrapping_mul(ODD);
    (word ^ word >> 32).wrapping_mul(ODD)
}

impl Column {
    /// `definitions` may be empty, and is dropped if each is `max_definition`.
    pub fn new(
        values: Stored,
        mut definitions: Vec<i16>,
        repetitions: Vec<i16>,
        max_definition: i16,
    ) -> Self {
        if definitions
            .iter()
            .fold(true, |all, &level| all & (level == max_definition))
        {
            definitions = Vec::new();
        }
        let firsts = repetitions
            .iter()
            .enumerate()
            .filter(|&(_, &level)| level == 0)
            .map(|(entry, _)| entry);
        let starts = firsts
            .chain((!repetitions.is_empty()).then_some(repetitions.len()))
            .collect();
        Self {
            values,
            definitions,
            repetitions,
            starts,
        }
    }

    /// A value for each row.
    pub fn of_values(values: Stored) -> Self {
        Self::new(values, Vec::new(), Vec::new(), 0)
    }

    /// The same value, or NULL, in each row of an optional column.
    pub fn constant(field: &Field, value: Option<&[u8]>, rows: usize) -> Self {
        let Body::Leaf { physical, .. } = field.body else {
            unreachable!("a constant is a leaf")
        };
        let mut values = Stored::empty(physical);
        (0..rows).for_each(|_| values.push_plain(value.unwrap_or_default()));
        Self::new(values, vec![value.is_some().into(); rows], Vec::new(), 1)
    }

    /// The definition level of an entry.
    #[inline(always)]
    pub fn definition(&self, entry: usize, max_definition: i16) -> i16 {
        self.definitions
            .get(entry)
            .copied()
            .unwrap_or(max_definition)
    }

    /// The entries that have no value.
    pub fn null_entries(&self, max_definition: i16) -> impl Iterator<Item = usize> {
        (0..self.definitions.len()).filter(move |&entry| self.definitions[entry] < max_definition)
    }

    /// The first entry of a row, or the end of the last.
    #[inline(always)]
    pub fn start(&self, row: usize) -> usize {
        if self.starts.is_empty() {
            row
        } else {
            self.starts[row]
        }
    }

    /// The values of the entries that have one.
    pub fn present_values(&self, max_definition: i16) -> std::borrow::Cow<'_, Stored> {
        if self.definitions.is_empty() {
            return std::borrow::Cow::Borrowed(&self.values);
        }
        let present = (0..)
            .zip(&self.definitions)
            .filter(|&(_, &level)| level == max_definition);
        std::borrow::Cow::Owned(self.values.pick(present.map(|(entry, _)| entry)))
    }

    /// The bytes that it takes in memory.
    pub fn bytes(&self) -> usize {
        self.buffers().iter().map(|buffer| buffer.len()).sum()
    }

    /// These rows of the same leaf of several batches.
    pub fn gather(sources: &[&Self], rows: &[RowId], max_definition: i16) -> Self {
        let is_in_list = sources.iter().any(|source| !source.repetitions.is_empty());
        let entries_of = |&RowId { batch, row }: &RowId| {
            let [start, end] =
                [row, row + 1].map(|row| sources[batch as usize].start(row as usize) as u32);
            (start..end).map(move |row| RowId { batch, row })
        };
        let listed: Vec<RowId> = rows
            .iter()
            .filter(|_| is_in_list)
            .flat_map(entries_of)
            .collect();
        let entries = if is_in_list { &listed } else { rows };
        let levels = |is_needed: bool, level: &dyn Fn(&Self) -> &[i16]| {
            let sources: Vec<&[i16]> = sources.iter().map(|source| level(source)).collect();
            let of_entry = |entry: &RowId| {
                sources[entry.batch as usize]
                    .get(entry.row as usize)
                    .copied()
            };
            let entries = if is_needed { entries } else { &[] };
            entries
                .iter()
                .map(|entry| of_entry(entry).unwrap_or(max_definition))
                .collect()
        };
        Self::new(
            Stored::gather(sources.iter().map(|source| &source.values), entries),
            levels(
                sources.iter().any(|source| !source.definitions.is_empty()),
                &|source| &source.definitions,
            ),
            levels(is_in_list, &|source| &source.repetitions),
            max_definition,
        )
    }

    /// Adds the rows of another column of the same leaf.
    pub fn append(&mut self, other: &Self, max_definition: i16) {
        let before = self.values.len();
        self.values.append(&other.values);
        if !(self.definitions.is_empty() && other.definitions.is_empty()) {
            self.definitions.resize(before, max_definition);
            self.definitions.extend(&other.definitions);
            self.definitions.resize(self.values.len(), max_definition);
        }
        if !other.repetitions.is_empty() {
            self.repetitions.extend(&other.repetitions);
            self.starts.pop();
            self.starts
                .extend(other.starts.iter().map(|start| before + start));
        }
    }

    /// Mixes each row's entries into its hash.
    pub fn add_to_hashes(&self, hashes: &mut [u64], max_definition: i16) {
        let add = |hash: &mut u64, word: u64| {
            *hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        if self.definitions.is_empty() && self.repetitions.is_empty() {
            return self
                .values
                .for_each_hash(|row, value| add(&mut hashes[row], value));
        }
        let mut rows_begun = 0;
        self.values.for_each_hash(|entry, value| {
            let repetition = self.repetitions.get(entry).copied().unwrap_or(0);
            let missing = max_definition - self.definition(entry, max_definition);
            let value = if missing == 0 {
                value
            } else {
                !mix(missing as u64)
            };
            rows_begun += usize::from(repetition == 0);
            add(
                &mut hashes[rows_begun - 1],
                value.wrapping_add(repetition as u64),
            );
        });
    }

    fn buffers(&self) -> [&[u8]; 5] {
        let offsets = match &self.values {
            Stored::Bytes { offsets, .. } => &offsets[..],
            _ => &[],
        };
        let levels = [&self.definitions, &self.repetitions].map(|levels| cast_slice(levels));
        [
            self.values.as_bytes(),
            cast_slice(offsets),
            levels[0],
            levels[1],
            cast_slice(&self.starts),
        ]
    }
}

impl Batch {
    /// The bytes that it takes in memory.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }

    /// Adds the rows of a batch with the same leaves, which have these greatest definition levels.
    pub fn append(&mut self, other: &Self, max_definitions: &[i16]) {
        self.rows += other.rows;
        for ((column, other), &max_definition) in self
            .columns
            .iter_mut()
            .zip(&other.columns)
            .zip(max_definitions)
        {
            column.append(other, max_definition);
        }
    }

    /// Gives back the room that [`Self::append`] left for more values.
    pub fn shrink_to_fit(&mut self) {
        for column in &mut self.columns {
            if let Stored::Bytes { bytes, .. } = &mut column.values {
                bytes.shrink_to_fit();
            }
        }
    }

    /// What [`Self::from_bytes`] reads. It is for spilling, and no stored format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.bytes() + 8 + 40 * self.columns.len());
        bytes.extend(self.rows.to_ne_bytes());
        for buffer in self.columns.iter().flat_map(Column::buffers) {
            bytes.extend(buffer.len().to_ne_bytes());
            bytes.extend_from_slice(buffer);
        }
        bytes
    }

    /// Reads a batch whose columns have these types.
    pub fn from_bytes(mut bytes: &[u8], types: impl Iterator<Item = Physical>) -> Self {
        fn number(bytes: &mut &[u8]) -> usize {
            bytemuck::pod_read_unaligned(
                bytes
                    .split_off(..size_of::<usize>())
                    .expect("the batch is whole"),
            )
        }
        fn buffer<T: Pod>(bytes: &mut &[u8]) -> Vec<T> {
            let len = number(bytes);
            bytemuck::pod_collect_to_vec(bytes.split_off(..len).expect("the batch is whole"))
        }
        let rows = number(&mut bytes);
        let column = |physical| {
            let mut values = match Stored::empty(physical) {
                Stored::Bits32(_) => Stored::Bits32(buffer(&mut bytes)),
                Stored::Bits64(_) => Stored::Bits64(buffer(&mut bytes)),
                Stored::Bytes { offsets, .. } => Stored::Bytes {
                    offsets,
                    bytes: buffer(&mut bytes),
                },
            };
            let read_offsets = buffer(&mut bytes);
            if let Stored::Bytes { offsets, .. } = &mut values {
                *offsets = read_offsets;
            }
            Column {
                values,
                definitions: buffer(&mut bytes),
                repetitions: buffer(&mut bytes),
                starts: buffer(&mut bytes),
            }
        };
        Self {
            rows,
            columns: types.map(column).collect(),
        }
    }
}
