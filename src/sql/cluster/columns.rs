//! Checks the columns that `lindel_cluster` is asked for. DuckDB's own errors would speak of the inner query.

use super::axes::axis_type;
use crate::bail;
use crate::host::{Bind, Plan, Result, Type, TypeId};

/// Binds to a row of the source and a list of names. Only the type of the call is ever asked for.
pub fn plan_check(bind: &Bind) -> Result<Plan> {
    if bind.types[0].id() != TypeId::Struct {
        bail!("the row is {}; call lindel_cluster instead", bind.types[0]);
    }
    for name in bind.constant(1)?.children()? {
        let name = name.to_string();
        let of = column_type(&bind.types[0], &name)?;
        if of.id() != TypeId::Null
            && let Err(error) = axis_type(&of)
        {
            bail!("the column \"{name}\": {error}");
        }
    }
    Ok(Plan::new(bind.factory.plain(TypeId::Boolean)?, |_, output| {
        output.values::<u8>()?.fill(1);
        Ok(())
    }))
}

/// The column of that very name, or else the field that its dots lead to.
fn column_type(row: &Type, name: &str) -> Result<Type> {
    let field = |of: &Type, wanted: &str| -> Result<Option<Type>> {
        let fields = if of.id() == TypeId::Struct { of.fields()? } else { Vec::new() };
        Ok(fields.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, of)| of))
    };
    let by_path = name.split('.').try_fold(Some(row.clone()), |of, part| of.map_or(Ok(None), |of| field(&of, part)))?;
    match field(row, name)?.or(by_path) {
        Some(of) => Ok(of),
        None => {
            let known: Vec<String> = row.fields()?.into_iter().map(|(name, _)| name).collect();
            bail!("there is no column \"{name}\"; name one of {}", known.join(", "))
        }
    }
}
