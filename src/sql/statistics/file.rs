//! A Parquet file or a table, as its statistics show it.

use std::rc::Rc;

use super::chunk::{Chunk, LeafType};
use super::digest::{Table, decode};
use super::schema::{Element, Schema, Stored, coverings};
use crate::dataset::record;
use crate::host::Result;
use crate::parquet_io::schema::Body;
use crate::parquet_io::{Field, Footer};

/// A Parquet file, or a table.
pub struct File<'a> {
    pub name: &'a str,
    /// The rows of a table that are deleted but still stored. They are among `group_rows`.
    pub deleted_rows: u64,
    /// What the footer holds under the key `lindel`.
    pub record: Option<&'a [u8]>,
    /// Neighbours with the same schema share it.
    pub schema: Rc<Schema<'a>>,
    pub group_rows: Vec<u64>,
    statistics: Statistics<'a>,
}

enum Statistics<'a> {
    Footer(&'a Footer, Rc<[LeafType]>),
    /// The leaves of a [`Table`].
    Digest(Vec<[&'a [u8]; 3]>),
}

impl<'a> File<'a> {
    /// `before` is the file that comes before it, if any.
    pub fn of_footer(footer: &'a Footer, before: Option<&Self>) -> Self {
        let coverings = footer
            .keys
            .get(&b"geo"[..])
            .map_or_default(|geo| coverings(geo));
        let (schema, types) = match before {
            Some(Self {
                schema,
                statistics: Statistics::Footer(other, types),
                ..
            }) if other.schema.fields == footer.schema.fields && schema.coverings == coverings => {
                (schema.clone(), types.clone())
            }
            _ => {
                let mut elements = Vec::new();
                let mut types = Vec::new();
                describe(&footer.schema.fields, &mut elements, &mut types);
                (
                    Rc::new(Schema {
                        elements,
                        coverings,
                    }),
                    types.into(),
                )
            }
        };
        Self {
            name: &footer.path,
            deleted_rows: 0,
            record: footer.keys.get(record::KEY.as_bytes()).map(Vec::as_slice),
            schema,
            group_rows: footer.group_rows().collect(),
            statistics: Statistics::Footer(footer, types),
        }
    }

    /// A table as one file.
    pub fn of_table(table: Table<'a>) -> Self {
        Self {
            name: table.name,
            deleted_rows: table.deleted_rows,
            record: None,
            schema: table.schema.into(),
            // No sum of rows can then overflow, whatever a forged digest claims.
            group_rows: table
                .group_rows
                .iter()
                .map(|&rows| rows.min(1 << 36))
                .collect(),
            statistics: Statistics::Digest(table.leaves),
        }
    }

    /// Whether the next file shares its schema.
    pub fn is_like(&self, next: &Self) -> bool {
        Rc::ptr_eq(&self.schema, &next.schema)
    }

    /// One for each row group.
    pub fn chunks(&self, leaf: usize, stored: Stored) -> Result<Vec<Chunk<'a>>> {
        let mut chunks = match &self.statistics {
            Statistics::Footer(footer, types) => footer
                .group_bounds(leaf)
                .map(|bounds| types[leaf].group_chunk(bounds, stored))
                .collect(),
            Statistics::Digest(leaves) => {
                decode(leaves.get(leaf).map_or(&[], |runs| runs[stored as usize]))?
            }
        };
        chunks.resize(self.group_rows.len(), Chunk::UNKNOWN);
        Ok(chunks)
    }

    /// The footer and the type of a leaf, if that has a page index.
    pub fn indexed(&self, leaf: usize) -> Option<(&'a Footer, LeafType)> {
        match &self.statistics {
            Statistics::Footer(footer, types) if footer.has_page_index(leaf) => {
                Some((footer, types[leaf]))
            }
            _ => None,
        }
    }
}

/// Lists some fields and everything below them, depth first. Returns how many of the fields hold any leaf.
fn describe<'a>(
    fields: &'a [Field],
    elements: &mut Vec<Element<'a>>,
    types: &mut Vec<LeafType>,
) -> usize {
    let mut count = 0;
    for field in fields.iter().filter(|field| field.leaf_count() > 0) {
        let index = elements.len();
        elements.push(Element {
            name: field.name.as_str().into(),
            children: 0,
            is_repeated: field.repetition == parquet::basic::Repetition::REPEATED,
            sql_type: field.sql_name().into(),
            collation: None,
        });
        if let (&Body::Leaf { physical, .. }, Some(value_type)) = (&field.body, field.value_type())
        {
            types.push(LeafType {
                value_type,
                physical,
            });
        }
        elements[index].children = describe(field.children(), elements, types);
        count += 1;
    }
    count
}
