//! What a report is on: a table, or Parquet files.

use serde::{Deserialize, Serialize};

use crate::bail;
use crate::host::{Bind, Plan, Result};
use crate::sql::layout::source::{Source, name_list, reader_for};
use crate::sql::names::quote_literal;
use crate::sql::statistics::{files_query, table_query};

/// The argument `path`. It travels as JSON from the function that writes the query to the report.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// As the user wrote them.
    pub names: Vec<String>,
    pub is_table: bool,
}

/// Writes the query for the statistics, given the report's name, its `path`, and whether it needs pages.
pub fn plan_query(bind: &Bind) -> Result<Plan> {
    let caller = bind.constant(0)?.to_string();
    let query = query(bind, &caller).map_err(|error| error.in_caller(&caller))?;
    Plan::constant_text(bind.factory, query)
}

fn query(bind: &Bind, caller: &str) -> Result<String> {
    let names = name_list(
        bind,
        1,
        "'trips.parquet', 'trips/*.parquet' or the table 'trips'",
    )?;
    refuse_what_has_no_statistics(bind, &names)?;
    let (mut table, mut check) = (None, String::new());
    if let [name] = &names[..]
        && !is_plainly_a_path(name)
        && !bind.factory.is_file(name).unwrap_or(false)
    {
        // Where files may not be listed, the name is a table's.
        let has_files = |pattern| {
            bind.factory
                .glob(&format!("{name}/{pattern}"))
                .is_ok_and(|files| !files.is_empty())
        };
        if has_files("*.parquet") || has_files("**/*.parquet") {
            check = refusal_if_also_a_table(caller, name);
        } else {
            table = Some(Source::resolve(bind, 1)?.sql).filter(|sql| sql.starts_with('"'));
        }
    }
    let files = format!(
        "[{}]",
        names
            .iter()
            .map(|name| quote_literal(name))
            .collect::<Vec<_>>()
            .join(", ")
    );
    let statistics = match &table {
        Some(table) => table_query(table, &names[0]),
        None => files_query(&files, bind.constant(2)?.boolean()?),
    };
    let origin = quote_literal(&serde_json::to_string(&Origin {
        names,
        is_table: table.is_some(),
    })?);
    Ok(format!(
        "SELECT *, {origin} AS __lindel_origin FROM ({statistics}) {check}"
    ))
}

/// Gives the cure for the likely wrong guesses, about which DuckDB would only say that a file is missing or damaged.
fn refuse_what_has_no_statistics(bind: &Bind, names: &[String]) -> Result<()> {
    for name in names
        .iter()
        .filter(|name| !name.to_lowercase().ends_with(".parquet"))
    {
        let start = name.trim_start_matches(['(', ' ', '\n']).to_lowercase();
        let is_query = ["select ", "from ", "with ", "read_parquet("]
            .iter()
            .any(|word| start.starts_with(word));
        let has_match = |pattern: &str| {
            bind.factory
                .glob(pattern)
                .map_or(true, |files| !files.is_empty())
        };
        if reader_for(name).is_some() && has_match(name) {
            bail!(
                "\"{name}\" is not Parquet, and so has no statistics; convert it with PRAGMA lindel_write"
            );
        } else if is_query && start.contains(['*', '\'', '(', ',']) && !has_match(name) {
            bail!(
                "path is the query \"{name}\", which has no statistics; name the table or the files that it reads"
            );
        } else if names.len() > 1
            && !is_plainly_a_path(name)
            && !has_match(name)
            && !has_match(&format!("{name}/**"))
        {
            bail!(
                "there is no file \"{name}\"; a list holds only paths, so report on one table at a time"
            );
        }
    }
    Ok(())
}

/// Such a name needs no look at the file system, which is slow on an object store.
pub fn is_plainly_a_path(name: &str) -> bool {
    let is_quoted = name.starts_with('"') || name.contains(".\"");
    !is_quoted && (name.contains(['/', '\\']) || name.to_lowercase().ends_with(".parquet"))
}

/// A WHERE clause. Only the running query can tell whether a table has the name of a folder.
pub fn refusal_if_also_a_table(caller: &str, name: &str) -> String {
    let message = format!(
        "{caller}: \"{name}\" is both a table and a folder; write '{name}/' for the folder, or 'main.{name}' for the table"
    );
    format!(
        include_str!("both.sql"),
        name = quote_literal(name),
        message = quote_literal(&message)
    )
}
