//! Folded text to look for.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::text::{is_cjk, is_word, pinyin, splits_word};

/// How many other characters may lie among the pairs of a Chinese run.
pub const PAIR_SLACK: usize = 16;
/// A longer run is a sentence, which is whole only as it stands.
const MAX_RUN: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub text: String,
    pub kind: Kind,
    /// Whether a match must not start, or end, inside a word.
    pub starts_word: bool,
    pub ends_word: bool,
    /// Whether a match has to follow a space, or start its text.
    pub follows_space: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Typed with no syntax around it. Only this kind is ever widened.
    Plain,
    /// A flag, a `prefix*` or an exclusion.
    Fixed,
    /// Even a near hit has to have it.
    Quoted,
    /// In quotes that belong to the text. A near hit may have only some of its words.
    Pasted,
}

impl Pattern {
    /// Matches inside longer words too.
    pub fn anywhere(text: &str, kind: Kind) -> Self {
        Self { text: text.to_owned(), kind, starts_word: false, ends_word: false, follows_space: false }
    }

    pub fn whole_words(text: &str, kind: Kind) -> Self {
        Self { text: text.to_owned(), kind, starts_word: true, ends_word: true, follows_space: false }
    }

    /// Its characters, if it is a Chinese run that may match through its pairs.
    pub fn run(&self) -> Option<Vec<&str>> {
        let is_run = self.is_plain_cjk() && (3..=MAX_RUN).contains(&self.text.chars().count());
        is_run.then(|| self.text.split_inclusive(|_| true).collect())
    }

    pub fn is_plain_cjk(&self) -> bool {
        self.kind == Kind::Plain && self.text.chars().all(is_cjk)
    }

    pub fn may_be_pinyin(&self) -> bool {
        self.kind == Kind::Plain && pinyin::is_plausible(&self.text)
    }

    /// Where it stands in folded text. The matches do not overlap.
    pub fn find_in<'a>(&'a self, folded: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let finder = Finder::new(&self.text);
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let start = from + finder.find(&folded.as_bytes()[from..])?;
                let end = start + self.text.len();
                let is_cut =
                    self.starts_word && splits_word(folded, start) || self.ends_word && splits_word(folded, end);
                let is_glued = self.follows_space && start > 0 && !folded[..start].ends_with(' ');
                if !is_cut && !is_glued {
                    from = end;
                    return Some(start..end);
                }
                // Skipping the rest of the word keeps the time linear in a very long one.
                let rest = &folded[start..];
                let word = if self.starts_word { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { 0 };
                from = folded.ceil_char_boundary(start + word.max(1));
            }
        })
    }
}
