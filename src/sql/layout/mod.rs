//! `lindel_fit`, `lindel_key`, `lindel_tile` and `lindel_cluster`.

mod apply;
mod axes;
mod blobs;
mod columns;
mod fit;
mod layout;
mod table;

use crate::host::{Registry, Result};

pub fn register(registry: &Registry) -> Result<()> {
    fit::register(registry)?;
    apply::register(registry)?;
    layout::register(registry)?;
    table::register(registry)
}
