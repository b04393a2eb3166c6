//! For tests: a repository that exists only in memory, and a change to it.

use std::collections::BTreeMap;

use dsh_core::change::{Change, Content};

use super::{Evidence, Findings, History, Index, Texts, facts};
use crate::config::Settings;
use crate::contents;
use crate::git::{Commit, FileChange};

pub const NOTHING: [&str; 0] = [];

#[derive(Default)]
pub struct Sample {
    files: BTreeMap<String, Vec<u8>>,
    change: Change,
    history: History,
    pub settings: Settings,
}

impl Sample {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let mut sample = Self::default();
        files.iter().for_each(|(path, text)| sample.put(path, text.as_bytes()));
        sample
    }

    /// Adds a file that was there before the change.
    pub fn put(&mut self, path: &str, bytes: &[u8]) {
        self.files.insert(path.to_owned(), bytes.to_vec());
        self.history.paths.add(path);
    }

    pub fn write(&mut self, path: &str, text: &str) -> &mut Self {
        let before: Content = self.files.insert(path.to_owned(), text.into()).map(Into::into);
        self.change.record(path, before, Some(text.as_bytes().into()));
        self
    }

    pub fn replace(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let text = str::from_utf8(&self.files[path]).unwrap().replace(old, new);
        self.write(path, &text)
    }

    pub fn delete(&mut self, path: &str) -> &mut Self {
        self.change.record(path, self.files.remove(path).map(Into::into), None);
        self
    }

    /// Adds that many commits of these files to the history, each followed by other work.
    pub fn commit(&mut self, times: usize, paths: &[&str]) -> &mut Self {
        for _ in 0..times {
            self.apply(false, paths);
            self.apply(false, &[&format!("other/{}.txt", self.history.len() % 7)]);
        }
        self
    }

    /// Adds one commit to the history. `a>b` is a rename.
    pub fn apply(&mut self, by_bot: bool, paths: &[&str]) {
        let change = |path: &&str| {
            let (old, new) = path.split_once('>').unwrap_or((path, path));
            let bytes = self.files.remove(old).unwrap_or_default();
            self.files.insert(new.to_owned(), bytes);
            FileChange { old: Some(old.into()), new: Some(new.into()) }
        };
        let files = paths.iter().map(change).collect();
        self.history.apply(&Commit { parent: "earlier".into(), by_bot, files, ..Commit::default() });
    }

    pub fn judge(&self) -> Findings {
        self.judge_texts(&Texts::of(&self.change, |_| true))
    }

    pub fn judge_texts(&self, changed: &[Texts]) -> Findings {
        let read = |path: &str| contents::decode(path, self.files.get(path)?);
        let mut index = Index::default();
        self.files.keys().for_each(|path| index.insert(path, &read(path).unwrap_or_default()));
        Evidence { history: &self.history, index: &index, paths: &index.paths, read: &read }
            .judge(changed, &self.settings)
    }

    /// The rows of a note.
    pub fn facts(&self) -> Vec<String> {
        facts::rows(self.judge().facts).into_iter().map(|row| row.text).collect()
    }

    /// Each fact as `path:line`.
    pub fn places(&self) -> Vec<String> {
        self.judge().facts.iter().map(|fact| format!("{}:{}", fact.path, fact.lines[0])).collect()
    }
}
