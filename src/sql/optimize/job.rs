//! The job of a `lindel_optimize` on a folder: it rewrites the merges of a survey, and commits each on its own.

use std::collections::HashMap;

use super::call::Call;
use super::partitions::{self, Chosen};
use super::survey::{Skipped, Survey};
use crate::dataset::write_options::WriteOptions;
use crate::dataset::{Change, DataFile, Goal, RunId, Snapshot, Staging};
use crate::host::{Factory, Lease, Result, Type, Value};
use crate::parquet_io::FooterKeys;
use crate::parquet_io::geo::Covering;
use crate::rewrite::{InputFile, Intake, NewFile, PartitionValue, Sizes, Task};
use crate::sql::filters::threads;
use crate::sql::jobs::{
    Commit, Job, NO_QUESTION, Outcome, list_text, memory_for_rows, on_all_threads, quoted_text,
};
use crate::upkeep::Kind;

/// The columns of the result.
pub const COLUMNS: &str = "files_read BIGINT, bytes_read BIGINT, files_written BIGINT, bytes_written BIGINT, rows_written BIGINT, \
                           share_before DOUBLE, share_after DOUBLE, unreadable VARCHAR[], skipped STRUCT(file VARCHAR, reason VARCHAR)[]";
/// To a task, each merge is a partition with this key.
const MERGE_KEY: &str = "merge";

pub struct OptimizeJob {
    call: Call,
    snapshot: Snapshot,
}

/// A job that knows its merges.
struct Run<'a> {
    lease: &'a Lease,
    id: RunId,
    survey: Survey,
    options: WriteOptions,
}

impl OptimizeJob {
    pub fn new(call: Call, snapshot: Snapshot) -> Self {
        Self { call, snapshot }
    }

    /// Reads the footers, and chooses the merges. Without a readable file there are no options, and nothing to do.
    fn survey(&self, factory: Factory) -> Result<(Survey, Option<WriteOptions>)> {
        let (snapshot, mut survey) = (&self.snapshot, Survey::default());
        let path = |index: usize| snapshot.folder.join(&snapshot.files[index].path);
        let (linked, own): (Vec<usize>, Vec<usize>) =
            (0..snapshot.files.len()).partition(|&index| snapshot.files[index].is_linked);
        linked
            .into_iter()
            .for_each(|index| survey.skip_link(path(index)));
        let footers = snapshot.footers(&factory, &own, threads(factory)?)?;
        let footers = survey.oldest_first(own.into_iter().map(path).zip(footers))?;
        if footers.is_empty() {
            return Ok((survey, None));
        }
        let (request, goals) = self
            .call
            .completed(snapshot.record(&factory, self.call.needs_record())?)?;
        survey.choose(factory, &request, &goals, footers)?;
        Ok((survey, Some(goals.options)))
    }
}

impl Job for OptimizeJob {
    fn ask(&mut self, _: Factory) -> Result<String> {
        let paths: Vec<String> = self
            .snapshot
            .files
            .iter()
            .map(|file| self.snapshot.folder.join(&file.path))
            .collect();
        match &self.call.partitions {
            Some(condition) if !paths.is_empty() => {
                partitions::question(condition, &paths, &self.call.names[0])
            }
            _ => Ok(NO_QUESTION.into()),
        }
    }

    fn hear(&mut self, _: Factory, answer: &Value, answer_type: &Type) -> Result<()> {
        let chosen = Chosen::new(answer, answer_type)?;
        self.snapshot.narrow(|path| chosen.holds(path));
        Ok(())
    }

