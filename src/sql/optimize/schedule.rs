//! From the footers of some files to the merges of one run.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;

use super::task::Task;
use super::wish::{Likeness, Wish};
use crate::host::Result;
use crate::layout::{DEFAULT_GROUP_ROWS, PAGE_ROWS};
use crate::pruning::{Axis, Estimate};
use crate::sql::statistics::Dataset;
use crate::sql::write::SMALL_GROUP_ROWS;
use crate::upkeep::choice::{self, Choice, Scope, Sizes};
use crate::upkeep::record::{Record, file_digest};

/// A partition is judged by this many probes, or by fewer if the whole plan would otherwise take longer than reading
/// the footers does.
const MOST_PROBES: usize = 4096;
const FEWEST_PROBES: usize = 24;
const PROBES_OF_ALL_PARTITIONS: usize = 200_000;
const PROBES_TIMES_FILES: usize = 3_000_000;

/// What a run is to do.
pub struct Schedule {
    pub wish: Wish,
    /// The share of all rows that a filter can expect to read now.
    pub share: f64,
    /// Those that save most for each row written come first.
    pub merges: Vec<Merge>,
}

/// Files of one folder to rewrite together.
pub struct Merge {
    /// Indices into the dataset's files.
    pub files: Vec<usize>,
    pub rows: u64,
    pub bytes: u64,
    /// By how much it lowers the share.
    pub gain: f64,
    /// For [`Record::settled`].
    pub settled: Option<u32>,
}

/// A file of the dataset, with its record if that says it is clustered as wished.
struct Member {
    index: usize,
    groups: Range<usize>,
    clustering: Option<Clustering>,
}

#[derive(Clone)]
struct Clustering {
    batch: String,
    settled: Option<u32>,
    likeness: Likeness,
}

impl Schedule {
    /// It also gives the task the size of row groups that `lindel_write` would choose for these columns.
    pub fn new(task: &mut Task, dataset: &Dataset) -> Result<Self> {
        let wish = Wish::new(task, dataset)?;
        if task.settings.row_group_size.is_none()
            && !wish.workload.axes.iter().all(Axis::skips_pages)
        {
            (task.settings.row_group_size, task.group_rows) =
                (Some(SMALL_GROUP_ROWS), SMALL_GROUP_ROWS);
        }
        let (sizes, partitions) = (sizes(task, &wish), partitions(task, dataset, &wish));
        let members = || partitions.values().flatten();
        let rows_of = |member: &Member| {
            wish.statistics.rows[member.groups.clone()]
                .iter()
                .sum::<u64>()
        };
        let all_rows = members().map(rows_of).sum::<u64>().max(1) as f64;
        let probes = (PROBES_OF_ALL_PARTITIONS / partitions.len().max(1))
            .min((PROBES_TIMES_FILES / dataset.files.len().max(1)).max(MOST_PROBES / 16))
            .clamp(FEWEST_PROBES, MOST_PROBES);
        let choose =
            |members: &[Member], scope| choose_in(dataset, &wish, members, sizes, scope, probes);

        let (mut rows_read, mut offers) = (0.0, Vec::new());
        for members in partitions.values() {
            let scope = match task.rewrites_all {
                true => Scope::Everything,
                false if is_settled(dataset, members) => Scope::Nothing,
                false => Scope::Best,
            };
            let Some(choice) = choose(members, scope) else {
                continue;
            };
            rows_read += choice.rows_read;
            let settled = task
                .max_bytes
                .is_none()
                .then(|| digest_of_rest(dataset, members, &choice));
            offers.extend(
                choice
                    .merges
                    .into_iter()
                    .map(|merge| (merge, &members[..], settled)),
            );
        }
        // Only a new file can tell later runs of a new clustering, so the smallest is rewritten to that end.
        let is_recorded = |record: &Record| {
            wish.likeness(&record.workload) != Likeness::Other && record.settings == task.settings
        };
        if offers.is_empty() && !task.recorded.as_ref().is_some_and(is_recorded) {
            let smallest = members()
                .filter(|member| rows_of(member) > 0)
                .min_by_key(|member| dataset.files[member.index].bytes);
            offers.extend(smallest.map(|member| {
                let (rows, bytes) = (rows_of(member), dataset.files[member.index].bytes);
                (
                    choice::Merge {
                        files: vec![0],
                        rows,
                        bytes,
                        ..Default::default()
                    },
                    std::slice::from_ref(member),
                    None,
                )
            }));
        }

        let yield_of = |merge: &choice::Merge| merge.cost_saved / merge.rows as f64;
        offers.sort_by(|a, b| yield_of(&b.0).total_cmp(&yield_of(&a.0)));
        let (mut bytes_left, mut merges) = (sizes.max_bytes, Vec::new());
        for (
            choice::Merge {
                files,
                rows,
                bytes,
                rows_saved,
                ..
            },
            members,
            settled,
        ) in offers
        {
            let Some(left) = bytes_left.checked_sub(bytes) else {
                continue;
            };
            bytes_left = left;
            let files = files.into_iter().map(|file| members[file].index).collect();
            merges.push(Merge {
                files,
                rows,
                bytes,
                gain: rows_saved / all_rows,
                settled,
            });
        }
        Ok(Self {
            share: (rows_read / all_rows).min(1.0),
            merges,
            wish,
        })
    }
}

