//! The functions that go between cells and the plane.

use std::borrow::Cow;

use super::forms::{Argument, CELL, Function, PLANAR, Parameter};
use super::{CellArg, cell_type, fill_nulls, write_pairs};
use crate::hex::HexError;
use crate::hex::plane::{self, Lattice};
use crate::host::{Batch, Plan, Registry, Result, TypeId};

pub fn register(registry: &Registry) -> Result<()> {
    let from_xy = Function {
        name: "hexcell_from_xy",
        parameters: [Parameter::Point, Parameter::Size, Parameter::Origin],
        description: "The cell that holds a point, as STRUCT(q, r), among pointy-top hexagons of circumradius size \
                      whose cell (0, 0) is centred on origin (default (0, 0)).",
        example: "12.5, 40.25, 2",
        returns: TypeId::Any,
    };
    from_xy.register_scalar(registry, |bind, [point, size, origin]| {
        Ok(Plan::new(cell_type(bind)?, move |batch, output| {
            let [mut x, mut y] = point.points(batch)?;
            let LatticeArgs { sizes, origins } = LatticeArgs::read(batch, size, origin)?;
            fill_nulls(batch, &mut x, 0.0);
            fill_nulls(batch, &mut y, 0.0);
            let [q, r] = output.fields()?;
            let (q, r) = (q.values()?, r.values()?);
            Ok(match &origins {
                None => plane::bin(
                    [&x, &y],
                    sizes.iter().map(|&size| Lattice::at_zero(size)),
                    q,
                    r,
                ),
                Some(origins) => plane::bin([&x, &y], lattices(&sizes, origins), q, r),
            }?)
        }))
    })?;

    let to_xy = Function {
        name: "hexcell_to_xy",
        parameters: [CELL, Parameter::Size, Parameter::Origin],
        description: "The centre of a cell, as STRUCT(x, y), with the size and origin of hexcell_from_xy.",
        example: "3, 1, 2",
        returns: TypeId::Any,
    };
    to_xy.register_scalar(registry, |bind, [cell, size, origin]| {
        Ok(Plan::new(
            bind.factory
                .record(&PLANAR.map(|name| (name, TypeId::Double)))?,
            move |batch, output| {
                let (mut cells, LatticeArgs { sizes, origins }) = (
                    CellArg::read(batch, cell)?,
                    LatticeArgs::read(batch, size, origin)?,
                );
                let cells = cells.all(batch)?;
                match &origins {
                    None => write_pairs(
                        output,
                        cells
                            .zip(&*sizes)
                            .map(|(cell, &size)| Lattice::at_zero(size).centre(cell)),
                    ),
                    Some(origins) => write_pairs(
                        output,
                        cells
                            .zip(lattices(&sizes, origins))
                            .map(|(cell, lattice)| lattice.centre(cell)),
                    ),
                }
            },
        ))
    })?;

    let boundary = Function {
        name: "hexcell_boundary",
        description: "A cell's hexagon as a POLYGON, with the size and origin of hexcell_from_xy.",
        returns: TypeId::Geometry,
        ..to_xy
    };
    boundary.register_scalar(registry, |bind, [cell, size, origin]| {
        Ok(Plan::new(
            bind.factory.plain(TypeId::Geometry)?,
            move |batch, mut output| {
                let (cells, LatticeArgs { sizes, origins }) = (
                    CellArg::read(batch, cell)?,
                    LatticeArgs::read(batch, size, origin)?,
                );
                for row in batch.live_rows() {
                    let origin = origins.as_ref().map_or([0.0; 2], |[x, y]| [x[row], y[row]]);
                    let corners = Lattice {
                        size: sizes[row],
                        origin,
                    }
                    .corners(cells.at(row)?);
                    output.set_bytes(row, &polygon(corners))?;
                }
                Ok(())
            },
        ))
    })
}

/// The arguments size and origin.
struct LatticeArgs<'a> {
    sizes: Cow<'a, [f64]>,
    /// `None` if the call gives none, which saves reading two columns of zeros.
    origins: Option<[Cow<'a, [f64]>; 2]>,
}

impl<'a> LatticeArgs<'a> {
    /// Puts valid values in NULL rows; so take the batch's other arguments first.
    fn read(batch: &'a Batch, size: Argument, origin: Argument) -> Result<Self> {
        let mut sizes = size.numbers(batch, TypeId::Double)?;
        let mut origins = origin.index().map(|_| origin.points(batch)).transpose()?;
        fill_nulls(batch, &mut sizes, 1.0);
        if let Some(row) = batch.find_bad(&sizes, |size| !plane::is_size(size)) {
            return Err(HexError::Size(sizes[row]).into());
        }
        for axis in origins.iter_mut().flatten() {
            fill_nulls(batch, axis, 0.0);
            if let Some(row) = batch.find_bad(axis, |value| !value.is_finite()) {
                return Err(HexError::Origin(axis[row]).into());
            }
        }
        Ok(Self { sizes, origins })
    }
}

#[inline(always)]
fn lattices<'a>(
    sizes: &'a [f64],
    [x, y]: &'a [Cow<[f64]>; 2],
) -> impl Iterator<Item = Lattice> + Clone + use<'a> {
    sizes
        .iter()
        .zip(&**x)
        .zip(&**y)
        .map(|((&size, &x), &y)| Lattice {
            size,
            origin: [x, y],
        })
}

/// WKB's header for a little-endian (1) polygon (3) of one ring of seven points, the last of which repeats the first.
const POLYGON_HEADER: [u8; 13] = [1, 3, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0];
const POLYGON_BYTES: usize = POLYGON_HEADER.len() + 7 * size_of::<[f64; 2]>();

fn polygon(corners: [[f64; 2]; 6]) -> [u8; POLYGON_BYTES] {
    let mut wkb = [0; POLYGON_BYTES];
    let (header, ring) = wkb.split_at_mut(POLYGON_HEADER.len());
    header.copy_from_slice(&POLYGON_HEADER);
    for (index, slot) in ring.as_chunks_mut().0.iter_mut().enumerate() {
        *slot = corners[index / 2 % 6][index % 2].to_le_bytes();
    }
    wkb
}
