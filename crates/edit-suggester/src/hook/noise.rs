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
    /// The files that packs have named, each with the step in which that last happened.
    named_by_pack: HashMap<PathBuf, usize>,
    named_by_evidence: HashSet<PathBuf>,
    steps: usize,
    /// How many judged calls there had been when the last request went out.
    calls_at_request: usize,
}

struct OpenNote {
    decision: Decision,
    /// How many judged calls there had been when the model got it. `None` until the next request.
    delivered: Option<usize>,
}

impl TurnState {
    /// Counts a judged call, whether or not it is in a repository that we know.
    pub fn count_call(&mut self) {
        self.calls += 1;
    }

    /// A step that changed files without a judged call, as through `bash`, counts as one.
    pub fn count_step_with_changes(&mut self) {
        self.calls = self.calls.max(self.calls_at_request + 1);
    }

    /// A request is going out, with the notes of the step before it.
    pub fn deliver(&mut self) {
        self.steps += 1;
        self.calls_at_request = self.calls;
        if let Some(open) = &mut self.open {
            open.delivered.get_or_insert(self.calls);
        }
    }

    pub fn name_by_evidence<'a>(&mut self, root: &Path, paths: impl Iterator<Item = &'a str>) {
        self.named_by_evidence.extend(paths.map(|path| root.join(path)));
    }

    pub fn was_named_by_evidence(&self, root: &Path, path: &str) -> bool {
        self.named_by_evidence.contains(&root.join(path))
    }

    pub fn was_named(&self, root: &Path, path: &str) -> bool {
        self.was_named_by_evidence(root, path) || self.named_by_pack.contains_key(&root.join(path))
    }

    /// The files in the packs' notes that the model has yet to read.
    pub fn named_in_this_step(&self) -> HashSet<PathBuf> {
        self.named_by_pack.iter().filter(|(_, step)| **step == self.steps).map(|(file, _)| file.clone()).collect()
    }

    pub fn touch(&mut self, root: &Path, paths: impl IntoIterator<Item = String>) {
        self.touched.entry(root.to_owned()).or_default().extend(paths);
    }

    pub fn touched(&self, root: &Path) -> impl Iterator<Item = &str> {
        self.touched.get(root).into_iter().flatten().map(String::as_str)
    }

    /// The verdict on the open note, if a call that edited these files gives one.
    pub fn settle(&mut self, root: &Path, edited: &[String], window: usize) -> Option<(Decision, Verdict)> {
        let OpenNote { decision, delivered } = self.open.as_ref()?;
        let is_followed = |companion: &&str| decision.root == root && covers(companion, edited);
        let verdict = match decision.paths().find(is_followed) {
            Some(companion) => Verdict::Accepted(companion.to_owned()),
            None if delivered.is_some_and(|call| self.calls - call >= window) => Verdict::Rejected,
            None => return None,
        };
        Some((self.open.take()?.decision, verdict))
    }

    /// After a compaction the model has lost this turn's notes: they may come again, and cannot be held against it.
    pub fn forget_notes(&mut self) {
        self.last_notes.clear();
        self.notes.clear();
        self.named_by_pack.clear();
        self.named_by_evidence.clear();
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

    /// The rule that holds a note back, if any does.
    pub fn check(&self, decision: &Decision, settings: &Settings) -> Result<(), &'static str> {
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
        Ok(())
    }

    /// Takes a note into account.
    pub fn admit(&mut self, decision: &Decision, is_inferred: bool, settings: &Settings) {
        self.last_notes.insert((decision.root.clone(), decision.family.clone()), self.calls);
        self.notes.insert(decision.id());
        self.open = settings.learn.then(|| OpenNote { decision: decision.clone(), delivered: None });
        let shown = decision.paths().take(decision.shown);
        if is_inferred {
            self.name_by_evidence(&decision.root, shown);
        } else {
            self.named_by_pack.extend(shown.map(|path| (decision.root.join(path), self.steps)));
        }
    }
}
