//! Every number that a hit's score and place depend on.

use super::matching::Fit;

/// BM25's constants, and the length in characters that it takes for ordinary.
const SATURATION: f32 = 1.3;
const LENGTH_WEIGHT: f32 = 0.6;
const ORDINARY_LENGTH: f32 = 400.0;

/// The share that a message gets of a term that stands in the one before, in the one after, or two away.
pub const FROM_PREVIOUS: f32 = 0.7;
pub const FROM_NEXT: f32 = 0.35;
pub const FROM_SECOND: f32 = 0.35;

/// The conversation is scored as one long text, and adds this share of its score to each of its messages.
const CONVERSATION_SHARE: f32 = 0.8;
const CONVERSATION_SATURATION: f32 = 2.5;
const CONVERSATION_LENGTH_WEIGHT: f32 = 0.1;
const ORDINARY_CONVERSATION: f32 = 25.0;
/// There a match in its title counts for so many.
pub const IN_TITLE: u32 = 3;

/// Rare terms alone make a conversation count if they weigh so many times what the others do.
pub const OUTWEIGHING: f32 = 1.5;

/// The most that each of these adds to a score, as a share of it: having every term itself, or in its conversation; and, among the best hits,
/// having them close together, and in the order of the query.
pub const COVERAGE_BOOST: f32 = 0.4;
pub const SPREAD_BOOST: f32 = 0.3;
pub const TOGETHER_BOOST: f32 = 0.1;
pub const IN_ORDER_BOOST: f32 = 1.3;
/// How many hits those last two are measured for.
pub const BEST_HITS: usize = 20;
/// At this age the boost for recency is half.
pub const HALF_RECENCY_MS: f32 = 30.0 * 86_400_000.0;

/// A score is divided by one plus this for each better hit of the same wording, and [`ByKind::same_session`].
pub const SAME_WORDING: f32 = 2.0;

/// A hit's rank in one wording of the query is worth `1 / (RANK_OFFSET + rank)`. Other wordings count for a share.
pub const RANK_OFFSET: f32 = 2.0;
pub const OTHER_WORDING: f32 = 0.9;

/// Role and age say more among hits that all have every term, and the answer to a question often takes several messages.
pub struct ByKind {
    pub asked_boost: f32,
    pub recency_boost: f32,
    pub same_session: f32,
}

pub const WHOLE: ByKind = ByKind { asked_boost: 0.15, recency_boost: 0.3, same_session: 0.5 };
pub const NEAR: ByKind = ByKind { asked_boost: 0.05, recency_boost: 0.09, same_session: 0.03 };

/// What one exact match counts for. Whole numbers add up alike however the index is laid out.
const ONCE: u16 = 10;

pub fn worth(fit: Fit) -> u16 {
    match fit {
        Fit::InsideWord => 1,
        Fit::StartOfWord => 3,
        Fit::OtherForm => 8,
        _ => ONCE,
    }
}

/// What a term is worth that `frequency` of all `docs` have.
pub fn rarity(frequency: usize, docs: usize) -> f32 {
    (1.0 + (docs.saturating_sub(frequency) as f32 + 0.5) / (frequency as f32 + 0.5)).ln()
}

/// From 0 to 1: what a term is worth in a doc of this length, given the [`worth`] of all its matches.
pub fn strength(worth: u16, length: u16) -> f32 {
    let half = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT / ORDINARY_LENGTH * f32::from(length));
    f32::from(worth) / (f32::from(worth) + half * f32::from(ONCE))
}

/// Likewise, for each message of a conversation of so many docs.
pub fn strength_in_conversation(worth: u32, docs: u32) -> f32 {
    let half =
        CONVERSATION_SATURATION * (1.0 + CONVERSATION_LENGTH_WEIGHT * (docs as f32 / ORDINARY_CONVERSATION - 1.0));
    CONVERSATION_SHARE * worth as f32 / (worth as f32 + half * f32::from(ONCE))
}
