//! The schema that holds the rows of two others. Columns and struct fields are matched by name.

use std::collections::HashMap;

use parquet::basic::Repetition;

use super::convert::wider_type;
use super::{Body, Field, Schema};
use crate::bail;
use crate::error::Result;
use crate::parquet_io::ValueType;

/// What to do where two schemas differ in a column that both have.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Fail, unless they have the same type and meaning.
    Exact,
    /// Keep the first. Whether the other's rows fit it then depends on their values.
    Keep,
    /// Take a type that holds both, or fail if there is none.
    Widen,
}

impl Schema {
    /// Adds the columns of `other`, by the rule that `rule_for` gives for the name of each. On failure `self` may have
    /// changed in part.
    pub fn unite(&mut self, other: &Self, rule_for: impl Fn(&str) -> Rule) -> Result<()> {
        if self.fields == other.fields {
            return Ok(());
        }
        unite_fields(&mut self.fields, &other.fields, false, "", &rule_for)
    }
}

/// For each of `ours`, the index of its counterpart among `theirs`. The same spelling wins over another letter case.
pub(super) fn counterparts(ours: &[Field], theirs: &[Field], by_place: bool) -> Vec<Option<usize>> {
    if by_place {
        return (0..ours.len())
            .map(|index| (index < theirs.len()).then_some(index))
            .collect();
    }
    let mut found = vec![None; ours.len()];
    let mut is_taken = vec![false; theirs.len()];
    for spell in [str::to_owned, str::to_lowercase] {
        let mut free = HashMap::<_, Vec<usize>>::new();
        for (index, field) in theirs
            .iter()
            .enumerate()
            .rev()
            .filter(|&(index, _)| !is_taken[index])
        {
            free.entry(spell(&field.name)).or_default().push(index);
        }
        for (slot, field) in found
            .iter_mut()
            .zip(ours)
            .filter(|(slot, _)| slot.is_none())
        {
            *slot = free.get_mut(&spell(&field.name)).and_then(Vec::pop);
            slot.inspect(|&index| is_taken[index] = true);
        }
    }
    found
}

fn unite_fields(
    ours: &mut Vec<Field>,
    theirs: &[Field],
    by_place: bool,
    parent: &str,
    rule_for: &dyn Fn(&str) -> Rule,
) -> Result<()> {
    let mut unmatched: Vec<Option<&Field>> = theirs.iter().map(Some).collect();
    for (counterpart, field) in counterparts(ours, theirs, by_place)
        .into_iter()
        .zip(ours.iter_mut())
    {
        let path = format!("{parent}{}", field.name);
        let rule = rule_for(&field.name);
        match counterpart.and_then(|index| unmatched[index].take()) {
            Some(other) if rule == Rule::Exact && !by_place && other.name != field.name => {
                bail!(
                    "the column \"{path}\" is spelt \"{}\" in one of them",
                    other.name
                );
            }
            Some(other) => unite_field(field, other, &path, rule)?,
            None => allow_null(field),
        }
    }
    for mut field in unmatched.into_iter().flatten().cloned() {
        allow_null(&mut field);
        ours.push(field);
    }
    Ok(())
}

fn allow_null(field: &mut Field) {
    if field.repetition == Repetition::REQUIRED {
        field.repetition = Repetition::OPTIONAL;
    }
}

