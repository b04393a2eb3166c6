//! Decides which of QMD's results are worth the model's attention.
//!
//! QMD ranks something first for any question, and its scores say little more than the rank. Two things do say whether
//! a file is about the question: that it has the question's words as well as a high rank, and the reranker's own score.

use crate::query::is_unspaced;

/// The reranker's score is a probability. From here on it vouches for a file.
const VOUCHED: f64 = 0.3;
/// Up to here it cannot be told from zero, since QMD rounds.
const REJECTED: f64 = 0.0;
/// A file below the first needs this many of the query's words. One is often chance.
const SUPPORTING_WORDS: usize = 2;
/// In less text than this, a word may be missing by chance.
const MIN_BYTES_TO_MISS_WORDS: usize = 6000;

/// What is known about one result.
#[derive(Clone, Default)]
pub struct Evidence {
    pub collection: String,
    /// How many of the query's telling words the file has.
    pub shared_words: usize,
    /// Whether it matches a keyword search. QMD ranks such files above those that it finds by meaning alone.
    pub has_keyword: bool,
    /// The least that the reranker can have given it, from 0 to 1.
    pub reranker: Option<f64>,
}

/// For each result, best first, whether to show it. `words_can_tell` is what [`words_can_tell`] says.
pub fn shown(results: &[Evidence], query_words: usize, words_can_tell: bool) -> Vec<bool> {
    let is_vouched = |result: &Evidence| result.reranker.is_some_and(|score| score >= VOUCHED);
    // A reranker that vouches for nothing may just be a weak one.
    let has_vouched = results.iter().any(is_vouched);
    let most_words = results.iter().map(|result| result.shared_words).max().unwrap_or(0);
    let is_supported = |(index, result): (usize, &Evidence)| {
        // QMD ranks each collection by itself, so each has a first file.
        let leads_collection = results[..index].iter().all(|earlier| earlier.collection != result.collection);
        let needed = if leads_collection { 1 } else { SUPPORTING_WORDS.min(query_words).max(1) };
        let has_words = result.shared_words >= needed && (index == 0 || 2 * result.shared_words > most_words);
        let is_rejected = has_vouched && index > 0 && result.reranker.is_some_and(|score| score <= REJECTED);
        is_vouched(result) || (has_words && !is_rejected)
    };
    let mut shown: Vec<_> = results.iter().enumerate().map(is_supported).collect();

    // The best file by meaning may say the same in other words, which is what a vector search is for.
    let Some(first) = results.first() else { return shown };
    let collection_is_on_topic =
        results.iter().zip(&shown).any(|(result, &is_shown)| is_shown && result.collection == first.collection);
    shown[0] |= collection_is_on_topic || !(words_can_tell || shown.contains(&true));

    // A keyword that shares little else with the question may have pushed that file down.
    if first.has_keyword && 2 * first.shared_words <= query_words && !has_vouched {
        let is_by_meaning = |result: &Evidence| !result.has_keyword && result.collection == first.collection;
        if let Some(best_by_meaning) = results.iter().position(is_by_meaning) {
            shown[best_by_meaning] |= shown[0];
        }
    }
    shown
}

/// Whether it means anything that files lack the query's words: not if they are short, or in another script.
pub fn words_can_tell(query: &str, query_words: usize, first_file: &str, bytes_of_all_files: usize) -> bool {
    query_words > 0 && bytes_of_all_files >= MIN_BYTES_TO_MISS_WORDS && is_latin(query) == is_latin(first_file)
}

/// The reranker's own score, out of the one that QMD gives: that is a blend with the rank before reranking.
pub fn reranker_score(blended: f64, earlier_rank: usize) -> f64 {
    const ROUNDING: f64 = 0.005;
    let rank_weight = match earlier_rank {
        ..=3 => 0.75,
        4..=10 => 0.6,
        _ => 0.4,
    };
    let score = (blended - ROUNDING - rank_weight / earlier_rank as f64) / (1.0 - rank_weight);
    // What is left of a zero after rounding and floating point.
    if score < 1e-6 { 0.0 } else { score }
}

/// Whether most of the text's start is in the Latin alphabet. A Chinese character says as much as three letters.
fn is_latin(text: &str) -> bool {
    let vote = |letter: char| match letter {
        ..='\u{24f}' => 1,
        _ if is_unspaced(letter) => -3,
        _ => -1,
    };
    text.chars().filter(|c| c.is_alphabetic()).take(2000).map(vote).sum::<i32>() >= 0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each result is written as its collection, its shared words, `k` for a keyword, and `@` and the reranker's score.
    fn kept(results: &str, query_words: usize, words_can_tell: bool) -> String {
        let evidence = |written: &str| Evidence {
            collection: written[..1].into(),
            shared_words: written[1..2].parse().unwrap(),
            has_keyword: written.contains('k'),
            reranker: written.split_once('@').map(|(_, score)| score.parse().unwrap()),
        };
        let results: Vec<_> = results.split_whitespace().map(evidence).collect();
        shown(&results, query_words, words_can_tell).iter().map(|&is_shown| if is_shown { 'y' } else { '-' }).collect()
    }

    #[test]
    fn files_need_words_or_the_reranker() {
        for (results, expected, why) in [
            ("", "", "nothing was found"),
            ("a0 a1 a0 a1", "----", "an unrelated question"),
            ("a1 a1 a0 a0", "y---", "the first needs only one word"),
            ("a4 a3 a2 a0", "yy--", "half as many words as the best are too few"),
            ("a0 a0 a2 a0", "y-y-", "on a topic of the collection, the first may use other words"),
            ("a1k a1k a0 a0", "y-y-", "the best by meaning lies below the keyword's files"),
            ("a3k a0 a0", "y--", "keyword and question agree on the first"),
            ("a0 b1 a0 a0", "-y--", "the first collection has only its place to thank"),
            ("a0@0.9 a0@0 a0@0.4", "y-y", "the reranker vouches"),
            ("a2@0 a2@0.8 a2@0", "yy-", "it rejects, but never the first"),
            ("a2@0 a2@0 a0@0", "yy-", "it vouches for nothing"),
        ] {
            assert_eq!(kept(results, 5, true), expected, "{why}");
        }
        assert_eq!(kept("a1 a1 a0", 1, true), "yy-", "a query of one word");
        assert_eq!(kept("a0 a0 a0", 5, false), "y--", "words cannot tell");
    }

    #[test]
    fn words_cannot_tell_in_little_text_or_across_scripts() {
        assert!(words_can_tell("pool size", 2, "Holidays", 9000));
        assert!(words_can_tell("Nginx 的证书", 3, "放假安排", 9000));
        assert!(!words_can_tell("pool size", 2, "Holidays", 500));
        assert!(!words_can_tell("连接池多大", 4, "Pool tuning", 9000));
        assert!(!words_can_tell("how does it work", 0, "Pool tuning", 9000));
    }

    #[test]
    fn the_rerankers_score_is_taken_out_of_the_blend() {
        assert_eq!(
            [(0.75, 1), (0.38, 2), (0.25, 3), (0.15, 4)].map(|(blend, rank)| reranker_score(blend, rank)),
            [0.0; 4]
        );
        for (blended, rank, score) in [(0.97, 1, 0.88), (0.5, 2, 0.5), (0.48, 5, 0.9), (0.57, 12, 0.9)] {
            assert!((score - 0.04..=score).contains(&reranker_score(blended, rank)), "{blended} at {rank}");
        }
    }
}
