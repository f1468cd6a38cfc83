//! A node of a schema, and the ways in which Parquet spells lists and maps.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, TimeUnit as ArrowUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use crate::bail;
use crate::error::Result;
use crate::parquet_io::{Unit, ValueType};

/// Schemas are walked by recursion. DuckDB itself reads no deeper one.
const MAX_DEPTH: usize = 255;

/// A column, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub repetition: Repetition,
    pub id: Option<i32>,
    pub logical: Option<LogicalType>,
    pub converted: ConvertedType,
    pub body: Body,
    /// What Arrow's schema says of it, if there is one. Its children are those of the fields below.
    pub arrow: Option<FieldRef>,
    /// Whether GeoParquet's key declares it a column of WKB.
    pub is_wkb: bool,
}

/// What a field holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Leaf {
        physical: Physical,
        length: i32,
        precision: i32,
        scale: i32,
    },
    Group(Vec<Field>),
}

/// A field with its lists taken off, however they are spelt. A map is a list of structs.
pub(super) struct Nesting<'a> {
    /// For the field and then for the elements of each list: whether that may be NULL.
    pub is_optional: Vec<bool>,
    /// The leaf or the struct within all lists.
    pub core: &'a Field,
    /// How many fields lie above the core, each the only child of the last.
    pub depth: usize,
    /// The key and the value of a map go by their places, not by their names.
    pub is_map: bool,
}

impl Field {
    /// An optional leaf, spelt as most writers do.
    pub fn leaf(name: &str, value_type: ValueType) -> Self {
        use ValueType::*;
        let unit = |unit| match unit {
            Unit::Nanos => TimeUnit::NANOS,
            Unit::Micros => TimeUnit::MICROS,
            Unit::Millis | Unit::Seconds => TimeUnit::MILLIS,
        };
        let logical = match value_type {
            Null => Some(LogicalType::Unknown),
            Integer {
                bits: 32 | 64,
                is_signed: true,
            } => None,
            Integer { bits, is_signed } => Some(LogicalType::integer(bits as i8, is_signed)),
            Decimal { digits, scale } => Some(LogicalType::decimal(scale, digits)),
            Float { bits: 16 } => Some(LogicalType::Float16),
            Date => Some(LogicalType::Date),
            Time { unit: step, is_utc } => Some(LogicalType::time(is_utc, unit(step))),
            Timestamp { unit: step, is_utc } => Some(LogicalType::timestamp(is_utc, unit(step))),
            Text => Some(LogicalType::String),
            Json => Some(LogicalType::Json),
            Uuid => Some(LogicalType::Uuid),
            Boolean | Float { .. } | Int96 | Duration(_) | Interval | Geometry | Binary => None,
        };
        let (physical, length) = match value_type {
            Boolean => (Physical::BOOLEAN, -1),
            Null
            | Date
            | Integer { bits: ..=32, .. }
            | Decimal { digits: ..=9, .. }
            | Time {
                unit: Unit::Millis, ..
            } => (Physical::INT32, -1),
            Integer { .. }
            | Decimal { digits: ..=18, .. }
            | Time { .. }
            | Timestamp { .. }
            | Duration(_) => (Physical::INT64, -1),
            Int96 => (Physical::INT96, -1),
            Float { bits: 32 } => (Physical::FLOAT, -1),
            Float { bits: 64 } => (Physical::DOUBLE, -1),
            Float { .. } => (Physical::FIXED_LEN_BYTE_ARRAY, 2),
            Interval => (Physical::FIXED_LEN_BYTE_ARRAY, 12),
            Decimal { .. } | Uuid => (Physical::FIXED_LEN_BYTE_ARRAY, 16),
            Text | Json | Geometry | Binary => (Physical::BYTE_ARRAY, -1),
        };
        let (precision, scale) = match value_type {
            Decimal { digits, scale } => (digits, scale),
            _ => (-1, -1),
        };
        let mut leaf = Self::new(
            name,
            logical,
            Body::Leaf {
                physical,
                length,
                precision,
                scale,
            },
        );
        if value_type == Interval {
            leaf.converted = ConvertedType::INTERVAL;
        }
        Self {
            is_wkb: value_type == Geometry,
            ..leaf
        }
    }

