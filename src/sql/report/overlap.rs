//! `lindel_overlap`: what a box or some filters read.

use std::cell::RefCell;
use std::collections::HashMap;

use super::boxes::box_filter;
use super::call::{Call, Cell, Columns, Report, Rows};
use super::scan::Axes;
use crate::bail;
use crate::filters::{Log, Names, Scan};
use crate::host::TypeId::{self, BigInt, Varchar};
use crate::host::{Column, Result};
use crate::pruning::{Filter, Ordinal, Part};
use crate::sql::filters::{Filters, filter_texts, read_filters};
use crate::sql::statistics::Lookup;

const USAGE: &str =
    "pass a condition such as 'x BETWEEN 1 AND 5', a list of those, or a box such as {x: [1, 5], y: [NULL, 7]}";
/// The most pairs of a distinct filter and a row group in one call, which cannot be interrupted.
const MOST_TRIALS: usize = 1_000_000_000;

pub static REPORT: Report = Report {
    name: "lindel_overlap",
    description: "How many row groups and rows of a table or of Parquet files a filter has to read, going by the \
                  statistics of groups and pages. filters is a condition or a query as text, or a list of those, and \
                  gives a row for each. A box gives each column [low, high], in which NULL is an open end, or one \
                  value, or a geometry. Either may be the second argument.",
    example: "FROM lindel_overlap('cities.parquet', 'lon BETWEEN 5 AND 15 AND lat >= 47')",
    parameters: &["box", "filters"],
    usage: USAGE,
    reads_pages: true,
    columns: |types| if types.contains(&TypeId::Struct) { &COLUMNS[2..6] } else { COLUMNS },
    run,
};

const COLUMNS: Columns = &[
    ("filter", Varchar),
    ("terms", Varchar),
    ("row_groups", BigInt),
    ("row_groups_read", BigInt),
    ("rows", BigInt),
    ("rows_read", BigInt),
    ("remark", Varchar),
];

/// A box, or filters as text.
pub enum Question<'a> {
    Box(Filter<Ordinal>),
    Texts {
        texts: Vec<&'a str>,
        log: Log,
        /// For each of the log's readings, a filter for each of its scans.
        scans: Vec<Vec<Filter<Ordinal>>>,
    },
}

impl<'a> Question<'a> {
    /// Reads an argument. `axes` has none yet, and gets those that the filters restrict.
    pub fn new(call: &Call, argument: &Column<'a>, axes: &mut Axes) -> Result<Self> {
        let given = argument.sql_type();
        let text_type = if given.id() == TypeId::List { given.element()?.id() } else { given.id() };
        match given.id() {
            _ if argument.is_null(call.row) => bail!("there is no filter; {USAGE}"),
            TypeId::Struct => Ok(Self::Box(box_filter(&call.dataset, axes, &argument.value(call.row)?, given)?)),
            _ if matches!(text_type, Varchar | TypeId::Null) => {
                Self::of_texts(call, filter_texts(argument, call.row)?, axes)
            }
            _ => bail!("the box is {} ({given}); name each column and its range: {USAGE}", argument.value(call.row)?),
        }
    }

    fn of_texts(Call { dataset, origin, .. }: &Call, texts: Vec<&'a str>, axes: &mut Axes) -> Result<Self> {
        let names = if origin.is_table { Names::Tables } else { Names::Files }(origin.names.clone());
        let Filters { fields, types, log } = read_filters(dataset.factory, &texts, &names, &dataset.columns()?)?;
        if log.readings.len() * dataset.groups.len() > MOST_TRIALS {
            let (filters, groups) = (log.readings.len(), dataset.groups.len());
            bail!(
                "{filters} filters on {groups} row groups are over {MOST_TRIALS} pairs; pass a sample of the filters"
            );
        }
        let (double, mut is_collated) = (dataset.factory.plain(TypeId::Double)?, Vec::new());
        for axis in &log.axes {
            let lookup = Lookup::of_path(dataset, &fields[axis.field].path)?;
            let common = if axis.part == Part::Value { &types[axis.field] } else { &double };
            axes.push(&lookup, usize::from(axis.part == Part::Y), common)?;
            is_collated.push(lookup.collation().is_some());
        }
        let quantiles = RefCell::new(HashMap::new());
        let quantile = |axis, share: f64| {
            quantiles.borrow_mut().entry((axis, share.to_bits())).or_insert_with(|| axes.quantile(axis, share)).clone()
        };
        let filter = |scan: &Scan| {
            let mut filter = scan.with_typical_values(quantile);
            // A range that is empty by its bytes need not be so under a collation.
            filter.terms.retain(|term| !is_collated[term.axis] || term.admits_null || !term.ranges.is_empty());
            filter
        };
        let scans = log.readings.iter().map(|reading| reading.scans.iter().map(filter).collect()).collect();
        Ok(Self::Texts { texts, log, scans })
    }

    /// The filters of all scans.
    pub fn into_filters(self) -> Vec<Filter<Ordinal>> {
        match self {
            Self::Box(filter) => vec![filter],
            Self::Texts { scans, .. } => scans.concat(),
        }
    }
}

fn run(call: &Call, rows: Rows) -> Result<()> {
    let argument = match call.arguments {
        [given, other] | [other, given] if other.sql_type().id() == TypeId::Null => given,
        _ => bail!("there are both a box and filters; {USAGE}"),
    };
    let mut axes = Axes::new(&call.dataset);
    let question = Question::new(call, argument, &mut axes)?;
    let all = [call.dataset.groups.len() as u64, axes.groups.rows.iter().sum()];
    let scanner = axes.into_scanner();
    let read_by = |filters: &[Filter<Ordinal>]| scanner.count(&scanner.slices_read(filters));
    let counts = |read: Option<[u64; 2]>| {
        [Some(all[0]), read.map(|[groups, _]| groups), Some(all[1]), read.map(|[_, rows]| rows)].map(Cell::Count)
    };
    match question {
        Question::Box(filter) => {
            let read = read_by(&[filter]);
            rows.write(1, |_| counts(Some(read)))
        }
        Question::Texts { texts, log, scans } => {
            let reads: Vec<_> = scans.iter().map(|filters| (!filters.is_empty()).then(|| read_by(filters))).collect();
            rows.write(texts.len(), |row| {
                let reading = &log.readings[log.order[row]];
                let [groups, groups_read, rows, rows_read] = counts(reads[log.order[row]]);
                let terms = Cell::Text(Some(&*reading.terms).filter(|terms| !terms.is_empty()));
                let (filter, remark) = (Cell::Text(Some(texts[row])), Cell::Text(reading.remark.as_deref()));
                [filter, terms, groups, groups_read, rows, rows_read, remark]
            })
        }
    }
}
