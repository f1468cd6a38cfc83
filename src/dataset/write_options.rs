//! How new files are written: what a statement says, over what the target's footers record.

use std::collections::HashSet;

use super::record::Settings;
use crate::bail;
use crate::error::Result;
use crate::layout::PAGE_ROWS;
use crate::parquet_io::writer::EncodingOptions;
use crate::parquet_io::{Field, Keys, Schema, ValueType};
use crate::pruning::Axis;

const DEFAULT_FILE_BYTES: u64 = 256_000_000;
/// The default for columns that only whole row groups are skipped by. In a file of the default size, smaller groups
/// would cost a query more in the footer than they save in rows.
const SMALL_GROUP_ROWS: u32 = 16_384;
/// No reader skips pages without their index, so they may as well be large.
const UNINDEXED_PAGE_ROWS: usize = 10 * PAGE_ROWS;

/// The sizes and the options of a run.
#[derive(Clone)]
pub struct WriteOptions {
    /// What is recorded in the footers.
    pub settings: Settings,
    /// The same options, parsed.
    pub encoding: EncodingOptions,
    /// These three hold for one statement.
    pub keys: Keys,
    pub field_ids: Option<FieldIds>,
    /// Columns of variants, each with the type to shred it into.
    pub shredding: Vec<(String, Field)>,
}

/// The ids to give some fields.
#[derive(Clone)]
pub enum FieldIds {
    /// All are numbered from 0, each before those within it.
    Auto,
    /// The name of a field, its own id, and those within it. A list's child is `element`, a map's `key` and `value`.
    Given(Vec<(String, Option<i32>, FieldIds)>),
}

impl WriteOptions {
    /// Fails if an option has a value that it cannot take.
    pub fn new(settings: Settings) -> Result<Self> {
        let encoding = EncodingOptions::parse(&settings.options)?;
        Ok(Self {
            settings,
            encoding,
            keys: Keys::new(),
            field_ids: None,
            shredding: Vec::new(),
        })
    }

    /// With the size of row groups that suits these axes, unless one was chosen.
    pub fn for_axes(&self, axes: &[Axis]) -> Self {
        let mut options = self.clone();
        if !axes.iter().all(Axis::skips_pages) {
            options
                .settings
                .row_group_size
                .get_or_insert(SMALL_GROUP_ROWS);
        }
        options
    }

    /// The rows of a whole row group.
    pub fn group_rows(&self) -> usize {
        self.settings.group_rows()
    }

    /// The rows of a page. A limit in bytes that the user raises makes it as long as 8-byte values allow.
    pub fn page_rows(&self) -> usize {
        let default = if self.encoding.has_page_index {
            PAGE_ROWS
        } else {
            UNINDEXED_PAGE_ROWS
        };
        let rows = self
            .encoding
            .page_bytes
            .map_or(default, |bytes| (bytes / 8 / PAGE_ROWS).max(1) * PAGE_ROWS);
        rows.min(self.group_rows())
    }

    /// The size that files should have.
    pub fn file_bytes(&self) -> u64 {
        self.settings.file_size.unwrap_or(DEFAULT_FILE_BYTES)
    }

    /// Gives the timestamps of an input the meaning that the options say they have. Their numbers stay.
    pub fn relabel(&self, input: &mut Schema) {
        let Some(is_utc) = self.encoding.timestamps_are_utc else {
            return;
        };
        input.retype(|value_type| match value_type {
            ValueType::Timestamp { unit, .. } => ValueType::Timestamp { unit, is_utc },
            other => other,
        });
    }

    /// Changes the schema of the new files as the options ask.
    pub fn shape(&self, schema: &mut Schema) -> Result<()> {
        if self.encoding.timestamps_as_int96 {
            schema.retype(|value_type| {
                if matches!(value_type, ValueType::Timestamp { .. }) {
                    ValueType::Int96
                } else {
                    value_type
                }
            });
        }
        self.annotate(schema)
    }

    /// The part of [`Self::shape`] that changes no value's type.
    pub fn annotate(&self, schema: &mut Schema) -> Result<()> {
        for (name, shape) in &self.shredding {
            let Some(field) = schema
                .position(name)
                .map(|index| &mut schema.fields[index])
                .filter(|field| field.is_variant())
            else {
                bail!("shredding names \"{name}\", which is no VARIANT column; name one that is");
            };
            field.body = Field::variant("", shape.clone().into_typed_value()).body;
            field.arrow = None;
        }
        match &self.field_ids {
            Some(ids) => ids.assign(&mut schema.fields, &mut HashSet::new()),
            None => Ok(()),
        }
    }
}

impl FieldIds {
    fn assign(&self, fields: &mut [Field], used: &mut HashSet<i32>) -> Result<()> {
        let Self::Given(given) = self else {
            return fields.iter_mut().try_for_each(|field| {
                field.set_id(used.len() as i32);
                used.insert(used.len() as i32);
                self.assign(field.members_mut(), used)
            });
        };
        for (name, id, within) in given {
            let Some(field) = fields
                .iter_mut()
                .find(|field| field.name.to_lowercase() == name.to_lowercase())
            else {
                bail!(
                    "field_ids names \"{name}\", which the files do not have there; name one of their columns or fields"
                );
            };
            if let Some(id) = *id {
                if id < 0 || !used.insert(id) {
                    bail!(
                        "field_ids gives \"{name}\" the id {id}; give each field its own, of 0 or more"
                    );
                }
                field.set_id(id);
            }
            within.assign(field.members_mut(), used)?;
        }
        Ok(())
    }
}