    /// An optional leaf of Parquet's own geometry type, which a column needs where GeoParquet's key cannot name it.
    pub fn native_geometry(name: &str, crs: Option<String>) -> Self {
        Self {
            logical: Some(LogicalType::geometry(crs)),
            ..Self::leaf(name, ValueType::Binary)
        }
    }

    /// An optional struct.
    pub fn group(name: &str, fields: Vec<Self>) -> Self {
        Self::new(name, None, Body::Group(fields))
    }

    /// An optional list, in the standard three levels.
    pub fn list(name: &str, element: Self) -> Self {
        let entry = Self::group(
            "list",
            vec![Self {
                name: "element".into(),
                ..element
            }],
        );
        Self::new(
            name,
            Some(LogicalType::List),
            Body::Group(vec![entry.with_repetition(Repetition::REPEATED)]),
        )
    }

    /// An optional map.
    pub fn map(name: &str, key: Self, value: Self) -> Self {
        let entry = Self::group(
            "key_value",
            vec![key.with_repetition(Repetition::REQUIRED), value],
        );
        Self::new(
            name,
            Some(LogicalType::Map),
            Body::Group(vec![entry.with_repetition(Repetition::REPEATED)]),
        )
    }

    /// An optional VARIANT, which is shredded if it has a `typed_value`.
    pub fn variant(name: &str, typed_value: Option<Self>) -> Self {
        let metadata =
            Self::leaf("metadata", ValueType::Binary).with_repetition(Repetition::REQUIRED);
        let repetition = if typed_value.is_some() {
            Repetition::OPTIONAL
        } else {
            Repetition::REQUIRED
        };
        let value = Self::leaf("value", ValueType::Binary).with_repetition(repetition);
        let fields = [metadata, value].into_iter().chain(typed_value).collect();
        Self::new(
            name,
            Some(LogicalType::variant(Some(1))),
            Body::Group(fields),
        )
    }

    fn new(name: &str, logical: Option<LogicalType>, body: Body) -> Self {
        Self {
            name: name.into(),
            repetition: Repetition::OPTIONAL,
            id: None,
            converted: logical.clone().into(),
            logical,
            body,
            arrow: None,
            is_wkb: false,
        }
    }

    /// The same field, but required, optional or repeated.
    pub fn with_repetition(self, repetition: Repetition) -> Self {
        Self { repetition, ..self }
    }

    pub(super) fn of_parquet(node: &Type, depth: usize) -> Result<Self> {
        let info = node.get_basic_info();
        if depth > MAX_DEPTH {
            bail!("its schema is nested over {MAX_DEPTH} levels deep");
        }
        let body = match *node {
            Type::PrimitiveType {
                physical_type,
                type_length,
                scale,
                precision,
                ..
            } => Body::Leaf {
                physical: physical_type,
                length: type_length,
                precision,
                scale,
            },
            Type::GroupType { ref fields, .. } => Body::Group(
                fields
                    .iter()
                    .map(|field| Self::of_parquet(field, depth + 1))
                    .collect::<Result<_>>()?,
            ),
        };
        Ok(Self {
            repetition: info.repetition(),
            id: info.has_id().then(|| info.id()),
            converted: info.converted_type(),
            ..Self::new(info.name(), info.logical_type_ref().cloned(), body)
        })
    }

    pub(super) fn to_parquet(&self) -> Result<TypePtr> {
        if let Some(LogicalType::_Unknown { field_id }) = self.logical {
            bail!(
                "the column \"{}\" has the logical type {field_id}, which is newer than lindel",
                self.name
            );
        }
        let node = match self.body {
            Body::Leaf {
                physical,
                length,
                precision,
                scale,
            } => Type::primitive_type_builder(&self.name, physical)
                .with_repetition(self.repetition)
                .with_id(self.id)
                .with_logical_type(self.logical.clone())
                .with_converted_type(self.converted)
                .with_length(length)
                .with_precision(precision)
                .with_scale(scale)
                .build(),
            Body::Group(ref fields) => Type::group_type_builder(&self.name)
                .with_repetition(self.repetition)
                .with_id(self.id)
                .with_logical_type(self.logical.clone())
                .with_converted_type(self.converted)
                .with_fields(fields.iter().map(Self::to_parquet).collect::<Result<_>>()?)
                .build(),
        };
        Ok(Arc::new(node?))
    }

