//! Makes a segment out of transcripts.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::doc::{Brief, Layer, Record};
use super::postings::{self, List, PADDING};
use super::segment::{Counts, Initials, Origin, SECTIONS, Stretch, letter_bit};
use super::vocabulary::{SEPARATOR, TokenEntry};
use crate::log::{Message, Role, Summary, Transcript};
use crate::text::fold::fold;
use crate::text::{is_cjk, paired_tokens, pinyin};

/// No two docs share a run of `1 << RUN_BITS` positions, so a small table leads from a position to its doc.
const RUN_BITS: u32 = 5;
/// What a stretch and a doc add to a segment beside their text.
const STRETCH_WEIGHT: usize = 256;
const DOC_WEIGHT: usize = 64;

#[derive(Default)]
pub struct Builder {
    stretches: Vec<Stretch>,
    /// For each of `stretches`. They become docs after every message has.
    actions: Vec<Vec<Message>>,
    briefs: Vec<Brief>,
    records: Vec<Record>,
    initials: Vec<Initials>,
    letters: Vec<u64>,
    starts: Vec<u32>,
    /// The doc of each run of positions.
    runs: Vec<u32>,
    passed: Vec<u64>,
    titles: Vec<u8>,
    text: Vec<u8>,
    vocabulary: Vocabulary,
    pub weight: usize,
}

#[derive(Default)]
struct Vocabulary {
    spellings: String,
    tokens: Vec<Token>,
    /// Most tokens fit in a number, which is quicker to hash and compare.
    short: HashMap<u64, u32>,
    long: HashMap<Box<str>, u32>,
}

struct Token {
    list: List,
    letters: u64,
    /// In [`Vocabulary::spellings`].
    spelling: Range<u32>,
    /// Zero for a number.
    hash: u32,
}

/// The sections that lead from a token to where it is.
#[derive(Default)]
struct Lists {
    spellings: Vec<u8>,
    entries: Vec<TokenEntry>,
    docs: Vec<u16>,
    positions: Vec<u8>,
}

impl Vocabulary {
    /// `rest` is the text from the token's start on.
    fn token(&mut self, text: &str, rest: &[u8]) -> &mut Token {
        let next = self.tokens.len() as u32;
        let index = if text.len() <= 8 {
            let bytes =
                rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
            *self.short.entry(u64::from_le_bytes(bytes) << (64 - 8 * text.len())).or_insert(next)
        } else {
            self.long.get(text).copied().unwrap_or_else(|| *self.long.entry(text.into()).or_insert(next))
        };
        if index == next {
            self.tokens.push(Token {
                list: List::default(),
                letters: text.bytes().fold(0, |letters, byte| letters | letter_bit(byte)),
                spelling: self.spellings.len() as u32..(self.spellings.len() + text.len()) as u32,
                hash: if text.bytes().all(|byte| byte.is_ascii_digit()) { 0 } else { xxh3_64(text.as_bytes()) as u32 },
            });
            self.spellings.push_str(text);
        }
        &mut self.tokens[index as usize]
    }
}

impl Lists {
    /// Adds the vocabulary's two tables, and returns where each ends.
    fn add(&mut self, Vocabulary { spellings, tokens, .. }: Vocabulary, runs: &[u32]) -> [u32; 2] {
        let spelling = |token: &Token| &spellings[token.spelling.start as usize..token.spelling.end as usize];
        let sort_key = |(index, token)| (spelling(token).starts_with(is_cjk), spelling(token), index);
        let mut order: Vec<_> = tokens.iter().enumerate().map(sort_key).collect();
        order.sort_unstable();
        let words_end = self.entries.len() + order.partition_point(|(is_cjk, ..)| !is_cjk);
        for (_, spelling, index) in order {
            self.end_entry();
            self.spellings.extend_from_slice(spelling.as_bytes());
            self.spellings.extend_from_slice(SEPARATOR.as_bytes());
            let list = &tokens[index].list.bytes;
            let start = self.positions.len();
            self.positions.extend_from_slice(list);
            self.positions.extend([0; PADDING]);
            let values = postings::decode(&self.positions[start..], list.len());
            postings::encode_docs(values.map(|value| runs[(value >> 1 >> RUN_BITS) as usize]), &mut self.docs);
            self.positions.truncate(start + list.len());
        }
        [words_end as u32, self.entries.len() as u32]
    }

    /// An entry is the end of one token's lists, and the start of the next one's.
    fn end_entry(&mut self) {
        let [spelling, docs, positions] =
            [self.spellings.len(), self.docs.len(), self.positions.len()].map(|at| at as u32);
        self.entries.push(TokenEntry { spelling, docs, positions });
    }
}

impl Builder {
    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    pub fn len(&self) -> usize {
        self.stretches.len()
    }

