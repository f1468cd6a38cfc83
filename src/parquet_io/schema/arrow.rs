//! Arrow's schema, which a footer key holds beside Parquet's. It says what that cannot: a time zone, the unit of a
//! duration, a dictionary, the metadata of a field.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, FieldRef, Schema as ArrowSchema, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, PARQUET_FIELD_ID_META_KEY, encode_arrow_schema, parquet_to_arrow_schema,
};
use parquet::basic::Repetition;

use super::{Field, Schema};
use crate::error::Result;
use crate::parquet_io::Keys;

/// Moves Arrow's key into the fields of the schema, and its metadata into the other keys. A key that does not describe
/// this schema is dropped: readers ignore it.
pub fn take_from_keys(schema: &mut Schema, keys: &mut Keys) {
    let Some(arrow) = keys
        .remove(ARROW_SCHEMA_META_KEY.as_bytes())
        .and_then(|value| decode(&value, keys))
    else {
        return;
    };
    let mut fields = schema.fields.clone();
    if attach_all(&mut fields, arrow.fields()).is_some() {
        schema.fields = fields;
        for (key, value) in arrow.metadata.iter() {
            keys.entry(key.as_bytes().into())
                .or_insert_with(|| value.as_bytes().into());
        }
    }
}

/// Adds Arrow's key, with a copy of the other keys as PyArrow expects it, if any field came with one.
pub fn add_to_keys(schema: &Schema, keys: &mut Keys) -> Result<()> {
    if schema.fields.iter().all(|field| field.arrow.is_none()) {
        return Ok(());
    }
    let fields = schema
        .fields
        .iter()
        .map(to_arrow)
        .collect::<Result<Vec<_>>>()?;
    let mut arrow = ArrowSchema::new(fields);
    let mut stand_ins = Vec::new();
    for (key, value) in keys
        .iter()
        .filter_map(|(key, value)| Some((str::from_utf8(key).ok()?, value)))
    {
        let text = String::from_utf8(value.clone()).unwrap_or_else(|_| {
            let stand_in = vec![stand_ins.len() as u8 % 31 + 1; value.len()];
            stand_ins.push((stand_in.clone(), value));
            String::from_utf8_lossy(&stand_in).into()
        });
        arrow.metadata.insert(key, text);
    }
    let mut message = BASE64_STANDARD.decode(encode_arrow_schema(&arrow))?;
    stand_ins
        .iter()
        .for_each(|(stand_in, value)| replace_string(&mut message, stand_in, value));
    keys.insert(
        ARROW_SCHEMA_META_KEY.into(),
        BASE64_STANDARD.encode(message).into(),
    );
    Ok(())
}

fn decode(value: &[u8], keys: &Keys) -> Option<ArrowSchema> {
    let mut message = BASE64_STANDARD.decode(value).ok()?;
    for binary in keys.values().filter(|value| str::from_utf8(value).is_err()) {
        replace_string(&mut message, binary, &vec![b'?'; binary.len()]);
    }
    // A marker, which old versions lack, and the length come first.
    let message = message
        .strip_prefix(&[0xff; 4])
        .unwrap_or(&message)
        .get(4..)?;
    crate::parquet_io::footer::without_panics(|| {
        Ok(arrow_ipc::convert::try_schema_from_flatbuffer_bytes(
            message,
        )?)
    })
    .ok()
}

/// PyArrow's metadata may hold any bytes, and the crate's only UTF-8. So such a value passes the crate as a text of its
/// length.
fn replace_string(message: &mut [u8], old: &[u8], new: &[u8]) {
    let stored = [&(old.len() as u32).to_le_bytes(), old, &[0]].concat();
    if let Some(start) = message
        .windows(stored.len())
        .position(|window| window == stored)
    {
        message[start + 4..][..new.len()].copy_from_slice(new);
    }
}

fn attach_all(fields: &mut [Field], arrow: &[FieldRef]) -> Option<()> {
    (fields.len() == arrow.len()).then_some(())?;
    for (field, arrow) in fields.iter_mut().zip(arrow) {
        field.arrow = Some(arrow.clone());
        let depth = usize::from(field.wraps_its_element());
        attach_all(
            field.descend(depth).children_mut(),
            children(arrow.data_type()),
        )?;
    }
    Some(())
}

fn children(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match data_type {
        Struct(fields) => fields,
        List(child)
        | LargeList(child)
        | ListView(child)
        | LargeListView(child)
        | FixedSizeList(child, _)
        | Map(child, _) => std::slice::from_ref(child),
        _ => &[],
    }
}

