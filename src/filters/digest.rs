//! Cuts a log down before the source's columns are known, so that the query which learns from it is short.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::mentions::Mentions;
use super::parse::{Parsed, on_large_stacks, parse};
use super::scans::Walker;
use super::schema::Schema;
use super::{FilterError, check_count};
use crate::pruning::thin;

/// About this many texts are kept, and at least one of each kind.
const KEPT_TEXTS: usize = 384;

/// A weighted sample of a log.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    /// Texts are of one kind if they read the same tables, and their conditions have the same names in them.
    pub kinds: Vec<Vec<Entry>>,
    /// Among these are the names of all columns that the texts filter by.
    pub names: BTreeSet<String>,
}

/// One text that was kept.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub text: String,
    /// The number of texts that it stands for.
    pub weight: f32,
    /// How many of those are this very text.
    pub repeats: u32,
}

/// The tables that a text reads, and the names that its conditions depend on.
type Kind = (BTreeSet<Option<String>>, BTreeSet<String>);

impl Digest {
    /// Parses every distinct text once, on up to `threads` threads.
    pub fn new(texts: &[&str], threads: usize) -> Result<Self, FilterError> {
        check_count(texts)?;
        let mut repeats = IndexMap::<&str, u32>::new();
        texts
            .iter()
            .for_each(|text| *repeats.entry(text).or_default() += 1);
        let distinct: Vec<&str> = repeats.keys().copied().collect();

        let mut kinds = IndexMap::<Kind, Vec<_>>::new();
        for (kind, (text, repeats)) in on_large_stacks(&distinct, threads, kind_of)?
            .into_iter()
            .zip(repeats)
        {
            kinds
                .entry(kind)
                .or_default()
                .push(((text, repeats), repeats as f32));
        }
        let names = kinds.keys().flat_map(|(_, names)| names).cloned().collect();
        let entry = |((text, repeats), weight): ((&str, u32), f32)| Entry {
            text: text.into(),
            weight,
            repeats,
        };
        let kinds = thin(kinds.into_values().collect(), KEPT_TEXTS).into_iter();
        Ok(Self {
            kinds: kinds
                .map(|kind| kind.into_iter().map(entry).collect())
                .collect(),
            names,
        })
    }
}

fn kind_of(text: &str) -> Kind {
    let (schema, (mut tables, mut names)) = (Schema::new(&[]), Kind::default());
    for parsed in parse(text, |_| true) {
        let mut mentions = Mentions::default();
        match &parsed {
            Parsed::Query(query) => {
                let mut walker = Walker::new(&schema, Default::default());
                tables.extend(
                    walker
                        .scans_of_query(query)
                        .into_iter()
                        .map(|scan| scan.table),
                );
                mentions = walker.mentions;
            }
            Parsed::Condition(condition) => {
                tables.insert(None);
                mentions.conditions.push(condition);
            }
            // Whether it is a broken condition depends on whether its first word is a column.
            Parsed::BrokenCondition { first_word, .. } => drop(names.insert(first_word.clone())),
            Parsed::NoQuery | Parsed::Unreadable(_) => {}
        }
        names.extend(mentions.names().into_iter().map(str::to_owned));
    }
    (tables, names)
}
