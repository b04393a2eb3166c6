//! What an agent has been through, kept for as long as it lives.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::query::Request;

/// Each member of its sets stands for a message of the conversation, so they stay smaller than that.
#[derive(Default)]
pub struct Memory {
    pub request: Request,
    /// The signatures of the searches that QMD has answered.
    pub answered: HashSet<u64>,
    /// The identities of the files that a note or the tool has named to it, or that it has opened.
    pub known_files: HashSet<PathBuf>,
}

impl Memory {
    /// After a compaction the model has lost its notes and the files that it read. The person's request still stands.
    pub fn forget_what_was_told(&mut self) {
        self.answered.clear();
        self.known_files.clear();
    }
}
