//! Shreds variants: the parts of each that have the wanted types go into columns of their own, and the rest stays in
//! the binary `value` beside them. Parquet's VariantEncoding.md and VariantShredding.md define both forms.

use parquet::basic::Repetition;

use super::{Body, Field};
use crate::parquet_io::{Column, Stored, Unit, ValueType};

/// The low two bits of a value's first byte.
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

impl Field {
    /// The shredded part of a variant, or of one of its fields or elements.
    pub(super) fn typed_value(&self) -> Option<&Self> {
        self.children()
            .iter()
            .find(|child| child.name == "typed_value")
    }

    /// The places of `metadata` and `value` in a variant that is not shredded.
    pub(super) fn unshredded_leaves(&self) -> Option<[usize; 2]> {
        let place = |name| {
            self.children()
                .iter()
                .position(|child| child.name == name && child.repetition == Repetition::REQUIRED)
        };
        (self.children().len() == 2).then_some([place("metadata")?, place("value")?])
    }

    /// The `typed_value` that shreds variants into the shape of this field. A variant in it stands for any value.
    pub fn into_typed_value(self) -> Option<Self> {
        let wrapped = |field: Self| {
            let name = field.name.clone();
            let parts = [Self::leaf("value", ValueType::Binary)]
                .into_iter()
                .chain(field.into_typed_value());
            Self::group(&name, parts.collect()).with_repetition(Repetition::REQUIRED)
        };
        Some(match &self.body {
            _ if self.is_variant() || self.value_type() == Some(ValueType::Null) => return None,
            Body::Group(entry) if self.is_list() => {
                Self::list("typed_value", wrapped(entry[0].children()[0].clone()))
            }
            Body::Group(fields) => {
                Self::group("typed_value", fields.iter().cloned().map(wrapped).collect())
            }
            Body::Leaf { .. } => Self {
                name: "typed_value".into(),
                ..self
            },
        })
    }
}

/// Shreds the variants of one column.
#[derive(Clone)]
pub(super) struct Shredder {
    variant: Field,
    /// The levels of the variant itself.
    place: Place,
}

/// Where an entry goes: its first leaf, the levels that it has so far, and the lists that it lies in.
#[derive(Clone, Copy)]
struct Place {
    leaf: usize,
    definition: i16,
    repetition: i16,
    lists: i16,
}

/// The entries of all leaves of a variant.
struct Entries<'a> {
    leaves: Vec<(Stored, Vec<i16>, Vec<i16>)>,
    /// That of the row at hand.
    metadata: &'a [u8],
}

impl Shredder {
    /// `variant` exists at the level `definition`, within so many lists.
    pub fn new(variant: &Field, definition: i16, lists: i16) -> Self {
        Self {
            variant: variant.clone(),
            place: Place {
                leaf: 0,
                definition,
                repetition: 0,
                lists,
            },
        }
    }

    /// The number of columns that it makes.
    pub fn leaf_count(&self) -> usize {
        self.variant.leaf_count()
    }

    /// `metadata` has the levels of the new schema. `None` if a variant is damaged.
    pub fn apply(&self, metadata: &Column, values: &Column) -> Option<Vec<Column>> {
        let no_entries = |leaf: &Field| match leaf.body {
            Body::Leaf { physical, .. } => Some((Stored::empty(physical), Vec::new(), Vec::new())),
            Body::Group(_) => None,
        };
        let mut entries = Entries {
            leaves: self
                .variant
                .leaves()
                .into_iter()
                .filter_map(no_entries)
                .collect(),
            metadata: &[],
        };
        for entry in 0..metadata.values.len() {
            let definition = metadata.definition(entry, self.place.definition);
            let place = Place {
                definition,
                repetition: metadata.repetitions.get(entry).copied().unwrap_or(0),
                ..self.place
            };
            entries.metadata = metadata.values.get(entry);
            if definition < self.place.definition {
                entries.add_nulls(&self.variant, place);
            } else {
                entries.add_pair(&self.variant, Some(values.values.get(entry)), place)?;
            }
        }
        let maxima = self
            .variant
            .children()
            .iter()
            .flat_map(|child| child.greatest_levels([self.place.definition, self.place.lists]));
        let column = |((values, definitions, repetitions), [definition, lists]): (_, [i16; 2])| {
            Column::new(
                values,
                definitions,
                if lists > 0 { repetitions } else { Vec::new() },
                definition,
            )
        };
        Some(entries.leaves.into_iter().zip(maxima).map(column).collect())
    }
}

