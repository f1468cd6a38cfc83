//! Finds the scans of tables in a query, and pushes each condition down to the scans that it restricts.
//!
//! Only the source's columns are known, so a name without a qualifier is offered to every table of its FROM clause.
//! Which table is the source is settled later, when all statements have been seen.

use std::cell::Cell;

use chrono::NaiveDateTime;
use sqlparser::ast::{
    Distinct, ExcludeSelectItem, Expr, JoinConstraint, JoinOperator, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, TableAlias, TableFactor, TableWithJoins,
    WildcardAdditionalOptions,
};

use super::conditions::{Condition, Reader};
use super::mentions::Mentions;
use super::operands::{Operand, Scope, Visible, text};
use super::schema::Schema;
use super::syntax::{
    argument, descendants, is_same_name, last_step, name_steps, renamed, subqueries,
};
use super::tables::short_name;

/// Further scans of one statement are passed over. Each use of a CTE repeats its scans, so they can multiply.
const MAX_SCANS: usize = 256;

/// One reading of a table.
#[derive(Clone)]
pub struct TableScan {
    /// Its short name; `None` for the table that a bare condition is about.
    pub table: Option<String>,
    pub conditions: Vec<Condition>,
    /// Whether the query gives the table a column that the source lacks.
    pub has_foreign_column: Cell<bool>,
    /// The name of the relation that holds it, in the SELECT at hand.
    alias: String,
    visible: Visible,
    /// Whether it lies on the side of an outer join that is filled with NULLs.
    is_outer: bool,
}

/// Walks one statement.
pub struct Walker<'a> {
    schema: &'a Schema<'a>,
    now: NaiveDateTime,
    /// The CTEs in scope, the innermost last.
    ctes: Vec<(&'a str, Vec<TableScan>)>,
    /// The scans in subqueries of expressions, which no outer condition reaches.
    finished: Vec<TableScan>,
    scans_left: usize,
    pub mentions: Mentions<'a>,
}

/// The relations of a FROM clause.
#[derive(Default)]
struct Relations {
    scans: Vec<TableScan>,
    aliases: Vec<String>,
}

impl TableScan {
    fn new(table: Option<String>) -> Self {
        let (alias, visible) = (String::new(), Visible::all());
        Self {
            table,
            conditions: Vec::new(),
            has_foreign_column: false.into(),
            alias,
            visible,
            is_outer: false,
        }
    }

    fn scope<'a>(
        &'a self,
        schema: &'a Schema,
        aliases: &'a [String],
        select_list: &'a [SelectItem],
    ) -> Scope<'a> {
        let (alias, has_foreign_column) = (
            self.table.as_ref().map(|_| &*self.alias),
            &self.has_foreign_column,
        );
        Scope {
            schema,
            visible: &self.visible,
            alias,
            aliases,
            select_list,
            has_foreign_column,
        }
    }
}

impl<'a> Walker<'a> {
    /// `now` is the time in the session's zone.
    pub fn new(schema: &'a Schema<'a>, now: NaiveDateTime) -> Self {
        Self {
            schema,
            now,
            ctes: Vec::new(),
            finished: Vec::new(),
            scans_left: MAX_SCANS,
            mentions: Mentions::default(),
        }
    }

    /// All scans of a query.
    pub fn scans_of_query(&mut self, query: &'a Query) -> Vec<TableScan> {
        let mut scans = self.query(query);
        scans.append(&mut self.finished);
        scans
    }

    /// The one scan that a bare condition restricts, or else the name of a column that the source lacks.
    pub fn scan_of_condition(&self, condition: &Expr) -> Result<TableScan, String> {
        let mut scan = TableScan::new(None);
        let scope = scan.scope(self.schema, &[], &[]);
        for steps in descendants(condition).filter_map(name_steps) {
            scope.column(&steps).ok_or_else(|| steps.join("."))?;
        }
        scan.conditions = vec![
            Reader {
                scope,
                now: self.now,
            }
            .read(condition),
        ];
        Ok(scan)
    }

