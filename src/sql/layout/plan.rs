//! The planning step: aggregates that make a layout of the points of all rows.
//!
//! `__lindel_plan` takes rows from all threads. For a large source, `__lindel_point` makes points that DuckDB sorts,
//! and `__lindel_plan_sorted` takes those.

use std::sync::{Arc, Mutex};

use bytemuck::{cast_slice, cast_slice_mut};

use super::axes::Axes;
use super::blobs::Handed;
use super::internal;
use super::request::{axes_of, fields_of};
use crate::bail;
use crate::host::{
    Aggregate, Batch, Bind, Column, Output, Plan, Registry, Result, States, Type, TypeId,
};
use crate::layout::{
    Collector, Layout, Levels, Planner, Points, Profile, SortedStream, Tally, digests, stride,
};
use crate::model::check_types;
use crate::sql::filters::threads;

/// The planner can keep partitions apart, but a query orders all its rows together.
pub const ONE_PARTITION: u64 = 0;
/// The complaint when one pass saw rows and another saw none.
pub const READS_ONCE: &str = "the source gave its rows only once, as a stream does";
/// The cure for a source that does not give the same rows twice.
pub const MATERIALIZE: &str = "copy it to a table or, in a query, name it in a MATERIALIZED CTE";

pub fn register(registry: &Registry) -> Result<()> {
    let planning = |name, job| {
        internal(name, job)
            .required("profile", TypeId::Blob)
            .untyped(&["row_group_size"])
    };
    let plan = planning("__lindel_plan", "cuts rows into row groups and pages");
    registry.aggregate::<Collecting>(plan.untyped(&["columns"]).returns(TypeId::Blob))?;
    let sorted = planning(
        "__lindel_plan_sorted",
        "the same for points that come in the order of their numbers",
    );
    let sorted = sorted
        .typed(&["key", "digest"], TypeId::UBigInt)
        .required("point", TypeId::Blob);
    registry.aggregate::<Streaming>(
        sorted
            .required("number", TypeId::BigInt)
            .returns(TypeId::Blob),
    )?;
    let point = internal("__lindel_point", "a row as a point, with its guide key");
    registry.scalar(
        point
            .required("profile", TypeId::Blob)
            .untyped(&["columns"]),
        plan_point,
    )?;
    let verify = internal(
        "__lindel_verify",
        "the layout, if it was planned on the rows that were sampled",
    );
    let verify = verify
        .required("caller", TypeId::Varchar)
        .typed(&["profile", "layout"], TypeId::Blob);
    registry.scalar(verify.returns(TypeId::Blob), plan_verify)
}

/// How to read a profile's axes from a struct of columns.
pub fn axes_for(profile: &Profile, columns: &Column) -> Result<Axes> {
    let axes = axes_of(&profile.workload, &fields_of(columns.sql_type())?)?;
    check_types(
        &profile.scales,
        &axes
            .fitted_types()
            .into_iter()
            .map(Some)
            .collect::<Vec<_>>(),
    )?;
    Ok(axes)
}

/// A profile, and how to read its axes.
pub fn read_profile(bytes: &[u8], columns: &Column) -> Result<(Arc<Profile>, Axes)> {
    let profile = Profile::from_bytes(bytes)?;
    axes_for(&profile, columns).map(|axes| (profile.into(), axes))
}

/// What both aggregates know at bind.
struct Settings {
    levels: Levels,
    threads: usize,
}

impl Settings {
    fn bind(bind: &Bind) -> Result<Self> {
        Ok(Self {
            levels: Levels::of_copy(bind.integer(1)?)?,
            threads: threads(bind.factory)?,
        })
    }

    fn planner(&self, profile: &Arc<Profile>) -> Planner {
        Planner::new(profile.clone(), self.levels, self.threads)
    }
}

/// Points are too many to copy, so they are taken out of the state that is combined or finished.
type Held<T> = Mutex<Option<Box<(T, Tally)>>>;

/// Writes the layout of each state; NULL if it has seen no row.
fn finish_each<T>(
    states: &[&Held<T>],
    mut output: Output,
    finish: fn(T, Tally) -> std::io::Result<Vec<u8>>,
) -> Result<()> {
    states
        .iter()
        .enumerate()
        .try_for_each(|(row, state)| match state.lock()?.take() {
            Some(held) => output.set_bytes(row, &finish(held.0, held.1)?),
            None => output.set_null(row),
        })
}

struct Collecting {
    settings: Settings,
    profile: Handed<(Arc<Profile>, Axes)>,
}

impl Aggregate for Collecting {
    type State = Held<Collector>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        Ok((
            Self {
                settings: Settings::bind(bind)?,
                profile: Handed::new(),
            },
            bind.factory.plain(TypeId::Blob)?,
        ))
    }

    fn start(&self) -> Self::State {
        Mutex::default()
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let (Some(bytes), columns) = (batch.arg(0)?.bytes(0), batch.nullable_arg(2)?) else {
            return Ok(());
        };
        let (profile, axes) = &*self
            .profile
            .get(bytes, |bytes| read_profile(bytes, &columns))?;
        let axes = axes.read_fields(&columns)?;
        let partitions = vec![ONE_PARTITION; batch.len()];
        let (points, digests) = (profile.points(&axes), digests(&axes));
        states.for_each_run(|state, rows| {
            let start = || {
                Box::new((
                    Collector::new(self.settings.planner(profile)),
                    Tally::default(),
                ))
            };
            let (collector, tally) = &mut **state.get_mut()?.get_or_insert_with(start);
            tally.add(&digests[rows.clone()]);
            collector.add(&partitions, &points, rows);
            Ok(())
        })
    }

    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()> {
        match (source.lock()?.take(), target.get_mut()?) {
            (Some(source), Some(target)) => {
                target.1.merge(source.1);
                target.0.absorb(source.0);
            }
            (source, target @ None) => *target = source,
            (None, _) => {}
        }
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()> {
        finish_each(states, output, Collector::finish)
    }
}

