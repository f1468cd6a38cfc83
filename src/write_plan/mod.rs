//! Plans a `lindel_write`: from its inputs and its target, the schema and the keys of the new files.
//!
//! Rows from files keep their schema. Where inputs differ in a column, it takes a type that holds all their values. The
//! rows of an append take the target's types instead, if a trial shows that this changes none of their values.

mod inputs;
mod target;

use std::collections::BTreeSet;
use std::sync::Arc;

use inputs::inputs_of_files;
pub use inputs::{Input, Partitioning, TableInput};
pub use target::{Mode, Target};

use crate::bail;
use crate::dataset::write_options::WriteOptions;
use crate::dataset::{ParquetFiles, Part, Source, SourceFile, hive, read_footers};
use crate::error::{Error, Result};
use crate::parquet_io::geo::{self, Covering, Geo};
use crate::parquet_io::schema::{Conformer, Rule};
use crate::parquet_io::{
    Calendar, FileSystem, Footer, FooterKeys, GroupReader, Schema, Unit, ValueType,
};
use crate::pruning::Axis;
use crate::rewrite::{Host, InputFile};

/// From 1900 on, Spark's two calendars agree in every time zone. In nanoseconds since 1970, and a day to spare.
const CALENDARS_AGREE_FROM: i128 = -2_208_902_400 * Unit::Seconds as i128;

/// The inputs of a write, and the file that they have to fit.
pub struct WritePlan {
    /// In the order of the source. An append to one file has that file first.
    pub inputs: Vec<Input>,
    pub partitioning: Partitioning,
    /// The newest file of the target of an append.
    pub model: Option<Arc<Footer>>,
    /// Whether some input is a file of the target.
    pub reads_target: bool,
}

impl WritePlan {
    /// A plan that has no input of the source yet, and the inputs for each of its parts: none unless that is Parquet.
    /// Without `partition_by`, a target keeps its partitions if it `follows_record`, or is read itself.
    pub fn of_files(
        files: &dyn FileSystem,
        source: &Source,
        target: &Target,
        partition_by: Option<Vec<String>>,
        follows_record: bool,
        threads: usize,
    ) -> Result<(Self, Vec<Vec<Input>>)> {
        let parts: Vec<&[SourceFile]> = source
            .parts
            .iter()
            .map(|part| part.parquet().map_or_default(|found| &found.files[..]))
            .collect();
        source
            .parts
            .iter()
            .filter_map(Part::parquet)
            .try_for_each(ParquetFiles::check_partitions)?;
        let paths: Vec<&str> = parts
            .iter()
            .copied()
            .flatten()
            .map(|file| &*file.path)
            .collect();
        let reads_target = target.indices_of(&paths).iter().any(Option::is_some);
        let partitioning = target.partitioning(partition_by, follows_record || reads_target)?;
        let mut plan = Self {
            inputs: Vec::new(),
            partitioning,
            model: None,
            reads_target,
        };
        if target.keeps_rows() && target.file_name.is_some() && !target.snapshot.files.is_empty() {
            // A file grows by being written again.
            let old = target.snapshot.footer(files, 0)?;
            plan.inputs.push(Input::File(
                InputFile::new(old.clone(), Vec::new()),
                Vec::new(),
            ));
            (plan.model, plan.reads_target) = (Some(old), true);
        } else if target.keeps_rows() {
            plan.model = target.snapshot.readable_footers(files).next();
        }
        let (mut footers, own_path) = (
            read_footers(files, &paths, threads)?.into_iter(),
            target.snapshot.folder.join("_"),
        );
        let own_pairs = hive::pairs(&own_path);
        let inputs_of = |part: &[SourceFile]| {
            inputs_of_files(
                part,
                footers.by_ref().take(part.len()).collect(),
                &mut plan.partitioning,
                |pair| own_pairs.contains(pair),
            )
        };
        let inputs = parts.into_iter().map(inputs_of).collect::<Result<_>>()?;
        Ok((plan, inputs))
    }

    /// The coordinate systems that tables know only by name.
    pub fn named_systems(&self) -> impl Iterator<Item = &str> {
        let tables = self
            .inputs
            .iter()
            .filter(|input| matches!(input, Input::Table(_)));
        tables
            .filter_map(Input::geo)
            .flat_map(|geo| geo.columns.values())
            .filter_map(geo::Column::crs_name)
    }

