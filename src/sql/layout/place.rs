//! The assigning step: the function that applies a layout.

use super::blobs::Handed;
use super::internal;
use super::plan::{MATERIALIZE, ONE_PARTITION, READS_ONCE, axes_for};
use crate::bail;
use crate::host::{Batch, Bind, Error, Plan, Registry, Result, TypeId};
use crate::layout::Layout;

pub fn register(registry: &Registry) -> Result<()> {
    // Equal rows are distributed over leaves by counting them, which DuckDB has to know.
    let place =
        internal("__lindel_place", "what to sort a row by").required("layout", TypeId::Blob);
    registry.scalar(
        place
            .untyped(&["columns", "caller"])
            .returns(TypeId::UInteger)
            .volatile(),
        plan_place,
    )
}

/// All rows of a query have the same layout.
fn layout_bytes<'a>(batch: &'a Batch) -> Result<&'a [u8]> {
    let Some(bytes) = batch.arg(0)?.bytes(0) else {
        bail!("the layout is NULL; call lindel_cluster instead")
    };
    Ok(bytes)
}

fn plan_place(bind: &Bind) -> Result<Plan> {
    let (layout, caller) = (Handed::new(), bind.constant(2)?.to_string());
    Ok(Plan::new(
        bind.factory.plain(TypeId::UInteger)?,
        move |batch, output| {
            let columns = batch.nullable_arg(1)?;
            let partitions = vec![ONE_PARTITION; batch.len()];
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
