//! The two functions that `lindel_cluster` plans and applies a layout with.

use std::sync::Mutex;

use super::blobs::Blobs;
use super::table::EXAMPLE;
use crate::cluster::{GroupSize, Layout, Model, Planner};
use crate::host::{Aggregate, Batch, Bind, Output, Plan, Registry, Result, Signature, States, Type, TypeId};

pub fn register(registry: &Registry) -> Result<()> {
    let plan = Signature::new(
        "__lindel_plan",
        "Internal to lindel_cluster: cuts keys, which come in the order of their numbers, into row groups.",
        EXAMPLE,
    );
    let plan = plan.required("model", TypeId::Blob).required("key", TypeId::UBigInt).required("number", TypeId::BigInt);
    registry.aggregate::<Planning>(plan.untyped(&["row_group_size"]).returns(TypeId::Blob))?;
    let place =
        Signature::new("__lindel_place", "Internal to lindel_cluster: what to sort the row with this key by.", EXAMPLE);
    let place = place.required("layout", TypeId::Blob).required("key", TypeId::UBigInt);
    registry.scalar(place.returns(TypeId::UBigInt), plan_place)
}

/// The argument `number` is never read. Asking DuckDB for it makes one thread bring the keys, in order.
struct Planning {
    size: GroupSize,
    models: Blobs<Model>,
}

impl Aggregate for Planning {
    /// A planner is too large to copy, so it is taken from its state.
    type State = Mutex<Option<Box<Planner>>>;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        Ok((
            Self { size: GroupSize::new(bind.integer(3)?)?, models: Blobs::new(false) },
            bind.factory.plain(TypeId::Blob)?,
        ))
    }

    fn start(&self) -> Self::State {
        Mutex::default()
    }

    fn update(&self, batch: &Batch, states: &mut States<Self::State>) -> Result<()> {
        let Some(model) = batch.arg(0)?.bytes(0) else { return Ok(()) };
        let model = self.models.get(model, |bytes| Ok(Model::from_bytes(bytes)?))?;
        let add = |state: &mut Self::State, keys: &[u64]| -> Result<()> {
            state.get_mut()?.get_or_insert_with(|| Planner::new(model.clone(), self.size).into()).extend(keys);
            Ok(())
        };
        let keys = batch.arg(1)?.values()?;
        match states.shared() {
            Some(state) => add(state, &keys),
            None => (0..batch.len()).try_for_each(|row| add(states.of_row(row), &keys[row..=row])),
        }
    }

    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()> {
        match (&mut *source.lock()?, target.get_mut()?) {
            (Some(source), Some(target)) => target.absorb(source),
            (source, target @ None) => *target = source.take(),
            (None, _) => {}
        }
        Ok(())
    }

    fn finish(&self, states: &[&Self::State], mut output: Output) -> Result<()> {
        for (row, state) in states.iter().enumerate() {
            match state.lock()?.take() {
                Some(planner) => output.set_bytes(row, &planner.finish())?,
                None => output.set_null(row)?,
            }
        }
        Ok(())
    }
}

fn plan_place(bind: &Bind) -> Result<Plan> {
    let layouts = Blobs::new(false);
    Ok(Plan::new(bind.factory.plain(TypeId::UBigInt)?, move |batch, output| {
        let (keys, slots) = (batch.arg(1)?.values()?, output.values()?);
        match batch.arg(0)?.bytes(0) {
            Some(bytes) => {
                slots.copy_from_slice(&layouts.get(bytes, |bytes| Ok(Layout::from_bytes(bytes)?))?.places(&keys))
            }
            None => slots.fill(0),
        }
        Ok(())
    }))
}
