//! From a tree of conditions to one set of values for each axis, and from those back to SQL.
//!
//! `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` becomes `a IN (1, 3) AND b IN (2, 4)`, which is what DuckDB hands to a scan.
//! An OR says nothing of an axis that one of its branches leaves free.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use rustc_hash::FxHashMap;

use super::conditions::Condition;
use super::schema::{Domain, Field};
use super::{Axis, Placeholder};
use crate::pruning::{Ordinal, Part, Range, Term};

/// For each axis and text of a constant, its least and greatest value. Only a geometry's differ.
pub type Casts<'a> = BTreeMap<Axis, FxHashMap<&'a str, Option<[Ordinal; 2]>>>;

/// Lists the constants of a condition, as yet without their values.
pub fn collect_constants<'a>(condition: &'a Condition, casts: &mut Casts<'a>) {
    match condition {
        Condition::All(parts) | Condition::Any(parts) => {
            parts.iter().for_each(|part| collect_constants(part, casts))
        }
        Condition::Range(axis, ends) => {
            for end in ends {
                if let Included(text) | Excluded(text) = end {
                    casts.entry(*axis).or_default().insert(text, None);
                }
            }
        }
        _ => {}
    }
}

/// A place between values. Ranges between two of these need no flags for their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Edge<'a> {
    Start,
    /// Just before the value, or just after it if the flag is set.
    At(Value<'a>, bool),
    End,
}

/// A value, and the text that it was cast from.
#[derive(Clone, Copy, Debug, Eq)]
struct Value<'a>(&'a Ordinal, &'a str);

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// What passes on one axis.
#[derive(Clone, Debug)]
pub struct Passing<'a> {
    /// Ascending, apart and not empty.
    ranges: Vec<[Edge<'a>; 2]>,
    admits_null: bool,
    /// A further restriction, by constants that are not known.
    pub placeholder: Option<Placeholder>,
}

const EVERY_VALUE: [Edge; 2] = [Edge::Start, Edge::End];

/// What passes all of the conditions, on each axis that they restrict. `None` if one is plainly false.
pub fn conjunction<'a>(
    conditions: &'a [Condition],
    casts: &'a Casts,
) -> Option<BTreeMap<Axis, Passing<'a>>> {
    let parts = conditions
        .iter()
        .map(|condition| normalise(condition, casts))
        .collect::<Option<Vec<_>>>()?;
    let passing = |(axis, mut parts): (Axis, Vec<Passing<'a>>)| {
        // A shape can meet two boxes that lie apart, so their intersection would say too much. The first box stands.
        let is_box = |part: &Passing| {
            axis.part != Part::Value && !part.ranges.is_empty() && part.ranges != [EVERY_VALUE]
        };
        let mut boxes = 0;
        parts.retain(|part| {
            boxes += usize::from(is_box(part));
            boxes <= 1 || !is_box(part)
        });
        (axis, Passing::intersection(parts))
    };
    Some(by_axis(parts).into_iter().map(passing).collect())
}

fn normalise<'a>(
    condition: &'a Condition,
    casts: &'a Casts,
) -> Option<BTreeMap<Axis, Passing<'a>>> {
    let (axis, ranges, admits_null, placeholder) = match condition {
        Condition::All(parts) => return conjunction(parts, casts),
        Condition::Any(parts) => {
            let mut branches: Vec<_> = parts
                .iter()
                .filter_map(|part| normalise(part, casts))
                .collect();
            let is_possible =
                |branch: &BTreeMap<Axis, Passing>| !branch.values().any(Passing::is_empty);
            if !branches.iter().any(is_possible) {
                return branches.pop();
            }
            branches.retain(is_possible);
            let count = branches.len();
            let in_all = by_axis(branches)
                .into_iter()
                .filter(|(_, parts)| parts.len() == count);
            let unions = in_all.map(|(axis, parts)| (axis, Passing::union(parts)));
            return Some(
                unions
                    .filter(|(_, passing)| !passing.is_everything())
                    .collect(),
            );
        }
        Condition::Range(axis, ends) => {
            let edge = |side: usize| match &ends[side] {
                Unbounded => Some(EVERY_VALUE[side]),
                end @ (Included(text) | Excluded(text)) => {
                    let value = Value(&casts[axis][&**text].as_ref()?[side], text);
                    Some(Edge::At(value, matches!(end, Included(_)) == (side == 1)))
                }
            };
            // A constant that does not cast says nothing.
            let (Some(low), Some(high)) = (edge(0), edge(1)) else {
                return Some(BTreeMap::new());
            };
            (
                axis,
                if low < high {
                    vec![[low, high]]
                } else {
                    Vec::new()
                },
                false,
                None,
            )
        }
        Condition::Null(axis) => (axis, Vec::new(), true, None),
        Condition::Nothing(axis) => (axis, Vec::new(), false, None),
        Condition::Placeholder(axis, placeholder) => {
            (axis, vec![EVERY_VALUE], false, Some(*placeholder))
        }
    };
    Some(BTreeMap::from([(
        *axis,
        Passing {
            ranges,
            admits_null,
            placeholder,
        },
    )]))
}

