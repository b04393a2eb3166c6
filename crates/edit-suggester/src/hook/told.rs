//! What the model has been told in this turn: a list of its notes, from which every rule against repeating is read.
//!
//! It is forgotten when the model forgets: at a compaction, and at the turn's end. The core's record of open findings,
//! which other plugins see too, is cleared at the same two moments.

use std::path::{Path, PathBuf};

use super::learning::Decision;
use crate::config::Settings;
use crate::proposal::Ground;

#[derive(Default)]
pub struct Told {
    notes: Vec<Noted>,
}

/// How far the turn had come.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// How often the person had spoken.
    pub messages: usize,
    pub steps: usize,
    /// Those that were judged.
    pub calls: usize,
}

struct Noted {
    ground: Ground,
    when: Moment,
    root: PathBuf,
    /// Those that it had room for.
    paths: Vec<String>,
    /// For a pack's note or a guess.
    family_and_id: Option<(String, String)>,
}

impl Told {
    pub fn add_facts(&mut self, root: &Path, paths: Vec<String>, when: Moment) {
        self.notes.push(Noted { ground: Ground::Fact, when, root: root.to_owned(), paths, family_and_id: None });
    }

    pub fn add_decision(&mut self, decision: &Decision, ground: Ground, when: Moment) {
        let paths = decision.paths().take(decision.shown).map(String::from).collect();
        let family_and_id = Some((decision.family.clone(), decision.id()));
        self.notes.push(Noted { ground, when, root: decision.root.clone(), paths, family_and_id });
    }

    /// On what ground, and when, each note has named this file.
    pub fn namings(&self, file: &Path) -> impl Iterator<Item = (Ground, Moment)> {
        let names_it = move |note: &&Noted| {
            file.strip_prefix(&note.root).is_ok_and(|rest| note.paths.iter().any(|path| Path::new(path) == rest))
        };
        self.notes.iter().filter(names_it).map(|note| (note.ground, note.when))
    }

    /// The rule that holds a pack's note or a guess back, if any does. Each starts afresh when the person speaks.
    pub fn check(&self, decision: &Decision, now: Moment, settings: &Settings) -> Result<(), &'static str> {
        let recent = self.notes.iter().filter(|note| note.when.messages == now.messages);
        let decided: Vec<_> = recent.filter_map(|note| Some((note, note.family_and_id.as_ref()?))).collect();
        let is_cooling =
            |note: &Noted| note.root == decision.root && now.calls - note.when.calls <= settings.cooldown_calls;
        if decided.iter().any(|(note, (family, _))| *family == decision.family && is_cooling(note)) {
            return Err("cooldown");
        }
        if decided.iter().any(|(_, (_, id))| *id == decision.id()) {
            return Err("dedupe");
        }
        if decided.len() >= settings.max_notes_per_turn {
            return Err("cap");
        }
        Ok(())
    }
}
