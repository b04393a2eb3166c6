//! What an agent has been through, kept for as long as it lives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::query::Request;

/// Each member of its sets stands for a message of the conversation, so they stay smaller than that.
#[derive(Default)]
pub struct Memory {
    pub request: Request,
    pub has_searched: bool,
    /// The signatures of the searches that QMD has answered for this question.
    pub answered: HashSet<u64>,
    /// The identities of the files that a note or the tool has named for this question.
    pub named_files: HashSet<PathBuf>,
    pub opened_files: HashSet<PathBuf>,
}

impl Memory {
    /// For a new question the same search has other hits, and a file that was beside the point may be the answer.
    pub fn hear(&mut self, typed: &str) {
        let is_new_question = self.request.hear(typed);
        if is_new_question {
            self.answered.clear();
            self.named_files.clear();
        }
    }

    pub fn knows(&self, file: &Path) -> bool {
        self.named_files.contains(file) || self.opened_files.contains(file)
    }

    /// After a compaction the model has lost its notes and the files that it read. The person's request still stands.
    pub fn forget_what_was_told(&mut self) {
        self.answered.clear();
        self.named_files.clear();
        self.opened_files.clear();
    }
}
