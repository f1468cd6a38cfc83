//! The box of each row on a grid, however the call wrote it.

use std::borrow::Cow;

use super::lists::{inverted, not_a_number};
use crate::curve::cover::Interval;
use crate::host::{Batch, Bind, Column, Result, Type, TypeId};

/// Which arguments hold a box.
#[derive(Clone, Copy)]
pub enum Written {
    /// The first two are its corners, of this many dimensions.
    Corners(usize),
    /// The first four are its two minima and its two maxima.
    Numbers,
    /// The first is a STRUCT, with its two minima and its two maxima at these places.
    Fields([usize; 4]),
}

/// The arguments of a box, as bound.
#[derive(Clone)]
pub struct BoxArg {
    pub written: Written,
    double: Type,
    float: Type,
}

/// The minimum or the maximum of every row's box on one axis.
pub struct Edge<'a> {
    pub exact: Cow<'a, [f64]>,
    /// `WHERE x >= 52.52` rounds a decimal or an integer to FLOAT if x is one, so the cover has to hold that value too.
    as_float: Option<Cow<'a, [f32]>>,
}

/// The minima and the maxima on one axis.
pub struct Side<'a> {
    pub axis: usize,
    pub edges: [Edge<'a>; 2],
}

impl BoxArg {
    pub fn new(bind: &Bind, written: Written) -> Result<Self> {
        Ok(Self {
            written,
            double: bind.factory.plain(TypeId::Double)?,
            float: bind.factory.plain(TypeId::Float)?,
        })
    }

    /// One side for each axis.
    pub fn read<'a>(&self, batch: &'a Batch) -> Result<Vec<Side<'a>>> {
        let mut minima = match self.written {
            Written::Corners(dims) => [
                self.parts(batch.arg(0)?, dims)?,
                self.parts(batch.arg(1)?, dims)?,
            ]
            .concat(),
            Written::Numbers => (0..4)
                .map(|index| batch.arg(index))
                .collect::<Result<_>>()?,
            Written::Fields(places) => {
                let fields = batch.arg(0)?;
                let types = fields.sql_type().fields()?;
                places
                    .iter()
                    .map(|&at| fields.field(at, &types[at].1))
                    .collect::<Result<_>>()?
            }
        };
        let maxima = minima.split_off(minima.len() / 2);
        let sides = minima.into_iter().zip(maxima).enumerate();
        sides
            .map(|(axis, (min, max))| {
                Ok(Side {
                    axis,
                    edges: [self.edge(min)?, self.edge(max)?],
                })
            })
            .collect()
    }

    /// The parts of a corner, each in the type that it was written in.
    fn parts<'a>(&self, corner: Column<'a>, dims: usize) -> Result<Vec<Column<'a>>> {
        match corner.sql_type().id() {
            TypeId::Struct | TypeId::Tuple => corner.fields(),
            TypeId::Null => corner.parts(dims, &self.double),
            _ => corner.parts(dims, &corner.sql_type().element()?),
        }
    }

    fn edge<'a>(&self, column: Column<'a>) -> Result<Edge<'a>> {
        let may_round = !matches!(column.sql_type().id(), TypeId::Double | TypeId::Float);
        let exact = column.clone().cast(&self.double)?.values()?;
        Ok(Edge {
            exact,
            as_float: may_round
                .then(|| column.cast(&self.float)?.values())
                .transpose()?,
        })
    }
}

impl Side<'_> {
    /// Whether the minimum lies above the maximum.
    pub fn is_inverted(&self, row: usize) -> bool {
        self.edges[0].exact[row] > self.edges[1].exact[row]
    }

    /// The minimum and the maximum, each moved outwards to the FLOAT that it rounds to.
    pub fn outer(&self, row: usize) -> Interval {
        let [(min, low), (max, high)] = self.edges.each_ref().map(|Edge { exact, as_float }| {
            (
                exact[row],
                as_float
                    .as_ref()
                    .map_or(exact[row], |floats| floats[row].into()),
            )
        });
        [min.min(low), max.max(high)]
    }

    /// [`Self::outer`], for a side that must be in order.
    pub fn interval(&self, row: usize) -> Result<Interval> {
        let [min, max] = self.edges.each_ref().map(|edge| edge.exact[row]);
        if min.is_nan() || max.is_nan() {
            Err(not_a_number(self.axis))
        } else if min > max {
            Err(inverted(
                self.axis,
                format_args!("{min:?}"),
                format_args!("{max:?}"),
            ))
        } else {
            Ok(self.outer(row))
        }
    }
}
