//! From the footers of some files to the merges of one run.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::choice::{self, Choice, Scope, Sizes};
use super::target::{ClusteringMatch, TargetClustering};
use crate::dataset::record::{self, Record, file_digest};
use crate::dataset::write_options::WriteOptions;
use crate::parquet_io::Footer;
use crate::pruning::{Axis, Estimate};

/// A partition is judged by this many probes, or by fewer if the whole plan would otherwise take longer than reading
/// the footers does.
const MOST_PROBES: usize = 4096;
const FEWEST_PROBES: usize = 24;
const PROBES_OF_ALL_PARTITIONS: usize = 200_000;
const PROBES_TIMES_FILES: usize = 3_000_000;

/// What the user asks of a run.
pub struct Goals {
    pub options: WriteOptions,
    pub max_bytes: Option<u64>,
    pub rewrites_all: bool,
    /// The clustering record of the newest file.
    pub recorded: Option<Record>,
}

/// What a run is to do.
#[derive(Default)]
pub struct Schedule {
    /// The rows that a filter can expect to read now, and all rows.
    rows_read: f64,
    rows: u64,
    /// Those that save most for each row written come first.
    pub merges: Vec<Merge>,
}

/// Files of one folder and of one kind to rewrite together.
pub struct Merge {
    /// The number that its kind was added under.
    pub kind: usize,
    /// The oldest first.
    pub files: Vec<Arc<Footer>>,
    pub rows: u64,
    pub bytes: u64,
    /// By how much it lowers the rows that a filter can expect to read, and that with the cost of opening files.
    pub rows_saved: f64,
    cost_saved: f64,
    /// For [`Record::settled`].
    pub settled: Option<u32>,
}

/// A file, with its record if that says it is clustered as asked.
struct Member<'a> {
    footer: &'a Arc<Footer>,
    groups: Range<usize>,
    clustering: Option<Clustering>,
}

#[derive(Clone)]
struct Clustering {
    batch: String,
    settled: Option<u32>,
    fit: ClusteringMatch,
}

impl Schedule {
    /// Adds the merges among the files of one kind. `target` has the statistics of their row groups, in this order.
    pub fn add_kind(
        &mut self,
        kind: usize,
        files: &[Arc<Footer>],
        target: &TargetClustering,
        goals: &Goals,
    ) {
        let options = goals.options.for_axes(&target.workload.axes);
        let sizes = sizes(&options, target, goals);
        let partitions = partitions(files, target, &options);
        let members = || partitions.values().flatten();
        let probes = (PROBES_OF_ALL_PARTITIONS / partitions.len().max(1))
            .min((PROBES_TIMES_FILES / files.len().max(1)).max(MOST_PROBES / 16))
            .clamp(FEWEST_PROBES, MOST_PROBES);
        let is_first = self.rows == 0;
        self.rows += members().map(|member| member.footer.rows()).sum::<u64>();

        for members in partitions.values() {
            let scope = match goals.rewrites_all {
                true => Scope::Everything,
                false if is_settled(members) => Scope::Nothing,
                false => Scope::Best,
            };
            let Some(choice) = choose_in(target, members, sizes, scope, probes) else {
                continue;
            };
            self.rows_read += choice.rows_read;
            let settled = goals
                .max_bytes
                .is_none()
                .then(|| digest_of_rest(members, &choice));
            for choice::Merge {
                files,
                rows,
                bytes,
                rows_saved,
                cost_saved,
                ..
            } in choice.merges
            {
                let files = files
                    .into_iter()
                    .map(|file| members[file].footer.clone())
                    .collect();
                self.merges.push(Merge {
                    kind,
                    files,
                    rows,
                    bytes,
                    rows_saved,
                    cost_saved,
                    settled,
                });
            }
        }
        // Only a new file can tell later runs of a new clustering, so the smallest is rewritten to that end.
        let is_recorded = |record: &Record| {
            target.matches(&record.workload) != ClusteringMatch::Other
                && record.settings == options.settings
        };
        if is_first && self.merges.is_empty() && !goals.recorded.as_ref().is_some_and(is_recorded) {
            let smallest = members()
                .map(|member| member.footer)
                .filter(|footer| footer.rows() > 0)
                .min_by_key(|footer| footer.bytes);
            self.merges.extend(smallest.map(|footer| Merge {
                kind,
                files: vec![footer.clone()],
                rows: footer.rows(),
                bytes: footer.bytes,
                rows_saved: 0.0,
                cost_saved: 0.0,
                settled: None,
            }));
        }
    }

    /// Once all kinds are in: puts the best merges first, and keeps as many as `max_bytes` allows.
    pub fn rank(&mut self, max_bytes: Option<u64>) {
        let yield_of = |merge: &Merge| merge.cost_saved / merge.rows as f64;
        self.merges
            .sort_by(|a, b| yield_of(b).total_cmp(&yield_of(a)));
        let mut bytes_left = max_bytes.unwrap_or(u64::MAX);
        self.merges.retain(|merge| {
            bytes_left
                .checked_sub(merge.bytes)
                .map(|left| bytes_left = left)
                .is_some()
        });
    }

