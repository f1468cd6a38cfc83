//! Takes a key apart. It accepts exactly the bytes that writing can produce.

use super::family::Field;
use super::{CellKey, Facet, Family, Parts, StoreKeyError, Time};

/// How much of a malformed key its error shows.
const SHOWN_BYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("they start with no family's prefix")]
    Prefix,
    #[error("they end early")]
    Short,
    #[error("{0} bytes follow the last part")]
    Long(usize),
    #[error("a '/' is missing between two parts")]
    Slash,
    #[error("{0} is not the key of a cell")]
    Cell(u128),
    #[error("the higher cell comes first")]
    CellOrder,
    #[error("their time is out of range")]
    Time,
    #[error("their text is not UTF-8")]
    Text,
    #[error("a part is invalid ({0})")]
    Part(#[from] StoreKeyError),
}

/// The time of a key that holds a week is the start of that week.
pub fn parse(key: &[u8]) -> Result<(Family, Parts<'_>), StoreKeyError> {
    read_key(key).map_err(|fault| {
        let more = if key.len() > SHOWN_BYTES { "..." } else { "" };
        let key = format!("{}{more}", key[..key.len().min(SHOWN_BYTES)].escape_ascii());
        StoreKeyError::Malformed {
            key,
            fault: fault.to_string(),
        }
    })
}

fn read_key(key: &[u8]) -> Result<(Family, Parts<'_>), Fault> {
    let (family, mut rest) = Family::all()
        .find_map(|family| Some((family, key.strip_prefix(family.0.prefix.as_bytes())?)))
        .ok_or(Fault::Prefix)?;
    let mut parts = Parts::default();
    family
        .0
        .fields
        .iter()
        .try_for_each(|&field| read_field(field, &mut rest, &mut parts))?;
    if !rest.is_empty() {
        family
            .0
            .version
            .iter()
            .try_for_each(|&field| read_field(field, &mut rest, &mut parts))?;
    }
    if !rest.is_empty() {
        return Err(Fault::Long(rest.len()));
    }
    if parts.to_cell < parts.cell && family.sorts_cells() {
        return Err(Fault::CellOrder);
    }
    parts.check(family)?;
    Ok((family, parts))
}

fn read_field<'a>(field: Field, rest: &mut &'a [u8], parts: &mut Parts<'a>) -> Result<(), Fault> {
    let mut take = |count: usize| rest.split_off(..count).ok_or(Fault::Short);
    let text = |bytes| str::from_utf8(bytes).map_err(|_| Fault::Text);
    let bytes = take(field.bytes())?;
    let number = || {
        bytes
            .iter()
            .fold(0, |number, &byte| number << 8 | u128::from(byte))
    };
    let cell = |number: u128| CellKey::new(number.cast_signed()).map_err(|_| Fault::Cell(number));
    match field {
        Field::Slash if bytes == b"/" => {}
        Field::Slash => return Err(Fault::Slash),
        Field::Cell => parts.cell = Some(cell(number())?),
        Field::ToCell => parts.to_cell = Some(cell(number())?),
        Field::Facet => parts.facet = Some(Facet::new(number().cast_signed())?),
        Field::Label(_) => parts.label = Some(text(take(number() as usize)?)?),
        Field::Ulid => parts.ulid = Some(text(bytes)?),
        Field::Week => parts.time = Some(Time::of_week(number() as i64).ok_or(Fault::Time)?),
        Field::Nanos => parts.time = Some(Time::new((number() as i64).into()).ok_or(Fault::Time)?),
        Field::CommitSeq => parts.commit_seq = Some(number() as u64),
    }
    Ok(())
}
