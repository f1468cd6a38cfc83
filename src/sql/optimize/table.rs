//! `lindel_optimize` on a native table.
//!
//! The rows are copied aside, deleted, and inserted in their new order. The table itself stays, and with it its
//! constraints, defaults, indexes and comments, and the views on it.

use super::call::{COLUMNS, FILTERS, MAX_BYTES, PARTITIONS, SIZES, TARGET};
use super::internal;
use super::job;
use super::pragma::NAME;
use crate::bail;
use crate::filters::Names;
use crate::host::{Bind, Plan, Registry, Result, Type, TypeId};
use crate::layout::DEFAULT_GROUP_ROWS;
use crate::pruning::unquoted_steps;
use crate::sql::layout::query::Steps;
use crate::sql::layout::request::Request;
use crate::sql::layout::source::table_sql;
use crate::sql::names::{quote_identifier, quote_literal};
use crate::sql::write::{constant_texts, decode};

/// A table's statistics keep this much of a string.
const PREFIX_BYTES: usize = 12;
/// A SELECT without FROM would keep DuckDB from showing the progress of the whole statement.
const SELECT_LAYOUT: &str = "SELECT getvariable('__lindel_layout') FROM range(1)";
const COPY: &str = "temp.main.__lindel_rows";

/// What the catalog says of the table.
#[derive(serde::Deserialize)]
struct Facts {
    generated: Vec<String>,
    group_rows: u32,
}

pub fn register(registry: &Registry) -> Result<()> {
    let queries = internal("__lindel_table", "the queries for a table")
        .untyped(&["request", "table", "facts", "row"]);
    registry.scalar(queries, |bind| {
        plan_queries(bind).map_err(|error| error.in_caller(NAME))
    })?;
    let prefix = internal(
        "__lindel_prefix",
        "as much of a string as a table's statistics keep",
    );
    registry.scalar(
        prefix
            .required("text", TypeId::Varchar)
            .returns(TypeId::Varchar),
        |bind| {
            Ok(Plan::new(
                bind.factory.plain(TypeId::Varchar)?,
                |batch, mut output| {
                    let texts = batch.arg(0)?;
                    batch.live_rows().try_for_each(|row| {
                        output.set_bytes(row, prefix_of(texts.bytes(row).unwrap_or_default()))
                    })
                },
            ))
        },
    )
}

/// The statements for the table of this name.
pub fn expand(bind: &Bind, name: &str) -> Result<Vec<String>> {
    let steps =
        unquoted_steps(name).unwrap_or_else(|| name.split('.').map(str::to_owned).collect());
    let Some(place) = place_condition(&steps) else {
        bail!("there is no table or folder of Parquet files named \"{name}\"");
    };
    let table = table_sql(&steps);
    let literal = quote_literal(&table);
    let (caller, shown) = (
        quote_literal(&format!("{NAME}: ")),
        quote_literal(&format!("\"{name}\"")),
    );
    let facts = format!(
        include_str!("table.sql"),
        table = quote_literal(&steps[steps.len() - 1]),
        place = place,
        is_bare = steps.len() == 1,
        caller = caller,
        shown = shown,
        default_group_rows = DEFAULT_GROUP_ROWS,
    );
    let mut statements = vec![format!("SET VARIABLE __lindel_table = ({facts})")];
    // Only the catalog can say whether the name is wrong, and that is the more likely mistake.
    let request = match bind_request(bind, name) {
        Ok(request) => quote_literal(&request.to_json()),
        Err(error) => {
            statements.push("RESET VARIABLE __lindel_table".into());
            statements.push(format!(
                "SELECT error({caller} || {})",
                quote_literal(&error.to_string())
            ));
            return Ok(statements);
        }
    };
    // An update that was committed after our transaction began, but before the ALTER, would still be dropped.
    let refuse_updates = format!(
        include_str!("updates.sql"),
        caller = caller,
        shown = shown,
        table = literal
    );
    statements.push(refuse_updates.clone());
    // In a read-only database this fails, while the search path is still the user's.
    statements.push(format!("DELETE FROM {table} WHERE false"));
    statements.extend(exclude_updates(&steps[steps.len() - 1]));
    statements.extend([
        format!("SET VARIABLE __lindel_row = (SELECT struct_pack(*COLUMNS(*)) FROM {table} LIMIT 0)"),
        format!(
            "SET VARIABLE __lindel_queries = \
             __lindel_table({request}, {literal}, getvariable('__lindel_table'), getvariable('__lindel_row'))"
        ),
        "SET VARIABLE __lindel_layout = (FROM query(getvariable('__lindel_queries').layout))".into(),
        format!("CREATE OR REPLACE TEMP TABLE {COPY} AS FROM query(getvariable('__lindel_queries').stored)"),
        format!("DELETE FROM {table}"),
        format!("INSERT INTO {table} FROM query(getvariable('__lindel_queries').sorted)"),
        format!("DROP TABLE {COPY}"),
        refuse_updates,
    ]);
    statements.extend(
        ["table", "queries", "row", "layout", "done"]
            .map(|name| format!("RESET VARIABLE __lindel_{name}")),
    );
    let outcome = format!(
        "{{rows_written: count(*), unreadable: [], skipped: []}}::STRUCT({})",
        job::COLUMNS
    );
    statements.push(format!(
        "SELECT outcome.* FROM (SELECT {outcome} AS outcome FROM {table})"
    ));
    Ok(statements)
}

