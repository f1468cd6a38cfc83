//! The functions that give rows: rings, disks, children and key ranges.

use super::{CellArg, signature};
use crate::curve::Width;
use crate::hex::{Area, Cells};
use crate::host::{Batch, Bind, Output, Plan, Registry, Result, TypeId};
use crate::sql::ranges::lists::{ranges_type, with_budget, write_ranges};

const AROUND: [&str; 3] = ["q", "r", "radius"];

pub fn register(registry: &Registry) -> Result<()> {
    let ring = "The hexagonal cells (q, r, key) exactly radius steps from a centre, in HexxlaDB's order.";
    let disk = "The hexagonal cells (q, r, key) within radius steps of a centre, ring by ring; at most 10 million.";
    for (name, description, is_ring) in [("hexcell_ring", ring, true), ("hexcell_disk", disk, false)] {
        registry.list_and_table(signature(name, &AROUND, description, "0, 0, 2"), move |bind| {
            plan_cells(bind, move |batch, output| {
                let (centres, radii) = (CellArg::read(batch, 0)?, batch.arg(2)?.values::<i64>()?);
                write_cells(batch, output, |row, cells| {
                    let min_radius = if is_ring { radii[row] } else { 0 };
                    Ok(cells.add_area(Area::new(centres.at(row)?, min_radius, radii[row])?)?)
                })
            })
        })?;
    }

    let description = "The seven hexagonal cells (q, r, key) of a super-hex: its centre, then that cell's ring.";
    registry.list_and_table(signature("hexcell_children", &["q", "r"], description, "1, 0"), |bind| {
        plan_cells(bind, |batch, output| {
            let parents = CellArg::read(batch, 0)?;
            write_cells(batch, output, |row, cells| {
                cells.add_children(parents.at(row)?);
                Ok(())
            })
        })
    })?;

    let description = "At most max_ranges (default 64) inclusive ranges (lo, hi) of keys that cover the hexagonal \
                       cells from min_radius (default 0) to radius steps from a centre, and as few others as they can.";
    let ranges = with_budget(signature("hexcell_ranges", &AROUND, description, "1000, -300, 5"));
    registry.list_and_table(ranges.optional("min_radius", TypeId::BigInt, 0), |bind| {
        Ok(Plan::new(ranges_type(bind.factory, Width::U64)?, |batch, output| {
            let (centres, radii, min_radii) =
                (CellArg::read(batch, 0)?, batch.arg(2)?.values()?, batch.arg(4)?.values()?);
            write_ranges(batch, 3, output, |row, budget, covers| {
                Ok(Area::new(centres.at(row)?, min_radii[row], radii[row])?.cover(budget, covers)?)
            })
        }))
    })
}

fn plan_cells(
    bind: &Bind,
    work: impl Fn(&Batch, Output) -> Result<()> + Clone + Send + Sync + 'static,
) -> Result<Plan> {
    let cell = bind.factory.record(&[("q", TypeId::Integer), ("r", TypeId::Integer), ("key", TypeId::UBigInt)])?;
    Ok(Plan::new(bind.factory.list(&cell)?, work))
}

fn write_cells(batch: &Batch, output: Output, add: impl Fn(usize, &mut Cells) -> Result<()>) -> Result<()> {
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
