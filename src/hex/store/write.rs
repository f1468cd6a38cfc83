//! Builds keys, and the bounds of the keys that share their leading parts.

use super::family::Field;
use super::{CellKey, Facet, Family, Part, Parts, StoreKeyError, Time};

/// More 0xFF bytes than any key has in a row. After a prefix they sort above its keys and below all later ones.
const ABOVE_EVERY_SUFFIX: [u8; 17] = [0xff; 17];

impl Family {
    /// Replaces `key` with the key of these parts.
    pub fn write_key(self, parts: Parts, key: &mut Vec<u8>) -> Result<(), StoreKeyError> {
        match self.required_parts().find(|&part| !parts.has(part)) {
            Some(part) => Err(StoreKeyError::Missing { family: self, part }),
            None => self.write_prefix(parts, key),
        }
    }

    /// The bounds of the keys that start with these parts. The upper one is never a key, so a scan may include it or not.
    pub fn write_range<'a>(
        self,
        parts: Parts,
        buffer: &'a mut Vec<u8>,
    ) -> Result<[&'a [u8]; 2], StoreKeyError> {
        self.write_prefix(parts, buffer)?;
        let lower_bytes = buffer.len();
        buffer.extend(ABOVE_EVERY_SUFFIX);
        Ok([&buffer[..lower_bytes], buffer])
    }

    fn write_prefix(self, mut parts: Parts, key: &mut Vec<u8>) -> Result<(), StoreKeyError> {
        let fields = self.leading_fields(&parts)?;
        parts.check(self)?;
        if parts.to_cell.is_some() && parts.to_cell < parts.cell && self.sorts_cells() {
            std::mem::swap(&mut parts.cell, &mut parts.to_cell);
        }
        let cell = |cell: Option<CellKey>| {
            cell.map_or_default(|cell| u128::from(cell.get()))
                .to_be_bytes()
        };
        let label = parts.label.unwrap_or_default();
        key.clear();
        key.extend(self.0.prefix.as_bytes());
        for field in self.all_fields().take(fields) {
            match field {
                Field::Slash => key.push(b'/'),
                Field::Cell => key.extend(cell(parts.cell)),
                Field::ToCell => key.extend(cell(parts.to_cell)),
                Field::Facet => key.push(parts.facet.map_or_default(Facet::get)),
                Field::Label(length_bytes) => {
                    key.extend(&(label.len() as u32).to_be_bytes()[4 - length_bytes..]);
                    key.extend(label.as_bytes());
                }
                Field::Ulid => key.extend(parts.ulid.unwrap_or_default().as_bytes()),
                Field::Week => key.extend(parts.time.map_or_default(Time::week).to_be_bytes()),
                Field::Nanos => key.extend(parts.time.map_or_default(Time::nanos).to_be_bytes()),
                Field::CommitSeq => key.extend(parts.commit_seq.unwrap_or_default().to_be_bytes()),
            }
        }
        Ok(())
    }

    /// How many fields the parts fill, if they leave no hole and none is left over.
    fn leading_fields(self, parts: &Parts) -> Result<usize, StoreKeyError> {
        let (mut filled, mut hole, mut taken) = (0, None, [false; Part::ALL.len()]);
        for (index, field) in self.all_fields().enumerate() {
            let Some(part) = field.part() else { continue };
            taken[part as usize] = true;
            match (parts.has(part), hole) {
                (true, Some(part)) => return Err(StoreKeyError::Missing { family: self, part }),
                (true, None) => filled = index + 1,
                (false, _) => hole = hole.or(Some(part)),
            }
        }
        match Part::ALL
            .into_iter()
            .find(|&part| parts.has(part) && !taken[part as usize])
        {
            Some(part) => Err(StoreKeyError::Surplus { family: self, part }),
            None => Ok(filled),
        }
    }
}
