//! DuckDB's SQL for `sqlparser`, whose own dialect for it lacks `lambda x:`, `IN [...]` and more.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, DuckDbDialect};
use sqlparser::parser::{Parser, ParserError};

/// Parsing stops once it has started this many expressions for each token.
const STEPS_PER_TOKEN: usize = 32;

/// The dialect for one attempt to parse.
#[derive(Debug)]
pub struct DuckDb {
    /// The parser backtracks, and on some nested input would take exponential time.
    steps_left: Cell<usize>,
}

impl DuckDb {
    /// For a statement of so many tokens.
    pub fn new(tokens: usize) -> Self {
        Self {
            steps_left: Cell::new(tokens * STEPS_PER_TOKEN),
        }
    }
}

macro_rules! supported {
    ($($feature:ident)*) => {
        $(fn $feature(&self) -> bool {
            true
        })*
    };
}

impl Dialect for DuckDb {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_ascii_alphabetic()
            || letter == '_'
            || !(letter.is_ascii() || letter.is_whitespace())
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        self.is_identifier_start(letter) || letter.is_ascii_digit() || letter == '$'
    }

    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let Some(steps_left) = self.steps_left.get().checked_sub(1) else {
            return Some(Err(ParserError::RecursionLimitExceeded));
        };
        self.steps_left.set(steps_left);
        None
    }

    supported! {
        allow_extract_single_quotes support_map_literal_syntax supports_aggregate_order_by_with_empty_args
        supports_array_typedef_with_brackets supports_bitwise_shift_operators supports_comma_separated_trim
        supports_cte_materialization supports_dictionary_syntax
        supports_filter_during_aggregation
        supports_from_first_select supports_group_by_expr supports_in_unparenthesized_expr supports_lambda_functions
        supports_lambda_keyword_syntax supports_named_fn_args_with_assignment_operator
        supports_named_fn_args_with_eq_operator supports_nested_comments supports_notnull_operator
        supports_numeric_literal_underscores supports_order_by_all supports_select_wildcard_exclude
        supports_select_wildcard_rename supports_select_wildcard_replace supports_string_escape_constant
        supports_tilde_like_match_operator supports_trailing_commas supports_window_function_null_treatment_arg
    }
}
