//! The bounds of a grid: known at bind, the same for a whole batch, or different in every row.

use super::grid_axis::Axis;
use crate::curve::{GridAxis, Shape};
use crate::host::{Batch, Bind, Column, Result, Signature, Type, TypeId, Value};
use crate::{bail, vectorised};

/// The fields of an extent, as GeoParquet and as the spatial extension name them: minima first.
const EXTENT_FIELDS: [[&str; 4]; 2] = [
    ["xmin", "ymin", "xmax", "ymax"],
    ["min_x", "min_y", "max_x", "max_y"],
];
/// How errors and descriptions name an extent.
pub const EXTENT: &str =
    "an extent, which is a STRUCT(xmin, ymin, xmax, ymax) such as lindel_extent gives";
/// The other way to give bounds, for the functions that have one.
pub const OR_CORNERS: &str = ", or min_values, max_values and bits";
/// The bits of a grid in two dimensions, unless given: the most that fit a UBIGINT.
pub const DEFAULT_BITS: i32 = 32;

/// Declares `extent`. Its default is a number, which [`Bounds::extent`] refuses with the cure; a call that lacks a
/// required argument would only get DuckDB's list of candidates.
pub fn with_extent(signature: Signature) -> Signature {
    signature.optional("extent", TypeId::Any, 0)
}

/// Where a call finds the bounds of its grid.
#[derive(Clone)]
pub struct Bounds {
    double: Type,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Known(Vec<GridAxis>),
    /// This argument holds the minima, and the next one the maxima.
    Corners(usize),
    Extent {
        argument: usize,
        fields: [usize; 4],
    },
}

impl Bounds {
    /// From `min_values` at `index` and `max_values` after it, which have the shape's dimensions.
    pub fn corners(bind: &Bind, index: usize, shape: Shape) -> Result<Self> {
        let corners = bind.try_constant(index)?.zip(bind.try_constant(index + 1)?);
        // Bad constants are left to fail with the rows, where TRY can catch them.
        let known = corners.and_then(|(minima, maxima)| grid_between(&minima, &maxima, shape));
        let source = known.map_or(Source::Corners(index), Source::Known);
        Ok(Self {
            double: bind.factory.plain(TypeId::Double)?,
            source,
        })
    }

    /// Bounds that no argument gives.
    pub fn known(bind: &Bind, axes: &[GridAxis]) -> Result<Self> {
        Ok(Self {
            double: bind.factory.plain(TypeId::Double)?,
            source: Source::Known(axes.to_vec()),
        })
    }

    /// From a STRUCT of four numbers, for two dimensions. `otherwise` ends the error for any other argument.
    pub fn extent(bind: &Bind, argument: usize, otherwise: &str) -> Result<Self> {
        let of = &bind.types[argument];
        let fields = match extent_fields(of)? {
            Some(fields) => fields,
            None if of.id() == TypeId::Null => [0; 4],
            None if of.id().is_numeric() => {
                bail!("the bounds of the grid are missing; pass {EXTENT}{otherwise}")
            }
            None => bail!("extent is {of}; pass {EXTENT}{otherwise}"),
        };
        Ok(Self {
            double: bind.factory.plain(TypeId::Double)?,
            source: Source::Extent { argument, fields },
        })
    }

    /// Take the batch's other arguments first: bad bounds are no error in a row that is NULL anyway.
    pub fn axes<'a>(&self, batch: &'a Batch, shape: Shape) -> Result<Vec<Axis<'a>>> {
        let dims = shape.dims();
        let shared = |axes: &[GridAxis]| Ok(axes.iter().copied().map(Axis::Shared).collect());
        let columns = match &self.source {
            Source::Known(axes) => return shared(axes),
            Source::Corners(index) => {
                let (minima, maxima) = (batch.arg(*index)?, batch.arg(index + 1)?);
                // Subqueries come as constant vectors, whose one value is cheaper to read than to cast.
                if minima.is_constant()
                    && maxima.is_constant()
                    && let Some(axes) = grid_between(&minima.value(0)?, &maxima.value(0)?, shape)
                {
                    return shared(&axes);
                }
                [
                    minima.parts(dims, &self.double)?,
                    maxima.parts(dims, &self.double)?,
                ]
                .concat()
            }
            Source::Extent { argument, fields } => {
                let extent = batch.arg(*argument)?;
                fields
                    .iter()
                    .map(|&field| extent.field(field, &self.double))
                    .collect::<Result<_>>()?
            }
        };
        (0..dims)
            .map(|axis| read_axis(batch, axis, [&columns[axis], &columns[dims + axis]], shape))
            .collect()
    }
}

/// `None` unless the corners are good bounds for the shape, with no NULL.
fn grid_between(minima: &Value, maxima: &Value, shape: Shape) -> Option<Vec<GridAxis>> {
    let numbers = |corner: &Value| {
        corner
            .children()
            .ok()
            .filter(|numbers| numbers.len() == shape.dims())
    };
    let axis = |(min, max): (Value, Value)| {
        GridAxis::new(min.double().ok()?, max.double().ok()?, shape).ok()
    };
    numbers(minima)?
        .into_iter()
        .zip(numbers(maxima)?)
        .map(axis)
        .collect()
}

fn read_axis<'a>(
    batch: &Batch,
    index: usize,
    [minima, maxima]: [&Column<'a>; 2],
    shape: Shape,
) -> Result<Axis<'a>> {
    if let (Some(min), Some(max)) = (minima.uniform()?, maxima.uniform()?)
        && let Ok(axis) = GridAxis::new(f64::from_bits(min), f64::from_bits(max), shape)
    {
        return Ok(Axis::Shared(axis));
    }
    let (minima, maxima) = (minima.values::<f64>()?, maxima.values::<f64>()?);
    let pairs = || minima.iter().zip(&*maxima);
    if !vectorised!(pairs().fold(true, |valid, (&min, &max)| valid
        & GridAxis::are_bounds(min, max)))
    {
        for row in batch.live_rows() {
            if let Err(error) = GridAxis::new(minima[row], maxima[row], shape) {
                bail!("on axis {} {error}", index + 1);
            }
        }
    }
    Ok(Axis::PerRow {
        minima,
        maxima,
        shape,
    })
}

/// Where a STRUCT holds the xmin, ymin, xmax and ymax of an extent, if it does.
pub fn extent_fields(of: &Type) -> Result<Option<[usize; 4]>> {
    let members = if of.id() == TypeId::Struct {
        of.fields()?
    } else {
        Vec::new()
    };
    let find = |wanted: &str| {
        members
            .iter()
            .position(|(name, of)| name.eq_ignore_ascii_case(wanted) && of.id().is_numeric())
    };
    Ok(EXTENT_FIELDS
        .iter()
        .find_map(|[a, b, c, d]| Some([find(a)?, find(b)?, find(c)?, find(d)?])))
}
