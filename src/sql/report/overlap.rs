//! `lindel_overlap`: what a box or some filters read.

use super::call::{Call, Cell, Columns, Report, Rows};
use super::question::{Question, USAGE};
use super::scanner::Axes;
use crate::bail;
use crate::host::TypeId::{self, BigInt, Varchar};
use crate::host::{Interrupts, Result};
use crate::pruning::Scan;

/// How `lindel_overlap` is registered and run.
pub static REPORT: Report = Report {
    name: "lindel_overlap",
    description: "How many row groups and rows of a table or of Parquet files a filter has to read, going by the \
                  statistics of groups and pages. filters is a condition or a query as text, or a list of those, and \
                  gives a row for each. A box gives each column [low, high], in which NULL is an open end, or one \
                  value, or a geometry. Either may be the second argument.",
    example: "FROM lindel_overlap('cities.parquet', 'lon BETWEEN 5 AND 15 AND lat >= 47')",
    parameters: &["box", "filters"],
    usage: USAGE,
    columns: |types| {
        if types.contains(&TypeId::Struct) {
            &COLUMNS[2..6]
        } else {
            COLUMNS
        }
    },
    run,
};

/// A box gets only the four counts.
const COLUMNS: Columns = &[
    ("filter", Varchar),
    ("terms", Varchar),
    ("row_groups", BigInt),
    ("row_groups_read", BigInt),
    ("rows", BigInt),
    ("rows_read", BigInt),
    ("remark", Varchar),
];

fn run(call: &Call, rows: Rows) -> Result<()> {
    let argument = match call.arguments {
        [given, other] | [other, given] if other.sql_type().id() == TypeId::Null => given,
        _ => bail!("there are both a box and filters; {USAGE}"),
    };
    let mut axes = Axes::new(&call.dataset);
    let question = Question::new(call, argument, &mut axes)?;
    let all = [
        call.dataset.groups.len() as u64,
        axes.groups.rows.iter().sum(),
    ];
    let (scanner, mut interrupts) = (axes.into_scanner(), Interrupts::new(call.dataset.factory));
    // A statement that does not scan the source has no counts, which keeps it out of sums and means.
    let mut read_by = |scans: &[Scan]| {
        let slices = scanner.slices_read(scans, &mut interrupts)?;
        Ok((!scans.is_empty()).then(|| scanner.count(&slices)))
    };
    let counts = |read: Option<[u64; 2]>| {
        [
            Some(all[0]),
            read.map(|[groups, _]| groups),
            Some(all[1]),
            read.map(|[_, rows]| rows),
        ]
        .map(Cell::Count)
    };
    match question {
        Question::Box(scan) => {
            let read = read_by(&[scan])?;
            rows.write(1, |_| counts(read))
        }
        Question::Texts { texts, log } => {
            let reads = log
                .readings
                .iter()
                .map(|reading| read_by(&reading.scans))
                .collect::<Result<Vec<_>>>()?;
            rows.write(texts.len(), |row| {
                let reading = &log.readings[log.order[row]];
                let [groups, groups_read, rows, rows_read] = counts(reads[log.order[row]]);
                let terms = Cell::Text(Some(&*reading.terms).filter(|terms| !terms.is_empty()));
                let (filter, remark) = (
                    Cell::Text(Some(texts[row])),
                    Cell::Text(reading.remark.as_deref()),
                );
                [filter, terms, groups, groups_read, rows, rows_read, remark]
            })
        }
    }
}
