//! The side of a comparison that names a column: which field of the scanned table it is, and through what function.

use std::cell::Cell;

use sqlparser::ast::{AccessExpr, Expr, SelectItem, Subscript};

use super::calendar::Interval;
use super::constants::Target;
use super::schema::{Domain, Schema};
use super::syntax::{call, is_same_name, unbracketed};

/// Deeper operands are passed over.
const MAX_DEPTH: usize = 16;

/// A field of the scanned table, or a struct that holds some.
#[derive(Clone, Debug)]
pub struct Operand {
    pub path: Vec<String>,
    pub function: Option<Function>,
}

/// The functions that DuckDB can see through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Year,
    /// `date_trunc` with this unit.
    Truncate(Interval),
    /// A timestamp's cast to DATE.
    Date,
}

/// The names under which a query sees the columns of one scanned table, which may lie below subqueries.
#[derive(Clone, Debug, Default)]
pub struct Visible {
    /// Whether columns that `named` lacks are seen under their own names.
    pub has_rest: bool,
    /// `None` for a name that was left out, or that stands for something else.
    pub named: Vec<(String, Option<Operand>)>,
}

impl Visible {
    /// The columns of a table itself.
    pub fn all() -> Self {
        Self {
            has_rest: true,
            named: Vec::new(),
        }
    }

    fn get(&self, name: &str) -> Option<Operand> {
        match self
            .named
            .iter()
            .find(|(known, _)| is_same_name(known, name))
        {
            Some((_, operand)) => operand.clone(),
            None => self.has_rest.then(|| Operand {
                path: vec![name.into()],
                function: None,
            }),
        }
    }
}

/// Resolves the names in one SELECT for one of its scans.
pub struct Scope<'a> {
    pub schema: &'a Schema<'a>,
    pub visible: &'a Visible,
    /// The name of the relation that holds the scan. In a bare condition it is `None`, and any name will do.
    pub alias: Option<&'a str>,
    /// The names of all relations in the FROM clause.
    pub aliases: &'a [String],
    /// DuckDB lets WHERE use the names that the select list gives.
    pub select_list: &'a [SelectItem],
    /// Set when the table must have a column that the source lacks, and so is hardly the source.
    pub has_foreign_column: &'a Cell<bool>,
}

