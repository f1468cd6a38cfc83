//! `lindel_cluster` and the steps of its query; `lindel_fit`, `lindel_key` and `lindel_tile`; `lindel_advise`.
//!
//! [`source`] and [`request`] settle what to read and what to cluster by, and [`query`] writes the SQL. That calls the
//! functions of [`sample`], [`plan`] and [`place`], one for each pass over the rows.

mod advise;
mod apply;
pub mod axes;
mod blobs;
mod cluster;
mod examples;
mod fit;
mod place;
mod plan;
pub mod query;
pub mod request;
mod sample;
pub mod source;
mod trial;

use crate::host::{Registry, Result, Signature};

pub fn register(registry: &Registry) -> Result<()> {
    fit::register(registry)?;
    apply::register(registry)?;
    source::register(registry)?;
    request::register(registry)?;
    sample::register(registry)?;
    plan::register(registry)?;
    place::register(registry)?;
    trial::register(registry)?;
    advise::register(registry)?;
    cluster::register(registry)
}

/// The signature of a function that only lindel's own queries call.
fn internal(name: &str, job: &str) -> Signature {
    Signature::new(
        name,
        format!("Internal to lindel_cluster: {job}."),
        cluster::EXAMPLE,
    )
}
