//! What one agent has edited and been told in a turn.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::learning::{Decision, Suggestion, Verdict};
use super::told::{Moment, Told};
use crate::config::Settings;
use crate::proposal::{Ground, covers};

#[derive(Default)]
pub struct TurnState {
    now: Moment,
    told: Told,
    /// By repository.
    touched: HashMap<PathBuf, HashSet<String>>,
    /// The note that awaits a verdict.
    open: Option<OpenNote>,
    /// What passed the gate in this turn, whether or not a note named it.
    watched: HashSet<Suggestion>,
    /// The last step that changed a file.
    last_change: usize,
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
        self.now.calls += 1;
    }

    /// A step that changed files without a judged call, as through `bash`, counts as one.
    pub fn count_step_with_changes(&mut self) {
        self.now.calls = self.now.calls.max(self.calls_at_request + 1);
        self.last_change = self.now.steps;
    }

    /// A request is going out, with the notes of the step before it.
    pub fn deliver(&mut self) {
        self.now.steps += 1;
        self.calls_at_request = self.now.calls;
        if let Some(open) = &mut self.open {
            open.delivered.get_or_insert(self.now.calls);
        }
    }

    /// The person has spoken within the turn. Packs start afresh, while the model still knows what it was told.
    pub fn hear_person(&mut self) {
        self.now.messages += 1;
        self.touched.clear();
        self.watched.clear();
        self.open = None;
    }

    pub fn tell_facts(&mut self, root: &Path, paths: Vec<String>) {
        self.told.add_facts(root, paths, self.now);
    }

    pub fn was_named_by_evidence(&self, root: &Path, path: &str) -> bool {
        self.told.namings(&root.join(path)).any(|(ground, _)| ground != Ground::Pack)
    }

    pub fn was_named(&self, root: &Path, path: &str) -> bool {
        self.told.namings(&root.join(path)).next().is_some()
    }

    /// Whether a pack named the file for the last change. Its facts then wait for the next, so it is not named twice.
    pub fn was_just_named_by_pack(&self, root: &Path, path: &str) -> bool {
        self.told
            .namings(&root.join(path))
            .any(|(ground, when)| ground == Ground::Pack && when.steps == self.last_change)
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
            None if delivered.is_some_and(|call| self.now.calls - call >= window) => Verdict::Rejected,
            None => return None,
        };
        Some((self.open.take()?.decision, verdict))
    }

    /// After a compaction the model has lost this turn's notes: they may come again, and cannot be held against it.
    pub fn forget_notes(&mut self) {
        self.told = Told::default();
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
        self.told.check(decision, self.now, settings)
    }

    /// Takes a note into account.
    pub fn admit(&mut self, decision: &Decision, is_inferred: bool, settings: &Settings) {
        self.told.add_decision(decision, if is_inferred { Ground::Guess } else { Ground::Pack }, self.now);
        self.open = settings.learn.then(|| OpenNote { decision: decision.clone(), delivered: None });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proposal::{Companion, Proposal};
    use crate::score::{self, Rates};

    #[test]
    fn what_was_told_outlasts_a_message_and_ends_with_a_compaction() {
        let root = Path::new("/shop");
        let settings = Settings::default();
        let companion = Companion { path: "a.md".into(), reason: String::new(), ground: Ground::Pack, prior: 0.5 };
        let ranked = score::rank(vec![companion], &Rates::neutral(), &settings);
        let decision = Decision::new(root, &Proposal::default(), ranked, &settings);
        let mut state = TurnState::default();
        state.admit(&decision, false, &settings);
        state.count_step_with_changes();
        state.tell_facts(root, vec!["b.md".into()]);
        state.deliver();
        let knows =
            |state: &TurnState| [state.was_just_named_by_pack(root, "a.md"), state.was_named_by_evidence(root, "b.md")];
        assert_eq!((knows(&state), state.check(&decision, &settings)), ([true, true], Err("cooldown")));
        state.hear_person();
        assert_eq!((knows(&state), state.check(&decision, &settings)), ([true, true], Ok(())));
        state.forget_notes();
        assert_eq!(knows(&state), [false, false]);
    }
}