/// The field's own annotation with the children that it has now, or else what Parquet's types imply.
fn to_arrow(field: &Field) -> Result<FieldRef> {
    use DataType::*;
    let Some(arrow) = &field.arrow else {
        return Ok(
            parquet_to_arrow_schema(&Schema::new(vec![field.clone()]).to_parquet()?, None)?.fields
                [0]
            .clone(),
        );
    };
    let parent = if field.wraps_its_element() {
        &field.children()[0]
    } else {
        field
    };
    let mut below = parent
        .children()
        .iter()
        .map(to_arrow)
        .collect::<Result<Vec<_>>>()?;
    let data_type = match arrow.data_type() {
        Struct(_) => Struct(below.into()),
        List(_) => List(below.remove(0)),
        LargeList(_) => LargeList(below.remove(0)),
        ListView(_) => ListView(below.remove(0)),
        LargeListView(_) => LargeListView(below.remove(0)),
        FixedSizeList(_, len) => FixedSizeList(below.remove(0), *len),
        Map(_, is_sorted) => Map(below.remove(0), *is_sorted),
        leaf => leaf.clone(),
    };
    let is_nullable = arrow.is_nullable() || field.repetition == Repetition::OPTIONAL;
    Ok(Arc::new(
        ArrowField::clone(arrow)
            .with_data_type(data_type)
            .with_nullable(is_nullable),
    ))
}

impl Field {
    /// What Arrow's schema adds to the meaning of this one field, as text to compare and to show. How wide the offsets
    /// of a string or a list are means nothing.
    pub(super) fn arrow_meaning(&self) -> String {
        let Some(arrow) = &self.arrow else {
            return String::new();
        };
        let mut meaning = match arrow.data_type() {
            DataType::Timestamp(unit, Some(zone))
                if !matches!(&**zone, "UTC" | "+00:00" | "Etc/UTC") =>
            {
                format!("{unit:?} in {zone}")
            }
            DataType::Timestamp(TimeUnit::Second, _) | DataType::Time32(TimeUnit::Second) => {
                "seconds".into()
            }
            DataType::Dictionary(..) if arrow.dict_is_ordered() == Some(true) => {
                "ordered categories".into()
            }
            DataType::Dictionary(..) => "categories".into(),
            DataType::FixedSizeList(_, len) => format!("{len} elements"),
            _ => String::new(),
        };
        // GeoParquet's key is what says whether two geometries are alike.
        let is_geometry = arrow
            .extension_type_name()
            .is_some_and(|name| name.starts_with("geoarrow."));
        for (key, value) in arrow.metadata().iter() {
            if key != PARQUET_FIELD_ID_META_KEY
                && !(is_geometry && key.starts_with("ARROW:extension:"))
            {
                meaning += &format!(" {key}={value}");
            }
        }
        meaning.trim_start().into()
    }

    /// How many categories the indices of its dictionary can count, if they are narrow enough for that to matter.
    pub(super) fn most_categories(&self) -> Option<usize> {
        let DataType::Dictionary(indices, _) = self.arrow.as_ref()?.data_type() else {
            return None;
        };
        match **indices {
            DataType::Int8 => Some(i8::MAX as usize),
            DataType::UInt8 => Some(u8::MAX.into()),
            DataType::Int16 => Some(i16::MAX as usize),
            DataType::UInt16 => Some(u16::MAX.into()),
            _ => None,
        }
    }

    /// Gives indices of 32 bits to the dictionary of each leaf for which `is_outgrown` yields true.
    pub(super) fn widen_indices(&mut self, is_outgrown: &mut impl Iterator<Item = bool>) {
        if self.value_type().is_none() {
            for child in self.children_mut() {
                child.widen_indices(is_outgrown);
            }
        } else if is_outgrown.next() == Some(true)
            && let Some(arrow) = &mut self.arrow
            && let DataType::Dictionary(_, values) = arrow.data_type().clone()
        {
            Arc::make_mut(arrow)
                .set_data_type(DataType::Dictionary(DataType::Int32.into(), values));
        }
    }

    /// The number of elements that Arrow's schema gives each of its lists.
    pub(super) fn fixed_length(&self) -> Option<usize> {
        match self.arrow.as_ref()?.data_type() {
            &DataType::FixedSizeList(_, len) => len.try_into().ok(),
            _ => None,
        }
    }

    /// The only values that it may hold, if it is one of Polars' enums. Each is stored as its length, `;` and itself.
    pub(super) fn enum_values(&self) -> Option<Vec<Vec<u8>>> {
        let mut rest = self
            .arrow
            .as_ref()?
            .metadata()
            .get("_PL_ENUM_VALUES2")?
            .as_str();
        let next = || {
            let (len, after) = rest.split_once(';')?;
            let (value, after) = after.split_at_checked(len.parse().ok()?)?;
            rest = after;
            Some(value.into())
        };
        Some(std::iter::from_fn(next).collect())
    }
}
