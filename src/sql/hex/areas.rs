//! The functions that give rows: rings, disks, children and key ranges.

use super::CellArg;
use super::forms::{Argument, CELL, Function, Parameter};
use crate::curve::Width;
use crate::hex::{Area, Cells};
use crate::host::{Batch, Bind, Output, Plan, Registry, Result, TypeId};
use crate::sql::ranges::lists::{ranges_type, write_ranges};

pub fn register(registry: &Registry) -> Result<()> {
    let ring = Function {
        name: "hexcell_ring",
        parameters: [CELL, Parameter::Radius],
        description: "The hexagonal cells (q, r, key) exactly radius steps from a centre, in HexxlaDB's order.",
        example: "0, 0, 2",
        returns: TypeId::Any,
    };
    ring.register_list_and_table(registry, |bind, arguments| {
        plan_area(bind, arguments, |radius| radius)
    })?;

    let description = "The hexagonal cells (q, r, key) within radius steps of a centre, ring by ring; at most 10 million.";
    let disk = Function {
        name: "hexcell_disk",
        description,
        ..ring
    };
    disk.register_list_and_table(registry, |bind, arguments| {
        plan_area(bind, arguments, |_| 0)
    })?;

    let children = Function {
        name: "hexcell_children",
        parameters: [CELL],
        description: "The seven hexagonal cells (q, r, key) of a super-hex: its centre, then that cell's ring.",
        example: "1, 0",
        returns: TypeId::Any,
    };
    children.register_list_and_table(registry, |bind, [parent]| {
        plan_cells(bind, move |batch, output| {
            let parents = CellArg::read(batch, parent)?;
            write_cells(batch, output, |row, cells| {
                cells.add_children(parents.at(row)?);
                Ok(())
            })
        })
    })?;

    let ranges = Function {
        name: "hexcell_ranges",
        parameters: [
            CELL,
            Parameter::Radius,
            Parameter::MaxRanges,
            Parameter::MinRadius,
        ],
        description: "At most max_ranges (default 64) inclusive ranges (lo, hi) of keys that cover the hexagonal cells \
                      from min_radius (default 0) to radius steps from a centre, and as few others as they can.",
        example: "1000, -300, 5",
        returns: TypeId::Any,
    };
    ranges.register_list_and_table(
        registry,
        |bind, [centre, radius, max_ranges, min_radius]| {
            Ok(Plan::new(
                ranges_type(bind.factory, Width::U64)?,
                move |batch, output| {
                    let (centres, radii) = (
                        CellArg::read(batch, centre)?,
                        radius.numbers(batch, TypeId::BigInt)?,
                    );
                    let min_radii = min_radius.numbers(batch, TypeId::BigInt)?;
                    write_ranges(batch, max_ranges.index(), output, |row, budget, covers| {
                        Ok(Area::new(centres.at(row)?, min_radii[row], radii[row])?
                            .cover(budget, covers)?)
                    })
                },
            ))
        },
    )
}

/// The cells from `min_radius(radius)` to `radius` steps away.
fn plan_area(
    bind: &Bind,
    [centre, radius]: [Argument; 2],
    min_radius: fn(i64) -> i64,
) -> Result<Plan> {
    plan_cells(bind, move |batch, output| {
        let (centres, radii) = (
            CellArg::read(batch, centre)?,
            radius.numbers(batch, TypeId::BigInt)?,
        );
        write_cells(batch, output, |row, cells| {
            Ok(cells.add_area(Area::new(
                centres.at(row)?,
                min_radius(radii[row]),
                radii[row],
            )?)?)
        })
    })
}

fn plan_cells(
    bind: &Bind,
    work: impl Fn(&Batch, Output) -> Result<()> + Clone + Send + Sync + 'static,
) -> Result<Plan> {
    let cell = bind.factory.record(&[
        ("q", TypeId::Integer),
        ("r", TypeId::Integer),
        ("key", TypeId::UBigInt),
    ])?;
    Ok(Plan::new(bind.factory.list(&cell)?, work))
}

fn write_cells(
    batch: &Batch,
    output: Output,
    add: impl Fn(usize, &mut Cells) -> Result<()>,
) -> Result<()> {
    let (mut cells, mut lengths) = (Cells::default(), vec![0; batch.len()]);
    for row in batch.live_rows() {
        let start = cells.q.len();
        add(row, &mut cells)?;
        lengths[row] = cells.q.len() - start;
    }
    let [q, r, keys] = output.lists(&lengths)?.fields()?;
    q.values()?.copy_from_slice(&cells.q);
    r.values()?.copy_from_slice(&cells.r);
    Ok(crate::hex::encode(&cells.q, &cells.r, keys.values()?)?)
}
