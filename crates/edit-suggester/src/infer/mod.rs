//! What a change has left behind: facts that can be checked on disk, and guesses from history and convention.
//!
//! Nothing here watches the disk. The hook, `suggest` and `replay` each build a change, and all that follows is shared.

mod conventions;
mod cosmetic;
mod edit;
pub mod facts;
pub mod guesses;
mod history;
mod index;
mod mentions;
mod packages;
#[cfg(test)]
mod sample;
mod search;
mod syntax;

use crate::config::Settings;
use crate::proposal::{Companion, Ground, Proposal};
pub use conventions::Paths;
use edit::Edit;
pub use edit::Texts;
use facts::Fact;
pub use history::{History, MAX_COMMITS};
pub use index::Index;
use search::Search;
pub use syntax::compile_patterns;

/// Of a change to more files, the rest only count as changed.
pub const MAX_JUDGED_FILES: usize = dsh_core::disk::MAX_CHANGED_FILES;

/// What is known of a repository, as it is after the change.
pub struct Evidence<'a> {
    pub history: &'a History,
    pub index: &'a Index,
    /// The files that exist.
    pub paths: &'a Paths,
    /// Reads a file's text by its path from the root.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

pub struct Findings {
    /// Only the certain ones.
    pub facts: Vec<Fact>,
    /// It names no file that has changed or that a fact names. It has no family yet.
    pub guess: Proposal,
}

impl Findings {
    /// Facts and guesses as one list, with one row for each file.
    pub fn into_proposal(self) -> Proposal {
        let mut companions: Vec<Companion> = Vec::new();
        for row in facts::rows_by_path(self.facts) {
            match companions.iter_mut().find(|known| known.path == row.path) {
                Some(known) => known.reason = format!("{}; {}", known.reason, row.text),
                None => {
                    companions.push(Companion { path: row.path, reason: row.text, ground: Ground::Fact, prior: 1.0 })
                }
            }
        }
        if companions.is_empty() {
            return self.guess;
        }
        if self.guess.abstention.is_none() {
            companions.extend(self.guess.companions);
        }
        Proposal { confidence: 1.0, inferred: true, companions, ..Proposal::default() }
    }
}

impl Evidence<'_> {
    pub fn judge(&self, changed: &[Texts], settings: &Settings) -> Findings {
        self.examine(changed, settings, |search, mut facts| {
            let guess = guesses::propose(search, &facts, settings);
            facts.retain(|fact| fact.is_certain);
            Findings { facts, guess }
        })
    }

    /// Every fact, certain or not, and every file that a guess could name. The model is fitted to these.
    pub fn candidates(&self, changed: &[Texts], settings: &Settings) -> (Vec<Fact>, Vec<guesses::Candidate>) {
        self.examine(changed, settings, |search, facts| {
            let candidates = guesses::candidates(search, &facts, settings);
            (facts, candidates)
        })
    }

    fn examine<T>(&self, changed: &[Texts], settings: &Settings, conclude: impl FnOnce(&Search, Vec<Fact>) -> T) -> T {
        let edits: Vec<_> = changed.iter().take(MAX_JUDGED_FILES).map(Edit::new).collect();
        let search = Search::new(&edits, self);
        let mut facts = facts::all(&search);
        facts.retain(|fact| !settings.excludes(&fact.path));
        conclude(&search, facts)
    }
}
