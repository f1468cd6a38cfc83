//! Reads filters as people have them: bare conditions, or whole statements from a log. Nothing is ever run.
//!
//! ```text
//! parse        SELECT * FROM sales s JOIN shops USING (shop) WHERE year(s.day) = 2024 AND city = 'Oslo'
//! scans        sales: year(day) = 2024            shops: nothing that the source has
//! conditions   day >= "2024-01-01" and day < "2025-01-01", with the constants still as texts
//! tables       sales is the source
//! terms        the caller casts the texts, and each axis gets one set of ranges
//! ```

mod calendar;
mod conditions;
mod constants;
mod dialect;
mod digest;
mod mentions;
mod number;
mod operands;
mod parse;
mod rewrite;
mod scans;
mod schema;
mod syntax;
mod tables;
mod terms;
#[cfg(test)]
mod tests;

use chrono::NaiveDateTime;
pub use digest::{Digest, Entry};
use indexmap::IndexSet;
use parse::Parsed;
use scans::{TableScan, Walker};
use schema::Schema;
pub use schema::{Domain, Field};
pub use tables::Names;

use crate::pruning::{Filter, Ordinal, Part};
pub use crate::pruning::{Placeholder, Scan};

/// The most filters in one call.
pub const MAX_FILTERS: usize = 100_000;

/// The remark on a statement such as SET.
pub const NO_QUERY: &str = "it is no query";

/// What filters are read against.
pub struct Source<'a> {
    pub names: &'a Names,
    pub fields: &'a [Field],
    /// What `now()` gives, in the session's time zone.
    pub now: NaiveDateTime,
    /// The most threads to parse on.
    pub threads: usize,
}

/// Something that has a minimum and a maximum: a field, or the x or y of a geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Axis {
    /// An index into the source's fields.
    pub field: usize,
    pub part: Part,
}

/// What was understood of a list of texts.
#[derive(Debug)]
pub struct Log {
    /// Those that some filter restricts. Terms refer to them by index.
    pub axes: Vec<Axis>,
    /// One for each distinct text.
    pub readings: Vec<Reading>,
    /// For each text, the index of its reading.
    pub order: Vec<usize>,
}

/// What was understood of one text.
#[derive(Debug)]
pub struct Reading {
    /// One for each time that it reads the source: one for a condition, and any number for statements.
    pub scans: Vec<Scan>,
    /// The terms as SQL, with `; ` between scans. It is empty if there are none.
    pub terms: String,
    /// Why there are no terms, if there are none.
    pub remark: Option<String>,
}

/// Why a list of filters is refused.
#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    #[error(
        "there are {0} filters; pass at most {MAX_FILTERS}, such as a sample or the latest ones"
    )]
    TooMany(usize),
    #[error(
        "there is no column \"{name}\", which the filter \"{filter}\" names; the columns are {columns}"
    )]
    NoSuchColumn {
        name: String,
        filter: String,
        columns: String,
    },
    #[error(
        "the filter \"{filter}\" does not parse ({complaint}); write it as it would stand after WHERE"
    )]
    Syntax { filter: String, complaint: String },
    #[error("cannot start a thread to parse the filters on: {0}")]
    Thread(#[from] rayon::ThreadPoolBuildError),
}

/// Reads a list of texts. `cast` turns constants into values on an axis: for each its least and greatest, which differ
/// only for a geometry, or `None` if it is no value of the field's type.
pub fn read<E: From<FilterError>>(
    texts: &[&str],
    source: &Source,
    mut cast: impl FnMut(Axis, &[&str]) -> Result<Vec<Option<[Ordinal; 2]>>, E>,
) -> Result<Log, E> {
    check_count(texts)?;
    let mut distinct = IndexSet::<&str>::new();
    let order = texts
        .iter()
        .map(|text| distinct.insert_full(text).0)
        .collect();
    let schema = Schema::new(source.fields);
    let drafts = parse::on_large_stacks(&Vec::from_iter(distinct), source.threads, |text| {
        Draft::new(text, &schema, source.now)
    });
    let mut drafts = drafts
        .map_err(FilterError::from)?
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;

    let tables = source
        .names
        .choose(drafts.iter().flat_map(|draft| &draft.scans));
    drafts
        .iter_mut()
        .for_each(|draft| draft.keep_scans_of(|table| tables.contains(table)));

    let mut casts = terms::Casts::new();
    for condition in drafts
        .iter()
        .flat_map(|draft| &draft.scans)
        .flat_map(|scan| &scan.conditions)
    {
        terms::collect_constants(condition, &mut casts);
    }
    for (&axis, values) in &mut casts {
        let texts: Vec<&str> = values.keys().copied().collect();
        values.extend(texts.iter().copied().zip(cast(axis, &texts)?));
    }

    let mut axes = IndexSet::new();
    let readings = drafts
        .iter()
        .map(|draft| draft.finish(source.fields, &casts, &mut axes))
        .collect();
    Ok(Log {
        axes: axes.into_iter().collect(),
        readings,
        order,
    })
}

