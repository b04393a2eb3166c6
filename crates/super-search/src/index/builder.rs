//! Makes a segment out of transcripts.

use std::ops::Range;
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use super::doc::{Brief, Layer, Record};
use super::inverter::Inverter;
use super::postings::PADDING;
use super::segment::{Counts, Initials, LETTER_BITS, Origin, SECTIONS, Stretch};
use super::vocabulary::FENCE_DISTANCE;
use crate::log::{Message, Role, Summary, Transcript};
use crate::text::fold::fold;
use crate::text::pinyin;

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
    passed: Vec<u64>,
    titles: Vec<u8>,
    text: Vec<u8>,
    inverter: Inverter,
    pub weight: usize,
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
        let folded = fold(&message.text);
        let (length, wording) = self.inverter.add(&folded);
        self.letters.push(folded.bytes().fold(0, |letters, byte| letters | LETTER_BITS[usize::from(byte)]));

        let is_title = message.role == Role::Title;
        if is_title {
            let initials = Initials { doc: self.briefs.len() as u32, letters: pinyin::initials(&message.text) };
            self.initials.extend(Some(initials).filter(|initials| initials.letters != 0));
        }
        self.briefs.push(Brief {
            time: if is_title { summary.created } else { message.time },
            wording: if message.role == Role::File { xxh3_64(message.text.as_bytes()) as u32 } else { wording },
            length: length.try_into().unwrap_or(u16::MAX),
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
            id_length: message.id.len() as u32,
            folder: message.folder,
        });
        texts.extend_from_slice(message.text.as_bytes());
        texts.extend_from_slice(message.id.as_bytes());
    }

    /// The segment's sections.
    pub fn finish(mut self) -> [Vec<u8>; SECTIONS] {
        let said_docs = self.briefs.len() as u32;
        let said = self.inverter.make_tables();
        let mut stretches = std::mem::take(&mut self.stretches);
        for (stretch, actions) in stretches.iter_mut().zip(std::mem::take(&mut self.actions)) {
            stretch.docs[Layer::Actions as usize] = self.add_docs(&stretch.summary, &actions);
        }
        let tables = [said, self.inverter.make_tables()];
        let mut lists = self.inverter;
        lists.positions.extend([0; PADDING]);
        let fences = lists.pairs.iter().step_by(FENCE_DISTANCE as usize).map(|pair| pair.key).collect();
        let chinese_titles = self.initials.len() as u32;
        [
            postcard::to_stdvec(&stretches).expect("a stretch is plain data"),
            bytes(vec![Counts { said_docs, docs: self.briefs.len() as u32, chinese_titles, tables }]),
            bytes(self.briefs),
            self.titles,
            bytes(self.initials),
            bytes(self.letters),
            bytes(lists.starts),
            bytes(self.records),
            bytes(self.passed),
            lists.spellings,
            bytes(lists.entries),
            bytes::<u64>(fences),
            bytes(lists.pairs),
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
