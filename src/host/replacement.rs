//! Replacement scans: a query to read in place of a table that the catalog does not know.

use super::ffi::{ErrorSlot, Owned, Registered, Stage, borrow_bytes, guard, opaque, sys};
use super::{Factory, Registry, Result};

/// Takes the name, with dots between its parts, and gives a SELECT or declines.
type Replace = fn(Factory, &str) -> Option<String>;

impl Registry<'_> {
    /// DuckDB asks `replace` after its catalog, and after the scans that were registered before.
    pub fn replacement_scan(&self, replace: Replace) -> Result<()> {
        // SAFETY: the builder lives until it has been registered, and the callback expects this user data.
        unsafe {
            let scan = get!(duckdb_v2_replacement_scan_create(self.factory.handle))?;
            let _owned = Owned::new(scan, sys::duckdb_v2_replacement_scan_destroy);
            let registered = Registered {
                name: "lindel".into(),
                inner: replace,
            };
            call!(duckdb_v2_replacement_scan_set_user_data(
                scan,
                &mut opaque(registered)
            ))?;
            call!(duckdb_v2_replacement_scan_set_callback(scan, Some(ask)))?;
            call!(duckdb_v2_extension_register_replacement_scan(
                self.extension,
                scan
            ))
        }
    }
}

unsafe extern "C" fn ask(
    info: sys::duckdb_v2_replacement_scan_info_handle,
    context: sys::duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: the handles are live during the callback; the name is ours, and its parts are copied while it lives.
    unsafe {
        guard(
            slot,
            Stage::Binding,
            get!(duckdb_v2_replacement_scan_get_user_data(info)),
            |replace: &Replace| {
                let name = Owned::new(
                    get!(duckdb_v2_replacement_scan_get_name(info))?,
                    sys::duckdb_v2_qname_destroy,
                );
                let part = |index| {
                    Ok(String::from_utf8_lossy(borrow_bytes(get!(
                        duckdb_v2_qname_get_part(name.handle, index)
                    )?)))
                };
                let parts = (0..get!(duckdb_v2_qname_get_part_count(name.handle))?)
                    .map(part)
                    .collect::<Result<Vec<_>>>()?;
                match replace(Factory::of_context(context)?, &parts.join(".")) {
                    Some(query) => call!(duckdb_v2_replacement_scan_set_subquery(
                        info,
                        &(&query).into()
                    )),
                    None => Ok(()),
                }
            },
        );
    }
}