    pub fn add(&mut self, origin: Origin, transcript: Transcript) {
        let Transcript { summary, title, messages, actions, passed } = transcript;
        let docs = [self.add_docs(&summary, title.as_slice()), self.add_docs(&summary, &messages), 0..0];
        let all = || title.iter().chain(&messages).chain(&actions);
        let weight = STRETCH_WEIGHT + all().map(|message| message.text.len() + DOC_WEIGHT).sum::<usize>();
        let newest = messages.iter().chain(&actions).map(|message| message.time).fold(summary.created, i64::max);
        let first_passed = self.passed.len() as u32;
        self.passed.extend(passed);
        let passed = first_passed..self.passed.len() as u32;
        self.weight += weight;
        self.actions.push(actions);
        self.stretches.push(Stretch { origin, summary, docs, passed, weight, newest, language: OnceLock::new() });
    }

    fn add_docs(&mut self, summary: &Summary, messages: &[Message]) -> Range<u32> {
        let first = self.briefs.len() as u32;
        messages.iter().for_each(|message| self.add_doc(summary, message));
        first..self.briefs.len() as u32
    }

    fn add_doc(&mut self, summary: &Summary, message: &Message) {
        let start = (self.runs.len() as u32) << RUN_BITS;
        let mut position = start;
        let mut letters = 0;
        let mut wording = 0u32;
        let folded = fold(&message.text);
        for found in paired_tokens(&folded) {
            let token = self.vocabulary.token(found.text, &folded.as_bytes()[found.start..]);
            token.list.push(position << 1 | u32::from(found.spaced));
            letters |= token.letters;
            wording = wording.wrapping_mul(31).wrapping_add(token.hash);
            position += found.width();
        }
        // The gap keeps a phrase from running on into the next doc.
        position += 1;
        self.starts.push(start);
        self.runs.resize(position.div_ceil(1 << RUN_BITS) as usize, self.briefs.len() as u32);

        let is_title = message.role == Role::Title;
        if is_title {
            let initials = Initials { doc: self.briefs.len() as u32, letters: pinyin::initials(&message.text) };
            self.initials.extend(Some(initials).filter(|initials| initials.letters != 0));
        }
        self.letters.push(letters);
        self.briefs.push(Brief {
            time: if is_title { summary.created } else { message.time },
            wording: if message.role == Role::File { xxh3_64(message.text.as_bytes()) as u32 } else { wording },
            length: (position - start).try_into().unwrap_or(u16::MAX),
            role: message.role as u8,
            flags: flags(summary, message),
        });
        let texts = if is_title { &mut self.titles } else { &mut self.text };
        self.records.push(Record {
            seq: message.seq,
            identity: message.identity(),
            written: message.time,
            cause: message.cause.map_or(0, |seq| seq.saturating_add(1)),
            turn: message.turn,
            step: message.step,
            text_start: texts.len() as u32,
            text_length: message.text.len() as u32,
            id_length: message.id.len() as u64,
        });
        texts.extend_from_slice(message.text.as_bytes());
        texts.extend_from_slice(message.id.as_bytes());
    }

    /// The segment's sections.
    pub fn finish(mut self) -> [Vec<u8>; SECTIONS] {
        let mut lists = Lists::default();
        let said_docs = self.briefs.len() as u32;
        let [said_words, said] = lists.add(std::mem::take(&mut self.vocabulary), &self.runs);
        let mut stretches = std::mem::take(&mut self.stretches);
        for (stretch, actions) in stretches.iter_mut().zip(std::mem::take(&mut self.actions)) {
            stretch.docs[Layer::Actions as usize] = self.add_docs(&stretch.summary, &actions);
        }
        let [action_words, all] = lists.add(self.vocabulary, &self.runs);
        lists.end_entry();
        lists.positions.extend([0; PADDING]);
        let chinese_titles = self.initials.len() as u32;
        let tables = [0, said_words, said, action_words, all];
        [
            postcard::to_stdvec(&stretches).expect("a stretch is plain data"),
            bytes(vec![Counts { said_docs, docs: self.briefs.len() as u32, chinese_titles, tables }]),
            bytes(self.briefs),
            self.titles,
            bytes(self.initials),
            bytes(self.letters),
            bytes(self.starts),
            bytes(self.records),
            bytes(self.passed),
            lists.spellings,
            bytes(lists.entries),
            bytes(lists.docs),
            lists.positions,
            self.text,
        ]
    }
}

fn bytes<T: bytemuck::Pod>(items: Vec<T>) -> Vec<u8> {
    bytemuck::cast_slice(&items).to_vec()
}

fn flags(summary: &Summary, message: &Message) -> u8 {
    let inherited = if message.seq < summary.inherited { Brief::INHERITED } else { 0 };
    let report = if message.is_report { Brief::REPORT } else { 0 };
    let delegated = match message.role {
        Role::Assistant if summary.is_delegated(message.seq) => Brief::DELEGATED,
        Role::Title if summary.is_delegated(message.seq) => Brief::UNSEARCHED,
        _ => 0,
    };
    inherited | report | delegated
}
