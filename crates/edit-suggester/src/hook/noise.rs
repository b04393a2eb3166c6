//! What one agent has edited and been told since the user last spoke.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::learning::{Decision, Suggestion, Verdict};
use crate::config::Settings;
use crate::proposal::covers;

#[derive(Default)]
pub struct TurnState {
    calls: usize,
    /// By repository.
    touched: HashMap<PathBuf, HashSet<String>>,
    /// For each family of a repository, the call that got its last note.
    last_notes: HashMap<(PathBuf, String), usize>,
    /// The id of each note's decision.
    notes: HashSet<String>,
    open: Option<OpenNote>,
    /// What passed the gate in this turn, whether or not a note named it.
    watched: HashSet<Suggestion>,
}

struct OpenNote {
    decision: Decision,
    call: usize,
}

impl TurnState {
    /// Counts a judged call, whether or not it is in a repository that we know.
    pub fn count_call(&mut self) {
        self.calls += 1;
    }

    pub fn touch(&mut self, root: &Path, paths: impl IntoIterator<Item = String>) {
        self.touched.entry(root.to_owned()).or_default().extend(paths);
    }

    pub fn touched(&self, root: &Path) -> impl Iterator<Item = &str> {
        self.touched.get(root).into_iter().flatten().map(String::as_str)
    }

    /// The verdict on the open note, if a call that edited these files gives one.
    pub fn settle(&mut self, root: &Path, edited: &[String], window: usize) -> Option<(Decision, Verdict)> {
        let OpenNote { decision, call } = self.open.as_ref()?;
        let is_followed = |companion: &&str| decision.root == root && covers(companion, edited);
        let verdict = match decision.paths().find(is_followed) {
            Some(companion) => Verdict::Accepted(companion.to_owned()),
            None if self.calls - call >= window => Verdict::Rejected,
            None => return None,
        };
        Some((self.open.take()?.decision, verdict))
    }

    /// After a compaction the model has lost this turn's notes: they may come again, and cannot be held against it.
    pub fn forget_notes(&mut self) {
        self.last_notes.clear();
        self.notes.clear();
        self.open = None;
    }

    pub fn watch(&mut self, suggestion: Suggestion) {
        self.watched.insert(suggestion);
    }

    /// The watched suggestions that these edits follow: in time, too late for a verdict, or without having been told.
    pub fn followed(&mut self, root: &Path, edited: &[String]) -> Vec<Suggestion> {
        let is_followed = |watched: &Suggestion| watched.root == root && covers(&watched.path, edited);
        self.watched.extract_if(is_followed).collect()
    }

    /// Takes the note into account, or says which rule holds it back.
    pub fn admit(&mut self, decision: &Decision, settings: &Settings) -> Result<(), &'static str> {
        let family = (decision.root.clone(), decision.family.clone());
        if self.last_notes.get(&family).is_some_and(|call| self.calls - call <= settings.cooldown_calls) {
            return Err("cooldown");
        }
        if self.notes.contains(&decision.id()) {
            return Err("dedupe");
        }
        if self.notes.len() >= settings.max_notes_per_turn {
            return Err("cap");
        }
        self.last_notes.insert(family, self.calls);
        self.notes.insert(decision.id());
        self.open = settings.learn.then(|| OpenNote { decision: decision.clone(), call: self.calls });
        Ok(())
    }
}
