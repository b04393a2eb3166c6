//! Makes a segment out of transcripts.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::postings::{List, PADDING};
use super::segment::{BLOCK_BITS, Doc, Log, SECTIONS, Said, Span, letter_bit, weight};
use super::vocabulary::{SEPARATOR, TokenEntry};
use crate::log::{Message, Role, Summary, Transcript};
use crate::text::fold::fold;
use crate::text::{pinyin, tokens};

#[derive(Default)]
pub struct Builder {
    logs: Vec<Log>,
    /// For each of `logs`. They become docs after every message has.
    actions: Vec<Vec<Message>>,
    docs: Vec<Doc>,
    spans: Vec<Span>,
    blocks: Vec<u32>,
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

impl Builder {
    pub fn is_empty(&self) -> bool {
        self.logs.is_empty()
    }

    pub fn len(&self) -> usize {
        self.logs.len()
    }

    pub fn add(&mut self, key: &str, stamp: u64, lineage: u64, transcript: Transcript) {
        let Transcript { summary, title, messages, actions } = transcript;
        let first = self.docs.len();
        for message in title.iter().chain(&messages) {
            self.add_doc(message, flags(&summary, message));
        }
        self.weight += weight(title.iter().chain(&messages).chain(&actions).map(|message| message.text.len()));
        self.actions.push(actions);
        self.logs.push(Log {
            key: key.to_owned(),
            stamp,
            lineage,
            summary,
            docs: first..self.docs.len(),
            actions: 0..0,
        });
    }

    fn add_doc(&mut self, message: &Message, flags: u8) {
        let start = (self.blocks.len() as u32) << BLOCK_BITS;
        let mut position = start;
        let mut letters = 0;
        let mut wording = 0u32;
        let folded = fold(&message.text);
        let mut at = 0;
        for found in tokens(&folded) {
            at += usize::from(found.spaced);
            let token = self.vocabulary.token(found.text, &folded.as_bytes()[at..]);
            token.list.push(position << 1 | u32::from(found.spaced));
            letters |= token.letters;
            wording = wording.wrapping_mul(31).wrapping_add(token.hash);
            position += found.width();
            at += found.text.len();
        }
        // The gap keeps a phrase from running on into the next doc.
        position += 1;
        self.spans.push(Span { start, length: position - start });
        self.blocks.resize(position.div_ceil(1 << BLOCK_BITS) as usize, self.docs.len() as u32);

        if message.role == Role::Title {
            letters |= u64::from(pinyin::initials(&message.text)) << Doc::INITIALS_SHIFT;
        }
        let texts = if message.role == Role::Title { &mut self.titles } else { &mut self.text };
        self.docs.push(Doc {
            time: message.time,
            seq: message.seq,
            identity: message.identity(),
            letters,
            wording,
            turn: message.turn,
            step: message.step,
            text_start: texts.len() as u32,
            text_length: message.text.len() as u32,
            id_length: message.id.len() as u16,
            role: message.role as u8,
            flags,
        });
        texts.extend_from_slice(message.text.as_bytes());
        texts.extend_from_slice(message.id.as_bytes());
    }

    /// The segment's sections.
    pub fn finish(mut self) -> [Vec<u8>; SECTIONS] {
        let said = Said { docs: self.docs.len() as u32, tokens: self.vocabulary.tokens.len() as u32 };
        // From here on each token gets a second entry.
        self.vocabulary.short.clear();
        self.vocabulary.long.clear();
        for (log, actions) in std::mem::take(&mut self.actions).into_iter().enumerate() {
            let first = self.docs.len();
            for action in actions {
                self.add_doc(&action, flags(&self.logs[log].summary, &action));
            }
            self.logs[log].actions = first..self.docs.len();
        }

        let Vocabulary { spellings: unsorted, mut tokens, .. } = self.vocabulary;
        let spelling = |token: &Token| &unsorted.as_bytes()[token.spelling.start as usize..token.spelling.end as usize];
        let (of_messages, of_actions) = tokens.split_at_mut(said.tokens as usize);
        for table in [of_messages, of_actions] {
            table.sort_by_cached_key(spelling);
        }
        let mut spellings = Vec::with_capacity(unsorted.len() + tokens.len());
        let mut postings =
            Vec::with_capacity(tokens.iter().map(|token| token.list.bytes.len()).sum::<usize>() + PADDING);
        let mut entries = Vec::with_capacity(tokens.len() + 1);
        for token in tokens {
            entries.push(TokenEntry { spelling: spellings.len() as u32, postings: postings.len() as u32 });
            spellings.extend_from_slice(spelling(&token));
            spellings.extend_from_slice(SEPARATOR.as_bytes());
            postings.extend_from_slice(&token.list.bytes);
        }
        entries.push(TokenEntry { spelling: spellings.len() as u32, postings: postings.len() as u32 });
        postings.extend([0; PADDING]);

        [
            serde_json::to_vec(&self.logs).expect("a log is plain data"),
            bytemuck::bytes_of(&said).to_vec(),
            self.titles,
            bytemuck::cast_slice(&self.docs).to_vec(),
            bytemuck::cast_slice(&self.spans).to_vec(),
            bytemuck::cast_slice(&self.blocks).to_vec(),
            spellings,
            bytemuck::cast_slice(&entries).to_vec(),
            postings,
            self.text,
        ]
    }
}

fn flags(summary: &Summary, message: &Message) -> u8 {
    let inherited = if message.seq < summary.inherited { Doc::INHERITED } else { 0 };
    let report = if message.is_report { Doc::REPORT } else { 0 };
    let delegated = match message.role {
        Role::Assistant if summary.is_delegated(message.seq) => Doc::DELEGATED,
        Role::Title if summary.is_delegated(message.seq) => Doc::UNSEARCHED,
        _ => 0,
    };
    inherited | report | delegated
}
