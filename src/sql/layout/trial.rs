//! `__lindel_trial`: the aggregate that samples the points of a source, and tries layouts on them.

use std::sync::{Arc, Mutex};

use super::advise::{group_rows_argument, internal};
use super::axes::Axes;
use super::blobs::Handed;
use super::plan::read_profile;
use super::request::{Request, quoted_path};
use crate::advice::{Advice, SampledBatch, Shares, Trial, copy_group_rows, sampling_step};
use crate::dataset::record::Settings;
use crate::dataset::write_options::WriteOptions;
use crate::host::{Aggregate, Batch, Bind, Output, Registry, Result, States, Type, TypeId};
use crate::layout::Profile;
use crate::model::priorities;
use crate::pruning::{Example, Workload};
use crate::sql::filters::threads;

const SHARES: &str = "STRUCT(rows DOUBLE, groups DOUBLE)";

pub fn register(registry: &Registry) -> Result<()> {
    let trial = internal(
        "__lindel_trial",
        "what the filters would read of some layouts",
    )
    .untyped(&["request"]);
    let trial = trial
        .required("profile", TypeId::Blob)
        .untyped(&["row_group_size", "present_row_group_size"]);
    registry.aggregate::<Trying>(
        trial
            .required("number", TypeId::BigInt)
            .untyped(&["columns"]),
    )
}

struct Trying {
    /// With all axes that the examples restrict, of which the profile may have left some out.
    workload: Workload,
    examples: Vec<Example>,
    /// Those that `lindel_write` would have.
    options: WriteOptions,
    present_group_rows: Option<usize>,
    threads: usize,
    profile: Handed<(Arc<Profile>, Axes)>,
}

impl Aggregate for Trying {
    /// The batches are too many to copy, so they are taken out of the state that is combined or finished.
    type State = Mutex<Option<(Arc<Profile>, Vec<SampledBatch>)>>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let (workload, examples) =
            Request::of_argument(bind, 0)?.resolve(bind.factory, &bind.types[5])?;
        let rows = |index| group_rows_argument(bind, index);
        let settings = Settings {
            row_group_size: rows(2)?.map(|rows| rows as u32),
            ..Settings::default()
        };
        let options = WriteOptions::new(settings)?.for_axes(&workload.axes);
        let (present_group_rows, threads) = (rows(3)?, threads(bind.factory)?);
        let result = format!(
            "STRUCT(as_it_lies {SHARES}, sorted {SHARES}, learnt {SHARES}, order_by VARCHAR, group_rows BIGINT)"
        );
        let trying = Self {
            workload,
            examples,
            options,
            present_group_rows,
            threads,
            profile: Handed::new(),
        };
        Ok((trying, bind.factory.parse(&result)?))
    }

    fn start(&self) -> Self::State {
        Mutex::default()
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let (Some(bytes), columns) = (batch.arg(1)?.bytes(0), batch.nullable_arg(5)?) else {
            return Ok(());
        };
        let (profile, axes) = &*self
            .profile
            .get(bytes, |bytes| read_profile(bytes, &columns))?;
        let (axes, numbers) = (axes.read_fields(&columns)?, batch.arg(4)?.values::<i64>()?);
        let (priorities, limit) = (priorities(&axes), u64::MAX / sampling_step(profile) as u64);
        states.for_each_run(|state, rows| {
            let sampled: Vec<usize> = rows.filter(|&row| priorities[row] <= limit).collect();
            if let Some(&first) = sampled.first() {
                let columns = profile.positions(
                    &axes
                        .iter()
                        .map(|axis| axis.pick(&sampled))
                        .collect::<Vec<_>>(),
                );
                let (_, batches) = state
                    .get_mut()?
                    .get_or_insert_with(|| (profile.clone(), Vec::new()));
                batches.push(SampledBatch {
                    first_row: numbers[first],
                    columns,
                });
            }
            Ok(())
        })
    }

    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()> {
        match (source.lock()?.take(), target.get_mut()?) {
            (Some((_, batches)), Some(target)) => target.1.extend(batches),
            (source, target @ None) => *target = source,
            (None, _) => {}
        }
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()> {
        let [as_it_lies, sorted, learnt, mut order_by, group_rows] = output.fields()?;
        group_rows
            .values()?
            .fill(copy_group_rows(self.options.group_rows()) as i64);
        let mut shares = [Vec::new(), Vec::new(), Vec::new()];
        for (row, state) in states.iter().enumerate() {
            let tried = state
                .lock()?
                .take()
                .map(|(profile, batches)| self.run(&profile, batches))
                .transpose()?;
            let (found, names) = tried.unwrap_or_default();
            shares
                .iter_mut()
                .zip(found)
                .for_each(|(shares, found)| shares.push(found));
            match names {
                Some(names) => order_by.set_bytes(row, names.as_bytes())?,
                None => order_by.set_null(row)?,
            }
        }
        [as_it_lies, sorted, learnt]
            .into_iter()
            .zip(shares)
            .try_for_each(|(output, shares)| write_shares(output, &shares))
    }
}

impl Trying {
    /// The shares in the order of the result's fields, and the columns to sort by as SQL.
    fn run(
        &self,
        profile: &Arc<Profile>,
        batches: Vec<SampledBatch>,
    ) -> Result<([Option<Shares>; 3], Option<String>)> {
        let (all, kept) = (&self.workload.axes, &profile.workload.axes);
        let kept_index = |axis: usize| kept.iter().position(|kept| *kept == all[axis]);
        let on_kept_axes = |example: &Example| Example {
            scan: example.scan.on_axes(kept_index),
            ..*example
        };
        let examples = &self.examples.iter().map(on_kept_axes).collect::<Vec<_>>();
        let &Self {
            present_group_rows,
            threads,
            ..
        } = self;
        let Advice {
            as_it_lies,
            sorted,
            learnt,
        } = Trial {
            profile,
            examples,
            group_rows: self.options.group_rows(),
            page_rows: self.options.page_rows(),
            present_group_rows,
            threads,
        }
        .run(batches)?;
        let (sort_axes, sorted) = sorted.unzip();
        let names = |axes: Vec<usize>| {
            axes.iter()
                .map(|&axis| quoted_path(&kept[axis].path))
                .collect::<Vec<_>>()
                .join(", ")
        };
        Ok(([as_it_lies, sorted, Some(learnt)], sort_axes.map(names)))
    }
}

fn write_shares(output: Output, shares: &[Option<Shares>]) -> Result<()> {
    for (field, mut output) in output.fields::<2>()?.into_iter().enumerate() {
        (0..shares.len())
            .filter(|&row| shares[row].is_none())
            .try_for_each(|row| output.set_null(row))?;
        for (slot, shares) in output.values::<f64>()?.iter_mut().zip(shares) {
            *slot = shares.map_or_default(|Shares { rows, groups }| [rows, groups][field]);
        }
    }
    Ok(())
}
