//! From the footers of some files to the merges of one run, and to the files that it has to leave alone.

use std::sync::Arc;

use crate::dataset::hive;
use crate::error::Cause;
use crate::host::{Error, Factory, Result};
use crate::parquet_io::Footer;
use crate::sql::jobs::{ResolvedAxes, row_type};
use crate::sql::layout::request::Request;
use crate::sql::statistics::Dataset;
use crate::upkeep::{Goals, Kind, Schedule, TargetClustering, sort_into_kinds};

/// A file that a run does not merge with the rest of its folder.
pub struct Skipped {
    pub path: String,
    pub reason: String,
    /// Whether that is because it cannot be read.
    pub is_unreadable: bool,
}

/// What a run is to do.
#[derive(Default)]
pub struct Survey {
    pub schedule: Schedule,
    /// For each kind of file that the schedule knows.
    pub axes: Vec<ResolvedAxes>,
    pub skipped: Vec<Skipped>,
}

impl Survey {
    /// Passes over a file that cannot be read. An error that is not the file's fault ends the run.
    pub fn skip_unreadable(&mut self, path: String, error: Error) -> Result<()> {
        if error.cause != Cause::Other {
            return Err(error);
        }
        self.skipped.push(Skipped {
            path,
            reason: error.message,
            is_unreadable: true,
        });
        Ok(())
    }

    /// Passes over a link, through which a run changes nothing.
    pub fn skip_link(&mut self, path: String) {
        self.skip(path, "it is a link, or lies behind one".into());
    }

    fn skip(&mut self, path: String, reason: String) {
        self.skipped.push(Skipped {
            path,
            reason,
            is_unreadable: false,
        });
    }

    /// Keeps the footers that could be read, and turns them round. Each comes after the path of its file.
    pub fn oldest_first(
        &mut self,
        newest_first: impl DoubleEndedIterator<Item = (String, Result<Arc<Footer>>)>,
    ) -> Result<Vec<Arc<Footer>>> {
        let mut footers = Vec::new();
        for (path, footer) in newest_first.rev() {
            match footer {
                Ok(footer) => footers.push(footer),
                Err(error) => self.skip_unreadable(path, error)?,
            }
        }
        Ok(footers)
    }

    /// Chooses the merges. It fails only if the request suits no file at all.
    pub fn choose(
        &mut self,
        factory: Factory,
        request: &Request,
        goals: &Goals,
        oldest_first: Vec<Arc<Footer>>,
    ) -> Result<()> {
        let (kinds, odd) = sort_into_kinds(oldest_first)?;
        let mut first_error = None;
        for kind in &kinds {
            if let Err(error) = self.add_kind(factory, request, goals, kind) {
                let reason = format!("it cannot be clustered as asked: {error}");
                kind.files
                    .iter()
                    .for_each(|footer| self.skip(footer.path.clone(), reason.clone()));
                first_error.get_or_insert(error);
            }
        }
        if let Some(error) =
            first_error.filter(|error| self.axes.is_empty() || error.cause == Cause::Interrupt)
        {
            return Err(error);
        }
        odd.into_iter()
            .for_each(|(path, reason)| self.skip(path, reason));
        self.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        self.skipped.dedup_by(|a, b| a.path == b.path);
        self.schedule.rank(goals.max_bytes);
        Ok(())
    }

    fn add_kind(
        &mut self,
        factory: Factory,
        request: &Request,
        goals: &Goals,
        kind: &Kind,
    ) -> Result<()> {
        // This fails on a type that could not be written again.
        kind.schema.leaves()?;
        let keys = hive::key_fields(kind.files.iter().map(|footer| &*footer.path));
        let axes = ResolvedAxes::new(factory, request, row_type(factory, &kind.schema, &keys)?)?;
        let (statistics, types) =
            Dataset::of_footers(factory, &kind.files).statistics(&axes.workload.axes)?;
        let target =
            TargetClustering::new(axes.workload.clone(), &axes.examples, statistics, types);
        self.schedule
            .add_kind(self.axes.len(), &kind.files, &target, goals);
        self.axes.push(axes);
        for footer in kind.files.iter().filter(|footer| !target.concerns(footer)) {
            let reason = "it has none of the columns to cluster by";
            self.skip(footer.path.clone(), reason.into());
        }
        Ok(())
    }
}
