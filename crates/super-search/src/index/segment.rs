//! One immutable file of the index: stretches of some sessions, their text, and where each token occurs in it.
//!
//! `docs/search-index.md` describes the layout.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::blocks::{self, Blocks, Window};
use super::doc::{Brief, Doc, Layer, Record};
use crate::log::{Summary, Transcript};

/// Also tells a file of the other byte order.
const MAGIC: u64 = u64::from_le_bytes(*b"dshsrch3");
const ALIGNMENT: usize = 8;

/// The parts of the file, in order.
#[derive(Clone, Copy)]
pub enum Section {
    Stretches,
    Counts,
    Briefs,
    Titles,
    Initials,
    Letters,
    Starts,
    Records,
    Passed,
    Spellings,
    Tokens,
    Fences,
    Pairs,
    Holders,
    Positions,
    Text,
}

pub const SECTIONS: usize = Section::Text as usize + 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: u64,
    lengths: [u64; SECTIONS],
}

impl Header {
    /// Where the sections lie in a file of this size.
    fn sections(&self, size: usize) -> io::Result<[Range<usize>; SECTIONS]> {
        let mut end = size_of::<Self>();
        let sections = self.lengths.map(|length| {
            let section = end..end + length.min(size as u64) as usize;
            end = section.end.next_multiple_of(ALIGNMENT);
            section
        });
        (self.magic == MAGIC && end == size).then_some(sections).ok_or(ErrorKind::InvalidData.into())
    }
}

/// Which reading of which log a stretch is.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Origin {
    pub key: u64,
    pub path: String,
    pub stamp: u64,
    /// Goes up with each reading of the log.
    pub version: u32,
    /// The [end](Summary::end) of the stretch before it. `None` if it is the log's first.
    pub follows: Option<u64>,
    /// Stays the same while the log only grows. A stretch of another lineage may hold text that was removed.
    pub lineage: u64,
    /// Whether the `exclude` setting has kept its text out.
    pub is_withheld: bool,
}

/// What one reading found in a log: all of it, or what had been added.
#[derive(Deserialize, Serialize)]
pub struct Stretch {
    pub origin: Origin,
    /// Of the whole session so far.
    pub summary: Summary,
    /// For each [`Layer`].
    pub docs: [Range<u32>; 3],
    /// In [`Section::Passed`].
    pub passed: Range<u32>,
    /// How much it fills a segment: about its bytes.
    pub weight: usize,
    /// The time of its latest doc.
    pub newest: i64,
    /// The language of the session, once it has been asked for.
    #[serde(skip)]
    pub language: OnceLock<Option<&'static str>>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Counts {
    /// The docs of messages and titles. Those of actions follow, so a default search never meets them.
    pub said_docs: u32,
    pub docs: u32,
    pub chinese_titles: u32,
    /// Of what was said, and of actions.
    pub tables: [Tables; 2],
}

/// Where two tables of the [vocabulary](super::vocabulary) start and end.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tables {
    pub words: [u32; 2],
    pub pairs: [u32; 2],
}

/// A title that can be found by pinyin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Initials {
    pub doc: u32,
    /// Its [`initials`](crate::text::pinyin::initials).
    pub letters: u32,
}

/// For each byte of folded text, its bit in [`Section::Letters`]. Only ASCII letters and digits have one.
pub static LETTER_BITS: [u64; 256] = {
    let letters = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let mut bits = [0; 256];
    let mut at = 0;
    while at < letters.len() {
        bits[letters[at] as usize] = 1 << at;
        at += 1;
    }
    bits
};

pub struct Segment {
    /// No other segment has it. Of two stretches of one version, the one in the higher number counts.
    pub number: u64,
    /// None if it exists in this process alone.
    pub path: Option<PathBuf>,
    pub stretches: Vec<Stretch>,
    pub counts: Counts,
    blocks: Blocks,
    sections: [Range<usize>; SECTIONS],
}

