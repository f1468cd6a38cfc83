//! Whether the columns of rows that are put together agree: those of a target and an append, or of several sources.

use super::Job;
use super::geometry::check_same_crs;
use crate::bail;
use crate::host::{Factory, Result, Type, TypeId};
use crate::pruning::Axis;
use crate::sql::statistics::comparable;
use crate::upkeep::Goal;

/// Holds the target's columns against those of old and new rows together. Returns whether the type of any has changed.
pub fn check_columns(
    factory: Factory,
    job: &Job,
    axes: &[Axis],
    old: &Type,
    whole: &Type,
) -> Result<bool> {
    let mut is_widened = false;
    for (name, before) in old.fields()? {
        let path = std::slice::from_ref(&name);
        let Some(after) = type_at(whole, path)? else {
            continue;
        };
        is_widened |= before.to_string() != after.to_string();
    }
    // The statistics of a folder's files have to be comparable. A single file is written again in one type.
    for axis in axes.iter().filter(|_| matches!(job.goal, Goal::Batches)) {
        if let (Some(before), Some(after)) =
            (type_at(old, &axis.path)?, type_at(whole, &axis.path)?)
            && before.id() != after.id()
            && comparable(factory, &[before.clone(), after.clone()]).is_none()
        {
            bail!(
                "the target is clustered by \"{}\", which is {before} there and would be {after} in the new files; cast \
                 it to {before} in a view",
                axis.path.join(".")
            );
        }
    }
    Ok(is_widened)
}

/// Holds the geometry columns of each source against those of all rows together. `sources` is a struct of their rows.
pub fn check_geometries(job: &Job, sources: &Type, whole: &Type) -> Result<()> {
    for (_, source) in sources.fields()? {
        for (name, together) in whole
            .fields()?
            .iter()
            .filter(|column| column.1.id() == TypeId::Geometry)
        {
            if let Some(own) = type_at(&source, std::slice::from_ref(name))? {
                check_same_crs(name, together, &own, job.geo.as_ref())?;
            }
        }
    }
    Ok(())
}

/// The type of a column, or of a struct's field.
fn type_at(row: &Type, path: &[String]) -> Result<Option<Type>> {
    let Some((step, rest)) = path.split_first() else {
        return Ok(Some(row.clone()));
    };
    let fields = if row.id() == TypeId::Struct {
        row.fields()?
    } else {
        Vec::new()
    };
    fields
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(step))
        .map_or(Ok(None), |(_, field)| type_at(field, rest))
}
