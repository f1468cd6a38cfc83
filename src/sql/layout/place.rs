//! The assigning step: the functions that apply a layout.

use super::blobs::Handed;
use super::internal;
use super::plan::{MATERIALIZE, READS_ONCE, axes_for};
use crate::bail;
use crate::host::{Batch, Bind, Error, Plan, Registry, Result, TypeId};
use crate::layout::Layout;

pub fn register(registry: &Registry) -> Result<()> {
    let with_layout = |name, job| internal(name, job).required("layout", TypeId::Blob);
    // Equal rows are distributed over leaves by counting them, which DuckDB has to know.
    let place = with_layout("__lindel_place", "what to sort a row by")
        .required("partition", TypeId::UBigInt);
    registry.scalar(
        place
            .untyped(&["columns", "caller"])
            .returns(TypeId::UInteger)
            .volatile(),
        plan_place,
    )?;
    let file = with_layout(
        "__lindel_file",
        "the number, within its partition, of the file of a sort key",
    );
    registry.scalar(
        file.required("sort_key", TypeId::UInteger)
            .returns(TypeId::UInteger),
        plan_file,
    )?;
    let workload = with_layout(
        "__lindel_workload",
        "what a layout was planned for, as JSON with no value from the data",
    );
    registry.scalar(workload.returns(TypeId::Varchar), plan_workload)
}

/// All rows of a query have the same layout.
fn layout_bytes<'a>(batch: &'a Batch) -> Result<&'a [u8]> {
    let Some(bytes) = batch.arg(0)?.bytes(0) else {
        bail!("the layout is NULL; call lindel_cluster instead")
    };
    Ok(bytes)
}

fn plan_place(bind: &Bind) -> Result<Plan> {
    let (layout, caller) = (Handed::new(), bind.constant(3)?.to_string());
    Ok(Plan::new(
        bind.factory.plain(TypeId::UInteger)?,
        move |batch, output| {
            let (partitions, columns) = (batch.arg(1)?.values()?, batch.nullable_arg(2)?);
            let (layout, axes) = &*layout.get(layout_bytes(batch)?, |bytes| {
                let layout = Layout::from_bytes(bytes)?;
                if layout.tally.rows == 0 {
                    return Err(
                        Error::new(format!("{READS_ONCE}; {MATERIALIZE}")).in_caller(&caller)
                    );
                }
                axes_for(&layout.profile, &columns).map(|axes| (layout, axes))
            })?;
            output
                .values()?
                .copy_from_slice(&layout.sort_keys(&partitions, &axes.read_fields(&columns)?));
            Ok(())
        },
    ))
}

fn plan_file(bind: &Bind) -> Result<Plan> {
    let layout = Handed::new();
    Ok(Plan::new(
        bind.factory.plain(TypeId::UInteger)?,
        move |batch, output| {
            let layout =
                layout.get(layout_bytes(batch)?, |bytes| Ok(Layout::from_bytes(bytes)?))?;
            let keys = batch.arg(1)?.values()?;
            output
                .values()?
                .iter_mut()
                .zip(&*keys)
                .for_each(|(slot, &key)| *slot = layout.file(key));
            Ok(())
        },
    ))
}

fn plan_workload(bind: &Bind) -> Result<Plan> {
    Ok(Plan::new(
        bind.factory.plain(TypeId::Varchar)?,
        |batch, mut output| {
            let json =
                serde_json::to_vec(&Layout::from_bytes(layout_bytes(batch)?)?.profile.workload)?;
            (0..batch.len()).try_for_each(|row| output.set_bytes(row, &json))
        },
    ))
}
