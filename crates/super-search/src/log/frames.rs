//! Turns a log's bytes into lines, in bounded memory, past whatever damage there is.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use crc32fast::Hasher;
use memchr::{memchr, memmem, memrchr};
use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

use super::Checkpoint;

pub const MAX_LINE: usize = 32 << 20;
/// Of one frame, decompressed.
pub const MAX_FRAME: usize = 512 << 20;
/// After this many, the rest of the log is given up.
const MAX_BAD_FRAMES: usize = 16;
const CHUNK: usize = 128 << 10;
const MAGIC: [u8; 4] = zstd_safe::MAGICNUMBER.to_le_bytes();

/// What takes the lines.
pub trait Sink {
    /// A line without its end. `ended` is false for a last line that has none. Returns whether to go on.
    fn line(&mut self, line: &[u8], ended: bool) -> bool;
    /// Something was lost.
    fn damage(&mut self, reason: String);
}

/// Buffers that serve one log after another.
pub struct Decoder {
    context: DCtx<'static>,
    output: Vec<u8>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { context: DCtx::create(), output: vec![0; CHUNK] }
    }
}

/// A log file, and how much of it has been taken.
pub struct Input<R> {
    reader: BufReader<R>,
    offset: u64,
    crc: Hasher,
}

impl<R: Read + Seek> Input<R> {
    pub fn new(file: R) -> Self {
        Self { reader: BufReader::with_capacity(CHUNK, file), offset: 0, crc: Hasher::new() }
    }

    /// Moves to the checkpoint if the bytes before it are still the same, and says whether they are.
    pub fn resume(&mut self, checkpoint: Checkpoint) -> io::Result<bool> {
        while self.offset < checkpoint.offset && !self.reader.fill_buf()?.is_empty() {
            self.consume((checkpoint.offset - self.offset).min(self.reader.buffer().len() as u64) as usize);
        }
        let same = self.offset == checkpoint.offset && self.checkpoint().crc == checkpoint.crc;
        if !same {
            self.seek(0)?;
        }
        Ok(same)
    }

    /// Moves to the checkpoint without reading what is before it, if the log has grown past it. Says whether it has.
    pub fn skip_to(&mut self, checkpoint: Checkpoint) -> io::Result<bool> {
        let has_grown = self.reader.seek(SeekFrom::End(0))? > checkpoint.offset;
        self.seek(if has_grown { checkpoint.offset } else { 0 })?;
        if has_grown {
            self.crc = Hasher::new_with_initial_len(checkpoint.crc, checkpoint.offset);
        }
        Ok(has_grown)
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint { offset: self.offset, crc: self.crc.clone().finalize() }
    }

    fn consume(&mut self, length: usize) {
        self.crc.update(&self.reader.buffer()[..length]);
        self.reader.consume(length);
        self.offset += length as u64;
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        (self.offset, self.crc) = (self.reader.seek(SeekFrom::Start(offset))?, Hasher::new());
        Ok(())
    }

    /// Moves to the first frame that starts at or after `offset`, and says whether there is one.
    fn find_frame(&mut self, mut offset: u64) -> io::Result<bool> {
        loop {
            self.seek(offset)?;
            let bytes = self.reader.fill_buf()?;
            match memmem::find(bytes, &MAGIC) {
                Some(at) => break self.consume(at),
                None if bytes.len() < MAGIC.len() => return Ok(false),
                None => offset += (bytes.len() + 1 - MAGIC.len()) as u64,
            }
        }
        Ok(true)
    }
}

/// Gives the sink the rest of a plain log. Returns where a later reading can go on, if anywhere.
pub fn read_plain(input: &mut Input<impl Read + Seek>, sink: &mut impl Sink) -> io::Result<Option<Checkpoint>> {
    let mut lines = Lines::new(sink, input.checkpoint());
    while lines.wanted && !input.reader.fill_buf()?.is_empty() {
        let bytes = input.reader.buffer();
        let length = memrchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        lines.feed(&bytes[..length]);
        input.consume(length);
        lines.settle(input.checkpoint());
    }
    Ok(lines.finish())
}

