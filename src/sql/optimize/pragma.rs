//! `PRAGMA lindel_optimize`: tells a folder from a table, and starts the job for a folder.

use super::call::{Call, PARAMETERS, TARGET};
use super::job::{COLUMNS, OptimizeJob};
use super::table;
use crate::bail;
use crate::dataset::{Folder, Snapshot, folder_files, is_plainly_a_path};
use crate::host::{Bind, Registry, Result, Signature, TypeId};
use crate::sql::jobs::Jobs;
use crate::sql::report::refusal_if_also_a_table;

pub const NAME: &str = "lindel_optimize";
pub const EXAMPLE: &str = "PRAGMA lindel_optimize('cities', columns = ['lon', 'lat'])";
const REMOTE_CURE: &str =
    "rewrite the files that lindel_optimize_plan names, and commit through a table format";

pub fn register(registry: &Registry, jobs: &Jobs) -> Result<()> {
    let description = "Keeps a folder of Parquet files clustered: it rewrites the files whose merging saves the most rows \
        read for each row written, and returns what it read and wrote, the share of the rows that a filter can expect \
        to read before and after, and the files that it left alone, with the reasons. The footers give the clustering \
        unless columns or filters do. max_bytes bounds the files that one run reads, rewrite_all rewrites them all, and \
        partitions is a condition on the partition columns. A table is clustered anew in one transaction.";
    let signature = Signature::new(NAME, description, EXAMPLE).untyped(&["target"]);
    let jobs = jobs.clone();
    registry.pragma(
        PARAMETERS.into_iter().fold(signature, Signature::nullable),
        move |bind| expand(bind, &jobs),
    )
}

fn expand(bind: &Bind, jobs: &Jobs) -> Result<Vec<String>> {
    let value = bind.constant(TARGET)?;
    let name = value.to_string();
    if value.is_null() || bind.types[TARGET].id() != TypeId::Varchar || name.is_empty() {
        bail!(
            "target is {name:?}; name one folder, such as 'trips/', or a table. lindel_optimize_plan takes a list"
        );
    }
    if is_plainly_a_path(&name) {
        return expand_folder(bind, jobs, &name);
    }
    // Where files may not be listed, the name is a table's. A folder that cannot be read as it lies is still a folder.
    if let Ok(None) = folder_files(&bind.factory, &name) {
        return table::expand(bind, &name);
    }
    let check = format!(
        "SET VARIABLE __lindel_done = (SELECT true {})",
        refusal_if_also_a_table(NAME, &name)
    );
    Ok([
        vec![check, "RESET VARIABLE __lindel_done".into()],
        expand_folder(bind, jobs, &name)?,
    ]
    .concat())
}

fn expand_folder(bind: &Bind, jobs: &Jobs, shown: &str) -> Result<Vec<String>> {
    let folder = Folder::to_change(&bind.factory, shown, REMOTE_CURE)?;
    if !folder.path().is_dir() {
        bail!("there is no folder \"{shown}\"; name a folder of Parquet files");
    }
    let snapshot = Snapshot::of_folder(&bind.factory, folder)?;
    let call = Call::bind(bind, NAME, vec![shown.into()])?;
    jobs.statements(NAME, call.partitions.iter().len(), COLUMNS, |_| {
        Box::new(OptimizeJob::new(call, snapshot))
    })
}
