//! SQL values of any type, in a form that sorts as they do: a column at a time, or one alone.

use std::borrow::Cow;

pub use crate::curve::Float;

/// How the values of an axis are held. The discriminant is stored in models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer = 0,
    Float = 1,
    Wide = 2,
    Text = 3,
}

/// What lindel knows of the SQL type of an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisType {
    /// Types that give equal values equal bits share a name.
    pub name: String,
    pub kind: Kind,
    /// Categorical values are filtered by equality, and the distance between two of them means nothing.
    pub is_categorical: bool,
}

/// One value that is not NULL. Only values of one SQL type are ever compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordinal {
    /// Anything stored as an integer of up to 64 bits, with its sign bit flipped if it has one.
    Integer(u64),
    /// NaN is the greatest, as in SQL.
    Float(Float),
    /// As `Integer`, with 128 bits.
    Wide(u128),
    Text(Box<[u8]>),
}

/// The same forms as [`Ordinal`], for many rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Data<'a> {
    Integer(Vec<u64>),
    Float(Vec<Float>),
    Wide(Vec<u128>),
    Text(Vec<Cow<'a, [u8]>>),
}

/// Evaluates `$body` on the vector inside a [`Data`].
macro_rules! with_vector {
    ($data:expr, $vector:ident => $body:expr) => {
        match $data {
            Data::Integer($vector) => $body,
            Data::Float($vector) => $body,
            Data::Wide($vector) => $body,
            Data::Text($vector) => $body,
        }
    };
}
pub(crate) use with_vector;

impl Data<'_> {
    /// Numbers as doubles, given their digits after the point, and whether they are stored without a sign bit.
    pub fn doubles(&self, scale: i32, is_unsigned: bool) -> Vec<f64> {
        let unit = 10f64.powi(scale);
        match self {
            Self::Float(values) => values.iter().map(|value| value.get()).collect(),
            Self::Integer(words) if is_unsigned => words.iter().map(|&word| word as f64).collect(),
            Self::Integer(words) => words
                .iter()
                .map(|word| (word ^ 1 << 63) as i64 as f64 / unit)
                .collect(),
            Self::Wide(words) if is_unsigned => words.iter().map(|&word| word as f64).collect(),
            Self::Wide(words) => words
                .iter()
                .map(|word| (word ^ 1 << 127) as i128 as f64 / unit)
                .collect(),
            Self::Text(_) => unreachable!("the fields of a box are numbers"),
        }
    }

    fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Integer => Self::Integer(Vec::new()),
            Kind::Float => Self::Float(Vec::new()),
            Kind::Wide => Self::Wide(Vec::new()),
            Kind::Text => Self::Text(Vec::new()),
        }
    }
}

/// The values of one axis for a batch of rows.
#[derive(Clone, Debug)]
pub struct Values<'a> {
    pub data: Data<'a>,
    pub nulls: Vec<bool>,
}

impl<'a> Values<'a> {
    /// What stands under a NULL is ignored.
    pub fn new(mut data: Data<'a>, null_rows: impl IntoIterator<Item = usize>) -> Self {
        let nulls = with_vector!(&mut data, values => {
            let mut nulls = vec![false; values.len()];
            for row in null_rows {
                (nulls[row], values[row]) = (true, Default::default());
            }
            nulls
        });
        Self { data, nulls }
    }

    /// `len` rows of NULL.
    pub fn all_null(kind: Kind, len: usize) -> Self {
        let mut data = Data::empty(kind);
        with_vector!(&mut data, values => values.resize_with(len, Default::default));
        Self {
            data,
            nulls: vec![true; len],
        }
    }

    /// One row with this value.
    pub fn of_one(value: &'a Ordinal) -> Self {
        let data = match value {
            &Ordinal::Integer(value) => Data::Integer(vec![value]),
            &Ordinal::Float(value) => Data::Float(vec![value]),
            &Ordinal::Wide(value) => Data::Wide(vec![value]),
            Ordinal::Text(text) => Data::Text(vec![Cow::Borrowed(text)]),
        };
        Self::new(data, [])
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    /// One row; `None` for NULL.
    pub fn get(&self, row: usize) -> Option<Ordinal> {
        (!self.nulls[row]).then(|| match &self.data {
            Data::Integer(values) => Ordinal::Integer(values[row]),
            Data::Float(values) => Ordinal::Float(values[row]),
            Data::Wide(values) => Ordinal::Wide(values[row]),
            Data::Text(values) => Ordinal::Text(values[row].as_ref().into()),
        })
    }

    /// These rows, in this order.
    pub fn pick(&self, rows: &[usize]) -> Values<'_> {
        fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        let data = match &self.data {
            Data::Integer(values) => Data::Integer(pick(values, rows)),
            Data::Float(values) => Data::Float(pick(values, rows)),
            Data::Wide(values) => Data::Wide(pick(values, rows)),
            Data::Text(values) => Data::Text(
                rows.iter()
                    .map(|&row| Cow::Borrowed(&*values[row]))
                    .collect(),
            ),
        };
        Values {
            data,
            nulls: pick(&self.nulls, rows),
        }
    }
}
