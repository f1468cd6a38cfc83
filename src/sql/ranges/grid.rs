//! The signatures of the range functions for keys on a grid: `*_ranges_bounded`, `_latlon`, `_radius` and `_shape`.
//!
//! Where overloads take the same number of arguments, DuckDB picks the one whose casts cost least. An exact type costs
//! nothing, an untyped parameter little, and any real cast more. The types of `bits` and `max_ranges` below are chosen
//! so that each way of writing a call has one winner.

use super::boxes::Written;
use super::lists::{with_budget, with_untyped_budget};
use super::plans::Call;
use crate::bail;
use crate::curve::cover::Keyed;
use crate::curve::{Curve, Shape, shape_key};
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::sql::keys::area::{AreaArg, is_area};
use crate::sql::keys::bounds::{Bounds, DEFAULT_BITS, OR_CORNERS, extent_fields, with_extent};
use crate::sql::keys::latlon::check_numbers;
use crate::sql::keys::point::{PointArg, refuse_surplus, with_surplus};

const SQUARE: &str = "{xmin: 0, ymin: 0, xmax: 100, ymax: 100}";
const TRIANGLE: &str = "'POLYGON ((10 20, 30 20, 15 45, 10 20))'::GEOMETRY";

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    register_bounded(registry, curve)?;
    register_latlon(registry, curve)?;

    let radius = signature(
        curve,
        ["radius", "latlon"],
        "every place within a distance of a centre, on the sphere and on the WGS 84 ellipsoid. bits is 32 by default.",
        "52.52, 13.405, 5000, max_ranges := 8",
    );
    let radius = radius.untyped(&["lat", "lon"]).nullable("metres").optional(
        "bits",
        TypeId::Any,
        DEFAULT_BITS,
    );
    registry.list_and_table(with_budget(radius), move |bind| {
        check_numbers(
            bind,
            3,
            "the centre's latitude and longitude in degrees, and then the metres",
        )?;
        if bind.types[2].id() == TypeId::Null {
            bail!("metres is NULL or missing; pass a distance");
        }
        Call::on_the_globe(bind, curve, 3)?.plan_circle(bind)
    })?;

    let shapes = signature(
        curve,
        ["shape", "shape"],
        "every shape whose box meets an area, or comes within margin (default 0) of it. The area is a GEOMETRY or a \
         STRUCT(xmin, ymin, xmax, ymax), and the extent is that of the keys.",
        &format!("{{xmin: 78, ymin: 38, xmax: 82, ymax: 42}}, {SQUARE}"),
    );
    registry.list_and_table(
        with_margin(with_extent(shapes.untyped(&["area"]))),
        move |bind| {
            let (area, bounds) = (AreaArg::bind(bind, "")?, Bounds::extent(bind, 1, "")?);
            Call::new(bind, curve, shape_key::grid(), bounds, Keyed::Shapes, 2)?
                .plan_area(bind, area)
        },
    )
}

fn register_bounded(registry: &Registry, curve: Curve) -> Result<()> {
    let bounded =
        |covered: &str, arguments: &str| signature(curve, ["bounded"; 2], covered, arguments);
    let between_corners = bounded(
        "a box, and as few other keys as they can. The bounds and bits are those of the keys.",
        "[10, 20], [30, 45], [0, 0], [100, 100], 16",
    )
    .untyped(&["min_point", "max_point", "min_values", "max_values"])
    .nullable("bits");
    registry.list_and_table(with_surplus(with_untyped_budget(between_corners)), move |bind| {
        refuse_surplus(
            bind,
            6,
            "the box and the bounds as corners: [x0, y0], [x1, y1], [xmin, ymin], [xmax, ymax], bits",
        )?;
        // A call of the next overload that gives its bits by position ends up here, with its arguments one place early.
        if bind.types[0].id() == TypeId::Geometry
            || extent_fields(&bind.types[2])?.is_some() && bind.types[3].id().is_integer()
        {
            return plan_corners_in_extent(bind, curve, if bind.types[4].id() == TypeId::Null { 5 } else { 4 });
        }
        let dims = PointArg::numeric_dims(bind, &[0, 1, 2, 3], None)?;
        if bind.types[4].id() == TypeId::Null {
            bail!("bits is NULL or missing; pass the bits that made the keys");
        }
        let shape = Shape::new(dims, bind.integer(4)?)?;
        let bounds = Bounds::corners(bind, 2, shape)?;
        Call::new(bind, curve, shape, bounds, Keyed::Points, 5)?.plan_box(bind, Written::Corners(dims))
    })?;

    let within_extent = bounded(
        "a box, on a grid over an extent. bits is 32 by default.",
        &format!("(10, 20), (30, 45), {SQUARE}, bits := 16"),
    )
    .untyped(&["min_point", "max_point", "extent"])
    .optional("bits", TypeId::HugeInt, DEFAULT_BITS);
    registry.list_and_table(with_budget(within_extent), move |bind| {
        plan_corners_in_extent(bind, curve, 4)
    })?;

    let of_area = bounded(
        "a GEOMETRY or a STRUCT(xmin, ymin, xmax, ymax), and everything within margin (default 0) of it, on a grid \
         over an extent. bits is 32 by default.",
        &format!("{TRIANGLE}, {SQUARE}, max_ranges := 8"),
    );
    let of_area =
        with_extent(of_area.untyped(&["geom"])).optional("bits", TypeId::Integer, DEFAULT_BITS);
    registry.list_and_table(with_margin(of_area), move |bind| {
        let area = AreaArg::bind(bind, ", or min_point, max_point and the bounds of the keys")?;
        let bounds = Bounds::extent(bind, 1, "")?;
        Call::new(
            bind,
            curve,
            Shape::new(2, bind.integer(2)?)?,
            bounds,
            Keyed::Points,
            3,
        )?
        .plan_area(bind, area)
    })
}

