//! A model as bytes, laid out as docs/model-format.md says.

use bytemuck::{Pod, bytes_of, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use xxhash_rust::xxh3::xxh3_64;

use super::model::{MAX_MODEL_BYTES, Model};
use super::scale::Scale;
use crate::curve::MAX_DIMS;
use crate::pruning::{AxisType, Data, Kind};

const _: () = assert!(cfg!(target_endian = "little"), "numbers are copied as they lie in memory, as DuckDB's are");

const MAGIC: &[u8; 6] = b"LINDEL";
const VERSION: u16 = 1;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("the BLOB of {0} bytes is not a model; pass the result of lindel_fit")]
    NotAModel(usize),
    #[error("the model has format version {0}, and this release reads version {VERSION}; upgrade lindel, or fit again")]
    Version(u16),
    #[error("the model is damaged ({0}); restore it, or run lindel_fit again")]
    Damaged(&'static str),
}
use FormatError::Damaged;

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend((self.scales.len() as u32).to_le_bytes());
        bytes.extend((self.sample[0].len() as u32).to_le_bytes());
        for Scale { of, knots, positions, null_position, .. } in &self.scales {
            write_text(&mut bytes, of.name.as_bytes());
            bytes.extend([of.kind as u8, of.is_categorical.into()]);
            bytes.extend(bytes_of(&[*null_position, positions.len() as u32]));
            bytes.extend(cast_slice(positions));
            match knots {
                Data::Integer(knots) => bytes.extend(cast_slice(knots)),
                Data::Float(knots) => bytes.extend(cast_slice(knots)),
                Data::Wide(knots) => bytes.extend(cast_slice(knots)),
                Data::Text(knots) => knots.iter().for_each(|knot| write_text(&mut bytes, knot)),
            }
        }
        self.sample.iter().for_each(|cells| bytes.extend(cast_slice(cells)));
        seal(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        if !bytes.starts_with(MAGIC) || bytes.len() > MAX_MODEL_BYTES {
            return Err(FormatError::NotAModel(bytes.len()));
        }
        match Reader(&bytes[MAGIC.len()..]).number()? {
            VERSION => {}
            other => return Err(FormatError::Version(other)),
        }
        let mut reader = Reader::unseal(bytes)?;
        reader.take(MAGIC.len() + size_of_val(&VERSION))?;
        let [axes, rows] = reader.number::<[u32; 2]>()?.map(|count| count as usize);
        if !(1..=MAX_DIMS).contains(&axes) {
            return Err(Damaged("it has no axes, or too many"));
        }
        let scales = (0..axes).map(|_| read_scale(&mut reader)).collect::<Result<_, _>>()?;
        let sample = (0..axes).map(|_| reader.numbers(rows)).collect::<Result<_, _>>()?;
        if reader.0.is_empty() { Ok(Self { scales, sample }) } else { Err(Damaged("bytes follow its end")) }
    }
}

fn write_text(bytes: &mut Vec<u8>, text: &[u8]) {
    bytes.extend((text.len() as u16).to_le_bytes());
    bytes.extend(text);
}

fn read_scale(reader: &mut Reader) -> Result<Scale, FormatError> {
    let name = String::from_utf8_lossy(reader.text()?).into_owned();
    let [kind, is_categorical] = reader.number::<[u8; 2]>()?;
    let kind = [Kind::Integer, Kind::Float, Kind::Wide, Kind::Text].into_iter().find(|&known| known as u8 == kind);
    let (Some(kind), 0..=1) = (kind, is_categorical) else { return Err(Damaged("an axis is of no known kind")) };
    let (null_position, count) = (reader.number()?, reader.number::<u32>()? as usize);
    let positions = reader.numbers(count)?;
    let knots = match kind {
        Kind::Integer => Data::Integer(reader.numbers(count)?),
        Kind::Float => Data::Float(reader.numbers(count)?),
        Kind::Wide => Data::Wide(reader.numbers(count)?),
        Kind::Text => Data::Text((0..count).map(|_| Ok(reader.text()?.to_vec().into())).collect::<Result<_, _>>()?),
    };
    Scale::new(AxisType { name, kind, is_categorical: is_categorical == 1 }, knots, positions, null_position)
        .ok_or(Damaged("the knots of an axis do not ascend"))
}

/// Appends the checksum.
pub(super) fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// The checksum that a model or layout claims to have, which tells it from others without reading it all.
pub fn checksum_of(bytes: &[u8]) -> Option<u64> {
    bytes.last_chunk().copied().map(u64::from_le_bytes)
}

/// The bytes that are yet to be read.
pub(super) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn unseal(bytes: &'a [u8]) -> Result<Self, FormatError> {
        match bytes.split_last_chunk() {
            Some((body, &checksum)) if xxh3_64(body) == u64::from_le_bytes(checksum) => Ok(Self(body)),
            _ => Err(Damaged("its checksum is wrong")),
        }
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8], FormatError> {
        self.0.split_off(..len).ok_or(Damaged("it ends too soon"))
    }

    pub fn number<T: Pod>(&mut self) -> Result<T, FormatError> {
        self.take(size_of::<T>()).map(pod_read_unaligned)
    }

    pub fn numbers<T: Pod>(&mut self, count: usize) -> Result<Vec<T>, FormatError> {
        self.take(count.saturating_mul(size_of::<T>())).map(pod_collect_to_vec)
    }

    fn text(&mut self) -> Result<&'a [u8], FormatError> {
        let len = self.number::<u16>()?;
        self.take(len.into())
    }
}
