//! Whether Arrow's footer key can be handed on to a new file.
//!
//! The key keeps what Parquet's types cannot say, such as a time zone or the unit of a duration. But if it calls a column
//! a dictionary, PyArrow refuses to read that column from the delta encoding that DuckDB may choose for it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// The key's name. Its value is an IPC message in base 64.
pub const KEY: &[u8] = b"ARROW:schema";

/// The slots of the fields in Arrow's Message.fbs and Schema.fbs.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_DICTIONARY: usize = 4;
const FIELD_CHILDREN: usize = 5;

/// Whether the value is a schema in which no field, at any depth, is a dictionary.
pub fn is_free_of_dictionaries(value: &[u8]) -> bool {
    BASE64_STANDARD
        .decode(value)
        .ok()
        .and_then(|message| has_dictionary(&message))
        == Some(false)
}

/// `None` if the message is damaged.
fn has_dictionary(message: &[u8]) -> Option<bool> {
    // A marker, which old versions lack, and the length come first.
    let buffer = FlatBuffer(
        message
            .strip_prefix(&[0xff; 4])
            .unwrap_or(message)
            .get(4..)?,
    );
    let schema = buffer.follow(buffer.slot(buffer.follow(0)?, MESSAGE_HEADER)?)?;
    let (mut lists, mut fields_left) = (vec![buffer.slot(schema, SCHEMA_FIELDS)?], message.len());
    while let Some(list) = lists.pop() {
        let start = buffer.follow(list)?;
        for index in 1..=u32::from_le_bytes(buffer.bytes(start)?) as usize {
            // Fields that share their children could make a short message take for ever.
            fields_left = fields_left.checked_sub(1)?;
            let field = buffer.follow(start + 4 * index)?;
            if buffer.slot(field, FIELD_DICTIONARY).is_some() {
                return Some(true);
            }
            lists.extend(buffer.slot(field, FIELD_CHILDREN));
        }
    }
    Some(false)
}

/// Its tables and lists are named by where they start.
struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    /// Where the offset at `at` points.
    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.bytes(at)?) as usize)
    }

    /// Where a table stores a field, if it has that.
    fn slot(&self, table: usize, slot: usize) -> Option<usize> {
        let vtable =
            table.checked_add_signed(-(i32::from_le_bytes(self.bytes(table)?) as isize))?;
        let entry = |at: usize| {
            self.bytes(vtable + at)
                .map(|bytes| usize::from(u16::from_le_bytes(bytes)))
        };
        let (length, at) = (entry(0)?, 4 + 2 * slot);
        entry(at)
            .filter(|&offset| at < length && offset > 0)
            .map(|offset| table + offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::{Tally, generators, mutated};

    /// From PyArrow: a duration, and a list of strings or of a dictionary of them.
    const PLAIN: &str = "/////8gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABsAAAABAAAAKz///8AAAE\
        MFAAAABgAAAAEAAAAAQAAABAAAAABAAAAbAAAANj////U////AAABBRAAAAAcAAAABAAAAAAAAAAEAAAAaXRlbQAAAAAEAA\
        QABAAAABAAFAAIAAYABwAMAAAAEAAQAAAAAAABEhAAAAAYAAAABAAAAAAAAAABAAAAZAAGAAgABgAGAAAAAAAAAA==";
    const NESTED_DICTIONARY: &str = "//////gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAjP///wQAAAACAAAApAAAAAQAAAB0////AAABDBQAAAAYAAA\
        ABAAAAAEAAAAgAAAAAQAAAGwAAACg////EAAYAAgABgAHAAwAEAAUABAAAAAAAAEFFAAAAEQAAAAgAAAABAAAAAAAAAAEAA\
        AAaXRlbQAAAAAIAAgAAAAEAAgAAAAMAAAACAAMAAgABwAIAAAAAAAAAQgAAAAEAAQABAAAABAAFAAIAAYABwAMAAAAEAAQA\
        AAAAAABEhAAAAAYAAAABAAAAAAAAAABAAAAZAAGAAgABgAGAAAAAAAAAA==";

    #[test]
    fn a_dictionary_is_found_at_any_depth() {
        let values = [PLAIN, NESTED_DICTIONARY, "", "no base 64"];
        assert_eq!(
            values.map(|value| is_free_of_dictionaries(value.as_bytes())),
            [true, false, false, false]
        );
    }

    #[test]
    fn fuzz_arrow_schema() {
        let [plain, other] =
            [PLAIN, NESTED_DICTIONARY].map(|value| BASE64_STANDARD.decode(value).unwrap());
        let mut tally = Tally::default();
        for mut rng in generators(20_000) {
            tally.count(has_dictionary(&mutated(&mut rng, &plain, &other)).ok_or(()));
        }
        tally.finish();
    }
}
