//! The telling words of a query, and where a text has them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use super::prose::{PUNCTUATED, is_filler, is_unspaced, without_chinese_filler};

const MAX_TERMS: usize = 64;
/// A term of this many characters also matches the words that start with it, as it does in QMD's keyword search.
const MIN_PREFIX_CHARS: usize = 4;
/// Words that nearly every English text has, beyond those that only steer a conversation.
const COMMON: &str = "after always am another any because been before being between both didn doesn down during each \
    even ever every everyone few had has he her him his into isn many may might most must never new off only our over \
    own said she since some something such than their they thing things through under until use used using were \
    while who whom whose within without won";
/// Chinese characters that mostly stand between words.
const CHINESE_JOINTS: &str = "的了吗呢吧啊和要在是把";

static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));

#[derive(Default)]
pub struct Terms(Vec<Term>);

struct Term {
    word: String,
    stem: String,
}

impl Terms {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        let mut terms: Vec<Term> = Vec::new();
        for text in texts {
            let text = without_chinese_filler(text).replace(|c| CHINESE_JOINTS.contains(c), " ");
            for (_, word) in words(&text).filter(|(_, word)| is_telling(word)) {
                let stem = STEMMER.stem(word).into_owned();
                if terms.len() < MAX_TERMS && terms.iter().all(|term| term.stem != stem) {
                    terms.push(Term { word: word.to_owned(), stem });
                }
            }
        }
        Self(terms)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| term.word.as_str())
    }

    /// Those that QMD cannot tell from others, since it drops punctuation.
    pub fn punctuated(mut self) -> Self {
        self.0.retain(|term| PUNCTUATED.is_match(&term.word));
        self
    }

    /// The offset of the first term in the text.
    pub fn first_in(&self, text: &str) -> Option<usize> {
        words(text).filter(|(_, word)| self.index_of(word).is_some()).map(|(offset, _)| offset).min()
    }

    /// For each text, the sum over its terms. A term counts for less the more of the texts have it.
    pub fn weights(&self, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<u32> {
        let terms_in = |text: &str| words(text).filter_map(|(_, word)| self.index_of(word)).collect::<BTreeSet<_>>();
        let terms_by_text: Vec<_> = texts.map(|text| terms_in(text.as_ref())).collect();
        let mut texts_by_term = vec![0_u32; self.0.len()];
        for &term in terms_by_text.iter().flatten() {
            texts_by_term[term] += 1;
        }
        let weight = |&term: &usize| 1000 / (2 + texts_by_term[term].ilog2());
        terms_by_text.iter().map(|found| found.iter().map(weight).sum()).collect()
    }

    /// Letter case and English endings do not matter.
    fn index_of(&self, word: &str) -> Option<usize> {
        // Stemming is the slow part, and never changes how a word starts.
        let start = || word.chars().flat_map(char::to_lowercase).take(2);
        if !self.0.iter().any(|term| term.word.chars().take(2).eq(start())) {
            return None;
        }
        let word = word.to_lowercase();
        let stem = STEMMER.stem(&word);
        let is_prefix = |term: &Term| match word.strip_prefix(&term.word) {
            // `3.9` is in `3.9.1`, and `3.13` is not in `3.130`.
            Some(rest) if PUNCTUATED.is_match(&word) => {
                PUNCTUATED.is_match(&term.word) && !rest.starts_with(char::is_numeric)
            }
            Some(_) => term.word.chars().count() >= MIN_PREFIX_CHARS,
            None => false,
        };
        self.0.iter().position(|term| term.stem == stem || is_prefix(term))
    }
}

/// For a word in lower case.
pub fn is_telling(word: &str) -> bool {
    word.chars().nth(1).is_some() && !is_filler(word) && !COMMON.split(' ').any(|common| common == word)
}

/// Each word with its offset, and the punctuated ones first. Where a script has no spaces, each two neighbouring
/// characters count as a word.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_spaced = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let plain = text.char_indices().filter_map(move |(offset, first)| {
        let rest = &text[offset..];
        if is_unspaced(first) {
            let second = rest.chars().nth(1).filter(|&second| is_unspaced(second))?;
            return Some((offset, &rest[..first.len_utf8() + second.len_utf8()]));
        }
        let starts_word = is_spaced(first) && !text[..offset].ends_with(is_spaced);
        starts_word.then(|| (offset, &rest[..rest.find(|c| !is_spaced(c)).unwrap_or(rest.len())]))
    });
    PUNCTUATED.find_iter(text).map(|word| (word.start(), word.as_str())).chain(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_forms_of_a_telling_word_count_once() {
        for (query, text, shared) in [
            ("who are we pitching to?", "Who we are. The PITCH, and pitches.", 1),
            ("our policies for running tests", "A policy: run each test.", 3),
            ("run out", "Our runway is out of reach.", 0),
            ("3.9 C++", "Python v3.9.1 and c++17", 2),
            ("3.9 C++ 1.10", "3.90, 13.9, 3 9, C# and 1.100", 0),
            ("migrat", "After the migration", 1),
            ("pool_size", "poolSize is the size", 2),
            ("帮我查一下怎么扩大内需", "收入可以扩大内需。怎么办", 3),
            ("Nginx 证书", "今天把nginx的证书续期了", 2),
        ] {
            assert_eq!(Terms::of([&query.to_owned()]).weights([text].iter()), [shared * 500], "{query}");
        }
    }
}