/// The argument `number` is never read. Asking DuckDB for it makes one thread bring the points, in order.
struct Streaming {
    settings: Settings,
    profile: Handed<Arc<Profile>>,
}

impl Aggregate for Streaming {
    type State = Held<SortedStream>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        Ok((
            Self {
                settings: Settings::bind(bind)?,
                profile: Handed::new(),
            },
            bind.factory.plain(TypeId::Blob)?,
        ))
    }

    fn start(&self) -> Self::State {
        Mutex::default()
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let Some(bytes) = batch.arg(0)?.bytes(0) else {
            return Ok(());
        };
        let profile = self
            .profile
            .get(bytes, |bytes| Ok(Profile::from_bytes(bytes)?.into()))?;
        let keys = batch.arg(2)?.values::<u64>()?;
        let digests = batch.arg(3)?.values::<u64>()?;
        let (points, mut point) = (batch.arg(4)?, vec![0; stride(profile.scales.len())]);
        states.for_each_run(|state, mut rows| {
            let start = || {
                Box::new((
                    SortedStream::new(self.settings.planner(&profile)),
                    Tally::default(),
                ))
            };
            let (stream, tally) = &mut **state.get_mut()?.get_or_insert_with(start);
            tally.add(&digests[rows.clone()]);
            rows.try_for_each(|row| {
                let Some(bytes) = points
                    .bytes(row)
                    .filter(|bytes| bytes.len() == size_of_val(&point[..]))
                else {
                    bail!("this is no point of the profile; call lindel_cluster instead")
                };
                cast_slice_mut(&mut point).copy_from_slice(bytes);
                Ok(stream.push(ONE_PARTITION, keys[row], &point)?)
            })
        })
    }

    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()> {
        match (source.lock()?.take(), target.get_mut()?) {
            (Some(_), Some(_)) => {
                bail!("the points came on several threads; call lindel_cluster instead")
            }
            (source, target @ None) => *target = source,
            (None, _) => {}
        }
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()> {
        finish_each(states, output, SortedStream::finish)
    }
}

fn plan_point(bind: &Bind) -> Result<Plan> {
    let fields = [
        ("key", TypeId::UBigInt),
        ("digest", TypeId::UBigInt),
        ("point", TypeId::Blob),
    ];
    let profile = Handed::new();
    Ok(Plan::new(
        bind.factory.record(&fields)?,
        move |batch, output| {
            let (Some(bytes), columns) = (batch.arg(0)?.bytes(0), batch.nullable_arg(1)?) else {
                bail!("the profile is NULL; call lindel_cluster instead")
            };
            let (profile, axes) = &*profile.get(bytes, |bytes| read_profile(bytes, &columns))?;
            let (axes, [keys, row_digests, mut blobs]) =
                (axes.read_fields(&columns)?, output.fields()?);
            let columns = profile.positions(&axes);
            let points = Points::from_columns(&columns);
            points
                .iter()
                .enumerate()
                .try_for_each(|(row, point)| blobs.set_bytes(row, cast_slice(point)))?;
            keys.values()?
                .copy_from_slice(&profile.guide_keys(&points, columns));
            row_digests.values()?.copy_from_slice(&digests(&axes));
            Ok(())
        },
    ))
}

/// A source that changes between the passes would come out in an order that was planned for other rows.
fn plan_verify(bind: &Bind) -> Result<Plan> {
    let caller = bind.constant(0)?.to_string();
    Ok(Plan::new(
        bind.factory.plain(TypeId::Blob)?,
        move |batch, mut output| {
            let (profiles, layouts) = (batch.arg(1)?, batch.nullable_arg(2)?);
            batch.live_rows().try_for_each(|row| {
                let profile = Profile::from_bytes(profiles.bytes(row).unwrap_or_default())?;
                let layout = verified(profile, layouts.bytes(row))
                    .map_err(|error| error.in_caller(&caller))?;
                output.set_bytes(row, &layout)
            })
        },
    ))
}

fn verified(profile: Profile, layout: Option<&[u8]>) -> Result<Vec<u8>> {
    let planned = layout
        .map(Layout::from_bytes)
        .transpose()?
        .map_or(Tally::default(), |layout| layout.tally);
    if (planned.rows == 0) != (profile.tally.rows == 0) {
        bail!("{READS_ONCE}; {MATERIALIZE}");
    } else if !planned.agrees_with(profile.tally) {
        bail!(
            "the source gave other values when read again, as one with random() or uuid() does; {MATERIALIZE}"
        );
    }
    Ok(layout.map_or_else(|| Layout::empty(&profile), <[u8]>::to_vec))
}
