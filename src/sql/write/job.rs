//! The job of a `lindel_write`: what it asks DuckDB of its source, and how it then writes and commits.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::decode;
use super::receiver::{Delivery, Receiver, Trial};
use super::table::Table;
use crate::bail;
use crate::dataset::write_options::WriteOptions;
use crate::dataset::{Part, RunId, Source, Staging};
use crate::host::{Factory, Lease, Result, Type, Value};
use crate::parquet_io::schema::Conformer;
use crate::parquet_io::{Schema, ValueType};
use crate::rewrite::{Intake, Sizes, Task};
use crate::sql::filters::threads;
use crate::sql::jobs::{
    Commit, Job, NO_QUESTION, Outcome, ResolvedAxes, memory_for_rows, on_all_threads, row_type,
};
use crate::sql::layout::request::Request;
use crate::sql::layout::source::part_sql;
use crate::sql::names::quote_literal;
use crate::write_plan::{Input, Mode, Target, WritePlan};

/// What a job may ask, in this order.
#[derive(Clone, Copy, PartialEq)]
enum Question {
    /// Which bare names are those of tables, and not of folders?
    Tables,
    /// What columns have the parts that DuckDB reads?
    Columns,
    /// How are the coordinate systems defined that their geometries name?
    Systems,
    /// Do their values fit the target's types?
    Trial,
    /// What are their rows?
    Rows,
}

pub struct WriteJob {
    number: u64,
    questions: VecDeque<Question>,
    source: Source,
    target: Target,
    run: RunId,
    request: Request,
    options: WriteOptions,
    partition_by: Option<Vec<String>>,
    /// Whether the target says how to cluster, and so how to partition too.
    follows_record: bool,
    /// These two are known once the columns are.
    plan: Option<WritePlan>,
    tables: Vec<Table>,
    /// The target's columns whose types do not hold all new values, and the rows of each table that showed this.
    misfits: BTreeSet<String>,
    tried_rows: Vec<u64>,
    /// Where the rows go that answer the question at hand.
    receiver: Option<Arc<Receiver>>,
    /// With the rows of all tables, and their number.
    intake: Option<(Intake, u64)>,
}

impl WriteJob {
    /// A job that has asked nothing yet.
    pub fn new(
        source: Source,
        target: Target,
        request: Request,
        options: WriteOptions,
        partition_by: Option<Vec<String>>,
        follows_record: bool,
    ) -> Self {
        let has_part = |is_wanted: fn(&Part) -> bool| source.parts.iter().any(is_wanted);
        let has_tables = has_part(|part| !matches!(part, Part::Parquet(_)));
        let questions = [
            (
                Question::Tables,
                has_part(|part| matches!(part, Part::TableOrFolder(..))),
            ),
            (Question::Columns, has_tables),
            (Question::Systems, has_tables),
            (Question::Trial, has_tables && target.keeps_rows()),
            (Question::Rows, true),
        ];
        Self {
            number: 0,
            questions: questions
                .into_iter()
                .filter_map(|(question, is_asked)| is_asked.then_some(question))
                .collect(),
            run: target.snapshot.next_run(),
            source,
            target,
            request,
            options,
            partition_by,
            follows_record,
            plan: None,
            tables: Vec::new(),
            misfits: BTreeSet::new(),
            tried_rows: Vec::new(),
            receiver: None,
            intake: None,
        }
    }

    /// With the number that its queries call it by.
    pub fn numbered(self, number: u64) -> Self {
        Self { number, ..self }
    }

    /// How many questions it will ask.
    pub fn questions(&self) -> usize {
        self.questions.len()
    }

    /// A table, and where its rows are to go now.
    pub fn receiver_of(&self, table: usize) -> Option<(Arc<Receiver>, Table)> {
        Some((self.receiver.clone()?, self.tables.get(table)?.clone()))
    }

    fn plan(&self) -> &WritePlan {
        self.plan.as_ref().expect("the columns are asked for first")
    }

    /// The parts that DuckDB reads.
    fn relations(&self) -> impl Iterator<Item = (&String, &Part)> {
        self.source
            .names
            .iter()
            .zip(&self.source.parts)
            .filter(|(_, part)| !matches!(part, Part::Parquet(_)))
    }

    fn ask_tables(&self) -> String {
        let is_table = |(name, _): (&String, &Part)| {
            format!(
                "EXISTS (FROM information_schema.tables WHERE lower({}) IN (lower(table_name), lower(table_schema || '.' || table_name)) \
                 AND in_search_path(table_catalog, table_schema))::INTEGER",
                quote_literal(name)
            )
        };
        format!(
            "SELECT [{}]",
            Vec::from_iter(self.relations().map(is_table)).join(", ")
        )
    }

    fn hear_tables(&mut self, are_tables: Vec<u8>) {
        let relations = self
            .source
            .parts
            .iter_mut()
            .filter(|part| !matches!(part, Part::Parquet(_)));
        for (part, is_table) in relations.zip(are_tables) {
            if let Part::TableOrFolder(steps, files) = part.clone() {
                *part = if is_table == 1 {
                    Part::Table(steps)
                } else {
                    Part::Parquet(files)
                };
            }
        }
    }

