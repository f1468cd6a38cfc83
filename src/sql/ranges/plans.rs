//! The work of covering a box, a geometry or a circle on a grid, row by row.

use std::borrow::Cow;

use super::boxes::{BoxArg, Written};
use super::lists::{check_budget, ranges_type, write_ranges};
use crate::curve::cover::{Interval, Keyed, Plane};
use crate::curve::{Curve, GridAxis, MAX_DIMS, Shape};
use crate::geometry::{Circle, Figure, Paths, check_margin};
use crate::host::{Batch, Bind, Plan, Result, Type, TypeId};
use crate::sql::keys::area::AreaArg;
use crate::sql::keys::bounds::Bounds;
use crate::sql::keys::latlon::{LATITUDE, LATITUDE_FIRST, LONGITUDE, LONGITUDE_AS_X};
use crate::{bail, with_word};

/// A bound call, apart from what it covers.
#[derive(Clone)]
pub struct Call {
    curve: Curve,
    shape: Shape,
    bounds: Bounds,
    keyed: Keyed,
    /// Whether the grid is that of the latlon keys.
    is_globe: bool,
    /// The index of `max_ranges`.
    budget: usize,
    /// The index of `margin`, if the call has one.
    margin: Option<usize>,
    double: Type,
}

impl Call {
    /// `budget` is the index of `max_ranges`.
    pub fn new(
        bind: &Bind,
        curve: Curve,
        shape: Shape,
        bounds: Bounds,
        keyed: Keyed,
        budget: usize,
    ) -> Result<Self> {
        check_budget(bind, budget)?;
        let double = bind.factory.plain(TypeId::Double)?;
        Ok(Self {
            curve,
            shape,
            bounds,
            keyed,
            is_globe: false,
            budget,
            margin: None,
            double,
        })
    }

    /// On the grid of the latlon keys. `bits` is the index of that argument, which `max_ranges` follows.
    pub fn on_the_globe(bind: &Bind, curve: Curve, bits: usize) -> Result<Self> {
        let shape = Shape::new(2, bind.integer(bits)?)?;
        let bounds = Bounds::known(bind, &globe(shape))?;
        Ok(Self {
            is_globe: true,
            ..Self::new(bind, curve, shape, bounds, Keyed::Points, bits + 1)?
        })
    }

    /// The area is the first argument, and `margin` follows `max_ranges`.
    pub fn plan_area(mut self, bind: &Bind, area: AreaArg) -> Result<Plan> {
        self.margin = Some(self.budget + 1);
        match area {
            AreaArg::Geometry(of) => self.plan_geometry(bind, of),
            AreaArg::Box([west, south, east, north]) if self.is_globe => {
                self.plan_box(bind, Written::Fields([south, west, north, east]))
            }
            AreaArg::Box(fields) => self.plan_box(bind, Written::Fields(fields)),
        }
    }

    /// The box is in the first arguments.
    pub fn plan_box(self, bind: &Bind, written: Written) -> Result<Plan> {
        let (boxes, curve, shape) = (BoxArg::new(bind, written)?, self.curve, self.shape);
        if self.is_globe {
            return self.plan_box_on_the_globe(bind, boxes);
        }
        Ok(Plan::new(
            ranges_type(bind.factory, shape.key_width())?,
            move |batch, output| {
                let (sides, margins) = (boxes.read(batch)?, self.margins(batch)?);
                let axes = self.bounds.axes(batch, shape)?;
                with_word!(shape.key_width(), K => write_ranges::<K>(batch, self.budget, output, |row, budget, covers| {
                    check_margin(margins[row])?;
                    let side = |axis: usize| {
                        sides[axis].interval(row).map(|[min, max]| [min - margins[row], max + margins[row]])
                    };
                    if self.keyed == Keyed::Shapes {
                        let plane = self.plane([axes[0].at(row), axes[1].at(row)]);
                        return Ok(covers.add_area(plane, [side(0)?, side(1)?], budget)?);
                    }
                    // A corner outside the bounds clamps, as the points there did.
                    let (mut min, mut max) = ([0; MAX_DIMS], [0; MAX_DIMS]);
                    for (axis, grid) in axes.iter().enumerate() {
                        [min[axis], max[axis]] = side(axis)?.map(|value| grid.at(row).cell(value));
                    }
                    Ok(covers.add_box(curve, shape, [&min[..axes.len()], &max[..axes.len()]], budget)?)
                }))
            },
        ))
    }

