//! The reports on the statistics of files and tables: `lindel_row_groups`, `lindel_overlap`, `lindel_score` and
//! `lindel_plot`.

mod advice;
mod boxes;
mod call;
mod columns;
mod origin;
mod overlap;
mod plot;
mod question;
mod row_groups;
mod scanner;
mod score;

pub use origin::refusal_if_also_a_table;

use crate::host::{Registry, Result};

pub fn register(registry: &Registry) -> Result<()> {
    call::register_query(registry)?;
    let reports = [
        &row_groups::REPORT,
        &overlap::REPORT,
        &score::REPORT,
        &plot::REPORT,
    ];
    reports
        .into_iter()
        .try_for_each(|report| report.register(registry))
}
