//! The columns that a model is fitted on or applied to, read as axes.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cluster::{AxisType, Data, Float, Kind, MAX_COLUMNS, Values};
use crate::curve::{Storage, Width, Word};
use crate::host::{Batch, Bind, Column, Result, Type, TypeId};
use crate::sql::geometry::centres;
use crate::{bail, vectorised, with_word};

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
                _ => axes.push(Values::new(read_data(&column)?, column.null_rows())),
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

/// The names are stored in models, so they are lindel's own and never change.
pub fn axis_type(of: &Type) -> Result<AxisType> {
    use TypeId::*;
    let (name, kind): (Cow<str>, _) = match of.id() {
        TinyInt | SmallInt | Integer | BigInt | UTinyInt | USmallInt | UInteger => ("BIGINT".into(), Kind::Integer),
        UBigInt => ("UBIGINT".into(), Kind::Integer),
        HugeInt => ("HUGEINT".into(), Kind::Wide),
        UHugeInt => ("UHUGEINT".into(), Kind::Wide),
        Float | Double => ("DOUBLE".into(), Kind::Float),
        Decimal => match of.decimal_digits()? {
            (..=18, scale) => (format!("DECIMAL(18,{scale})").into(), Kind::Integer),
            (_, scale) => (format!("DECIMAL(38,{scale})").into(), Kind::Wide),
        },
        Boolean => ("BOOLEAN".into(), Kind::Integer),
        Enum => {
            let hash = of.labels()?.iter().fold(0, |hash, label| xxh3_64_with_seed(label.as_bytes(), hash));
            (format!("ENUM#{hash:016x}").into(), Kind::Integer)
        }
        Date => ("DATE".into(), Kind::Integer),
        Time => ("TIME".into(), Kind::Integer),
        TimeNs => ("TIME_NS".into(), Kind::Integer),
        TimestampS => ("TIMESTAMP_S".into(), Kind::Integer),
        TimestampMs => ("TIMESTAMP_MS".into(), Kind::Integer),
        Timestamp => ("TIMESTAMP".into(), Kind::Integer),
        TimestampNs => ("TIMESTAMP_NS".into(), Kind::Integer),
        TimestampTz => ("TIMESTAMPTZ".into(), Kind::Integer),
        TimestampTzNs => ("TIMESTAMPTZ_NS".into(), Kind::Integer),
        Uuid => ("UUID".into(), Kind::Wide),
        Varchar => ("VARCHAR".into(), Kind::Text),
        Blob => ("BLOB".into(), Kind::Text),
        Geometry => ("GEOMETRY".into(), Kind::Float),
        _ => bail!(
            "cannot cluster by {of}; derive a column from it that is a number, DATE, TIME, timestamp, BOOLEAN, ENUM, \
             UUID, VARCHAR, BLOB or GEOMETRY"
        ),
    };
    Ok(AxisType { name: name.into_owned(), kind, is_label: matches!(of.id(), Enum | Uuid | Varchar | Blob) })
}

/// The x and y of the centre of each geometry's box; NULL for an empty one.
fn read_centres<'a>(column: &Column) -> Result<[Values<'a>; 2]> {
    let mut null_rows: Vec<usize> = column.null_rows().collect();
    let axes = centres(column, |empty| null_rows.push(empty))?;
    Ok(axes.map(|axis| Values::new(Data::Float(convert(&axis, Float::new)), null_rows.iter().copied())))
}

fn read_data<'a>(column: &Column<'a>) -> Result<Data<'a>> {
    let id = column.sql_type().id();
    let is_signed = !(id.is_unsigned() || matches!(id, TypeId::Boolean | TypeId::Enum));
    Ok(match (id, column.sql_type().width()?) {
        (_, None) => Data::Text((0..column.len()).map(|row| column.bytes(row).unwrap_or_default().into()).collect()),
        (TypeId::Float, _) => Data::Float(convert(&column.values()?, |value: f32| Float::new(value.into()))),
        (TypeId::Double, _) => Data::Float(convert(&column.values()?, Float::new)),
        (TypeId::UBigInt, _) => Data::Integer(column.values()?.into_owned()),
        (TypeId::UHugeInt, _) => Data::Wide(column.values()?.into_owned()),
        (_, Some(Width::U128)) => Data::Wide(Storage::Signed.cells(&column.values()?)),
        (_, Some(width)) => {
            // Shifting up and back extends the sign.
            let spare = if is_signed { u64::BITS - width.bits() } else { 0 };
            let as_bigint = move |word: u64| Storage::Signed.cell(((word << spare) as i64 >> spare) as u64);
            Data::Integer(
                with_word!(width, W => convert(&column.values()?, move |word: W| as_bigint(word.widen() as u64))),
            )
        }
    })
}

fn convert<A: Copy, B: Clone + Default>(values: &[A], convert: impl Fn(A) -> B + Copy) -> Vec<B> {
    let mut converted = vec![B::default(); values.len()];
    vectorised!(converted.iter_mut().zip(values).for_each(|(slot, &value)| *slot = convert(value)));
    converted
}
