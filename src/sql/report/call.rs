//! The path that every report takes: a query that says what it is on, a scalar function that gives a list of rows, unnest.

use super::origin::{Origin, plan_query};
use crate::bail;
use crate::host::{Batch, Bind, Column, Error, Output, Plan, Registry, Result, Signature, TypeId};
use crate::sql::names::quote_identifier;
use crate::sql::statistics::{Dataset, Partitions, ScanSettings};

/// Every report takes these last. They are the options of `read_parquet` that matter to it.
const READER_OPTIONS: [&str; 2] = ["hive_partitioning", "union_by_name"];
/// The scalar function's arguments before the report's own: a table's digest and the origin.
const SHARED_ARGUMENTS: usize = 2;
/// The name of the only column that a bare name in an argument could refer to; see call.sql.
const BARE_NAME_CURE: &str = "lindel: put names and filters in quotes, as in ['x', 'y'] or 'x > 5', and name an argument with :=";

/// The names and types of a result's columns.
pub type Columns = &'static [(&'static str, TypeId)];

/// A table function.
pub struct Report {
    pub name: &'static str,
    pub description: &'static str,
    pub example: &'static str,
    /// Those after `path`. Each is NULL unless given, so that the report can say what is missing.
    pub parameters: &'static [&'static str],
    /// Says how to call it, to someone who passed too many arguments.
    pub usage: &'static str,
    /// The result, given the types of the parameters.
    pub columns: fn(&[TypeId]) -> Columns,
    pub run: fn(&Call, Rows) -> Result<()>,
}

/// One call of a report.
pub struct Call<'a> {
    pub dataset: Dataset<'a>,
    pub origin: Origin,
    /// One for each of the report's parameters.
    pub arguments: &'a [Column<'a>],
    /// The row of the arguments that belongs to this call.
    pub row: usize,
}

/// One value of a result: a VARCHAR, a BIGINT or a DOUBLE.
pub enum Cell<'a> {
    Text(Option<&'a str>),
    Count(Option<u64>),
    Share(f64),
}

/// Where the result of one call goes.
pub struct Rows<'a, 'b> {
    lists: &'b mut Output<'a>,
    row: usize,
}

impl Cell<'_> {
    /// A count that is never NULL.
    pub fn count(count: usize) -> Self {
        Self::Count(Some(count as u64))
    }
}

impl Rows<'_, '_> {
    /// Writes `len` rows, which `cells` gives by their number.
    pub fn write<'c, const N: usize>(
        self,
        len: usize,
        cells: impl Fn(usize) -> [Cell<'c>; N],
    ) -> Result<()> {
        let mut outputs = self.lists.list(self.row, len)?.fields::<N>()?;
        let mut words = [const { Vec::new() }; N];
        for row in 0..len {
            for ((cell, output), words) in cells(row).into_iter().zip(&mut outputs).zip(&mut words)
            {
                if let Cell::Text(None) | Cell::Count(None) = cell {
                    output.set_null(row)?;
                }
                match cell {
                    Cell::Text(text) => {
                        text.map_or(Ok(()), |text| output.set_bytes(row, text.as_bytes()))?
                    }
                    Cell::Count(count) => words.push(count.unwrap_or(0)),
                    Cell::Share(share) => words.push(share.to_bits()),
                }
            }
        }
        for (output, words) in outputs
            .into_iter()
            .zip(words)
            .filter(|(_, words)| !words.is_empty())
        {
            output.values()?.copy_from_slice(&words);
        }
        Ok(())
    }
}

fn internal(name: &str, user: &str) -> Signature {
    Signature::new(
        name,
        format!("Internal to {user}."),
        "FROM lindel_score('cities.parquet', ['lon', 'lat'])",
    )
}

/// Registers what all reports share.
pub fn register_query(registry: &Registry) -> Result<()> {
    let query = internal("__lindel_statistics", "the reports").untyped(&["caller", "path"]);
    registry.scalar(query.returns(TypeId::Varchar), plan_query)
}

impl Report {
    /// Registers the table macro, and the scalar function behind it.
    pub fn register(&'static self, registry: &Registry) -> Result<()> {
        let name = self.name;
        let parameters = [self.parameters, &READER_OPTIONS].concat();
        let scalar = internal(&format!("__{name}"), name).required("digest", TypeId::Blob);
        let scalar = scalar
            .required("origin", TypeId::Varchar)
            .untyped(&parameters);
        // It reads footers, which may have changed since a statement was prepared.
        registry.scalar(scalar.volatile(), |bind| self.plan(bind))?;

        let arguments = parameters
            .iter()
            .map(|name| quote_identifier(name))
            .collect::<Vec<_>>()
            .join(", ");
        let cure = quote_identifier(BARE_NAME_CURE);
        let body = format!(
            include_str!("call.sql"),
            name = name,
            cure = cure,
            arguments = arguments
        );
        let signature = Signature::new(name, self.description, self.example).untyped(&["path"]);
        registry.table_macro(
            parameters.into_iter().fold(signature, Signature::nullable),
            &body,
        )
    }

    fn plan(&'static self, bind: &Bind) -> Result<Plan> {
        let types: Vec<TypeId> = bind.types[SHARED_ARGUMENTS..]
            .iter()
            .map(|argument| argument.id())
            .collect();
        // Arguments that should have been in a list spill over into the options.
        if types[self.parameters.len()..]
            .iter()
            .any(|id| !matches!(id, TypeId::Null | TypeId::Boolean))
        {
            let message = format!(
                "there are too many arguments, or an option is not true or false; {}",
                self.usage
            );
            return Err(Error::new(message).in_caller(self.name));
        }
        let result = bind
            .factory
            .list(&bind.factory.record((self.columns)(&types))?)?;
        Ok(Plan::new(result, |batch, output| {
            self.run_batch(batch, output)
                .map_err(|error| error.in_caller(self.name))
        }))
    }

    fn run_batch(&self, batch: &Batch, mut lists: Output) -> Result<()> {
        let count = SHARED_ARGUMENTS + self.parameters.len() + READER_OPTIONS.len();
        let all = (0..count)
            .map(|index| batch.nullable_arg(index))
            .collect::<Result<Vec<_>>>()?;
        let (arguments, options) = all[SHARED_ARGUMENTS..].split_at(self.parameters.len());
        let factory = batch.factory();
        // In a lateral join, every row is about the same files.
        let mut footers = Vec::new();
        for row in 0..batch.len() {
            let origin: Origin = serde_json::from_slice(all[1].bytes(row).unwrap_or_default())?;
            if !origin.is_table && (row == 0 || all[1].bytes(row) != all[1].bytes(row - 1)) {
                footers = origin.footers(factory)?;
            }
            let is_off = |option: &Column| {
                Ok::<_, Error>(!option.is_null(row) && !option.value(row)?.boolean()?)
            };
            let mut dataset = match origin.is_table {
                true => Dataset::of_table(factory, all[0].bytes(row).unwrap_or_default())?,
                false => Dataset::of_footers(factory, &footers),
            };
            dataset.settings = ScanSettings::of_session(factory)?;
            if is_off(&options[0])? {
                dataset.partitions = Partitions::none(dataset.files.len());
            }
            if is_off(&options[1])? {
                bail!(
                    "union_by_name is false, but reports always match the files' columns by name; leave it out"
                );
            }
            (self.run)(
                &Call {
                    dataset,
                    origin,
                    arguments,
                    row,
                },
                Rows {
                    lists: &mut lists,
                    row,
                },
            )?;
        }
        Ok(())
    }
}
