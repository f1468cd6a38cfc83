//! Brings rows from one schema to another, or says which value would change on the way.
//!
//! Values stay with their leaves. Only levels move: a definition level says how far down its path an entry exists, so
//! it changes where one schema lets a field be NULL and the other does not. For `s.x`:
//!
//! ```text
//!                            s is NULL   x is NULL   a value
//! optional s { required x }      0           -          1
//! optional s { optional x }      0           1          2
//! ```

use std::fmt;

use parquet::basic::Type as Physical;

use super::convert::Conversion;
use super::field::Nesting;
use super::shred::Shredder;
use super::unite::counterparts;
use super::{Body, Field, Schema};
use crate::parquet_io::{Batch, Column, Stored};

/// Makes the columns of one schema of those of another.
#[derive(Clone)]
pub struct Conformer {
    /// In the order of the new leaves.
    steps: Vec<Step>,
}

/// Rows that the new schema cannot hold as they are.
#[derive(Debug)]
pub struct Misfit {
    /// The index of the new schema's column.
    pub column: usize,
    message: String,
}

/// Makes one new leaf, or all those of a variant.
#[derive(Clone)]
struct Step {
    column: usize,
    /// For errors: the path, and the old and the new type.
    shown: [String; 3],
    levels: Levels,
    /// The old leaf whose entries it goes by. `None` for a column that the old schema lacks.
    source: Option<usize>,
    action: Action,
}

#[derive(Clone)]
enum Action {
    Keep(Option<Conversion>),
    /// The leaf has no values. Entries that go deeper than the levels become NULL, or are a misfit.
    Null {
        physical: Physical,
        is_in_list: bool,
        hides_values: bool,
    },
    /// The source is a variant's `metadata`, and this is its `value`.
    Shred(usize, Shredder),
}

/// How the levels on the way to a field correspond.
#[derive(Clone)]
struct Levels {
    /// For each old definition level, the new one, or `None` if the new schema allows no such NULL.
    definitions: Vec<Option<i16>>,
    /// The new level at which the field exists.
    reached: i16,
    /// For each list on the way: the old level at which it exists, and the length that the new schema gives it.
    lists: Vec<(i16, Option<usize>)>,
}

/// A place in both schemas.
#[derive(Clone)]
struct Place {
    column: usize,
    path: String,
    levels: Levels,
    /// The first old leaf at or below it.
    source: Option<usize>,
}

impl Conformer {
    /// Columns and fields that `to` lacks are left out.
    pub fn new(from: &Schema, to: &Schema) -> Self {
        let levels = Levels {
            definitions: vec![Some(0)],
            reached: 0,
            lists: Vec::new(),
        };
        let mut conformer = Self { steps: Vec::new() };
        conformer.add_fields(
            &from.fields,
            &to.fields,
            false,
            &Place {
                column: 0,
                path: String::new(),
                levels,
                source: None,
            },
        );
        conformer
    }

    fn add_fields(&mut self, from: &[Field], to: &[Field], by_place: bool, parent: &Place) {
        let mut first_leaves = vec![parent.source.unwrap_or(0)];
        from.iter().for_each(|field| {
            first_leaves.push(first_leaves[first_leaves.len() - 1] + field.leaf_count())
        });
        for (index, (field, counterpart)) in
            to.iter().zip(counterparts(to, from, by_place)).enumerate()
        {
            let mut place = parent.clone();
            match parent.source {
                None => (place.column, place.path) = (index, field.name.clone()),
                Some(_) => place.path += &format!(".{}", field.name),
            }
            match counterpart.filter(|&old| from[old].leaf_count() > 0) {
                Some(old) => self.add_field(
                    &from[old],
                    field,
                    Place {
                        source: Some(first_leaves[old]),
                        ..place
                    },
                ),
                None => {
                    place.levels.step_down(true, field.nesting().is_optional[0]);
                    self.add_nulls(field, &place, "missing", false);
                }
            }
        }
    }