/// DuckDB sees no conflict between our deleting a row and another transaction's updating it, and drops the update. But it
/// does see one with an ALTER. A table with an index cannot be altered, and a pragma's statements cannot branch, so the
/// search path decides whether these find the table.
fn exclude_updates(table: &str) -> [String; 4] {
    let table = quote_identifier(table);
    [
        "SET search_path = coalesce(getvariable('__lindel_table').path_to_alter, 'system.main')"
            .into(),
        format!("ALTER TABLE IF EXISTS {table} ADD COLUMN __lindel_lock BOOLEAN"),
        format!("ALTER TABLE IF EXISTS {table} DROP COLUMN __lindel_lock"),
        "SET search_path = getvariable('__lindel_table').search_path".into(),
    ]
}

fn bind_request(bind: &Bind, name: &str) -> Result<Request> {
    for index in (SIZES..=MAX_BYTES).chain([PARTITIONS]) {
        if !bind.constant(index)?.is_null() {
            bail!(
                "{} is for folders, and the {} \"{name}\" is a table, which is rewritten whole and has the row groups of \
                 its database; leave it out",
                bind.name(index)?,
                bind.name(TARGET)?
            );
        }
    }
    Request::bind(
        bind,
        NAME,
        Some(Names::Tables(vec![name.into()])),
        [Some(COLUMNS), Some(FILTERS)],
        None,
    )
}

/// Where a table with this qualified name may be, as a condition on `duckdb_tables()`.
fn place_condition(steps: &[String]) -> Option<String> {
    let is =
        |column: &str, step: &str| format!("lower({column}_name) = lower({})", quote_literal(step));
    let is_searched = "in_search_path(database_name, schema_name)";
    Some(match steps {
        _ if steps.contains(&String::new()) => return None,
        [_] => is_searched.into(),
        [above, _] => format!(
            "{} AND (database_name = current_database() OR {is_searched}) OR {} AND (schema_name = 'main' OR {is_searched})",
            is("schema", above),
            is("database", above)
        ),
        [database, schema, _] => {
            format!("{} AND {}", is("database", database), is("schema", schema))
        }
        _ => return None,
    })
}

fn plan_queries(bind: &Bind) -> Result<Plan> {
    let (request, table) = (
        Request::of_argument(bind, 0)?,
        bind.constant(1)?.to_string(),
    );
    let Facts {
        generated,
        group_rows,
    } = decode(&bind.constant(2)?, &bind.types[2])?;
    let (workload, _) = request.resolve(bind.factory, &bind.types[3])?;
    let mut columns = bind.types[3].fields()?;
    columns.retain(|(name, _)| !generated.contains(name));
    let stored = columns
        .iter()
        .map(|(name, _)| quote_identifier(name))
        .collect::<Vec<_>>()
        .join(", ");
    if let Some(axis) = workload
        .axes
        .iter()
        .find(|axis| generated.contains(&axis.path[0]))
    {
        bail!(
            "the column \"{}\" is generated, and so has no statistics; name the columns that it is made of",
            axis.path[0]
        );
    }

    // The planner sees what statistics will show. The rows themselves pass by it in a struct, whose name is too
    // long to be a column's.
    let longest_name = columns
        .iter()
        .map(|(name, _)| name.len())
        .max()
        .unwrap_or(0);
    let whole = format!("__lindel_whole{}", "_".repeat(longest_name));
    let as_planned = |(name, logical_type): &(String, Type)| {
        let column = quote_identifier(name);
        Ok(format!(
            "{} AS {column}, ",
            with_prefixes(&column, logical_type)?.unwrap_or(column.clone())
        ))
    };
    let planned = columns.iter().map(as_planned).collect::<Result<String>>()?;
    let source =
        |rows: &str| format!("(SELECT {planned}struct_pack({stored}) AS {whole} FROM {rows})");
    let steps = Steps::new(source(&table), &request, group_rows.into());
    let sort_key = steps.sort_key(SELECT_LAYOUT);
    let sorted = format!(
        "SELECT {whole}.* FROM (FROM {} ORDER BY {sort_key} ASC)",
        source(COPY)
    );
    constant_texts(
        bind,
        [
            ("layout", steps.layout()),
            ("stored", format!("SELECT {stored} FROM {table}")),
            ("sorted", sorted),
        ],
    )
}

/// SQL for a value with each string in it cut short; `None` if it holds no string that has statistics.
fn with_prefixes(value: &str, logical_type: &Type) -> Result<Option<String>> {
    Ok(match logical_type.id() {
        TypeId::Varchar => Some(format!("__lindel_prefix({value})")),
        TypeId::Struct => {
            let mut changes = String::new();
            for (name, field) in logical_type
                .fields()?
                .into_iter()
                .filter(|(name, _)| !name.is_empty())
            {
                let name = quote_identifier(&name);
                changes.extend(
                    with_prefixes(&format!("({value}).{name}"), &field)?
                        .map(|cut| format!(", {name} := {cut}")),
                );
            }
            (!changes.is_empty()).then(|| format!("struct_update({value}{changes})"))
        }
        _ => None,
    })
}

/// The first bytes of UTF-8, and the rest of the character that they end in.
fn prefix_of(text: &[u8]) -> &[u8] {
    let continues = |&byte: &u8| byte & 0xc0 == 0x80;
    let rest = text
        .iter()
        .skip(PREFIX_BYTES)
        .take_while(|byte| continues(byte))
        .count();
    &text[..text.len().min(PREFIX_BYTES + rest)]
}
