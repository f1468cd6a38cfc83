//! Finds the columns that `lindel_cluster` is asked for.
//!
//! Its query is written before the source is known, so a function inside the query looks each name up when DuckDB binds
//! it. Only the type of a call on a row is a constant, so the answer is the one label of an ENUM.

use crate::bail;
use crate::host::{Bind, Plan, Result, Type, TypeId};
use crate::sql::names::quote_literal;
use crate::sql::values::axis_type;

/// The value of a column. `bbox.xmin` is the column of that very name if there is one, and otherwise a field of `bbox`.
pub fn value(name: &str) -> String {
    let spelling = format!("enum_first(cast_to_type(NULL, __lindel_cluster(__lindel_rows, {})))", quote_literal(name));
    let found = format!("__lindel_rows[{spelling}]");
    let Some((_, fields)) = name.split_once('.').filter(|_| !name.split('.').any(str::is_empty)) else { return found };
    // DuckDB binds both arms of a CASE, so the choice is between two structs that have the same path to the value.
    let wrapped =
        fields.rsplit('.').fold(found.clone(), |inner, field| format!("{{{}: {inner}}}", quote_literal(field)));
    let path: String = fields.split('.').map(|field| format!("[{}]", quote_literal(field))).collect();
    format!("({{whole: {wrapped}, parent: {found}}})[if(contains({spelling}, '.'), 'whole', 'parent')]{path}")
}

/// Binds to a row of the source and a name, and answers with the spelling of the column that is or holds it.
pub fn plan_look_up(bind: &Bind) -> Result<Plan> {
    let (row, name) = (&bind.types[0], bind.constant(1)?.to_string());
    if row.id() != TypeId::Struct {
        bail!("the row is {row}; call lindel_cluster instead");
    }
    let Some((column, of)) = follow(row, [&*name])?.or(follow(row, name.split('.'))?) else {
        let known: Vec<String> = row.fields()?.into_iter().map(|(name, _)| name).collect();
        bail!("there is no column \"{name}\"; name one of {}", known.join(", "))
    };
    if of.id() != TypeId::Null
        && let Err(error) = axis_type(&of)
    {
        bail!("the column \"{name}\": {error}");
    }
    Ok(Plan::new(bind.factory.parse(&format!("ENUM({})", quote_literal(&column)))?, |batch, _| {
        (0..batch.len()).for_each(|row| batch.set_null(row));
        Ok(())
    }))
}

/// The first field on a path, and the type at its end. The exact spelling wins over another letter case.
fn follow<'a>(row: &Type, path: impl IntoIterator<Item = &'a str>) -> Result<Option<(String, Type)>> {
    let (mut column, mut of) = (None, row.clone());
    for wanted in path {
        let fields = if of.id() == TypeId::Struct { of.fields()? } else { Vec::new() };
        let alike = fields.into_iter().filter(|(name, _)| name.to_lowercase() == wanted.to_lowercase());
        let Some((name, field)) = alike.min_by_key(|(name, _)| name != wanted) else { return Ok(None) };
        (column, of) = (column.or(Some(name)), field);
    }
    Ok(column.map(|column| (column, of)))
}
