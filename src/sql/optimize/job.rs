//! `__lindel_choose`: turns a schedule into a job, with the queries that read its rows and check what was written.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::internal;
use super::pragma::NAME;
use super::schedule::{Schedule, folder_of};
use super::task::{Task, text_list};
use crate::bail;
use crate::footer::Keys;
use crate::footer::geo::Geo;
use crate::host::{Batch, Output, Plan, Registry, Result, TypeId};
use crate::sql::names::{quote_identifier, quote_literal};
use crate::sql::statistics::Dataset;
use crate::sql::write::{
    Job, Merge, Part, ROW, Statements, Ticket, carried_keys, check_decimals, combined_geo,
    only_match, read_footer,
};
use crate::upkeep::{DataFile, Error, Goal, arrow_schema};

const FIELDS: [&str; 4] = ["job", "source", "differing", "share"];

pub fn register(registry: &Registry) -> Result<()> {
    let signature =
        internal("__lindel_choose", "the job of a run").required("task", TypeId::Varchar);
    registry.scalar(signature.required("footers", TypeId::Blob), |bind| {
        let result = bind
            .factory
            .record(&FIELDS.map(|name| (name, TypeId::Varchar)))?;
        Ok(Plan::new(result, |batch, output| {
            choose(batch, output).map_err(|error| error.in_caller(NAME))
        }))
    })
}

fn choose(batch: &Batch, output: Output) -> Result<()> {
    let (given, footers, mut fields) = (batch.arg(0)?, batch.arg(1)?, output.fields::<4>()?);
    for row in batch.live_rows() {
        let (mut task, ticket, listed): (Task, Ticket, Vec<DataFile>) =
            serde_json::from_slice(given.bytes(row).unwrap_or_default())?;
        let dataset = Dataset::new(batch.factory(), footers.bytes(row).unwrap_or_default(), &[])?;
        let schedule = Schedule::new(&mut task, &dataset)?;
        let (job, differing) = Chosen::new(&ticket, &dataset, &schedule).into_job(task, listed)?;
        let texts = [
            serde_json::to_string(&job)?,
            format!("FROM {}", job.source),
            differing,
            schedule.share.to_string(),
        ];
        fields
            .iter_mut()
            .zip(texts)
            .try_for_each(|(field, text)| field.set_bytes(row, text.as_bytes()))?;
    }
    Ok(())
}

/// The files that a run reads.
struct Chosen<'a> {
    ticket: &'a Ticket,
    dataset: &'a Dataset<'a>,
    schedule: &'a Schedule,
    /// Each with the index of its merge.
    files: Vec<(usize, usize)>,
    /// The files that have each list of columns and types.
    schemas: IndexMap<Vec<(&'a str, &'a str)>, Vec<usize>>,
}

/// What the footers of the chosen files hand on.
#[derive(Default)]
struct Inherited {
    merges: Vec<Merge>,
    geo: Option<Geo>,
    /// The files with timestamps in the old form.
    int96: Vec<usize>,
}

impl<'a> Chosen<'a> {
    fn new(ticket: &'a Ticket, dataset: &'a Dataset<'a>, schedule: &'a Schedule) -> Self {
        let merges = schedule.merges.iter().enumerate();
        let files: Vec<_> = merges
            .flat_map(|(index, merge)| merge.files.iter().map(move |&file| (file, index)))
            .collect();
        let mut schemas = IndexMap::<_, Vec<_>>::new();
        files.iter().for_each(|&(file, _)| {
            schemas
                .entry(dataset.files[file].schema.columns())
                .or_default()
                .push(file)
        });
        Self {
            ticket,
            dataset,
            schedule,
            files,
            schemas,
        }
    }

