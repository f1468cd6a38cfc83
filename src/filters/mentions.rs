//! The names that a statement's conditions depend on. Only columns of these names have to be read to learn from it.

use std::collections::BTreeSet;

use sqlparser::ast::{Expr, SelectItem};

use super::syntax::{descendants, name_steps, renamed};

/// The parts of one statement that have names in them.
#[derive(Default)]
pub struct Mentions<'a> {
    pub conditions: Vec<&'a Expr>,
    pub select_items: Vec<&'a SelectItem>,
    /// Whether some relation renames its columns by their places.
    pub has_column_aliases: bool,
}

impl<'a> Mentions<'a> {
    /// The names in the conditions, and those that they are aliases for. Qualifiers and struct fields are among them.
    pub fn names(&self) -> BTreeSet<&'a str> {
        let names_in = |expr: &'a Expr| descendants(expr).filter_map(name_steps).flatten();
        let mut names: BTreeSet<&str> =
            self.conditions.iter().copied().flat_map(names_in).collect();
        let mut folded: BTreeSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
        // Subqueries are visited before the query that selects from them, so going backwards follows chains of aliases.
        for item in self.select_items.iter().rev() {
            let found: Vec<&str> = match item {
                SelectItem::ExprWithAlias { expr, alias }
                    if folded.contains(&alias.value.to_lowercase()) =>
                {
                    names_in(expr).collect()
                }
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }
                    if self.has_column_aliases =>
                {
                    names_in(expr).collect()
                }
                // `SELECT bbox.xmin` gives a column `xmin`.
                SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(steps))
                    if steps
                        .last()
                        .is_some_and(|last| folded.contains(&last.value.to_lowercase())) =>
                {
                    names_in(expr).collect()
                }
                SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) => {
                    let replaced = options
                        .opt_replace
                        .iter()
                        .flat_map(|replace| &replace.items);
                    let renamed = renamed(&options.opt_rename)
                        .iter()
                        .map(|pair| &*pair.ident.value);
                    replaced
                        .flat_map(|item| names_in(&item.expr))
                        .chain(renamed)
                        .collect()
                }
                _ => continue,
            };
            folded.extend(found.iter().map(|name| name.to_lowercase()));
            names.extend(found);
        }
        names
    }
}
