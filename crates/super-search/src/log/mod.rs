//! Reads what was said out of the host's sessions. Nothing here writes.

pub mod actions;
pub mod files;
mod frames;
pub mod host;
pub mod rows;
mod shapes;
mod watch;

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Where sessions are stored.
pub trait Source: Send + Sync {
    /// Names the index's folder for this store, in that harness home.
    fn name(&self, home: &Path) -> String;

    /// The folder of its logs, if it has one.
    fn root(&self) -> Option<&Path> {
        None
    }

    /// Every session's log, and the places that could not be listed.
    fn list(&self) -> Result<(Vec<Entry>, Vec<Skipped>)>;

    /// The logs that may have changed since the last listing or the last call, by key, with `None` for one that is
    /// gone. `None` if only a listing can tell.
    fn take_changes(&self) -> Option<Vec<(u64, Option<Entry>)>> {
        None
    }

    /// Starts to watch the store, where that is possible, and calls `on_change` from then on. Returns whether it
    /// started just now. Changes are known from the next listing on.
    fn watch(&self, _on_change: Box<dyn Fn() + Send>) -> bool {
        false
    }

    /// Whether a log may have changed since it was last asked; `None` if only a listing can tell.
    fn has_changed(&self) -> Option<bool> {
        None
    }

    /// Makes the next refresh look at every log.
    fn forget_listing(&self) {}

    /// Reads a log, or only what follows an `earlier` reading.
    fn read(&self, entry: &Entry, earlier: Option<Earlier>) -> Result<Reading>;

    /// How a person would find the log with this [`Entry::path`].
    fn locate(&self, path: &str) -> String;
}

/// One log in a listing.
#[derive(Clone)]
pub struct Entry {
    /// The same for as long as its session is stored.
    pub key: u64,
    /// Where it is in its store.
    pub path: String,
    /// Changes whenever the log does.
    pub stamp: u64,
    /// Higher for a later change, so that recent conversations are indexed first.
    pub recency: u64,
}

/// How far a log has been read.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub summary: &'a Summary,
    /// Whether the check that a long log still starts with the same bytes may be left for later.
    pub may_trust: bool,
}

/// A log that was left out, wholly or in part.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub reason: String,
}

/// What [`Source::read`] gives.
pub struct Reading {
    pub transcript: Transcript,
    /// Whether it went on from the earlier reading, and so has only what is new.
    pub resumed: bool,
    /// Whether it took the log's earlier bytes on trust.
    pub has_trusted: bool,
    pub decoded_bytes: u64,
}

/// All that is kept of a session, or of a stretch of it.
#[derive(Clone, Default)]
pub struct Transcript {
    pub summary: Summary,
    pub title: Option<Message>,
    pub messages: Vec<Message>,
    /// What the agent did: its files, commands and errors.
    pub actions: Vec<Message>,
    /// The `seq` of each command whose result, in this stretch, says that it succeeded.
    pub passed: Vec<u64>,
}

impl Transcript {
    /// Adds the stretch that follows.
    pub fn append(&mut self, later: Self) {
        self.summary = later.summary;
        self.title = later.title.or(self.title.take());
        self.messages.extend(later.messages);
        self.actions.extend(later.actions);
        self.passed.extend(later.passed);
    }
}

/// A session, apart from its text.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Summary {
    /// Empty if the log has no header that we can read.
    pub id: String,
    pub cwd: Option<String>,
    pub created: i64,
    pub version: u32,
    /// How many delegations lie between it and a person's session.
    pub depth: u32,
    /// Events with a lower `seq` were copied from the session that this one was forked from.
    pub inherited: u64,
    /// The session that started it, if the log says.
    pub parent: Option<String>,
    /// The [identity](Message::identity) of its first message, which its forks have too.
    pub family: Option<u64>,
    /// How much text has been kept of it.
    pub text_bytes: usize,
    pub next_seq: u64,
    /// Where reading can go on; `None` if it has to start over.
    pub checkpoint: Option<Checkpoint>,
    /// Why some or all of the log is missing.
    pub problem: Option<String>,
    /// The calls whose results are yet to be read.
    pub open_calls: Vec<actions::OpenCall>,
}

/// The end of a whole frame or line.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Checkpoint {
    pub offset: u64,
    /// Of every byte before `offset`.
    pub crc: u32,
}

/// Who said it, or what the agent did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Assistant,
    Title,
    File,
    Command,
    Error,
}

impl Role {
    pub const NAMES: [&str; 6] = ["user", "assistant", "title", "file", "command", "error"];
    /// Searched by default.
    pub const SAID: [Self; 3] = [Self::User, Self::Assistant, Self::Title];
    /// Searched only when they are named.
    pub const ACTIONS: [Self; 3] = [Self::File, Self::Command, Self::Error];

    pub fn is_action(self) -> bool {
        Self::ACTIONS.contains(&self)
    }
}

/// A question, an answer, a title or an action.
#[derive(Clone, Default)]
pub struct Message {
    pub role: Role,
    pub seq: u64,
    pub time: i64,
    /// Empty in early logs, and for an action.
    pub id: String,
    pub text: String,
    /// Where the host's page shows an answer or an action. Zero if the row does not say.
    pub turn: u32,
    pub step: u32,
    /// Whether a subagent wrote it to this session.
    pub is_report: bool,
    /// For the error of a command, that command's `seq`.
    pub cause: Option<u64>,
    /// For a command, a hash of the folder that it was given to run in. Zero if there was none.
    pub folder: u32,
}

impl Message {
    /// The same for a message and its copy in a fork, and for a report that arrives twice.
    pub fn identity(&self) -> u64 {
        let seed = match self.id.as_str() {
            _ if self.is_report => 0,
            "" => self.time as u64,
            id => xxh3_64_with_seed(id.as_bytes(), 0),
        };
        // A very long message loses its middle on the way from a live session, and is still the one in the log.
        const COMPARED_BYTES: usize = 1 << 16;
        let start = &self.text.as_bytes()[..self.text.len().min(COMPARED_BYTES)];
        xxh3_64_with_seed(start, seed.wrapping_add(self.role as u64))
    }
}

impl Summary {
    /// The same for two readings that ended at the same place of the same log.
    pub fn end(&self) -> u64 {
        let Checkpoint { offset, crc } = self.checkpoint.unwrap_or_default();
        let place = [offset, crc.into(), self.next_seq, self.version.into(), self.created as u64];
        xxh3_64_with_seed(bytemuck::cast_slice(&place), 0)
    }

    /// Whether the event belongs to a conversation between models. A fork of a person's session starts with theirs.
    pub fn is_delegated(&self, seq: u64) -> bool {
        self.depth > u32::from(seq < self.inherited)
    }
}
