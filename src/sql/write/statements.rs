//! The statements that both pragmas expand into.

use super::options::FLUSH_THRESHOLD;
use super::{Options, Ticket};
use crate::sql::names::quote_literal;

/// A NULL whose type is a struct of the source's columns.
pub const ROW: &str = "getvariable('__lindel_row')";
const LAYOUT: &str = "getvariable('__lindel_layout')";
/// A SELECT without FROM would keep DuckDB from showing the progress of the whole statement.
pub const SELECT_LAYOUT: &str = "SELECT getvariable('__lindel_layout') FROM range(1)";
const PREPARED: &str = "getvariable('__lindel_prepared')";
/// The job's `group_rows`, once the source's columns have had their say.
const GROUP_ROWS: &str = "getvariable('__lindel_prepared').group_rows::BIGINT";
/// The bytes that a row takes are measured on this many, or on one group if that is smaller.
const SAMPLED_ROWS: u32 = 16_384;

/// A list of statements in the making.
pub struct Statements<'a> {
    ticket: &'a Ticket,
    options: &'a Options,
    list: Vec<String>,
    /// The statements that remove the variables and tables made so far.
    tidying: Vec<String>,
    /// SQL for a NULL that has the columns of the target of an append.
    old_row: &'static str,
    /// SQL for a struct of such NULLs, one for each source that is put together with other rows.
    source_rows: &'static str,
}

impl<'a> Statements<'a> {
    /// For a job's `groups_per_file`: the number that [`Self::measure_rows`] finds.
    pub const MEASURED_GROUPS: &'static str = "getvariable('__lindel_groups')";

    /// None yet.
    pub fn new(ticket: &'a Ticket, options: &'a Options) -> Self {
        Self {
            ticket,
            options,
            list: Vec::new(),
            tidying: Vec::new(),
            old_row: "NULL",
            source_rows: "NULL",
        }
    }

    /// Sets the variable `__lindel_<name>`.
    pub fn set(&mut self, name: &str, value: &str) {
        self.list
            .push(format!("SET VARIABLE __lindel_{name} = {value}"));
        let reset = format!("RESET VARIABLE __lindel_{name}");
        if !self.tidying.contains(&reset) {
            self.tidying.push(reset);
        }
    }

    /// Only a table can take what a COPY returns.
    fn copy(&mut self, table: &str, rows: &str, name: &str, options: &str, select_list: &str) {
        let target = quote_literal(&self.ticket.staged(name).to_string_lossy());
        let options = format!(
            "{options}, ROW_GROUP_SIZE ({GROUP_ROWS}), GEOPARQUET_VERSION ({PREPARED}.geoparquet)"
        );
        self.list.push(format!(
            "CREATE OR REPLACE TEMP TABLE __lindel_{table} AS \
             WITH __lindel_copy AS (COPY ({rows}) TO {target} ({options}, RETURN_STATS)) \
             SELECT {select_list} FROM __lindel_copy"
        ));
        self.tidying
            .push(format!("DROP TABLE temp.main.__lindel_{table}"));
    }

    /// Checks the source's columns. `source` stands after FROM, and `job` is an expression.
    pub fn prepare(&mut self, source: &str, job: &str) {
        self.set("row", &null_row(source));
        self.set(
            "prepared",
            &format!(
                "__lindel_prepare({job}, {ROW}, {}, {})",
                self.old_row, self.source_rows
            ),
        );
    }

    /// Takes note of the columns that the target of an append has, and returns what to put after FROM for them, without
    /// rows. The source is looked at only once, now.
    pub fn columns_of_target(&mut self, source: &str) -> String {
        self.set("columns", &null_row(source));
        self.old_row = "getvariable('__lindel_columns')";
        "(SELECT unnest(getvariable('__lindel_columns')) WHERE false)".into()
    }

    /// Takes note of the columns of sources that are put together with other rows.
    pub fn columns_of_sources(&mut self, sources: &[String]) {
        let field =
            |(place, source): (usize, &String)| format!("source_{place}: {}", null_row(source));
        self.set(
            "sources",
            &format!(
                "{{{}}}",
                Vec::from_iter(sources.iter().enumerate().map(field)).join(", ")
            ),
        );
        self.source_rows = "getvariable('__lindel_sources')";
    }

    /// Reads the job's parts, to see that no value is rounded.
    pub fn check_rounding(&mut self) {
        self.set("done", &format!("(FROM query({PREPARED}.check))"));
    }

