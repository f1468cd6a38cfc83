//! `__lindel_step`: what a run does to files, and how it lives from one statement to the next.
//!
//! DuckDB tells an extension of no failure, but it drops a statement's plan whatever happens. So a run belongs to the
//! plan of the statement at work: binding takes it, and only a step that succeeds parks it for the next statement.
//! After an error or an interrupt nobody holds it, and dropping it removes the staging folder.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::{Job, Merge, Ticket, decode, internal};
use crate::bail;
use crate::host::{
    Batch as Arguments, Bind, Error, Factory, Interrupts, Plan, Registry, Result, TypeId,
};
use crate::upkeep::record::{self, Record};
use crate::upkeep::{Batch, Goal, NewFile, Run, RunId};

/// The next statement follows at once. A run that has been parked this long was interrupted between two.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

static RUNS: LazyLock<Mutex<HashMap<RunId, Slot>>> = LazyLock::new(Mutex::default);

struct Slot {
    session: Weak<Mutex<Session>>,
    parked: Option<(Instant, Arc<Mutex<Session>>)>,
}

/// A run, with what its result needs.
struct Session {
    /// `None` once it has swapped.
    run: Option<Run>,
    merges: Vec<Merge>,
    share_before: f64,
}

/// The input of `stage`: what COPY wrote.
#[derive(Deserialize)]
struct Written {
    job: String,
    workload: String,
    groups_per_file: Option<u64>,
    pieces: Option<Vec<Piece>>,
}

#[derive(Deserialize)]
struct Piece {
    name: String,
    rows: u64,
    /// `column=value` for each partition column, and last for the number of the row group.
    steps: Option<Vec<String>>,
}

/// The input of `verify`.
#[derive(Deserialize)]
struct Compared {
    share_before: String,
    /// The merges whose new files do not have the old ones' rows.
    differing: Option<Vec<usize>>,
}

pub fn register(registry: &Registry) -> Result<()> {
    let signature =
        internal("__lindel_step", "one step of a run").untyped(&["ticket", "step", "input"]);
    registry.scalar(signature.returns(TypeId::Varchar).volatile(), plan_step)
}

fn plan_step(bind: &Bind) -> Result<Plan> {
    let (ticket, step): (Ticket, _) = (
        serde_json::from_str(&bind.constant(0)?.to_string())?,
        bind.constant(1)?.to_string(),
    );
    let may_start = matches!(&*step, "hold" | "stage");
    let session =
        take(bind.factory, &ticket, may_start).map_err(|error| error.in_caller(&ticket.caller))?;
    Ok(Plan::new(
        bind.factory.plain(TypeId::Varchar)?,
        move |arguments, mut output| {
            for row in 0..arguments.len() {
                let answer = session
                    .lock()?
                    .step(&step, arguments, row)
                    .map_err(|error| error.in_caller(&ticket.caller))?;
                if answer == "parked" {
                    // After an interrupt, no next statement would come to take the run.
                    Interrupts::new(arguments.factory()).check_now()?;
                    let parked = Some((Instant::now(), session.clone()));
                    RUNS.lock()?.insert(
                        ticket.id.clone(),
                        Slot {
                            session: Arc::downgrade(&session),
                            parked,
                        },
                    );
                }
                output.set_bytes(row, answer.as_bytes())?;
            }
            Ok(())
        },
    ))
}

/// The ticket's run, which from now on lives only as long as someone holds it.
fn take(factory: Factory, ticket: &Ticket, may_start: bool) -> Result<Arc<Mutex<Session>>> {
    let mut runs = RUNS.lock()?;
    let held = runs
        .remove(&ticket.id)
        .and_then(|slot| slot.session.upgrade());
    runs.retain(|_, slot| match &slot.parked {
        Some((since, _)) => since.elapsed() < ABANDONED_AFTER,
        None => slot.session.strong_count() > 0,
    });
    let session = match held {
        Some(session) => session,
        None if may_start => {
            let run = Run::start(&factory, ticket.folder.clone(), ticket.id.clone())?;
            Arc::new(Mutex::new(Session {
                run: Some(run),
                merges: Vec::new(),
                share_before: 0.0,
            }))
        }
        None => bail!("the run has ended, and nothing was changed; run the statement again"),
    };
    runs.insert(
        ticket.id.clone(),
        Slot {
            session: Arc::downgrade(&session),
            parked: None,
        },
    );
    Ok(session)
}

impl Session {
    fn step(&mut self, step: &str, arguments: &Arguments, row: usize) -> Result<String> {
        let input = arguments.nullable_arg(2)?;
        let Some(run) = &mut self.run else {
            bail!("the run has ended")
        };
        match step {
            "hold" => return Ok("held".into()),
            "stage" => {
                let (goal, batches, merges) =
                    sort_pieces(decode(&input.value(row)?, input.sql_type())?)?;
                run.stage(goal, batches);
                self.merges = merges;
                let mut interrupts = Interrupts::new(arguments.factory());
                while run.finish_next()? {
                    interrupts.check()?;
                }
            }
            "verify" => {
                let Compared {
                    share_before,
                    differing,
                } = decode(&input.value(row)?, input.sql_type())?;
                self.share_before = share_before.parse()?;
                // A file that changed meanwhile explains a difference. The swap leaves its merge out.
                let failed = differing
                    .into_iter()
                    .flatten()
                    .find(|&merge| run.is_current(merge));
                if let Some(old) = failed.and_then(|merge| self.merges.get(merge)?.replaces.first())
                {
                    bail!(
                        "the rows of \"{}\" and the files merged with it did not come back the same from the new files, \
                         so nothing was changed; a column may have a type that DuckDB cannot write as it is",
                        old.path
                    );
                }
            }
            "swap" => return self.swap(arguments.factory()),
            _ => bail!("there is no step {step}"),
        }
        Ok("parked".into())
    }

