//! What one turn has changed in one working tree.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use super::rebase;
use crate::change::{Change, Content, FileChange};

/// A change to more files is not kept.
pub const MAX_CHANGED_FILES: usize = 1000;

/// The change of one turn in one tree.
pub struct Journal {
    pub(super) agent: String,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    change: Change,
    recent: BTreeSet<String>,
    /// Each file's part of the change, as it was when someone else last touched that file.
    shelved: HashMap<String, FileChange>,
    is_too_large: bool,
    edits: u64,
}

impl Journal {
    pub(super) fn new(agent: &str) -> Self {
        Self { agent: agent.to_owned(), entries: Mutex::default() }
    }

    /// The files that the turn has changed, by their paths from the tree's root, as they were at its start and as they
    /// are. It is empty if it [is too large](Self::is_too_large).
    pub fn change(&self) -> Change {
        self.entries.lock().change.clone()
    }

    /// The files that the turn has written to since the last call of this.
    pub fn take_recent(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.entries.lock().recent)
    }

    /// Goes up each time that the turn is found to have changed a file.
    pub fn edits(&self) -> u64 {
        self.entries.lock().edits
    }

    /// Whether the turn has changed more than [`MAX_CHANGED_FILES`].
    pub fn is_too_large(&self) -> bool {
        self.entries.lock().is_too_large
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.entries.lock().change.get(path).is_some()
    }

    pub(super) fn record_own(&self, path: &str, before: &Content, after: &Content) {
        let mut entries = self.entries.lock();
        if entries.is_too_large || before == after {
            return;
        }
        entries.change.record(path, before.clone(), after.clone());
        entries.recent.insert(path.to_owned());
        entries.edits += 1;
        if entries.change.files().len() > MAX_CHANGED_FILES {
            entries.is_too_large = true;
            entries.change = Change::default();
        }
    }

    /// Someone else's change, or git's, joins the file's starting point.
    pub(super) fn record_foreign(&self, path: &str, before: &Content, after: &Content) {
        let mut entries = self.entries.lock();
        if entries.is_too_large || before == after {
            return;
        }
        let own = entries.change.remove(path);
        // `git stash pop` gives the turn its work back.
        let restored = entries.shelved.get(path).filter(|shelved| shelved.after == *after).cloned();
        let start = match (restored, &own) {
            (Some(restored), _) => restored.before,
            (None, Some(own)) => rebase::onto(&own.before, before, after),
            (None, None) => return,
        };
        entries.change.record(path, start, after.clone());
        entries.shelved.extend(own.map(|own| (path.to_owned(), own)));
    }
}
