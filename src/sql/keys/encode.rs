//! `*_encode`: plain keys, made of the stored bits of each coordinate.

use super::coordinate::Coordinate;
use super::key::{key_type, write_keys};
use super::point::PointArg;
use crate::curve::{Curve, Kernel};
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::{bail, with_word};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let name = format!("{}_encode", curve.name());
    let description = format!(
        "The {} key of a point, given as one fixed-size array, tuple or constant list, or as separate arguments that \
         are cast to their common type. Each coordinate keeps every bit of its type, up to 128 bits in all.",
        curve.title()
    );
    let signature = Signature::new(
        &name,
        description,
        format!("{name}([1, 2, 3]::UTINYINT[3])"),
    );
    registry.scalar(
        signature.untyped(&["values"]).repeated("more_values"),
        move |bind| plan(bind, curve),
    )
}

fn plan(bind: &Bind, curve: Curve) -> Result<Plan> {
    let is_whole_point = bind.types.len() == 1 && bind.types[0].id() != TypeId::Null;
    let point = if is_whole_point {
        PointArg::bind(bind, 0)?
    } else {
        None
    };
    let coordinate = Coordinate::common(
        bind.factory,
        point
            .as_ref()
            .map_or(&bind.types, |point| &point.part_types),
    )?;
    let dims = match &point {
        None => bind.types.len(),
        Some(PointArg {
            dims: Some(dims), ..
        }) => *dims,
        Some(_) if bind.try_constant(0)?.is_some() => 1,
        Some(_) => bail!(
            "the length of the list {} is not known before the query runs; pass separate arguments, or cast it to a \
             fixed-size array, such as ::{}[2]",
            bind.types[0],
            coordinate.of
        ),
    };
    let kernel = Kernel::new(curve, coordinate.shape(curve, dims)?);
    let (has_parts, is_record) = (
        point.is_some(),
        matches!(bind.types[0].id(), TypeId::Struct | TypeId::Tuple),
    );
    Ok(Plan::new(
        key_type(bind.factory, kernel.shape())?,
        move |batch, output| {
            let columns = match (has_parts, is_record) {
                (true, true) => batch.arg(0)?.fields()?,
                (true, false) => batch.arg(0)?.parts(dims, &coordinate.of)?,
                (false, _) => (0..dims)
                    .map(|index| batch.arg(index))
                    .collect::<Result<_>>()?,
            };
            let columns = columns
                .into_iter()
                .map(|column| coordinate.cast(batch, column))
                .collect::<Result<Vec<_>>>()?;
            with_word!(coordinate.width, C => {
                let axes = columns.iter().map(|column| coordinate.cells::<C>(column)).collect::<Result<Vec<_>>>()?;
                write_keys(kernel, &axes, output)
            })
        },
    ))
}
