//! What a report is on: a table, or Parquet files.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bail;
use crate::dataset::{Part, Source, folder_files, is_plainly_a_path, read_footers};
use crate::host::{Bind, Factory, Plan, Result};
use crate::parquet_io::{FileSystem, Footer};
use crate::sql::filters::threads;
use crate::sql::layout::source::{name_list, table_sql};
use crate::sql::names::quote_literal;
use crate::sql::statistics::table_query;

/// The argument `path`. It travels as JSON from the function that writes the query to the report.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// As the user wrote them.
    pub names: Vec<String>,
    pub is_table: bool,
}

impl Origin {
    /// The footers of its files, in the order of their paths. A file that is named twice is there twice.
    pub fn footers(&self, factory: Factory) -> Result<Vec<Arc<Footer>>> {
        let source = Source::resolve(&factory, self.names.clone(), None)?;
        let mut paths = Vec::new();
        for (name, part) in self.names.iter().zip(&source.parts) {
            match part {
                Part::Parquet(found) | Part::TableOrFolder(_, found) => {
                    paths.extend(found.files.iter().map(|file| &*file.path))
                }
                Part::Table(_) | Part::Other(_) => refuse(factory, name, part)?,
            }
        }
        paths.sort_unstable();
        read_footers(&factory, &paths, threads(factory)?)
    }
}

/// Writes the query for the origin and a table's statistics, given the report's name and its `path`.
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
    names
        .iter()
        .try_for_each(|name| refuse_query(bind.factory, name))?;
    let mut table = None;
    let mut check = String::new();
    // Files are listed only when the report runs.
    if let [name] = &names[..]
        && !is_plainly_a_path(name)
    {
        match &Source::resolve(&bind.factory, names.clone(), None)?.parts[0] {
            Part::Table(steps) if folder_files(&bind.factory, name).is_ok() => {
                table = Some(table_query(&table_sql(steps), name))
            }
            Part::Table(_) | Part::TableOrFolder(..) => {
                check = refusal_if_also_a_table(caller, name)
            }
            Part::Parquet(_) | Part::Other(_) => {}
        }
    }
    let origin = quote_literal(&serde_json::to_string(&Origin {
        names,
        is_table: table.is_some(),
    })?);
    let digest = table
        .as_deref()
        .unwrap_or("SELECT ''::BLOB AS __lindel_digest");
    Ok(format!(
        "SELECT *, {origin} AS __lindel_origin FROM ({digest}) {check}"
    ))
}

/// The cure that other functions give for a query is a view, which has no statistics either.
fn refuse_query(factory: Factory, name: &str) -> Result<()> {
    let start = name.trim_start_matches(['(', ' ', '\n']).to_lowercase();
    let is_query = ["select ", "from ", "with ", "read_parquet("]
        .iter()
        .any(|word| start.starts_with(word));
    let is_no_file = || FileSystem::glob(&factory, name).is_ok_and(|files| files.is_empty());
    if is_query
        && start.contains(['*', '\'', '(', ','])
        && !start.ends_with(".parquet")
        && is_no_file()
    {
        bail!(
            "path is the query \"{name}\", which has no statistics; name the table or the files that it reads"
        );
    }
    Ok(())
}

/// Says why a name stands for no Parquet files.
fn refuse(factory: Factory, name: &str, part: &Part) -> Result<()> {
    // These two fail on a folder that is refused, and where files may not be touched.
    folder_files(&factory, name)?;
    let has_match = !FileSystem::glob(&factory, name)?.is_empty();
    match part {
        Part::Other(_) if has_match => bail!(
            "\"{name}\" is not Parquet, and so has no statistics; convert it with PRAGMA lindel_write"
        ),
        Part::Table(_) if !is_plainly_a_path(name) => {
            bail!(
                "there is no file \"{name}\"; a list holds only paths, so report on one table at a time"
            )
        }
        _ => bail!("no Parquet file matches \"{name}\"; name a file, a glob, a folder or a table"),
    }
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
