//! The columns that rows are clustered by, read as axes.

use crate::bail;
use crate::host::{Batch, Bind, Column, Result, Type, TypeId};
use crate::model::MAX_COLUMNS;
use crate::pruning::{AxisType, Data, Float, Kind, Part, Values};
use crate::sql::geometry::centres;
use crate::sql::keys::bounds::extent_fields;
use crate::sql::values::{axis_type, convert, read_values};

/// Reads axes from some columns, or from fields within them.
#[derive(Clone)]
pub struct Axes {
    sources: Vec<AxisSource>,
    /// An untyped NULL has no type.
    pub types: Vec<Option<AxisType>>,
}

/// Where one axis is read from.
#[derive(Clone)]
struct AxisSource {
    /// The index of the column, and then of each field below it.
    path: Vec<usize>,
    shape: Shape,
    part: Part,
}

/// How a column gives its axes.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Value,
    /// Two axes: the centre of its box.
    Geometry,
    /// The same for a struct, with the fields that hold its least and greatest x and y. Those of a point are the same.
    Box([[usize; 2]; 2]),
}

impl Shape {
    /// Refuses a type that has no order to cluster by.
    pub fn of(logical_type: &Type) -> Result<Self> {
        match logical_type.id() {
            TypeId::Null => Ok(Self::Value),
            TypeId::Geometry => Ok(Self::Geometry),
            TypeId::Struct if let Some(fields) = box_fields(logical_type)? => Ok(Self::Box(fields)),
            TypeId::List | TypeId::Array | TypeId::Tuple => {
                bail!("cannot cluster by {logical_type}; pass its elements as columns of their own")
            }
            _ => axis_type(logical_type).map(|_| Self::Value),
        }
    }

    /// The axes that a column of this shape gives.
    pub fn parts(self) -> &'static [Part] {
        if self == Self::Value {
            &[Part::Value]
        } else {
            &[Part::X, Part::Y]
        }
    }
}

/// The fields of GeoParquet's box or of GeoArrow's point, if the struct is one of those.
fn box_fields(logical_type: &Type) -> Result<Option<[[usize; 2]; 2]>> {
    let fields = logical_type.fields()?;
    let find = |wanted: &str| {
        fields
            .iter()
            .position(|(name, _)| name.eq_ignore_ascii_case(wanted))
    };
    let of_box = extent_fields(logical_type)
        .ok()
        .flatten()
        .map(|[xmin, ymin, xmax, ymax]| [[xmin, xmax], [ymin, ymax]]);
    let found = of_box.or_else(|| Some([[find("x")?; 2], [find("y")?; 2]]));
    Ok(found.filter(|found| {
        found
            .as_flattened()
            .iter()
            .all(|&field| fields[field].1.id().is_numeric())
    }))
}

impl Axes {
    /// The arguments of a call from `first` on.
    pub fn of_arguments(bind: &Bind, first: usize) -> Result<Self> {
        check_column_count(bind.types.len() - first)?;
        let mut axes = Self::new();
        for (index, logical_type) in bind.types[first..].iter().enumerate() {
            for &part in Shape::of(logical_type)?.parts() {
                axes.push(vec![index], logical_type, part)?;
            }
        }
        Ok(axes)
    }

    /// No axes yet.
    pub fn new() -> Self {
        Self {
            sources: Vec::new(),
            types: Vec::new(),
        }
    }

    /// Adds a part of the column or field at `path`.
    pub fn push(&mut self, path: Vec<usize>, logical_type: &Type, part: Part) -> Result<()> {
        let shape = Shape::of(logical_type)?;
        if !shape.parts().contains(&part) {
            bail!(
                "a column is {logical_type}, and was of another kind when it was clustered; name the columns again"
            );
        }
        self.types.push(match shape {
            Shape::Value if logical_type.id() == TypeId::Null => None,
            Shape::Value => Some(axis_type(logical_type)?),
            _ => Some(AxisType {
                name: "GEOMETRY".into(),
                kind: Kind::Float,
                is_categorical: false,
            }),
        });
        self.sources.push(AxisSource { path, shape, part });
        Ok(())
    }

