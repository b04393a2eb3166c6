//! What the search knows of language: words that say nothing, the forms of a word, and likely typos.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};
use zxcvbn::matching::patterns::MatchPattern;

use super::fold::fold;

/// A longer run of letters is an identifier or data, which has no other forms.
pub const MAX_WORD_BYTES: usize = 40;

const FILLERS: &str = "a about after again all also am an and any are as at be because been before being both but by \
    can could did didn't do does doesn't doing don't during for from had has have having he her here hers him his how \
    i i'm i've if in into is isn't it its just many me more most much my no not of on or other our out over please she \
    should so some such than that the their them then there these they this those to up us very was we were what when \
    where which while who whom whose why will with would you your \
    conversation conversations discuss discussed mention mentioned remember talk talked";

/// Forms that no stemmer joins.
const IRREGULAR: &str = "begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, \
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, \
    fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got, \
    give gave given, go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, \
    keep kept, know knew known, lose lost, make made, mean meant, meet met, pay paid, person people, \
    rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold, send sent, \
    sleep slept, speak spoke spoken, spend spent, stick stuck, take took taken, teach taught, tell told, \
    think thought, throw threw thrown, understand understood, win won, write wrote written";

const CONTRACTIONS: &str = "aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't that's \
    there's they're wasn't weren't what's won't wouldn't you're";

/// Longest first.
const KOREAN_PARTICLES: &str =
    "에서는 으로는 에서 으로 에게 까지 부터 처럼 보다 에는 을 를 이 가 은 는 에 의 도 로 와 과 만";

/// Question words and particles.
static CHINESE_FILLERS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "为什么|什么|怎么样|怎么|怎样|如何|哪里|哪些|哪个|多少|我们|你们|请问|[的了吗呢吧啊是哪谁]";
    Regex::new(&fold(words)).expect("the pattern is valid")
});

/// Whether it is a word such as `the` or `what`, which says nothing about the subject.
pub fn is_filler(word: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLERS.split(' ').collect());
    if word.is_ascii() {
        ALL.contains(word)
    } else {
        CHINESE_FILLERS.find(word).is_some_and(|filler| filler.len() == word.len())
    }
}

/// Whether it is one word of English, a name or a well-known password, in lower case.
pub fn is_in_dictionary(word: &str) -> bool {
    let may_be_word = word.len() <= 20 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_one_word = |estimate: zxcvbn::Entropy| match estimate.sequence() {
        [only] => matches!(only.pattern, MatchPattern::Dictionary(_)),
        _ => false,
    };
    may_be_word && is_one_word(zxcvbn::zxcvbn(word, &[]))
}

/// What lies between the fillers of a Chinese run.
pub fn between_fillers(run: &str) -> impl Iterator<Item = &str> {
    CHINESE_FILLERS.split(run)
}

/// `can't` for `cant`.
pub fn with_apostrophe(word: &str) -> Option<&'static str> {
    CONTRACTIONS.split(' ').find(|full| full.chars().filter(|&c| c != '\'').eq(word.chars()))
}

/// `서버` for `서버를`.
pub fn without_particle(word: &str) -> &str {
    let mut bases = KOREAN_PARTICLES.split(' ').filter_map(|particle| word.strip_suffix(particle));
    bases.find(|base| base.chars().count() > 1).unwrap_or(word)
}

/// A folded word and its other English forms.
#[derive(Clone, Debug, PartialEq)]
pub struct Forms {
    pub word: String,
    /// The start that its forms share, and the stem that they have: one pair, or several for an irregular word.
    families: Vec<(String, String)>,
}

