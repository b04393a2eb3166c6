//! Finds, among the words in scope, the one that a mistyped word stands for.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::rank;
use super::scope::{HIDDEN, Visible};
use crate::index::view::View;
use crate::text::words::Typo;

/// Each takes a pass over every vocabulary. A query with more unknown words is not about this history.
pub const MAX_MENDED: usize = 4;
/// Counting further would not change which word is the commoner by much.
const MAX_COUNTED: usize = 10_000;

/// The word with the fewest edits, and of those the commonest.
pub fn likeliest(view: &View, visible: &Visible, typed: &str) -> Option<String> {
    let typo = Typo::new(typed)?;
    let by_part = rank::each_part(view, visible, |index, part, owners| {
        let vocabulary = part.segment.vocabulary(visible.layers);
        let doc_at = part.segment.doc_finder();
        let mut found = Vec::new();
        for token in vocabulary.words().filter(|token| typo.may_mean(token.token)) {
            let word = String::from_utf8_lossy(token.token);
            if let Some(edits) = typo.edits_to(&word) {
                let uses = vocabulary.positions(&token).filter(|&(position, _)| owners[doc_at(position)] != HIDDEN);
                found.push((word.into_owned(), edits, uses.take(MAX_COUNTED).count()));
            }
        }
        rank::release(index, part);
        found
    });
    let mut uses = HashMap::<(usize, String), usize>::default();
    for (word, edits, count) in by_part.into_iter().flatten().filter(|(.., count)| *count > 0) {
        *uses.entry((edits, word)).or_default() += count;
    }
    let ranked = uses.into_iter().map(|((edits, word), count)| (edits, Reverse(count.min(MAX_COUNTED)), word));
    ranked.min().map(|(.., word)| word)
}
