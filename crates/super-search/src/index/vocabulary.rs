//! A segment's distinct tokens, and the way from each to its positions.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memchr::memmem;

use super::postings;

/// Stands after each token.
pub const SEPARATOR: &str = "\n";

/// Where a token's spelling and its list start. One more entry marks the ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TokenEntry {
    pub spelling: u32,
    pub postings: u32,
}

#[derive(Clone, Copy)]
pub struct Vocabulary<'a> {
    /// The tokens of messages, and those of actions. Each table is sorted by spelling; one that is not searched is empty.
    pub(super) tables: [&'a [TokenEntry]; 2],
    pub(super) spellings: &'a [u8],
    pub(super) postings: &'a [u8],
}

/// A token in which some text was found.
pub struct Spelled<'a> {
    pub token: &'a [u8],
    /// How many bytes of the token come before the text.
    pub offset: u32,
    pub ends_token: bool,
    pub list: Range<usize>,
}

impl<'a> Vocabulary<'a> {
    /// The tokens that hold `text`. With `from_start` or `to_end` it has to reach that end of the token.
    pub fn spelled(&self, text: &str, from_start: bool, to_end: bool) -> Vec<Spelled<'a>> {
        let mut found = Vec::new();
        for table in self.tables.into_iter().filter(|table| !table.is_empty()) {
            if from_start {
                let starting = self.starting_with(table, text.as_bytes());
                let wanted = starting.map(|token| Spelled { ends_token: token.token.len() == text.len(), ..token });
                found.extend(wanted.take_while(|token| token.ends_token || !to_end));
            } else {
                self.scan(table, text, to_end, &mut found);
            }
        }
        found
    }

    /// Every token, but those that start with a digit or an ASCII mark.
    pub fn words(self) -> impl Iterator<Item = Spelled<'a>> {
        self.tables.into_iter().flat_map(move |table| self.onward_from(table, b"a"))
    }

    /// Each position of the token, in order, and whether a space comes before it.
    pub fn positions(&self, token: &Spelled) -> impl Iterator<Item = (u32, bool)> + use<'a> {
        postings::decode(&self.postings[token.list.start..], token.list.len()).map(|value| (value >> 1, value & 1 == 1))
    }

    fn starting_with(self, table: &'a [TokenEntry], start: &[u8]) -> impl Iterator<Item = Spelled<'a>> {
        self.onward_from(table, start).take_while(move |token| token.token.starts_with(start))
    }

    /// The tokens that do not sort before `least`.
    fn onward_from(self, table: &'a [TokenEntry], least: &[u8]) -> impl Iterator<Item = Spelled<'a>> + use<'a> {
        // The separator sorts before any byte of a token, so the spellings need not be cut at their ends.
        let is_before = |token: &TokenEntry| &self.spellings[token.spelling as usize..] < least;
        let first = table[..table.len().saturating_sub(1)].partition_point(is_before);
        table[first..].windows(2).map(move |pair| self.entry(pair))
    }

    /// Finds the text anywhere in the table's tokens.
    fn scan(&self, mut tokens: &[TokenEntry], text: &str, to_end: bool, found: &mut Vec<Spelled<'a>>) {
        let needle = [text, if to_end { SEPARATOR } else { "" }].concat();
        let start = tokens[0].spelling as usize;
        let end = tokens[tokens.len() - 1].spelling as usize;
        for at in memmem::find_iter(&self.spellings[start..end], &needle).map(|distance| start + distance) {
            // The next match of a short text is seldom far on.
            let is_before = |token: &TokenEntry| token.spelling as usize <= at;
            let mut reach = 8;
            while tokens.get(reach).is_some_and(is_before) {
                reach *= 8;
            }
            tokens = &tokens[tokens[..reach.min(tokens.len())].partition_point(is_before) - 1..];
            let whole = self.entry(tokens);
            let offset = at - tokens[0].spelling as usize;
            found.push(Spelled {
                offset: offset as u32,
                ends_token: offset + text.len() == whole.token.len(),
                ..whole
            });
        }
    }

    /// The first of these tokens.
    fn entry(&self, tokens: &[TokenEntry]) -> Spelled<'a> {
        let token = &self.spellings[tokens[0].spelling as usize..tokens[1].spelling as usize - SEPARATOR.len()];
        Spelled { token, offset: 0, ends_token: true, list: tokens[0].postings as usize..tokens[1].postings as usize }
    }
}