impl Forms {
    pub fn of(word: &str) -> Self {
        let own_stem = stem(word);
        let mut groups = IRREGULAR.split(", ").map(|group| group.split(' ').collect::<Vec<_>>());
        let is_ours = |group: &Vec<&str>| {
            group.contains(&word) || (word.starts_with(&group[0][..2]) && stem(group[0]) == own_stem)
        };
        let members = groups.find(is_ours).unwrap_or_else(|| vec![word]);
        let family = |member: &str| {
            let stem = stem(member);
            // A stem may end in a letter that its forms lack: `retri` for `retry`, `make` for `making`.
            let start = stem.strip_suffix(['e', 'i']).filter(|start| start.len() > 1).unwrap_or(&stem);
            (start.to_owned(), stem)
        };
        Self { word: word.to_owned(), families: members.into_iter().map(family).collect() }
    }

    /// Each form starts with one of these.
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        self.families.iter().map(|(start, _)| start.as_str())
    }

    pub fn includes(&self, other: &str) -> bool {
        let is_in = |(start, family_stem): &(String, String)| other.starts_with(start) && stem(other) == *family_stem;
        let may_be_word = other.len() <= MAX_WORD_BYTES && other.chars().all(char::is_alphabetic);
        may_be_word && self.families.iter().any(is_in)
    }
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// A word that was not found, and may be mistyped.
pub struct Typo<'a> {
    typed: &'a str,
    letters: u64,
    length: usize,
    max_edits: usize,
}

impl<'a> Typo<'a> {
    /// `None` for a word so short that it is one edit from many others.
    pub fn new(typed: &'a str) -> Option<Self> {
        let length = typed.chars().count();
        let max_edits = if length < 7 { 1 } else { 2 };
        (length >= 4).then(|| Self { typed, letters: letters(typed), length, max_edits })
    }

    /// A quick test on the bytes of a token, which rules out nearly all of a vocabulary.
    pub fn may_mean(&self, token: &[u8]) -> bool {
        let typed = self.typed.as_bytes();
        let bytes_per_edit = typed.len().div_ceil(self.length);
        token.len().abs_diff(typed.len()) <= self.max_edits * bytes_per_edit
            && token.len() > 2
            && (token[0] == typed[0] || token.last() == typed.last())
            && !token.iter().any(u8::is_ascii_digit)
    }

    /// How many letters have to be added, dropped, changed or swapped to get `word`, if it is likely to be meant.
    pub fn edits_to(&self, word: &str) -> Option<usize> {
        let differing = (self.letters ^ letters(word)).count_ones() as usize;
        if differing > 2 * self.max_edits || !word.chars().all(char::is_alphabetic) {
            return None;
        }
        let edits = strsim::osa_distance(self.typed, word);
        // People seldom get the first letter wrong, and in a short word any other letter makes another word.
        let is_likely = match word.chars().next() == self.typed.chars().next() {
            true => self.length > 4 || differing == 0,
            false => edits == 1 && (self.length > 5 || differing == 0),
        };
        (is_likely && edits <= self.max_edits).then_some(edits)
    }
}

fn letters(word: &str) -> u64 {
    word.chars().fold(0, |bits, c| bits | 1 << (c as u32 % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_find_each_other() {
        for group in ["deploy deploying deployed", "retry retries retried", "making make made", "wrote writing written"]
        {
            for forms in group.split(' ').map(Forms::of) {
                assert!(group.split(' ').all(|other| forms.includes(other)), "{forms:?}");
            }
        }
        assert!(!Forms::of("port").includes("portal"));
    }

    #[test]
    fn only_likely_typos_are_mended() {
        let edits = |typed, word: &str| Typo::new(typed).filter(|typo| typo.may_mean(word.as_bytes()))?.edits_to(word);
        assert_eq!(edits("deplyoed", "deployed"), Some(1));
        assert_eq!(edits("acomodate", "accommodate"), Some(2));
        assert_eq!(edits("tset", "test"), Some(1));
        assert_eq!(edits("серевр", "сервер"), Some(1));
        for (typed, word) in [("teh", "the"), ("kiln", "kill"), ("zebra", "debra"), ("needles", "needle1")] {
            assert_eq!(edits(typed, word), None, "{typed}");
        }
    }
}
