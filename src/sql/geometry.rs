//! `lindel_bbox` and `lindel_extent`, and the centres that other functions key a geometry by.

use fearless_simd::dispatch;

use crate::curve::{InstructionSet, prefetch};
use crate::geometry::{Bbox, Outline, outline, outline_with, plain_point, point};
use crate::host::{
    Aggregate, Batch, Bind, Column, Output, Plan, Registry, Result, Signature, States, Type, TypeId,
};

pub fn register(registry: &Registry) -> Result<()> {
    let of_one = Signature::new(
        "lindel_bbox",
        "The box around a geometry's x and y, as GeoParquet's STRUCT(xmin, ymin, xmax, ymax); NULL for an empty \
         geometry. Coordinates that are NaN are passed over.",
        "lindel_bbox('LINESTRING (1 5, 3 2)'::GEOMETRY)",
    );
    registry.scalar(of_one.required("geom", TypeId::Geometry), |bind| {
        Ok(Plan::new(box_type(bind)?, write_boxes))
    })?;

    let of_all = Signature::new(
        "lindel_extent",
        "The box around all the geometries, as STRUCT(xmin, ymin, xmax, ymax). It skips NULL and empty ones, and is \
         NULL if that leaves none.",
        "SELECT lindel_extent(geom) FROM (VALUES ('POINT (1 5)'::GEOMETRY), ('POINT (3 2)')) AS points(geom)",
    );
    registry.aggregate::<Extent>(of_all.required("geom", TypeId::Geometry))
}

fn box_type(bind: &Bind) -> Result<Type> {
    bind.factory
        .record(&["xmin", "ymin", "xmax", "ymax"].map(|name| (name, TypeId::Double)))
}

/// Stores boxes in the fields of a result.
#[inline(always)]
fn box_writer(output: Output<'_>) -> Result<impl FnMut(usize, Bbox)> {
    let [xmin, ymin, xmax, ymax] = output.fields()?.map(Output::values::<f64>);
    // Lengths that are seen to be equal need one check a row.
    let xmin = xmin?;
    let (ymin, xmax, ymax) = (
        &mut ymin?[..xmin.len()],
        &mut xmax?[..xmin.len()],
        &mut ymax?[..xmin.len()],
    );
    Ok(
        #[inline(always)]
        move |row, bbox: Bbox| {
            (xmin[row], ymin[row], xmax[row], ymax[row]) =
                (bbox.xmin, bbox.ymin, bbox.xmax, bbox.ymax);
        },
    )
}

/// Visits each geometry that is not NULL.
#[inline(always)]
fn for_each_outline(geometries: &Column, mut visit: impl FnMut(usize, Outline)) -> Result<()> {
    // A column that starts with a point mostly holds points, and their loop is twice as fast without the reader in it.
    if (0..geometries.len())
        .find_map(|row| geometries.bytes(row))
        .and_then(point)
        .is_some()
    {
        return geometries.for_each_bytes(
            #[inline(always)]
            move |row, wkb| {
                visit(row, outline(wkb)?);
                Ok(())
            },
        );
    }
    dispatch!(InstructionSet::current().level(), simd => geometries.for_each_bytes(
        #[inline(always)]
        move |row, wkb| {
            visit(row, outline_with(simd, wkb)?);
            Ok(())
        },
    ))
}

fn write_boxes(batch: &Batch, output: Output) -> Result<()> {
    let mut write = box_writer(output)?;
    for_each_outline(
        &batch.arg(0)?,
        #[inline(always)]
        move |row, outline| match outline.bbox() {
            Some(bbox) => write(row, bbox),
            None => batch.set_null(row),
        },
    )
}

struct Extent;

impl Aggregate for Extent {
    type State = Bbox;

    fn bind(bind: &Bind) -> Result<(Self, Type)> {
        Ok((Self, box_type(bind)?))
    }

    fn start(&self) -> Bbox {
        Bbox::EMPTY
    }

    fn update(&self, batch: &Batch, states: &mut States<Bbox>) -> Result<()> {
        for_each_outline(
            &batch.arg(0)?,
            #[inline(always)]
            |row, outline| {
                if let Some(bbox) = outline.bbox() {
                    states.of_row(row).extend(bbox);
                }
            },
        )
    }

    fn combine(&self, source: &Bbox, target: &mut Bbox) -> Result<()> {
        target.extend(*source);
        Ok(())
    }

    fn finish(&self, states: &[&Bbox], mut output: Output) -> Result<()> {
        (0..states.len())
            .filter(|&row| states[row].non_empty().is_none())
            .try_for_each(|row| output.set_null(row))?;
        let mut write = box_writer(output)?;
        states
            .iter()
            .enumerate()
            .for_each(|(row, &&extent)| write(row, extent));
        Ok(())
    }
}

/// The x and y of the centre of each geometry's box. Rows that are NULL or empty get zeros; `on_empty` hears of the latter.
pub fn centres(geometries: &Column, mut on_empty: impl FnMut(usize)) -> Result<[Vec<f64>; 2]> {
    let (mut xs, mut ys) = (vec![0.0; geometries.len()], vec![0.0; geometries.len()]);
    let (x, y) = (&mut xs[..], &mut ys[..]);
    if read_plain_points(geometries, x, y)? {
        return Ok([xs, ys]);
    }
    for_each_outline(
        geometries,
        #[inline(always)]
        move |row, outline| match outline.centre() {
            Some(centre) => (x[row], y[row]) = centre,
            None => {
                (x[row], y[row]) = (0.0, 0.0);
                on_empty(row);
            }
        },
    )?;
    Ok([xs, ys])
}

/// Reads a column of points in x and y alone, the usual kind, in a loop of its own. Gives whether all rows were such.
fn read_plain_points(geometries: &Column, x: &mut [f64], y: &mut [f64]) -> Result<bool> {
    /// From a point to those that will soon be read, which a table stores before it.
    const UPCOMING: isize = -4096;
    if (0..geometries.len())
        .find_map(|row| geometries.bytes(row))
        .and_then(plain_point)
        .is_none()
    {
        return Ok(false);
    }
    dispatch!(InstructionSet::current().level(), simd => {
        let (x, y, mut are_plain) = (&mut x[..geometries.len()], &mut y[..geometries.len()], true);
        geometries.for_each_bytes(
            #[inline(always)]
            |row, wkb| {
                prefetch(simd, wkb.as_ptr().wrapping_offset(UPCOMING), 1);
                match plain_point(wkb) {
                    Some(point) => [x[row], y[row]] = point,
                    None => are_plain = false,
                }
                Ok(())
            },
        )?;
        // An empty point is stored as NaN.
        Ok(are_plain & !x.iter().fold(false, |any, x| any | x.is_nan()))
    })
}
