//! Turns the tokens of some texts, in their order, into each token's lists.
//!
//! Adding to a hundred thousand lists as the text goes by would miss the processor's cache at each token. So the tokens
//! are only numbered then, and sorted at the end.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::postings;
use super::segment::Tables;
use super::vocabulary::{PairEntry, SEPARATOR, TokenEntry, prefix};
use crate::text::{Token, is_cjk, paired_tokens};

/// No two docs share a run of `1 << RUN_BITS` positions, so a small table leads from a position to its doc.
const RUN_BITS: u32 = 5;
/// In [`Pending::uses`], the end of a doc.
const END: u32 = u32::MAX;
/// So many tokens are looked up at a time.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Inverter {
    /// Each doc's first position.
    pub starts: Vec<u32>,
    /// The doc of each run of positions.
    runs: Vec<u32>,
    pending: Pending,
    pub spellings: Vec<u8>,
    pub entries: Vec<TokenEntry>,
    pub pairs: Vec<PairEntry>,
    pub docs: Vec<u16>,
    pub positions: Vec<u8>,
}

/// The docs since the last tables were made. Tokens go by their numbers.
#[derive(Default)]
struct Pending {
    first_doc: usize,
    /// Each token of the text as `number << 1 | space before`.
    uses: Vec<u32>,
    spellings: String,
    /// In `spellings`.
    tokens: Vec<Range<u32>>,
    widths: Vec<u32>,
    /// Most tokens fit in a number, which is quicker to hash and compare.
    short: HashMap<u64, u32>,
    long: HashMap<Box<str>, u32>,
}

impl Pending {
    /// `key` is the token's [`prefix`].
    fn number(&mut self, token: &Token, key: u64) -> u32 {
        let next = self.tokens.len() as u32;
        let text = token.text;
        let number = match text.len() {
            ..=8 => *self.short.entry(key).or_insert(next),
            _ => self.long.get(text).copied().unwrap_or_else(|| *self.long.entry(text.into()).or_insert(next)),
        };
        if number == next {
            self.tokens.push(self.spellings.len() as u32..(self.spellings.len() + text.len()) as u32);
            self.spellings.push_str(text);
            self.widths.push(token.width());
        }
        number
    }

    /// The values of `position << 1 | space before`, token by token, and where each token's end.
    fn sorted_uses(&self, starts: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let mut cursors = vec![0u32; self.tokens.len()];
        self.uses.iter().filter(|&&used| used != END).for_each(|used| cursors[(used >> 1) as usize] += 1);
        let mut total = 0;
        cursors.iter_mut().for_each(|cursor| total += std::mem::replace(cursor, total));
        let mut values = vec![0; total as usize];
        for (uses, &start) in self.uses.split(|&used| used == END).zip(&starts[self.first_doc..]) {
            let mut position = start;
            for used in uses {
                let number = (used >> 1) as usize;
                values[cursors[number] as usize] = position << 1 | used & 1;
                cursors[number] += 1;
                position += self.widths[number];
            }
        }
        (values, cursors)
    }
}

impl Inverter {
    /// Adds a doc. Returns its length in positions, and a hash of its tokens in which all numbers are alike.
    pub fn add(&mut self, folded: &str) -> (u32, u32) {
        let start = (self.runs.len() as u32) << RUN_BITS;
        // The gap at its end keeps a phrase from running on into the next doc.
        let mut length = 1;
        let mut wording = 0u64;
        let mut tokens = paired_tokens(folded).peekable();
        let mut batch = Vec::with_capacity(BATCH);
        while tokens.peek().is_some() {
            batch.clear();
            for token in tokens.by_ref().take(BATCH) {
                let key = prefix(&folded.as_bytes()[token.start..], token.text.len());
                let hash = if token.text.len() > 8 { xxh3_64(token.text.as_bytes()) } else { key.swap_bytes() };
                let is_number = token.text.bytes().all(|byte| byte.is_ascii_digit());
                wording = wording.rotate_left(5).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ if is_number { 0 } else { hash };
                length += token.width();
                batch.push((token, key));
            }
            // In a loop of their own, the lookups wait for memory side by side.
            let known: [_; BATCH] = std::array::from_fn(|at| self.pending.short.get(&batch.get(at)?.1).copied());
            for ((token, key), known) in batch.iter().zip(known) {
                let number =
                    known.filter(|_| token.text.len() <= 8).unwrap_or_else(|| self.pending.number(token, *key));
                self.pending.uses.push(number << 1 | u32::from(token.spaced));
            }
        }
        self.pending.uses.push(END);
        self.runs.resize((start + length).div_ceil(1 << RUN_BITS) as usize, self.starts.len() as u32);
        self.starts.push(start);
        (length, xxh3_64(&wording.to_le_bytes()) as u32)
    }

    /// Makes the two tables of the docs since the last call.
    pub fn make_tables(&mut self) -> Tables {
        let mut pending =
            std::mem::replace(&mut self.pending, Pending { first_doc: self.starts.len(), ..Pending::default() });
        (pending.short, pending.long) = Default::default();
        let (values, ends) = pending.sorted_uses(&self.starts);
        pending.uses = Vec::new();

        let spelling = |number: u32| {
            let Range { start, end } = pending.tokens[number as usize];
            &pending.spellings[start as usize..end as usize]
        };
        let sort_key = |number| (spelling(number).starts_with(is_cjk), prefix(spelling(number).as_bytes(), 8), number);
        let mut order: Vec<_> = (0..pending.tokens.len() as u32).map(sort_key).collect();
        order.sort_unstable_by(|one, other| {
            (one.0, one.1).cmp(&(other.0, other.1)).then_with(|| spelling(one.2).cmp(spelling(other.2)))
        });
        let (words, pairs) = order.split_at(order.partition_point(|(is_cjk, ..)| !is_cjk));
        let values_of = |number: u32| {
            let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
            &values[start as usize..ends[number as usize] as usize]
        };

        let first = self.entries.len() as u32;
        for &(.., number) in words {
            self.entries.push(self.next_entry());
            self.spellings.extend_from_slice(spelling(number).as_bytes());
            self.spellings.extend_from_slice(SEPARATOR.as_bytes());
            self.add_lists(values_of(number));
        }
        let words = [first, self.entries.len() as u32];
        self.entries.push(self.next_entry());

        let first = self.pairs.len() as u32;
        for &(_, key, number) in pairs {
            self.pairs.push(self.next_pair(key));
            self.add_lists(values_of(number));
        }
        let pairs = [first, self.pairs.len() as u32];
        self.pairs.push(self.next_pair(u64::MAX));
        Tables { words, pairs }
    }

    fn add_lists(&mut self, values: &[u32]) {
        postings::encode(values, &mut self.positions);
        postings::encode_docs(values.iter().map(|value| self.runs[(value >> 1 >> RUN_BITS) as usize]), &mut self.docs);
    }

    fn next_entry(&self) -> TokenEntry {
        let [spelling, docs, positions] =
            [self.spellings.len(), self.docs.len(), self.positions.len()].map(|at| at as u32);
        TokenEntry { spelling, docs, positions }
    }

    fn next_pair(&self, key: u64) -> PairEntry {
        PairEntry { key, docs: self.docs.len() as u32, positions: self.positions.len() as u32 }
    }
}
