//! What `lindel_overlap` and `lindel_plot` are asked about: a box, or filters as SQL text.

use super::boxes::box_filter;
use super::call::Call;
use super::scanner::Axes;
use crate::bail;
use crate::filters::{Log, Names, Reading};
use crate::host::{Column, Result, TypeId};
use crate::pruning::{Part, Scan};
use crate::sql::filters::{Filters, filter_texts, read_filters};
use crate::sql::statistics::Lookup;

/// How to give filters, for the messages of errors.
pub const USAGE: &str = "pass a condition such as 'x BETWEEN 1 AND 5', a list of those, or a box such as {x: [1, 5], y: [NULL, 7]}";
/// The most pairs of a distinct filter and a row group in one call. They take about ten seconds.
const MOST_TRIALS: usize = 1_000_000_000;

/// A box, or filters as text.
pub enum Question<'a> {
    Box(Scan),
    Texts { texts: Vec<&'a str>, log: Log },
}

impl<'a> Question<'a> {
    /// Reads an argument. `axes` has none yet, and gets those that the filters restrict.
    pub fn new(call: &Call, argument: &Column<'a>, axes: &mut Axes) -> Result<Self> {
        let given = argument.sql_type();
        let text_type = if given.id() == TypeId::List {
            given.element()?.id()
        } else {
            given.id()
        };
        match given.id() {
            _ if argument.is_null(call.row) => bail!("there is no filter; {USAGE}"),
            TypeId::Struct => {
                let filter = box_filter(&call.dataset, axes, &argument.value(call.row)?, given)?;
                Ok(Self::Box(Scan {
                    filter,
                    placeholders: Vec::new(),
                }))
            }
            _ if matches!(text_type, TypeId::Varchar | TypeId::Null) => {
                let texts = filter_texts(argument, call.row)?;
                Ok(Self::Texts {
                    log: read_log(call, &texts, axes)?,
                    texts,
                })
            }
            _ => bail!(
                "the box is {} ({given}); name each column and its range: {USAGE}",
                argument.value(call.row)?
            ),
        }
    }

    /// The scans of all filters. It is an error if nothing restricts any of them.
    pub fn into_scans(self) -> Result<Vec<Scan>> {
        match self {
            Self::Box(scan) => Ok(vec![scan]),
            Self::Texts { texts, log } => match (texts.first(), log.readings.first()) {
                (
                    Some(text),
                    Some(Reading {
                        remark: Some(remark),
                        ..
                    }),
                ) if log.axes.is_empty() => {
                    bail!("the filter \"{text}\" skips nothing, since {remark}; {USAGE}")
                }
                _ => Ok(log
                    .readings
                    .into_iter()
                    .flat_map(|reading| reading.scans)
                    .collect()),
            },
        }
    }
}

fn read_log(
    Call {
        dataset, origin, ..
    }: &Call,
    texts: &[&str],
    axes: &mut Axes,
) -> Result<Log> {
    let names = if origin.is_table {
        Names::Tables
    } else {
        Names::Files
    }(origin.names.clone());
    let Filters {
        fields,
        types,
        mut log,
    } = read_filters(dataset.factory, texts, &names, &dataset.columns()?)?;
    let (filters, groups) = (log.readings.len(), dataset.groups.len());
    if filters * groups > MOST_TRIALS {
        bail!(
            "{filters} filters on {groups} row groups are over {MOST_TRIALS} pairs; pass a sample of the filters"
        );
    }

    let double = dataset.factory.plain(TypeId::Double)?;
    let (mut is_collated, mut caveats) = (Vec::new(), Vec::new());
    for axis in &log.axes {
        let lookup = Lookup::of_path(dataset, &fields[axis.field].path)?;
        let common = if axis.part == Part::Value {
            &types[axis.field]
        } else {
            &double
        };
        axes.push(&lookup, usize::from(axis.part == Part::Y), common)?;
        is_collated.push(lookup.collation().is_some());
        caveats.push(lookup.caveat()?);
    }
    for Reading { scans, remark, .. } in &mut log.readings {
        for Scan {
            filter,
            placeholders,
        } in scans
        {
            let restricted = filter
                .terms
                .iter()
                .map(|term| term.axis)
                .chain(placeholders.iter().map(|term| term.0));
            *remark = remark
                .take()
                .or_else(|| restricted.filter_map(|axis| caveats[axis].clone()).next());
            // A range that is empty by its bytes need not be so under a collation.
            filter.terms.retain(|term| {
                !is_collated[term.axis] || term.admits_null || !term.ranges.is_empty()
            });
        }
    }
    Ok(log)
}