impl Decoder {
    /// As [`read_plain`], for a log of Zstandard frames.
    pub fn read(
        &mut self,
        input: &mut Input<impl Read + Seek>,
        sink: &mut impl Sink,
    ) -> io::Result<Option<Checkpoint>> {
        let mut lines = Lines::new(sink, input.checkpoint());
        let mut bad_frames = 0;
        while lines.wanted && !input.reader.fill_buf()?.is_empty() {
            let start = input.offset;
            let reason = match self.frame(input, &mut lines)? {
                Frame::Whole => {
                    lines.settle(input.checkpoint());
                    continue;
                }
                Frame::Torn => "is cut short".to_owned(),
                Frame::TooLarge => format!("holds more than {} MiB", MAX_FRAME >> 20),
                Frame::Damaged(cause) => format!("is damaged ({cause})"),
            };
            lines.sink.damage(format!("the frame at byte {start} {reason}"));
            lines.drop_pending();
            // A frame that seems cut short may have swallowed the ones that a later writer put after it.
            if !input.find_frame(start + 1)? {
                break;
            }
            lines.intact = false;
            bad_frames += 1;
            if bad_frames == MAX_BAD_FRAMES {
                lines.sink.damage(format!("after {MAX_BAD_FRAMES} bad frames the rest is left out"));
                break;
            }
        }
        Ok(lines.finish())
    }

    fn frame(&mut self, input: &mut Input<impl Read + Seek>, lines: &mut Lines<impl Sink>) -> io::Result<Frame> {
        _ = self.context.reset(ResetDirective::SessionOnly);
        let mut size = 0;
        while lines.wanted {
            let mut from = InBuffer::around(input.reader.fill_buf()?);
            let mut to = OutBuffer::around(self.output.as_mut_slice());
            let step = self.context.decompress_stream(&mut to, &mut from);
            let read = from.pos();
            let written = to.pos();
            input.consume(read);
            lines.feed(&self.output[..written]);
            size += written;
            match step {
                Err(code) => return Ok(Frame::Damaged(zstd_safe::get_error_name(code))),
                Ok(0) => break,
                Ok(_) if size > MAX_FRAME => return Ok(Frame::TooLarge),
                Ok(_) if read == 0 && written == 0 => return Ok(Frame::Torn),
                Ok(_) => {}
            }
        }
        Ok(Frame::Whole)
    }
}

enum Frame {
    Whole,
    Torn,
    TooLarge,
    Damaged(&'static str),
}

struct Lines<'a, S> {
    sink: &'a mut S,
    /// The start of a line whose end is yet to come.
    pending: Vec<u8>,
    overlong: bool,
    wanted: bool,
    checkpoint: Checkpoint,
    /// Whether the sink has had a line since the checkpoint. The next writer may take such a line back.
    ahead: bool,
    /// False once reading has gone on past a hole.
    intact: bool,
}

impl<'a, S: Sink> Lines<'a, S> {
    fn new(sink: &'a mut S, checkpoint: Checkpoint) -> Self {
        Self { sink, pending: Vec::new(), overlong: false, wanted: true, checkpoint, ahead: false, intact: true }
    }

    fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr(b'\n', bytes).filter(|_| self.wanted) {
            let mut line = &bytes[..end];
            if !self.pending.is_empty() {
                self.hold(line);
                line = &self.pending;
            }
            if !self.overlong {
                self.wanted = self.sink.line(line, true);
            }
            self.drop_pending();
            self.ahead = true;
            bytes = &bytes[end + 1..];
        }
        self.hold(bytes);
    }

    fn hold(&mut self, bytes: &[u8]) {
        if self.pending.len() + bytes.len() > MAX_LINE {
            self.sink.damage(format!("a line is longer than {} MiB", MAX_LINE >> 20));
            (self.pending, self.overlong, self.intact) = (Vec::new(), true, false);
        } else if !self.overlong {
            self.pending.extend_from_slice(bytes);
        }
    }

    fn drop_pending(&mut self) {
        self.pending.clear();
        self.overlong = false;
    }

    fn settle(&mut self, checkpoint: Checkpoint) {
        if self.pending.is_empty() {
            (self.checkpoint, self.ahead) = (checkpoint, false);
        }
    }

    fn finish(self) -> Option<Checkpoint> {
        if self.wanted && !self.pending.is_empty() {
            self.sink.line(&self.pending, false);
        }
        (self.wanted && self.intact && !self.ahead).then_some(self.checkpoint)
    }
}