    /// The answer is a tuple of NULLs, whose types are structs of the columns.
    fn ask_columns(&self, factory: Factory) -> Result<String> {
        let null_row = |(_, part)| {
            Ok(format!(
                "(SELECT struct_pack(*COLUMNS(*)) FROM {} LIMIT 0)",
                part_sql(factory, part)?
            ))
        };
        let rows: Vec<String> = self.relations().map(null_row).collect::<Result<_>>()?;
        Ok(if rows.is_empty() {
            NO_QUESTION.into()
        } else {
            format!("SELECT row({})", rows.join(", "))
        })
    }

    /// `rows` has a struct of the columns of each of the [`Self::relations`].
    fn gather_inputs(&mut self, factory: Factory, rows: Vec<Type>) -> Result<()> {
        let (mut plan, mut parts) = WritePlan::of_files(
            &factory,
            &self.source,
            &self.target,
            self.partition_by.take(),
            self.follows_record,
            threads(factory)?,
        )?;
        let is_text = |schema: &Schema, name: &str| {
            schema
                .position(name)
                .is_some_and(|index| schema.fields[index].value_type() == Some(ValueType::Text))
        };
        let mut texts = BTreeSet::new();
        for (name, sql_type) in rows
            .iter()
            .map(Type::fields)
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            let mut schemas = parts
                .iter()
                .flatten()
                .map(Input::schema)
                .chain(plan.model.iter().map(|model| &model.schema));
            if sql_type.to_string() == "VARCHAR" || schemas.any(|schema| is_text(schema, &name)) {
                texts.insert(name.to_lowercase());
            }
        }
        let mut rows = rows.into_iter();
        for ((name, part), inputs) in self
            .source
            .names
            .iter()
            .zip(&self.source.parts)
            .zip(&mut parts)
        {
            if let Some(row) = inputs.is_empty().then(|| rows.next()).flatten() {
                let is_text_elsewhere = |name: &str| texts.contains(&name.to_lowercase());
                let (table, input) = Table::new(
                    plan.inputs.len(),
                    name,
                    part_sql(factory, part)?,
                    &row,
                    &mut plan.partitioning,
                    is_text_elsewhere,
                )?;
                self.tables.push(table);
                inputs.push(Input::Table(input));
            }
            plan.inputs.append(inputs);
        }
        plan.inputs
            .iter_mut()
            .for_each(|input| self.options.relabel(input.schema_mut()));
        self.plan = Some(plan);
        Ok(())
    }

    fn ask_systems(&self) -> String {
        let names: Vec<String> = self
            .plan()
            .named_systems()
            .map(|name| format!("lower({})", quote_literal(name)))
            .collect();
        if names.is_empty() {
            return NO_QUESTION.into();
        }
        format!(
            "SELECT list([crs_name, projjson]) FROM duckdb_coordinate_systems() WHERE lower(crs_name) IN ({}) AND projjson <> ''",
            names.join(", ")
        )
    }

    fn ask_trial(&mut self) -> Result<String> {
        let plan = self.plan();
        let schema = plan.schema(&self.misfits)?;
        let conformers: Vec<Conformer> = self
            .tables
            .iter()
            .map(|table| Conformer::new(plan.inputs[table.input].schema(), &schema))
            .collect();
        if plan.model.is_none()
            || conformers
                .iter()
                .all(|conformer| conformer.doubtful_leaves().is_empty())
        {
            return Ok(NO_QUESTION.into());
        }
        Ok(self.deliver_to(Receiver::Trial(Trial {
            conformers,
            misfits: Default::default(),
        })))
    }

    /// The question whose answer is the number of rows of each table.
    fn deliver_to(&mut self, receiver: Receiver) -> String {
        self.receiver = Some(receiver.into());
        let counts = self
            .tables
            .iter()
            .enumerate()
            .map(|(index, table)| table.delivery(self.number, index));
        format!("SELECT [{}]::BIGINT[]", Vec::from_iter(counts).join(", "))
    }

    fn ask_rows(&mut self, factory: Factory) -> Result<String> {
        if self.plan.is_none() {
            self.gather_inputs(factory, Vec::new())?;
        }
        let intake = Intake::new(self.task(factory)?, memory_for_rows(factory)?)?;
        let inlet = |(index, table): (usize, &Table)| match &self.plan().inputs[table.input] {
            input @ Input::Table(own) => intake.inlet(
                index,
                &input.name(),
                &own.schema,
                own.geo.as_ref(),
                own.partition.clone(),
            ),
            Input::File(..) => unreachable!("the input is that of a table"),
        };
        let inlets = self.tables.iter().enumerate().map(inlet).collect();
        Ok(self.deliver_to(Receiver::Intake(Delivery::new(intake, inlets).into())))
    }

    /// Settles the schema, the axes and the keys of the new files.
    fn task(&self, factory: Factory) -> Result<Task> {
        let (plan, target) = (self.plan(), &self.target);
        let mut schema = plan.fitted_schema(&factory, target, self.misfits.clone())?;
        self.options.shape(&mut schema)?;
        let (partition_keys, key_fields) = plan.partitioning.keys(&schema)?;
        let key_fields = [key_fields, target.own_key_fields()].concat();
        let axes = ResolvedAxes::new(
            factory,
            &self.request,
            row_type(factory, &schema, &key_fields)?,
        )?;
        let options = self.options.for_axes(&axes.workload.axes);
        let keys = plan.keys(
            &factory,
            &mut schema,
            plan.geo()?,
            &axes.workload.axes,
            &options,
        )?;
        let axis_sources = axes.sources(&schema)?;
        Ok(Task {
            files: plan.files().cloned().collect(),
            schema,
            examples: axes.examples_on(&axis_sources),
            workload: axes.workload,
            axis_sources,
            axis_types: axes.types,
            sizes: Sizes {
                file_bytes: target.file_name.is_none().then(|| options.file_bytes()),
                group_rows: options.group_rows(),
                page_rows: options.page_rows(),
            },
            encoding: options.encoding,
            keeps_empty_file: target.file_name.is_some()
                || (target.mode != Mode::Append && partition_keys.is_empty()),
            partition_keys,
            keys,
            own_keys: Default::default(),
            settings: options.settings,
            run: self.run.to_string(),
            is_checked: plan.reads_target && (target.file_name.is_some() || target.overwrites()),
        })
    }

    fn hear_counts(&mut self, factory: Factory, counts: Vec<u64>) -> Result<()> {
        match self.receiver.take().as_deref() {
            None => {}
            Some(Receiver::Trial(trial)) => {
                let schema = self.plan().schema(&self.misfits)?;
                self.misfits.extend(
                    trial
                        .misfits
                        .lock()?
                        .iter()
                        .map(|&column| schema.fields[column].name.clone()),
                );
                self.tried_rows = counts;
            }
            Some(Receiver::Intake(delivery)) => {
                if self
                    .tried_rows
                    .iter()
                    .zip(&counts)
                    .any(|(&tried, &taken)| tried > 0 && taken == 0)
                {
                    bail!(
                        "the source gave its rows only once, as a stream does, and its types differ from the target's; copy it to a table"
                    );
                }
                self.intake = delivery
                    .finish(factory)?
                    .map(|intake| (intake, counts.iter().sum()));
            }
        }
        Ok(())
    }
}

