//! Which of the tables that the statements read is the source.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::conditions::Condition;
use super::scans::TableScan;

/// How statements may call the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Names {
    /// Tables or views, as the user gave them. Other tables are other tables, whatever their columns.
    Tables(Vec<String>),
    /// Paths, globs or folders. Queries often reach files through a view, or ran on the table that the files were
    /// written from. So if no query filters them by name, the table whose columns fit best stands for them.
    Files(Vec<String>),
}

const EXTENSIONS: [&str; 9] = [
    "parquet", "pq", "csv", "tsv", "json", "jsonl", "ndjson", "gz", "zst",
];

/// `trips`, for each of `Trips`, `data/trips.parquet` and `trips/year=2024/*.parquet`.
pub fn short_name(name: &str) -> String {
    let is_plain = |step: &&str| !step.is_empty() && !step.contains(['*', '?', '[', '=']);
    let mut name = name
        .rsplit(['/', '\\'])
        .find(is_plain)
        .unwrap_or(name)
        .to_lowercase();
    while let Some((stem, _)) = name
        .rsplit_once('.')
        .filter(|(_, extension)| EXTENSIONS.contains(extension))
    {
        name.truncate(stem.len());
    }
    name
}

impl Names {
    /// The short names of the tables whose scans count.
    pub fn choose<'a>(&self, scans: impl Iterator<Item = &'a TableScan>) -> BTreeSet<String> {
        let paths = match self {
            Self::Files(paths) => paths,
            Self::Tables(names) => {
                // A dot may part a schema from the table, or be a letter of its name.
                let spellings = names
                    .iter()
                    .flat_map(|name| [name, name.rsplit('.').next().unwrap_or(name)]);
                let unquoted = |name: &str| name.trim_matches('"').replace("\"\"", "\"");
                return spellings
                    .flat_map(|name| [short_name(name), short_name(&unquoted(name))])
                    .collect();
            }
        };
        let mut tables = BTreeMap::<&str, Evidence>::new();
        for (order, scan) in scans.enumerate() {
            let Some(table) = &scan.table else { continue };
            let evidence = tables.entry(table).or_insert_with(|| Evidence {
                order,
                ..Evidence::default()
            });
            evidence.has_foreign_column |= scan.has_foreign_column.get();
            evidence.terms += scan
                .conditions
                .iter()
                .map(|condition| count_terms(condition, &mut evidence.fields))
                .sum::<usize>();
        }
        let named: BTreeSet<String> = paths.iter().map(|path| short_name(path)).collect();
        tables.retain(|_, evidence| evidence.terms > 0);
        if named.iter().any(|name| tables.contains_key(&**name)) {
            return named;
        }
        let best = tables.into_iter().max_by_key(|(_, evidence)| {
            (
                !evidence.has_foreign_column,
                evidence.fields.len(),
                evidence.terms,
                std::cmp::Reverse(evidence.order),
            )
        });
        named
            .into_iter()
            .chain(best.map(|(table, _)| table.into()))
            .collect()
    }
}

/// What speaks for a table being the source.
#[derive(Default)]
struct Evidence {
    has_foreign_column: bool,
    fields: BTreeSet<usize>,
    terms: usize,
    /// Of its first scan.
    order: usize,
}

fn count_terms(condition: &Condition, fields: &mut BTreeSet<usize>) -> usize {
    match condition {
        Condition::All(parts) | Condition::Any(parts) => {
            parts.iter().map(|part| count_terms(part, fields)).sum()
        }
        Condition::Range(axis, _)
        | Condition::Null(axis)
        | Condition::Nothing(axis)
        | Condition::Placeholder(axis, _) => {
            fields.insert(axis.field);
            1
        }
    }
}
