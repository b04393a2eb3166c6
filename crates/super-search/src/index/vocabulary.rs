//! A segment's distinct tokens, and the way from each to its docs and positions.
//!
//! There are four tables, each sorted by spelling: the words and marks of what was said, its CJK pairs, and the same two
//! for actions. A search inside words thus never passes over the pairs, which are many.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memchr::memmem;

use super::blocks::Window;
use super::postings::{self, PADDING};
use super::segment::{Section, Segment};
use crate::text::is_cjk;

/// Stands after each token.
pub const SEPARATOR: &str = "\n";

/// Where a token's spelling and its two lists start. One more entry marks the ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TokenEntry {
    pub spelling: u32,
    pub docs: u32,
    pub positions: u32,
}

#[derive(Clone, Copy)]
pub struct Vocabulary<'a> {
    pub segment: &'a Segment,
    pub with_said: bool,
    pub with_actions: bool,
}

/// A token in which some text was found.
pub struct Spelled<'a> {
    pub token: &'a [u8],
    /// How many bytes of the token come before the text.
    pub offset: u32,
    pub ends_token: bool,
    docs: Range<u32>,
    /// In bytes.
    pub positions: Range<u32>,
}

/// Some tokens in a row.
struct Rows<'a> {
    entries: &'a [TokenEntry],
    spellings: &'a [u8],
    /// Where `spellings` starts in its section.
    base: u32,
}

impl<'a> Rows<'a> {
    fn get(&self, row: usize) -> Spelled<'a> {
        let (this, next) = (self.entries[row], self.entries[row + 1]);
        let spelling = (this.spelling - self.base) as usize..(next.spelling - self.base) as usize - SEPARATOR.len();
        Spelled {
            token: &self.spellings[spelling],
            offset: 0,
            ends_token: true,
            docs: this.docs..next.docs,
            positions: this.positions..next.positions,
        }
    }

    /// Finds the text anywhere in the tokens.
    fn scan(&self, text: &str, to_end: bool, found: &mut Vec<Spelled<'a>>) {
        let needle = [text, if to_end { SEPARATOR } else { "" }].concat();
        let mut row = 0;
        for at in memmem::find_iter(self.spellings, &needle).map(|distance| self.base + distance as u32) {
            // The next match of a short text is seldom far on.
            let is_before = |token: &TokenEntry| token.spelling <= at;
            let ahead = &self.entries[row..];
            let mut reach = 8;
            while ahead.get(reach).is_some_and(is_before) {
                reach *= 8;
            }
            row += ahead[..reach.min(ahead.len())].partition_point(is_before) - 1;
            let whole = self.get(row);
            let offset = at - self.entries[row].spelling;
            found.push(Spelled { offset, ends_token: offset as usize + text.len() == whole.token.len(), ..whole });
        }
    }
}

impl<'a> Vocabulary<'a> {
    /// How many docs, from the first on, its tokens can lie in.
    pub fn doc_count(self) -> u32 {
        if self.with_actions { self.segment.counts.docs } else { self.segment.counts.said_docs }
    }

    /// The tokens that hold `text`. With `from_start` or `to_end` it has to reach that end of the token.
    pub fn spelled(self, text: &str, from_start: bool, to_end: bool) -> Vec<Spelled<'a>> {
        let mut found = Vec::new();
        for table in self.tables(text.starts_with(is_cjk)) {
            if from_start {
                let onward = self.onward_from(table, text.as_bytes()).map(|row| self.rows(row..row + 1).get(0));
                let starting = onward.take_while(|token| token.token.starts_with(text.as_bytes()));
                let wanted = starting.map(|token| Spelled { ends_token: token.token.len() == text.len(), ..token });
                found.extend(wanted.take_while(|token| token.ends_token || !to_end));
            } else {
                self.rows(table).scan(text, to_end, &mut found);
            }
        }
        found
    }

    /// Every word, but those that start with a digit.
    pub fn words(self) -> impl Iterator<Item = &'a [u8]> {
        self.tables(false).flat_map(move |table| {
            let rows = self.rows(self.onward_from(table, b"a"));
            (0..rows.entries.len() - 1).map(move |row| rows.get(row).token)
        })
    }

    /// Each doc that has the token, and how often. That may be not at all.
    pub fn docs(self, token: &Spelled) -> impl Iterator<Item = (usize, u16)> + use<'a> {
        postings::decode_docs(self.segment.mapped(Section::Holders, token.docs.clone()))
    }

    /// Each position of the token, in order, and whether a space comes before it.
    pub fn positions<'w>(self, token: &Spelled, window: &'w mut Window) -> impl Iterator<Item = (u32, bool)> + use<'w> {
        let Range { start, end } = token.positions;
        let bytes = self.segment.read(window, Section::Positions, start..end + PADDING as u32);
        postings::decode(bytes, token.positions.len()).map(|value| (value >> 1, value & 1 == 1))
    }

    fn tables(self, of_cjk: bool) -> impl Iterator<Item = Range<u32>> {
        let starts = self.segment.counts.tables;
        let firsts = [self.with_said.then_some(0), self.with_actions.then_some(2)].into_iter().flatten();
        firsts.map(move |first| first + usize::from(of_cjk)).map(move |table| starts[table]..starts[table + 1])
    }

    fn rows(self, tokens: Range<u32>) -> Rows<'a> {
        let entries: &[TokenEntry] = self.segment.mapped(Section::Tokens, tokens.start..tokens.end + 1);
        let base = entries[0].spelling;
        Rows { entries, spellings: self.segment.mapped(Section::Spellings, base..entries[tokens.len()].spelling), base }
    }

    /// The table's tokens that do not sort before `least`. Only those that it compares are checked for damage.
    fn onward_from(self, table: Range<u32>, least: &[u8]) -> Range<u32> {
        let Range { start: mut low, end: mut high } = table;
        while low < high {
            let middle = low.midpoint(high);
            match self.rows(middle..middle + 1).get(0).token < least {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low..table.end
    }
}
