//! The steps of clustering as SQL, for one query or for several statements to compose.

use super::request::Request;
use crate::sql::names::quote_literal;

/// Stands for the partition of every row of a source that has none.
pub const ONE_PARTITION: &str = "0::UBIGINT";

/// Each field is SQL. All but the source and the partition are constants, and may come from `getvariable`.
pub struct Steps {
    /// The name of the function that the user called, as a literal.
    pub caller: String,
    /// To stand after FROM.
    pub source: String,
    /// The two fields of `__lindel_request`.
    pub request: String,
    pub names: String,
    /// A UBIGINT over the source's columns that tells partitions apart, such as `hash(year, month)`.
    pub partition: String,
    pub row_group_size: String,
    /// NULL for one file.
    pub groups_per_file: String,
}

impl Steps {
    /// For one partition and one file.
    pub fn new(source: String, request: &Request, row_group_size: i128) -> Self {
        Self {
            caller: quote_literal(&request.caller),
            source,
            request: quote_literal(&request.to_json()),
            names: quote_literal(&request.names_json()),
            partition: ONE_PARTITION.into(),
            row_group_size: row_group_size.to_string(),
            groups_per_file: "NULL".into(),
        }
    }

    /// A SELECT that samples and plans. Its one value is the layout, in a list of one: DuckDB would copy a bare BLOB for
    /// every row when it gathers the few that pass a filter, and a layout may take megabytes.
    pub fn layout(&self) -> String {
        let Self {
            caller,
            source,
            request,
            partition,
            row_group_size,
            groups_per_file,
            ..
        } = self;
        format!(
            include_str!("layout.sql"),
            caller = caller,
            source = source,
            checked_source = self.checked_source(),
            request = request,
            partition = partition,
            columns = self.columns(),
            sizes = format_args!("{row_group_size}, {groups_per_file}"),
        )
    }

    /// The source, behind a check that sees all its columns at bind and reads none. It has to be bound before the other
    /// steps, or DuckDB would complain of a wrong name without saying which columns there are.
    pub fn checked_source(&self) -> String {
        let Self {
            source, request, ..
        } = self;
        format!(
            "(FROM {source} WHERE __lindel_check({request}, cast_to_type(NULL, struct_pack(*COLUMNS(*)))))"
        )
    }

    /// What to sort the source's rows by, given a SELECT of the listed layout.
    pub fn sort_key(&self, layout: &str) -> String {
        let Self {
            partition, caller, ..
        } = self;
        format!(
            "__lindel_place(list_extract(({layout}), 1), {partition}, {}, {caller})",
            self.columns()
        )
    }

    /// A struct of the source's columns that the request may need. No others are read before the last step.
    pub fn columns(&self) -> String {
        format!(
            "struct_pack(*COLUMNS(lambda __lindel_column: __lindel_wants({}, __lindel_column)))",
            self.names
        )
    }
}