    /// Encodes the first rows, to learn how many row groups make a file of the wanted size.
    pub fn measure_rows(&mut self) {
        let rows =
            format!("FROM query({PREPARED}.sample) LIMIT least({SAMPLED_ROWS}, {GROUP_ROWS})");
        let row_bytes =
            "greatest(file_size_bytes - footer_size_bytes, 1)::DOUBLE / greatest(count, 1)";
        let groups = format!(
            "least(1e9, greatest(1, {} / ({row_bytes} * {GROUP_ROWS})))",
            self.options.file_bytes()
        );
        let select_list = format!(
            "{groups}::BIGINT AS groups, {}",
            self.ticket.step("hold", "NULL")
        );
        self.copy(
            "sample",
            &rows,
            "sample",
            &self.options.encoding_sql(),
            &select_list,
        );
        self.set("groups", "(SELECT groups FROM temp.main.__lindel_sample)");
    }

    /// Plans the layout, and leaves the new files ready in the staging folder. The arguments are the length of the job's
    /// `partition_by`, and its `groups_per_file`.
    pub fn write(&mut self, partition_columns: usize, groups_per_file: &str) {
        self.set("layout", &format!("(FROM query({PREPARED}.layout))"));
        let pieces = "FILE_EXTENSION 'piece', OVERWRITE_OR_IGNORE";
        let (name, placing) = match (partition_columns, groups_per_file) {
            (0, "NULL") => ("data_0.piece", ", PRESERVE_ORDER".into()),
            (0, groups) => (
                "",
                format!(", PRESERVE_ORDER, ROW_GROUPS_PER_FILE ({groups}), {pieces}"),
            ),
            _ => {
                self.keep_groups_whole();
                // COPY takes a tuple of names, but no list. The last name is that of the row group's number.
                let name = |index| format!("({PREPARED}.pieces_by::VARCHAR[])[{index}]");
                let names = (1..=partition_columns + 1)
                    .map(name)
                    .collect::<Vec<_>>()
                    .join(", ");
                let order = format!("ORDER_BY '{} ASC'", self.ticket.column("key"));
                (
                    "",
                    format!(", PARTITION_BY ({names}), {order}, HIVE_FILE_PATTERN false, {pieces}"),
                )
            }
        };
        let step = format!(
            "({PREPARED}.folder_names::VARCHAR[])[place] || hive_partition_component('', entry.value)"
        );
        let steps =
            format!("list_transform(map_entries(partition_keys), lambda entry, place: {step})");
        let piece = format!("{{name: parse_filename(filename), rows: count, steps: {steps}}}");
        let input = format!(
            "{{job: {PREPARED}.job, workload: __lindel_workload(list_extract({LAYOUT}, 1)), \
             groups_per_file: {groups_per_file}, pieces: list({piece}) FILTER (filename IS NOT NULL)}}"
        );
        let (rows, options) = (
            format!("FROM query({PREPARED}.rows)"),
            self.options.to_sql() + &placing,
        );
        self.copy(
            "staged",
            &rows,
            name,
            &options,
            &format!("{} AS state", self.ticket.step("stage", &input)),
        );
    }

    /// Each row group is a partition to COPY, which must not write one before it has all its rows.
    fn keep_groups_whole(&mut self) {
        let (threshold, group_rows) = (self.options.flush_threshold, self.options.group_rows());
        if threshold <= group_rows.into() {
            // A run that fails leaves the setting raised, and this pair to tell the next run what it was.
            let pair = "(getvariable('__lindel_threshold')::UBIGINT[])";
            self.list.push(format!(
                "SET VARIABLE __lindel_threshold = [if({pair}[2] = {threshold}, {pair}[1], {threshold}), {group_rows}]"
            ));
            self.list
                .push(format!("SET {FLUSH_THRESHOLD} = {group_rows}"));
            self.tidying.extend([
                format!("SET {FLUSH_THRESHOLD} = {pair}[1]"),
                "RESET VARIABLE __lindel_threshold".into(),
            ]);
        }
    }

    /// Removes the variables and tables, and ends with the statement that gives the result.
    pub fn end_with(self, last: String) -> Vec<String> {
        [self.list, self.tidying, vec![last]].concat()
    }
}

/// A NULL whose type is a struct of the source's columns.
pub fn null_row(source: &str) -> String {
    format!("(SELECT struct_pack(*COLUMNS(*)) FROM {source} LIMIT 0)")
}

/// A SELECT that swaps the new files in. It has the columns that [`super::steps`] reports.
pub fn swap_statement(ticket: &Ticket, select_list: &str) -> String {
    let columns = "files BIGINT, rows BIGINT, bytes BIGINT, files_read BIGINT, bytes_read BIGINT, \
                   share_before DOUBLE, share_after DOUBLE";
    let swapped = format!(
        "SELECT {}::STRUCT({columns}) AS outcome",
        ticket.step("swap", "NULL")
    );
    format!("SELECT {select_list} FROM (SELECT outcome.* FROM ({swapped}))")
}
