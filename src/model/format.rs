//! A model as bytes, laid out as docs/model-format.md says.

use super::bytes::FormatError::{self, Damaged};
use super::bytes::{Reader, seal, write_scale};
use super::keys::{Model, Tiling};
use super::scale::Scale;
use super::tiles::{MAX_TILES, TileCut};

const MAGIC: &[u8; 6] = b"LINDEL";
/// The format that is written. All earlier ones are read too.
pub const VERSION: u16 = 2;
const MAX_MODEL_BYTES: usize = 1_000_000;

/// The bits of a cut's first byte above its axis.
const AXIS_MASK: u8 = 0x0f;
const HAS_SIDE: [u8; 2] = [0x10, 0x20];
const HIGH_IS_MAIN: u8 = 0x40;

impl Model {
    /// The bytes of a model with these scales and this tree of cuts.
    pub fn to_bytes(scales: &[Scale], root: Option<&TileCut>) -> Vec<u8> {
        let mut cuts = Vec::new();
        let count = root.map_or_default(|root| write_cut(&mut cuts, root));
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend((scales.len() as u32).to_le_bytes());
        bytes.extend(count.to_le_bytes());
        scales
            .iter()
            .for_each(|scale| write_scale(&mut bytes, scale));
        bytes.extend(cuts);
        seal(bytes)
    }

    /// Reads any released format.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let header = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::first_chunk)
            .filter(|_| bytes.len() <= MAX_MODEL_BYTES);
        let version = u16::from_le_bytes(*header.ok_or(FormatError::NotAModel(bytes.len()))?);
        if !(1..=VERSION).contains(&version) {
            return Err(FormatError::Version(version));
        }
        let mut reader = Reader::unseal(bytes)?;
        reader.take(MAGIC.len() + size_of_val(&VERSION))?;
        let [axes, count] = reader.number::<[u32; 2]>()?.map(|count| count as usize);
        let scales = reader.scales(axes)?;
        let tiling = match version {
            1 => Tiling::Sample(
                (0..axes)
                    .map(|_| reader.numbers(count))
                    .collect::<Result<_, _>>()?,
            ),
            _ => Tiling::Cuts(read_cuts(&mut reader, axes, count)?),
        };
        reader.finish().map(|()| Self { scales, tiling })
    }
}

/// Appends a cut and then those of its low and its high side, and counts them.
fn write_cut(bytes: &mut Vec<u8>, cut: &TileCut) -> u32 {
    let sides = (0..2)
        .filter(|&side| cut.sides[side].is_some())
        .fold(0, |bits, side| bits | HAS_SIDE[side]);
    bytes.push(cut.axis as u8 | sides | if cut.main_side == 1 { HIGH_IS_MAIN } else { 0 });
    bytes.extend((cut.from_tiles as u16).to_le_bytes());
    bytes.extend(cut.last.to_le_bytes());
    1 + cut
        .sides
        .iter()
        .flatten()
        .map(|side| write_cut(bytes, side))
        .sum::<u32>()
}

fn read_cuts(
    reader: &mut Reader,
    axes: usize,
    count: usize,
) -> Result<Option<Box<TileCut>>, FormatError> {
    if count >= MAX_TILES {
        return Err(Damaged("it has too many cuts"));
    }
    // Each number of tiles adds one cut, so no tile's number can reach that of the tiles.
    let mut is_unused: Vec<bool> = (0..count + 2).map(|tiles| tiles >= 2).collect();
    let root = (count > 0)
        .then(|| read_cut(reader, axes, &mut is_unused))
        .transpose()?;
    if is_unused.contains(&true) {
        Err(Damaged("a cut is missing"))
    } else {
        Ok(root)
    }
}

fn read_cut(
    reader: &mut Reader,
    axes: usize,
    is_unused: &mut [bool],
) -> Result<Box<TileCut>, FormatError> {
    let (bits, from_tiles, last) = (
        reader.number::<u8>()?,
        usize::from(reader.number::<u16>()?),
        reader.number()?,
    );
    let axis = usize::from(bits & AXIS_MASK);
    if axis >= axes
        || bits >= 2 * HIGH_IS_MAIN
        || !is_unused.get_mut(from_tiles).is_some_and(std::mem::take)
    {
        return Err(Damaged("a cut has a wrong axis or number"));
    }
    let mut side = |side: usize| {
        (bits & HAS_SIDE[side] != 0)
            .then(|| read_cut(reader, axes, is_unused))
            .transpose()
    };
    let sides = [side(0)?, side(1)?];
    Ok(Box::new(TileCut {
        axis,
        last,
        from_tiles,
        main_side: usize::from(bits & HIGH_IS_MAIN != 0),
        sides,
    }))
}
