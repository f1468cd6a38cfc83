//! The parts that models and the BLOBs between the steps of a query are written in: numbers, scales and a checksum.

use bytemuck::{Pod, bytes_of, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use xxhash_rust::xxh3::xxh3_64;

use super::format::VERSION;
use super::scale::Scale;
use crate::curve::MAX_DIMS;
use crate::pruning::{AxisType, Data, Kind};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "numbers are copied as they lie in memory, as DuckDB's are"
);

/// Why a BLOB is refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("the BLOB of {0} bytes is not a model; pass the result of lindel_fit")]
    NotAModel(usize),
    #[error(
        "the model has format version {0}, and this release reads 1 to {VERSION}; upgrade lindel, or fit again"
    )]
    Version(u16),
    #[error("the model is damaged ({0}); restore it, or run lindel_fit again")]
    Damaged(&'static str),
}
use FormatError::Damaged;

/// Appends one axis.
pub fn write_scale(
    bytes: &mut Vec<u8>,
    Scale {
        axis_type,
        knots,
        positions,
        null_position,
        ..
    }: &Scale,
) {
    write_text(bytes, axis_type.name.as_bytes());
    bytes.extend([axis_type.kind as u8, axis_type.is_categorical.into()]);
    bytes.extend(bytes_of(&[*null_position, positions.len() as u32]));
    bytes.extend(cast_slice(positions));
    match knots {
        Data::Integer(knots) => bytes.extend(cast_slice(knots)),
        Data::Float(knots) => bytes.extend(cast_slice(knots)),
        Data::Wide(knots) => bytes.extend(cast_slice(knots)),
        Data::Text(knots) => knots.iter().for_each(|knot| write_text(bytes, knot)),
    }
}

fn write_text(bytes: &mut Vec<u8>, text: &[u8]) {
    bytes.extend((text.len() as u16).to_le_bytes());
    bytes.extend(text);
}

fn read_scale(reader: &mut Reader) -> Result<Scale, FormatError> {
    let name = String::from_utf8_lossy(reader.text()?).into_owned();
    let [kind, is_categorical] = reader.number::<[u8; 2]>()?;
    let kind = [Kind::Integer, Kind::Float, Kind::Wide, Kind::Text]
        .into_iter()
        .find(|&known| known as u8 == kind);
    let (Some(kind), 0..=1) = (kind, is_categorical) else {
        return Err(Damaged("an axis is of no known kind"));
    };
    let (null_position, count) = (reader.number()?, reader.number::<u32>()? as usize);
    let positions = reader.numbers(count)?;
    let knots = match kind {
        Kind::Integer => Data::Integer(reader.numbers(count)?),
        Kind::Float => Data::Float(reader.numbers(count)?),
        Kind::Wide => Data::Wide(reader.numbers(count)?),
        Kind::Text => Data::Text(
            (0..count)
                .map(|_| Ok(reader.text()?.to_vec().into()))
                .collect::<Result<_, _>>()?,
        ),
    };
    Scale::new(
        AxisType {
            name,
            kind,
            is_categorical: is_categorical == 1,
        },
        knots,
        positions,
        null_position,
    )
    .ok_or(Damaged("the knots of an axis do not ascend"))
}

/// Appends the checksum.
pub fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// The checksum that a model or layout claims to have, which tells it from others without reading it all.
pub fn checksum_of(bytes: &[u8]) -> Option<u64> {
    bytes.last_chunk().copied().map(u64::from_le_bytes)
}

/// The bytes that are yet to be read.
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Verifies the checksum, and reads what stands before it.
    pub fn unseal(bytes: &'a [u8]) -> Result<Self, FormatError> {
        match bytes.split_last_chunk() {
            Some((body, &checksum)) if xxh3_64(body) == u64::from_le_bytes(checksum) => {
                Ok(Self(body))
            }
            _ => Err(Damaged("its checksum is wrong")),
        }
    }

    /// The next `len` bytes.
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], FormatError> {
        self.0.split_off(..len).ok_or(Damaged("it ends too soon"))
    }

    /// The next number, or array of them.
    pub fn number<T: Pod>(&mut self) -> Result<T, FormatError> {
        self.take(size_of::<T>()).map(pod_read_unaligned)
    }

    /// The next `count` numbers.
    pub fn numbers<T: Pod>(&mut self, count: usize) -> Result<Vec<T>, FormatError> {
        self.take(count.saturating_mul(size_of::<T>()))
            .map(pod_collect_to_vec)
    }

    /// The next `axes` scales.
    pub fn scales(&mut self, axes: usize) -> Result<Vec<Scale>, FormatError> {
        if !(1..=MAX_DIMS).contains(&axes) {
            return Err(Damaged("it has no axes, or too many"));
        }
        (0..axes).map(|_| read_scale(self)).collect()
    }

    /// Refuses bytes that are left over.
    pub fn finish(self) -> Result<(), FormatError> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(Damaged("bytes follow its end"))
        }
    }

    fn text(&mut self) -> Result<&'a [u8], FormatError> {
        let len = self.number::<u16>()?;
        self.take(len.into())
    }
}