    /// Also gives a query for the merges whose new files do not hold the rows of the old ones.
    fn into_job(self, task: Task, listed: Vec<DataFile>) -> Result<(Job, String)> {
        self.check_columns()?;
        let Inherited { merges, geo, int96 } = self.inherit(listed)?;
        let mut parts: Vec<Part> = self
            .schemas
            .values()
            .filter(|_| self.schemas.len() > 1)
            .map(|files| self.part(files))
            .collect();
        if !int96.is_empty() {
            parts.push(Part::of_int96(&Vec::from_iter(
                int96.iter().map(|&file| self.dataset.files[file].name),
            )));
        }
        let (source, implied) = self.source()?;
        let differing = self.differing_query(&source, &implied);
        let job = Job {
            ticket: self.ticket.clone(),
            source,
            implied,
            parts,
            kept_parts: Vec::new(),
            request: task.request,
            settings: task.settings,
            group_rows: task.group_rows,
            groups_per_file: Statements::MEASURED_GROUPS.into(),
            partition_by: vec![self.ticket.column("merge")],
            folder_names: Vec::new(),
            goal: Goal::Batches,
            merges: Some(merges),
            keys: Vec::new(),
            geo,
        };
        Ok((job, differing))
    }

    /// All new files of a run get the columns of all old ones, which suits one table and no more.
    fn check_columns(&self) -> Result<()> {
        let name = |file: usize| self.dataset.files[file].name;
        for (columns, files) in &self.schemas {
            let mut seen = BTreeSet::new();
            if let Some((twice, _)) = columns
                .iter()
                .find(|(name, _)| name.is_empty() || !seen.insert(name.to_ascii_lowercase()))
            {
                bail!(
                    "DuckDB would rename the column \"{twice}\" of \"{}\"; give each a name of its own",
                    name(files[0])
                );
            }
        }
        // Two folders belong to one table if only the values of their partition keys differ.
        let table_of = |file: usize| {
            let steps = folder_of(name(file)).split(std::path::is_separator);
            steps
                .map(|step| step.split_inclusive('=').next())
                .collect::<Vec<_>>()
        };
        let mut columns_of_tables = IndexMap::<_, (usize, BTreeSet<_>)>::new();
        for (columns, files) in &self.schemas {
            for &file in files {
                let (_, known) = columns_of_tables
                    .entry(table_of(file))
                    .or_insert((file, BTreeSet::new()));
                known.extend(columns.iter().map(|(name, _)| name.to_lowercase()));
            }
        }
        let mut tables = columns_of_tables.values();
        if let Some((first, columns)) = tables.next()
            && let Some((other, _)) = tables.find(|(_, others)| others != columns)
        {
            let [first, other] = [first, other].map(|&file| folder_of(name(file)));
            bail!(
                "\"{first}\" and \"{other}\" have other columns, and are no partitions of one table; name each by itself"
            );
        }
        Ok(())
    }

    fn inherit(&self, listed: Vec<DataFile>) -> Result<Inherited> {
        let in_folder = |file: DataFile| (self.ticket.folder.path().join(&file.path), file);
        let listed: HashMap<PathBuf, DataFile> = listed.into_iter().map(in_folder).collect();
        let mut inherited = Inherited::default();
        for merge in &self.schedule.merges {
            let as_listed = |&file: &usize| {
                let path = Path::new(self.dataset.files[file].name);
                Ok((
                    file,
                    path,
                    listed
                        .get(path)
                        .ok_or_else(|| Error::Changed(path.into()))?,
                ))
            };
            let mut oldest_first = merge
                .files
                .iter()
                .map(as_listed)
                .collect::<Result<Vec<_>>>()?;
            oldest_first.sort_by_key(|(.., listed)| listed.stamp.modified);
            let mut keys = Keys::new();
            for &(file, path, _) in &oldest_first {
                let footer = read_footer(self.dataset.factory, path)?;
                check_decimals(path, &footer)?;
                inherited.int96.extend(footer.has_int96().then_some(file));
                inherited.geo = combined_geo(
                    inherited
                        .geo
                        .take()
                        .into_iter()
                        .chain(Geo::of_footer(&footer)),
                )?;
                keys.extend(carried_keys([&footer], self.schemas.len() == 1));
            }
            keys.retain(|key, value| {
                key != arrow_schema::KEY || arrow_schema::is_free_of_dictionaries(value)
            });
            inherited.merges.push(Merge {
                replaces: oldest_first
                    .into_iter()
                    .map(|(.., listed)| listed.clone())
                    .collect(),
                keys: keys.into_iter().collect(),
                settled: merge.settled,
                gain: merge.gain,
            });
        }
        Ok(inherited)
    }