    fn add_field(&mut self, from: &Field, to: &Field, mut place: Place) {
        let (old, new) = (from.nesting(), to.nesting());
        let lengths = fixed_lengths(to, new.depth)
            .into_iter()
            .zip(fixed_lengths(from, old.depth));
        let mut lengths = lengths.map(|(new, old)| new.filter(|_| new != old));
        for (index, (&was_optional, &is_optional)) in
            old.is_optional.iter().zip(&new.is_optional).enumerate()
        {
            if index > 0 {
                place.levels.lists.push((
                    place.levels.definitions.len() as i16 - 1,
                    lengths.next().flatten(),
                ));
                place.levels.step_down(true, true);
            }
            place.levels.step_down(was_optional, is_optional);
        }
        let is_alike = old.is_optional.len() == new.is_optional.len()
            && old.core.is_variant() == new.core.is_variant();
        let shown = [place.path.clone(), from.shown_type(), to.shown_type()];
        let (source, action) = match (&old.core.body, &new.core.body) {
            (Body::Leaf { .. }, Body::Leaf { .. }) if is_alike => (
                place.source,
                Action::Keep(Conversion::new(old.core, new.core)),
            ),
            (Body::Group(old_fields), Body::Group(new_fields))
                if is_alike && (!new.core.is_variant() || is_shredded_alike(&old, &new)) =>
            {
                return self.add_fields(old_fields, new_fields, new.is_map, &place);
            }
            (Body::Group(_), Body::Group(_))
                if is_alike && let Some([metadata, value]) = old.core.unshredded_leaves() =>
            {
                let leaf = |offset| place.source.map(|first| first + offset);
                let shredder = Shredder::new(
                    new.core,
                    place.levels.reached,
                    place.levels.lists.len() as i16,
                );
                (
                    leaf(metadata),
                    Action::Shred(leaf(value).unwrap_or(0), shredder),
                )
            }
            _ => return self.add_nulls(to, &place, &shown[1], true),
        };
        self.steps.push(Step {
            column: place.column,
            shown,
            levels: place.levels,
            source,
            action,
        });
    }

    /// `place` has stepped down to the field, whose last level therefore never occurs unless it hides a value.
    fn add_nulls(&mut self, field: &Field, place: &Place, old_type: &str, hides_values: bool) {
        let mut levels = place.levels.clone();
        levels.definitions.pop();
        for (leaf, [_, lists]) in field
            .leaves()
            .into_iter()
            .zip(field.greatest_levels([0, levels.lists.len() as i16]))
        {
            let Body::Leaf { physical, .. } = leaf.body else {
                continue;
            };
            self.steps.push(Step {
                column: place.column,
                shown: [place.path.clone(), old_type.into(), field.shown_type()],
                levels: levels.clone(),
                source: place.source,
                action: Action::Null {
                    physical,
                    is_in_list: lists > 0,
                    hides_values,
                },
            });
        }
    }

    /// For each new leaf, the old one that it has its values from.
    pub fn sources(&self) -> Vec<Option<usize>> {
        let of_step = |step: &Step| match &step.action {
            Action::Keep(_) => vec![step.source],
            Action::Null { .. } => vec![None],
            Action::Shred(_, shredder) => vec![None; shredder.leaf_count()],
        };
        self.steps.iter().flat_map(of_step).collect()
    }

    /// The old leaves whose entries may not fit, ascending. [`Self::misfits`] needs no others.
    pub fn doubtful_leaves(&self) -> Vec<usize> {
        let mut leaves: Vec<usize> = self
            .steps
            .iter()
            .filter(|step| step.may_fail())
            .filter_map(|step| step.source)
            .collect();
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    /// What does not fit of some rows. `column` gives each of the doubtful leaves.
    pub fn misfits<'a>(&self, rows: usize, column: impl Fn(usize) -> &'a Column) -> Vec<Misfit> {
        let doubtful = self.steps.iter().filter(|step| step.may_fail());
        doubtful
            .filter_map(|step| {
                step.apply(rows, step.source.map(|leaf| column(leaf).clone()), None)
                    .err()
            })
            .collect()
    }

    /// The same rows in the new schema.
    pub fn apply(&self, batch: Batch) -> Result<Batch, Misfit> {
        let mut old: Vec<Option<Column>> = batch.columns.into_iter().map(Some).collect();
        // A leaf without values goes by a sibling's entries, so those come first, before the sibling is moved.
        let mut made: Vec<Vec<Column>> = vec![Vec::new(); self.steps.len()];
        for is_kept in [false, true] {
            for (step, made) in self.steps.iter().zip(&mut made) {
                if matches!(step.action, Action::Keep(_)) == is_kept {
                    let source = step.source.and_then(|leaf| {
                        if is_kept {
                            old[leaf].take()
                        } else {
                            old[leaf].clone()
                        }
                    });
                    let second = if let Action::Shred(leaf, _) = step.action {
                        old[leaf].as_ref()
                    } else {
                        None
                    };
                    *made = step.apply(batch.rows, source, second)?;
                }
            }
        }
        Ok(Batch {
            rows: batch.rows,
            columns: made.into_iter().flatten().collect(),
        })
    }
}

/// The length that Arrow's schema gives each list of a field, from the outermost on.
fn fixed_lengths(field: &Field, depth: usize) -> Vec<Option<usize>> {
    let parts = std::iter::successors(Some(field), |part| part.children().first()).take(depth);
    parts
        .filter(|part| part.children()[0].repetition == parquet::basic::Repetition::REPEATED)
        .map(Field::fixed_length)
        .collect()
}

fn is_shredded_alike(old: &Nesting, new: &Nesting) -> bool {
    old.core.typed_value().map(Field::sql_name) == new.core.typed_value().map(Field::sql_name)
}