    /// `None` for a group.
    pub fn value_type(&self) -> Option<ValueType> {
        let Body::Leaf {
            physical,
            precision,
            scale,
            ..
        } = self.body
        else {
            return None;
        };
        let stored = ValueType::of_parquet(
            physical,
            self.logical.as_ref(),
            self.converted,
            [precision, scale],
        );
        Some(
            match (stored, self.arrow.as_ref().map(|arrow| arrow.data_type())) {
                (ValueType::Binary, _) if self.is_wkb => ValueType::Geometry,
                (ValueType::Integer { bits: 64, .. }, Some(DataType::Duration(unit))) => {
                    ValueType::Duration(match unit {
                        ArrowUnit::Second => Unit::Seconds,
                        ArrowUnit::Millisecond => Unit::Millis,
                        ArrowUnit::Microsecond => Unit::Micros,
                        ArrowUnit::Nanosecond => Unit::Nanos,
                    })
                }
                _ => stored,
            },
        )
    }

    /// A leaf has none.
    pub fn children(&self) -> &[Self] {
        match &self.body {
            Body::Group(fields) => fields,
            Body::Leaf { .. } => &[],
        }
    }

    /// The same, to change them.
    pub fn children_mut(&mut self) -> &mut [Self] {
        match &mut self.body {
            Body::Group(fields) => fields,
            Body::Leaf { .. } => &mut [],
        }
    }

    /// The fields of a struct, the element of a list, or the key and the value of a map. A variant has none.
    pub fn members_mut(&mut self) -> &mut [Self] {
        if self.is_variant() {
            return &mut [];
        }
        let is_map = self.holds_entries() && self.converted != ConvertedType::LIST;
        let depth = usize::from(is_map || self.wraps_its_element());
        self.descend(depth).children_mut()
    }

    /// Gives it an id, in Arrow's schema too.
    pub fn set_id(&mut self, id: i32) {
        self.id = Some(id);
        if let Some(arrow) = self
            .arrow
            .as_mut()
            .filter(|arrow| arrow.metadata().contains_key(PARQUET_FIELD_ID_META_KEY))
        {
            Arc::make_mut(arrow)
                .metadata_mut()
                .insert(PARQUET_FIELD_ID_META_KEY, id.to_string());
        }
    }

    /// Gives each leaf the type that `new_type` makes of its own. The parts of a variant keep theirs.
    pub(super) fn retype(&mut self, new_type: &impl Fn(ValueType) -> ValueType) {
        match self.value_type() {
            Some(old) if new_type(old) != old => {
                *self = Self {
                    repetition: self.repetition,
                    id: self.id,
                    ..Self::leaf(&self.name, new_type(old))
                }
            }
            _ if self.is_variant() => {}
            _ => self
                .children_mut()
                .iter_mut()
                .for_each(|child| child.retype(new_type)),
        }
    }

    /// The leaves at or below it, depth first.
    pub fn leaves(&self) -> Vec<&Self> {
        match &self.body {
            Body::Group(fields) => fields.iter().flat_map(Self::leaves).collect(),
            Body::Leaf { .. } => vec![self],
        }
    }

    /// The number of its [`Self::leaves`].
    pub fn leaf_count(&self) -> usize {
        match &self.body {
            Body::Group(fields) => fields.iter().map(Self::leaf_count).sum(),
            Body::Leaf { .. } => 1,
        }
    }

