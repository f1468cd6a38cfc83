//! The sampling step: an aggregate that makes a profile of a source.

use super::axes::Axes;
use super::internal;
use super::request::{Request, candidate_axes, fields_of};
use crate::host::{Aggregate, Batch, Bind, Output, Registry, Result, States, Type, TypeId};
use crate::layout::{PROFILE_SAMPLE_ROWS, Profile, Tally, check_not_wkb, digests, fits_in_memory};
use crate::model::{Sample, priorities};
use crate::pruning::{AxisType, Example, Workload};

pub fn register(registry: &Registry) -> Result<()> {
    let signature = internal(
        "__lindel_sample",
        "the profile of some rows, and whether they are too many to plan at once",
    );
    registry.aggregate::<Sampling>(signature.untyped(&["request", "columns"]))
}

struct Sampling {
    request: Request,
    /// With all axes that the examples restrict.
    workload: Workload,
    examples: Vec<Example>,
    axes: Axes,
    types: Vec<AxisType>,
}

impl Aggregate for Sampling {
    /// A tally for each axis, since some axes may be left out in the end.
    type State = (Sample, Vec<Tally>);

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let request = Request::of_argument(bind, 0)?;
        let (workload, examples) = request.resolve(bind.factory, &bind.types[1])?;
        let axes = candidate_axes(&workload, &fields_of(&bind.types[1])?)?;
        let result = bind.factory.record(&[
            ("profile", TypeId::Blob),
            ("is_large", TypeId::Boolean),
            ("is_empty", TypeId::Boolean),
        ])?;
        Ok((
            Self {
                request,
                workload,
                examples,
                types: axes.fitted_types(),
                axes,
            },
            result,
        ))
    }

    fn start(&self) -> Self::State {
        (
            Sample::new(&self.types, PROFILE_SAMPLE_ROWS),
            vec![Tally::default(); self.types.len()],
        )
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let axes = self.axes.read_fields(&batch.nullable_arg(1)?)?;
        let (priorities, digests) = (
            priorities(&axes),
            axes.chunks(1).map(digests).collect::<Vec<_>>(),
        );
        states.for_each_run(|(sample, tallies), rows| {
            tallies
                .iter_mut()
                .zip(&digests)
                .for_each(|(tally, digests)| tally.add(&digests[rows.clone()]));
            sample.offer(&axes, &priorities, rows);
            Ok(())
        })
    }

    fn combine(&self, source: &Self::State, (sample, tallies): &mut Self::State) -> Result<()> {
        sample.merge(&source.0);
        tallies
            .iter_mut()
            .zip(&source.1)
            .for_each(|(tally, &other)| tally.merge(other));
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()> {
        let [mut profiles, is_large, is_empty] = output.fields()?;
        let (is_large, is_empty) = (is_large.values::<u8>()?, is_empty.values::<u8>()?);
        for (row, (sample, tallies)) in states.iter().enumerate() {
            let profile = self
                .profile(sample, tallies)
                .map_err(|error| error.in_caller(&self.request.caller))?;
            profiles.set_bytes(row, &profile.to_bytes())?;
            is_large[row] = (!fits_in_memory(profile.tally.rows, profile.scales.len())).into();
            is_empty[row] = (profile.tally.rows == 0).into();
        }
        Ok(())
    }
}

impl Sampling {
    fn profile(&self, sample: &Sample, tallies: &[Tally]) -> Result<Profile> {
        let axes = sample.axes();
        let (mut profile, kept) =
            Profile::learn(&self.workload, &self.examples, &self.types, &axes);
        kept.iter()
            .try_for_each(|&axis| check_not_wkb(&self.types[axis], &axes[axis]))?;
        // A row's digest is the sum over its axes, but the row counts once.
        kept.iter()
            .for_each(|&axis| profile.tally.merge(tallies[axis]));
        profile.tally.rows = tallies[0].rows;
        if fits_in_memory(profile.tally.rows, kept.len()) {
            return Ok(profile);
        }
        Ok(profile.with_guide(&Vec::from_iter(kept.iter().map(|&axis| axes[axis].clone())))?)
    }
}
