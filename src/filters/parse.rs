//! From one text to syntax trees: a bare condition, or the queries among some statements.

use rayon::prelude::*;
use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};
use sqlparser::ast::{Expr, Query};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::DuckDb;
use super::rewrite::{keyword, respell, skeleton, with_select_lists};

/// A longer text is passed over.
const MAX_BYTES: usize = 1 << 21;
/// The deepest nesting of brackets and prefix operators.
const MAX_DEPTH: usize = 500;
/// What the parser needs for that depth. Its frames are far larger when it is not optimised.
const STACK_FOR_NESTING: usize = if cfg!(debug_assertions) {
    256 << 20
} else {
    64 << 20
};
/// Threads are not worth starting for fewer texts each.
const TEXTS_PER_THREAD: usize = 256;

/// The first words of DuckDB's statements.
const STATEMENTS: &str = "abort alter analyze attach begin call checkpoint comment commit copy create deallocate delete \
    desc describe detach drop end execute explain export force from import insert install load merge pivot pivot_longer \
    pivot_wider pragma prepare reset rollback select set show start summarize table truncate unpivot update use vacuum \
    values with";

/// What stands between two semicolons.
pub enum Parsed {
    Condition(Box<Expr>),
    Query(Box<Query>),
    NoQuery,
    /// A query, or no SQL at all, with the parser's complaint.
    Unreadable(String),
    /// It starts as a condition on one of the columns does.
    BrokenCondition {
        first_word: String,
        complaint: String,
    },
}

/// Runs `work`, which parses, for each text. Syntax trees are built and dropped by recursion, and a chain such as
/// `1+1+1` has one as deep as it is long. So the stacks are sized by the longest text; what is not used costs nothing.
pub fn on_large_stacks<T: Send>(
    texts: &[&str],
    threads: usize,
    work: impl Fn(&str) -> T + Sync,
) -> Result<Vec<T>, ThreadPoolBuildError> {
    let longest = texts
        .iter()
        .map(|text| text.len())
        .max()
        .unwrap_or(0)
        .min(MAX_BYTES);
    let threads = threads.min(texts.len() / TEXTS_PER_THREAD).max(1);
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_FOR_NESTING + 128 * longest)
        .build()?;
    Ok(pool.install(|| texts.par_iter().map(|text| work(text)).collect()))
}

/// `is_column` tells a condition such as `comment = 'x'` from a statement.
pub fn parse(text: &str, is_column: impl Fn(&str) -> bool) -> Vec<Parsed> {
    if text.len() > MAX_BYTES {
        return vec![Parsed::Unreadable(format!(
            "it is longer than {MAX_BYTES} bytes"
        ))];
    }
    let mut tokens = Vec::new();
    let outcome =
        Tokenizer::new(&DuckDb::new(0), text).tokenize_with_location_into_buf(&mut tokens);
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    if let Err(error) = outcome {
        return vec![failure(&tokens, error.to_string(), is_column)];
    }
    respell(&mut tokens);
    let statements = tokens
        .split(|token| token.token == Token::SemiColon)
        .filter(|tokens| !tokens.is_empty());
    statements
        .map(|tokens| statement(tokens, &is_column))
        .collect()
}

fn statement(tokens: &[TokenWithSpan], is_column: impl Fn(&str) -> bool) -> Parsed {
    let mut complaint = None;
    if let Some(tokens) = query_within(tokens).map(with_select_lists) {
        let simplified =
            |error| whole(skeleton(&tokens), |parser| parser.parse_query()).map_err(|_| error);
        match whole(tokens.clone(), |parser| parser.parse_query()).or_else(simplified) {
            Ok(query) => return Parsed::Query(query),
            Err(error) => complaint = Some(error),
        }
    }
    let first = first_word(tokens);
    let is_statement = STATEMENTS
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(first))
        && !is_column(first);
    // `(SELECT 1) = x` is a condition after all.
    if is_statement && tokens[0].token != Token::LParen {
        return complaint.map_or(Parsed::NoQuery, Parsed::Unreadable);
    }
    let condition = &tokens[usize::from(keyword(&tokens[0]) == Keyword::WHERE)..];
    match whole(condition.to_vec(), |parser| parser.parse_expr()) {
        Ok(condition) => Parsed::Condition(Box::new(condition)),
        Err(error) => failure(condition, complaint.unwrap_or(error), is_column),
    }
}

fn failure(
    tokens: &[TokenWithSpan],
    complaint: String,
    is_column: impl Fn(&str) -> bool,
) -> Parsed {
    let first = first_word(tokens);
    let is_statement = STATEMENTS
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(first));
    if is_column(first) && !is_statement {
        Parsed::BrokenCondition {
            first_word: first.into(),
            complaint,
        }
    } else {
        Parsed::Unreadable(complaint)
    }
}

/// The word after any opening brackets, or nothing.
fn first_word(tokens: &[TokenWithSpan]) -> &str {
    match tokens
        .iter()
        .map(|token| &token.token)
        .find(|&token| *token != Token::LParen)
    {
        Some(Token::Word(word)) => &word.value,
        _ => "",
    }
}

/// The query that a statement is, or that it prepares or stores the result of.
fn query_within(tokens: &[TokenWithSpan]) -> Option<&[TokenWithSpan]> {
    let starts_query = |tokens: &[TokenWithSpan]| {
        let first = tokens
            .iter()
            .take(MAX_DEPTH)
            .find(|token| token.token != Token::LParen);
        first.is_some_and(|token| {
            matches!(
                keyword(token),
                Keyword::SELECT | Keyword::FROM | Keyword::WITH
            )
        })
    };
    let rest = || {
        (0..tokens.len())
            .map(|at| &tokens[at..])
            .find(|rest| starts_query(rest))
    };
    match keyword(&tokens[0]) {
        _ if starts_query(tokens) => Some(tokens),
        Keyword::PREPARE => query_within_prepare(tokens).filter(|rest| starts_query(rest)),
        Keyword::INSERT => rest(),
        Keyword::CREATE
            if tokens
                .iter()
                .take(5)
                .any(|token| keyword(token) == Keyword::TABLE) =>
        {
            rest()
        }
        Keyword::COPY if tokens.get(1)?.token == Token::LParen => Some(
            &tokens[1..tokens
                .iter()
                .rposition(|token| keyword(token) == Keyword::TO)?
                .max(1)],
        ),
        _ => None,
    }
}

fn query_within_prepare(tokens: &[TokenWithSpan]) -> Option<&[TokenWithSpan]> {
    Some(
        &tokens[tokens
            .iter()
            .position(|token| keyword(token) == Keyword::AS)?
            + 1..],
    )
}

/// Parses all of the tokens as one thing.
fn whole<T>(
    tokens: Vec<TokenWithSpan>,
    parse: impl Fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<T, String> {
    let dialect = DuckDb::new(tokens.len() + 1);
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(MAX_DEPTH)
        .with_tokens_with_locations(tokens);
    let parsed =
        parse(&mut parser).and_then(|parsed| parser.expect_token(&Token::EOF).map(|_| parsed));
    parsed.map_err(|error| match error {
        ParserError::TokenizerError(complaint) | ParserError::ParserError(complaint) => complaint,
        ParserError::RecursionLimitExceeded => "it is nested too deeply".into(),
    })
}