    /// Takes the PROJJSON of some of those, each after its name.
    pub fn define_systems(&mut self, systems: &[[String; 2]]) {
        for input in &mut self.inputs {
            let Input::Table(TableInput { geo: Some(geo), .. }) = input else {
                continue;
            };
            for column in geo.columns.values_mut() {
                if let Some([_, projjson]) = systems.iter().find(|[name, _]| {
                    column
                        .crs_name()
                        .is_some_and(|own| own.eq_ignore_ascii_case(name))
                }) {
                    column.set_crs(projjson);
                }
            }
        }
    }

    /// The [`Self::schema`] after a trial of the input files. `misfits` are those of the tables. A column is widened only
    /// if the files that stay in the target can be read as that type too.
    pub fn fitted_schema(
        &self,
        host: &dyn Host,
        target: &Target,
        mut misfits: BTreeSet<String>,
    ) -> Result<Schema> {
        let kept = self.schema(&BTreeSet::new())?;
        for file in self.files().filter(|_| self.model.is_some()) {
            misfits.extend(
                misfits_of_file(host, file, &kept)?
                    .into_iter()
                    .map(|(column, _)| column),
            );
        }
        if misfits.is_empty() {
            return Ok(kept);
        }
        let widened = self.schema(&misfits)?;
        let changed = Schema::new(
            widened
                .fields
                .iter()
                .filter(|field| misfits.contains(&field.name))
                .cloned()
                .collect(),
        );
        for footer in target
            .snapshot
            .readable_footers(host)
            .filter(|_| target.file_name.is_none())
        {
            let old = InputFile::new(footer, Vec::new());
            let is_stored = |(column, _): &(String, String)| old.schema.position(column).is_some();
            if let Some((_, misfit)) = misfits_of_file(host, &old, &changed)?
                .into_iter()
                .find(is_stored)
            {
                bail!(
                    "the new rows need a wider type, and in \"{}\", {misfit}; cast them in a view",
                    old.footer.path
                );
            }
        }
        Ok(widened)
    }

    /// The schema of the new files, if the model's types hold all columns but these.
    pub fn schema(&self, misfits: &BTreeSet<String>) -> Result<Schema> {
        let mut schemas = self
            .inputs
            .iter()
            .map(|input| (input.name(), input.stored_schema()));
        let mut united = match &self.model {
            Some(model) => model.schema.clone(),
            None => schemas.next().expect("there is an input").1.into_owned(),
        };
        // Columns that the model lacks have no type to keep.
        let is_kept = |name: &str| {
            self.model
                .as_ref()
                .is_some_and(|model| model.schema.position(name).is_some())
                && !misfits.contains(name)
        };
        for (name, schema) in schemas {
            let united = united.unite(&schema, |column| {
                if is_kept(column) {
                    Rule::Keep
                } else {
                    Rule::Widen
                }
            });
            united.map_err(|error| {
                Error::new(format_args!(
                    "{name} does not go with the other rows: {error}; cast it to one type in a view"
                ))
            })?;
        }
        if united.fields.is_empty() {
            bail!("partition_by names every column; leave at least one for the files");
        }
        Ok(united)
    }

    /// What holds of the geometries of all rows.
    pub fn geo(&self) -> Result<Option<Geo>> {
        let mut united = self.model.as_ref().and_then(|model| model.geo.clone());
        for input in &self.inputs {
            if united.is_some() || input.geo().is_some() {
                let united = united
                    .get_or_insert_default()
                    .unite(input.geo(), input.schema());
                united.map_err(|error| {
                    Error::new(format_args!(
                        "{error}; convert them to one, or keep them apart"
                    ))
                })?;
            }
        }
        Ok(united)
    }

