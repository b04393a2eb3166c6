//! One immutable file of the index: some whole sessions, their text, and where each token occurs in it.
//!
//! `docs/search-index.md` describes the layout.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use memchr::memmem;
use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};

use super::postings;
use crate::log::{Message, Role, Summary, Transcript};

/// Also tells a file of the other byte order.
const MAGIC: u64 = u64::from_le_bytes(*b"dshsrch1");
const ALIGNMENT: usize = 8;
/// [`Section::Blocks`] has an entry for each `1 << BLOCK_BITS` positions.
pub const BLOCK_BITS: u32 = 7;
/// Stands before and after each token of the vocabulary.
pub const SEPARATOR: &str = "\n";

/// The parts of the file, in order.
#[derive(Clone, Copy)]
enum Section {
    Logs,
    Docs,
    Starts,
    Blocks,
    Vocabulary,
    Tokens,
    Postings,
    Text,
}

pub const SECTIONS: usize = Section::Text as usize + 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: u64,
    lengths: [u64; SECTIONS],
    logs_crc: u64,
}

/// A log, as it was when it was read.
#[derive(Clone, Deserialize, Serialize)]
pub struct Log {
    pub key: String,
    pub stamp: u64,
    /// Stays the same while the log only grows. An older copy of another lineage may hold text that was removed.
    pub lineage: u64,
    pub summary: Summary,
    /// Its title comes first, if it has one.
    pub docs: Range<usize>,
}

/// A message or a title.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Doc {
    pub time: i64,
    pub seq: u64,
    pub identity: u64,
    /// A [`letter_bit`] for each ASCII letter and digit in it. In a title, the top 26 bits are its pinyin initials.
    pub letters: u64,
    /// The same for texts that differ only in their numbers.
    pub wording: u32,
    /// Where its text starts. Its id follows.
    pub text_start: u32,
    pub text_length: u32,
    pub id_length: u16,
    pub role: u8,
    pub flags: u8,
}

impl Doc {
    /// A copy of a message of the session that this one was forked from.
    pub const INHERITED: u8 = 1;
    /// A subagent's answer.
    pub const DELEGATED: u8 = 2;
    /// A subagent's title, which quotes a prompt that a model wrote.
    pub const UNSEARCHED: u8 = 4;
    pub const INITIALS_SHIFT: u32 = 38;

    pub fn role(&self) -> Role {
        match self.role {
            0 => Role::User,
            1 => Role::Assistant,
            _ => Role::Title,
        }
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// The bit in [`Doc::letters`] for a byte of folded text, or zero.
pub fn letter_bit(byte: u8) -> u64 {
    match byte {
        b'a'..=b'z' => 1 << (byte - b'a'),
        b'0'..=b'9' => 1 << (byte - b'0' + 26),
        _ => 0,
    }
}

/// Where a token's spelling and its list start. One more entry marks the ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TokenEntry {
    pub spelling: u32,
    pub postings: u32,
}

/// A place in the vocabulary where some text was found.
pub struct Spelled {
    /// How many bytes of the token come before the text.
    pub offset: u32,
    pub ends_token: bool,
    pub list: Range<usize>,
}

pub struct Segment {
    /// Of two copies of a log, the one in the segment with the higher number counts.
    pub number: u64,
    /// False if it exists in this process alone.
    pub on_disk: bool,
    pub logs: Vec<Log>,
    bytes: Mmap,
    sections: [Range<usize>; SECTIONS],
}

/// Writes a segment's sections, which are in the order of [`Section`].
pub fn write(sections: &[Vec<u8>; SECTIONS], to: &mut impl Write) -> io::Result<()> {
    let logs_crc = crc32fast::hash(&sections[Section::Logs as usize]).into();
    let header = Header { magic: MAGIC, lengths: sections.each_ref().map(|bytes| bytes.len() as u64), logs_crc };
    to.write_all(bytemuck::bytes_of(&header))?;
    for bytes in sections {
        to.write_all(bytes)?;
        to.write_all(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])?;
    }
    Ok(())
}

impl Segment {
    pub fn open(file: &File, number: u64) -> Result<Self> {
        // SAFETY: a segment gets its name only when it is complete, and is never written again, only unlinked.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(file) }?;
        Self::over(bytes, number, true)
    }

