//! A part of the source that DuckDB reads: a table, a view, or files of another format.

use super::types::{crs_of, field_of, with_parquet_variants};
use crate::host::{Result, Type, TypeId};
use crate::parquet_io::geo::{Column, Geo};
use crate::parquet_io::{Field, Schema, ValueType};
use crate::rewrite::PartitionValue;
use crate::sql::names::quote_identifier;
use crate::write_plan::{Partitioning, TableInput};

/// How to read its rows.
#[derive(Clone)]
pub struct Table {
    /// Its index among the inputs of the write.
    pub input: usize,
    /// To stand after FROM.
    from: String,
    /// SQL for each column of its input's schema.
    expressions: Vec<String>,
    /// What those are stored as.
    pub fields: Vec<Field>,
}

impl Table {
    /// `row` is a struct of its columns. Those that `is_text_elsewhere` are read as text, as in a union.
    pub fn new(
        input: usize,
        name: &str,
        from: String,
        row: &Type,
        partitioning: &mut Partitioning,
        is_text_elsewhere: impl Fn(&str) -> bool,
    ) -> Result<(Self, TableInput)> {
        let columns = row.fields()?;
        let keys = partitioning.find(&Vec::from_iter(columns.iter().map(|(name, _)| &**name)))?;
        let mut table = Self {
            input,
            from,
            expressions: Vec::new(),
            fields: Vec::new(),
        };
        let mut geo: Option<Geo> = None;
        for (_, (name, sql_type)) in columns
            .iter()
            .enumerate()
            .filter(|&(index, _)| !keys.contains(&Some(index)))
        {
            let is_plain = sql_type.inner_types()?.is_empty()
                && !matches!(
                    sql_type.id(),
                    TypeId::Variant | TypeId::Geometry | TypeId::Blob
                );
            table.add_column(name, sql_type, is_plain && is_text_elsewhere(name))?;
            if sql_type.id() == TypeId::Geometry {
                let geo = geo.get_or_insert_default();
                geo.is_stored = true;
                geo.add(name, Column::of_table(crs_of(sql_type).as_deref()));
            }
        }
        let stored_columns = table.fields.len();
        let mut partition = Vec::new();
        for (key, index) in keys.into_iter().enumerate() {
            let Some((name, sql_type)) = index.map(|index| &columns[index]) else {
                partition.push(PartitionValue::Constant(
                    crate::dataset::hive::NULL_VALUE.into(),
                ));
                continue;
            };
            // Parquet could not hold all values of these, but a folder's name can.
            let is_text = matches!(
                sql_type.id(),
                TypeId::HugeInt | TypeId::UHugeInt | TypeId::Interval | TypeId::TimeTz
            );
            let leaf = table.fields.iter().map(Field::leaf_count).sum();
            let field = table.add_column(name, sql_type, is_text)?;
            partitioning.found(key, field.clone(), None)?;
            partition.push(PartitionValue::Leaf(
                leaf,
                field.value_type().expect("it is a leaf"),
            ));
        }
        let schema = Schema::new(table.fields.clone());
        Ok((
            table,
            TableInput {
                name: name.into(),
                schema,
                stored_columns,
                geo,
                partition,
            },
        ))
    }

    fn add_column(&mut self, name: &str, sql_type: &Type, as_text: bool) -> Result<&Field> {
        let column = quote_identifier(name);
        self.expressions
            .push(with_parquet_variants(&column, sql_type)?.unwrap_or(column));
        Ok(self.fields.push_mut(if as_text {
            Field::leaf(name, ValueType::Text)
        } else {
            field_of(name, sql_type)?
        }))
    }

    /// A subquery that gives all rows to the job, as the table of this index, and counts them.
    pub fn delivery(&self, job: u64, index: usize) -> String {
        format!(
            "(SELECT count(__lindel_take({job}, {index}, {})) FROM {})",
            self.expressions.join(", "),
            self.from
        )
    }
}
