//! `__lindel_take`: the rows of a table reach a job, on all of DuckDB's threads.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, RwLock};

use super::job::WriteJob;
use super::pragma::NAME;
use super::table::Table;
use super::vectors::Shredder;
use crate::bail;
use crate::host::{self, Bind, Factory, Plan, Registry, Result, TypeId};
use crate::parquet_io::schema::Conformer;
use crate::parquet_io::{Batch, Field, Leaf, Schema};
use crate::rewrite::{Inlet, Intake};
use crate::sql::jobs::{Jobs, internal};

/// A thread joins DuckDB's chunks until it has one of these.
const BATCH_ROWS: usize = 32_768;
const BATCH_BYTES: usize = 4 << 20;

/// The arguments before the columns.
const TABLE: usize = 1;
const FIRST_COLUMN: usize = 2;

/// What becomes of the rows.
pub enum Receiver {
    Trial(Trial),
    Intake(Box<Delivery>),
}

/// Finds the columns whose values do not all fit the target's types.
pub struct Trial {
    /// For each table.
    pub conformers: Vec<Conformer>,
    /// Indices into the target's schema.
    pub misfits: Mutex<BTreeSet<usize>>,
}

/// Passes the rows on to be written.
pub struct Delivery {
    intake: RwLock<Option<Intake>>,
    /// For each table.
    inlets: Vec<Inlet>,
    /// One for each thread and table.
    buffers: Mutex<Vec<Arc<Mutex<Buffer>>>>,
}

/// The rows that a thread has not yet passed on.
struct Buffer {
    table: usize,
    /// The number of this buffer, and of its next batch.
    place: [usize; 2],
    rows: Option<Batch>,
}

pub fn register(registry: &Registry, jobs: &Jobs) -> Result<()> {
    let signature = internal("__lindel_take", "gives a job the rows of a table")
        .untyped(&["table"])
        .repeated("columns");
    let jobs = jobs.clone();
    registry.scalar(signature.returns(TypeId::Boolean).volatile(), move |bind| {
        plan_take(&jobs, bind)
    })
}

fn plan_take(jobs: &Jobs, bind: &Bind) -> Result<Plan> {
    let index = usize::try_from(bind.integer(TABLE)?)?;
    let (held, (receiver, Table { fields, .. })) =
        jobs.visit(bind, |job: &mut WriteJob| job.receiver_of(index))?;
    if bind.types.len() != FIRST_COLUMN + fields.len() {
        bail!(
            "the table has {} columns; call lindel_write instead",
            fields.len()
        );
    }
    let max_definitions: Vec<i16> = Schema::new(fields.clone())
        .leaves()?
        .iter()
        .map(Leaf::max_definition)
        .collect();
    let mut buffer = None;
    Ok(Plan::new(
        bind.factory.plain(TypeId::Boolean)?,
        move |chunk, output| {
            // The job lives as long as this plan does.
            let _ = &held;
            let taken = to_batch(chunk, &fields).and_then(|batch| match &*receiver {
                Receiver::Trial(trial) => trial.add(index, &batch),
                Receiver::Intake(delivery) => {
                    let buffer = match &mut buffer {
                        Some(buffer) => buffer,
                        none => none.insert(delivery.new_buffer(index)?),
                    };
                    delivery.add(
                        chunk.factory(),
                        &mut *buffer.lock()?,
                        batch,
                        &max_definitions,
                    )
                }
            });
            taken.map_err(|error| error.in_caller(NAME))?;
            output.values::<u8>().map(|slots| slots.fill(1))
        },
    ))
}

fn to_batch(chunk: &host::Batch, fields: &[Field]) -> Result<Batch> {
    let mut leaves = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let mut shredder = Shredder {
            factory: chunk.factory(),
            name: &field.name,
            leaves: &mut leaves,
        };
        shredder.add_column(chunk.nullable_arg(FIRST_COLUMN + index)?, field)?;
    }
    Ok(Batch {
        rows: chunk.len(),
        columns: leaves,
    })
}

impl Trial {
    fn add(&self, table: usize, batch: &Batch) -> Result<()> {
        let misfits = self.conformers[table].misfits(batch.rows, |leaf| &batch.columns[leaf]);
        self.misfits
            .lock()?
            .extend(misfits.iter().map(|misfit| misfit.column));
        Ok(())
    }
}

impl Delivery {
    /// There is an inlet for each table.
    pub fn new(intake: Intake, inlets: Vec<Inlet>) -> Self {
        Self {
            intake: Some(intake).into(),
            inlets,
            buffers: Mutex::default(),
        }
    }

    fn new_buffer(&self, table: usize) -> Result<Arc<Mutex<Buffer>>> {
        let mut buffers = self.buffers.lock()?;
        let buffer = Buffer {
            table,
            place: [buffers.len(), 0],
            rows: None,
        };
        Ok(buffers.push_mut(Arc::new(buffer.into())).clone())
    }

    fn add(
        &self,
        factory: Factory,
        buffer: &mut Buffer,
        batch: Batch,
        max_definitions: &[i16],
    ) -> Result<()> {
        match &mut buffer.rows {
            Some(rows) => rows.append(&batch, max_definitions),
            empty => *empty = Some(batch),
        }
        let is_full = buffer
            .rows
            .as_ref()
            .is_some_and(|rows| rows.rows >= BATCH_ROWS || rows.bytes() >= BATCH_BYTES);
        if is_full {
            self.flush(factory, buffer)
        } else {
            Ok(())
        }
    }

    fn flush(&self, factory: Factory, buffer: &mut Buffer) -> Result<()> {
        let (Some(intake), Some(mut batch)) = (
            &*self.intake.read()?,
            buffer.rows.take().filter(|batch| batch.rows > 0),
        ) else {
            return Ok(());
        };
        batch.shrink_to_fit();
        buffer.place[1] += 1;
        intake.add(&factory, &self.inlets[buffer.table], buffer.place, batch)
    }

    /// The intake, with the last rows of each thread. There is none the second time.
    pub fn finish(&self, factory: Factory) -> Result<Option<Intake>> {
        self.buffers
            .lock()?
            .iter()
            .try_for_each(|buffer| self.flush(factory, &mut *buffer.lock()?))?;
        Ok(self.intake.write()?.take())
    }
}
