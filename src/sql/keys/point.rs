//! Arguments that hold a whole point: an array, a list, a tuple or a STRUCT.

use std::collections::HashMap;

use crate::bail;
use crate::host::{Bind, Result, Signature, Type, TypeId};

/// What the bind shows of a point.
pub struct PointArg {
    /// Unknown for a list that is not a constant, and for NULL.
    pub dims: Option<usize>,
    /// One type for an array or list, and one for each field otherwise.
    pub part_types: Vec<Type>,
}

impl PointArg {
    /// `None` if the argument is a single value.
    pub fn bind(bind: &Bind, index: usize) -> Result<Option<Self>> {
        let of = &bind.types[index];
        let (dims, part_types) = match of.id() {
            TypeId::Null => (None, Vec::new()),
            TypeId::Array => (Some(of.array_len()?), vec![of.element()?]),
            TypeId::List => match bind.try_constant(index)? {
                Some(list) if !list.is_null() => (Some(list.child_count()?), vec![of.element()?]),
                _ => (None, vec![of.element()?]),
            },
            TypeId::Struct | TypeId::Tuple => (
                Some(of.member_count()?),
                of.fields()?.into_iter().map(|(_, field)| field).collect(),
            ),
            _ => return Ok(None),
        };
        Ok(Some(Self { dims, part_types }))
    }

    /// The number of dimensions of points of numbers, on which the arguments at `indices` and `known` have to agree.
    pub fn numeric_dims(bind: &Bind, indices: &[usize], mut known: Option<usize>) -> Result<usize> {
        check_field_order(bind, indices)?;
        for &index in indices {
            let is_number = |of: &Type| of.id().is_numeric() || of.id() == TypeId::Null;
            let Some(point) =
                Self::bind(bind, index)?.filter(|point| point.part_types.iter().all(is_number))
            else {
                let (name, of) = (bind.name(index)?, &bind.types[index]);
                let otherwise = match of.id() {
                    TypeId::Blob => "read WKB with st_geomfromwkb",
                    TypeId::Varchar => "cast WKT with ::GEOMETRY",
                    _ => "sort other types by lindel_key",
                };
                bail!(
                    "{name} is {of}; pass numbers as a tuple (x, y), an array or a list, or {otherwise}"
                );
            };
            match (known, point.dims) {
                (Some(known), Some(dims)) if dims != known => {
                    bail!(
                        "{} has {dims} elements for {known} dimensions; give it {known}",
                        bind.name(index)?
                    )
                }
                _ => known = known.or(point.dims),
            }
        }
        match known {
            Some(dims) => Ok(dims),
            None => bail!(
                "no argument shows the number of dimensions; cast {} to a fixed-size array, such as ::DOUBLE[2]",
                bind.name(indices[0])?
            ),
        }
    }

    /// Checks points that go with an extent: two numbers each, with x first.
    pub fn xy(bind: &Bind, indices: &[usize]) -> Result<()> {
        Self::numeric_dims(bind, indices, Some(2))?;
        for &index in indices
            .iter()
            .filter(|&&index| bind.types[index].id() == TypeId::Struct)
        {
            let fields = bind.types[index].fields()?;
            let is_named =
                |at: usize, names: &[&str]| names.contains(&fields[at].0.to_lowercase().as_str());
            if is_named(0, &["y", "lat", "latitude"])
                && is_named(1, &["x", "lon", "lng", "long", "longitude"])
            {
                let (name, y, x) = (bind.name(index)?, &fields[0].0, &fields[1].0);
                bail!(
                    "{name} has {y} before {x}, but an extent has x first; pass (point.{x}, point.{y})"
                );
            }
        }
        Ok(())
    }
}

/// Fields are read by position, so STRUCTs that hold one name in different places would silently swap axes.
pub fn check_field_order(bind: &Bind, indices: &[usize]) -> Result<()> {
    let mut positions = HashMap::new();
    for &index in indices
        .iter()
        .filter(|&&index| bind.types[index].id() == TypeId::Struct)
    {
        for (position, (name, _)) in bind.types[index].fields()?.into_iter().enumerate() {
            let (first_position, first_index) = *positions
                .entry(name.to_lowercase())
                .or_insert((position, index));
            if first_position != position {
                bail!(
                    "the field {name} stands in different places in {} and {}; write the fields in the same order",
                    bind.name(first_index)?,
                    bind.name(index)?
                );
            }
        }
    }
    Ok(())
}

/// Lets a signature match any further arguments, so that [`refuse_surplus`] can answer in place of DuckDB's list of
/// candidates. They mostly come from writing a point as separate numbers.
pub fn with_surplus(signature: Signature) -> Signature {
    signature.repeated("refused")
}

/// Refuses a call with more than `most` arguments, and shows the right one.
pub fn refuse_surplus(bind: &Bind, most: usize, arguments: &str) -> Result<()> {
    if bind.types.len() > most {
        bail!(
            "the call has {} arguments; pass {arguments}",
            bind.types.len()
        );
    }
    Ok(())
}