    /// Returns the text of a struct.
    fn swap(&mut self, factory: Factory) -> Result<String> {
        let outcome = self
            .run
            .take()
            .ok_or_else(|| Error::new("the run has ended"))?
            .swap(&factory)?;
        let merged: Vec<&Merge> = outcome
            .batches
            .iter()
            .filter_map(|&batch| self.merges.get(batch))
            .collect();
        let read: Vec<u64> = merged
            .iter()
            .flat_map(|merge| &merge.replaces)
            .map(|file| file.stamp.bytes)
            .collect();
        let share_after = self.share_before - merged.iter().map(|merge| merge.gain).sum::<f64>();
        let (files_read, bytes_read) = (read.len(), read.iter().sum::<u64>());
        Ok(format!(
            "{{files: {}, rows: {}, bytes: {}, files_read: {files_read}, bytes_read: {bytes_read}, \
             share_before: {}, share_after: {share_after}}}",
            outcome.files, outcome.rows, outcome.bytes, self.share_before
        ))
    }
}

/// Sorts what COPY wrote into files, and those into batches.
fn sort_pieces(written: Written) -> Result<(Goal, Vec<Batch>, Vec<Merge>)> {
    let job: Job = serde_json::from_str(&written.job)?;
    let mut pieces = written.pieces.unwrap_or_default();
    // An empty file keeps the schema of an empty source, but adds nothing to files that are there.
    pieces.retain(|piece| piece.rows > 0 || !matches!(job.goal, Goal::Batches));
    let mut files = files_by_partition(pieces, written.groups_per_file.unwrap_or(u64::MAX).max(1))?;
    let batch = |partition: &str, files, replaces: &[_], keys: &[(Vec<u8>, Vec<u8>)]| Batch {
        partition: partition.into(),
        files,
        replaces: replaces.to_vec(),
        keys: keys.iter().cloned().collect(),
        geo: job.geo.clone(),
    };
    let mut batches: Vec<Batch> = match &job.merges {
        None => files
            .into_iter()
            .map(|(partition, files)| batch(&partition, files, &[], &job.keys))
            .collect(),
        Some(merges) => (merges.iter().enumerate())
            .map(|(index, Merge { replaces, keys, .. })| {
                let files = files
                    .remove(&format!("{}={index}", job.ticket.column("merge")))
                    .unwrap_or_default();
                batch(
                    replaces.first().map_or_default(|file| file.partition()),
                    files,
                    replaces,
                    keys,
                )
            })
            .collect(),
    };

    let merges = job.merges.unwrap_or_default();
    let mut record = Record::new(
        serde_json::from_str(&written.workload)?,
        job.settings,
        String::new(),
    );
    for (index, batch) in batches.iter_mut().enumerate() {
        record.batch = format!("{}-{index}", job.ticket.id);
        record.settled = merges.get(index).and_then(|merge| merge.settled);
        batch
            .keys
            .insert(record::KEY.into(), record.to_json().into());
    }
    Ok((job.goal, batches, merges))
}

/// The files of each partition, in the order of their rows.
fn files_by_partition(
    pieces: Vec<Piece>,
    groups_per_file: u64,
) -> Result<BTreeMap<String, Vec<NewFile>>> {
    let last_number = |text: &str| {
        text.trim_end_matches(".piece")
            .rsplit(['_', '='])
            .next()
            .unwrap_or("")
            .parse::<u64>()
    };
    // By partition, file, group and the number that COPY gave the piece. Without a group, a piece is a whole file.
    let mut sorted = BTreeMap::new();
    for Piece { name, steps, .. } in pieces {
        let (mut steps, number) = (steps.unwrap_or_default(), last_number(&name)?);
        // Anyone can call a step, and these names become paths that DuckDB does not check.
        if !(is_one_name(&name) && steps.iter().all(|step| is_one_name(step))) {
            bail!("\"{name}\" is no file that COPY wrote");
        }
        let group = steps.pop().map(|step| last_number(&step)).transpose()?;
        sorted.insert(
            (
                steps.join("/"),
                group.map_or(number, |group| group / groups_per_file),
                group,
                number,
            ),
            name,
        );
    }
    let (mut files, mut last) = (BTreeMap::<String, Vec<NewFile>>::new(), None);
    for ((partition, file, group, _), name) in sorted {
        let files = files.entry(partition).or_default();
        match files.last_mut() {
            _ if group.is_none() => files.push(NewFile::Whole(name)),
            Some(NewFile::Pieces(names)) if last == Some(file) => names.push(name),
            _ => files.push(NewFile::Pieces(vec![name])),
        }
        last = Some(file);
    }
    Ok(files)
}

fn is_one_name(name: &str) -> bool {
    Path::new(name).file_name() == Some(name.as_ref())
}
