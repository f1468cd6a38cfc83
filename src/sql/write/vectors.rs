//! Turns DuckDB's vectors into Parquet's columns: physical values, with definition and repetition levels.

use crate::bail;
use crate::curve::Width;
use crate::host::{self, Factory, Result, TypeId};
use crate::parquet_io::{Column, Field, Stored, ValueType};
use crate::sql::values::convert;

/// One entry of the leaves at or below a field.
#[derive(Clone, Copy)]
struct Entry {
    /// Its row in the field's vector. It has none below a NULL or an empty list.
    row: Option<usize>,
    definition: i16,
    repetition: i16,
}

/// The greatest levels at a field.
#[derive(Clone, Copy, Default)]
struct Depth {
    definition: i16,
    lists: i16,
}

/// Adds the leaves of one column to some others.
pub struct Shredder<'a> {
    pub factory: Factory<'a>,
    /// For errors.
    pub name: &'a str,
    pub leaves: &'a mut Vec<Column>,
}

impl Shredder<'_> {
    /// `field` is what [`super::types::field_of`] made of the column's type.
    pub fn add_column(&mut self, column: host::Column, field: &Field) -> Result<()> {
        if let Some(value_type) = field.value_type() {
            let definitions = match column.has_nulls() {
                true => (0..column.len())
                    .map(|row| (!column.is_null(row)).into())
                    .collect(),
                false => Vec::new(),
            };
            let values = self.values(column, value_type, None)?;
            self.leaves
                .push(Column::new(values, definitions, Vec::new(), 1));
            return Ok(());
        }
        let entries = (0..column.len()).map(|row| Entry {
            row: Some(row),
            definition: 0,
            repetition: 0,
        });
        self.add_field(column, field, entries.collect(), Depth::default())
    }

    fn add_field(
        &mut self,
        column: host::Column,
        field: &Field,
        mut entries: Vec<Entry>,
        mut depth: Depth,
    ) -> Result<()> {
        if field.is_optional() {
            depth.definition += 1;
            for entry in &mut entries {
                entry.row = entry.row.filter(|&row| !column.is_null(row));
                entry.definition += i16::from(entry.row.is_some());
            }
        }
        if let Some(value_type) = field.value_type() {
            let definitions = entries.iter().map(|entry| entry.definition).collect();
            let repetitions = entries
                .iter()
                .filter(|_| depth.lists > 0)
                .map(|entry| entry.repetition)
                .collect();
            let values = self.values(column, value_type, Some(&entries))?;
            self.leaves.push(Column::new(
                values,
                definitions,
                repetitions,
                depth.definition,
            ));
            return Ok(());
        }
        let id = column.sql_type().id();
        if !matches!(id, TypeId::List | TypeId::Array | TypeId::Map) {
            return self.add_members(column.fields()?, field, &entries, depth);
        }
        let (elements, ranges) = column.elements()?;
        let depth = Depth {
            definition: depth.definition + 1,
            lists: depth.lists + 1,
        };
        let mut inner = Vec::with_capacity(entries.len());
        for entry in entries {
            let range = entry.row.map_or(0..0, |row| ranges[row].clone());
            if range.is_empty() {
                inner.push(Entry { row: None, ..entry });
            }
            let repetition = |row| {
                if row == range.start {
                    entry.repetition
                } else {
                    depth.lists
                }
            };
            inner.extend(range.clone().map(|row| Entry {
                row: Some(row),
                definition: depth.definition,
                repetition: repetition(row),
            }));
        }
        let members = if id == TypeId::Map {
            elements.fields()?
        } else {
            vec![elements]
        };
        self.add_members(members, &field.children()[0], &inner, depth)
    }

    fn add_members(
        &mut self,
        members: Vec<host::Column>,
        group: &Field,
        entries: &[Entry],
        depth: Depth,
    ) -> Result<()> {
        let mut pairs = members.into_iter().zip(group.children());
        pairs.try_for_each(|(member, field)| self.add_field(member, field, entries.into(), depth))
    }

    /// A value for each entry, or for each row if there are no entries. That of a NULL is zero, or empty.
    fn values(
        &self,
        column: host::Column,
        value_type: ValueType,
        entries: Option<&[Entry]>,
    ) -> Result<Stored> {
        let column = match (value_type, column.sql_type().id()) {
            (ValueType::Text, id) if id != TypeId::Varchar => {
                column.cast(&self.factory.plain(TypeId::Varchar)?)?
            }
            (_, TypeId::TimestampS) => column.cast(&self.factory.plain(TypeId::Timestamp)?)?,
            _ => column,
        };
        let len = entries.map_or(column.len(), <[Entry]>::len);
        let rows = (0..len).map(|index| {
            entries.map_or((!column.is_null(index)).then_some(index), |entries| {
                entries[index].row
            })
        });
        let is_dense = entries.is_none() && !column.has_nulls();
        fn pick<T: Copy + Default>(
            all: Vec<T>,
            is_dense: bool,
            rows: impl Iterator<Item = Option<usize>>,
        ) -> Vec<T> {
            if is_dense {
                all
            } else {
                rows.map(|row| row.map_or_default(|row| all[row])).collect()
            }
        }
        let id = column.sql_type().id();
        let is_signed = id.is_signed() || id == TypeId::Decimal;
        let narrow = match column.sql_type().width()? {
            _ if id == TypeId::Null => vec![0; column.len()],
            Some(Width::U8) if is_signed => convert(&column.values()?, |value: i8| value as u32),
            Some(Width::U8) => convert(&column.values()?, |value: u8| value.into()),
            Some(Width::U16) if is_signed => convert(&column.values()?, |value: i16| value as u32),
            Some(Width::U16) => convert(&column.values()?, |value: u16| value.into()),
            Some(Width::U32) => column.values()?.into_owned(),
            Some(Width::U64) => {
                return Ok(Stored::Bits64(pick(
                    column.values()?.into_owned(),
                    is_dense,
                    rows,
                )));
            }
            None if id == TypeId::TimeTz => return self.times_in_utc(&column, rows),
            Some(Width::U128) | None => return self.byte_values(&column, rows),
        };
        Ok(Stored::Bits32(pick(narrow, is_dense, rows)))
    }

    fn byte_values(
        &self,
        column: &host::Column,
        rows: impl ExactSizeIterator<Item = Option<usize>>,
    ) -> Result<Stored> {
        let mut offsets = Vec::with_capacity(rows.len() + 1);
        offsets.push(0);
        let mut values = Stored::Bytes {
            offsets,
            bytes: Vec::new(),
        };
        match column.sql_type().id() {
            id if id.is_bytes() => rows.for_each(|row| {
                values.push_plain(row.and_then(|row| column.bytes(row)).unwrap_or_default())
            }),
            TypeId::Interval => {
                let intervals = column.intervals();
                for row in rows {
                    values.push_plain(&row.map_or(Ok(Vec::new()), |row| {
                        self.interval(column, row, intervals[row])
                    })?);
                }
            }
            id => {
                // DuckDB flips the top bit of a UUID, so that it sorts as a signed number.
                let (numbers, flipped) = (
                    column.values::<u128>()?,
                    u128::from(id == TypeId::Uuid) << 127,
                );
                for bytes in rows.map(|row| row.map(|row| (numbers[row] ^ flipped).to_be_bytes())) {
                    values.push_plain(bytes.as_ref().map_or_default(|bytes| &bytes[..]));
                }
            }
        }
        Ok(values)
    }

    /// Parquet has months, days and milliseconds, in 32 bits each and without a sign.
    fn interval(
        &self,
        column: &host::Column,
        row: usize,
        (months, days, micros): (i32, i32, i64),
    ) -> Result<Vec<u8>> {
        match [months.into(), days.into(), micros / 1000].map(u32::try_from) {
            _ if micros % 1000 != 0 => {
                self.refuse(column, row, "keeps intervals only to the millisecond")
            }
            [Ok(months), Ok(days), Ok(millis)] => {
                Ok([months, days, millis].map(u32::to_le_bytes).concat())
            }
            _ => self.refuse(
                column,
                row,
                "has no negative intervals, and none of over 1193 hours",
            ),
        }
    }

    fn times_in_utc(
        &self,
        column: &host::Column,
        rows: impl Iterator<Item = Option<usize>>,
    ) -> Result<Stored> {
        let times = column.zoned_times();
        let time = |row: Option<usize>| match row {
            Some(row) if !times[row].1 => self.refuse(column, row, "drops the offsets of times"),
            _ => Ok(row.map_or_default(|row| times[row].0)),
        };
        rows.map(time).collect::<Result<_>>().map(Stored::Bits64)
    }

    fn refuse<T>(&self, column: &host::Column, row: usize, loss: &str) -> Result<T> {
        bail!(
            "the column \"{}\" holds {}, and Parquet {loss}; cast it in a view, to VARCHAR for one",
            self.name,
            column.value(row)?
        )
    }
}
