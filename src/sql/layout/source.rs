//! What rows are read from: a table, view or CTE, a file, a glob, a folder of Parquet files, or a list of those.

use std::path::Path;

use super::folder::{escaped, scan_folder};
use crate::bail;
use crate::host::{Bind, Factory, Registry, Result, TypeId};
use crate::pruning::unquoted_steps;
use crate::sql::names::{quote_identifier, quote_literal};

/// The readers that can match the columns of several files by name, with the endings that DuckDB picks them by.
const READERS: [(&str, &[&str]); 3] = [
    ("read_parquet", &[".parquet"]),
    ("read_csv", &[".csv", ".tsv"]),
    ("read_json", &[".json", ".jsonl", ".ndjson"]),
];

pub fn register(registry: &Registry) -> Result<()> {
    // Only DuckDB knows whether a bare name is a table, which has to win over a folder of that name.
    registry.replacement_scan(|factory, name| {
        let refusal = |error| {
            Some(format!(
                "(SELECT error({}))",
                quote_literal(&format!("lindel: {error}"))
            ))
        };
        scan_folder(factory, name)
            .unwrap_or_else(refusal)
            .map(|scan| format!("FROM {scan}"))
    })
}

/// The rows that a user names.
pub struct Source {
    /// As the user wrote them.
    pub names: Vec<String>,
    /// To stand after FROM. The columns of several files or tables are matched by name.
    pub sql: String,
}

impl Source {
    /// From an argument that is a name or a list of them.
    pub fn resolve(bind: &Bind, argument: usize) -> Result<Self> {
        let names = name_list(bind, argument, "'trips' or 'trips/*.parquet'")?;
        let references = names
            .iter()
            .map(|name| reference(bind.factory, name))
            .collect::<Result<_>>()?;
        Ok(Self {
            names,
            sql: union_by_name(references),
        })
    }

    /// Whether it names files. Only those stand in its SQL as literals.
    pub fn is_files(&self) -> bool {
        self.sql
            .split('"')
            .step_by(2)
            .any(|outside_names| outside_names.contains('\''))
    }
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

/// What stands for one name after FROM.
pub fn reference(factory: Factory, name: &str) -> Result<String> {
    let steps = unquoted_steps(name).filter(|_| name.starts_with('"') || name.contains(".\""));
    let is_path = steps.is_none() && name.contains(['/', '\\']);
    let is_pattern = name.contains(['*', '?', '[']);
    // The name of a folder may look like a glob, or like that of a file.
    if (is_pattern || reader_for(name).is_some())
        && factory
            .expand_path(name)
            .is_ok_and(|path| Path::new(&path).is_dir())
        && let Some(scan) = scan_folder(factory, name)?
    {
        return Ok(scan);
    }
    // A path that ends in a known way needs no listing, which is slow on an object store.
    if is_path
        && is_pattern
        && let Some(reader) = reader_for(name)
    {
        return Ok(by_name(reader, name));
    }
    // Where files may not be listed, the name is a table's, or else DuckDB says why it cannot be read.
    let files = factory.glob(name).unwrap_or_default();
    if files.is_empty()
        && is_path
        && let Some(scan) = scan_folder(factory, name)?
    {
        return Ok(scan);
    }
    match &files[..] {
        [file] if !factory.is_file(file)? => {
            bail!(
                "\"{file}\" is a pipe, which can be read only once; copy it to a table with CREATE TABLE ... AS"
            )
        }
        [file] => Ok(if is_pattern {
            matched_file(file)
        } else {
            quote_literal(name)
        }),
        [first, others @ ..] => Ok(match reader_for(first) {
            Some(reader) if others.iter().all(|other| reader_for(other) == Some(reader)) => {
                by_name(reader, name)
            }
            _ => union_by_name(files.iter().map(|file| matched_file(file)).collect()),
        }),
        [] if looks_like_sql(name) => {
            bail!(
                "the source \"{name}\" is SQL, not a name; make it a view or CTE, and pass the name of that"
            )
        }
        [] => {
            let steps = steps.unwrap_or_else(|| name.split('.').map(str::to_owned).collect());
            let is_qualified = !is_path && steps.len() <= 3 && !steps.contains(&String::new());
            let quoted: Vec<String> = steps.iter().map(|step| quote_identifier(step)).collect();
            Ok(if is_qualified {
                quoted.join(".")
            } else {
                quote_literal(name)
            })
        }
    }
}

/// What stands after FROM for a file that a glob found. DuckDB would take `a[1].csv` for a glob again, and read `a1.csv`.
fn matched_file(path: &str) -> String {
    quote_literal(&escaped(path))
}

/// A query, or a reader with its options. A table with such a name can still be given in double quotes.
fn looks_like_sql(name: &str) -> bool {
    let name = name.trim_start_matches(['(', ' ', '\n']).to_lowercase();
    let has_word = |word: &str| name.split_whitespace().skip(1).any(|other| other == word);
    (name.starts_with("read_") && name.contains('('))
        || (name.starts_with("select ") && has_word("from"))
        || (name.starts_with("from ") && has_word("where"))
}

/// DuckDB's reader for a path, going by its ending.
pub fn reader_for(path: &str) -> Option<&'static str> {
    let path = path.to_lowercase();
    let uncompressed = path.trim_end_matches(".gz").trim_end_matches(".zst");
    READERS
        .iter()
        .find(|(_, endings)| endings.iter().any(|end| uncompressed.ends_with(end)))
        .map(|&(reader, _)| reader)
}

/// Left alone, DuckDB reads all files with the columns and types of the first.
fn by_name(reader: &str, path: &str) -> String {
    format!("{reader}({}, union_by_name := true)", quote_literal(path))
}

/// The rows of all these, each of which can stand after FROM.
pub fn union_by_name(mut references: Vec<String>) -> String {
    if references.len() == 1 {
        return references.remove(0);
    }
    format!("(FROM {})", references.join(" UNION ALL BY NAME FROM "))
}
