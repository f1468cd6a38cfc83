//! The arguments that the pragma and the plan share.

use std::sync::Arc;

use crate::bail;
use crate::dataset::record::Record;
use crate::filters::Names;
use crate::host::{Bind, Result, TypeId};
use crate::sql::layout::request::Request;
use crate::sql::write::{GivenOptions, bytes_argument, flag_argument};
use crate::upkeep::Goals;

/// The parameters after the first.
pub const PARAMETERS: [&str; 8] = [
    "columns",
    "filters",
    "row_group_size",
    "file_size",
    "options",
    "max_bytes",
    "rewrite_all",
    "partitions",
];

/// The indices of the arguments.
pub const TARGET: usize = 0;
pub const COLUMNS: usize = 1;
pub const FILTERS: usize = 2;
pub const SIZES: usize = 3;
pub const MAX_BYTES: usize = 6;
pub const REWRITE_ALL: usize = 7;
pub const PARTITIONS: usize = 8;

/// What a call asks for, before any footer has had its say.
pub struct Call {
    caller: &'static str,
    /// What the user calls the files.
    pub names: Vec<String>,
    /// `None` leaves it to the footers.
    request: Option<Arc<Request>>,
    options: GivenOptions,
    max_bytes: Option<u64>,
    rewrites_all: bool,
    pub partitions: Option<String>,
}

impl Call {
    pub fn bind(bind: &Bind, caller: &'static str, names: Vec<String>) -> Result<Self> {
        let is_named = !(bind.constant(COLUMNS)?.is_null() && bind.constant(FILTERS)?.is_null());
        let request = || {
            Request::bind(
                bind,
                caller,
                Some(Names::Files(names.clone())),
                [Some(COLUMNS), Some(FILTERS)],
                None,
            )
            .map(Arc::new)
        };
        let request = is_named.then(request).transpose()?;
        let (max_bytes, rewrites_all) = (
            bytes_argument(bind, MAX_BYTES)?,
            flag_argument(bind, REWRITE_ALL)?,
        );
        if rewrites_all && max_bytes.is_some() {
            bail!(
                "rewrite_all and max_bytes are both given, so each run would start over; choose one"
            );
        }
        let partitions = condition_argument(bind, PARTITIONS)?;
        Ok(Self {
            caller,
            names,
            request,
            options: GivenOptions::bind(bind, SIZES)?,
            max_bytes,
            rewrites_all,
            partitions,
        })
    }

    /// Whether some footer has to say how to cluster.
    pub fn needs_record(&self) -> bool {
        self.request.is_none()
    }

    /// The call, with the newest record where it is silent.
    pub fn completed(&self, recorded: Option<Record>) -> Result<(Arc<Request>, Goals)> {
        let request = match (&self.request, &recorded) {
            (Some(request), _) => request.clone(),
            (None, Some(record)) => Request::of_record(self.caller, record.workload.clone()).into(),
            (None, None) => bail!(
                "no file of \"{}\" says how to cluster; pass columns, such as ['day', 'shop'], or filters",
                self.names[0]
            ),
        };
        let options = self.options.over(
            recorded
                .as_ref()
                .map_or_default(|record| record.settings.clone()),
        )?;
        Ok((
            request,
            Goals {
                options,
                max_bytes: self.max_bytes,
                rewrites_all: self.rewrites_all,
                recorded,
            },
        ))
    }
}

/// The argument `partitions`.
pub fn condition_argument(bind: &Bind, index: usize) -> Result<Option<String>> {
    let value = bind.constant(index)?;
    if !value.is_null()
        && (bind.types[index].id() != TypeId::Varchar || value.to_string().trim().is_empty())
    {
        bail!(
            "partitions is {:?}; pass a condition on the partition columns as text, such as 'dt < today()'",
            value.to_string()
        );
    }
    Ok((!value.is_null()).then(|| value.to_string()))
}
