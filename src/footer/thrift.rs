//! Thrift's compact protocol, read and written without a schema, so that fields we do not know pass through unchanged.

use super::Damaged;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
pub const I16: u8 = 4;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
/// Parquet nests eight levels deep. The limit keeps a damaged footer from using up the stack.
const MAX_DEPTH: usize = 32;

/// The kinds of value that Parquet uses.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Boolean(bool),
    /// With its kind, which tells its width.
    Integer(u8, i64),
    /// The bits.
    Double(u64),
    Binary(Vec<u8>),
    /// With the kind of its elements.
    List(u8, Vec<Value>),
    Struct(Struct),
}

/// Fields by their ids.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct(Vec<(i16, Value)>);

impl Value {
    /// A list of structs.
    pub fn structs(elements: impl IntoIterator<Item = Struct>) -> Self {
        Self::List(STRUCT, elements.into_iter().map(Self::Struct).collect())
    }

    fn kind(&self) -> u8 {
        match self {
            Self::Boolean(true) => TRUE,
            Self::Boolean(false) => FALSE,
            Self::Integer(kind, _) => *kind,
            Self::Double(_) => DOUBLE,
            Self::Binary(_) => BINARY,
            Self::List(..) => LIST,
            Self::Struct(_) => STRUCT,
        }
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Boolean(_) => bytes.push(self.kind()),
            Self::Integer(BYTE, number) => bytes.push(*number as u8),
            Self::Integer(_, number) => write_signed(*number, bytes),
            Self::Double(bits) => bytes.extend(bits.to_le_bytes()),
            Self::Binary(binary) => {
                write_unsigned(binary.len() as u64, bytes);
                bytes.extend(binary);
            }
            Self::List(kind, elements) => {
                // A length of up to 14 shares its byte with the kind.
                bytes.push((elements.len().min(15) as u8) << 4 | kind);
                if elements.len() >= 15 {
                    write_unsigned(elements.len() as u64, bytes);
                }
                elements.iter().for_each(|element| element.write(bytes));
            }
            Self::Struct(fields) => fields.write(bytes),
        }
    }
}

impl Struct {
    /// The struct that the bytes start with.
    pub fn read(mut bytes: &[u8]) -> Result<Self, Damaged> {
        read_struct(&mut bytes, 0)
    }

    /// Appends the struct's bytes.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        let mut last_id = 0;
        for (id, value) in &self.0 {
            // A small step from the last id shares its byte with the kind, and so does a Boolean's value.
            match i32::from(*id) - i32::from(last_id) {
                step @ 1..=15 => bytes.push((step as u8) << 4 | value.kind()),
                _ => {
                    bytes.push(value.kind());
                    write_signed((*id).into(), bytes);
                }
            }
            if !matches!(value, Value::Boolean(_)) {
                value.write(bytes);
            }
            last_id = *id;
        }
        bytes.push(0);
    }

    /// A field of any kind.
    pub fn get(&self, id: i16) -> Option<&Value> {
        self.0
            .iter()
            .find(|field| field.0 == id)
            .map(|field| &field.1)
    }

    fn get_mut(&mut self, id: i16) -> Option<&mut Value> {
        self.0
            .iter_mut()
            .find(|field| field.0 == id)
            .map(|field| &mut field.1)
    }

    /// Adds or replaces a field.
    pub fn set(&mut self, id: i16, value: Value) {
        self.0.retain(|field| field.0 != id);
        self.0
            .insert(self.0.partition_point(|field| field.0 < id), (id, value));
    }

    /// Like the getters below, `None` if the field is absent or of another kind.
    pub fn integer(&self, id: i16) -> Option<i64> {
        if let Value::Integer(_, number) = self.get(id)? {
            Some(*number)
        } else {
            None
        }
    }

    pub fn double(&self, id: i16) -> Option<f64> {
        if let Value::Double(bits) = self.get(id)? {
            Some(f64::from_bits(*bits))
        } else {
            None
        }
    }

    pub fn binary(&self, id: i16) -> Option<&[u8]> {
        if let Value::Binary(bytes) = self.get(id)? {
            Some(bytes)
        } else {
            None
        }
    }

    pub fn child(&self, id: i16) -> Option<&Self> {
        if let Value::Struct(child) = self.get(id)? {
            Some(child)
        } else {
            None
        }
    }

    pub fn child_mut(&mut self, id: i16) -> Option<&mut Self> {
        if let Value::Struct(child) = self.get_mut(id)? {
            Some(child)
        } else {
            None
        }
    }

    /// The elements of a list, or none.
    pub fn list(&self, id: i16) -> &[Value] {
        if let Some(Value::List(_, elements)) = self.get(id) {
            elements
        } else {
            &[]
        }
    }

    /// The structs in a list.
    pub fn children(&self, id: i16) -> impl Iterator<Item = &Self> {
        self.list(id).iter().filter_map(|element| {
            if let Value::Struct(child) = element {
                Some(child)
            } else {
                None
            }
        })
    }

    pub fn children_mut(&mut self, id: i16) -> impl Iterator<Item = &mut Self> {
        let elements = if let Some(Value::List(_, elements)) = self.get_mut(id) {
            &mut elements[..]
        } else {
            &mut []
        };
        elements.iter_mut().filter_map(|element| {
            if let Value::Struct(child) = element {
                Some(child)
            } else {
                None
            }
        })
    }

    /// Takes the last struct off a list.
    pub fn pop(&mut self, id: i16) -> Option<Self> {
        let Value::List(_, elements) = self.get_mut(id)? else {
            return None;
        };
        if let Value::Struct(child) = elements.pop()? {
            Some(child)
        } else {
            None
        }
    }

    /// Adds to an integer, if the field is there.
    pub fn add(&mut self, id: i16, amount: i64) {
        if let Some(Value::Integer(_, number)) = self.get_mut(id) {
            *number = number.wrapping_add(amount);
        }
    }
}