impl Place {
    /// The place within a field that is there.
    fn inside(self, field: &Field) -> Self {
        Self {
            definition: self.definition + i16::from(field.repetition != Repetition::REQUIRED),
            ..self
        }
    }

    /// The place of each child of a group.
    fn of_children(self, group: &Field) -> impl Iterator<Item = (&Field, Self)> {
        group.children().iter().scan(self.leaf, move |leaf, child| {
            *leaf += child.leaf_count();
            Some((
                child,
                Self {
                    leaf: *leaf - child.leaf_count(),
                    ..self
                },
            ))
        })
    }
}

impl Entries<'_> {
    fn add(&mut self, value: &[u8], place: Place) {
        let (values, definitions, repetitions) = &mut self.leaves[place.leaf];
        values.push_plain(value);
        definitions.push(place.definition);
        repetitions.push(place.repetition);
    }

    fn add_nulls(&mut self, field: &Field, place: Place) {
        (place.leaf..place.leaf + field.leaf_count())
            .for_each(|leaf| self.add(&[], Place { leaf, ..place }));
    }

    /// Fills a group of `value` and `typed_value`. A field that an object lacks has neither.
    fn add_pair(&mut self, pair: &Field, value: Option<&[u8]>, place: Place) -> Option<()> {
        let mut rest = value.map(Vec::from);
        if let Some((typed, place)) = place
            .of_children(pair)
            .find(|(child, _)| child.name == "typed_value")
        {
            match value {
                Some(value) => rest = self.add_typed(typed, value, place)?,
                None => self.add_nulls(typed, place),
            }
        }
        for (child, place) in place.of_children(pair) {
            match (&*child.name, &rest) {
                ("metadata", _) => self.add(self.metadata, place.inside(child)),
                ("value", Some(rest)) => self.add(rest, place.inside(child)),
                ("typed_value", _) => {}
                _ => self.add_nulls(child, place),
            }
        }
        Some(())
    }

    /// Fills `typed_value`, and returns what is left for `value`.
    fn add_typed(&mut self, typed: &Field, value: &[u8], place: Place) -> Option<Option<Vec<u8>>> {
        let inside = place.inside(typed);
        match (value.first()? & 3, typed.value_type()) {
            (ARRAY, None) if typed.is_list() => {
                let (entry, elements) = (&typed.children()[0], parts(value)?);
                if elements.is_empty() {
                    self.add_nulls(typed, inside);
                }
                let (element, mut place) = (
                    entry.children().first()?,
                    Place {
                        lists: inside.lists + 1,
                        ..inside.inside(entry)
                    },
                );
                for (_, value) in elements {
                    self.add_pair(element, Some(value), place.inside(element))?;
                    place.repetition = place.lists;
                }
                Some(None)
            }
            (OBJECT, None) if !typed.is_list() => {
                let mut fields = parts(value)?;
                for (field, place) in inside.of_children(typed) {
                    let found = fields
                        .iter()
                        .position(|&(id, _)| key(self.metadata, id) == Some(field.name.as_bytes()));
                    self.add_pair(
                        field,
                        found.map(|index| fields.remove(index).1),
                        place.inside(field),
                    )?;
                }
                Some((!fields.is_empty()).then(|| object(&fields)))
            }
            (_, Some(value_type))
                if let Some(plain) = primitive(value, value_type, &typed.body) =>
            {
                self.add(&plain, inside);
                Some(None)
            }
            _ => {
                self.add_nulls(typed, place);
                Some(Some(value.into()))
            }
        }
    }
}

/// The little-endian number at `index` of some that have `size` bytes each.
fn number(bytes: &[u8], size: usize, index: usize) -> Option<usize> {
    let digits = bytes.get(index.checked_mul(size)?..)?.get(..size)?;
    Some(
        digits
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | usize::from(byte)),
    )
}

/// The name of a field in a variant's metadata.
fn key(metadata: &[u8], id: usize) -> Option<&[u8]> {
    let (header, numbers) = metadata.split_first()?;
    let size = usize::from(header >> 6) + 1;
    let names = numbers.get((number(numbers, size, 0)? + 2) * size..)?;
    names.get(number(numbers, size, id + 1)?..number(numbers, size, id + 2)?)
}

