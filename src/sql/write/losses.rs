//! Refuses the values that COPY would round without a word.

use super::Job;
use super::geometry::Edits;
use crate::bail;
use crate::host::{Result, Type, TypeId};
use crate::sql::names::{quote_identifier, quote_literal};

/// Refuses a column whose type Parquet would round. Where only some values are, the refusal waits for one of those.
pub fn guard_values(job: &Job, name: &str, logical_type: &Type, edits: &mut Edits) -> Result<()> {
    if holds_128_bit_integer(logical_type)? {
        bail!(
            "the column \"{name}\" is {logical_type}, and Parquet would round such integers to DOUBLE; cast it in a \
             view, to DECIMAL(38, 0) or VARCHAR, or a key to UUID"
        );
    }
    let is_false = |flag: &String| ["false", "f", "no", "n", "0"].contains(&&*flag.to_lowercase());
    let as_int96 = job
        .settings
        .options
        .get("write_timestamp_as_int96")
        .is_some_and(|flag| !is_false(flag));
    let caller = &job.ticket.caller;
    let column = quote_identifier(name);
    if let Some((is_rounded, loss)) = rounding(&column, logical_type, as_int96)? {
        let start = quote_literal(&format!("{caller}: the column \"{name}\" holds "));
        let end = format!("', and Parquet {loss}; cast it in a view, to VARCHAR for one'");
        let refusal = format!("error({start} || left({column}::VARCHAR, 300) || {end})");
        // CASE takes no fixed-size array, but a list of one.
        edits.replaced.push((
            format!("(CASE WHEN {is_rounded} THEN {refusal} ELSE [{column}] END)[1]"),
            name.into(),
        ));
    }
    Ok(())
}

fn holds_128_bit_integer(logical_type: &Type) -> Result<bool> {
    if matches!(logical_type.id(), TypeId::HugeInt | TypeId::UHugeInt) {
        return Ok(true);
    }
    logical_type
        .inner_types()?
        .iter()
        .try_fold(false, |holds, inner| {
            Ok(holds || holds_128_bit_integer(inner)?)
        })
}

/// SQL for whether some part of a value would be rounded, and what is lost; `None` if no value of the type would.
fn rounding(
    value: &str,
    logical_type: &Type,
    as_int96: bool,
) -> Result<Option<(String, &'static str)>> {
    let inner_types = logical_type.inner_types()?;
    if inner_types.is_empty() {
        return Ok(match &*logical_type.to_string() {
            "INTERVAL" => Some((
                format!("microsecond({value}) % 1000 <> 0"),
                "keeps intervals only to the millisecond",
            )),
            "TIME WITH TIME ZONE" => Some((
                format!("timezone({value}) <> 0"),
                "drops the offsets of times",
            )),
            "TIMESTAMP_NS" if as_int96 => Some((
                format!("nanosecond({value}) % 1000 <> 0"),
                "drops the nanoseconds unless write_timestamp_as_int96 is false",
            )),
            _ => None,
        });
    }
    let mut found: Option<(String, &str)> = None;
    for (list, inner) in members(value, logical_type)?.iter().zip(&inner_types) {
        let Some((test, loss)) = rounding("__lindel_member", inner, as_int96)? else {
            continue;
        };
        let test = format!("list_bool_or(list_transform({list}, lambda __lindel_member: {test}))");
        found = Some(match found {
            Some((earlier, loss)) => (format!("{earlier} OR {test}"), loss),
            None => (test, loss),
        });
    }
    Ok(found)
}

/// For each of a nested value's inner types, SQL for a list of its members of that type.
fn members(value: &str, logical_type: &Type) -> Result<Vec<String>> {
    let spelling = logical_type.to_string();
    Ok(match logical_type.id() {
        TypeId::List | TypeId::Array => vec![value.into()],
        _ if spelling.starts_with("MAP(") => {
            vec![format!("map_keys({value})"), format!("map_values({value})")]
        }
        _ if spelling.starts_with("UNION(") => {
            let member = |(name, _): &(String, Type)| {
                format!("[union_extract({value}, {})]", quote_literal(name))
            };
            logical_type.fields()?.iter().map(member).collect()
        }
        _ => (1..=logical_type.member_count()?)
            .map(|place| format!("[struct_extract_at({value}, {place})]"))
            .collect(),
    })
}
