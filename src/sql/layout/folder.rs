//! The Parquet files of a folder as a source, and the columns that their paths give them.

use std::path::{Component, Path, PathBuf};

use crate::bail;
use crate::host::{Factory, Result};
use crate::sql::names::{quote_identifier, quote_literal};
use crate::sql::write::{only_match, read_footer};
use crate::upkeep::is_hidden;

/// A Parquet file in a folder, at any depth.
pub struct Member {
    pub path: String,
    /// The end of the path, from the folder on.
    pub below: String,
}

/// The Parquet files of a folder, but for hidden ones.
pub fn members(factory: Factory, folder: &str) -> Vec<Member> {
    list(factory, folder).0
}

/// Whether there are Parquet files in a folder or below it.
pub fn holds_parquet(factory: Factory, folder: &str) -> bool {
    !members(factory, folder).is_empty()
}

/// What stands after FROM for a folder; `None` if it has no Parquet files.
pub fn scan_folder(factory: Factory, folder: &str) -> Result<Option<String>> {
    match list(factory, folder) {
        (members, _) if members.is_empty() => Ok(None),
        (members, false) => scan(factory, &members, &quote_literal(&pattern(folder))).map(Some),
        (members, true) => scan_members(factory, &members).map(Some),
    }
}

/// What stands after FROM for these files, of which there is at least one.
pub fn scan_members(factory: Factory, members: &[Member]) -> Result<String> {
    let paths: Vec<String> = members
        .iter()
        .map(|member| quote_literal(&escaped(&member.path)))
        .collect();
    scan(factory, members, &format!("[{}]", paths.join(", ")))
}

/// The glob for just this path. In a URL, `?` starts the parameters.
pub fn escaped(path: &str) -> String {
    if path.contains("://") {
        path.into()
    } else {
        only_match(Path::new(path))
    }
}

/// The names of the Hive partitions on the way to a file.
pub fn partition_keys(path: &str) -> Vec<&str> {
    let folders = path
        .rsplit_once(['/', '\\'])
        .map_or_default(|(folders, _)| folders)
        .split(['/', '\\']);
    let pairs = folders
        .filter(|step| !step.contains(['?', '\n']))
        .filter_map(|step| step.split_once('='));
    pairs
        .filter(|(key, value)| !key.is_empty() && !value.contains('='))
        .map(|(key, _)| key)
        .collect()
}

fn pattern(folder: &str) -> String {
    format!("{}/**/*.parquet", escaped(folder))
}

/// Also says whether any file was left out as hidden.
fn list(factory: Factory, folder: &str) -> (Vec<Member>, bool) {
    let root = as_globbed(
        &factory
            .expand_path(folder)
            .unwrap_or_else(|_| folder.into()),
    );
    let member = |path: String| {
        // DuckDB may have found the folder along its search path.
        let below = Path::new(&path)
            .ancestors()
            .filter(|above| above.ends_with(&root))
            .last();
        let below = below.and_then(|above| Path::new(&path).strip_prefix(above).ok());
        let below = below
            .or(Path::new(&path).file_name().map(Path::new))
            .unwrap_or(Path::new(""));
        Member {
            below: below.to_string_lossy().into(),
            path,
        }
    };
    let found = factory
        .glob(&pattern(folder))
        .unwrap_or_default()
        .into_iter()
        .map(member);
    let (hidden, visible): (Vec<_>, _) =
        found.partition(|member| member.below.split(std::path::is_separator).any(is_hidden));
    (visible, !hidden.is_empty())
}

/// A path as a glob's results start with it: without `file:` and `.`, and with each `..` taken against the step before.
fn as_globbed(path: &str) -> PathBuf {
    let mut steps = PathBuf::new();
    for step in Path::new(
        path.strip_prefix("file://localhost")
            .or(path.strip_prefix("file:"))
            .unwrap_or(path),
    )
    .components()
    {
        match step {
            Component::CurDir => {}
            Component::ParentDir if steps.file_name().is_some() => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps
}

/// DuckDB makes a column of every `key=value` in a path, even in place of a stored one. Only those below the folder
/// belong to its rows.
fn scan(factory: Factory, members: &[Member], files: &str) -> Result<String> {
    let read = |options: &str| format!("read_parquet({files}, union_by_name := true{options})");
    let (mut above, below) = (
        partition_keys(&members[0].path),
        partition_keys(&members[0].below),
    );
    above.truncate(above.len().saturating_sub(below.len()));
    if above.is_empty() {
        return Ok(read(""));
    } else if below.is_empty() {
        return Ok(read(", hive_partitioning := false"));
    }
    for Member { path, .. } in members {
        let footer = read_footer(factory, Path::new(path))?;
        let is_taken = |key: &&&str| {
            footer.has_field(key) || below.iter().any(|own| own.eq_ignore_ascii_case(key))
        };
        if let Some(key) = above.iter().find(is_taken) {
            bail!(
                "DuckDB would take the column \"{key}\" of \"{path}\" from the folder \"{key}=\" above the source; \
                 reach the source by a path without that folder, such as a link"
            );
        }
    }
    above.sort_unstable();
    above.dedup();
    let excluded: Vec<String> = above.into_iter().map(quote_identifier).collect();
    Ok(format!(
        "(SELECT * EXCLUDE ({}) FROM {})",
        excluded.join(", "),
        read("")
    ))
}
