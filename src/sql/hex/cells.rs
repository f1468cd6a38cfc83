//! The functions of single cells.

use std::borrow::Cow;

use bytemuck::Pod;

use super::{CellArg, fill_nulls, signature};
use crate::hex::{self, HexError, plane};
use crate::host::{Batch, Bind, Output, Plan, Registry, Result, TypeId};
use crate::{bail, vectorised};

const AXIAL: [(&str, TypeId); 2] = [("q", TypeId::Integer), ("r", TypeId::Integer)];

pub fn register(registry: &Registry) -> Result<()> {
    let description = "HexxlaDB's key of the hexagonal cell (q, r). Each of |q|, |r| and |q + r| is at most 262,143.";
    let encode = signature("hexcell_encode", &["q", "r"], description, "3, 1");
    registry.scalar(encode.returns(TypeId::UBigInt), |bind| {
        Ok(Plan::new(bind.factory.plain(TypeId::UBigInt)?, |batch, output| {
            let mut cells = CellArg::read(batch, 0)?;
            cells.zero_nulls(batch);
            Ok(hex::encode(&cells.q, &cells.r, output.values()?)?)
        }))
    })?;

    let decode = signature("hexcell_decode", &[], "The hexagonal cell of a key, as STRUCT(q, r).", "380");
    registry.scalar(decode.untyped(&["key"]), plan_decode)?;

    let description = "The number of steps between two hexagonal cells.";
    let distance = signature("hexcell_distance", &["q1", "r1", "q2", "r2"], description, "0, 0, 3, 1");
    registry.scalar(distance.returns(TypeId::Integer), |bind| {
        Ok(Plan::new(bind.factory.plain(TypeId::Integer)?, |batch, output| {
            let (mut from, mut to) = (CellArg::read(batch, 0)?, CellArg::read(batch, 2)?);
            let rows = from.all(batch)?.zip(to.all(batch)?).zip(output.values::<i32>()?);
            vectorised!(rows.for_each(|((from, to), distance)| *distance = from.distance(to)));
            Ok(())
        }))
    })?;

    let description = "The super-hex of seven cells that holds a hexagonal cell, as STRUCT(q, r).";
    registry.scalar(signature("hexcell_parent", &["q", "r"], description, "3, 1"), |bind| {
        Ok(Plan::new(bind.factory.record(&AXIAL)?, |batch, output| {
            write_pairs(output, CellArg::read(batch, 0)?.all(batch)?.map(|cell| cell.parent().axial()))
        }))
    })?;

    let description = "The cell that holds a point, among pointy-top hexagons of circumradius size, as STRUCT(q, r).";
    let from_xy = signature("hexcell_from_xy", &[], description, "12.5, 40.25, 2");
    registry.scalar(from_xy.typed(&["x", "y", "size"], TypeId::Double), |bind| {
        Ok(Plan::new(bind.factory.record(&AXIAL)?, |batch, output| {
            let (mut x, mut y) = (batch.arg(0)?.values()?, batch.arg(1)?.values()?);
            let (sizes, [q, r]) = (read_sizes(batch)?, output.fields()?);
            fill_nulls(batch, &mut x, 0.0);
            fill_nulls(batch, &mut y, 0.0);
            Ok(plane::bin([&x, &y, &sizes], q.values()?, r.values()?)?)
        }))
    })?;

    let description = "The centre of a cell, among pointy-top hexagons of circumradius size, as STRUCT(x, y).";
    let to_xy = signature("hexcell_to_xy", &["q", "r"], description, "3, 1, 2");
    registry.scalar(to_xy.required("size", TypeId::Double), |bind| {
        Ok(Plan::new(bind.factory.record(&[("x", TypeId::Double), ("y", TypeId::Double)])?, |batch, output| {
            let (mut cells, sizes) = (CellArg::read(batch, 0)?, read_sizes(batch)?);
            write_pairs(output, cells.all(batch)?.zip(&*sizes).map(|(cell, &size)| plane::centre(cell, size)))
        }))
    })
}

fn plan_decode(bind: &Bind) -> Result<Plan> {
    let id = bind.types[0].id();
    if !(id.is_integer() || id == TypeId::Null) {
        bail!("the key is {}; pass the integer that hexcell_encode gives", bind.types[0]);
    }
    let word = bind.factory.plain(if id.is_signed() { TypeId::BigInt } else { TypeId::UBigInt })?;
    Ok(Plan::new(bind.factory.record(&AXIAL)?, move |batch, output| {
        let mut keys = batch.arg(0)?.cast(&word)?.values()?;
        fill_nulls(batch, &mut keys, 0);
        let [q, r] = output.fields()?;
        hex::decode(&keys, q.values()?, r.values()?).map_err(|error| match error {
            HexError::NotACell(key) if id.is_signed() => HexError::NotACell((key as i64).into()).into(),
            error => error.into(),
        })
    }))
}

/// The last of three arguments.
fn read_sizes<'a>(batch: &'a Batch) -> Result<Cow<'a, [f64]>> {
    let mut sizes = batch.arg(2)?.values()?;
    fill_nulls(batch, &mut sizes, 1.0);
    match batch.find_bad(&sizes, |size| !plane::is_size(size)) {
        Some(row) => Err(HexError::Size(sizes[row]).into()),
        None => Ok(sizes),
    }
}

fn write_pairs<T: Pod>(output: Output, pairs: impl Iterator<Item = [T; 2]>) -> Result<()> {
    let [first, second] = output.fields()?;
    let slots = first.values::<T>()?.iter_mut().zip(second.values::<T>()?);
    vectorised!(for ((first, second), pair) in slots.zip(pairs) {
        [*first, *second] = pair;
    });
    Ok(())
}
