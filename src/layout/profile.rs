//! What the first pass over a source learns: the workload, a scale for each axis, and a tally of the rows.

use std::io;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of};

use super::guide::Guide;
use super::intervals::Locator;
use super::points::Points;
use super::repeats::positions_of;
use crate::model::{Allowance, FormatError, Reader, Scale, hilbert_keys, seal, write_scale};
use crate::pruning::{AxisType, Data, Example, Kind, Position, Ranks, Values, Workload, learn};

/// The sample only has to give scales and ranks: the planner sees every row.
pub const PROFILE_SAMPLE_ROWS: usize = 1 << 14;
/// Strings bunch up between two knots, and those with one position cannot be cut apart.
const TEXT_DETAIL: f64 = 2.0;

/// Passes from the sampling step to the planning step.
pub struct Profile {
    pub workload: Workload,
    /// One for each of the workload's axes, with NaN and NULL last.
    pub scales: Vec<Scale>,
    pub tally: Tally,
    /// Only for a table that is planned in chunks.
    guide: Option<Guide>,
}

/// Tells whether two passes saw the same rows, in whatever order.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    pub rows: u64,
    /// The sum of the rows' [`digests`].
    sum: u64,
}

impl Profile {
    /// For a table that is planned at once.
    pub fn new(workload: Workload, scales: Vec<Scale>, tally: Tally) -> Self {
        Self {
            workload,
            scales,
            tally,
            guide: None,
        }
    }

    /// From a sample of all axes that the examples restrict. Also gives the indices of those that are worth keeping.
    pub fn learn(
        workload: &Workload,
        examples: &[Example],
        types: &[AxisType],
        sample: &[Values],
    ) -> (Self, Vec<usize>) {
        let scales = Self::learn_scales(types, sample);
        let (workload, kept) = if examples.is_empty() {
            (workload.clone(), (0..sample.len()).collect())
        } else {
            let locators: Vec<Locator> = scales.iter().map(Locator::new).collect();
            learn(workload, examples, sample, &|axis, range| {
                Some(locators[axis].interval(range))
            })
        };
        let scales = scales
            .into_iter()
            .enumerate()
            .filter(|(axis, _)| kept.contains(axis))
            .map(|(_, scale)| scale);
        (
            Self::new(workload, scales.collect(), Tally::default()),
            kept,
        )
    }

    /// For a table that is planned in chunks, given its sample. One axis needs no guide but its own order.
    pub fn with_guide(self, sample: &[Values]) -> io::Result<Self> {
        let profile = Arc::new(self);
        let guide = (sample.len() > 1)
            .then(|| Guide::plan(&profile, &profile.points(sample)))
            .transpose()?;
        Ok(Self {
            guide,
            ..Arc::into_inner(profile).expect("planning has ended")
        })
    }

    /// What chunks are cut by. `columns` has the same points, axis by axis.
    pub fn guide_keys(&self, points: &Points, columns: Vec<Vec<Position>>) -> Vec<u64> {
        match &self.guide {
            Some(guide) => guide.keys(points, hilbert_keys(columns)),
            None => hilbert_keys(columns),
        }
    }

    /// Scales for a sample's axes.
    pub fn learn_scales(types: &[AxisType], sample: &[Values]) -> Vec<Scale> {
        let learn = |(axis_type, values): (&AxisType, &Values)| {
            let detail = if axis_type.kind == Kind::Text {
                TEXT_DETAIL
            } else {
                1.0
            };
            Scale::learn(
                axis_type.clone(),
                values,
                Allowance {
                    length: 1.0,
                    bytes: usize::MAX,
                    detail,
                },
            )
            .with_missing_last()
        };
        types.iter().zip(sample).map(learn).collect()
    }

    /// A batch of rows as points. The axes have the types of the scales.
    pub fn points(&self, axes: &[Values]) -> Points {
        Points::from_columns(&self.positions(axes))
    }