/// The fields of an object with the ids of their names, or the elements of an array.
fn parts(value: &[u8]) -> Option<Vec<(usize, &[u8])>> {
    let (header, rest) = value.split_first()?;
    let offset_size = usize::from(header >> 2 & 3) + 1;
    let (id_size, is_large) = match header & 3 {
        OBJECT => (usize::from(header >> 4 & 3) + 1, header >> 6 & 1 == 1),
        _ => (0, header >> 4 & 1 == 1),
    };
    let count_size = if is_large { 4 } else { 1 };
    let count = number(rest, count_size, 0)?;
    let (ids, rest) = rest[count_size..].split_at_checked(count * id_size)?;
    let (offsets, values) = rest.split_at_checked((count + 1) * offset_size)?;
    let starts: Vec<usize> = (0..=count)
        .map(|index| number(offsets, offset_size, index))
        .collect::<Option<_>>()?;
    // The values of an object may lie in any order, so each ends where the next larger offset is.
    let mut ends = starts.clone();
    ends.sort_unstable();
    let part = |(index, &start): (usize, &usize)| {
        Some((
            number(ids, id_size, index)?,
            values.get(start..*ends.get(ends.partition_point(|&end| end <= start))?)?,
        ))
    };
    starts[..count].iter().enumerate().map(part).collect()
}

/// An object of these fields, with numbers of the least size that holds them all.
fn object(fields: &[(usize, &[u8])]) -> Vec<u8> {
    let ends = fields.iter().scan(0, |end, (_, value)| {
        *end += value.len();
        Some(*end)
    });
    let numbers: Vec<usize> = fields
        .iter()
        .map(|&(id, _)| id)
        .chain([0])
        .chain(ends)
        .collect();
    let size = numbers
        .iter()
        .max()
        .map_or_default(|greatest| greatest.bit_width())
        .div_ceil(8)
        .max(1) as u8;
    let is_large = fields.len() > 255;
    let mut object = vec![OBJECT | (size - 1) << 2 | (size - 1) << 4 | u8::from(is_large) << 6];
    object.extend(&fields.len().to_le_bytes()[..if is_large { 4 } else { 1 }]);
    numbers
        .iter()
        .for_each(|number| object.extend(&number.to_le_bytes()[..size.into()]));
    fields.iter().for_each(|(_, value)| object.extend(*value));
    object
}

/// The value as a leaf of this type stores it, if it has exactly that type.
fn primitive(value: &[u8], value_type: ValueType, leaf: &Body) -> Option<Vec<u8>> {
    use ValueType::*;
    let (header, data) = value.split_first()?;
    if header & 3 == SHORT_STRING {
        return (value_type == Text)
            .then(|| data.get(..usize::from(header >> 2)).map(Vec::from))?;
    }
    let sign_extended = |bytes: &[u8]| {
        Some([bytes, &[0u8.wrapping_sub(bytes.last()? >> 7); 16]].concat()[..16].to_vec())
    };
    let timestamp = |unit, is_utc| Timestamp { unit, is_utc };
    let (own_type, plain) = match (header & 3, header >> 2) {
        (0, id @ (1 | 2)) => (Boolean, vec![2 - id]),
        (0, id @ 3..=6) => (
            Integer {
                bits: 8 << (id - 3),
                is_signed: true,
            },
            sign_extended(data.get(..1 << (id - 3))?)?,
        ),
        (0, 7) => (Float { bits: 64 }, data.into()),
        (0, id @ 8..=10) => {
            let (Decimal { digits, .. }, &Body::Leaf { length, .. }) = (value_type, leaf) else {
                return None;
            };
            let number = i128::from_le_bytes(
                sign_extended(data.get(1..1 + (4 << (id - 8)))?)?
                    .try_into()
                    .ok()?,
            );
            (number.unsigned_abs() < 10u128.checked_pow(digits as u32)?).then_some(())?;
            let plain = match length {
                ..=0 => number.to_le_bytes().into(),
                _ => number
                    .to_be_bytes()
                    .get(16usize.checked_sub(length as usize)?..)?
                    .into(),
            };
            (
                Decimal {
                    digits,
                    scale: data[0].into(),
                },
                plain,
            )
        }
        (0, 11) => (Date, data.into()),
        (0, id @ (12 | 13)) => (timestamp(Unit::Micros, id == 12), data.into()),
        (0, 14) => (Float { bits: 32 }, data.into()),
        (0, id @ (15 | 16)) => (
            if id == 15 { Binary } else { Text },
            data.get(4..4 + number(data, 4, 0)?)?.into(),
        ),
        (0, 17) => (
            Time {
                unit: Unit::Micros,
                is_utc: false,
            },
            data.into(),
        ),
        (0, id @ (18 | 19)) => (timestamp(Unit::Nanos, id == 18), data.into()),
        (0, 20) => (Uuid, data.get(..16)?.into()),
        _ => return None,
    };
    (own_type == value_type).then_some(plain)
}
