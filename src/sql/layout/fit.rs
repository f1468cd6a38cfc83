//! `lindel_fit`.

use super::axes::Axes;
use crate::host::{
    Aggregate, Batch, Bind, Output, Registry, Result, Signature, States, Type, TypeId,
};
use crate::layout::{MODEL_SAMPLE_ROWS, check_not_wkb, fit_model};
use crate::model::{Sample, priorities};
use crate::pruning::AxisType;

pub fn register(registry: &Registry) -> Result<()> {
    let signature = Signature::new(
        "lindel_fit",
        "Learns how the values of 1 to 8 columns of unlike types are spread, and returns a model for lindel_key and \
         lindel_tile.",
        "SELECT lindel_fit(country, population) FROM cities",
    );
    registry.aggregate::<Fit>(
        signature
            .untyped(&["column"])
            .repeated("more_columns")
            .returns(TypeId::Blob),
    )
}

struct Fit {
    axes: Axes,
    types: Vec<AxisType>,
}

impl Aggregate for Fit {
    type State = Sample;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let axes = Axes::of_arguments(bind, 0)?;
        Ok((
            Self {
                types: axes.fitted_types(),
                axes,
            },
            bind.factory.plain(TypeId::Blob)?,
        ))
    }

    fn start(&self) -> Sample {
        Sample::new(&self.types, MODEL_SAMPLE_ROWS)
    }

    fn update(&self, batch: &Batch, states: &mut States<Sample>) -> Result<()> {
        let axes = self.axes.read_arguments(batch, 0)?;
        let priorities = priorities(&axes);
        states.for_each_run(|sample, rows| {
            sample.offer(&axes, &priorities, rows);
            Ok(())
        })
    }

    fn combine(&self, source: &Sample, target: &mut Sample) -> Result<()> {
        target.merge(source);
        Ok(())
    }

    fn finish(&self, states: &[&Sample], mut output: Output) -> Result<()> {
        for (row, sample) in states.iter().enumerate() {
            let axes = sample.axes();
            self.types
                .iter()
                .zip(&axes)
                .try_for_each(|(axis_type, values)| check_not_wkb(axis_type, values))?;
            output.set_bytes(row, &fit_model(&self.types, &axes))?;
        }
        Ok(())
    }
}
