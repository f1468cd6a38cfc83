//! `PRAGMA lindel_optimize`: tells a folder from a table, and writes the statements for a folder.

use super::table;
use super::task::{Listing, PARAMETERS, TARGET, Task, footers_query, text_list};
use crate::bail;
use crate::host::{Bind, Registry, Result, Signature, TypeId};
use crate::sql::names::quote_literal;
use crate::sql::report::{is_plainly_a_path, refusal_if_also_a_table};
use crate::sql::write::{Statements, Ticket, local_folder, swap_statement};
use crate::upkeep::recover_tree;

pub const NAME: &str = "lindel_optimize";
pub const EXAMPLE: &str = "PRAGMA lindel_optimize('cities', columns = ['lon', 'lat'])";
const REMOTE_CURE: &str =
    "rewrite the files that lindel_optimize_plan names, and commit through a table format";
const CHOSEN: &str = "getvariable('__lindel_chosen')";

pub fn register(registry: &Registry) -> Result<()> {
    let description = "Keeps a folder of Parquet files clustered: it rewrites the files whose merging saves the most rows \
        read for each row written, and returns what it read and wrote, and the share of the rows that a filter can \
        expect to read before and after. The footers give the clustering unless columns or filters do. max_bytes bounds \
        the files that one run reads, and rewrite_all rewrites them all. A table is clustered anew in one transaction.";
    let signature = Signature::new(NAME, description, EXAMPLE).untyped(&["target"]);
    registry.pragma(
        PARAMETERS.into_iter().fold(signature, Signature::nullable),
        expand,
    )
}

/// The select list of the result. Each argument is SQL.
pub fn result(counts: [&str; 5], shares: [&str; 2], unreadable: &[String]) -> String {
    let names = [
        "files_read",
        "bytes_read",
        "files_written",
        "bytes_written",
        "rows_written",
    ];
    let counts = counts
        .iter()
        .zip(names)
        .map(|(sql, name)| format!("{sql}::BIGINT AS {name}, "));
    let shares = shares
        .iter()
        .zip(["share_before", "share_after"])
        .map(|(sql, name)| format!("{sql}::DOUBLE AS {name}, "));
    counts
        .chain(shares)
        .chain([format!("{} AS unreadable", text_list(unreadable.iter()))])
        .collect()
}

fn expand(bind: &Bind) -> Result<Vec<String>> {
    let value = bind.constant(TARGET)?;
    let name = value.to_string();
    if value.is_null() || bind.types[TARGET].id() != TypeId::Varchar || name.is_empty() {
        bail!(
            "target is {name:?}; name one folder, such as 'trips/', or a table. lindel_optimize_plan takes a list"
        );
    }
    if is_plainly_a_path(&name) {
        return expand_folder(bind, &name);
    }
    // Where files may not be listed, the name is a table's.
    if bind
        .factory
        .glob(&format!("{name}/**/*.parquet"))
        .is_ok_and(|files| !files.is_empty())
    {
        let check = format!("SELECT true {}", refusal_if_also_a_table(NAME, &name));
        let check = [
            format!("SET VARIABLE __lindel_done = ({check})"),
            "RESET VARIABLE __lindel_done".into(),
        ];
        return Ok(check
            .into_iter()
            .chain(expand_folder(bind, &name)?)
            .collect());
    }
    table::expand(bind, &name)
}

fn expand_folder(bind: &Bind, shown: &str) -> Result<Vec<String>> {
    let folder = local_folder(bind.factory, shown, REMOTE_CURE)?;
    recover_tree(&bind.factory, &folder)?;
    let listing = Listing::new(bind.factory, &folder, shown)?;
    if listing.files.is_empty() {
        return Ok(vec![format!(
            "SELECT {}",
            result(["0"; 5], ["NULL"; 2], &listing.unreadable)
        )]);
    }
    let paths = listing.paths(&folder);
    let (task, options) = Task::bind(bind, NAME, vec![shown.into()], &paths)?;
    let ticket = Ticket::new(NAME, folder);
    let given = quote_literal(&serde_json::to_string(&(&task, &ticket, &listing.files))?);

    let mut statements = Statements::new(&ticket, &options);
    statements.set(
        "chosen",
        &format!(
            "(SELECT __lindel_choose({given}, __lindel_footers) FROM ({}))",
            footers_query(&paths)
        ),
    );
    statements.prepare(&format!("query({CHOSEN}.source)"), &format!("{CHOSEN}.job"));
    statements.check_rounding();
    statements.measure_rows();
    statements.write(1, Statements::MEASURED_GROUPS);
    // The step is bound before the files are opened, so that a failure to open one ends the run too.
    let compared = format!("{{share_before: {CHOSEN}.share, differing: list(merge)}}");
    let (verify, hold) = (
        ticket.step("verify", &compared),
        ticket.step("hold", "NULL"),
    );
    statements.set(
        "done",
        &format!("(SELECT {verify} FROM (SELECT {hold}), query({CHOSEN}.differing))"),
    );
    let counts = ["files_read", "bytes_read", "files", "bytes", "rows"];
    let select_list = result(counts, ["share_before", "share_after"], &listing.unreadable);
    Ok(statements.end_with(swap_statement(&ticket, &select_list)))
}
