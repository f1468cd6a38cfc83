//! The columns that filters may name, and how a constant fits among the values of one.

use chrono::{NaiveTime, SubsecRound};
use rustc_hash::FxHashMap;

use super::constants::Constant;
use super::number::Number;
use super::syntax::is_same_name;

/// A column, or a field of a struct.
#[derive(Clone, Debug)]
pub struct Field {
    /// The column, and then the struct fields below it.
    pub path: Vec<String>,
    pub domain: Domain,
}

/// What filters need to know of a SQL type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Boolean,
    /// Integers and decimals.
    Exact {
        scale: u32,
    },
    Float,
    Double,
    Date,
    /// `digits` follow the seconds.
    Timestamp {
        digits: u16,
        is_zoned: bool,
    },
    Text,
    /// Its labels compare as texts but are stored in another order, so only equality prunes.
    Enum,
    /// Any other ordered type. Its constants are written as texts.
    Other,
    Geometry,
    /// Lists, maps and the like. No term on them prunes.
    Unordered,
}

/// Where a constant lies among the values of a type. They are given as texts that cast to it.
pub enum Fit {
    Exactly(String),
    /// Between this value and the next, as 3.5 is among the integers.
    After(String),
}

impl Domain {
    /// `None` if DuckDB would refuse the comparison, or would cast the column for it and so prune nothing.
    pub fn fit(self, constant: &Constant) -> Option<Fit> {
        let (text, is_exact) = match (self, constant) {
            (Self::Unordered, _) => return None,
            (_, Constant::Text(text)) => (text.clone(), true),
            (Self::Boolean, Constant::Boolean(value)) => (value.to_string(), true),
            (Self::Boolean, Constant::Number(number)) => (
                ["false", "true"]
                    .get(number.as_integer()? as usize)?
                    .to_string(),
                true,
            ),
            (Self::Exact { scale }, Constant::Number(number)) => {
                let (digits, is_exact) = number.floor(scale)?;
                (Number::Exact { digits, scale }.to_string(), is_exact)
            }
            (Self::Float, &Constant::Number(Number::Double(value))) => {
                let nearest = value as f32;
                let below = if f64::from(nearest) > value {
                    nearest.next_down()
                } else {
                    nearest
                };
                (
                    format!("{below:?}"),
                    f64::from(below) == value || value.is_nan(),
                )
            }
            (Self::Float | Self::Double, Constant::Number(number)) => (number.to_string(), true),
            (Self::Date, Constant::Moment(moment)) if moment.is_local() => (
                moment.clock.date().to_string(),
                moment.clock.time() == NaiveTime::MIN,
            ),
            (Self::Timestamp { digits, is_zoned }, Constant::Moment(moment))
                if is_zoned || moment.is_local() =>
            {
                let clock = moment.clock.trunc_subsecs(digits);
                (
                    format!("{clock}{}", moment.zone.as_deref().unwrap_or_default()),
                    clock == moment.clock,
                )
            }
            _ => return None,
        };
        Some(if is_exact {
            Fit::Exactly(text)
        } else {
            Fit::After(text)
        })
    }
}

/// Finds fields by their paths, in any letter case.
pub struct Schema<'a> {
    pub fields: &'a [Field],
    /// The fields of each column, by its name in lower case.
    columns: FxHashMap<String, Vec<usize>>,
}

impl<'a> Schema<'a> {
    /// No path is empty.
    pub fn new(fields: &'a [Field]) -> Self {
        let mut columns = FxHashMap::<String, Vec<usize>>::default();
        for (index, field) in fields.iter().enumerate() {
            columns
                .entry(field.path[0].to_lowercase())
                .or_default()
                .push(index);
        }
        Self { fields, columns }
    }

    /// Whether there is a column of this name.
    pub fn has_column(&self, name: &str) -> bool {
        self.columns.contains_key(&name.to_lowercase())
    }

    /// The field at the end of a path. The exact spelling wins.
    pub fn find(&self, path: &[String]) -> Option<usize> {
        let whole = self
            .along(path)
            .filter(|&field| self.fields[field].path.len() == path.len());
        whole.min_by_key(|&field| self.fields[field].path != path)
    }

    /// The fields that a path leads to, into or through.
    pub fn along(&self, path: &[String]) -> impl Iterator<Item = usize> {
        let fields = path
            .first()
            .and_then(|column| self.columns.get(&column.to_lowercase()));
        let agrees = move |&field: &usize| {
            self.fields[field]
                .path
                .iter()
                .zip(path)
                .all(|(a, b)| is_same_name(a, b))
        };
        fields.into_iter().flatten().copied().filter(agrees)
    }
}