    /// The same, axis by axis.
    pub fn positions(&self, axes: &[Values]) -> Vec<Vec<Position>> {
        self.scales
            .iter()
            .zip(axes)
            .map(|(scale, values)| positions_of(scale, values))
            .collect()
    }

    /// These bytes only pass between the steps of a query, and are no stored format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let workload = serde_json::to_vec(&(&self.workload, self.workload.homes()))
            .expect("a workload is plain data");
        let guide = self.guide.as_ref().map_or(&[][..], |guide| &guide.bytes);
        let mut bytes = [
            bytes_of(&self.tally),
            bytes_of(&[workload.len(), guide.len()]),
            &workload,
            guide,
        ]
        .concat();
        self.scales
            .iter()
            .for_each(|scale| write_scale(&mut bytes, scale));
        seal(bytes)
    }

    /// Reads what the sampling step returned.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut reader = Reader::unseal(bytes)?;
        let (tally, [workload_bytes, guide_bytes]) =
            (reader.number()?, reader.number::<[usize; 2]>()?);
        let (mut workload, homes): (Workload, Vec<_>) =
            serde_json::from_slice(reader.take(workload_bytes)?)
                .map_err(|_| FormatError::Damaged("it is no profile"))?;
        workload.set_homes(&homes);
        let (guide, scales) = (
            reader.take(guide_bytes)?,
            reader.scales(workload.axes.len())?,
        );
        let guide = (!guide.is_empty())
            .then(|| Guide::from_bytes(guide, scales.len()))
            .transpose()?;
        reader.finish().map(|()| Self {
            workload,
            scales,
            tally,
            guide,
        })
    }
}

/// The ranks of the first `rows` points of a sample on these scales.
pub fn ranks_on(scales: &[Scale], sample: &Points, rows: usize) -> Ranks {
    let inverses: Vec<_> = scales.iter().map(Scale::inverse).collect();
    Ranks::new(sample.columns(scales.len(), rows), |axis, at| {
        inverses[axis].as_ref().map(|value_at| value_at(at))
    })
}

impl Tally {
    /// Counts rows by their [`digests`].
    pub fn add(&mut self, digests: &[u64]) {
        self.merge(Self {
            rows: digests.len() as u64,
            sum: digests.iter().fold(0, |sum, &row| sum.wrapping_add(row)),
        });
    }

    /// Adds what another thread has counted.
    pub fn merge(&mut self, other: Self) {
        (self.rows, self.sum) = (self.rows + other.rows, self.sum.wrapping_add(other.sum));
    }

    /// Allows for the last digits of floats, which differ when a view adds them up on several threads.
    pub fn agrees_with(self, other: Self) -> bool {
        self.rows == other.rows
            && (self.sum.wrapping_sub(other.sum) as i64).unsigned_abs() <= self.rows
    }
}

/// A number for each row that changes much with any of its values, but at most by one with a float's rounding.
pub fn digests(axes: &[Values]) -> Vec<u64> {
    /// The golden ratio as a fraction of 2^64, whose multiples lie far apart.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    const ROUNDED_BITS: u32 = 24;
    fn add<T>(digests: &mut [u64], values: &[T], digest: impl Fn(&T) -> u64) {
        crate::vectorised!(for (sum, value) in digests.iter_mut().zip(values) {
            *sum = sum.wrapping_add(digest(value));
        });
    }
    let mut digests = vec![0; axes[0].len()];
    for values in axes {
        match &values.data {
            Data::Integer(values) => add(&mut digests, values, |value| value.wrapping_mul(SPREAD)),
            Data::Float(values) => add(&mut digests, values, |&value| {
                bytemuck::cast::<_, u64>(value) >> ROUNDED_BITS
            }),
            Data::Wide(values) => add(&mut digests, values, |&value| {
                ((value >> 64 ^ value) as u64).wrapping_mul(SPREAD)
            }),
            // The last byte is enough to notice random strings, and much quicker than all.
            Data::Text(values) => add(&mut digests, values, |text| {
                u64::from(*text.last().unwrap_or(&0)).wrapping_mul(SPREAD)
            }),
        }
    }
    digests
}
