//! Reads what was said out of the host's sessions. Nothing here writes.

pub mod files;
mod frames;
pub mod host;
pub mod rows;

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Where sessions are stored.
pub trait Source: Send + Sync {
    /// Names the index's folder for this store, in that harness home.
    fn name(&self, home: &Path) -> String;

    /// Every session's log, and the places that could not be listed.
    fn list(&self) -> Result<(Vec<Entry>, Vec<Skipped>)>;

    /// Reads a log. `earlier` is what it held before, which spares decoding that part again.
    fn read(&self, entry: &Entry, earlier: Option<Transcript>) -> Result<Reading>;

    /// How a person would find the log.
    fn locate(&self, key: &str) -> String;
}

/// One log in a listing.
pub struct Entry {
    /// The same for as long as the log exists.
    pub key: String,
    /// Changes whenever the log does.
    pub stamp: u64,
    /// Higher for a later change, so that recent conversations are indexed first.
    pub recency: u64,
}

/// A log that was left out, wholly or in part.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// Whether it went on from the earlier transcript.
    pub resumed: bool,
    pub decoded_bytes: u64,
}

/// All that is kept of a session.
#[derive(Clone, Default)]
pub struct Transcript {
    pub summary: Summary,
    pub title: Option<Message>,
    pub messages: Vec<Message>,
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
    pub next_seq: u64,
    /// Where reading can go on; `None` if it has to start over.
    pub checkpoint: Option<Checkpoint>,
    /// Why some or all of the log is missing.
    pub problem: Option<String>,
}

/// The end of a whole frame or line.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Checkpoint {
    pub offset: u64,
    /// Of every byte before `offset`.
    pub crc: u32,
}

/// Who said it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
    Title,
}

/// A question, an answer or a title.
#[derive(Clone)]
pub struct Message {
    pub role: Role,
    pub seq: u64,
    pub time: i64,
    /// Empty in early logs.
    pub id: String,
    pub text: String,
}

impl Message {
    /// The same for a message and its copy in a fork.
    pub fn identity(&self) -> u64 {
        let seed = if self.id.is_empty() { self.time as u64 } else { xxh3_64_with_seed(self.id.as_bytes(), 0) };
        // A very long message loses its middle on the way from a live session, and is still the one in the log.
        const COMPARED_BYTES: usize = 1 << 16;
        let start = &self.text.as_bytes()[..self.text.len().min(COMPARED_BYTES)];
        xxh3_64_with_seed(start, seed.wrapping_add(self.role as u64))
    }
}

impl Summary {
    /// Whether the event belongs to a conversation between models. A fork of a person's session starts with theirs.
    pub fn is_delegated(&self, seq: u64) -> bool {
        self.depth > u32::from(seq < self.inherited)
    }
}