    /// The types to learn scales for. An untyped NULL counts as an integer.
    pub fn fitted_types(&self) -> Vec<AxisType> {
        let untyped = AxisType {
            name: "BIGINT".into(),
            kind: Kind::Integer,
            is_categorical: false,
        };
        self.types
            .iter()
            .map(|axis_type| axis_type.as_ref().unwrap_or(&untyped).clone())
            .collect()
    }

    /// Reads the arguments of a call from `first` on.
    pub fn read_arguments<'a>(&self, batch: &'a Batch, first: usize) -> Result<Vec<Values<'a>>> {
        self.read(|index| batch.nullable_arg(first + index))
    }

    /// Reads the fields of a struct.
    pub fn read_fields<'a>(&self, row: &Column<'a>) -> Result<Vec<Values<'a>>> {
        let fields = row.fields()?;
        self.read(|index| Ok(fields[index].clone()))
    }

    fn read<'a>(&self, column: impl Fn(usize) -> Result<Column<'a>>) -> Result<Vec<Values<'a>>> {
        let mut axes = Vec::new();
        // Both axes of a geometry come from one reading of it.
        for sources in self.sources.chunk_by(|a, b| a.path == b.path) {
            let AxisSource { path, shape, .. } = &sources[0];
            let field =
                |column: Column<'a>, &index: &usize| Ok(column.fields()?.swap_remove(index));
            let column: Result<Column> = path[1..].iter().try_fold(column(path[0])?, field);
            let column = column?;
            let mut parts = match *shape {
                Shape::Value if column.sql_type().id() == TypeId::Null => {
                    vec![Values::all_null(Kind::Integer, column.len())]
                }
                Shape::Value => vec![read_values(&column)?],
                Shape::Geometry => geometry_centres(&column)?,
                Shape::Box(fields) => box_centres(&column, fields)?,
            };
            if sources.iter().map(|source| &source.part).eq(shape.parts()) {
                axes.append(&mut parts);
            } else {
                axes.extend(
                    sources
                        .iter()
                        .map(|source| parts[usize::from(source.part == Part::Y)].clone()),
                );
            }
        }
        Ok(axes)
    }
}

/// Refuses more columns than a layout can serve.
pub fn check_column_count(count: usize) -> Result<()> {
    if count > MAX_COLUMNS {
        bail!(
            "{count} columns are too many to cluster by; pass the 1 to {MAX_COLUMNS} that filters use most"
        );
    }
    Ok(())
}

/// The x and y of the centre of each geometry's box; NULL for an empty one.
fn geometry_centres<'a>(column: &Column) -> Result<Vec<Values<'a>>> {
    let mut null_rows: Vec<usize> = column.null_rows().collect();
    let axes = centres(column, |empty| null_rows.push(empty))?;
    Ok(axes
        .map(|axis| {
            Values::new(
                Data::Float(convert(&axis, Float::new)),
                null_rows.iter().copied(),
            )
        })
        .into())
}

/// The same for boxes or points that are structs.
fn box_centres<'a>(column: &Column, indices: [[usize; 2]; 2]) -> Result<Vec<Values<'a>>> {
    let fields = column.fields()?;
    let axis = |[least, greatest]: [usize; 2]| {
        let (least, greatest) = (&fields[least], &fields[greatest]);
        let middles = doubles(least)?
            .into_iter()
            .zip(doubles(greatest)?)
            .map(|(a, b)| Float::new(a.midpoint(b)));
        Ok(Values::new(
            Data::Float(middles.collect()),
            least.null_rows().chain(greatest.null_rows()),
        ))
    };
    indices.into_iter().map(axis).collect()
}

/// A column of numbers as doubles. An aggregate cannot ask DuckDB to cast.
fn doubles(column: &Column) -> Result<Vec<f64>> {
    let logical_type = column.sql_type();
    let scale = if logical_type.id() == TypeId::Decimal {
        logical_type.decimal_digits()?.1
    } else {
        0
    };
    let is_unsigned = matches!(logical_type.id(), TypeId::UBigInt | TypeId::UHugeInt);
    Ok(read_values(column)?.data.doubles(scale as i32, is_unsigned))
}
