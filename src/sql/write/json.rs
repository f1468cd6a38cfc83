//! Passes structured data between SQL and Rust without DuckDB's JSON extension, which some clients lack.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::host::{Bind, Plan, Result, Type, TypeId, Value};

/// Reads a value made of structs, lists, integers and text.
pub fn decode<T: DeserializeOwned>(value: &Value, logical_type: &Type) -> Result<T> {
    Ok(serde_json::from_value(to_json(value, logical_type)?)?)
}

fn to_json(value: &Value, logical_type: &Type) -> Result<Json> {
    Ok(match logical_type.id() {
        _ if value.is_null() => Json::Null,
        TypeId::Struct => {
            let field = |((name, logical_type), value)| Ok((name, to_json(&value, &logical_type)?));
            Json::Object(
                logical_type
                    .fields()?
                    .into_iter()
                    .zip(value.children()?)
                    .map(field)
                    .collect::<Result<_>>()?,
            )
        }
        TypeId::List => {
            let element = logical_type.element()?;
            value
                .children()?
                .iter()
                .map(|value| to_json(value, &element))
                .collect::<Result<_>>()?
        }
        id if id.is_integer() => i64::try_from(value.integer()?)?.into(),
        _ => value.to_string().into(),
    })
}

/// The plan of a call whose result is known at bind: a struct of these texts.
pub fn constant_texts<const N: usize>(
    bind: &Bind,
    fields: [(&'static str, String); N],
) -> Result<Plan> {
    let result = bind
        .factory
        .record(&fields.each_ref().map(|&(name, _)| (name, TypeId::Varchar)))?;
    Ok(Plan::new(result, move |batch, output| {
        for (mut field, (_, text)) in output.fields::<N>()?.into_iter().zip(&fields) {
            (0..batch.len()).try_for_each(|row| field.set_bytes(row, text.as_bytes()))?;
        }
        Ok(())
    }))
}
