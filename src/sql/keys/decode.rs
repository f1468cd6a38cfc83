//! `*_decode`: plain keys back to their coordinates.

use super::coordinate::Coordinate;
use super::key::KeyArg;
use crate::curve::{Curve, Kernel, MAX_DIMS, Width};
use crate::host::{Bind, Error, Plan, Registry, Result, Signature, Type, TypeId};
use crate::{bail, with_word};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let (name, title) = (format!("{}_decode", curve.name()), curve.title());
    let by_name = Signature::new(
        &name,
        format!(
            "The point of a {title} key. The type is the constant name of an array type or of a single value, or a \
             NULL of that type."
        ),
        format!("{name}(22, 'UTINYINT[3]')"),
    );
    registry.scalar(by_name.untyped(&["key"]).nullable("type"), move |bind| {
        let key = KeyArg::bind(bind)?;
        plan(curve, key, named_type(bind)?)
    })?;
    let by_flags = Signature::new(
        &name,
        format!(
            "The point of a {title} key, as an array of the widest 8, 16, 32 or 64-bit numbers of which num_elements \
             fit the key's type, which has to be unsigned or UUID."
        ),
        format!("{name}(22::UINTEGER, 3, false, true)"),
    );
    let flags = by_flags
        .untyped(&["key", "num_elements"])
        .required("return_float", TypeId::Boolean);
    registry.scalar(
        flags.required("return_unsigned", TypeId::Boolean),
        move |bind| {
            let key = KeyArg::bind(bind)?;
            plan(curve, key, flagged_type(bind, key)?)
        },
    )
}

fn named_type(bind: &Bind) -> Result<Type> {
    let name = bind.constant(1)?;
    if name.is_null()
        && !matches!(
            bind.types[1].id(),
            TypeId::Null | TypeId::Varchar | TypeId::List
        )
    {
        return Ok(bind.types[1].clone());
    } else if name.is_null() {
        bail!(
            "type is NULL or missing, and a key does not record it; pass its name as text, such as 'INTEGER[2]'"
        );
    }
    if bind.types[1].id() != TypeId::Varchar {
        bail!(
            "type is {name} ({}); pass the type's name as text, such as 'INTEGER[2]'",
            bind.types[1]
        );
    }
    let of = bind.factory.parse(&name.to_string()).map_err(|error| {
        Error::new(format_args!(
            "'{name}' is not a type; pass a name such as 'INTEGER[2]'. {error}"
        ))
    })?;
    if of.id() == TypeId::List {
        bail!(
            "'{name}' does not give the number of dimensions; pass a fixed size, such as '{}[2]'",
            of.element()?
        );
    }
    Ok(of)
}

fn flagged_type(bind: &Bind, key: KeyArg) -> Result<Type> {
    let key_type = &bind.types[0];
    if key.id.is_signed() {
        bail!(
            "the key's type sets the element's width here, and {key_type} is not a type that keys have; cast the key \
             to the unsigned type it was encoded as, or name the result type, such as 'INTEGER[2]'"
        );
    }
    let dims = bind.integer(1)?;
    if !(1..=MAX_DIMS as i128).contains(&dims) {
        bail!("num_elements is {dims}; pass 1 to {MAX_DIMS}");
    }
    let flag = |index| match bind.constant(index)? {
        value if value.is_null() => bail!("{} is NULL; pass true or false", bind.name(index)?),
        value => value.boolean(),
    };
    let key_bits = if key.id == TypeId::Null {
        u128::BITS
    } else {
        key.width.bits()
    };
    let mut widths = [Width::U64, Width::U32, Width::U16, Width::U8].into_iter();
    let element = match (
        widths.find(|width| width.bits() * dims as u32 <= key_bits),
        flag(2)?,
        flag(3)?,
    ) {
        (Some(Width::U64), true, _) => TypeId::Double,
        (Some(Width::U32), true, _) => TypeId::Float,
        (Some(width), false, true) => TypeId::unsigned(width),
        (Some(width), false, false) => TypeId::signed(width),
        (_, is_float, _) => bail!(
            "{dims} {} do not fit a {key_type} key; pass fewer num_elements, or cast the key to the type it was encoded as",
            if is_float { "floats" } else { "integers" }
        ),
    };
    bind.factory
        .array(&bind.factory.plain(element)?, dims as usize)
}

fn plan(curve: Curve, key: KeyArg, result: Type) -> Result<Plan> {
    let is_array = result.id() == TypeId::Array;
    let (element, dims) = if is_array {
        (result.element()?, result.array_len()?)
    } else {
        (result.clone(), 1)
    };
    let coordinate = Coordinate::new(&element)?;
    let kernel = Kernel::new(curve, coordinate.shape(curve, dims)?);
    with_word!(coordinate.width, C => {
        let valid = coordinate.valid_cells::<C>()?;
        Ok(Plan::new(result, move |batch, output| {
            let mut axes = key.decode::<C>(batch, kernel)?;
            for cells in &mut axes {
                if let Some(row) = valid.and_then(|valid| batch.find_bad(cells, move |cell| !valid.contains(cell))) {
                    let key = batch.arg(0)?.value(row)?;
                    bail!("the key {key} decodes to no valid {}; name the type that was encoded", coordinate.of);
                }
                coordinate.storage.to_stored(cells);
            }
            if is_array {
                return output.set_arrays(&axes);
            }
            output.values()?.copy_from_slice(&axes[0]);
            Ok(())
        }))
    })
}