impl Levels {
    /// Goes down to a field that may be missing in the old schema, in the new one, in both or in neither.
    fn step_down(&mut self, was_optional: bool, is_optional: bool) {
        let missing = self.definitions.pop().flatten().filter(|_| is_optional);
        self.reached += i16::from(is_optional);
        self.definitions.extend(was_optional.then_some(missing));
        self.definitions.push(Some(self.reached));
    }

    fn are_unchanged(&self) -> bool {
        self.definitions
            .iter()
            .zip(0..)
            .all(|(&new, old)| new == Some(old))
    }
}

impl Step {
    fn may_fail(&self) -> bool {
        self.levels.definitions.contains(&None)
            || self.levels.lists.iter().any(|(_, length)| length.is_some())
            || matches!(
                self.action,
                Action::Keep(Some(_))
                    | Action::Null {
                        hides_values: true,
                        ..
                    }
            )
    }

    fn apply(
        &self,
        rows: usize,
        source: Option<Column>,
        second: Option<&Column>,
    ) -> Result<Vec<Column>, Misfit> {
        let [path, old_type, new_type] = &self.shown;
        let misfit = |message: String| Misfit {
            column: self.column,
            message,
        };
        let old_max = self.levels.definitions.len() as i16 - 1;
        let new_level = |old: i16| {
            self.levels.definitions[old as usize].ok_or_else(|| {
                misfit(format!(
                    "the column \"{path}\" is required, and a row has NULL there"
                ))
            })
        };
        let Some(mut source) = source else {
            let Action::Null {
                physical,
                is_in_list,
                ..
            } = self.action
            else {
                unreachable!("it has no source")
            };
            return Ok(vec![blank(
                physical,
                vec![new_level(0)?; rows],
                vec![0; if is_in_list { rows } else { 0 }],
            )]);
        };
        if let Action::Null {
            physical,
            is_in_list,
            hides_values,
        } = self.action
        {
            let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
            for entry in 0..source.values.len() {
                let (level, repetition) = (
                    source.definition(entry, i16::MAX),
                    source.repetitions.get(entry).copied().unwrap_or(0),
                );
                if hides_values && level > old_max {
                    return Err(misfit(format!(
                        "the column \"{path}\" is {old_type}, which cannot become {new_type}"
                    )));
                } else if repetition as usize <= self.levels.lists.len() {
                    definitions.push(new_level(level.min(old_max))?);
                    repetitions.extend(is_in_list.then_some(repetition));
                }
            }
            return Ok(vec![blank(physical, definitions, repetitions)]);
        }

        if !self.has_fixed_lengths(&source, old_max) {
            return Err(misfit(format!(
                "the lists of the column \"{path}\" all have one length, and a row has another"
            )));
        }
        if let Action::Keep(Some(conversion)) = &self.action {
            source.values = conversion.apply(&source, old_max).map_err(|entry| {
                let value = conversion.shown(&source.values, entry);
                misfit(format!("turning the column \"{path}\" from {old_type} into {new_type} would round a value or change it: {value}"))
            })?;
        }
        if !self.levels.are_unchanged() {
            let definitions = source
                .definitions
                .iter()
                .map(|&old| new_level(old))
                .collect::<Result<_, _>>()?;
            source = Column::new(
                source.values,
                definitions,
                source.repetitions,
                self.levels.reached,
            );
        }
        match (&self.action, second) {
            (Action::Shred(_, shredder), Some(values)) => shredder
                .apply(&source, values)
                .ok_or_else(|| misfit(format!("the column \"{path}\" holds a damaged VARIANT"))),
            _ => Ok(vec![source]),
        }
    }

    /// Whether each list has the length that the new schema gives it.
    fn has_fixed_lengths(&self, source: &Column, old_max: i16) -> bool {
        self.levels
            .lists
            .iter()
            .zip(1..)
            .all(|(&(exists_at, length), depth)| {
                let Some(length) = length else { return true };
                let entries: Vec<(i16, i16)> = (source.repetitions.iter().enumerate())
                    .filter(|&(_, &repetition)| repetition <= depth)
                    .map(|(entry, &repetition)| (repetition, source.definition(entry, old_max)))
                    .collect();
                entries.chunk_by(|_, next| next.0 == depth).all(|list| {
                    list[0].1 < exists_at
                        || list.len() * usize::from(list[0].1 > exists_at) == length
                })
            })
    }
}

/// A column without any value.
fn blank(physical: Physical, definitions: Vec<i16>, repetitions: Vec<i16>) -> Column {
    let mut values = Stored::empty(physical);
    definitions.iter().for_each(|_| values.push_plain(&[]));
    Column::new(values, definitions, repetitions, i16::MAX)
}

impl fmt::Display for Misfit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
