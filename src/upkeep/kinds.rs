//! Which files may be merged: those whose common columns have the same type and meaning. Upkeep never casts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::folder_of;
use crate::bail;
use crate::error::Result;
use crate::parquet_io::geo::Geo;
use crate::parquet_io::schema::Rule;
use crate::parquet_io::{Calendar, Footer, Schema};

/// The path of a file that differs from the rest of its folder, and how.
type OddFile = (String, String);

/// Files that can be merged with each other.
#[derive(Clone)]
pub struct Kind {
    /// Within each folder, the oldest first.
    pub files: Vec<Arc<Footer>>,
    /// With the columns of all.
    pub schema: Schema,
    pub geo: Option<Geo>,
    calendar: Calendar,
}

impl Kind {
    /// Of files that are known to be of one kind, the oldest first.
    pub fn of(files: &[Arc<Footer>]) -> Result<Self> {
        let first = &files[0];
        let mut kind = Self {
            files: files.into(),
            schema: first.schema.clone(),
            geo: first.geo.clone(),
            calendar: Calendar::of(first),
        };
        files[1..]
            .iter()
            .try_for_each(|footer| kind.take_in(footer))?;
        Ok(kind)
    }

    /// Adds the columns of a file, or says why it is of another kind. It may then have changed in part.
    fn take_in(&mut self, footer: &Footer) -> Result<()> {
        if self.calendar != Calendar::of(footer) {
            bail!("Spark counts old dates in another calendar in one of them");
        }
        self.schema.unite(&footer.schema, |_| Rule::Exact)?;
        if self.geo.is_some() || footer.geo.is_some() {
            self.geo
                .get_or_insert_default()
                .unite(footer.geo.as_ref(), &footer.schema)?;
        }
        Ok(())
    }

    /// Adds the files if all are of this kind, and says whether they are.
    fn admit(&mut self, files: &[Arc<Footer>]) -> bool {
        // Most files have no column that is new.
        let is_known = |footer: &Arc<Footer>| {
            footer.geo.is_none()
                && self.geo.is_none()
                && footer.schema.fields == self.schema.fields
                && Calendar::of(footer) == self.calendar
        };
        if !files.iter().all(is_known) {
            let mut united = self.without_files();
            if files.iter().any(|footer| united.take_in(footer).is_err()) {
                return false;
            }
            (self.schema, self.geo) = (united.schema, united.geo);
        }
        self.files.extend_from_slice(files);
        true
    }

    fn without_files(&self) -> Self {
        Self {
            files: Vec::new(),
            schema: self.schema.clone(),
            geo: self.geo.clone(),
            calendar: self.calendar.clone(),
        }
    }

    /// Whether its files and another's give new files of one schema, whose geometries mean the same.
    pub fn is_written_like(&self, other: &Self) -> bool {
        let declared = |kind: &Self| kind.geo.as_ref().map(|geo| geo.to_json(&BTreeMap::new()));
        self.schema == other.schema && declared(self) == declared(other)
    }

    fn rows(&self) -> u64 {
        self.files.iter().map(|footer| footer.rows()).sum()
    }
}

/// The kinds, that with most rows first. Also names each file that differs from a larger kind in its folder, with why.
pub fn sort_into_kinds(oldest_first: Vec<Arc<Footer>>) -> Result<(Vec<Kind>, Vec<OddFile>)> {
    // Each folder is sorted alone first, so that no file elsewhere keeps two of its files apart.
    let mut folders = IndexMap::<&str, Vec<Kind>>::new();
    for footer in &oldest_first {
        let kinds = folders.entry(folder_of(&footer.path)).or_default();
        join(kinds, std::slice::from_ref(footer))?;
    }
    let mut kinds = Vec::new();
    for kind in folders.values().flatten() {
        join(&mut kinds, &kind.files)?;
    }
    kinds.sort_by_cached_key(|kind| std::cmp::Reverse(kind.rows()));
    let odd = odd_files(&kinds);
    Ok((kinds, odd))
}

/// Adds files of one kind to the first kind that admits them all, or else as a new one.
fn join(kinds: &mut Vec<Kind>, files: &[Arc<Footer>]) -> Result<()> {
    if !kinds.iter_mut().any(|kind| kind.admit(files)) {
        kinds.push(Kind::of(files)?);
    }
    Ok(())
}

fn odd_files(kinds: &[Kind]) -> Vec<OddFile> {
    let mut first_in_folder = HashMap::new();
    let mut odd = Vec::new();
    for (index, kind) in kinds.iter().enumerate() {
        for footer in &kind.files {
            let folder = folder_of(&footer.path);
            let &mut (main, example) = first_in_folder.entry(folder).or_insert((index, footer));
            if main != index {
                let difference = kinds[main]
                    .without_files()
                    .take_in(footer)
                    .err()
                    .map_or_else(|| "they have other columns".into(), |error| error.message);
                odd.push((
                    footer.path.clone(),
                    format!(
                        "it is not merged with files like \"{}\": {difference}",
                        example.path
                    ),
                ));
            }
        }
    }
    odd
}
