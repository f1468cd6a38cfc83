//! `lindel_advise`: a macro that runs the query which a scalar function writes for it.

use std::path::Path;

use super::query::Steps;
use super::request::{Request, names_of};
use super::source::{part_sql, source_argument, source_sql, union_by_name};
use crate::advice::COPY_PAGE_BYTES;
use crate::bail;
use crate::dataset::{ParquetFiles, Part, Source};
use crate::host::{Bind, Factory, Plan, Registry, Result, Signature, TypeId};
use crate::layout::{DEFAULT_GROUP_ROWS, Levels};
use crate::sql::filters::constant_filter_texts;
use crate::sql::names::quote_literal;

const NAME: &str = "lindel_advise";
const EXAMPLE: &str = "FROM lindel_advise('cities', ['population > 1000000', 'lon BETWEEN 5 AND 6 AND lat BETWEEN 50 AND 51'])";

pub fn register(registry: &Registry) -> Result<()> {
    let query = internal("__lindel_advise", "the query that it runs");
    registry.scalar(
        query
            .untyped(&["source", "filters", "row_group_size"])
            .returns(TypeId::Varchar),
        plan_query,
    )?;
    let description = "Estimates the shares of rows and of row groups that some filters read: as the source lies now, \
        after the best plain ORDER BY, and after lindel_write has learnt from them. Gives the statement for each. It \
        takes sources and row_group_size as lindel_write does, writes nothing, and never runs a filter.";
    let advise = Signature::new(NAME, description, EXAMPLE).untyped(&["source", "filters"]);
    registry.table_macro(
        advise.nullable("row_group_size"),
        "FROM query(__lindel_advise(source, filters, row_group_size))",
    )
}

/// The signature of a function that only the query of `lindel_advise` calls.
pub fn internal(name: &str, job: &str) -> Signature {
    Signature::new(name, format!("Internal to {NAME}: {job}."), EXAMPLE)
}

/// An argument that is NULL, or the rows of a group.
pub fn group_rows_argument(bind: &Bind, index: usize) -> Result<Option<usize>> {
    if bind.constant(index)?.is_null() {
        return Ok(None);
    }
    Ok(Some(Levels::of_copy(bind.integer(index)?)?.group_rows()))
}

/// What a filter can skip of a source as it lies.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// Its footers tell.
    Parquet,
    /// CSV and JSON are read whole.
    Text,
    /// A table or a view, which is taken to lie in DuckDB's own row groups.
    Table,
}

fn plan_query(bind: &Bind) -> Result<Plan> {
    let source = source_argument(bind, 0)?;
    let texts = constant_filter_texts(bind, 1)?;
    if bind.constant(1)?.is_null() || texts.is_empty() {
        bail!("there are no filters; pass conditions or queries, such as ['shop = 7']");
    }
    let request = Request::bind(bind, NAME, Some(names_of(&source)), [None, Some(1)], None)?;
    let group_rows = group_rows_argument(bind, 2)?;
    let steps = Steps::new(
        source_sql(bind.factory, &source)?,
        &request,
        DEFAULT_GROUP_ROWS.into(),
    );

    let names = if let [name] = &source.names[..] {
        quote_literal(name)
    } else {
        list_literal(&source.names)
    };
    let (filters, stem, storage) = (
        list_literal(&texts),
        target_stem(&source),
        storage_of(&source),
    );
    let current = match storage {
        Storage::Parquet => format!(
            "(SELECT {{rows: avg(rows_read / nullif(rows, 0)), groups: avg(row_groups_read / nullif(row_groups, 0))}} \
             FROM lindel_overlap({names}, {filters}))"
        ),
        Storage::Text => "{rows: 1.0, groups: 1.0}".into(),
        Storage::Table => "tried.as_it_lies".into(),
    };
    // The encodings of PARQUET_VERSION V2 would make the pages smaller, but several readers misread those of DuckDB.
    let page_options = format!("WRITE_PAGE_INDEX true, DATA_PAGE_SIZE_LIMIT {COPY_PAGE_BYTES}");
    let size = group_rows
        .map(|rows| format!(", row_group_size = {rows}"))
        .unwrap_or_default();
    let [sorted, clustered] =
        ["sorted", "clustered"].map(|how| quote_literal(&format!("{stem}_{how}.parquet")));
    let write = format!("PRAGMA lindel_write({names}, {clustered}{size}, filters = {filters})");
    let query = format!(
        include_str!("advise.sql"),
        request = steps.request,
        source = steps.source,
        checked_source = steps.checked_source(),
        columns = steps.columns(),
        row_group_size = group_rows.map_or("NULL".into(), |rows| rows.to_string()),
        // Numbering the rows takes them through one thread.
        row_number = if storage == Storage::Table {
            "row_number() OVER ()"
        } else {
            "0"
        },
        present_group_rows = if storage == Storage::Table {
            DEFAULT_GROUP_ROWS.to_string()
        } else {
            "NULL".into()
        },
        current = current,
        before_order_by = quote_literal(&format!(
            "COPY (FROM {} ORDER BY ",
            shown_sql(bind.factory, &source)?
        )),
        before_size = quote_literal(&format!(") TO {sorted} (ROW_GROUP_SIZE ")),
        after_size = quote_literal(&format!(", {page_options})")),
        write = quote_literal(&write),
    );
    Plan::constant_text(bind.factory, query)
}

fn storage_of(source: &Source) -> Storage {
    match source.parts.iter().all(|part| part.parquet().is_some()) {
        true => Storage::Parquet,
        false if source.is_files() => Storage::Text,
        false => Storage::Table,
    }
}

/// The source in a statement for the user to read. A folder goes by its name, and not by the list of its files.
fn shown_sql(factory: Factory, source: &Source) -> Result<String> {
    let shown = |(part, name): (&Part, &String)| match part {
        Part::Parquet(ParquetFiles { pattern: None, .. }) => {
            Ok(quote_literal(&format!("{}/", name.trim_end_matches('/'))))
        }
        _ => part_sql(factory, part),
    };
    Ok(union_by_name(
        source
            .parts
            .iter()
            .zip(&source.names)
            .map(shown)
            .collect::<Result<_>>()?,
    ))
}

/// How the names of the files to write start: as the source's does, up to any wildcard or ending.
fn target_stem(source: &Source) -> String {
    let fixed = source.names[0]
        .split(['*', '?', '['])
        .next()
        .unwrap_or_default();
    let stem = if source.is_files() {
        Path::new(fixed).file_stem()
    } else {
        Some(fixed.as_ref())
    };
    let stem = stem
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|letter: char| !letter.is_alphanumeric(), "_");
    Some(stem.trim_matches('_'))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("data")
        .into()
}

fn list_literal(texts: &[String]) -> String {
    format!(
        "[{}]",
        texts
            .iter()
            .map(|text| quote_literal(text))
            .collect::<Vec<_>>()
            .join(", ")
    )
}