fn by_axis(parts: Vec<BTreeMap<Axis, Passing>>) -> BTreeMap<Axis, Vec<Passing>> {
    let mut grouped = BTreeMap::<Axis, Vec<Passing>>::new();
    for (axis, passing) in parts.into_iter().flatten() {
        grouped.entry(axis).or_default().push(passing);
    }
    grouped
}

/// The ranges that at least `needed` of the parts cover.
fn covered<'a>(parts: &[Passing<'a>], needed: usize) -> Vec<[Edge<'a>; 2]> {
    // Sweep over all edges. Where one range ends and another starts, the start comes first, so that they join.
    let ranges = parts.iter().flat_map(|part| &part.ranges);
    let mut events: Vec<(Edge, bool)> = ranges
        .flat_map(|&[low, high]| [(low, false), (high, true)])
        .collect();
    events.sort_unstable();
    let (mut found, mut open, mut start) = (Vec::new(), 0, Edge::Start);
    for (edge, is_end) in events {
        if is_end && open == needed && start < edge {
            found.push([start, edge]);
        }
        open = if is_end { open - 1 } else { open + 1 };
        if !is_end && open == needed {
            start = edge;
        }
    }
    found
}

impl Passing<'_> {
    fn is_empty(&self) -> bool {
        self.ranges.is_empty() && !self.admits_null
    }

    fn is_everything(&self) -> bool {
        self.ranges == [EVERY_VALUE] && self.admits_null && self.placeholder.is_none()
    }

    fn intersection(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let placeholder = parts
            .iter()
            .filter_map(|part| part.placeholder)
            .reduce(|a, b| match (a, b) {
                (values @ Placeholder::Values(_), _) | (_, values @ Placeholder::Values(_)) => {
                    values
                }
                _ if a == b => a,
                _ => Placeholder::Between,
            });
        Self {
            ranges: covered(&parts, parts.len()),
            admits_null: parts.iter().all(|part| part.admits_null),
            placeholder,
        }
    }

    fn union(parts: Vec<Self>) -> Self {
        // Beside a placeholder, a single known value is just one more. Beside anything wider, the placeholder is lost.
        let values = |part: &Self| match part.placeholder {
            Some(Placeholder::Values(count)) => Some(count),
            None => part
                .points()
                .filter(|_| !part.admits_null)
                .map(|points| points.len()),
            Some(_) => None,
        };
        let placeholder = match &parts[..] {
            [only] => only.placeholder,
            _ if parts.iter().all(|part| part.placeholder.is_none()) => None,
            _ => parts
                .iter()
                .map(values)
                .sum::<Option<usize>>()
                .map(Placeholder::Values),
        };
        Self {
            ranges: covered(&parts, 1),
            admits_null: parts.iter().any(|part| part.admits_null),
            placeholder,
        }
    }

    /// The values that pass, if each range holds only one.
    fn points(&self) -> Option<Vec<Value<'_>>> {
        self.ranges.iter().map(point).collect()
    }

    /// What is known to pass, as a term on the axis of this index. `None` if only a placeholder restricts the axis.
    pub fn term(&self, axis: usize) -> Option<Term<Ordinal>> {
        let bound = |edge: Edge, is_high: bool| -> Bound<Ordinal> {
            match edge {
                Edge::At(value, is_after) if is_after == is_high => Included(value.0.clone()),
                Edge::At(value, _) => Excluded(value.0.clone()),
                Edge::Start | Edge::End => Unbounded,
            }
        };
        let ranges = self.ranges.iter().map(|&[low, high]| Range {
            low: bound(low, false),
            high: bound(high, true),
        });
        self.has_term().then(|| Term {
            axis,
            ranges: ranges.collect(),
            admits_null: self.admits_null,
        })
    }

    fn has_term(&self) -> bool {
        self.placeholder.is_none() || self.ranges != [EVERY_VALUE]
    }

    /// As a condition in SQL. The axes of a geometry are called `.x` and `.y`.
    pub fn describe(&self, field: &Field, part: Part) -> String {
        let name = axis_name(field, part);
        let literal = |Value(ordinal, text): Value| match (field.domain, ordinal) {
            (Domain::Geometry, Ordinal::Float(coordinate)) => coordinate.get().to_string(),
            (Domain::Boolean, _) if matches!(text, "true" | "false") => text.into(),
            (Domain::Exact { .. } | Domain::Float | Domain::Double, _)
                if text.parse().is_ok_and(f64::is_finite) =>
            {
                text.into()
            }
            _ => format!("'{}'", text.replace('\'', "''")),
        };
        let range = |ends: &[Edge; 2]| {
            let compared = |edge, [before, after]: [&str; 2]| match edge {
                Edge::At(value, is_after) => Some(format!(
                    "{name} {} {}",
                    if is_after { after } else { before },
                    literal(value)
                )),
                Edge::Start | Edge::End => None,
            };
            match (
                point(ends),
                compared(ends[0], [">=", ">"]),
                compared(ends[1], ["<", "<="]),
            ) {
                (Some(value), ..) => format!("{name} = {}", literal(value)),
                (_, Some(low), Some(high)) => format!("{low} AND {high}"),
                (_, low, high) => low
                    .or(high)
                    .unwrap_or_else(|| format!("{name} IS NOT NULL")),
            }
        };
        let mut branches: Vec<String> = match self.points().filter(|points| points.len() > 1) {
            Some(points) => {
                vec![format!(
                    "{name} IN ({})",
                    points
                        .into_iter()
                        .map(literal)
                        .collect::<Vec<_>>()
                        .join(", ")
                )]
            }
            None => self.ranges.iter().map(range).collect(),
        };
        branches.extend(self.admits_null.then(|| format!("{name} IS NULL")));
        let known = self.has_term().then(|| match &branches[..] {
            [] => "false".into(),
            [only] => only.clone(),
            _ => format!("({})", branches.join(" OR ")),
        });
        let unknown = self.placeholder.map(|placeholder| match placeholder {
            Placeholder::Values(1) => format!("{name} = ?"),
            Placeholder::Values(count) => format!("{name} IN ({})", vec!["?"; count].join(", ")),
            Placeholder::AtLeast => format!("{name} >= ?"),
            Placeholder::AtMost => format!("{name} <= ?"),
            Placeholder::Between => format!("{name} BETWEEN ? AND ?"),
        });
        known
            .into_iter()
            .chain(unknown)
            .collect::<Vec<_>>()
            .join(" AND ")
    }
}

fn point<'a>(range: &[Edge<'a>; 2]) -> Option<Value<'a>> {
    match *range {
        [Edge::At(low, false), Edge::At(high, true)] if low == high => Some(low),
        _ => None,
    }
}

fn axis_name(field: &Field, part: Part) -> String {
    let quoted = |step: &String| {
        let is_plain = step.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && step
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_');
        if is_plain {
            step.clone()
        } else {
            format!("\"{}\"", step.replace('"', "\"\""))
        }
    };
    let path = field.path.iter().map(quoted).collect::<Vec<_>>().join(".");
    match part {
        Part::Value => path,
        Part::X => path + ".x",
        Part::Y => path + ".y",
    }
}
