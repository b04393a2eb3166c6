//! A segment's distinct tokens, and the way from each to its docs and positions.
//!
//! Words and marks are in one sorted table, which searches inside words pass over again and again. CJK pairs are many
//! more, and only ever looked up, so their table stays on disk. Actions have two tables of their own.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memchr::{memchr_iter, memmem};

use super::blocks::Window;
use super::postings::{self, PADDING};
use super::segment::{Section, Segment, Tables};
use crate::text::is_cjk;

/// Stands after each token.
pub const SEPARATOR: &str = "\n";

/// [`Section::Fences`] has the key of every so many pairs.
pub const FENCE_DISTANCE: u32 = 128;

/// Where a pair's two lists start. One more entry after each table marks the ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PairEntry {
    /// Its [`prefix`], which is all of it.
    pub key: u64,
    pub docs: u32,
    pub positions: u32,
}

/// The first eight bytes of a token of that length, in a number that sorts as they do. `rest` starts with the token.
pub fn prefix(rest: &[u8], length: usize) -> u64 {
    let bytes = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
    let unused = 64 - 8 * length.min(8);
    u64::from_be_bytes(bytes) >> unused << unused
}

/// Likewise for a word, and where its spelling starts.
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
    /// Empty for a pair.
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
}

impl<'a> Vocabulary<'a> {
    /// How many docs, from the first on, its tokens can lie in.
    pub fn doc_count(self) -> u32 {
        if self.with_actions { self.segment.counts.docs } else { self.segment.counts.said_docs }
    }

    /// The tokens that hold `text`. With `from_start` or `to_end` it has to reach that end of the token.
    pub fn spelled(self, text: &str, from_start: bool, to_end: bool) -> Vec<Spelled<'a>> {
        let mut found = Vec::new();
        for Tables { words, pairs } in self.tables() {
            let table = words[0]..words[1];
            if text.starts_with(is_cjk) {
                self.find_pairs(pairs[0]..pairs[1], text, to_end, &mut found);
            } else if from_start {
                let onward = self.onward_from(table, text.as_bytes()).map(|row| self.rows(row..row + 1).get(0));
                let starting = onward.take_while(|token| token.token.starts_with(text.as_bytes()));
                let wanted = starting.map(|token| Spelled { ends_token: token.token.len() == text.len(), ..token });
                found.extend(wanted.take_while(|token| token.ends_token || !to_end));
            } else {
                self.scan(table, text, to_end, &mut found);
            }
        }
        found
    }

    /// Every word, but those that start with a digit.
    pub fn words(self) -> impl Iterator<Item = &'a [u8]> {
        self.tables().flat_map(move |Tables { words, .. }| {
            let rows = self.rows(self.onward_from(words[0]..words[1], b"a"));
            (0..rows.entries.len() - 1).map(move |row| rows.get(row).token)
        })
    }

    /// Each doc that has the token, and how often. That may be not at all.
    pub fn docs<'w>(self, token: &Spelled, window: &'w mut Window) -> impl Iterator<Item = (usize, u16)> + use<'w>
    where
        'a: 'w,
    {
        let bytes = 2 * token.docs.start..2 * token.docs.end;
        // A short text is inside thousands of words, whose lists would take as many reads.
        postings::decode_docs(match token.token {
            [] => self.segment.read(window, Section::Holders, bytes),
            _ => self.segment.mapped(Section::Holders, bytes),
        })
    }

    /// Each position of the token, in order, and whether a space comes before it.
    pub fn positions<'w>(self, token: &Spelled, window: &'w mut Window) -> impl Iterator<Item = (u32, bool)> + use<'w> {
        let Range { start, end } = token.positions;
        let bytes = self.segment.read(window, Section::Positions, start..end + PADDING as u32);
        postings::decode(bytes, token.positions.len()).map(|value| (value >> 1, value & 1 == 1))
    }

    fn tables(self) -> impl Iterator<Item = Tables> {
        let [said, actions] = self.segment.counts.tables;
        [self.with_said.then_some(said), self.with_actions.then_some(actions)].into_iter().flatten()
    }

    /// The pair or lone character that `text` is or, unless `is_whole`, starts.
    fn find_pairs(self, table: Range<u32>, text: &str, is_whole: bool, found: &mut Vec<Spelled<'a>>) {
        let least = prefix(text.as_bytes(), text.len());
        let most = if is_whole { least } else { least | u64::MAX.unbounded_shr(8 * text.len() as u32) };
        let first_fence = table.start.div_ceil(FENCE_DISTANCE);
        let fences: &[u64] = self.segment.mapped(Section::Fences, first_fence..table.end.div_ceil(FENCE_DISTANCE));
        let row_of = |fence: usize| (first_fence + fence as u32) * FENCE_DISTANCE;
        let start = fences.partition_point(|&key| key <= least).checked_sub(1).map_or(table.start, row_of);
        let end = row_of(fences.partition_point(|&key| key <= most)).min(table.end);

        const SIZE: usize = size_of::<PairEntry>();
        let mut window = Window::default();
        let bytes = self.segment.read(&mut window, Section::Pairs, start * SIZE as u32..(end + 1) * SIZE as u32);
        for rows in bytes.as_chunks::<SIZE>().0.windows(2) {
            let [this, next] = [rows[0], rows[1]].map(bytemuck::cast::<_, PairEntry>);
            if (least..=most).contains(&this.key) {
                let (docs, positions) = (this.docs..next.docs, this.positions..next.positions);
                found.push(Spelled { token: &[], offset: 0, ends_token: this.key == least, docs, positions });
            }
        }
    }

    /// Finds the text anywhere in the table's words.
    fn scan(self, table: Range<u32>, text: &str, to_end: bool, found: &mut Vec<Spelled<'a>>) {
        let entry = |row: u32| self.segment.mapped::<TokenEntry>(Section::Tokens, row..row + 1)[0];
        let base = entry(table.start).spelling;
        let spellings: &[u8] = self.segment.mapped(Section::Spellings, base..entry(table.end).spelling);
        let needle = [text, if to_end { SEPARATOR } else { "" }].concat();
        let mut row = table.start;
        let mut counted = 0;
        for at in memmem::find_iter(spellings, &needle) {
            // These bytes are in the processor's cache, which the entries that a search would visit are not.
            row += memchr_iter(SEPARATOR.as_bytes()[0], &spellings[counted..at]).count() as u32;
            counted = at;
            let word = self.rows(row..row + 1);
            let whole = word.get(0);
            let offset = base + at as u32 - word.base;
            found.push(Spelled { offset, ends_token: offset as usize + text.len() == whole.token.len(), ..whole });
        }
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