    fn query(&mut self, query: &'a Query) -> Vec<TableScan> {
        let outer_ctes = self.ctes.len();
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let mut scans = self.query(&cte.query);
            self.rename_columns(&mut scans, Some(&cte.alias));
            self.ctes.push((&cte.alias.name.value, scans));
        }
        let (mut scans, mut pending) = (Vec::new(), vec![&*query.body]);
        while let Some(body) = pending.pop() {
            match body {
                SetExpr::Select(select) => scans.extend(self.select(select)),
                SetExpr::Query(query) => scans.extend(self.query(query)),
                SetExpr::SetOperation { left, right, .. } => pending.extend([&**right, &**left]),
                _ => {}
            }
        }
        self.ctes.truncate(outer_ctes);
        if query.limit_clause.is_some() || query.fetch.is_some() {
            scans
                .iter_mut()
                .for_each(|scan| scan.visible = Visible::default());
        }
        scans
    }

    fn select(&mut self, select: &'a Select) -> Vec<TableScan> {
        let mut from = Relations::default();
        select
            .from
            .iter()
            .for_each(|tables| self.joined(tables, &mut from));
        for condition in [&select.selection, &select.having].into_iter().flatten() {
            self.restrict(
                &mut from.scans,
                &from.aliases,
                condition,
                &select.projection,
            );
        }
        self.mentions.select_items.extend(&select.projection);
        let computed = || {
            select.projection.iter().filter_map(|item| match item {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                    Some(expr)
                }
                _ => None,
            })
        };
        computed().for_each(|expr| self.visit_subqueries(expr));
        // Filtering before a window or DISTINCT ON would change the result, so DuckDB leaves outer conditions outside.
        let is_window =
            |expr: &Expr| matches!(expr, Expr::Function(function) if function.over.is_some());
        let is_barrier = select.qualify.is_some()
            || matches!(select.distinct, Some(Distinct::On(_)))
            || computed().flat_map(descendants).any(is_window);
        for scan in &mut from.scans {
            let scope = scan.scope(self.schema, &from.aliases, &[]);
            scan.visible = if is_barrier {
                Visible::default()
            } else {
                projected(&scope, &select.projection)
            };
        }
        from.scans
    }

    fn restrict(
        &mut self,
        scans: &mut [TableScan],
        aliases: &[String],
        expr: &'a Expr,
        select_list: &[SelectItem],
    ) {
        for scan in scans {
            let condition = Reader {
                scope: scan.scope(self.schema, aliases, select_list),
                now: self.now,
            }
            .read(expr);
            scan.conditions.push(if scan.is_outer {
                condition.above_outer_join()
            } else {
                condition
            });
        }
        self.mentions.conditions.push(expr);
        self.visit_subqueries(expr);
    }

    /// `AS t(a, b)` renames columns by their place, which is known only where a select list has no star.
    fn rename_columns(&mut self, scans: &mut [TableScan], alias: Option<&TableAlias>) {
        let Some(names) = alias
            .map(|alias| &alias.columns)
            .filter(|names| !names.is_empty())
        else {
            return;
        };
        self.mentions.has_column_aliases = true;
        for scan in scans {
            if scan.visible.has_rest {
                scan.visible = Visible::default();
            }
            scan.visible
                .named
                .iter_mut()
                .zip(names)
                .for_each(|((name, _), new)| name.clone_from(&new.name.value));
        }
    }

    fn visit_subqueries(&mut self, expr: &'a Expr) {
        for subquery in subqueries(expr) {
            let scans = self.query(subquery);
            self.finished.extend(scans);
        }
    }

    fn joined(&mut self, tables: &'a TableWithJoins, from: &mut Relations) {
        use JoinOperator::*;
        let start = from.scans.len();
        self.relation(&tables.relation, from);
        for join in tables.joins.iter().take(MAX_SCANS) {
            let middle = from.scans.len();
            self.relation(&join.relation, from);
            let (left, right, both) = (
                start..middle,
                middle..from.scans.len(),
                start..from.scans.len(),
            );
            // ON restricts only a side whose unmatched rows are dropped.
            let (constraint, restricted, filled_with_nulls) = match &join.join_operator {
                Join(on) | Inner(on) | Semi(on) | CrossJoin(on) => (on, both, 0..0),
                Left(on) | LeftOuter(on) | Anti(on) => (on, right.clone(), right),
                Right(on) | RightOuter(on) => (on, left.clone(), left),
                FullOuter(on) => (on, 0..0, both),
                _ => continue,
            };
            if let JoinConstraint::On(condition) = constraint {
                self.restrict(&mut from.scans[restricted], &from.aliases, condition, &[]);
            }
            from.scans[filled_with_nulls]
                .iter_mut()
                .for_each(|scan| scan.is_outer = true);
        }
    }

    fn relation(&mut self, relation: &'a TableFactor, from: &mut Relations) {
        let (mut scans, own_name, alias) = match relation {
            TableFactor::Table {
                name,
                alias,
                args: None,
                ..
            } => {
                let is_bare = name.0.len() == 1;
                let cte = self
                    .ctes
                    .iter()
                    .rev()
                    .find(|(cte, _)| is_bare && is_same_name(cte, last_step(name)));
                let table = short_name(last_step(name));
                let scans = match cte {
                    Some((_, scans)) => scans.iter().take(self.scans_left).cloned().collect(),
                    None => vec![TableScan::new(Some(table.clone()))],
                };
                (scans, table, alias)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(arguments),
                ..
            } => {
                let function = last_step(name).to_lowercase();
                let reads_table = function.starts_with("read_")
                    || function.ends_with("_scan")
                    || function == "query_table";
                let path = arguments
                    .args
                    .first()
                    .and_then(argument)
                    .and_then(|path| match path {
                        Expr::Array(paths) => text(paths.elem.first()?),
                        path => text(path),
                    });
                let scan = reads_table
                    .then(|| TableScan::new(Some(short_name(path.unwrap_or(&function)))));
                (scan.into_iter().collect(), function, alias)
            }
            TableFactor::Derived {
                subquery, alias, ..
            } => (self.query(subquery), String::new(), alias),
            TableFactor::NestedJoin {
                table_with_joins, ..
            } => return self.joined(table_with_joins, from),
            _ => (Vec::new(), String::new(), &None),
        };
        // The scans of a subquery were counted inside it.
        if !matches!(relation, TableFactor::Derived { .. }) {
            scans.truncate(self.scans_left);
            self.scans_left -= scans.len();
        }
        let name = alias
            .as_ref()
            .map_or(own_name, |alias| alias.name.value.clone());
        scans
            .iter_mut()
            .for_each(|scan| scan.alias.clone_from(&name));
        self.rename_columns(&mut scans, alias.as_ref());
        from.scans.append(&mut scans);
        from.aliases
            .extend((from.aliases.len() < MAX_SCANS).then_some(name));
    }
}

