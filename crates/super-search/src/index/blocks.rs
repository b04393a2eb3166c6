//! A file that is checked as it is read. It ends with the CRC-32 of each block of what comes before.
//!
//! A damaged block unwinds the thread, as a panic does but silently. Whoever catches that has the index
//! [check](super::Index::check_and_refresh) itself, and asks again.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use memmap2::{Mmap, MmapMut};
use parking_lot::Mutex;

const BLOCK: usize = 4096;
const SUM: usize = size_of::<u32>();
/// How much a check of the whole file reads at a time.
const STRIDE: usize = 64 * BLOCK;

pub struct Blocks {
    map: Mmap,
    /// None for bytes that exist in this process alone.
    file: Option<Mutex<File>>,
    /// For each block, whether its mapped bytes have been checked.
    is_checked: Vec<AtomicBool>,
}

/// Writes these bytes, and then their sums.
pub fn write<'a>(parts: impl Iterator<Item = &'a [u8]>, to: &mut impl Write) -> io::Result<()> {
    let mut sums = Vec::new();
    let mut sum = crc32fast::Hasher::new();
    let mut room = BLOCK;
    for mut part in parts {
        to.write_all(part)?;
        while let Some((filling, rest)) = part.split_at_checked(room) {
            sum.update(filling);
            sums.extend(std::mem::take(&mut sum).finalize().to_le_bytes());
            (part, room) = (rest, BLOCK);
        }
        sum.update(part);
        room -= part.len();
    }
    if room < BLOCK {
        sums.extend(sum.finalize().to_le_bytes());
    }
    to.write_all(&sums)
}

fn give_up() -> ! {
    std::panic::resume_unwind(Box::new("the index is damaged"))
}

impl Blocks {
    pub fn open(file: File) -> io::Result<Self> {
        // SAFETY: a segment gets its name only when it is complete, and is never written again, only unlinked.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(&file) }?;
        Self::over(map, Some(file))
    }

    /// Takes what [`write`] wrote.
    pub fn in_memory(bytes: &[u8]) -> io::Result<Self> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        Self::over(map.make_read_only()?, None)
    }

    fn over(map: Mmap, file: Option<File>) -> io::Result<Self> {
        let blocks = map.len().div_ceil(BLOCK + SUM);
        if map.len() <= blocks * SUM {
            return Err(ErrorKind::InvalidData.into());
        }
        Ok(Self { map, file: file.map(Mutex::new), is_checked: (0..blocks).map(|_| false.into()).collect() })
    }

    /// Without the sums.
    pub fn size(&self) -> usize {
        self.map.len() - self.is_checked.len() * SUM
    }

    /// For what searches use again and again. It is checked once, and stays in the process's memory.
    pub fn mapped(&self, range: Range<usize>) -> &[u8] {
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if !self.is_checked[block].load(Ordering::Relaxed) {
                self.check_mapped(block);
            }
        }
        &self.map[range]
    }

    #[cold]
    fn check_mapped(&self, block: usize) {
        if !self.fits(block, &self.map[block * BLOCK..self.size().min((block + 1) * BLOCK)]) {
            give_up();
        }
        self.is_checked[block].store(true, Ordering::Relaxed);
    }

    /// For what is used once: touching a mapped page makes many around it resident.
    pub fn read(&self, range: Range<usize>) -> Window {
        self.try_read(range).unwrap_or_else(|_| give_up())
    }

    pub fn try_read(&self, range: Range<usize>) -> io::Result<Window> {
        if range.end > self.size() {
            return Err(ErrorKind::InvalidData.into());
        }
        let start = range.start / BLOCK * BLOCK;
        let end = range.end.next_multiple_of(BLOCK).min(self.size());
        let Some(file) = &self.file else { return Ok(Window { start, bytes: self.map[start..end].to_vec() }) };
        let mut bytes = vec![0; end - start];
        let mut file = file.lock();
        file.seek(SeekFrom::Start(start as u64))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        let is_intact = (start / BLOCK..).zip(bytes.chunks(BLOCK)).all(|(block, bytes)| self.fits(block, bytes));
        is_intact.then_some(Window { start, bytes }).ok_or(ErrorKind::InvalidData.into())
    }

    /// Reads every byte.
    pub fn check(&self) -> io::Result<()> {
        let mut starts = (0..self.size()).step_by(STRIDE);
        starts.try_for_each(|start| self.try_read(start..self.size().min(start + STRIDE)).map(drop))
    }

    fn fits(&self, block: usize, bytes: &[u8]) -> bool {
        self.map[self.size() + block * SUM..][..SUM] == crc32fast::hash(bytes).to_le_bytes()
    }
}

/// Whole blocks that have been read and checked.
#[derive(Default)]
pub struct Window {
    start: usize,
    bytes: Vec<u8>,
}

impl Window {
    /// That range of the file, if it is here.
    pub fn get(&self, range: &Range<usize>) -> Option<&[u8]> {
        self.bytes.get(range.start.checked_sub(self.start)?..range.end - self.start)
    }

    /// That range of the file, which is read unless it is here already.
    pub fn slide(&mut self, blocks: &Blocks, range: Range<usize>) -> &[u8] {
        if self.get(&range).is_none() {
            *self = blocks.read(range.clone());
        }
        self.get(&range).unwrap_or_default()
    }
}
