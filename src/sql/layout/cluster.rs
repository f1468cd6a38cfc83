//! `lindel_cluster`: a macro that runs the query which a scalar function writes for it.

use super::internal;
use super::query::Steps;
use super::request::{Request, names_of};
use super::source::{source_argument, source_sql};
use crate::bail;
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::layout::{DEFAULT_GROUP_ROWS, Levels};

const NAME: &str = "lindel_cluster";
/// The functions behind the macro share its example.
pub const EXAMPLE: &str =
    "FROM lindel_cluster('cities', ['lon', 'lat', 'population'], row_group_size := 8192)";

pub fn register(registry: &Registry) -> Result<()> {
    let query = internal("__lindel_cluster", "the query that it runs");
    registry.scalar(
        query
            .untyped(&["source", "columns", "row_group_size", "filters"])
            .returns(TypeId::Varchar),
        plan_query,
    )?;
    let description = format!(
        "All rows of a table, view, file, glob or folder, in the order that lets filters skip the most row groups and \
         pages. Give columns, filters or both. columns is a list of 1 to 8 names, or a struct of their weights. filters \
         is a list of conditions or whole queries to learn from, which are never run. row_group_size is \
         {DEFAULT_GROUP_ROWS} unless given, and rounds as in COPY."
    );
    let cluster = Signature::new(NAME, description, EXAMPLE)
        .untyped(&["source"])
        .nullable("columns");
    registry.table_macro(
        cluster
            .optional("row_group_size", TypeId::Any, DEFAULT_GROUP_ROWS)
            .nullable("filters"),
        "FROM query(__lindel_cluster(source, columns, row_group_size, filters))",
    )
}

fn plan_query(bind: &Bind) -> Result<Plan> {
    if bind.types[2].id() == TypeId::Varchar {
        bail!(
            "row_group_size is '{}'; pass an integer, and the columns as one list, such as ['x', 'y']",
            bind.constant(2)?
        );
    }
    let source = source_argument(bind, 0)?;
    let row_group_size = bind.integer(2)?;
    let request = Request::bind(
        bind,
        NAME,
        Some(names_of(&source)),
        [Some(1), Some(3)],
        None,
    )?;
    Levels::of_copy(row_group_size)?;
    let steps = Steps::new(source_sql(bind.factory, &source)?, &request, row_group_size);
    // Only this last step reads whole rows, and it does nothing but sort them, so none can be lost or changed.
    let (layout, sort_key) = (steps.layout(), steps.sort_key("FROM __lindel_layout"));
    let query = format!(
        "WITH __lindel_layout AS ({layout}) FROM {} ORDER BY {sort_key} ASC",
        steps.checked_source()
    );
    Plan::constant_text(bind.factory, query)
}
