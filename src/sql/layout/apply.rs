//! `lindel_key` and `lindel_tile`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::axes::Axes;
use super::blobs::{Models, Rows};
use crate::bail;
use crate::host::{Batch, Bind, Column, Plan, Registry, Result, Signature, Type, TypeId};
use crate::model::{MAX_TILES, Model, TileCount, Tiles, check_types, positions};
use crate::pruning::Values;

pub fn register(registry: &Registry) -> Result<()> {
    let example = |call: &str| {
        format!(
            "SELECT {call} FROM cities, (SELECT lindel_fit(country, population) AS model FROM cities)"
        )
    };
    let key = Signature::new(
        "lindel_key",
        "The Hilbert key of a row on the scales of a model from lindel_fit. Sort by it to cluster by all the columns.",
        example("lindel_key(model, country, population)"),
    );
    registry.scalar(
        key.untyped(&["model"])
            .repeated("columns")
            .returns(TypeId::UBigInt),
        plan_key,
    )?;
    let tile = Signature::new(
        "lindel_tile",
        format!(
            "The tile of a row, from 0 to tiles - 1, among up to {MAX_TILES} boxes that hold about equal numbers of \
             the rows that a model from lindel_fit was fitted on."
        ),
        example("lindel_tile(model, 16, country, population)"),
    );
    registry.scalar(
        tile.untyped(&["model", "tiles"])
            .repeated("columns")
            .returns(TypeId::Integer),
        plan_tile,
    )
}

/// A model that suits the call's columns, with the tiles that have been asked of it.
struct Checked {
    model: Model,
    tiles: Mutex<HashMap<TileCount, Arc<Tiles>>>,
}

/// The model and the columns of a call.
#[derive(Clone)]
struct Arguments {
    axes: Axes,
    first_column: usize,
    models: Models<Checked>,
    blob: Type,
}

impl Arguments {
    fn bind(bind: &Bind, first_column: usize) -> Result<Self> {
        if !matches!(
            bind.types[0].id(),
            TypeId::Blob | TypeId::Varchar | TypeId::Null
        ) {
            bail!(
                "the model is a {}; pass the result of lindel_fit first, and then the columns",
                bind.types[0]
            );
        } else if bind.types.len() == first_column {
            bail!(
                "no columns follow {}; pass those that the model was fitted on",
                bind.name(first_column - 1)?
            );
        }
        let constant = bind.try_constant(0)?;
        if constant.as_ref().is_some_and(|model| model.is_null()) {
            bail!(
                "the model is NULL, as a variable is that was never set; pass the result of lindel_fit"
            );
        }
        let (axes, models) = (
            Axes::of_arguments(bind, first_column)?,
            Models::new(constant.is_some()),
        );
        Ok(Self {
            axes,
            first_column,
            models,
            blob: bind.factory.plain(TypeId::Blob)?,
        })
    }

    fn read<'a>(&self, batch: &'a Batch) -> Result<Vec<Values<'a>>> {
        self.axes.read_arguments(batch, self.first_column)
    }

    fn models(&self, batch: &Batch) -> Result<Vec<(Arc<Checked>, Rows)>> {
        self.models
            .group(&batch.arg(0)?.cast(&self.blob)?, |bytes| {
                let model = Model::from_bytes(bytes)?;
                check_types(&model.scales, &self.axes.types)?;
                Ok(Checked {
                    model,
                    tiles: Mutex::default(),
                })
            })
    }

    /// Writes what `compute` makes of some rows to their slots.
    fn fill<T: Copy>(
        &self,
        model: &Model,
        axes: &[Values],
        rows: &Rows,
        slots: &mut [T],
        compute: impl Fn(&[Values]) -> Vec<T>,
    ) {
        if rows.is_none() && self.axes.types.iter().all(Option::is_some) {
            return slots.copy_from_slice(&compute(axes));
        }
        let rows = rows.clone().unwrap_or_else(|| (0..slots.len()).collect());
        let picked =
            axes.iter()
                .zip(&self.axes.types)
                .zip(&model.scales)
                .map(|((values, given), scale)| match given {
                    Some(_) => values.pick(&rows),
                    None => Values::all_null(scale.axis_type.kind, rows.len()),
                });
        rows.iter()
            .zip(compute(&picked.collect::<Vec<_>>()))
            .for_each(|(&row, result)| slots[row] = result);
    }
}

fn plan_key(bind: &Bind) -> Result<Plan> {
    let arguments = Arguments::bind(bind, 1)?;
    Ok(Plan::new(
        bind.factory.plain(TypeId::UBigInt)?,
        move |batch, output| {
            let (axes, slots) = (arguments.read(batch)?, output.values()?);
            for (checked, rows) in arguments.models(batch)? {
                arguments.fill(&checked.model, &axes, &rows, slots, |axes| {
                    checked.model.keys(axes)
                });
            }
            Ok(())
        },
    ))
}

fn plan_tile(bind: &Bind) -> Result<Plan> {
    if !(bind.types[1].id().is_integer() || bind.types[1].id() == TypeId::Null) {
        bail!("tiles is a {}; pass an integer", bind.types[1]);
    }
    let (arguments, bigint) = (
        Arguments::bind(bind, 2)?,
        bind.factory.plain(TypeId::BigInt)?,
    );
    Ok(Plan::new(
        bind.factory.plain(TypeId::Integer)?,
        move |batch, output| {
            let (axes, slots) = (arguments.read(batch)?, output.values()?);
            let counts = batch.arg(1)?.cast(&bigint)?;
            for (checked, rows) in arguments.models(batch)? {
                for (count, rows) in by_count(batch, &counts, rows)? {
                    let (model, count) = (&checked.model, TileCount::new(count.into())?);
                    let tiles = checked
                        .tiles
                        .lock()?
                        .entry(count)
                        .or_insert_with(|| model.tiles(count).into())
                        .clone();
                    arguments.fill(model, &axes, &rows, slots, |axes| {
                        tiles.of_rows(&positions(&model.scales, axes))
                    });
                }
            }
            Ok(())
        },
    ))
}

/// Splits rows by the number of tiles that they ask for.
fn by_count(batch: &Batch, counts: &Column, rows: Rows) -> Result<BTreeMap<i64, Rows>> {
    if let Some(count) = counts.uniform()? {
        return Ok([(count.cast_signed(), rows)].into());
    }
    let (values, mut groups) = (counts.values::<i64>()?, BTreeMap::<i64, Rows>::new());
    for row in rows
        .unwrap_or_else(|| (0..batch.len()).collect())
        .into_iter()
        .filter(|&row| !counts.is_null(row))
    {
        groups
            .entry(values[row])
            .or_default()
            .get_or_insert_default()
            .push(row);
    }
    Ok(groups)
}
