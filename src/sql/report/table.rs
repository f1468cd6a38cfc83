//! The path that every report takes: footers.sql, then a scalar function that gives a list of rows, then unnest.

use super::footers::Footers;
use crate::host::{Batch, Factory, Output, Plan, Registry, Result, Signature, Type, TypeId, Value};
use crate::report::may_name;

pub struct Report {
    pub name: &'static str,
    /// A SQL expression over the macro's parameters, which becomes [`Call::request`].
    pub request: &'static str,
    /// A SQL expression for a text that holds every name in the request.
    pub names: &'static str,
    pub columns: &'static [(&'static str, TypeId)],
    pub run: fn(&Call, Rows) -> Result<()>,
}

pub struct Call<'a> {
    pub footers: Footers<'a>,
    pub factory: Factory<'a>,
    pub request: Value,
    pub request_type: &'a Type,
}

pub enum Cell<'a> {
    Text(Option<&'a str>),
    Count(i64),
    Share(f64),
}

/// Where the result of one call goes.
pub struct Rows<'a, 'b> {
    lists: &'b mut Output<'a>,
    row: usize,
}

impl Rows<'_, '_> {
    pub fn write<'c, const N: usize>(self, len: usize, cells: impl Fn(usize) -> [Cell<'c>; N]) -> Result<()> {
        for (column, mut output) in self.lists.list(self.row, len)?.fields::<N>()?.into_iter().enumerate() {
            let mut words = Vec::new();
            for row in 0..len {
                match cells(row)[column] {
                    Cell::Text(Some(text)) => output.set_bytes(row, text.as_bytes())?,
                    Cell::Text(None) => output.set_null(row)?,
                    Cell::Count(count) => words.push(count.cast_unsigned()),
                    Cell::Share(share) => words.push(share.to_bits()),
                }
            }
            if !words.is_empty() {
                output.values()?.copy_from_slice(&words);
            }
        }
        Ok(())
    }
}

fn internal(name: &str, user: &str) -> Signature {
    Signature::new(name, format!("Internal to {user}."), "FROM lindel_score('cities.parquet', ['lon', 'lat'])")
}

pub fn register_footers(registry: &Registry) -> Result<()> {
    let filter = internal("__lindel_may_name", "the reports").required("request", TypeId::Varchar);
    registry.scalar(filter.required("path", TypeId::Varchar).returns(TypeId::Boolean), |bind| {
        Ok(Plan::new(bind.factory.plain(TypeId::Boolean)?, |batch, output| {
            let (requests, paths) = (batch.arg(0)?, batch.arg(1)?);
            // Each path comes again for every row group.
            let mut answers = std::collections::HashMap::new();
            for (row, is_named) in output.values::<u8>()?.iter_mut().enumerate() {
                let texts = [&requests, &paths].map(|texts| texts.bytes(row).unwrap_or_default());
                *is_named = *answers.entry(texts).or_insert_with(|| {
                    may_name(&String::from_utf8_lossy(texts[0]), &String::from_utf8_lossy(texts[1])).into()
                });
            }
            Ok(())
        }))
    })?;
    let footers = internal("__lindel_footers", "the reports").untyped(&["path", "request"]);
    registry.table_macro(footers, include_str!("footers.sql"))
}

impl Report {
    /// The signature's first parameter is `path`.
    pub fn register(&'static self, registry: &Registry, signature: Signature) -> Result<()> {
        let Self { name, request, names, .. } = self;
        registry.scalar(internal(&format!("__{name}"), name).untyped(&["schemas", "chunks", "request"]), |bind| {
            let result = bind.factory.list(&bind.factory.record(self.columns)?)?;
            Ok(Plan::new(result, |batch, output| self.run_batch(batch, output)))
        })?;
        let body = format!(include_str!("table.sql"), name = name, request = request, names = names);
        registry.table_macro(signature, &body)
    }

    fn run_batch(&self, batch: &Batch, mut lists: Output) -> Result<()> {
        let [schemas, chunks, requests] = [batch.nullable_arg(0)?, batch.nullable_arg(1)?, batch.nullable_arg(2)?];
        (0..batch.len()).try_for_each(|row| {
            let (footers, request) = (Footers::new(&schemas, &chunks, row)?, requests.value(row)?);
            let call = Call { footers, factory: batch.factory(), request, request_type: requests.sql_type() };
            (self.run)(&call, Rows { lists: &mut lists, row })
        })
    }
}