    pub fn in_memory(sections: &[Vec<u8>; SECTIONS], number: u64) -> Result<Self> {
        let size = sections.iter().map(|bytes| bytes.len().next_multiple_of(ALIGNMENT)).sum::<usize>();
        let mut bytes = MmapMut::map_anon(size_of::<Header>() + size)?;
        write(sections, &mut &mut bytes[..])?;
        Self::over(bytes.make_read_only()?, number, false)
    }

    fn over(bytes: Mmap, number: u64, on_disk: bool) -> Result<Self> {
        let header: Header = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Header>()).context("no header")?);
        let mut end = size_of::<Header>();
        let sections = header.lengths.map(|length| {
            let section = end..end + length.min(bytes.len() as u64) as usize;
            end = section.end.next_multiple_of(ALIGNMENT);
            section
        });
        ensure!(header.magic == MAGIC && end == bytes.len(), "not a whole segment");
        let logs = &bytes[sections[Section::Logs as usize].clone()];
        ensure!(u64::from(crc32fast::hash(logs)) == header.logs_crc, "a wrong checksum");
        Ok(Self { number, on_disk, logs: serde_json::from_slice(logs)?, bytes, sections })
    }

    fn section<T: Pod>(&self, section: Section) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.sections[section as usize].clone()])
    }

    pub fn docs(&self) -> &[Doc] {
        self.section(Section::Docs)
    }

    /// Each doc's first position, and then the end of the last.
    pub fn starts(&self) -> &[u32] {
        self.section(Section::Starts)
    }

    /// A function from a position to its doc.
    pub fn doc_finder(&self) -> impl Fn(u32) -> usize {
        let (starts, blocks) = (self.starts(), self.section::<u32>(Section::Blocks));
        move |position| {
            let mut doc = blocks[(position >> BLOCK_BITS) as usize] as usize;
            doc += usize::from(starts[doc + 1] <= position);
            while starts[doc + 1] <= position {
                doc += 1;
            }
            doc
        }
    }

    pub fn text(&self, doc: &Doc) -> &str {
        self.string(doc.text_start, doc.text_length)
    }

    pub fn message_id(&self, doc: &Doc) -> Option<&str> {
        Some(self.string(doc.text_start + doc.text_length, doc.id_length.into())).filter(|id| !id.is_empty())
    }

    fn string(&self, start: u32, length: u32) -> &str {
        str::from_utf8(&self.section(Section::Text)[start as usize..][..length as usize]).unwrap_or_default()
    }

    /// The tokens that hold `text`. With `from_start` or `to_end` it has to reach that end of the token.
    pub fn spelled(&self, text: &str, from_start: bool, to_end: bool) -> Vec<Spelled> {
        let edge = |anchored| if anchored { SEPARATOR } else { "" };
        let needle = [edge(from_start), text, edge(to_end)].concat();
        let mut tokens = self.section::<TokenEntry>(Section::Tokens);
        let found = memmem::find_iter(self.section(Section::Vocabulary), &needle).map(|at| {
            let at = (at + edge(from_start).len()) as u32;
            tokens = &tokens[tokens.partition_point(|token| token.spelling <= at) - 1..];
            let (token, next) = (tokens[0], tokens[1]);
            let ends_token = at as usize + text.len() + SEPARATOR.len() == next.spelling as usize;
            Spelled { offset: at - token.spelling, ends_token, list: token.postings as usize..next.postings as usize }
        });
        found.take(if from_start && to_end { 1 } else { usize::MAX }).collect()
    }

    /// Each position of the token, in order, and whether a space comes before it.
    pub fn positions(&self, token: &Spelled) -> impl Iterator<Item = (u32, bool)> + use<'_> {
        let bytes = &self.section(Section::Postings)[token.list.start..];
        postings::decode(bytes, token.list.len()).map(|value| (value >> 1, value & 1 == 1))
    }

    /// What the log adds to a segment, in the unit of [`weight`](super::builder::weight).
    pub fn weight(&self, log: &Log) -> usize {
        super::builder::weight(self.docs()[log.docs.clone()].iter().map(|doc| doc.text_length as usize))
    }

    pub fn transcript(&self, log: &Log) -> Transcript {
        let message = |doc: &Doc| {
            let (id, text) = (self.message_id(doc).unwrap_or_default().to_owned(), self.text(doc).to_owned());
            Message { role: doc.role(), seq: doc.seq, time: doc.time, id, text }
        };
        let mut messages = self.docs()[log.docs.clone()].iter().map(message).peekable();
        let title = messages.next_if(|first| first.role == Role::Title);
        Transcript { summary: log.summary.clone(), title, messages: messages.collect() }
    }
}