impl Job for WriteJob {
    fn ask(&mut self, factory: Factory) -> Result<String> {
        match self.questions.front() {
            Some(Question::Tables) => Ok(self.ask_tables()),
            Some(Question::Columns) => self.ask_columns(factory),
            Some(Question::Systems) => Ok(self.ask_systems()),
            Some(Question::Trial) => self.ask_trial(),
            Some(Question::Rows) => self.ask_rows(factory),
            None => Ok(NO_QUESTION.into()),
        }
    }

    fn hear(&mut self, factory: Factory, answer: &Value, answer_type: &Type) -> Result<()> {
        match self.questions.pop_front() {
            Some(Question::Tables) => self.hear_tables(decode(answer, answer_type)?),
            Some(Question::Columns) => self.gather_inputs(factory, answer_type.inner_types()?)?,
            Some(Question::Systems) => {
                let systems: Option<Vec<[String; 2]>> = decode(answer, answer_type)?;
                self.plan
                    .iter_mut()
                    .for_each(|plan| plan.define_systems(systems.as_deref().unwrap_or_default()));
            }
            Some(Question::Trial | Question::Rows) => self.hear_counts(
                factory,
                decode::<Option<_>>(answer, answer_type)?.unwrap_or_default(),
            )?,
            None => {}
        }
        Ok(())
    }

    fn holds_rows(&self) -> bool {
        self.intake.is_some()
    }

    fn execute(self: Box<Self>, lease: &Lease) -> Result<Commit> {
        let Self {
            target,
            run,
            intake: Some((intake, table_rows)),
            ..
        } = *self
        else {
            bail!("it has no rows yet; run the pragma again")
        };
        lease.expect(intake.expected_work(table_rows));
        let staging = Staging::create(lease, target.snapshot.folder.clone(), run)?;
        let prefix = staging.path("new-").to_string_lossy().into_owned();
        let files = on_all_threads(lease, || intake.execute(lease, &prefix))?
            .map_err(|mut unreadable| unreadable.swap_remove(0).1)?;
        let (goal, changes) = target.changes(&files)?;
        staging.secure(&goal, &changes)?;
        let mut outcome = Outcome::default()
            .with("files", files.len())
            .with(
                "rows",
                files.iter().map(|file| file.written.rows).sum::<u64>(),
            )
            .with(
                "bytes",
                files.iter().map(|file| file.written.bytes).sum::<u64>(),
            );
        if target.overwrites() {
            let (files, rows) = target.count_replaced(lease, &changes);
            outcome = outcome
                .with("files_removed", files)
                .with("rows_removed", rows);
        }
        Ok(Box::new(move |factory| {
            staging.commit(&factory, &goal, &changes).map(|_| outcome)
        }))
    }
}