/// What a select list lets through of one scan.
fn projected(scope: &Scope, select_list: &[SelectItem]) -> Visible {
    let mut visible = Visible::default();
    for item in select_list {
        match item {
            SelectItem::ExprWithAlias { expr, alias } => visible
                .named
                .push((alias.value.clone(), scope.operand(expr))),
            SelectItem::UnnamedExpr(expr) => {
                let name = match expr {
                    Expr::Identifier(name) => Some(name),
                    Expr::CompoundIdentifier(steps) => steps.last(),
                    _ => None,
                };
                visible.named.push((
                    name.map(|name| name.value.clone()).unwrap_or_default(),
                    scope.operand(expr),
                ));
            }
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _)
                if !scope
                    .alias
                    .is_some_and(|alias| is_same_name(alias, last_step(name))) => {}
            // A second star adds no name.
            SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options)
                if !visible.has_rest =>
            {
                visible.named.extend(changed_by_star(scope, options));
                visible
                    .named
                    .extend(scope.visible.named.iter().take(MAX_SCANS).cloned());
                visible.has_rest = scope.visible.has_rest;
            }
            _ => {}
        }
        if visible.named.len() > 16 * MAX_SCANS {
            return Visible::default();
        }
    }
    visible
}

/// The names that EXCLUDE, REPLACE and RENAME take away or add.
fn changed_by_star(
    scope: &Scope,
    options: &WildcardAdditionalOptions,
) -> Vec<(String, Option<Operand>)> {
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    let renamed = renamed(&options.opt_rename);
    let mut changed: Vec<_> = excluded
        .iter()
        .map(|name| (last_step(name).into(), None))
        .collect();
    let replaced = options
        .opt_replace
        .iter()
        .flat_map(|replace| &replace.items);
    changed
        .extend(replaced.map(|item| (item.column_name.value.clone(), scope.operand(&item.expr))));
    changed.extend(
        renamed
            .iter()
            .map(|pair| (pair.alias.value.clone(), scope.column(&[&pair.ident.value]))),
    );
    changed.extend(renamed.iter().map(|pair| (pair.ident.value.clone(), None)));
    changed
}
