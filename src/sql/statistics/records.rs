//! The fields of a list of structs, by name.

use std::borrow::Cow;

use bytemuck::Pod;

use super::digest::misuse;
use crate::host::{Column, Result, Type, TypeId};

/// The names and types of the fields. Asking DuckDB for them takes too long to do for each file.
#[derive(Clone)]
pub struct RecordType(Vec<(String, Type)>);

/// The structs of one list.
pub struct Records<'a> {
    structs: Column<'a>,
    fields: &'a RecordType,
}

/// A field of numbers or flags.
pub struct Numbers<'a, T: Pod> {
    column: Column<'a>,
    values: Cow<'a, [T]>,
}

impl RecordType {
    /// That of the structs in a list.
    pub fn of_list(list: &Type) -> Result<Self> {
        if list.id() != TypeId::List || list.element()?.id() != TypeId::Struct {
            return Err(misuse());
        }
        Ok(Self(list.element()?.fields()?))
    }

    /// `None` for a NULL list, which is what `list()` makes of no rows.
    pub fn read<'a>(&'a self, lists: &Column<'a>, row: usize) -> Result<Option<Records<'a>>> {
        Ok(lists.list(row)?.map(|structs| Records {
            structs,
            fields: self,
        }))
    }
}

impl<'a> Records<'a> {
    /// The number of structs.
    pub fn len(&self) -> usize {
        self.structs.len()
    }

    /// The field of this name, which has to have this type.
    pub fn field(&self, name: &str, id: TypeId) -> Result<Column<'a>> {
        let mut fields = self.fields.0.iter().enumerate();
        let (index, (_, logical_type)) = fields
            .find(|(_, (own, of))| own == name && of.id() == id)
            .ok_or_else(misuse)?;
        self.structs.field(index, logical_type)
    }

    /// A field of VARCHAR.
    pub fn texts(&self, name: &str) -> Result<Column<'a>> {
        self.field(name, TypeId::Varchar)
    }

    /// A field of BIGINT.
    pub fn integers(&self, name: &str) -> Result<Numbers<'a, i64>> {
        Numbers::new(self.field(name, TypeId::BigInt)?)
    }

    /// A field of BOOLEAN.
    pub fn flags(&self, name: &str) -> Result<Numbers<'a, u8>> {
        Numbers::new(self.field(name, TypeId::Boolean)?)
    }
}

impl<'a, T: Pod> Numbers<'a, T> {
    /// `T` is what the column stores.
    pub fn new(column: Column<'a>) -> Result<Self> {
        Ok(Self {
            values: column.values()?,
            column,
        })
    }

    /// `None` for NULL.
    pub fn get(&self, record: usize) -> Option<T> {
        (!self.column.is_null(record)).then(|| self.values[record])
    }
}

impl Numbers<'_, i64> {
    /// 0 for NULL, and for the negative counts of a damaged file.
    pub fn count(&self, record: usize) -> u64 {
        self.get(record)
            .and_then(|count| count.try_into().ok())
            .unwrap_or(0)
    }
}

impl Numbers<'_, u8> {
    /// False for NULL.
    pub fn is_true(&self, record: usize) -> bool {
        self.get(record).is_some_and(|flag| flag != 0)
    }
}

/// One row of VARCHAR or BLOB; empty for NULL, and for what is not UTF-8.
pub fn text<'a>(texts: &Column<'a>, record: usize) -> &'a str {
    texts
        .bytes(record)
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .unwrap_or_default()
}
