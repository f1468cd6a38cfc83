//! The functions of single cells.

use super::forms::{CELL, Function, Parameter};
use super::{CellArg, cell_type, fill_nulls, signature, write_pairs};
use crate::hex::{self, HexError};
use crate::host::{Bind, Plan, Registry, Result, TypeId};
use crate::sql::keys::point::{refuse_surplus, with_surplus};
use crate::{bail, vectorised};

pub fn register(registry: &Registry) -> Result<()> {
    let encode = Function {
        name: "hexcell_encode",
        parameters: [CELL],
        description: "HexxlaDB's key of the hexagonal cell (q, r). Each of |q|, |r| and |q + r| is at most 262,143.",
        example: "3, 1",
        returns: TypeId::UBigInt,
    };
    encode.register_scalar(registry, |bind, [cell]| {
        Ok(Plan::new(
            bind.factory.plain(TypeId::UBigInt)?,
            move |batch, output| {
                let mut cells = CellArg::read(batch, cell)?;
                cells.zero_nulls(batch);
                Ok(hex::encode(&cells.q, &cells.r, output.values()?)?)
            },
        ))
    })?;

    let decode = signature(
        "hexcell_decode",
        "The hexagonal cell of a key, as STRUCT(q, r).",
        "380",
    );
    registry.scalar(with_surplus(decode.untyped(&["key"])), plan_decode)?;

    let distance = Function {
        name: "hexcell_distance",
        parameters: [Parameter::Cell(["q1", "r1"]), Parameter::Cell(["q2", "r2"])],
        description: "The number of steps between two hexagonal cells.",
        example: "0, 0, 3, 1",
        returns: TypeId::Integer,
    };
    distance.register_scalar(registry, |bind, [from, to]| {
        Ok(Plan::new(
            bind.factory.plain(TypeId::Integer)?,
            move |batch, output| {
                let (mut from, mut to) = (CellArg::read(batch, from)?, CellArg::read(batch, to)?);
                let rows = from
                    .all(batch)?
                    .zip(to.all(batch)?)
                    .zip(output.values::<i32>()?);
                vectorised!(rows.for_each(|((from, to), distance)| *distance = from.distance(to)));
                Ok(())
            },
        ))
    })?;

    let parent = Function {
        name: "hexcell_parent",
        parameters: [CELL],
        description: "The super-hex of seven cells that holds a hexagonal cell, as STRUCT(q, r).",
        example: "3, 1",
        returns: TypeId::Any,
    };
    parent.register_scalar(registry, |bind, [cell]| {
        Ok(Plan::new(cell_type(bind)?, move |batch, output| {
            write_pairs(
                output,
                CellArg::read(batch, cell)?
                    .all(batch)?
                    .map(|cell| cell.parent().axial()),
            )
        }))
    })
}

fn plan_decode(bind: &Bind) -> Result<Plan> {
    refuse_surplus(bind, 1, "only the integer that hexcell_encode gives")?;
    let id = bind.types[0].id();
    if !(id.is_integer() || id == TypeId::Null) {
        bail!(
            "the key is {}; pass the integer that hexcell_encode gives",
            bind.types[0]
        );
    }
    let word = bind.factory.plain(if id.is_signed() {
        TypeId::BigInt
    } else {
        TypeId::UBigInt
    })?;
    Ok(Plan::new(cell_type(bind)?, move |batch, output| {
        let mut keys = batch.arg(0)?.cast(&word)?.values()?;
        fill_nulls(batch, &mut keys, 0);
        let [q, r] = output.fields()?;
        hex::decode(&keys, q.values()?, r.values()?).map_err(|error| match error {
            HexError::NotACell(key) if id.is_signed() => {
                HexError::NotACell((key as i64).into()).into()
            }
            error => error.into(),
        })
    }))
}