    /// A scan of the columns that are stored in these files.
    fn scan(&self, files: impl Iterator<Item = usize>, options: &str) -> String {
        let patterns =
            text_list(files.map(|file| only_match(Path::new(self.dataset.files[file].name))));
        // Whatever the session's setting, a BLOB has to be written back as one.
        let fixed = "hive_partitioning := false, union_by_name := true, binary_as_string := false";
        format!("read_parquet({patterns}, {fixed}{options})")
    }

    fn part(&self, files: &[usize]) -> Part {
        let name = format!("\"{}\"", self.dataset.files[files[0]].name);
        Part::new(name, self.scan(files.iter().copied(), ""))
    }

    /// The rows of all merges, each with the index of its own, and the columns that are there only to be clustered by:
    /// partition keys, and those that these files lack.
    fn source(&self) -> Result<(String, Vec<String>)> {
        let (file, merge) = (self.ticket.column("file"), self.ticket.column("merge"));
        let (wish, partitions) = (&self.schedule.wish, &self.dataset.partitions);
        if self.files.is_empty() {
            let nulls = wish
                .row
                .fields()?
                .into_iter()
                .filter(|(name, _)| wish.asked.iter().any(|axis| axis.path[0] == *name));
            let nulls: String = nulls
                .map(|(name, logical_type)| {
                    format!("NULL::{logical_type} AS {}, ", quote_identifier(&name))
                })
                .collect();
            return Ok((format!("(SELECT {nulls}0 AS {merge} LIMIT 0)"), Vec::new()));
        }
        let for_each_file = |name: &str, list: String| format!("unnest({list}) AS {name}");
        let mut columns = vec![
            for_each_file(
                &file,
                text_list(
                    self.files
                        .iter()
                        .map(|&(file, _)| self.dataset.files[file].name),
                ),
            ),
            for_each_file(
                &merge,
                text_list(self.files.iter().map(|(_, merge)| merge.to_string())) + "::INTEGER[]",
            ),
        ];
        let mut implied = Vec::new();
        for (name, logical_type) in wish.row.fields()? {
            let is_named = |other: &str| other.eq_ignore_ascii_case(&name);
            let is_stored = self
                .schemas
                .keys()
                .flatten()
                .any(|(stored, _)| is_named(stored));
            if is_stored || !wish.asked.iter().any(|axis| is_named(&axis.path[0])) {
                continue;
            }
            let value = match partitions.keys.iter().position(|key| is_named(key)) {
                Some(key) => {
                    let value = |&(file, _): &(usize, usize)| {
                        partitions.values[partitions.of_file[file]][key].as_deref()
                    };
                    format!(
                        "nullif(unnest({}), '')",
                        text_list(
                            self.files
                                .iter()
                                .map(|file| value(file).unwrap_or_default())
                        )
                    )
                }
                None => "NULL".into(),
            };
            columns.push(format!(
                "TRY_CAST({value} AS {logical_type}) AS {}",
                quote_identifier(&name)
            ));
            implied.push(name);
        }
        let rows = self.scan(
            self.files.iter().map(|&(file, _)| file),
            &format!(", filename := '{file}'"),
        );
        Ok((
            format!(
                "(SELECT * EXCLUDE ({file}) FROM {rows} JOIN (SELECT {}) USING ({file}))",
                columns.join(", ")
            ),
            implied,
        ))
    }

    /// The counts are also held against the old footers, so that a row which no scan saw cannot go unnoticed.
    fn differing_query(&self, source: &str, implied: &[String]) -> String {
        let merges = &self.schedule.merges;
        if merges.is_empty() {
            return "SELECT 0 AS merge LIMIT 0".into();
        }
        let (file, merge) = (self.ticket.column("file"), self.ticket.column("merge"));
        let staged = quote_literal(&(only_match(&self.ticket.staged("new-")) + "*"));
        format!(
            include_str!("differing.sql"),
            count = merges.len(),
            rows = text_list(merges.iter().map(|merge| merge.rows.to_string())),
            row = ROW,
            added = implied.iter().fold(merge.clone(), |list, name| format!(
                "{list}, {}",
                quote_identifier(name)
            )),
            staged = format_args!(
                "read_parquet({staged}, hive_partitioning := false, filename := '{file}')"
            ),
            merge = merge,
            file = file,
            source = source,
        )
    }
}
