//! The values of one axis, in a form that sorts as they do.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

use crate::curve::Storage;

/// The discriminant is stored in models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer = 0,
    Float = 1,
    Wide = 2,
    Text = 3,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisType {
    /// Types that give equal values equal bits share a name.
    pub name: String,
    pub kind: Kind,
    /// Labels are filtered by equality, and the distance between two of them means nothing.
    pub is_label: bool,
}

/// The order-preserving bits of a double.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Float(u64);

impl Float {
    #[inline(always)]
    pub fn new(value: f64) -> Self {
        // The addition turns -0.0 into 0.0, which SQL holds equal.
        Self(Storage::Float.cell((value + 0.0).to_bits()))
    }

    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(Storage::Float.stored(self.0))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data<'a> {
    Integer(Vec<u64>),
    Float(Vec<Float>),
    Wide(Vec<u128>),
    Text(Vec<Cow<'a, [u8]>>),
}

/// Evaluates `$body` on the vector inside a [`Data`]; `$wrap` makes a `Data` of the same kind.
macro_rules! with_data {
    ($data:expr, $wrap:pat, $vector:pat => $body:expr) => {
        with_data!(@arms $data, $wrap, $vector, $body, Integer Float Wide Text)
    };
    (@arms $data:expr, $wrap:pat, $vector:pat, $body:expr, $($variant:ident)*) => {
        match $data {
            $(Data::$variant($vector) => {
                let $wrap = Data::$variant;
                $body
            })*
        }
    };
}

impl Data<'_> {
    pub fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Integer => Self::Integer(Vec::new()),
            Kind::Float => Self::Float(Vec::new()),
            Kind::Wide => Self::Wide(Vec::new()),
            Kind::Text => Self::Text(Vec::new()),
        }
    }
}

/// Parquet statistics hold no more of a string, so ordering by more could skip nothing.
pub const MAX_TEXT_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub struct Values<'a> {
    pub(super) data: Data<'a>,
    pub(super) nulls: Vec<bool>,
}

impl<'a> Values<'a> {
    /// What stands under a NULL is ignored.
    pub fn new(mut data: Data<'a>, null_rows: impl IntoIterator<Item = usize>) -> Self {
        let nulls = with_data!(&mut data, _, values => {
            let mut nulls = vec![false; values.len()];
            for row in null_rows {
                (nulls[row], values[row]) = (true, Default::default());
            }
            nulls
        });
        Self { data, nulls }
    }

    pub fn all_null(kind: Kind, len: usize) -> Self {
        let mut data = Data::empty(kind);
        with_data!(&mut data, _, values => values.resize_with(len, Default::default));
        Self { data, nulls: vec![true; len] }
    }

    pub fn pick(&self, rows: &[usize]) -> Self {
        fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        Self { data: with_data!(&self.data, wrap, values => wrap(pick(values, rows))), nulls: pick(&self.nulls, rows) }
    }

    /// Copies one row of the same kind.
    #[inline]
    pub(super) fn push(&mut self, from: &Values, row: usize) {
        self.nulls.push(from.nulls[row]);
        match (&mut self.data, &from.data) {
            (Data::Integer(values), Data::Integer(from)) => values.push(from[row]),
            (Data::Float(values), Data::Float(from)) => values.push(from[row]),
            (Data::Wide(values), Data::Wide(from)) => values.push(from[row]),
            (Data::Text(values), Data::Text(from)) => {
                values.push(from[row][..from[row].len().min(MAX_TEXT_BYTES)].to_vec().into());
            }
            _ => unreachable!("an axis keeps its kind"),
        }
    }

    /// Keeps these rows, which ascend.
    pub(super) fn retain(&mut self, rows: &[usize]) {
        with_data!(&mut self.data, _, values => retain(values, rows));
        retain(&mut self.nulls, rows);
    }
}

/// Keeps these rows, which ascend.
pub(super) fn retain<T>(values: &mut Vec<T>, rows: &[usize]) {
    rows.iter().enumerate().for_each(|(to, &from)| values.swap(to, from));
    values.truncate(rows.len());
}
