//! What the footers of old files hand on to new ones.

use std::path::Path;

use super::{carried_keys, combined_geo, read_footer};
use crate::footer::Footer;
use crate::footer::geo::Geo;
use crate::host::{Factory, Result};
use crate::sql::names::quote_literal;

/// Other programs' keys, and the meaning of geometry columns.
#[derive(Default)]
pub struct Inherited {
    pub keys: Vec<(Vec<u8>, Vec<u8>)>,
    pub geo: Option<Geo>,
}

impl Inherited {
    /// From one file.
    pub fn of_footer(footer: &Footer) -> Self {
        Self { keys: carried_keys([footer], false), geo: Geo::of_footer(footer) }
    }

    /// From the Parquet files, globs and folders among a source's names. Only a single file hands on its keys.
    pub fn of_files(factory: Factory, names: &[String]) -> Result<Self> {
        // DuckDB says best why it cannot read a file.
        let read = |path: &String| read_footer(factory, Path::new(path)).ok();
        let mut declared = Vec::new();
        for name in names {
            let paths = parquet_files(factory, name);
            if let ([path], [_]) = (&paths[..], names) {
                return Ok(read(path).as_ref().map(Self::of_footer).unwrap_or_default());
            }
            // If the first file has no geometries, the footers of the others are spared.
            let mut geos = paths.iter().filter_map(read).map(|footer| Geo::of_footer(&footer));
            if let Some(Some(first)) = geos.next() {
                declared.extend(combined_geo(std::iter::once(first).chain(geos.flatten()))?);
            }
        }
        Ok(Self { keys: Vec::new(), geo: combined_geo(declared)? })
    }
}

fn parquet_files(factory: Factory, name: &str) -> Vec<String> {
    let matches = |pattern: &str| factory.glob(pattern).ok().filter(|paths| !paths.is_empty());
    let mut paths = matches(name).or_else(|| matches(&format!("{name}/**/*.parquet"))).unwrap_or_default();
    paths.retain(|path| path.to_lowercase().ends_with(".parquet"));
    paths
}

/// SQL for whether one of these names is that of a table or a view.
pub fn is_table_sql(names: &[String]) -> String {
    let names: Vec<String> = names.iter().map(|name| format!("lower({})", quote_literal(name))).collect();
    format!(
        "EXISTS (FROM information_schema.tables \
         WHERE lower(table_name) IN ({}) AND in_search_path(table_catalog, table_schema))",
        names.join(", ")
    )
}
