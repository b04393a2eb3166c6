//! A message, a title or an action, as a segment holds it.

use std::borrow::Cow;
use std::ops::Deref;

use bytemuck::{Pod, Zeroable};

use super::blocks::Window;
use super::segment::{Section, Segment};
use crate::log::{Message, Role};

/// A session's docs of one kind lie together.
#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    Title,
    Messages,
    Actions,
}

impl Layer {
    pub const ALL: [Self; 3] = [Self::Title, Self::Messages, Self::Actions];

    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Title => &[Role::Title],
            Self::Messages => &[Role::User, Role::Assistant],
            Self::Actions => &Role::ACTIONS,
        }
    }
}

/// What filters and ranking need of a doc. It is small, since they read that of every hit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Brief {
    /// A title dates from the start of its session.
    pub time: i64,
    /// The same for texts that differ only in their numbers. For files, the same for one path.
    pub wording: u32,
    /// In positions, as far as it fits.
    pub length: u16,
    pub role: u8,
    pub flags: u8,
}

impl Brief {
    /// A copy of a message of the session that this one was forked from.
    pub const INHERITED: u8 = 1;
    /// A subagent's answer.
    pub const DELEGATED: u8 = 2;
    /// A subagent's title, which quotes a prompt that a model wrote.
    pub const UNSEARCHED: u8 = 4;
    /// What a subagent reported to this session.
    pub const REPORT: u8 = 8;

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

/// The rest of what is known of a doc.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub seq: u64,
    pub identity: u64,
    /// When its row was written, also for a title.
    pub written: i64,
    /// One more than [`Message::cause`], or zero.
    pub cause: u64,
    pub turn: u32,
    pub step: u32,
    /// Where its text starts, in [`Section::Titles`] or [`Section::Text`]. Its id follows.
    pub text_start: u32,
    pub text_length: u32,
    pub id_length: u32,
    pub folder: u32,
}

#[derive(Clone, Copy)]
pub struct Doc<'a> {
    segment: &'a Segment,
    brief: &'a Brief,
    /// In its segment.
    pub index: u32,
}

impl Deref for Doc<'_> {
    type Target = Brief;

    fn deref(&self) -> &Brief {
        self.brief
    }
}

impl<'a> Doc<'a> {
    pub fn new(segment: &'a Segment, index: u32) -> Self {
        Self { segment, brief: &segment.briefs(index..index + 1)[0], index }
    }

    pub fn record(self) -> &'a Record {
        &self.segment.records(self.index..self.index + 1)[0]
    }

    pub fn seq(self) -> u64 {
        self.record().seq
    }

    /// For the error of a command, that command's `seq`.
    pub fn cause(self) -> Option<u64> {
        self.record().cause.checked_sub(1)
    }

    pub fn text(self) -> Cow<'a, str> {
        self.string(0, self.record().text_length)
    }

    pub fn message_id(self) -> Option<String> {
        let Record { text_length, id_length, .. } = *self.record();
        (id_length > 0).then(|| self.string(text_length, id_length).into_owned())
    }

    pub fn message(self) -> Message {
        let Record { seq, written, turn, step, text_length, id_length, folder, .. } = *self.record();
        let mut text = self.string(0, text_length + id_length).into_owned();
        let id = text.split_off(text_length as usize);
        let is_report = self.has(Brief::REPORT);
        Message { role: self.role(), seq, time: written, id, text, turn, step, is_report, cause: self.cause(), folder }
    }

    fn string(self, skip: u32, length: u32) -> Cow<'a, str> {
        let start = self.record().text_start + skip;
        let range = start..start + length;
        if self.role() == Role::Title {
            return String::from_utf8_lossy(self.segment.mapped(Section::Titles, range));
        }
        String::from_utf8_lossy(self.segment.read(&mut Window::default(), Section::Text, range)).into_owned().into()
    }
}
