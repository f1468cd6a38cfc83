//! The sampling step: an aggregate that makes a profile of a source.

use super::axes::{Axes, check_not_wkb};
use super::internal;
use super::request::{Request, axes_of, fields_of};
use crate::host::{Aggregate, Batch, Bind, Output, Registry, Result, States, Type, TypeId};
use crate::layout::{PROFILE_SAMPLE_ROWS, Profile, Tally, digests, fits_in_memory};
use crate::model::{Sample, priorities};
use crate::pruning::{AxisType, Workload};

pub fn register(registry: &Registry) -> Result<()> {
    let signature =
        internal("__lindel_sample", "the profile of some rows, and whether they are too many to plan at once");
    registry.aggregate::<Sampling>(signature.untyped(&["request", "columns"]))
}

struct Sampling {
    request: Request,
    workload: Workload,
    axes: Axes,
    types: Vec<AxisType>,
}

impl Aggregate for Sampling {
    type State = (Sample, Tally);

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let request = Request::of_argument(bind, 0)?;
        let workload = request.resolve(&bind.types[1])?;
        let axes = axes_of(&workload, &fields_of(&bind.types[1])?)?;
        let result = bind.factory.record(&[("profile", TypeId::Blob), ("is_large", TypeId::Boolean)])?;
        Ok((Self { request, workload, types: axes.fitted_types(), axes }, result))
    }

    fn start(&self) -> Self::State {
        (Sample::new(&self.types, PROFILE_SAMPLE_ROWS), Tally::default())
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let axes = self.axes.read_fields(&batch.nullable_arg(1)?)?;
        let (priorities, digests) = (priorities(&axes), digests(&axes));
        states.for_each_run(|(sample, tally), rows| {
            tally.add(&digests[rows.clone()]);
            sample.offer(&axes, &priorities, rows);
            Ok(())
        })
    }

    fn combine(&self, source: &Self::State, (sample, tally): &mut Self::State) -> Result<()> {
        sample.merge(&source.0);
        tally.merge(source.1);
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], output: Output) -> Result<()> {
        let [mut profiles, is_large] = output.fields()?;
        let is_large = is_large.values::<u8>()?;
        for (row, (sample, tally)) in states.iter().enumerate() {
            let profile = self.profile(sample, *tally).map_err(|error| error.in_caller(&self.request.caller))?;
            profiles.set_bytes(row, &profile.to_bytes())?;
            is_large[row] = (!fits_in_memory(tally.rows, profile.scales.len())).into();
        }
        Ok(())
    }
}

impl Sampling {
    fn profile(&self, sample: &Sample, tally: Tally) -> Result<Profile> {
        let axes = sample.axes();
        self.types.iter().zip(&axes).try_for_each(|(axis_type, values)| check_not_wkb(axis_type, values))?;
        Ok(Profile { workload: self.workload.clone(), scales: Profile::learn_scales(&self.types, &axes), tally })
    }
}
