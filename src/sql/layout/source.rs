//! A [`Source`] in SQL: from an argument, and as a table expression.

use crate::bail;
use crate::dataset::{ParquetFiles, Part, Source, escaped, folder_files, read_footers, reader_for};
use crate::host::{Bind, Factory, Registry, Result, TypeId};
use crate::sql::filters::threads;
use crate::sql::names::{quote_identifier, quote_literal};

pub fn register(registry: &Registry) -> Result<()> {
    // Only DuckDB knows whether a bare name is a table, which has to win over a folder of that name.
    registry.replacement_scan(|factory, name| {
        let files = folder_files(&factory, name).transpose()?;
        Some(match files.and_then(|files| parquet_sql(factory, &files)) {
            Ok(scan) => format!("FROM {scan}"),
            // This fails as it is bound. An error in a column would never be raised by count(*).
            Err(error) => format!(
                "FROM query(error({}))",
                quote_literal(&format!("lindel: {error}"))
            ),
        })
    })
}

/// The source that an argument names.
pub fn source_argument(bind: &Bind, argument: usize) -> Result<Source> {
    let names = name_list(bind, argument, "'trips' or 'trips/*.parquet'")?;
    Source::resolve(&bind.factory, names, None)
}

/// An argument that is a name or a list of them.
pub fn name_list(bind: &Bind, argument: usize, example: &str) -> Result<Vec<String>> {
    let (value, logical_type) = (bind.constant(argument)?, &bind.types[argument]);
    let shown = value.to_string();
    let (values, logical_type) = match logical_type.id() {
        TypeId::List | TypeId::Array => (value.children()?, logical_type.element()?),
        _ => (vec![value], logical_type.clone()),
    };
    let names: Vec<String> = values
        .iter()
        .filter(|value| !value.is_null())
        .map(ToString::to_string)
        .collect();
    if logical_type.id() != TypeId::Varchar
        || names.len() < values.len().max(1)
        || names.iter().any(String::is_empty)
    {
        bail!(
            "{} is {shown:?}; pass names, such as {example}",
            bind.name(argument)?
        );
    }
    Ok(names)
}

/// A SQL table expression for all rows of a source.
pub fn source_sql(factory: Factory, source: &Source) -> Result<String> {
    let parts = source.parts.iter().map(|part| part_sql(factory, part));
    Ok(union_by_name(parts.collect::<Result<_>>()?))
}

/// A SQL table expression for one part of a source.
pub fn part_sql(factory: Factory, part: &Part) -> Result<String> {
    match part {
        // If no table has the name, DuckDB asks the replacement scan for the folder.
        Part::Table(steps) | Part::TableOrFolder(steps, _) => Ok(table_sql(steps)),
        Part::Parquet(files) => parquet_sql(factory, files),
        Part::Other(paths) => Ok(other_sql(factory, paths)),
    }
}

/// The name of a table, view or CTE as SQL.
pub fn table_sql(steps: &[String]) -> String {
    let quoted: Vec<String> = steps.iter().map(|step| quote_identifier(step)).collect();
    quoted.join(".")
}

/// The rows of all these table expressions, with their columns matched by name.
pub fn union_by_name(mut expressions: Vec<String>) -> String {
    if expressions.len() == 1 {
        return expressions.remove(0);
    }
    format!("(FROM {})", expressions.join(" UNION ALL BY NAME FROM "))
}

/// DuckDB makes a column of every `key=value` in a path, even in place of a stored one. Only those below a folder
/// belong to its rows.
fn parquet_sql(factory: Factory, found: &ParquetFiles) -> Result<String> {
    found.check_partitions()?;
    let paths: Vec<&str> = found.files.iter().map(|file| &*file.path).collect();
    let files = match &found.pattern {
        Some(pattern) if paths == [pattern] && pattern.ends_with(".parquet") => {
            return Ok(quote_literal(pattern));
        }
        Some(pattern) => quote_literal(pattern),
        None => path_list(&paths),
    };
    let read = |options: &str| format!("read_parquet({files}, union_by_name := true{options})");
    let above = found.files[0].keys_above();
    let own = found.files[0].partition();
    if above.is_empty() {
        return Ok(read(""));
    } else if own.is_empty() {
        return Ok(read(", hive_partitioning := false"));
    }
    for footer in read_footers(&factory, &paths, threads(factory)?)? {
        let is_taken = |key: &&&str| {
            footer.schema.position(key).is_some()
                || own.iter().any(|pair| pair.0.eq_ignore_ascii_case(key))
        };
        if let Some(key) = above.iter().find(is_taken) {
            bail!(
                "DuckDB would take the column \"{key}\" of \"{}\" from the folder \"{key}=\" above the source; \
                 reach the source by a path without that folder, such as a link",
                footer.path
            );
        }
    }
    let excluded: Vec<String> = above.into_iter().map(quote_identifier).collect();
    Ok(format!(
        "(SELECT * EXCLUDE ({}) FROM {})",
        excluded.join(", "),
        read("")
    ))
}

/// Left alone, DuckDB reads all files with the columns and types of the first.
fn other_sql(factory: Factory, paths: &[String]) -> String {
    let reader = paths.first().and_then(|path| reader_for(path));
    match (paths, reader) {
        // DuckDB's error is to show a pattern that matches nothing as the user wrote it.
        ([path], _) if escaped(path) == *path || !factory.is_file(path).unwrap_or(false) => {
            quote_literal(path)
        }
        ([_, _, ..], Some(name)) if paths.iter().all(|path| reader_for(path) == reader) => {
            format!("{name}({}, union_by_name := true)", path_list(paths))
        }
        _ => union_by_name(
            paths
                .iter()
                .map(|path| quote_literal(&escaped(path)))
                .collect(),
        ),
    }
}

fn path_list(paths: &[impl AsRef<str>]) -> String {
    let literals: Vec<String> = paths
        .iter()
        .map(|path| quote_literal(&escaped(path.as_ref())))
        .collect();
    format!("[{}]", literals.join(", "))
}
