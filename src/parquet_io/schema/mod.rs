//! The schema of a file: Parquet's tree of fields, each with what Arrow's schema says of it.
//!
//! [`unite`] finds the schema that holds the rows of two, and a [`Conformer`] brings rows from one schema to another
//! without changing a value.

pub(super) mod arrow;
mod conform;
mod convert;
mod field;
mod shred;
mod unite;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use conform::Conformer;
pub use field::{Body, Field};
use parquet::basic::Type as Physical;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};
pub use unite::Rule;

use super::ValueType;
use crate::error::Result;

/// The columns of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// Writers differ in what they call the root.
    pub name: String,
    pub fields: Vec<Field>,
}

/// A leaf of a schema, with what follows from its place there.
#[derive(Clone)]
pub struct Leaf {
    pub descriptor: ColumnDescPtr,
    pub value_type: ValueType,
    /// Whether Arrow's schema makes it a dictionary, and then whether the order of that counts.
    pub is_ordered_dictionary: Option<bool>,
    /// Whether Arrow's schema itself lists the values of that dictionary.
    pub lists_its_categories: bool,
    /// How many values that dictionary can have, if its indices have 8 or 16 bits.
    pub most_categories: Option<usize>,
}

impl Schema {
    /// A schema that no file has had yet.
    pub fn new(fields: Vec<Field>) -> Self {
        Self {
            name: "schema".into(),
            fields,
        }
    }

    pub(super) fn of_parquet(root: &Type) -> Result<Self> {
        let fields = root
            .get_fields()
            .iter()
            .map(|field| Field::of_parquet(field, 0));
        Ok(Self {
            name: root.name().into(),
            fields: fields.collect::<Result<_>>()?,
        })
    }

    /// The schema in the terms of the `parquet` crate.
    pub(super) fn to_parquet(&self) -> Result<SchemaDescriptor> {
        let fields = self
            .fields
            .iter()
            .map(Field::to_parquet)
            .collect::<Result<_>>()?;
        Ok(SchemaDescriptor::new(Arc::new(
            Type::group_type_builder(&self.name)
                .with_fields(fields)
                .build()?,
        )))
    }

    /// In the order of a row group's column chunks.
    pub fn leaves(&self) -> Result<Vec<Leaf>> {
        let fields = self.fields.iter().flat_map(Field::leaves);
        let leaf = |(descriptor, field): (&ColumnDescPtr, &Field)| Leaf {
            descriptor: descriptor.clone(),
            value_type: field.value_type().expect("it is a leaf"),
            is_ordered_dictionary: field
                .arrow
                .as_ref()
                .and_then(|arrow| arrow.dict_is_ordered()),
            lists_its_categories: field.enum_values().is_some(),
            most_categories: field.most_categories(),
        };
        Ok(self
            .to_parquet()?
            .columns()
            .iter()
            .zip(fields)
            .map(leaf)
            .collect())
    }

    /// Gives each leaf the type that `new_type` makes of its own.
    pub fn retype(&mut self, new_type: impl Fn(ValueType) -> ValueType) {
        self.fields
            .iter_mut()
            .for_each(|field| field.retype(&new_type));
    }

    /// The same with wide indices for the dictionaries of these leaves. PyArrow cannot read one that outgrew its own.
    pub(super) fn with_wide_indices(&self, leaves: &BTreeSet<usize>) -> Self {
        let mut schema = self.clone();
        let mut is_outgrown = (0..).map(|leaf| leaves.contains(&leaf));
        for field in &mut schema.fields {
            field.widen_indices(&mut is_outgrown);
        }
        schema
    }

    /// The number of its [`Self::leaves`].
    pub fn leaf_count(&self) -> usize {
        self.fields.iter().map(Field::leaf_count).sum()
    }

    /// The column or struct field with exactly this path, and the index of its first leaf.
    pub fn find(&self, path: &[impl AsRef<str>]) -> Option<(&Field, usize)> {
        let (mut fields, mut found, mut first_leaf) = (&self.fields[..], None, 0);
        for step in path {
            let index = fields
                .iter()
                .position(|field| field.name == step.as_ref())?;
            first_leaf += fields[..index].iter().map(Field::leaf_count).sum::<usize>();
            found = Some(&fields[index]).filter(|field| !field.is_list());
            fields = found?.children();
        }
        Some((found?, first_leaf))
    }

    /// A path as the schema spells it, from one in any letter case.
    pub fn spell(&self, path: &[String]) -> Option<Vec<&str>> {
        let mut fields = &self.fields[..];
        let step = |name: &String| {
            let field = &fields[position(fields, name)?];
            fields = field.children();
            Some(&*field.name)
        };
        path.iter().map(step).collect()
    }

    /// The index of the column of this name: in the same letter case if there is one, and otherwise in any.
    pub fn position(&self, name: &str) -> Option<usize> {
        position(&self.fields, name)
    }
}

fn position(fields: &[Field], name: &str) -> Option<usize> {
    let position =
        |is_same: &dyn Fn(&str) -> bool| fields.iter().position(|field| is_same(&field.name));
    position(&|own| own == name)
        .or_else(|| position(&|own| own.to_lowercase() == name.to_lowercase()))
}

impl Leaf {
    /// How its values are stored.
    pub fn physical(&self) -> Physical {
        self.descriptor.physical_type()
    }

    /// The definition level of an entry that has a value.
    pub fn max_definition(&self) -> i16 {
        self.descriptor.max_def_level()
    }

    /// Whether Parquet's own type says that its edges are curved.
    pub fn is_geography(&self) -> bool {
        matches!(
            self.descriptor.logical_type_ref(),
            Some(parquet::basic::LogicalType::Geography(_))
        )
    }

    /// Whether a row may have several entries.
    pub fn is_in_list(&self) -> bool {
        self.descriptor.max_rep_level() > 0
    }
}
