//! The fields of a list of structs, by name.

use bytemuck::Pod;

use crate::host::{Column, Error, Result, TypeId};

pub struct Records<'a> {
    pub len: usize,
    fields: Vec<(String, Column<'a>)>,
}

/// A field of VARCHAR.
pub struct Texts<'a>(Column<'a>);

impl<'a> Texts<'a> {
    pub fn get(&self, record: usize) -> Option<&'a str> {
        self.0.bytes(record).and_then(|bytes| str::from_utf8(bytes).ok())
    }

    /// Empty for NULL.
    pub fn at(&self, record: usize) -> &'a str {
        self.get(record).unwrap_or_default()
    }
}

impl<'a> Records<'a> {
    /// `None` for a NULL list, which is what `list()` makes of no rows.
    pub fn new(lists: &Column<'a>, row: usize) -> Result<Option<Self>> {
        if lists.sql_type().id() != TypeId::List || lists.sql_type().element()?.id() != TypeId::Struct {
            return Err(misuse());
        }
        let Some(records) = lists.list(row)? else { return Ok(None) };
        let names = records.sql_type().fields()?.into_iter().map(|(name, _)| name);
        Ok(Some(Self { len: records.len(), fields: names.zip(records.fields()?).collect() }))
    }

    fn field(&self, name: &str, id: TypeId) -> Result<&Column<'a>> {
        let found = self.fields.iter().find(|(own, field)| own == name && field.sql_type().id() == id);
        found.map(|(_, field)| field).ok_or_else(misuse)
    }

    /// Zero for NULL.
    fn numbers<T: Pod>(&self, name: &str, id: TypeId) -> Result<Vec<T>> {
        let field = self.field(name, id)?;
        let value = |(record, &value)| if field.is_null(record) { T::zeroed() } else { value };
        Ok(field.values()?.iter().enumerate().map(value).collect())
    }

    pub fn texts(&self, name: &str) -> Result<Texts<'a>> {
        Ok(Texts(self.field(name, TypeId::Varchar)?.clone()))
    }

    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        self.numbers(name, TypeId::BigInt)
    }

    pub fn flags(&self, name: &str) -> Result<Vec<bool>> {
        Ok(self.numbers::<u8>(name, TypeId::Boolean)?.into_iter().map(|flag| flag != 0).collect())
    }
}

fn misuse() -> Error {
    Error::new("these are not the lists that __lindel_footers gives; call the report with a path")
}