    /// The greatest definition and repetition level of each of its leaves, given those of its parent.
    pub(super) fn greatest_levels(&self, [definition, repetition]: [i16; 2]) -> Vec<[i16; 2]> {
        let levels = [
            definition + i16::from(self.repetition != Repetition::REQUIRED),
            repetition + i16::from(self.repetition == Repetition::REPEATED),
        ];
        match &self.body {
            Body::Group(fields) => fields
                .iter()
                .flat_map(|field| field.greatest_levels(levels))
                .collect(),
            Body::Leaf { .. } => vec![levels],
        }
    }

    /// Whether it may be NULL.
    pub fn is_optional(&self) -> bool {
        self.repetition == Repetition::OPTIONAL
    }

    /// Whether it is a list or a map.
    pub fn is_list(&self) -> bool {
        self.repetition == Repetition::REPEATED || self.holds_entries()
    }

    /// Whether it is a VARIANT, shredded or not.
    pub fn is_variant(&self) -> bool {
        matches!(self.logical, Some(LogicalType::Variant(_)))
    }

    /// Whether it is annotated as a list or a map, and has the one repeated child of those.
    fn holds_entries(&self) -> bool {
        matches!(
            self.converted,
            ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE
        ) && matches!(self.children(), [entry] if entry.repetition == Repetition::REPEATED)
    }

    /// Whether it is a list whose repeated child only wraps the element. In older files that child is the element.
    pub(super) fn wraps_its_element(&self) -> bool {
        let is_wrapper = |entry: &Self| {
            entry.children().len() == 1
                && entry.name != "array"
                && entry.name != format!("{}_tuple", self.name)
        };
        self.converted == ConvertedType::LIST
            && self.holds_entries()
            && is_wrapper(&self.children()[0])
    }

    pub(super) fn nesting(&self) -> Nesting<'_> {
        let mut nesting = Nesting {
            is_optional: vec![false],
            core: self,
            depth: 0,
            is_map: false,
        };
        let mut is_wrapper = false;
        loop {
            let field = nesting.core;
            match field.repetition {
                Repetition::OPTIONAL => {
                    *nesting.is_optional.last_mut().expect("there is one") = true
                }
                Repetition::REPEATED => nesting.is_optional.push(false),
                Repetition::REQUIRED => {}
            }
            if !(is_wrapper || field.holds_entries()) {
                return nesting;
            }
            nesting.is_map = !is_wrapper && field.converted != ConvertedType::LIST;
            is_wrapper = !is_wrapper && field.wraps_its_element();
            nesting.core = &field.children()[0];
            nesting.depth += 1;
        }
    }

    /// The field that lies `depth` first children below.
    pub(super) fn descend(&mut self, depth: usize) -> &mut Self {
        (0..depth).fold(self, |field, _| &mut field.children_mut()[0])
    }

    /// The SQL type that DuckDB would read it as, near enough to name and compare its parts. Of two struct fields whose
    /// names differ only by case, SQL can hold the first.
    pub fn sql_name(&self) -> String {
        let Nesting {
            is_optional, core, ..
        } = self.nesting();
        let name = match core.value_type() {
            Some(value_type) => value_type.sql_name(),
            None if core.is_variant() => "VARIANT".into(),
            None => Self::sql_struct(core.children()),
        };
        name + &"[]".repeat(is_optional.len() - 1)
    }

    /// The SQL type of a struct of these fields.
    pub fn sql_struct<'a>(fields: impl IntoIterator<Item = &'a Self>) -> String {
        let mut seen = std::collections::HashSet::new();
        let fields = fields
            .into_iter()
            .filter(|field| !field.name.is_empty() && seen.insert(field.name.to_ascii_lowercase()));
        let fields: Vec<String> = fields
            .map(|field| {
                format!(
                    "\"{}\" {}",
                    field.name.replace('"', "\"\""),
                    field.sql_name()
                )
            })
            .collect();
        if fields.is_empty() {
            "\"NULL\"".into()
        } else {
            format!("STRUCT({})", fields.join(", "))
        }
    }

    /// For errors.
    pub fn shown_type(&self) -> String {
        let Nesting {
            is_optional, core, ..
        } = self.nesting();
        core.value_type().map_or_else(
            || self.sql_name(),
            |value_type| value_type.to_string() + &"[]".repeat(is_optional.len() - 1),
        )
    }
}
