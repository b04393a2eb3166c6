//! A segment's distinct tokens, and the way from each to its positions.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memchr::memmem;

use super::postings;

/// Stands before and after each token.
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
    pub(super) tokens: &'a [TokenEntry],
    pub(super) spellings: &'a [u8],
    pub(super) postings: &'a [u8],
    /// Messages and actions list a token apart.
    pub(super) lists_per_token: usize,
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
        let edge = |anchored| if anchored { SEPARATOR } else { "" };
        let needle = [edge(from_start), text, edge(to_end)].concat();
        let mut tokens = self.tokens;
        let start = tokens[0].spelling as usize - SEPARATOR.len();
        let end = tokens[tokens.len() - 1].spelling as usize;
        let finder = memmem::Finder::new(&needle);
        let most = if from_start && to_end { self.lists_per_token } else { usize::MAX };
        let mut found = Vec::new();
        let mut from = start;
        while found.len() < most
            && let Some(distance) = finder.find(&self.spellings[from..end])
        {
            let at = from + distance + edge(from_start).len();
            // The separator after this token is also the one before the next.
            from = at + text.len();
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
        found
    }

    pub fn all(self) -> impl Iterator<Item = Spelled<'a>> {
        self.tokens.windows(2).map(move |pair| self.entry(pair))
    }

    /// Each position of the token, in order, and whether a space comes before it.
    pub fn positions(&self, token: &Spelled) -> impl Iterator<Item = (u32, bool)> + use<'a> {
        postings::decode(&self.postings[token.list.start..], token.list.len()).map(|value| (value >> 1, value & 1 == 1))
    }

    /// The first of these tokens.
    fn entry(&self, tokens: &[TokenEntry]) -> Spelled<'a> {
        let token = &self.spellings[tokens[0].spelling as usize..tokens[1].spelling as usize - SEPARATOR.len()];
        Spelled { token, offset: 0, ends_token: true, list: tokens[0].postings as usize..tokens[1].postings as usize }
    }
}