    fn execute(self: Box<Self>, lease: &Lease) -> Result<Commit> {
        let (survey, options) = lease.with(|factory| self.survey(factory))?;
        let (snapshot, has_share) = (self.snapshot, options.is_some());
        let Some(options) = options.filter(|_| !survey.schedule.merges.is_empty()) else {
            return Ok(Box::new(move |_| {
                Ok(outcome(&snapshot, &survey, &[], has_share))
            }));
        };
        let mut run = Run {
            lease,
            id: snapshot.next_run(),
            survey,
            options,
        };
        let staging = Staging::create(lease, snapshot.folder.clone(), run.id.clone())?;
        let written = on_all_threads(lease, || run.write_merges(&staging))?;

        let listed: HashMap<String, &DataFile> = snapshot
            .files
            .iter()
            .map(|file| (snapshot.folder.join(&file.path), file))
            .collect();
        let change = |(merge, files): &(usize, Vec<NewFile>)| {
            let replaces: Vec<DataFile> = run.survey.schedule.merges[*merge]
                .files
                .iter()
                .map(|footer| listed[&footer.path].clone())
                .collect();
            Change {
                partition: replaces[0].partition().into(),
                added: files.iter().map(|file| file.written.path.clone()).collect(),
                replaces,
            }
        };
        let changes: Vec<Change> = written.iter().map(change).collect();
        staging.secure(&Goal::Changes, &changes)?;
        let survey = run.survey;
        Ok(Box::new(move |factory| {
            let are_made = staging.commit(&factory, &Goal::Changes, &changes)?;
            let made = written
                .into_iter()
                .zip(are_made)
                .filter_map(|(merge, is_made)| is_made.then_some(merge));
            Ok(outcome(&snapshot, &survey, &Vec::from_iter(made), true))
        }))
    }
}

impl Run<'_> {
    /// Returns the new files of each merge, after its index. Merges with the same columns are written as one task.
    fn write_merges(&mut self, staging: &Staging) -> Result<Vec<(usize, Vec<NewFile>)>> {
        let merges = &self.survey.schedule.merges;
        // Each row is read, written and checked.
        self.lease
            .expect(3 * merges.iter().map(|merge| merge.rows).sum::<u64>());
        let mut waiting = (0..merges.len())
            .map(|merge| Ok((merge, Kind::of(&merges[merge].files)?)))
            .collect::<Result<Vec<_>>>()?;
        let mut written = Vec::new();
        for number in 0.. {
            let Some((first, model)) = waiting.first().cloned() else {
                break;
            };
            let merges = &self.survey.schedule.merges;
            let goes_along = |(merge, kind): &mut (usize, Kind)| {
                merges[*merge].kind == merges[first].kind && kind.is_written_like(&model)
            };
            let together: Vec<(usize, Kind)> = waiting.extract_if(.., goes_along).collect();
            let intake = Intake::new(
                self.task(number, &together)?,
                self.lease.with(memory_for_rows)?,
            )?;
            match intake.execute(
                self.lease,
                &staging.path(&format!("new-{number}-")).to_string_lossy(),
            )? {
                Ok(files) => {
                    let mut by_merge = HashMap::<String, Vec<NewFile>>::new();
                    files.into_iter().for_each(|file| {
                        by_merge
                            .entry(file.partition.clone())
                            .or_default()
                            .push(file)
                    });
                    written.extend(together.iter().map(|&(merge, _)| {
                        (
                            merge,
                            by_merge.remove(&partition_of(merge)).unwrap_or_default(),
                        )
                    }));
                }
                Err(unreadable) => {
                    for (merge, _) in together {
                        let files = &mut self.survey.schedule.merges[merge].files;
                        files.retain(|footer| {
                            unreadable.iter().all(|(path, _)| *path != footer.path)
                        });
                        waiting.extend(
                            (!files.is_empty())
                                .then(|| Kind::of(files))
                                .transpose()?
                                .map(|kind| (merge, kind)),
                        );
                    }
                    unreadable
                        .into_iter()
                        .try_for_each(|(path, error)| self.survey.skip_unreadable(path, error))?;
                }
            }
        }
        Ok(written)
    }

    /// For merges whose files are all written alike.
    fn task(&self, number: usize, together: &[(usize, Kind)]) -> Result<Task> {
        let (merges, (first, model)) = (&self.survey.schedule.merges, &together[0]);
        let axes = &self.survey.axes[merges[*first].kind];
        let options = self.options.for_axes(&axes.workload.axes);
        let mut schema = model.schema.clone();
        options.annotate(&mut schema)?;
        let keys_of = |kind: &Kind| {
            let mut carried =
                FooterKeys::carried_from(kind.files.iter().map(|footer| &**footer), &schema);
            carried.extend(options.keys.clone());
            let mut geo = kind.geo.clone();
            // A covering that the files only claim is taken out of the key.
            geo.iter_mut()
                .for_each(|geo| drop(Covering::all(geo, &schema)));
            FooterKeys {
                carried,
                geo,
                ..FooterKeys::default()
            }
        };
        let inputs_of = |(merge, kind): &(usize, Kind)| {
            let partition = vec![PartitionValue::Constant(merge.to_string())];
            Vec::from_iter(
                kind.files
                    .iter()
                    .map(|footer| InputFile::new(footer.clone(), partition.clone())),
            )
        };
        let axis_sources = axes.sources(&schema)?;
        Ok(Task {
            files: together.iter().flat_map(inputs_of).collect(),
            workload: axes.workload.clone(),
            examples: axes.examples_on(&axis_sources),
            axis_sources,
            axis_types: axes.types.clone(),
            sizes: Sizes {
                file_bytes: Some(options.file_bytes()),
                group_rows: options.group_rows(),
                page_rows: options.page_rows(),
            },
            partition_keys: vec![MERGE_KEY.into()],
            keys: keys_of(model),
            own_keys: together
                .iter()
                .map(|(merge, kind)| {
                    (
                        partition_of(*merge),
                        (keys_of(kind), merges[*merge].settled),
                    )
                })
                .collect(),
            schema,
            encoding: options.encoding,
            settings: options.settings,
            run: format!("{}-{number}", self.id),
            keeps_empty_file: false,
            is_checked: true,
        })
    }
}

