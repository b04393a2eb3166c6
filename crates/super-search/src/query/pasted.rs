//! What a history would have, if a query's quotes and dashes were pasted with its text.
//!
//! Each sign is some terms. It holds if one doc has them all.

use super::Query;
use super::items::{Item, items};
use super::pattern::{Kind, Pattern};
use super::terms::Term;
use crate::text::fold::fold;
use crate::text::markup::without_terminal_codes;
use crate::text::tokens;

/// A shorter query may stand in some message by chance.
const MIN_QUOTATION_WORDS: usize = 4;
const MIN_OTHER_TERMS: usize = 3;
/// Each costs a search for a phrase.
const MAX_QUOTES: usize = 4;

impl Query {
    fn folded(&self) -> String {
        fold(&without_terminal_codes(&self.text)).trim().to_owned()
    }

    /// All of it, word for word. None if it is one term anyway.
    pub fn verbatim(&self) -> Option<Term> {
        let whole = || Pattern { starts_word: true, ..Pattern::anywhere(&self.folded(), Kind::Fixed) };
        self.typed_terms().nth(1).map(|_| Term::any_of([whole()]))
    }

    /// Whether its quotes are a small part of a sentence, which is still worth searching if nothing has what they enclose.
    pub fn quotes_in_passing(&self) -> bool {
        let quoted = self.terms.iter().filter(|term| term.is_required()).count();
        quoted > 0 && self.terms.len() - quoted >= MIN_OTHER_TERMS
    }

    /// That it is long, and stands somewhere word for word.
    pub fn sign_of_quotation(&self) -> Option<Vec<Term>> {
        let is_long = self.text.split_whitespace().count() >= MIN_QUOTATION_WORDS;
        self.verbatim().filter(|_| is_long).map(|verbatim| vec![verbatim])
    }

    /// That its first word, the program, stands with one of the words that it would exclude, as a flag.
    pub fn sign_of_flags(&self) -> Option<Vec<Term>> {
        let as_flag = |item| match item {
            Item::Dashed(flag) => Some(Pattern { follows_space: true, ..Pattern::whole_words(&flag, Kind::Fixed) }),
            _ => None,
        };
        let flags: Vec<_> = items(&without_terminal_codes(&self.text)).into_iter().filter_map(as_flag).collect();
        let program = self.terms.first()?.typed().next()?;
        let terms = [Term::any_of([Pattern::whole_words(&program.text, Kind::Fixed)]), Term::any_of(flags.clone())];
        (!flags.is_empty() && !self.excluded.is_empty()).then(|| terms.into())
    }

    /// That one of its quotes stands beside the same text: two tokens outside it, or one and all that it encloses.
    pub fn sign_of_quotes(&self) -> Option<Vec<Term>> {
        if !self.terms.iter().any(Term::is_required) {
            return None;
        }
        let folded = self.folded();
        let tokens: Vec<_> = tokens(&folded).collect();
        let quotes: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at].text == "\"").collect();
        let context = |first: Option<usize>, last: usize| {
            let last = tokens.get(last)?;
            Some(Pattern::whole_words(&folded[tokens[first?].start..last.start + last.text.len()], Kind::Fixed))
        };
        let mut contexts = Vec::new();
        for pair in quotes.chunks(2).take(MAX_QUOTES) {
            let opening = pair[0];
            contexts.extend(context(opening.checked_sub(2), opening));
            if let Some(&closing) = pair.get(1) {
                contexts.extend(context(opening.checked_sub(1), closing));
                contexts.extend(context(Some(opening), closing + 1));
                contexts.extend(context(Some(closing), closing + 2));
            }
        }
        (!contexts.is_empty()).then(|| vec![Term::any_of(contexts)])
    }
}
