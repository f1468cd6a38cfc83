//! The functions of single cells.

use std::borrow::Cow;

use bytemuck::Pod;

use super::{CellArg, signature};
use crate::bail;
use crate::hex::{self, HexError, Plane};
use crate::host::{Batch, Bind, Output, Plan, Registry, Result, TypeId};
use crate::sql::key::KeyArg;

const AXIAL: [(&str, TypeId); 2] = [("q", TypeId::Integer), ("r", TypeId::Integer)];

pub fn register(registry: &Registry) -> Result<()> {
    let description = "HexxlaDB's key of the hexagonal cell (q, r). Each of |q|, |r| and |q + r| is at most 262,143.";
    let encode = signature("hexcell_encode", &["q", "r"], description, "3, 1");
    registry.scalar(encode.returns(TypeId::UBigInt), |bind| {
        Ok(Plan::new(bind.factory.plain(TypeId::UBigInt)?, |batch, output| {
            let CellArg { q, r } = CellArg::read(batch, 0)?;
            Ok(hex::encode(&zero_nulls(batch, q), &zero_nulls(batch, r), output.values()?)?)
        }))
    })?;

    let decode = signature("hexcell_decode", &[], "The hexagonal cell of a key, as STRUCT(q, r).", "380");
    registry.scalar(decode.untyped(&["key"]), plan_decode)?;

    let description = "The number of steps between two hexagonal cells.";
    let distance = signature("hexcell_distance", &["q1", "r1", "q2", "r2"], description, "0, 0, 3, 1");
    registry.scalar(distance.returns(TypeId::Integer), |bind| {
        Ok(Plan::new(bind.factory.plain(TypeId::Integer)?, |batch, output| {
            let (from, to, distances) = (CellArg::read(batch, 0)?, CellArg::read(batch, 2)?, output.values()?);
            for row in batch.live_rows() {
                distances[row] = from.at(row)?.distance(to.at(row)?);
            }
            Ok(())
        }))
    })?;

    let description = "The super-hex of seven cells that holds a hexagonal cell, as STRUCT(q, r).";
    registry.scalar(signature("hexcell_parent", &["q", "r"], description, "3, 1"), |bind| {
        Ok(Plan::new(bind.factory.record(&AXIAL)?, |batch, output| {
            let cells = CellArg::read(batch, 0)?;
            write_pairs(batch, output, |row| Ok(cells.at(row)?.parent().axial()))
        }))
    })?;

    let description = "The cell that holds a point, among pointy-top hexagons of circumradius size, as STRUCT(q, r).";
    let from_xy = signature("hexcell_from_xy", &[], description, "12.5, 40.25, 2");
    let from_xy =
        ["x", "y", "size"].into_iter().fold(from_xy, |signature, name| signature.required(name, TypeId::Double));
    registry.scalar(from_xy, |bind| {
        Ok(Plan::new(bind.factory.record(&AXIAL)?, |batch, output| {
            let (x, y, size) = (batch.arg(0)?.values()?, batch.arg(1)?.values()?, batch.arg(2)?.values()?);
            let [q, r] = output.fields()?;
            if !Plane::cells([&x, &y, &size], q.values()?, r.values()?) {
                batch.live_rows().try_for_each(|row| Plane::new(size[row])?.cell(x[row], y[row]).map(drop))?;
            }
            Ok(())
        }))
    })?;

    let description = "The centre of a cell, among pointy-top hexagons of circumradius size, as STRUCT(x, y).";
    let to_xy = signature("hexcell_to_xy", &["q", "r"], description, "3, 1, 2");
    registry.scalar(to_xy.required("size", TypeId::Double), |bind| {
        Ok(Plan::new(bind.factory.record(&[("x", TypeId::Double), ("y", TypeId::Double)])?, |batch, output| {
            let (cells, size) = (CellArg::read(batch, 0)?, batch.arg(2)?.values()?);
            write_pairs(batch, output, |row| Ok(Plane::new(size[row])?.centre(cells.at(row)?)))
        }))
    })
}

fn plan_decode(bind: &Bind) -> Result<Plan> {
    let id = KeyArg::bind(bind)?.id;
    if id == TypeId::Uuid {
        bail!("the key is a UUID; pass the integer that hexcell_encode gives");
    }
    let word = bind.factory.plain(if id.is_signed() { TypeId::BigInt } else { TypeId::UBigInt })?;
    Ok(Plan::new(bind.factory.record(&AXIAL)?, move |batch, output| {
        let keys = zero_nulls(batch, batch.arg(0)?.cast(&word)?.values()?);
        let [q, r] = output.fields()?;
        hex::decode(&keys, q.values()?, r.values()?).map_err(|error| match error {
            HexError::NotACell(key) if id.is_signed() => HexError::NotACell((key as i64).into()).into(),
            error => error.into(),
        })
    }))
}

/// The bytes under a NULL are arbitrary, and zero is a valid coordinate and key.
fn zero_nulls<'a, T: Pod>(batch: &Batch, mut values: Cow<'a, [T]>) -> Cow<'a, [T]> {
    batch.for_each_null(|row| values.to_mut()[row] = T::zeroed());
    values
}

fn write_pairs<T: Pod>(
    batch: &Batch,
    output: Output,
    pair: impl Fn(usize) -> std::result::Result<[T; 2], HexError>,
) -> Result<()> {
    let [first, second] = output.fields()?;
    let (first, second) = (first.values()?, second.values()?);
    for row in batch.live_rows() {
        [first[row], second[row]] = pair(row)?;
    }
    Ok(())
}
