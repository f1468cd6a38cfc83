//! Small questions about syntax trees. None of them recurses, since a tree may be as deep as its text is long.

use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
    IdentWithAlias, InTarget, ObjectName, Query, RenameSelectItem,
};

/// Whether two names are the same but for letter case.
pub fn is_same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() {
        a.eq_ignore_ascii_case(b)
    } else {
        a.to_lowercase() == b.to_lowercase()
    }
}

/// The last step of a name such as `main.trips`.
pub fn last_step(name: &ObjectName) -> &str {
    name.0
        .last()
        .and_then(|step| step.as_ident())
        .map_or_default(|step| step.value.as_str())
}

/// The steps of a name such as `t.day`.
pub fn name_steps(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Identifier(name) => Some(vec![&name.value]),
        Expr::CompoundIdentifier(steps) => Some(steps.iter().map(|step| &*step.value).collect()),
        _ => None,
    }
}

/// The pairs of names after RENAME.
pub fn renamed(clause: &Option<RenameSelectItem>) -> &[IdentWithAlias] {
    match clause {
        Some(RenameSelectItem::Single(pair)) => std::slice::from_ref(pair),
        Some(RenameSelectItem::Multiple(pairs)) => pairs,
        None => &[],
    }
}

/// The expression inside any round brackets.
pub fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// The expressions that a chain of one operator joins, from left to right.
pub fn chained<'a>(expr: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match unbracketed(expr) {
            Expr::BinaryOp { left, op, right } if op == operator => {
                pending.extend([&**right, &**left])
            }
            expr => found.push(expr),
        }
    }
    found
}

/// An argument, unless it is a star.
pub fn argument(argument: &FunctionArg) -> Option<&Expr> {
    let (FunctionArg::Named { arg, .. }
    | FunctionArg::ExprNamed { arg, .. }
    | FunctionArg::Unnamed(arg)) = argument;
    if let FunctionArgExpr::Expr(expr) = arg {
        Some(expr)
    } else {
        None
    }
}

/// The name, in lower case, and the arguments of a plain call of a scalar function.
pub fn call(function: &Function) -> Option<(String, Vec<&Expr>)> {
    let arguments = match &function.args {
        _ if function.over.is_some() || function.name.0.len() > 1 => return None,
        FunctionArguments::None => Vec::new(),
        FunctionArguments::List(list) => list.args.iter().map(argument).collect::<Option<_>>()?,
        FunctionArguments::Subquery(_) => return None,
    };
    Some((last_step(&function.name).to_lowercase(), arguments))
}

/// An expression and those within it, outside of subqueries and lambdas. Rare kinds of expression are not entered.
pub fn descendants(expr: &Expr) -> impl Iterator<Item = &Expr> {
    let mut pending = vec![expr];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        match next {
            Expr::BinaryOp { left, right, .. }
            | Expr::AnyOp { left, right, .. }
            | Expr::AllOp { left, right, .. }
            | Expr::IsDistinctFrom(left, right)
            | Expr::IsNotDistinctFrom(left, right)
            | Expr::Like {
                expr: left,
                pattern: right,
                ..
            }
            | Expr::ILike {
                expr: left,
                pattern: right,
                ..
            } => pending.extend([&**right, &**left]),
            Expr::Between {
                expr, low, high, ..
            } => pending.extend([&**high, &**low, &**expr]),
            Expr::In {
                expr,
                target: InTarget::List(list),
                ..
            } => pending.extend(list.iter().chain([&**expr])),
            Expr::Nested(expr)
            | Expr::In { expr, .. }
            | Expr::UnaryOp { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::CompoundFieldAccess { root: expr, .. }
            | Expr::IsNull(expr)
            | Expr::IsNotNull(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr) => pending.push(expr),
            Expr::Function(Function {
                args: FunctionArguments::List(list),
                ..
            }) => pending.extend(list.args.iter().filter_map(argument)),
            Expr::Case {
                conditions,
                else_result,
                ..
            } => {
                pending.extend(
                    conditions
                        .iter()
                        .flat_map(|when| [&when.condition, &when.result]),
                );
                pending.extend(else_result.as_deref());
            }
            _ => {}
        }
        Some(next)
    })
}

/// The outermost subqueries of an expression.
pub fn subqueries(expr: &Expr) -> impl Iterator<Item = &Query> {
    descendants(expr).filter_map(|expr| match expr {
        Expr::Subquery(subquery)
        | Expr::Exists { subquery, .. }
        | Expr::In {
            target: InTarget::Subquery(subquery),
            ..
        }
        | Expr::Function(Function {
            args: FunctionArguments::Subquery(subquery),
            ..
        }) => Some(&**subquery),
        _ => None,
    })
}