    fn plan_box_on_the_globe(self, bind: &Bind, boxes: BoxArg) -> Result<Plan> {
        let (curve, shape, [latitudes, longitudes]) = (self.curve, self.shape, globe(self.shape));
        let order = if matches!(boxes.written, Written::Numbers) {
            LATITUDE_FIRST
        } else {
            LONGITUDE_AS_X
        };
        Ok(Plan::new(
            ranges_type(bind.factory, shape.key_width())?,
            move |batch, output| {
                let (sides, margins) = (boxes.read(batch)?, self.margins(batch)?);
                for (side, angle) in sides.iter().zip([LATITUDE, LONGITUDE]) {
                    side.edges
                        .iter()
                        .try_for_each(|edge| angle.check(batch, &edge.exact, order))?;
                }
                with_word!(shape.key_width(), K => write_ranges::<K>(batch, self.budget, output, |row, budget, covers| {
                    let margin = margins[row];
                    check_degrees(margin)?;
                    let [south, north] = sides[0].interval(row)?;
                    let ([west, east], wraps) = widen_longitudes(sides[1].outer(row), sides[1].is_inverted(row), margin);
                    let min = [latitudes.cell(south - margin), longitudes.cell(west)];
                    let max = [latitudes.cell(north + margin), longitudes.cell(east)];
                    if wraps {
                        Ok(covers.add_wrapped_box(curve, shape, [min, max], budget)?)
                    } else {
                        Ok(covers.add_box(curve, shape, [&min, &max], budget)?)
                    }
                }))
            },
        ))
    }

    fn plan_geometry(self, bind: &Bind, geometry: Type) -> Result<Plan> {
        let width = self.shape.key_width();
        Ok(Plan::new(
            ranges_type(bind.factory, width)?,
            move |batch, output| {
                let (geometries, margins) = (batch.arg(0)?.cast(&geometry)?, self.margins(batch)?);
                let axes = self.bounds.axes(batch, self.shape)?;
                with_word!(width, K => write_ranges::<K>(batch, self.budget, output, |row, budget, covers| {
                    if self.is_globe {
                        check_degrees(margins[row])?;
                    }
                    let paths = Paths::read(geometries.bytes(row).expect("the row is not NULL"), margins[row])?;
                    let figure = Figure::new(if self.is_globe { paths.on_the_globe()? } else { paths });
                    Ok(covers.add_area(self.plane([axes[0].at(row), axes[1].at(row)]), figure, budget)?)
                }))
            },
        ))
    }

    /// The first three arguments are the latitude, the longitude and the metres.
    pub fn plan_circle(self, bind: &Bind) -> Result<Plan> {
        let (width, plane) = (self.shape.key_width(), self.plane(globe(self.shape)));
        Ok(Plan::new(
            ranges_type(bind.factory, width)?,
            move |batch, output| {
                let numbers = |index| batch.arg(index)?.cast(&self.double)?.values::<f64>();
                let (lats, lons, metres) = (numbers(0)?, numbers(1)?, numbers(2)?);
                LATITUDE.check(batch, &lats, LATITUDE_FIRST)?;
                LONGITUDE.check(batch, &lons, LATITUDE_FIRST)?;
                with_word!(width, K => write_ranges::<K>(batch, self.budget, output, |row, budget, covers| {
                    Ok(covers.add_area(plane, Circle::new(lats[row], lons[row], metres[row])?, budget)?)
                }))
            },
        ))
    }

    fn plane(&self, axes: [GridAxis; 2]) -> Plane {
        Plane {
            curve: self.curve,
            shape: self.shape,
            axes,
            keyed: self.keyed,
        }
    }

    fn margins<'a>(&self, batch: &'a Batch) -> Result<Cow<'a, [f64]>> {
        match self.margin {
            Some(index) => batch.arg(index)?.cast(&self.double)?.values(),
            None => Ok(vec![0.0; batch.len()].into()),
        }
    }
}

fn globe(shape: Shape) -> [GridAxis; 2] {
    [LATITUDE.axis(shape), LONGITUDE.axis(shape)]
}

/// Refuses a margin on the globe that can only be meant in another unit.
fn check_degrees(margin: f64) -> Result<()> {
    if margin > 180.0 {
        bail!(
            "margin is {margin:?}, more than half way round the globe; pass degrees, of about 111 km each"
        );
    }
    Ok(check_margin(margin)?)
}

/// The west and east side of a box with a margin added, and whether it then crosses 180 degrees.
fn widen_longitudes([west, east]: Interval, wraps: bool, margin: f64) -> (Interval, bool) {
    let [west, east] = [west - margin, east + margin];
    match (wraps, west < -180.0, east > 180.0) {
        (_, false, false) => ([west, east], wraps),
        (false, true, false) => ([west + 360.0, east], true),
        (false, false, true) => ([west, east - 360.0], true),
        _ => ([-180.0, 180.0], false),
    }
}