/// `budget` is the index of `max_ranges`.
fn plan_corners_in_extent(bind: &Bind, curve: Curve, budget: usize) -> Result<Plan> {
    // An area ends up here only if its own overload does not match.
    if is_area(&bind.types[0])? {
        Bounds::extent(bind, 1, "")?;
        bail!("bits is {}; pass an INTEGER", bind.types[2]);
    }
    let bounds = Bounds::extent(bind, 2, OR_CORNERS)?;
    PointArg::xy(bind, &[0, 1])?;
    Call::new(
        bind,
        curve,
        Shape::new(2, bind.integer(3)?)?,
        bounds,
        Keyed::Points,
        budget,
    )?
    .plan_box(bind, Written::Corners(2))
}

fn register_latlon(registry: &Registry, curve: Curve) -> Result<()> {
    let latlon =
        |covered: &str, arguments: &str| signature(curve, ["latlon"; 2], covered, arguments);
    let plan_area = move |bind: &Bind| {
        let otherwise = format!(
            ", or min_lat, min_lon, max_lat, max_lon; {}_ranges_radius covers a circle",
            curve.name()
        );
        let area = AreaArg::bind(bind, &otherwise)?;
        Call::on_the_globe(bind, curve, 1)?.plan_area(bind, area)
    };

    // The corners are untyped so that a decimal is known for one.
    let of_numbers = latlon(
        "a box, and as few other keys as they can. bits is 32 by default. A box with min_lon > max_lon crosses 180 \
         degrees.",
        "52.3, 13.1, 52.7, 13.8",
    )
    .untyped(&["min_lat", "min_lon", "max_lat", "max_lon"])
    .optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.list_and_table(with_budget(of_numbers), move |bind| {
        // A call of the next overload that gives all four arguments by position ends up here.
        if is_area(&bind.types[0])? {
            return plan_area(bind);
        }
        check_numbers(bind, 4, "four numbers in degrees, latitude first")?;
        Call::on_the_globe(bind, curve, 4)?.plan_box(bind, Written::Numbers)
    })?;

    let of_area = latlon(
        "a GEOMETRY or a STRUCT(xmin, ymin, xmax, ymax), whose x is the longitude, and everything within margin \
         (default 0) degrees of it. bits is 32 by default. A box with xmin > xmax crosses 180 degrees.",
        "'LINESTRING (2.35 48.86, 13.4 52.52)'::GEOMETRY, margin := 0.1",
    );
    let of_area = of_area
        .untyped(&["geom"])
        .optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.list_and_table(
        with_budget(of_area).optional("margin", TypeId::Any, 0),
        plan_area,
    )
}

/// `names` ends the function's name and that of its encoder.
fn signature(
    curve: Curve,
    [name, encoder]: [&str; 2],
    covered: &str,
    arguments: &str,
) -> Signature {
    let (name, curve) = (format!("{}_ranges_{name}", curve.name()), curve.name());
    let description = format!(
        "At most max_ranges (default 64) inclusive ranges (lo, hi) of the keys of {curve}_encode_{encoder} that cover \
         {covered}"
    );
    Signature::new(&name, description, format!("{name}({arguments})"))
}

/// Declares `max_ranges` and `margin`.
fn with_margin(signature: Signature) -> Signature {
    with_untyped_budget(signature).optional("margin", TypeId::Any, 0)
}