fn check_count(texts: &[&str]) -> Result<(), FilterError> {
    if texts.len() > MAX_FILTERS {
        Err(FilterError::TooMany(texts.len()))
    } else {
        Ok(())
    }
}

/// A text whose constants have not been cast yet.
struct Draft {
    scans: Vec<TableScan>,
    remark: Option<String>,
}

impl Draft {
    fn new(text: &str, schema: &Schema, now: NaiveDateTime) -> Result<Self, FilterError> {
        let mut draft = Self {
            scans: Vec::new(),
            remark: None,
        };
        for parsed in parse::parse(text, |name| schema.has_column(name)) {
            let mut walker = Walker::new(schema, now);
            match &parsed {
                Parsed::Query(query) => draft.scans.extend(walker.scans_of_query(query)),
                Parsed::Condition(condition) => {
                    draft
                        .scans
                        .push(walker.scan_of_condition(condition).map_err(|name| {
                            let columns: Vec<String> = schema
                                .fields
                                .iter()
                                .map(|field| field.path.join("."))
                                .collect();
                            FilterError::NoSuchColumn {
                                name,
                                filter: text.into(),
                                columns: columns.join(", "),
                            }
                        })?)
                }
                Parsed::NoQuery => draft.remark = Some(NO_QUERY.into()),
                Parsed::Unreadable(complaint) => {
                    draft.remark = Some(format!("it does not parse: {complaint}"))
                }
                Parsed::BrokenCondition { complaint, .. } => {
                    return Err(FilterError::Syntax {
                        filter: text.into(),
                        complaint: complaint.clone(),
                    });
                }
            }
        }
        Ok(draft)
    }

    fn keep_scans_of(&mut self, is_source: impl Fn(&str) -> bool) {
        let first_table = self.scans.first().and_then(|scan| scan.table.clone());
        self.scans
            .retain(|scan| scan.table.as_deref().is_none_or(&is_source));
        if let Some(table) = first_table.filter(|_| self.scans.is_empty()) {
            self.remark = Some(format!("it reads {table}, which is not the source"));
        }
    }

    fn finish(&self, fields: &[Field], casts: &terms::Casts, axes: &mut IndexSet<Axis>) -> Reading {
        let (mut scans, mut described) = (Vec::new(), Vec::new());
        for scan in &self.scans {
            let (mut terms, mut placeholders, mut shown) = (Vec::new(), Vec::new(), Vec::new());
            for (axis, passing) in terms::conjunction(&scan.conditions, casts).unwrap_or_default() {
                let (index, _) = axes.insert_full(axis);
                terms.extend(passing.term(index));
                placeholders.extend(passing.placeholder.map(|placeholder| (index, placeholder)));
                shown.push(passing.describe(&fields[axis.field], axis.part));
            }
            scans.push(Scan {
                filter: Filter { terms },
                placeholders,
            });
            described.extend((!shown.is_empty()).then(|| shown.join(" AND ")));
        }
        let reason = if scans.is_empty() {
            "it reads no table"
        } else {
            "it has no term that DuckDB can prune by"
        };
        let remark = || self.remark.clone().unwrap_or_else(|| reason.into());
        Reading {
            scans,
            remark: described.is_empty().then(remark),
            terms: described.join("; "),
        }
    }
}