fn read_struct(bytes: &mut &[u8], depth: usize) -> Result<Struct, Damaged> {
    let (mut fields, mut id) = (Vec::new(), 0i16);
    loop {
        let header = take(bytes, 1)?[0];
        id = match header >> 4 {
            0 if header == 0 => return Ok(Struct(fields)),
            0 => read_signed(bytes)? as i16,
            step => id.wrapping_add(step.into()),
        };
        let value = match header & 15 {
            kind @ (TRUE | FALSE) => Value::Boolean(kind == TRUE),
            kind => read_value(bytes, kind, depth + 1)?,
        };
        fields.push((id, value));
    }
}

fn read_value(bytes: &mut &[u8], kind: u8, depth: usize) -> Result<Value, Damaged> {
    Ok(match kind {
        _ if depth > MAX_DEPTH => return Err(Damaged),
        TRUE | FALSE => Value::Boolean(take(bytes, 1)?[0] == TRUE),
        BYTE => Value::Integer(kind, (take(bytes, 1)?[0] as i8).into()),
        I16 | I32 | I64 => Value::Integer(kind, read_signed(bytes)?),
        DOUBLE => Value::Double(bytemuck::pod_read_unaligned::<u64>(take(bytes, 8)?).to_le()),
        BINARY => {
            let length = read_unsigned(bytes)?;
            Value::Binary(take(bytes, length)?.to_vec())
        }
        LIST => {
            let header = take(bytes, 1)?[0];
            let length = if header >> 4 == 15 {
                read_unsigned(bytes)?
            } else {
                (header >> 4).into()
            };
            // Every element takes a byte, so a false length fails before it costs memory.
            let elements = (0..length).map(|_| read_value(bytes, header & 15, depth + 1));
            Value::List(header & 15, elements.collect::<Result<_, _>>()?)
        }
        STRUCT => Value::Struct(read_struct(bytes, depth)?),
        _ => return Err(Damaged),
    })
}

fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8], Damaged> {
    bytes
        .split_off(..usize::try_from(length).map_err(|_| Damaged)?)
        .ok_or(Damaged)
}

/// Seven bits to a byte, the lowest first.
fn read_unsigned(bytes: &mut &[u8]) -> Result<u64, Damaged> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(bytes, 1)?[0];
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(number);
        }
    }
    Err(Damaged)
}

fn write_unsigned(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 128 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// The sign is the lowest bit.
fn read_signed(bytes: &mut &[u8]) -> Result<i64, Damaged> {
    read_unsigned(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn write_signed(number: i64, bytes: &mut Vec<u8>) {
    write_unsigned(((number << 1) ^ (number >> 63)) as u64, bytes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::{Tally, generators, mutated};

    /// Spelt out by hand from the protocol's description: {1: i32 -3, 2: true, 20: [{1: "ab"}], 21: 1.0, 22: i64 300}.
    const EXAMPLE: &[u8] =
        b"\x15\x05\x11\x09\x28\x1c\x18\x02ab\x00\x17\0\0\0\0\0\0\xf0\x3f\x16\xd8\x04\x00";

    #[test]
    fn reads_and_writes_each_kind() {
        let read = Struct::read(EXAMPLE).unwrap();
        assert_eq!(
            (read.integer(1), read.get(2)),
            (Some(-3), Some(&Value::Boolean(true)))
        );
        assert_eq!(
            read.children(20)
                .map(|child| child.binary(1))
                .collect::<Vec<_>>(),
            [Some(&b"ab"[..])]
        );
        assert_eq!((read.double(21), read.integer(22)), (Some(1.0), Some(300)));
        let mut written = Vec::new();
        read.write(&mut written);
        assert_eq!(written, EXAMPLE);
        assert!(Struct::read(&[0x1c; 100_000]).is_err());
    }

    #[test]
    fn fuzz_thrift() {
        let mut tally = Tally::default();
        for mut rng in generators(5000) {
            if let Some(read) = tally.count(Struct::read(&mutated(&mut rng, EXAMPLE, EXAMPLE))) {
                let mut written = Vec::new();
                read.write(&mut written);
                assert_eq!(Struct::read(&written).unwrap(), read);
            }
        }
        tally.finish();
    }
}