    /// The share of all rows that a filter can expect to read, once merges have saved so many.
    pub fn share(&self, rows_saved: f64) -> f64 {
        let rows = self.rows.max(1) as f64;
        (self.rows_read / rows).min(1.0) - rows_saved / rows
    }
}

/// The folder that a file lies in.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once(std::path::is_separator)
        .map_or_default(|(folder, _)| folder)
}

fn sizes(options: &WriteOptions, target: &TargetClustering, goals: &Goals) -> Sizes {
    let has_pages =
        options.encoding.has_page_index && target.workload.axes.iter().all(Axis::skips_pages);
    Sizes {
        group_rows: options.group_rows() as u64,
        unit_rows: if has_pages {
            options.page_rows()
        } else {
            options.group_rows()
        } as u64,
        file_bytes: options.file_bytes(),
        max_bytes: goals.max_bytes.unwrap_or(u64::MAX),
    }
}

/// The files of each folder. Those that the target does not concern are left out.
fn partitions<'a>(
    files: &'a [Arc<Footer>],
    target: &TargetClustering,
    options: &WriteOptions,
) -> IndexMap<&'a str, Vec<Member<'a>>> {
    let clustering = |json: &[u8]| {
        let Record {
            workload,
            settings,
            batch,
            settled,
            ..
        } = Record::parse(json).ok()?;
        let fit = target.matches(&workload);
        (fit != ClusteringMatch::Other && settings.group_rows() == options.group_rows()).then_some(
            Clustering {
                batch,
                settled,
                fit,
            },
        )
    };
    let mut partitions = IndexMap::<_, Vec<_>>::new();
    let mut clusterings = HashMap::new();
    let mut first_group = 0;
    for footer in files {
        let groups = first_group..first_group + footer.group_rows().len();
        first_group = groups.end;
        if target.concerns(footer) {
            let record = footer.keys.get(record::KEY.as_bytes());
            let clustering = record.and_then(|json| {
                clusterings
                    .entry(json)
                    .or_insert_with(|| clustering(json))
                    .clone()
            });
            partitions
                .entry(folder_of(&footer.path))
                .or_default()
                .push(Member {
                    footer,
                    groups,
                    clustering,
                });
        }
    }
    partitions
}

/// `None` if the files have no rows.
fn choose_in(
    target: &TargetClustering,
    members: &[Member],
    sizes: Sizes,
    scope: Scope,
    probes: usize,
) -> Option<Choice> {
    let (mut groups, mut files, mut batches) = (Vec::new(), Vec::new(), HashMap::new());
    for Member {
        footer,
        groups: own,
        clustering,
    } in members
    {
        let (first, next_batch) = (groups.len(), batches.len());
        groups.extend(own.clone());
        files.push(choice::File {
            groups: first..groups.len(),
            bytes: footer.bytes,
            batch: clustering
                .as_ref()
                .map(|clustering| *batches.entry(&clustering.batch).or_insert(next_batch)),
            may_misfit: clustering
                .as_ref()
                .is_some_and(|clustering| clustering.fit == ClusteringMatch::Shifted),
        });
    }
    let estimate = Estimate::new(&target.statistics.pick(&groups), &target.types, 2 * probes)?;
    Some(choice::choose(
        &estimate,
        &target.workload,
        &files,
        sizes,
        scope,
        probes,
    ))
}

/// Whether the partition is as its last run left it. Estimates differ a little once the files do, and without this a
/// second run could find something to do that the first had just passed over.
fn is_settled(members: &[Member]) -> bool {
    let mut by_run = HashMap::<_, Vec<&Member>>::new();
    for member in members {
        let Some(Clustering {
            batch,
            settled: Some(settled),
            fit: ClusteringMatch::Same,
        }) = &member.clustering
        else {
            continue;
        };
        by_run
            .entry((batch.split('-').next(), *settled))
            .or_default()
            .push(member);
    }
    let all = digest(members.iter());
    by_run
        .into_iter()
        .any(|((_, rest), own)| rest.wrapping_add(digest(own.into_iter())) == all)
}

/// Of the files that no merge takes.
fn digest_of_rest(members: &[Member], choice: &Choice) -> u32 {
    let merged = choice
        .merges
        .iter()
        .flat_map(|merge| &merge.files)
        .map(|&file| &members[file]);
    digest(members.iter()).wrapping_sub(digest(merged))
}

fn digest<'a>(members: impl Iterator<Item = &'a Member<'a>>) -> u32 {
    let files = members.map(|member| member.footer);
    files
        .map(|file| file_digest(&file.path, file.bytes))
        .fold(0, u32::wrapping_add)
}
