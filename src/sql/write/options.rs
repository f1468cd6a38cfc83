//! The arguments `row_group_size`, `file_size` and `options`.

use super::types::field_of;
use crate::bail;
use crate::dataset::record::Settings;
use crate::dataset::write_options::{FieldIds, WriteOptions};
use crate::host::{Bind, Factory, Result, Type, TypeId, Value};
use crate::layout::Levels;
use crate::parquet_io::writer::EncodingOptions;
use crate::parquet_io::{Field, Keys};

/// Options that take a struct, and hold for one statement.
const STRUCTURED: [&str; 3] = ["kv_metadata", "field_ids", "shredding"];
/// In the struct for a nested field, this name has the id of the field itself.
const OWN_ID: &str = "__duckdb_field_id";

/// What a statement says.
#[derive(Clone, Default)]
pub struct GivenOptions {
    settings: Settings,
    keys: Keys,
    field_ids: Option<FieldIds>,
    shredding: Vec<(String, Field)>,
}

impl GivenOptions {
    /// The three arguments start at `first`.
    pub fn bind(bind: &Bind, first: usize) -> Result<Self> {
        let mut given = Self::default();
        if !bind.constant(first)?.is_null() {
            Levels::of_copy(bind.integer(first)?)?;
            given.settings.row_group_size = Some(bind.integer(first)? as u32);
        }
        given.settings.file_size = bytes_argument(bind, first + 1)?;
        let (options, options_type) = (bind.constant(first + 2)?, &bind.types[first + 2]);
        if options.is_null() {
            return Ok(given);
        }
        for (name, value, value_type) in members(
            "options",
            "{compression: 'snappy', write_bloom_filter: false}",
            &options,
            options_type,
        )? {
            let name = name.to_lowercase().replace("codec", "compression");
            match &*name {
                _ if value.is_null() => {
                    bail!("the option {name} is NULL; give it a value, or leave it out")
                }
                "kv_metadata" => given.keys = footer_keys(&value, &value_type)?,
                "field_ids" => given.field_ids = Some(field_ids(&value, &value_type)?),
                "shredding" => given.shredding = shredding(bind.factory, &value, &value_type)?,
                known if EncodingOptions::NAMES.contains(&known) => {
                    drop(given.settings.options.insert(name, value.to_string()))
                }
                _ => bail!(
                    "options cannot set {name}; it takes {}",
                    [&EncodingOptions::NAMES[..], &STRUCTURED]
                        .concat()
                        .join(", ")
                ),
            }
        }
        Ok(given)
    }

    /// These options, and the recorded ones where they are silent.
    pub fn over(&self, mut settings: Settings) -> Result<WriteOptions> {
        let Self {
            settings: own,
            keys,
            field_ids,
            shredding,
        } = self.clone();
        settings
            .options
            .retain(|name, _| EncodingOptions::NAMES.contains(&&**name));
        // A recorded level is that of the recorded codec.
        if own.options.contains_key("compression") {
            settings.options.remove("compression_level");
        }
        settings.options.extend(own.options);
        settings.row_group_size = own.row_group_size.or(settings.row_group_size);
        settings.file_size = own.file_size.or(settings.file_size);
        Ok(WriteOptions {
            keys,
            field_ids,
            shredding,
            ..WriteOptions::new(settings)?
        })
    }
}

/// The fields of a value that has to be a struct.
fn members(
    name: &str,
    example: &str,
    value: &Value,
    value_type: &Type,
) -> Result<Vec<(String, Value, Type)>> {
    if value_type.id() != TypeId::Struct || value.is_null() {
        bail!("{name} is {value}; pass a struct, such as {example}");
    }
    let fields = value_type.fields()?.into_iter().zip(value.children()?);
    Ok(fields
        .map(|((name, field_type), value)| (name, value, field_type))
        .collect())
}

fn footer_keys(value: &Value, value_type: &Type) -> Result<Keys> {
    let pair = |(key, value, value_type): (String, Value, Type)| match value_type.id() {
        _ if value.is_null() => {
            bail!("kv_metadata gives \"{key}\" NULL; give it a value, or leave it out")
        }
        TypeId::Blob => Ok((key.into(), value.blob()?)),
        _ => Ok((key.into(), value.to_string().into())),
    };
    members(
        "the option kv_metadata",
        "{owner: 'maps'}",
        value,
        value_type,
    )?
    .into_iter()
    .map(pair)
    .collect()
}

fn field_ids(value: &Value, value_type: &Type) -> Result<FieldIds> {
    if value.to_string().eq_ignore_ascii_case("auto") {
        return Ok(FieldIds::Auto);
    }
    let fields = |value: &Value, value_type: &Type| {
        members(
            "the option field_ids",
            "{id: 1, name: 2}, or 'auto'",
            value,
            value_type,
        )
    };
    let number = |value: &Value| match value.integer().ok().and_then(|id| i32::try_from(id).ok()) {
        None => bail!("field_ids holds {value}; pass integers"),
        id => Ok(id),
    };
    let of_field = |(name, value, value_type): (String, Value, Type)| {
        if value_type.id() != TypeId::Struct {
            return Ok((name, number(&value)?, FieldIds::Given(Vec::new())));
        }
        let own = fields(&value, &value_type)?
            .into_iter()
            .find(|(name, ..)| name == OWN_ID);
        Ok((
            name,
            own.map_or(Ok(None), |(_, id, _)| number(&id))?,
            field_ids(&value, &value_type)?,
        ))
    };
    let given = fields(value, value_type)?
        .into_iter()
        .filter(|(name, ..)| name != OWN_ID);
    given
        .map(of_field)
        .collect::<Result<_>>()
        .map(FieldIds::Given)
}

fn shredding(factory: Factory, value: &Value, value_type: &Type) -> Result<Vec<(String, Field)>> {
    if value.to_string().eq_ignore_ascii_case("auto") {
        return Ok(Vec::new());
    }
    let shape = |(name, spelt, _): (String, Value, Type)| {
        Ok((
            name.clone(),
            field_of(&name, &factory.parse(&spelt.to_string())?)?,
        ))
    };
    members(
        "the option shredding",
        "{payload: 'STRUCT(id BIGINT)'}",
        value,
        value_type,
    )?
    .into_iter()
    .map(shape)
    .collect()
}

/// An argument that is NULL, a number of bytes, or text such as `'256MB'` or `'1.5 GiB'`.
pub fn bytes_argument(bind: &Bind, index: usize) -> Result<Option<u64>> {
    let value = bind.constant(index)?;
    match parse_bytes(&value.to_string()) {
        _ if value.is_null() => Ok(None),
        Some(bytes) => Ok(Some(bytes)),
        None => bail!(
            "{} is {value}; pass a number of bytes above 0, or a size such as '256MB'",
            bind.name(index)?
        ),
    }
}

/// A size as DuckDB spells it.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = text[number.len()..].trim_end_matches('b');
    let (prefix, base) = unit
        .strip_suffix('i')
        .map_or((unit, 1000f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|&known| known == prefix)?;
    let bytes = number.trim().parse::<f64>().ok()? * base.powi(power as i32);
    (bytes >= 1.0).then_some((bytes as u64).min(i64::MAX as u64))
}

/// An argument that is false unless given.
pub fn flag_argument(bind: &Bind, index: usize) -> Result<bool> {
    let value = bind.constant(index)?;
    match value.boolean() {
        _ if value.is_null() => Ok(false),
        Ok(flag) => Ok(flag),
        Err(_) => bail!("{} is {value}; pass true or false", bind.name(index)?),
    }
}
