//! What the footers of old files hand on to new ones.

use std::path::Path;

use super::parts::Schemas;
use super::{Part, carried_keys, check_decimals, combined_geo, read_footer};
use crate::footer::Footer;
use crate::footer::geo::Geo;
use crate::host::{Error, Factory, Result};
use crate::sql::layout::folder::members;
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
        Self {
            keys: carried_keys([footer], false),
            geo: Geo::of_footer(footer),
        }
    }
}

/// What the footers of a source's Parquet files say.
#[derive(Default)]
pub struct SourceFooters {
    pub inherited: Inherited,
    /// The files whose values may be rounded as they are read.
    pub parts: Vec<Part>,
    /// Why the files cannot be read without loss.
    pub refusal: Option<Error>,
}

impl SourceFooters {
    /// Only a source that `is_one_name`, and one file, hands on its keys.
    pub fn read(factory: Factory, paths: &[String], is_one_name: bool) -> Result<Self> {
        let (mut found, mut schemas) = (Self::default(), Schemas::default());
        for path in paths.iter().map(Path::new) {
            // DuckDB says best why it cannot read a file.
            let Ok(footer) = read_footer(factory, path) else {
                continue;
            };
            let Inherited { keys, geo } = Inherited::of_footer(&footer);
            found.inherited.geo = combined_geo(found.inherited.geo.take().into_iter().chain(geo))?;
            if is_one_name && paths.len() == 1 {
                found.inherited.keys = keys;
            }
            found.refusal = found.refusal.or(check_decimals(path, &footer).err());
            schemas.add(path, &footer);
        }
        Ok(Self {
            parts: schemas.parts_at_risk(),
            ..found
        })
    }
}

/// The Parquet files that a name stands for, if it is that of a folder, a file or a glob.
pub fn parquet_files(factory: Factory, name: &str) -> Vec<String> {
    let is_remote_file = name.contains("://") && name.ends_with(".parquet");
    let in_folder = if is_remote_file {
        Vec::new()
    } else {
        members(factory, name)
    };
    if !in_folder.is_empty() {
        return in_folder.into_iter().map(|member| member.path).collect();
    }
    let mut paths = factory.glob(name).unwrap_or_default();
    paths.retain(|path| path.to_lowercase().ends_with(".parquet"));
    paths
}

/// SQL for whether one of these names is that of a table or a view.
pub fn is_table_sql(names: &[String]) -> String {
    let names: Vec<String> = names
        .iter()
        .map(|name| format!("lower({})", quote_literal(name)))
        .collect();
    format!(
        "EXISTS (FROM information_schema.tables \
         WHERE lower(table_name) IN ({}) AND in_search_path(table_catalog, table_schema))",
        names.join(", ")
    )
}