fn partition_of(merge: usize) -> String {
    format!("{MERGE_KEY}={merge}")
}

/// The result, once these merges have been made.
fn outcome(
    snapshot: &Snapshot,
    survey: &Survey,
    made: &[(usize, Vec<NewFile>)],
    has_share: bool,
) -> Outcome {
    let merges = || {
        made.iter()
            .map(|&(merge, _)| &survey.schedule.merges[merge])
    };
    let (old, new) = (
        || merges().flat_map(|merge| &merge.files),
        || made.iter().flat_map(|(_, files)| files),
    );
    let share = |rows_saved| {
        if has_share {
            survey.schedule.share(rows_saved).to_string()
        } else {
            "NULL".into()
        }
    };
    let root = snapshot.folder.join("");
    let relative = |text: &str| quoted_text(&text.replace(&root, ""));
    let entry = |Skipped { path, reason, .. }: &Skipped| {
        Outcome::default()
            .with("file", relative(path))
            .with("reason", relative(reason))
            .to_string()
    };
    Outcome::default()
        .with("files_read", old().count())
        .with("bytes_read", old().map(|footer| footer.bytes).sum::<u64>())
        .with("files_written", new().count())
        .with(
            "bytes_written",
            new().map(|file| file.written.bytes).sum::<u64>(),
        )
        .with(
            "rows_written",
            new().map(|file| file.written.rows).sum::<u64>(),
        )
        .with("share_before", share(0.0))
        .with(
            "share_after",
            share(merges().map(|merge| merge.rows_saved).sum()),
        )
        .with(
            "unreadable",
            list_text(
                survey
                    .skipped
                    .iter()
                    .filter(|file| file.is_unreadable)
                    .map(|file| relative(&file.path)),
            ),
        )
        .with("skipped", list_text(survey.skipped.iter().map(entry)))
}