/// Writes a segment's sections, which are in the order of [`Section`].
pub fn write(sections: &[Vec<u8>; SECTIONS], to: &mut impl Write) -> io::Result<()> {
    let padding = |bytes: &[u8]| &[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()];
    let header = Header { magic: MAGIC, lengths: sections.each_ref().map(|bytes| bytes.len() as u64) };
    let body = sections.iter().flat_map(|bytes| [bytes, padding(bytes)]);
    let mut buffered = io::BufWriter::new(to);
    blocks::write(std::iter::once(bytemuck::bytes_of(&header)).chain(body), &mut buffered)?;
    buffered.flush()
}

impl Segment {
    pub fn open(file: File, path: PathBuf, number: u64) -> io::Result<Self> {
        Self::over(Blocks::open(file)?, Some(path), number)
    }

    pub fn in_memory(sections: &[Vec<u8>; SECTIONS], number: u64) -> io::Result<Self> {
        let mut bytes = Vec::new();
        write(sections, &mut bytes)?;
        Self::over(Blocks::in_memory(&bytes)?, None, number)
    }

    fn over(blocks: Blocks, path: Option<PathBuf>, number: u64) -> io::Result<Self> {
        let damaged = || io::Error::from(ErrorKind::InvalidData);
        let start = 0..size_of::<Header>();
        let header: Header =
            bytemuck::pod_read_unaligned(blocks.try_read(start.clone())?.get(&start).ok_or_else(damaged)?);
        let sections = header.sections(blocks.size())?;
        let [stretches, counts] = [Section::Stretches, Section::Counts].map(|section| &sections[section as usize]);
        let window = blocks.try_read(stretches.start..counts.end)?;
        let stretches = window.get(stretches).and_then(|bytes| postcard::from_bytes(bytes).ok()).ok_or_else(damaged)?;
        let counts = window.get(counts).and_then(|bytes| bytemuck::try_pod_read_unaligned(bytes).ok());
        Ok(Self { number, path, stretches, counts: counts.ok_or_else(damaged)?, blocks, sections })
    }

    /// Whether it still has the bytes that were written. This reads all of them.
    pub fn check(&self) -> io::Result<()> {
        self.blocks.check()
    }

    /// Some items of a section.
    pub fn mapped<T: Pod>(&self, section: Section, items: Range<u32>) -> &[T] {
        let at = |item: u32| self.sections[section as usize].start + item as usize * size_of::<T>();
        bytemuck::cast_slice(self.blocks.mapped(at(items.start)..at(items.end)))
    }

    /// Some bytes of a section that is too large to keep in memory.
    pub fn read<'w>(&self, window: &'w mut Window, section: Section, bytes: Range<u32>) -> &'w [u8] {
        let start = self.sections[section as usize].start;
        window.slide(&self.blocks, start + bytes.start as usize..start + bytes.end as usize)
    }

    pub fn briefs(&self, docs: Range<u32>) -> &[Brief] {
        self.mapped(Section::Briefs, docs)
    }

    pub fn records(&self, docs: Range<u32>) -> &[Record] {
        self.mapped(Section::Records, docs)
    }

    pub fn docs(&self, docs: Range<u32>) -> impl DoubleEndedIterator<Item = Doc<'_>> {
        docs.map(|index| Doc::new(self, index))
    }

    /// The `seq` of each command that succeeded in the stretch.
    pub fn passed(&self, stretch: &Stretch) -> &[u64] {
        self.mapped(Section::Passed, stretch.passed.clone())
    }

    pub fn transcript(&self, stretch: &Stretch) -> Transcript {
        let read = |layer: Layer| self.docs(stretch.docs[layer as usize].clone()).map(Doc::message);
        Transcript {
            summary: stretch.summary.clone(),
            title: read(Layer::Title).next(),
            messages: read(Layer::Messages).collect(),
            actions: read(Layer::Actions).collect(),
            passed: self.passed(stretch).to_vec(),
        }
    }
}
