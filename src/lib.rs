//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

mod advice;
// Public for the benchmarks.
pub mod curve;
mod filters;
mod footer;
#[cfg(test)]
mod fuzzing;
mod geometry;
mod hex;
mod host;
mod layout;
mod model;
mod pruning;
mod report;
mod sql;
mod upkeep;

/// The entry point.
///
/// # Safety
/// Only DuckDB calls this, while it loads the extension.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn lindel_init_c_api_v2(input: &host::ExtensionInput) {
    // SAFETY: promised by the caller.
    unsafe { host::load(input, sql::register) }
}

pub(crate) fn knob(name: &'static str, default: f32) -> f32 {
    static KNOBS: std::sync::LazyLock<Vec<(String, f32)>> = std::sync::LazyLock::new(|| {
        std::env::var("KNOBS")
            .unwrap_or_default()
            .split(',')
            .filter_map(|p| p.split_once('='))
            .map(|(k, v)| (k.to_owned(), v.parse().unwrap()))
            .collect()
    });
    KNOBS.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}
