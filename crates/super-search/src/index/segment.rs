//! One immutable file of the index: some whole sessions, their text, and where each token occurs in it.
//!
//! `docs/search-index.md` describes the layout.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut, MmapOptions};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::vocabulary::{TokenEntry, Vocabulary};
use crate::log::{Message, Role, Summary, Transcript};

/// Also tells a file of the other byte order.
const MAGIC: u64 = u64::from_le_bytes(*b"dshsrch2");
const ALIGNMENT: usize = 8;
/// [`Section::Blocks`] has an entry for each `1 << BLOCK_BITS` positions. No two docs share a block.
pub const BLOCK_BITS: u32 = 6;

/// The parts of the file, in order.
#[derive(Clone, Copy)]
enum Section {
    Logs,
    Said,
    Titles,
    Docs,
    Spans,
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
    /// Of all that follows the header.
    crc: u64,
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
    pub actions: Range<usize>,
}

/// How many docs and tokens belong to messages and titles. Those of actions follow, so a default search never meets them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Said {
    pub docs: u32,
    pub tokens: u32,
}

/// Which docs a search looks at.
#[derive(Clone, Copy, PartialEq)]
pub enum Layers {
    Said,
    Actions,
    Both,
}

/// A message, a title or an action.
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
    pub turn: u32,
    pub step: u32,
    /// Where its text starts, in [`Section::Titles`] or [`Section::Text`]. Its id follows.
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
    /// What a subagent reported to this session.
    pub const REPORT: u8 = 8;
    pub const INITIALS_SHIFT: u32 = 38;

    pub fn role(&self) -> Role {
        match self.role {
            0 => Role::User,
            1 => Role::Assistant,
            2 => Role::Title,
            3 => Role::File,
            4 => Role::Command,
            _ => Role::Error,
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

/// A doc's positions.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

/// How much a session with these texts fills a segment: about its bytes.
pub fn weight(lengths: impl Iterator<Item = usize>) -> usize {
    256 + lengths.map(|length| length + 64).sum::<usize>()
}

pub struct Segment {
    /// Of two copies of a log, the one in the segment with the higher number counts.
    pub number: u64,
    pub logs: Vec<Log>,
    /// The file up to [`Section::Text`], or all of a segment that has no file.
    bytes: Mmap,
    /// Text is read, not mapped: touching one message can make megabytes around it resident.
    file: Option<Mutex<File>>,
    sections: [Range<usize>; SECTIONS],
}

/// Writes a segment's sections, which are in the order of [`Section`].
pub fn write(sections: &[Vec<u8>; SECTIONS], to: &mut impl Write) -> io::Result<()> {
    let padding = |bytes: &[u8]| &[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()];
    let mut body = sections.iter().flat_map(|bytes| [bytes, padding(bytes)]);
    let mut crc = crc32fast::Hasher::new();
    body.clone().for_each(|bytes| crc.update(bytes));
    let lengths = sections.each_ref().map(|bytes| bytes.len() as u64);
    to.write_all(bytemuck::bytes_of(&Header { magic: MAGIC, lengths, crc: crc.finalize().into() }))?;
    body.try_for_each(|bytes| to.write_all(bytes))
}

/// Whether the file still has the bytes that were written. This reads all of it.
fn is_intact(mut file: &File) -> io::Result<bool> {
    let expected = header(file)?.crc;
    let mut crc = crc32fast::Hasher::new();
    let mut reader = BufReader::with_capacity(1 << 16, &mut file);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        crc.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(u64::from(crc.finalize()) == expected)
}

fn header(mut from: impl Read + Seek) -> io::Result<Header> {
    let mut header = Header::zeroed();
    from.rewind()?;
    from.read_exact(bytemuck::bytes_of_mut(&mut header))?;
    Ok(header)
}

impl Segment {
    /// Opens a file that may have been damaged since it was written.
    pub fn open_checked(file: File, number: u64) -> io::Result<Self> {
        if !is_intact(&file)? {
            return Err(ErrorKind::InvalidData.into());
        }
        Self::open(file, number)
    }

    pub fn open(file: File, number: u64) -> io::Result<Self> {
        let sections = header(&file)?.sections(file.metadata()?.len() as usize)?;
        // SAFETY: a segment gets its name only when it is complete, and is never written again, only unlinked.
        #[allow(unsafe_code)]
        let bytes = unsafe { MmapOptions::new().len(sections[Section::Text as usize].start).map(&file) }?;
        Self::over(bytes, Some(file), sections, number)
    }

    pub fn in_memory(sections: &[Vec<u8>; SECTIONS], number: u64) -> io::Result<Self> {
        let size = sections.iter().map(|bytes| bytes.len().next_multiple_of(ALIGNMENT)).sum::<usize>();
        let mut bytes = MmapMut::map_anon(size_of::<Header>() + size)?;
        write(sections, &mut &mut bytes[..])?;
        let sections = header(io::Cursor::new(&bytes))?.sections(bytes.len())?;
        Self::over(bytes.make_read_only()?, None, sections, number)
    }

    fn over(bytes: Mmap, file: Option<File>, sections: [Range<usize>; SECTIONS], number: u64) -> io::Result<Self> {
        let logs = serde_json::from_slice(&bytes[sections[Section::Logs as usize].clone()])?;
        let segment = Self { number, logs, bytes, file: file.map(Mutex::new), sections };
        segment.release_bytes(segment.sections[Section::Logs as usize].clone());
        Ok(segment)
    }

    /// False if it exists in this process alone.
    pub fn is_on_disk(&self) -> bool {
        self.file.is_some()
    }

    /// Leaves the postings, and the docs of actions, to the system's file cache, so that the process does not grow to
    /// the size of the index.
    pub fn release(&self) {
        let docs = &self.sections[Section::Docs as usize];
        self.release_bytes(docs.start + self.doc_count(Layers::Said) * size_of::<Doc>()..docs.end);
        self.release_bytes(self.sections[Section::Postings as usize].clone());
    }

    #[cfg(unix)]
    fn release_bytes(&self, Range { start, end }: Range<usize>) {
        if self.is_on_disk() {
            // SAFETY: the pages are those of a file that does not change, so the next access finds the same bytes.
            #[allow(unsafe_code)]
            let _ =
                unsafe { self.bytes.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, end - start) };
        }
    }

    #[cfg(not(unix))]
    fn release_bytes(&self, _: Range<usize>) {}

    fn section<T: Pod>(&self, section: Section) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.sections[section as usize].clone()])
    }

    pub fn docs(&self) -> &[Doc] {
        self.section(Section::Docs)
    }

    /// For each doc.
    pub fn spans(&self) -> &[Span] {
        self.section(Section::Spans)
    }

    /// A function from a position to its doc.
    pub fn doc_finder(&self) -> impl Fn(u32) -> usize {
        let blocks = self.section::<u32>(Section::Blocks);
        move |position| blocks[(position >> BLOCK_BITS) as usize] as usize
    }

    /// Empty if the disk fails, which costs a snippet and no more.
    pub fn text(&self, doc: &Doc) -> Cow<'_, str> {
        self.string(doc, 0, doc.text_length).unwrap_or_default()
    }

    pub fn message_id(&self, doc: &Doc) -> Option<String> {
        self.string(doc, doc.text_length, doc.id_length.into()).ok().filter(|id| !id.is_empty()).map(Cow::into_owned)
    }

    fn string(&self, doc: &Doc, skip: u32, length: u32) -> io::Result<Cow<'_, str>> {
        let is_title = doc.role() == Role::Title;
        let section = &self.sections[if is_title { Section::Titles } else { Section::Text } as usize];
        let start = section.start + (doc.text_start + skip) as usize;
        let length = length as usize;
        let Some(file) = self.file.as_ref().filter(|_| !is_title) else {
            return str::from_utf8(&self.bytes[start..][..length]).map(Cow::Borrowed).map_err(io::Error::other);
        };
        let mut bytes = vec![0; length];
        let mut file = file.lock();
        file.seek(SeekFrom::Start(start as u64))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        String::from_utf8(bytes).map(Cow::Owned).map_err(io::Error::other)
    }

    /// How many docs, from the first on, a search of these layers can find.
    pub fn doc_count(&self, layers: Layers) -> usize {
        if layers == Layers::Said { self.section::<Said>(Section::Said)[0].docs as usize } else { self.docs().len() }
    }

    pub fn vocabulary(&self, layers: Layers) -> Vocabulary<'_> {
        let said = self.section::<Said>(Section::Said)[0].tokens as usize;
        let all = self.section::<TokenEntry>(Section::Tokens);
        let tables = match layers {
            Layers::Said => [&all[..=said], &[]],
            Layers::Actions => [&[], &all[said..]],
            Layers::Both => [&all[..=said], &all[said..]],
        };
        Vocabulary { tables, spellings: self.section(Section::Vocabulary), postings: self.section(Section::Postings) }
    }

    /// What the log adds to a segment, in the unit of [`weight`].
    pub fn weight(&self, log: &Log) -> usize {
        weight(log.docs.clone().chain(log.actions.clone()).map(|doc| self.docs()[doc].text_length as usize))
    }

    pub fn transcript(&self, log: &Log) -> io::Result<Transcript> {
        let message = |doc: &Doc| {
            let mut text = self.string(doc, 0, doc.text_length + u32::from(doc.id_length))?.into_owned();
            let id = text.split_off(doc.text_length as usize);
            let Doc { seq, time, turn, step, .. } = *doc;
            Ok(Message { role: doc.role(), seq, time, id, text, turn, step, is_report: doc.has(Doc::REPORT) })
        };
        let read = |docs: &Range<usize>| self.docs()[docs.clone()].iter().map(message).collect::<io::Result<Vec<_>>>();
        let mut messages = read(&log.docs)?;
        let title = messages.first().is_some_and(|first| first.role == Role::Title).then(|| messages.remove(0));
        Ok(Transcript { summary: log.summary.clone(), title, messages, actions: read(&log.actions)? })
    }
}
