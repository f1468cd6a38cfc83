//! Rewrites of a statement's tokens, for the syntax that DuckDB has and the parser lacks.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

/// The keyword that a token is, if it is one and has no quotes.
pub fn keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// Replaces what the parser lacks by something that it has, and that prunes alike.
pub fn respell(tokens: &mut Vec<TokenWithSpan>) {
    for at in 0..tokens.len() {
        let next = tokens.get(at + 1).map_or(Keyword::NoKeyword, keyword);
        tokens[at].token = match (&tokens[at].token, keyword(&tokens[at]), next) {
            (_, Keyword::ASOF, Keyword::JOIN | Keyword::LEFT | Keyword::INNER) => Token::EOF,
            (Token::Overlap, ..) => Token::make_keyword("OVERLAPS"),
            // A match with a regular expression stands for any operator that cannot prune.
            (Token::CaretAt | Token::AtArrow | Token::ArrowAt, ..) | (_, Keyword::GLOB, _) => {
                starts_with_as_like(&mut tokens[at..]).unwrap_or(Token::Tilde)
            }
            _ => continue,
        };
    }
    tokens.retain(|token| token.token != Token::EOF);
}

/// Turns `^@ 'abc'` into `LIKE 'abc%'`, and gives the new operator.
fn starts_with_as_like(tokens: &mut [TokenWithSpan]) -> Option<Token> {
    let [
        TokenWithSpan {
            token: Token::CaretAt,
            ..
        },
        prefix,
        ..,
    ] = tokens
    else {
        return None;
    };
    let Token::SingleQuotedString(prefix) = &mut prefix.token else {
        return None;
    };
    (!prefix.contains(['%', '_'])).then(|| {
        prefix.push('%');
        Token::make_keyword("LIKE")
    })
}

/// Puts `SELECT *` before each query that starts with FROM and has no select list.
pub fn with_select_lists(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    /// What has been seen within one pair of brackets, since the last set operator.
    #[derive(Clone, Copy)]
    enum Seen {
        Nothing,
        Ctes,
        FromAt(usize),
        Other,
    }
    let (mut outer, mut seen, mut lacks_select) =
        (Vec::new(), Seen::Nothing, vec![false; tokens.len()]);
    for (at, token) in tokens.iter().enumerate() {
        seen = match (&token.token, keyword(token), seen) {
            (Token::LParen, ..) => {
                outer.push(if let Seen::Nothing = seen {
                    Seen::Other
                } else {
                    seen
                });
                Seen::Nothing
            }
            (Token::RParen, ..) => outer.pop().unwrap_or(Seen::Other),
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT, _) => Seen::Nothing,
            (_, Keyword::ALL | Keyword::DISTINCT | Keyword::BY | Keyword::NAME, Seen::Nothing) => {
                Seen::Nothing
            }
            (_, Keyword::WITH, Seen::Nothing) => Seen::Ctes,
            (_, Keyword::FROM, Seen::Nothing | Seen::Ctes) => {
                lacks_select[at] = true;
                Seen::FromAt(at)
            }
            (_, Keyword::SELECT, Seen::FromAt(from)) => {
                lacks_select[from] = false;
                Seen::Other
            }
            (_, Keyword::SELECT, _) | (.., Seen::Nothing) => Seen::Other,
            _ => seen,
        };
    }
    let mut rewritten = Vec::with_capacity(tokens.len() + 2);
    for (token, lacks_select) in tokens.iter().zip(lacks_select) {
        if lacks_select {
            rewritten.extend([Token::make_keyword("SELECT"), Token::Mul].map(TokenWithSpan::wrap));
        }
        rewritten.push(token.clone());
    }
    rewritten
}

/// The second attempt at a query: without select lists, the clauses after WHERE, and what stands in square brackets.
///
/// Most of the syntax that only DuckDB has (`total: a + b`, list comprehensions, `USING SAMPLE`, `LIMIT 10%`) stands
/// there, where it has no bearing on what a scan skips.
pub fn skeleton(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let mut kept = Vec::with_capacity(tokens.len());
    let word = |word: &str| TokenWithSpan::wrap(Token::make_word(word, None));
    // While something is left out, this is the depth of the brackets in which it began.
    let (mut depth, mut skipping_at) = (0usize, None);
    for (at, token) in tokens.iter().enumerate() {
        let [previous, next] = [at.wrapping_sub(1), at + 1]
            .map(|at| tokens.get(at).map_or(Keyword::NoKeyword, keyword));
        let is_closing = matches!(token.token, Token::RParen | Token::RBracket | Token::RBrace);
        let starts_clause = match keyword(token) {
            Keyword::FROM => previous != Keyword::DISTINCT,
            Keyword::WHERE | Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT => true,
            Keyword::LIMIT | Keyword::QUALIFY => true,
            _ => false,
        };
        if skipping_at == Some(depth) && (is_closing || starts_clause) {
            skipping_at = None;
        }
        depth = depth.saturating_sub(is_closing.into());
        depth += usize::from(matches!(
            token.token,
            Token::LParen | Token::LBracket | Token::LBrace
        ));
        if skipping_at.is_some() {
            continue;
        }
        match (keyword(token), next) {
            // With no columns to go by, no outer condition is pushed into the query.
            (Keyword::SELECT, _) => kept.extend([token.clone(), word("NULL")]),
            (Keyword::GROUP | Keyword::ORDER, Keyword::BY) | (Keyword::USING, Keyword::SAMPLE) => {}
            (Keyword::HAVING | Keyword::QUALIFY | Keyword::WINDOW, _) => {}
            (Keyword::LIMIT, _) => kept.extend([token.clone(), word("NULL")]),
            _ if token.token == Token::LBracket => kept.extend([
                token.clone(),
                TokenWithSpan::wrap(Token::Placeholder("?".into())),
            ]),
            _ => {
                kept.push(token.clone());
                continue;
            }
        }
        skipping_at = Some(depth);
    }
    kept
}
