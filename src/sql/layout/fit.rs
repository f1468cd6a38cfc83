//! `lindel_fit`.

use std::sync::Mutex;

use super::axes::Axes;
use crate::cluster::{AxisType, Lottery, Model, Sample};
use crate::host::{Aggregate, Batch, Bind, Output, Registry, Result, Signature, States, Type, TypeId};
use crate::sql::values::axis_type;

pub fn register(registry: &Registry) -> Result<()> {
    let signature = Signature::new(
        "lindel_fit",
        "Learns how the values of 1 to 8 columns of unlike types are spread, and returns a model for lindel_key and \
         lindel_tile.",
        "SELECT lindel_fit(country, population) FROM cities",
    );
    registry.aggregate::<Fit>(signature.untyped(&["column"]).repeated("more_columns").returns(TypeId::Blob))
}

struct Fit {
    axes: Axes,
    types: Vec<AxisType>,
    lottery: Mutex<Lottery>,
}

impl Aggregate for Fit {
    type State = Sample;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        let axes = Axes::bind(bind, 0)?;
        let untyped = axis_type(&bind.factory.plain(TypeId::Integer)?)?;
        let types = axes.types.iter().map(|of| of.as_ref().unwrap_or(&untyped).clone()).collect();
        Ok((Self { axes, types, lottery: Mutex::default() }, bind.factory.plain(TypeId::Blob)?))
    }

    fn start(&self) -> Sample {
        Sample::new(&self.types)
    }

    fn update(&self, batch: &Batch, states: &mut States<Sample>) -> Result<()> {
        let axes = self.axes.read(batch)?;
        let fingerprint = Lottery::fingerprint(&axes);
        let tickets = self.lottery.lock()?.draw(fingerprint);
        let tickets: Vec<u64> = tickets.take(batch.len()).collect();
        match states.shared() {
            Some(sample) => sample.offer(&axes, &tickets),
            None => (0..batch.len()).for_each(|row| states.of_row(row).offer_row(&axes, &tickets, row)),
        }
        Ok(())
    }

    fn combine(&self, source: &Sample, target: &mut Sample) -> Result<()> {
        target.merge(source);
        Ok(())
    }

    fn finish(&self, states: &[&Sample], mut output: Output) -> Result<()> {
        // A prepared statement then fits the same model each time it runs.
        *self.lottery.lock()? = Lottery::default();
        for (row, &sample) in states.iter().enumerate() {
            output.set_bytes(row, &Model::fit(&self.types, sample).to_bytes())?;
        }
        Ok(())
    }
}
