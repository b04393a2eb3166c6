//! What a near hit is judged by: the parts of a query that say something about its subject.

use super::pattern::{Kind, Pattern};
use super::{Query, Term};
use crate::text::words::{self, Forms, MAX_WORD_BYTES};

/// A set of clues is a `u64`. Later ones, which only a pasted paragraph has, are not used.
pub const MAX_CLUES: usize = 64;

/// A word in any of its forms, a literal, or a pair of Chinese characters or a lone one.
#[derive(Clone, Debug, PartialEq)]
pub struct Clue {
    /// Any of these will do.
    pub spellings: Vec<Spelling>,
    /// The index of the term that it comes from.
    pub term: usize,
    /// Whether it was cut from a Chinese sentence, where half of all pairs lie across two words and mean nothing.
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Spelling {
    Word(Forms),
    Exact(Pattern),
}

impl Clue {
    /// Its word, if it is just one.
    pub fn word(&self) -> Option<&str> {
        match self.spellings.as_slice() {
            [Spelling::Word(forms)] => Some(&forms.word),
            _ => None,
        }
    }

    pub fn mend(&mut self, word: &str) {
        self.spellings = vec![Spelling::Word(Forms::of(word))];
    }

    pub fn is_required(&self) -> bool {
        self.spellings.iter().all(|spelling| matches!(spelling, Spelling::Exact(Pattern { kind: Kind::Quoted, .. })))
    }
}

pub fn of(query: &Query) -> Vec<Clue> {
    let mut clues = Vec::<Clue>::new();
    for (index, term) in query.terms.iter().enumerate().filter(|(_, term)| !term.is_filler()) {
        let is_guess =
            term.patterns.iter().all(|run| run.is_plain_cjk() && words::between_fillers(&run.text).count() > 1);
        for spellings in of_term(term) {
            if clues.iter().all(|clue| clue.spellings != spellings) {
                clues.push(Clue { spellings, term: index, is_guess });
            }
        }
    }
    clues.sort_by_key(|clue| !clue.is_required());
    clues.truncate(MAX_CLUES);
    clues
}

/// How many of the clues a conversation has to hold: a quarter, and at least two unless the query has only two words.
pub fn needed(clues: &[Clue]) -> u32 {
    match clues {
        [_] => 1,
        [one, other] if one.term != other.term => 1,
        _ => clues.len().div_ceil(4).clamp(2, 4) as u32,
    }
}

fn of_term(term: &Term) -> Vec<Vec<Spelling>> {
    let is_hangul = |c: char| ('\u{ac00}'..='\u{d7a3}').contains(&c);
    match term.patterns.as_slice() {
        [run] if run.is_plain_cjk() && run.text.chars().count() > 2 && !run.text.contains(is_hangul) => {
            let mut pairs = Vec::new();
            for piece in words::between_fillers(&run.text) {
                let characters: Vec<_> = piece.split_inclusive(|_| true).collect();
                pairs.extend(
                    characters
                        .windows(characters.len().clamp(1, 2))
                        .map(|pair| Pattern::anywhere(&pair.concat(), Kind::Fixed)),
                );
            }
            pairs.into_iter().map(|pair| vec![Spelling::Exact(pair)]).collect()
        }
        patterns => vec![patterns.iter().map(spelling).collect()],
    }
}

fn spelling(pattern: &Pattern) -> Spelling {
    let word = without_possessive(&pattern.text);
    if pattern.kind != Kind::Plain {
        Spelling::Exact(pattern.clone())
    } else if pattern.is_plain_cjk() {
        Spelling::Exact(Pattern::anywhere(words::without_particle(word), Kind::Fixed))
    } else if word.len() == 1 {
        // Nearly every text has it inside some word.
        Spelling::Exact(Pattern::whole_words(word, Kind::Fixed))
    } else if word.len() <= MAX_WORD_BYTES && word.chars().all(char::is_alphabetic) {
        Spelling::Word(Forms::of(word))
    } else {
        Spelling::Exact(Pattern::anywhere(word, Kind::Fixed))
    }
}

pub fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").filter(|owner| !owner.is_empty()).unwrap_or(word)
}