    /// The input files.
    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.inputs.iter().filter_map(|input| match input {
            Input::File(file, _) => Some(file),
            Input::Table(_) => None,
        })
    }

    /// The keys of the new files. It adds a column of boxes to the schema where one is due: for rows from a table, and
    /// for files that are clustered by their geometry. An append has one if its target has.
    pub fn keys(
        &self,
        host: &dyn Host,
        schema: &mut Schema,
        mut geo: Option<Geo>,
        axes: &[Axis],
        options: &WriteOptions,
    ) -> Result<FooterKeys> {
        if let Some(geo) = &mut geo {
            geo.keep_columns_of(schema);
            let is_clustered = axes.iter().any(|axis| axis.path == [&*geo.primary_column]);
            let is_new_column = self.model.as_ref().is_none_or(|model| model.geo.is_none());
            if is_new_column && (is_clustered || self.files().next().is_none()) {
                Covering::declare(geo, schema);
            }
            geo.annotate_named_crs(schema);
        }
        let footers: Vec<&Footer> = self.files().map(|file| &*file.footer).collect();
        let mut carried = FooterKeys::carried_from(footers.iter().copied(), schema);
        if footers.len() > 1 {
            FooterKeys::keep_common(&mut carried, &footers);
        }
        self.settle_calendar(host, &mut carried)?;
        carried.extend(options.keys.clone());
        Ok(FooterKeys {
            carried,
            geo: geo.filter(|geo| !geo.columns.is_empty()),
            ..FooterKeys::default()
        })
    }

    /// Rows of Spark's old calendar go with others only if they have no date on which the two differ.
    fn settle_calendar(&self, host: &dyn Host, keys: &mut crate::parquet_io::Keys) -> Result<()> {
        let calendar = |input: &Input| match input {
            Input::File(file, _) => Calendar::of(&file.footer),
            Input::Table(_) => Calendar::default(),
        };
        if self
            .inputs
            .iter()
            .all(|input| calendar(input) == calendar(&self.inputs[0]))
        {
            return Ok(());
        }
        for file in self
            .files()
            .filter(|file| !Calendar::of(&file.footer).is_gregorian())
        {
            if has_early_dates(host, &file.footer)? {
                bail!(
                    "Spark wrote \"{}\" with dates before 1900 in its old calendar, and the other rows are not in that; keep them apart",
                    file.footer.path
                );
            }
        }
        FooterKeys::drop_calendar(keys);
        Ok(())
    }
}

/// Tries a file's rows on a schema, and returns what does not fit of each column. It reads only the leaves in doubt.
fn misfits_of_file(
    host: &dyn Host,
    file: &InputFile,
    schema: &Schema,
) -> Result<Vec<(String, String)>> {
    let conformer = Conformer::new(&file.schema, schema);
    let (doubtful, stored_leaves) = (conformer.doubtful_leaves(), file.footer.schema.leaf_count());
    let read: Vec<usize> = doubtful
        .iter()
        .copied()
        .filter(|&leaf| leaf < stored_leaves)
        .collect();
    let mut found = std::collections::BTreeMap::new();
    for group in (0..file.footer.group_rows().len()).filter(|_| !doubtful.is_empty()) {
        let mut reader = GroupReader::new(host, &file.footer, group, &read)?;
        while let Some(mut batch) = reader.next_batch()? {
            host.advance(0)?;
            file.add_constants(&mut batch);
            let column = |leaf: usize| {
                &batch.columns[read
                    .binary_search(&leaf)
                    .unwrap_or_else(|_| read.len() + leaf - stored_leaves)]
            };
            for misfit in conformer.misfits(batch.rows, column) {
                found
                    .entry(schema.fields[misfit.column].name.clone())
                    .or_insert_with(|| misfit.to_string());
            }
        }
    }
    Ok(found.into_iter().collect())
}

fn has_early_dates(host: &dyn Host, footer: &Footer) -> Result<bool> {
    let leaves = footer.schema.leaves()?;
    let is_date = |&leaf: &usize| {
        matches!(
            leaves[leaf].value_type,
            ValueType::Date | ValueType::Timestamp { .. } | ValueType::Int96
        )
    };
    let dates: Vec<usize> = (0..leaves.len()).filter(is_date).collect();
    for group in 0..footer.group_rows().len() {
        let mut reader = GroupReader::new(host, footer, group, &dates)?;
        while let Some(batch) = reader.next_batch()? {
            host.advance(0)?;
            for (column, leaf) in batch
                .columns
                .iter()
                .zip(dates.iter().map(|&leaf| &leaves[leaf]))
            {
                let values = column.present_values(leaf.max_definition());
                let nanos = |index| {
                    Some(
                        leaf.value_type.integer(values.get(index), &values)?
                            * leaf.value_type.step_nanos()?,
                    )
                };
                if (0..values.len())
                    .filter_map(nanos)
                    .any(|nanos| nanos < CALENDARS_AGREE_FROM)
                {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}
