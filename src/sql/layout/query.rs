//! The steps of clustering as SQL, for one query or for several statements to compose.

use super::request::Request;
use crate::sql::names::quote_literal;

/// Each field is SQL.
pub struct Steps {
    /// The name of the function that the user called, as a literal.
    pub caller: String,
    /// A table expression.
    pub source: String,
    /// The request as JSON, and the list of the names that it may need.
    pub request: String,
    pub names: String,
    pub row_group_size: String,
}

impl Steps {
    /// `source` is a SQL table expression.
    pub fn new(source: String, request: &Request, row_group_size: i128) -> Self {
        Self {
            caller: quote_literal(&request.caller),
            source,
            request: quote_literal(&request.to_json()),
            names: quote_literal(&request.names_json()),
            row_group_size: row_group_size.to_string(),
        }
    }

    /// A SELECT that samples and plans. Its one value is the layout, in a list of one: DuckDB would copy a bare BLOB for
    /// every row when it gathers the few that pass a filter, and a layout may take megabytes.
    pub fn layout(&self) -> String {
        let Self {
            caller,
            source,
            request,
            row_group_size,
            ..
        } = self;
        format!(
            include_str!("layout.sql"),
            caller = caller,
            source = source,
            checked_source = self.checked_source(),
            request = request,
            columns = self.columns(),
            row_group_size = row_group_size,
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
        format!(
            "__lindel_place(list_extract(({layout}), 1), {}, {})",
            self.columns(),
            self.caller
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
