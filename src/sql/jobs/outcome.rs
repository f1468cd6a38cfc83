//! The result of a job, as the text that DuckDB casts to a struct.

use std::fmt;

/// Each field's name, and the text of its value.
#[derive(Default)]
pub struct Outcome(Vec<(&'static str, String)>);

impl Outcome {
    /// Adds a field. A value that is text has to be [`quoted_text`].
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.0.push((name, value.to_string()));
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<String> = self
            .0
            .iter()
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        write!(formatter, "{{{}}}", fields.join(", "))
    }
}

/// A text as a part of the text of a struct or a list.
pub fn quoted_text(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The text of a list, from those of its elements.
pub fn list_text(elements: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(elements).join(", "))
}
