//! The two fields of a footer that the `parquet` crate cannot be left with.
//!
//! It takes key-value metadata for UTF-8, and fails on the whole footer otherwise, while other writers store any bytes
//! there. And it declares an order for floats that is so new that most readers would ignore their statistics. So the
//! footer is taken apart into its top-level fields, in Thrift's compact protocol, and those two are handled here.

use super::Keys;

const KEY_VALUE_METADATA: u8 = 5;
const COLUMN_ORDERS: u8 = 7;

const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
const STOP: u8 = 0;
/// A `ColumnOrder` that is `TYPE_ORDER`: the header of field 1, an empty struct, and the end of the union.
const TYPE_ORDER: [u8; 3] = [0x10 | STRUCT, STOP, STOP];
/// Parquet's own structs nest less than half as deep.
const MAX_DEPTH: usize = 32;

/// A field of the footer, with the bytes of its value.
struct TopField<'a> {
    id: u8,
    kind: u8,
    value: &'a [u8],
}

/// The footer without its key-value metadata, and that metadata. `None` if the footer is damaged.
pub fn take_keys(footer: &[u8]) -> Option<(Vec<u8>, Keys)> {
    let mut fields = top_fields(footer)?;
    let mut keys = Keys::new();
    for field in fields.extract_if(.., |field| field.id == KEY_VALUE_METADATA) {
        let mut reader = Reader(field.value);
        for _ in 0..reader.list_header()?.1 {
            let (mut pair, mut id) = ([&[][..]; 2], 0);
            while let Some(kind) = reader.field_header(&mut id)? {
                match (id, kind) {
                    (1 | 2, BINARY) => pair[id as usize - 1] = reader.binary()?,
                    _ => reader.skip(kind, 0)?,
                }
            }
            keys.insert(pair[0].into(), pair[1].into());
        }
    }
    Some((join(&fields), keys))
}

/// The footer with these keys, and with each of its `leaves` in the order that its type defines.
pub fn complete(footer: &[u8], keys: &Keys, leaves: usize) -> Option<Vec<u8>> {
    let mut pairs = struct_list_header(keys.len());
    for (key, value) in keys {
        for bytes in [key, value] {
            pairs.push(0x10 | BINARY);
            push_varint(&mut pairs, bytes.len());
            pairs.extend(bytes);
        }
        pairs.push(STOP);
    }
    let orders = [struct_list_header(leaves), TYPE_ORDER.repeat(leaves)].concat();
    let mut fields = top_fields(footer)?;
    for (id, value) in [(KEY_VALUE_METADATA, &pairs), (COLUMN_ORDERS, &orders)] {
        fields.retain(|field| field.id != id);
        fields.push(TopField {
            id,
            kind: LIST,
            value,
        });
    }
    fields.sort_by_key(|field| field.id);
    Some(join(&fields))
}

/// Leaves out the fields above 15, which are extensions of other programs.
fn top_fields(footer: &[u8]) -> Option<Vec<TopField<'_>>> {
    let (mut reader, mut id, mut fields) = (Reader(footer), 0, Vec::new());
    while let Some(kind) = reader.field_header(&mut id)? {
        let start = reader.0;
        reader.skip(kind, 0)?;
        if let 1..=15 = id {
            fields.push(TopField {
                id: id as u8,
                kind,
                value: &start[..start.len() - reader.0.len()],
            });
        }
    }
    fields.sort_by_key(|field| field.id);
    fields.dedup_by_key(|field| field.id);
    Some(fields)
}

/// The fields ascend by their ids.
fn join(fields: &[TopField]) -> Vec<u8> {
    let (mut footer, mut last_id) = (Vec::new(), 0);
    for field in fields {
        footer.push((field.id - last_id) << 4 | field.kind);
        footer.extend(field.value);
        last_id = field.id;
    }
    footer.push(STOP);
    footer
}

fn struct_list_header(len: usize) -> Vec<u8> {
    let mut header = vec![(len.min(15) as u8) << 4 | STRUCT];
    if len >= 15 {
        push_varint(&mut header, len);
    }
    header
}

fn push_varint(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// The unread bytes. Each method gives `None` if they are damaged.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn binary(&mut self) -> Option<&'a [u8]> {
        let len = self.varint()?.try_into().ok()?;
        self.0.split_off(..len)
    }

    /// The kind of the next field, whose id takes the place of the last. The inner `None` is the end of the struct.
    fn field_header(&mut self, id: &mut u64) -> Option<Option<u8>> {
        let header = self.byte()?;
        if header == STOP {
            return Some(None);
        }
        *id = match header >> 4 {
            0 => self.varint()? >> 1,
            step => id.saturating_add(step.into()),
        };
        Some(Some(header & 15))
    }

    /// The kind of the elements, and their number.
    fn list_header(&mut self) -> Option<(u8, u64)> {
        let header = self.byte()?;
        let len = if header >> 4 == 15 {
            self.varint()?
        } else {
            (header >> 4).into()
        };
        Some((header & 15, len))
    }

    /// Passes over the value of a field.
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        const BYTE: u8 = 3;
        match kind {
            _ if depth > MAX_DEPTH => None,
            // The header of a field holds a boolean.
            1 | 2 => Some(()),
            BYTE => self.byte().map(drop),
            // Integers, and then a double.
            4..=6 => self.varint().map(drop),
            7 => self.0.split_off(..8).map(drop),
            BINARY => self.binary().map(drop),
            LIST => {
                let (element, len) = self.list_header()?;
                // In a list, a boolean takes a byte.
                (0..len).try_for_each(|_| self.skip(element.max(BYTE), depth + 1))
            }
            STRUCT => {
                let mut id = 0;
                while let Some(kind) = self.field_header(&mut id)? {
                    self.skip(kind, depth + 1)?;
                }
                Some(())
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::{Tally, generators, mutated};

    /// Version 1, no rows, and the key `k` with the value ff.
    const FOOTER: &[u8] = b"\x15\x02\x26\x00\x29\x1c\x18\x01k\x18\x01\xff\x00\x00";

    #[test]
    fn keys_may_hold_any_bytes() {
        let keys = Keys::from([(b"k".into(), vec![0xff])]);
        assert_eq!(
            take_keys(FOOTER),
            Some((b"\x15\x02\x26\x00\x00".into(), keys.clone()))
        );
        let with_one_order = [&FOOTER[..FOOTER.len() - 1], b"\x29\x1c\x1c\x00\x00\x00"].concat();
        assert_eq!(
            complete(b"\x15\x02\x26\x00\x00", &keys, 1),
            Some(with_one_order)
        );
    }

    #[test]
    fn fuzz_footer_keys() {
        let mut tally = Tally::default();
        for mut rng in generators(20_000) {
            let footer = mutated(&mut rng, FOOTER, FOOTER);
            if let Some((rest, keys)) = tally.count(take_keys(&footer).ok_or(())) {
                assert_eq!(
                    take_keys(&complete(&rest, &keys, 20).unwrap()).unwrap().1,
                    keys
                );
            }
        }
        tally.finish();
    }
}
