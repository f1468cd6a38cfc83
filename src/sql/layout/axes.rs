//! The columns that a model is fitted on or applied to, read as axes.

use crate::bail;
use crate::cluster::{AxisType, Data, Float, Kind, MAX_COLUMNS, Values};
use crate::host::{Batch, Bind, Column, Result, Type, TypeId};
use crate::sql::geometry::centres;
use crate::sql::values::{axis_type, convert, read_values};

#[derive(Clone)]
pub struct Axes {
    first_argument: usize,
    columns: Vec<Type>,
    /// A geometry has two. An untyped NULL has one, of no type.
    pub types: Vec<Option<AxisType>>,
}

impl Axes {
    /// The arguments from `first_argument` on.
    pub fn bind(bind: &Bind, first_argument: usize) -> Result<Self> {
        let columns = bind.types[first_argument..].to_vec();
        check_column_count(columns.len())?;
        let mut types = Vec::new();
        for of in &columns {
            let axis = (of.id() != TypeId::Null).then(|| axis_type(of)).transpose()?;
            types.extend(std::iter::repeat_n(axis, if of.id() == TypeId::Geometry { 2 } else { 1 }));
        }
        Ok(Self { first_argument, columns, types })
    }

    /// An untyped NULL comes as an integer.
    pub fn read<'a>(&self, batch: &'a Batch) -> Result<Vec<Values<'a>>> {
        let mut axes = Vec::new();
        for (index, of) in self.columns.iter().enumerate() {
            let column = batch.nullable_arg(self.first_argument + index)?;
            match of.id() {
                TypeId::Null => axes.push(Values::all_null(Kind::Integer, batch.len())),
                TypeId::Geometry => axes.extend(read_centres(&column)?),
                _ => axes.push(read_values(&column)?),
            }
        }
        Ok(axes)
    }
}

pub fn check_column_count(count: usize) -> Result<()> {
    if count > MAX_COLUMNS {
        bail!("{count} columns are too many to cluster by; pass the 1 to {MAX_COLUMNS} that filters use most");
    }
    Ok(())
}

/// The x and y of the centre of each geometry's box; NULL for an empty one.
fn read_centres<'a>(column: &Column) -> Result<[Values<'a>; 2]> {
    let mut null_rows: Vec<usize> = column.null_rows().collect();
    let axes = centres(column, |empty| null_rows.push(empty))?;
    Ok(axes.map(|axis| Values::new(Data::Float(convert(&axis, Float::new)), null_rows.iter().copied())))
}
