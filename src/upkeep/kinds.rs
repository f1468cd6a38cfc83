//! Which files may be merged: those whose common columns have the same type and meaning. Upkeep never casts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::folder_of;
use crate::bail;
use crate::error::Result;
use crate::parquet_io::geo::Geo;
use crate::parquet_io::schema::Rule;
use crate::parquet_io::{Calendar, Footer, Schema};

/// Files that can be merged with each other.
#[derive(Clone)]
pub struct Kind {
    /// The oldest first.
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
pub fn sort_into_kinds(
    oldest_first: Vec<Arc<Footer>>,
) -> Result<(Vec<Kind>, Vec<(String, String)>)> {
    let mut kinds: Vec<Kind> = Vec::new();
    // Most files are like the one before them.
    let mut last: Option<(Arc<Footer>, usize)> = None;
    for footer in oldest_first {
        let is_like = |other: &Footer| {
            footer.geo.is_none()
                && other.geo.is_none()
                && footer.schema.fields == other.schema.fields
                && Calendar::of(&footer) == Calendar::of(other)
        };
        let admits = |kind: &mut Kind| {
            let mut united = Kind {
                files: Vec::new(),
                schema: kind.schema.clone(),
                geo: kind.geo.clone(),
                calendar: kind.calendar.clone(),
            };
            united
                .take_in(&footer)
                .map(|()| (kind.schema, kind.geo) = (united.schema, united.geo))
                .is_ok()
        };
        let known = last
            .filter(|(other, _)| is_like(other))
            .map(|(_, index)| index);
        let index = known
            .or_else(|| kinds.iter_mut().position(admits))
            .unwrap_or(kinds.len());
        match kinds.get_mut(index) {
            Some(kind) => kind.files.push(footer.clone()),
            None => kinds.push(Kind::of(std::slice::from_ref(&footer))?),
        }
        last = Some((footer, index));
    }
    kinds.sort_by_cached_key(|kind| std::cmp::Reverse(kind.rows()));
    let odd = odd_files(&kinds);
    Ok((kinds, odd))
}

fn odd_files(kinds: &[Kind]) -> Vec<(String, String)> {
    let mut first_in_folder = HashMap::new();
    let mut odd = Vec::new();
    for (index, kind) in kinds.iter().enumerate() {
        for footer in &kind.files {
            let folder = folder_of(&footer.path);
            let &mut (main, example) = first_in_folder.entry(folder).or_insert((index, footer));
            if main != index {
                let Kind {
                    schema,
                    geo,
                    calendar,
                    ..
                } = &kinds[main];
                let mut larger = Kind {
                    files: Vec::new(),
                    schema: schema.clone(),
                    geo: geo.clone(),
                    calendar: calendar.clone(),
                };
                let difference = larger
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