/// The folder that a file lies in.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once(std::path::is_separator)
        .map_or_default(|(folder, _)| folder)
}

fn sizes(task: &Task, wish: &Wish) -> Sizes {
    let (group_rows, has_pages) = (
        u64::from(task.group_rows),
        task.writes_page_index && wish.workload.axes.iter().all(Axis::skips_pages),
    );
    Sizes {
        group_rows,
        unit_rows: if has_pages {
            group_rows.min(PAGE_ROWS as u64)
        } else {
            group_rows
        },
        file_bytes: task.file_bytes,
        max_bytes: task.max_bytes.unwrap_or(u64::MAX),
    }
}

/// The files of each folder. One that has none of the columns belongs to some other table, and is left out.
fn partitions<'a>(
    task: &Task,
    dataset: &Dataset<'a>,
    wish: &Wish,
) -> IndexMap<&'a str, Vec<Member>> {
    let is_key = |axis: &Axis| {
        dataset
            .partitions
            .keys
            .iter()
            .any(|key| key.eq_ignore_ascii_case(&axis.path[0]))
    };
    let wanted: Vec<String> = wish
        .asked
        .iter()
        .filter(|axis| !is_key(axis))
        .map(|axis| axis.path[0].to_lowercase())
        .collect();
    let group_rows = |size: Option<u32>| size.unwrap_or(DEFAULT_GROUP_ROWS as u32);
    let clustering = |json: &str| {
        let Record {
            workload,
            settings,
            batch,
            settled,
            ..
        } = Record::parse(json.as_bytes()).ok()?;
        let likeness = wish.likeness(&workload);
        let has_same_groups =
            group_rows(settings.row_group_size) == group_rows(task.settings.row_group_size);
        (likeness != Likeness::Other && has_same_groups).then_some(Clustering {
            batch,
            settled,
            likeness,
        })
    };

    let (mut partitions, mut clusterings) = (IndexMap::<_, Vec<_>>::new(), HashMap::new());
    let (mut index, mut first_group) = (0, 0);
    for files in dataset.files.chunk_by(|a, b| a.schema == b.schema) {
        let columns = files[0].schema.columns();
        let belongs = wanted.is_empty()
            || columns
                .iter()
                .any(|(name, _)| wanted.contains(&name.to_lowercase()));
        for file in files {
            let groups = first_group..first_group + file.group_rows.len();
            first_group = groups.end;
            if belongs {
                let clustering = file.record.and_then(|json| {
                    clusterings
                        .entry(json)
                        .or_insert_with(|| clustering(json))
                        .clone()
                });
                partitions
                    .entry(folder_of(file.name))
                    .or_default()
                    .push(Member {
                        index,
                        groups,
                        clustering,
                    });
            }
            index += 1;
        }
    }
    partitions
}

/// `None` if the files have no rows.
fn choose_in(
    dataset: &Dataset,
    wish: &Wish,
    members: &[Member],
    sizes: Sizes,
    scope: Scope,
    probes: usize,
) -> Option<Choice> {
    let (mut groups, mut files, mut batches) = (Vec::new(), Vec::new(), HashMap::new());
    for Member {
        index,
        groups: own,
        clustering,
    } in members
    {
        let (first, next_batch) = (groups.len(), batches.len());
        groups.extend(own.clone());
        files.push(choice::File {
            groups: first..groups.len(),
            bytes: dataset.files[*index].bytes,
            batch: clustering
                .as_ref()
                .map(|clustering| *batches.entry(&clustering.batch).or_insert(next_batch)),
            may_misfit: clustering
                .as_ref()
                .is_some_and(|clustering| clustering.likeness == Likeness::Shifted),
        });
    }
    let estimate = Estimate::new(&wish.statistics.pick(&groups), &wish.types, 2 * probes)?;
    Some(choice::choose(
        &estimate,
        &wish.workload,
        &files,
        sizes,
        scope,
        probes,
    ))
}

/// Whether the partition is as its last run left it. Estimates differ a little once the files do, and without this a
/// second run could find something to do that the first had just passed over.
fn is_settled(dataset: &Dataset, members: &[Member]) -> bool {
    let mut by_run = HashMap::<_, Vec<&Member>>::new();
    for member in members {
        let Some(Clustering {
            batch,
            settled: Some(settled),
            likeness: Likeness::Same,
        }) = &member.clustering
        else {
            continue;
        };
        by_run
            .entry((batch.split('-').next(), *settled))
            .or_default()
            .push(member);
    }
    let all = digest(dataset, members.iter());
    by_run
        .into_iter()
        .any(|((_, rest), own)| rest.wrapping_add(digest(dataset, own.into_iter())) == all)
}

/// Of the files that no merge takes.
fn digest_of_rest(dataset: &Dataset, members: &[Member], choice: &Choice) -> u32 {
    let merged = choice
        .merges
        .iter()
        .flat_map(|merge| &merge.files)
        .map(|&file| &members[file]);
    digest(dataset, members.iter()).wrapping_sub(digest(dataset, merged))
}

fn digest<'a>(dataset: &Dataset, members: impl Iterator<Item = &'a Member>) -> u32 {
    let files = members.map(|member| &dataset.files[member.index]);
    files
        .map(|file| file_digest(file.name, file.bytes))
        .fold(0, u32::wrapping_add)
}