impl Scope<'_> {
    /// `None` for anything but a column of this scan, or a function of one that DuckDB can see through.
    pub fn operand(&self, expr: &Expr) -> Option<Operand> {
        self.operand_at(expr, 0)
    }

    fn operand_at(&self, expr: &Expr, depth: usize) -> Option<Operand> {
        let inner = |expr: &Expr| {
            self.operand_at(expr, Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?)
        };
        match unbracketed(expr) {
            Expr::Identifier(name) => self
                .column(&[&name.value])
                .or_else(|| inner(self.aliased(&name.value)?)),
            Expr::CompoundIdentifier(steps) => {
                self.column(&steps.iter().map(|step| &*step.value).collect::<Vec<_>>())
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                let steps: Vec<&str> =
                    access_chain.iter().map(field_name).collect::<Option<_>>()?;
                match &**root {
                    Expr::Identifier(first) => {
                        self.column(&[&[&*first.value], &steps[..]].concat())
                    }
                    root => below(inner(root)?, &steps),
                }
            }
            Expr::Cast {
                expr, data_type, ..
            } => self.cast(inner(expr)?, Target::of(data_type)),
            Expr::Extract { field, expr, .. } if is_year(&field.to_string()) => {
                self.through(inner(expr)?, Function::Year)
            }
            Expr::Function(function) => {
                let (name, arguments) = call(function)?;
                match (&*name, &arguments[..]) {
                    ("struct_extract", [parent, name]) => below(inner(parent)?, &[text(name)?]),
                    ("date", [value]) => self.cast(inner(value)?, Target::Date),
                    ("year", [value]) => self.through(inner(value)?, Function::Year),
                    ("date_part" | "datepart", [part, value]) if is_year(text(part)?) => {
                        self.through(inner(value)?, Function::Year)
                    }
                    ("date_trunc" | "datetrunc", [unit, value]) => self.through(
                        inner(value)?,
                        Function::Truncate(Interval::unit(text(unit)?)?),
                    ),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A name such as `day`, `t.day`, `main.t.day` or `t.bbox.xmin`.
    pub fn column(&self, steps: &[&str]) -> Option<Operand> {
        let known = |steps: &[&str]| {
            let operand = below(self.visible.get(steps[0])?, &steps[1..])?;
            (self.schema.along(&operand.path).count() > 0).then_some(operand)
        };
        let qualifiers = &steps[..steps.len().min(4) - 1];
        let Some(alias) = self.alias else {
            return (0..=qualifiers.len()).find_map(|skip| known(&steps[skip..]));
        };
        let (found, must_be_ours) =
            match qualifiers.iter().position(|step| is_same_name(step, alias)) {
                Some(at) => (known(&steps[at + 1..]).or_else(|| known(steps)), true),
                None if self
                    .aliases
                    .iter()
                    .any(|other| qualifiers.iter().any(|step| is_same_name(step, other))) =>
                {
                    return None;
                }
                None => (
                    known(steps),
                    self.aliases.len() == 1 && steps.len() == 1 && self.aliased(steps[0]).is_none(),
                ),
            };
        if found.is_none() && must_be_ours && self.visible.has_rest && self.visible.named.is_empty()
        {
            self.has_foreign_column.set(true);
        }
        found
    }

    fn aliased(&self, name: &str) -> Option<&Expr> {
        self.select_list.iter().find_map(|item| match item {
            SelectItem::ExprWithAlias { expr, alias } if is_same_name(&alias.value, name) => {
                Some(expr)
            }
            _ => None,
        })
    }

    /// The type of an operand that is a field itself.
    fn domain(&self, operand: &Operand) -> Option<Domain> {
        let field = self
            .schema
            .find(&operand.path)
            .filter(|_| operand.function.is_none())?;
        Some(self.schema.fields[field].domain)
    }

    /// A cast that keeps every value changes nothing.
    fn cast(&self, operand: Operand, target: Target) -> Option<Operand> {
        match (self.domain(&operand)?, target) {
            (Domain::Exact { scale }, Target::Exact { scale: wider }) if wider >= scale => {
                Some(operand)
            }
            (Domain::Exact { .. } | Domain::Double, Target::Double) => Some(operand),
            (Domain::Date, Target::Date)
            | (
                Domain::Timestamp {
                    digits: 6,
                    is_zoned: false,
                },
                Target::Timestamp,
            ) => Some(operand),
            (Domain::Date, Target::Timestamp) => {
                self.through(operand, Function::Truncate(Interval::unit("us")?))
            }
            (_, Target::Date) => self.through(operand, Function::Date),
            _ => None,
        }
    }

    fn through(&self, operand: Operand, function: Function) -> Option<Operand> {
        match (self.domain(&operand)?, function) {
            (
                Domain::Date
                | Domain::Timestamp {
                    is_zoned: false, ..
                },
                _,
            )
            | (Domain::Timestamp { .. }, Function::Truncate(_) | Function::Date) => Some(Operand {
                function: Some(function),
                ..operand
            }),
            _ => None,
        }
    }
}

/// The field that some steps lead to from a struct.
fn below(mut parent: Operand, steps: &[&str]) -> Option<Operand> {
    parent.path.extend(steps.iter().map(|&step| step.into()));
    (steps.is_empty() || parent.function.is_none()).then_some(parent)
}

fn is_year(part: &str) -> bool {
    Interval::unit(part.trim_matches('\'')) == Some(Interval::YEAR)
}

fn field_name(access: &AccessExpr) -> Option<&str> {
    match access {
        AccessExpr::Dot(Expr::Identifier(name)) => Some(&name.value),
        AccessExpr::Subscript(Subscript::Index { index }) => text(index),
        _ => None,
    }
}

/// A string literal.
pub fn text(expr: &Expr) -> Option<&str> {
    let Expr::Value(value) = expr else {
        return None;
    };
    if let sqlparser::ast::Value::SingleQuotedString(text) = &value.value {
        Some(text)
    } else {
        None
    }
}
