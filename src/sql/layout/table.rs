//! `lindel_cluster`: a macro that runs the query which a scalar function writes for it.

use super::axes::check_column_count;
use super::columns::{plan_look_up, value};
use crate::bail;
use crate::cluster::GroupSize;
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::sql::names::{quote_identifier, quote_literal};

pub const EXAMPLE: &str = "FROM lindel_cluster('cities', ['lon', 'lat', 'population'], row_group_size := 8192)";
/// DuckDB's own default, for tables and for Parquet.
const DEFAULT_GROUP_ROWS: i32 = 122_880;

pub fn register(registry: &Registry) -> Result<()> {
    let query = Signature::new("__lindel_cluster", "Internal to lindel_cluster: the query that it runs.", EXAMPLE);
    registry.scalar(query.untyped(&["source", "columns", "row_group_size"]).returns(TypeId::Varchar), plan_query)?;
    let check = Signature::new("__lindel_cluster", "Internal to lindel_cluster: looks a column up.", EXAMPLE);
    registry.scalar(check.untyped(&["row", "name"]), plan_look_up)?;
    let description = format!(
        "All rows of a table, view, file or glob, in the order that lets filters on a list of 1 to 8 of its columns \
         skip the most row groups. row_group_size is {DEFAULT_GROUP_ROWS} unless given, and rounds as in COPY."
    );
    let cluster = Signature::new("lindel_cluster", description, EXAMPLE).untyped(&["source", "columns"]);
    registry.table_macro(
        cluster.optional("row_group_size", TypeId::Any, DEFAULT_GROUP_ROWS),
        "FROM query(__lindel_cluster(source, columns, row_group_size))",
    )
}

fn plan_query(bind: &Bind) -> Result<Plan> {
    let sources: Vec<String> =
        names(bind, 0, "'trips' or 'trips/*.parquet'")?.iter().map(|name| source(name)).collect();
    let columns = names(bind, 1, "['pickup_time', 'fare']")?;
    check_column_count(columns.len())?;
    let row_group_size = bind.integer(2)?;
    let query = format!(
        include_str!("cluster.sql"),
        // The flag matches the columns of several sources by name.
        source = format_args!("query_table([{}], true)", sources.join(", ")),
        columns = columns.iter().map(|name| value(name)).collect::<Vec<_>>().join(", "),
        row_group_size = row_group_size,
        stretch_rows = GroupSize::new(row_group_size)?.stretch_rows()
    );
    Ok(Plan::new(bind.factory.plain(TypeId::Varchar)?, move |batch, mut output| {
        (0..batch.len()).try_for_each(|row| output.set_bytes(row, query.as_bytes()))
    }))
}

/// An argument that is a name or a list of them.
fn names(bind: &Bind, index: usize, example: &str) -> Result<Vec<String>> {
    let (argument, of) = (bind.constant(index)?, &bind.types[index]);
    let shown = argument.to_string();
    let (values, of) = match of.id() {
        TypeId::List | TypeId::Array => (argument.children()?, of.element()?),
        _ => (vec![argument], of.clone()),
    };
    let names: Vec<String> = values.iter().filter(|value| !value.is_null()).map(ToString::to_string).collect();
    if of.id() != TypeId::Varchar || names.len() < values.len().max(1) || names.iter().any(String::is_empty) {
        bail!("{} is {shown:?}; pass names, such as {example}", bind.name(index)?);
    }
    Ok(names)
}

/// `query_table` takes paths, and names with or without their quotes, except for a bare name that holds a quote.
fn source(name: &str) -> String {
    let is_bare = !name.starts_with('"') && !name.contains(".\"") && !name.contains(['/', '\\']);
    if is_bare && name.contains('"') {
        quote_literal(&name.split('.').map(quote_identifier).collect::<Vec<_>>().join("."))
    } else {
        quote_literal(name)
    }
}