fn unite_field(ours: &mut Field, theirs: &Field, path: &str, rule: Rule) -> Result<()> {
    let (own, other) = (ours.nesting(), theirs.nesting());
    let (own_lists, other_lists) = (own.is_optional.len(), other.is_optional.len());
    // A leaf of nothing but NULL, as writers make of a column without values, goes with any type.
    if other.core.value_type() == Some(ValueType::Null)
        && other_lists <= own_lists
        && own.core.value_type() != Some(ValueType::Null)
    {
        if rule != Rule::Keep {
            allow_nulls(ours, &other.is_optional);
        }
        return Ok(());
    }
    if own.core.value_type() == Some(ValueType::Null)
        && own_lists <= other_lists
        && other.core.value_type() != Some(ValueType::Null)
    {
        let is_optional = own.is_optional;
        *ours = Field {
            name: ours.name.clone(),
            ..theirs.clone()
        };
        allow_nulls(ours, &is_optional);
        return Ok(());
    }

    let difference = || {
        format!(
            "the column \"{path}\" is {} in one and {} in another",
            ours.shown_type(),
            theirs.shown_type()
        )
    };
    let is_alike = own_lists == other_lists
        && own.is_map == other.is_map
        && own.core.is_variant() == other.core.is_variant()
        && own.core.value_type().is_some() == other.core.value_type().is_some();
    let wider = match (own.core.value_type().zip(other.core.value_type()), rule) {
        (_, Rule::Keep) if !is_alike => return Ok(()),
        _ if !is_alike => bail!("{}", difference()),
        (Some((first, second)), Rule::Exact)
            if first != second || !is_stored_alike(own.core, other.core) =>
        {
            bail!("{}", difference())
        }
        (Some((first, second)), Rule::Widen)
            if first != second || !is_stored_alike(own.core, other.core) =>
        {
            match wider_type(first, second) {
                Some(wider) => Some(wider),
                None => bail!("{}", difference()),
            }
        }
        _ => None,
    };
    let (depth, is_map) = (own.depth, own.is_map);
    match rule {
        Rule::Exact => check_same_meaning([&*ours, own.core], [theirs, other.core], path)?,
        Rule::Widen => drop_other_meanings(ours, theirs, depth, other.core),
        Rule::Keep => {}
    }
    if rule != Rule::Keep {
        allow_nulls(ours, &other.is_optional);
    }
    if ours.arrow.is_none() && rule == Rule::Exact && ours.children().is_empty() {
        ours.arrow.clone_from(&theirs.arrow);
    }

    let core = ours.descend(depth);
    match (wider, &mut core.body) {
        (Some(wider), _) => {
            let same_type = [&*core, other.core]
                .into_iter()
                .find(|field| field.value_type() == Some(wider) && !has_fixed_length(field));
            let leaf = same_type.cloned().unwrap_or_else(|| Field::leaf("", wider));
            let arrow = leaf.arrow.map(|arrow| {
                arrow_schema::Field::clone(&arrow)
                    .with_name(&core.name)
                    .into()
            });
            *core = Field {
                name: core.name.clone(),
                repetition: core.repetition,
                id: core.id,
                arrow,
                ..leaf
            };
            Ok(())
        }
        (None, Body::Group(_)) if other.core.is_variant() => {
            unite_variants(core, other.core, path, rule)
        }
        (None, Body::Group(fields)) => unite_fields(
            fields,
            other.core.children(),
            is_map,
            &format!("{path}."),
            &|_| rule,
        ),
        (None, Body::Leaf { .. }) => Ok(()),
    }
}

/// Variants that are not shredded can be, in any way. The others stay as they are.
fn unite_variants(ours: &mut Field, theirs: &Field, path: &str, rule: Rule) -> Result<()> {
    match (ours.typed_value().is_some(), theirs.typed_value().is_some()) {
        _ if ours.body == theirs.body => {}
        (true, false) | (false, false) if rule != Rule::Exact => {}
        (false, true) if rule == Rule::Keep => {}
        (false, true) if rule == Rule::Widen => {
            (ours.body, ours.arrow) = (theirs.body.clone(), None)
        }
        _ if rule == Rule::Keep => {}
        _ => bail!("the VARIANT column \"{path}\" is shredded in two ways"),
    }
    Ok(())
}

/// Lets the field, and then the elements of each of its lists, be NULL where `is_optional` says so.
fn allow_nulls(field: &mut Field, is_optional: &[bool]) {
    let mut lists = 0;
    for depth in 0..=field.nesting().depth {
        let part = field.descend(depth);
        lists += usize::from(part.repetition == Repetition::REPEATED);
        if is_optional.get(lists) == Some(&true) {
            allow_null(part);
        }
    }
}

fn has_fixed_length(field: &Field) -> bool {
    field.value_type() == Some(ValueType::Binary)
        && matches!(field.body, Body::Leaf { length: 1.., .. })
}

/// For two leaves of one type: whether they agree in what that leaves open. A decimal is the same in any storage.
fn is_stored_alike(ours: &Field, theirs: &Field) -> bool {
    let is_alike = |length: fn(&Field) -> Option<&Body>| length(ours) == length(theirs);
    is_alike(|field| has_fixed_length(field).then_some(&field.body))
}

/// Each side is a field and its core.
fn check_same_meaning(ours: [&Field; 2], theirs: [&Field; 2], path: &str) -> Result<()> {
    for (own, other) in ours.into_iter().zip(theirs) {
        let shown = |meaning: String| {
            if meaning.is_empty() {
                "nothing more".into()
            } else {
                meaning
            }
        };
        if own.arrow_meaning() != other.arrow_meaning() {
            bail!(
                "of the column \"{path}\", Arrow's schema says {} in one and {} in another",
                shown(own.arrow_meaning()),
                shown(other.arrow_meaning())
            );
        } else if own.id != other.id {
            bail!("the column \"{path}\" has another field id in one of them");
        } else if own.value_type() == Some(ValueType::Geometry) && own.logical != other.logical {
            bail!("the column \"{path}\" has another geometry type or CRS in one of them");
        }
    }
    Ok(())
}

/// Drops what Arrow's schema claims of a list or of text, such as its length or its categories, unless both claim it.
fn drop_other_meanings(ours: &mut Field, theirs: &Field, depth: usize, their_core: &Field) {
    if ours.fixed_length() != theirs.fixed_length() {
        ours.arrow = None;
    }
    let core = ours.descend(depth);
    if core.value_type() == Some(ValueType::Text)
        && core.arrow_meaning() != their_core.arrow_meaning()
    {
        core.arrow = None;
    }
}
