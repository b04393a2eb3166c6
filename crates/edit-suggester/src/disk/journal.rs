//! What one turn has changed in one repository, and what was last made of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use dsh_core::change::{Change, Content};
use parking_lot::{Mutex, MutexGuard};

use super::working_tree::Difference;
use crate::files::Stamp;
use crate::infer::MAX_JUDGED_FILES;
use crate::infer::facts::Fact;
use crate::proposal::Proposal;

pub struct Journal {
    /// The agent whose turn it is.
    pub agent: String,
    started: SystemTime,
    entries: Mutex<Entries>,
}

#[derive(Default)]
pub(super) struct Entries {
    pub change: Change,
    /// Whether the working tree has been caught up with since the turn started. From then on, all changes count.
    pub has_baseline: bool,
    /// Files that calls were about to edit before there was a baseline, as they were then.
    pub snapshots: HashMap<String, Content>,
    /// The files that a call of this agent, or of one below it, has named.
    own: HashSet<String>,
    /// The same for any other agent that works in this repository at the same time.
    foreign: HashSet<String>,
    /// Named by a call since the last judgement.
    pub named: Vec<String>,
    /// Changed since the last judgement.
    pub recent: BTreeSet<String>,
    /// Whether it changed so many files, as a checkout does, that it is not judged.
    pub is_too_large: bool,
    pub is_queued: bool,
    /// The state of the working tree and of the history that was last judged.
    pub judged: Option<(u64, Option<String>)>,
    pub facts: Arc<[CheckedFact]>,
    pub news: Option<News>,
}

/// A fact, and the state of the files that it rests on.
pub struct CheckedFact {
    pub fact: Fact,
    pub(super) stamps: [(String, Option<Stamp>); 2],
}

/// What a judgement found beyond facts. It is handed over once.
pub struct News {
    /// The files that changed since the news before.
    pub edited: BTreeSet<String>,
    pub guess: Proposal,
}

pub struct Judgement {
    pub facts: Arc<[CheckedFact]>,
    pub news: Option<News>,
}

impl CheckedFact {
    /// A fact that was found in time for an earlier step may have been mended since.
    pub fn still_holds(&self, root: &Path) -> bool {
        self.stamps.iter().all(|(path, stamp)| Stamp::at(&root.join(path)) == *stamp)
    }
}

impl Journal {
    pub(super) fn new(agent: &str) -> Self {
        Self { agent: agent.to_owned(), started: SystemTime::now(), entries: Mutex::default() }
    }

    pub(super) fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock()
    }

    /// The latest judgement that has been finished.
    pub fn take_judgement(&self) -> Judgement {
        let mut entries = self.entries();
        Judgement { facts: entries.facts.clone(), news: entries.news.take() }
    }

    pub fn has_baseline(&self) -> bool {
        self.entries().has_baseline
    }

    /// Keeps a file as it is before a call edits it, for as long as the working tree may not know it.
    pub fn snapshot(&self, path: String, content: Content) {
        self.entries().snapshots.entry(path).or_insert(content);
    }

    pub(super) fn claim(&self, path: &str, is_own: bool) {
        let mut entries = self.entries();
        if is_own {
            entries.named.push(path.to_owned());
            entries.own.insert(path.to_owned());
        } else {
            entries.foreign.insert(path.to_owned());
        }
    }

    pub(super) fn record(&self, differences: &[Difference]) {
        let mut entries = self.entries();
        for Difference { path, before, after, time } in differences {
            // Until the baseline, what is found may as well be the person's work from before the turn.
            if entries.has_baseline || *time >= Some(self.started) {
                entries.record(path, before.clone(), after.clone());
            }
        }
    }
}

impl Entries {
    pub fn record(&mut self, path: &str, before: Content, after: Content) {
        if self.is_too_large || (self.foreign.contains(path) && !self.own.contains(path)) {
            return;
        }
        self.change.record(path, before, after);
        self.recent.insert(path.to_owned());
        if self.change.files().len() > MAX_JUDGED_FILES {
            self.is_too_large = true;
            self.change = Change::default();
        }
    }
}
