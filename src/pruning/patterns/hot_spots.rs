//! Tells the terms that keep to one place, such as recent days or `status = 'open'`, from those whose constants wander.
//!
//! If constants were drawn from random rows, their places would be spread evenly in rank. So a piece lies in a hot spot
//! if more of its peers lie close to it than chance explains. Its peers are the pieces on the same axis in the other
//! filters of its kind, or else in all other filters: one example of each kind can still show that all want recent days.
//!
//! Other constants come from a short menu, as whole years and fixed thresholds do. The share of the examples that have
//! been seen before is then the chance that the next one has (Good and Turing's estimate), and copies stay exactly.

use std::collections::BTreeMap;

use super::learn::UNKNOWN;
use super::{Form, Pattern, Piece};

/// Where a pattern came from.
pub struct Origin {
    pub kind: usize,
    /// How many times its very text was given.
    pub repeats: u32,
}

/// No place is known more closely than this share of the rows.
const FINEST_WINDOW: f32 = 0.002;
/// The log-likelihood ratio at which a hot spot is as likely as not. The best of many windows shows some by chance.
const EVEN_ODDS_EVIDENCE: f32 = 4.0;
/// The chance that a copy stays, with no evidence and with any amount. Some copies always move, in case interest does.
const LEAST_STAY: f32 = 0.15;
const LEAST_STAY_IF_OPEN: f32 = 0.7;
const MOST_STAY: f32 = 0.95;
/// Constants come from a menu if this share of them has been seen before.
const MENU_SHARE: f32 = 0.6;

/// A piece, as the others see it.
struct Peer {
    pattern: usize,
    kind: usize,
    axis: usize,
    repeats: u32,
    piece: Piece,
}

/// Sets each piece's chance to stay, and its reach.
pub fn settle(patterns: &mut [Pattern], origins: &[Origin]) {
    let mut peers = Vec::new();
    for (pattern, (Pattern { terms, .. }, &Origin { kind, repeats })) in
        patterns.iter().zip(origins).enumerate()
    {
        for term in terms {
            let known = term.pieces.iter().filter(|piece| piece.ranks != UNKNOWN);
            peers.extend(known.map(|&piece| Peer {
                pattern,
                kind,
                axis: term.axis,
                repeats,
                piece,
            }));
        }
    }
    let mut shares_seen = BTreeMap::new();
    for (index, (pattern, origin)) in patterns.iter_mut().zip(origins).enumerate() {
        for term in &mut pattern.terms {
            for piece in term
                .pieces
                .iter_mut()
                .filter(|piece| piece.ranks != UNKNOWN)
            {
                let others = peers
                    .iter()
                    .filter(|peer| peer.axis == term.axis && peer.pattern != index);
                let of_kind = others.clone().filter(|peer| peer.kind == origin.kind);
                let crowds = [crowd(piece, origin, of_kind), crowd(piece, origin, others)];
                let (evidence, radius) = if crowds[0].0 + 1.0 >= crowds[1].0 {
                    crowds[0]
                } else {
                    crowds[1]
                };
                (piece.stay, piece.reach) = stay_and_reach(piece, evidence, radius);
                let seen = *shares_seen
                    .entry((origin.kind, term.axis))
                    .or_insert_with(|| {
                        share_seen_before(&Vec::from_iter(
                            peers
                                .iter()
                                .filter(|peer| (peer.kind, peer.axis) == (origin.kind, term.axis)),
                        ))
                    });
                if seen >= MENU_SHARE {
                    (piece.stay, piece.reach) = (piece.stay.max(seen * MOST_STAY), 0.0);
                }
            }
        }
    }
}

/// The share of these pieces that another one equals, or whose text was given more than once.
fn share_seen_before(peers: &[&Peer]) -> f32 {
    let is_twin = |a: &Peer, b: &Peer| {
        a.pattern != b.pattern && (a.piece.ranks, a.piece.home) == (b.piece.ranks, b.piece.home)
    };
    let seen = peers
        .iter()
        .filter(|peer| peer.repeats > 1 || peers.iter().any(|other| is_twin(peer, other)));
    seen.count() as f32 / peers.len() as f32
}

/// The window round a piece that is most surprisingly full of peers: the log-likelihood ratio against an even spread,
/// and the window's radius.
fn crowd<'a>(piece: &Piece, origin: &Origin, peers: impl Iterator<Item = &'a Peer>) -> (f32, f32) {
    let mut distances: Vec<f32> = peers
        .map(|peer| (peer.piece.place() - piece.place()).abs())
        .collect();
    // A dashboard that sends one text all day says less about tomorrow than as many different texts would.
    distances.extend(std::iter::repeat_n(
        0.0,
        origin.repeats.max(1).ilog2() as usize,
    ));
    distances.sort_unstable_by(f32::total_cmp);
    let count = distances.len() as f32;
    // A value that a tenth of the rows have is hit by a tenth of the draws, and a wide range has few places to be in.
    let own_width = if is_open(piece) { 0.0 } else { piece.width() };
    let window = |(&radius, inside): (&f32, u16)| {
        let covered = (piece.place() + radius).min(1.0) - (piece.place() - radius).max(0.0);
        let (expected, found) = (
            (covered + own_width).clamp(FINEST_WINDOW, 1.0),
            f32::from(inside) / count,
        );
        let surprise = |found: f32, expected: f32| {
            if found > 0.0 {
                found * (found / expected).ln()
            } else {
                0.0
            }
        };
        let evidence = count * (surprise(found, expected) + surprise(1.0 - found, 1.0 - expected));
        (if found > expected { evidence } else { 0.0 }, radius)
    };
    distances
        .iter()
        .zip(1..)
        .map(window)
        .fold(
            (0.0, 1.0),
            |best, next| if next.0 > best.0 { next } else { best },
        )
}

fn stay_and_reach(piece: &Piece, evidence: f32, radius: f32) -> (f32, f32) {
    let belief = 1.0 / (1.0 + (EVEN_ODDS_EVIDENCE - evidence).exp());
    // With an open end, the place is the width too, and that is worth keeping without any evidence.
    let least = if is_open(piece) {
        LEAST_STAY_IF_OPEN
    } else {
        LEAST_STAY
    };
    let stay = least + (MOST_STAY - least) * belief;
    // A piece near an end is about that end: "the top thousandth" does not become the top tenth.
    let to_end = piece.place().min(1.0 - piece.place());
    let reach = (radius / 2.0).min(to_end * if is_open(piece) { 0.5 } else { 1.0 });
    // Without a crowd, a value that comes again comes as itself.
    (
        stay,
        if piece.form == Form::Equal && belief < 0.5 {
            0.0
        } else {
            reach
        },
    )
}

fn is_open(piece: &Piece) -> bool {
    matches!(piece.form, Form::AtLeast | Form::AtMost)
}
