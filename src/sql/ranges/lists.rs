//! What all range functions share: the budget, and a list of STRUCT(lo, hi) for each row.

use std::fmt::Display;

use crate::bail;
use crate::curve::cover::{Budget, Covers, DEFAULT_MAX_RANGES};
use crate::curve::{Width, Word};
use crate::host::{
    Batch, Bind, Error, Factory, Interrupts, Output, Result, Signature, Type, TypeId,
};

/// Declares `max_ranges`.
pub fn with_budget(signature: Signature) -> Signature {
    signature.optional("max_ranges", TypeId::HugeInt, DEFAULT_MAX_RANGES)
}

/// Declares a `max_ranges` that any argument matches, which [`check_budget`] then judges.
pub fn with_untyped_budget(signature: Signature) -> Signature {
    signature.optional("max_ranges", TypeId::Any, DEFAULT_MAX_RANGES)
}

/// Refuses a budget that a cast would round, such as a margin in the wrong place.
pub fn check_budget(bind: &Bind, index: usize) -> Result<()> {
    let of = &bind.types[index];
    if !of.id().is_integer() && !matches!(of.id(), TypeId::Null | TypeId::Varchar) {
        bail!("max_ranges is {of}; pass an integer, and name any other argument");
    }
    Ok(())
}

/// A list of STRUCT(lo, hi).
pub fn ranges_type(factory: Factory, key: Width) -> Result<Type> {
    factory.list(&factory.record(&[("lo", TypeId::unsigned(key)), ("hi", TypeId::unsigned(key))])?)
}

/// Calls `add` for each row that is not NULL, so take the batch's other arguments first. Without an index, the
/// budget is the default.
pub fn write_ranges<K: Word>(
    batch: &Batch,
    budget_index: impl Into<Option<usize>>,
    output: Output,
    mut add: impl FnMut(usize, Budget, &mut Covers<K>) -> Result<()>,
) -> Result<()> {
    let read = |index| {
        batch
            .nullable_arg(index)?
            .cast(&batch.factory().plain(TypeId::HugeInt)?)
    };
    let budgets = budget_index.into().map(read).transpose()?;
    let max_ranges = match &budgets {
        Some(budgets) => budgets.values::<i128>()?,
        None => vec![DEFAULT_MAX_RANGES.into(); batch.len()].into(),
    };
    let (mut covers, mut lengths) = (Covers::default(), vec![0; batch.len()]);
    let mut interrupts = Interrupts::new(batch.factory());
    for row in batch.live_rows() {
        interrupts.check()?;
        // No ranges would look like an empty box.
        if budgets.as_ref().is_some_and(|budgets| budgets.is_null(row)) {
            bail!("max_ranges is NULL; pass 1 or more");
        }
        let start = covers.lo.len();
        add(row, Budget::new(max_ranges[row])?, &mut covers)?;
        lengths[row] = covers.lo.len() - start;
    }
    for (field, keys) in output
        .lists(&lengths)?
        .fields::<2>()?
        .into_iter()
        .zip([covers.lo, covers.hi])
    {
        field.values()?.copy_from_slice(&keys);
    }
    Ok(())
}

/// The error for a box whose minimum lies above its maximum.
pub fn inverted(axis: usize, min: impl Display, max: impl Display) -> Error {
    Error::new(format_args!(
        "the box is inverted: on axis {} the minimum {min} is above the maximum {max}; swap them",
        axis + 1
    ))
}

/// The error for a corner that is NaN.
pub fn not_a_number(axis: usize) -> Error {
    Error::new(format_args!(
        "a corner of the box is NaN on axis {}; pass a number, or infinity for an open side",
        axis + 1
    ))
}
