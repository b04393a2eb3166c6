//! A repository as it was at an earlier commit, with some of the next commit's changes made.

use std::cell::RefCell;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use dsh_core::change::{Change, Content};
use serde::Deserialize;

use crate::config::Settings;
use crate::contents;
use crate::git::{self, Blobs, Commit, FileChange, Git};
use crate::infer::{Evidence, History, Index, Texts};

pub struct Past {
    git: Git,
    blobs: RefCell<Blobs>,
    index: Index,
    /// The commit that `index` is of.
    commit: Option<String>,
}

impl Past {
    pub fn new(git: Git) -> Result<Self> {
        Ok(Self { blobs: git.blobs()?.into(), git, index: Index::default(), commit: None })
    }

    /// Lets `examine` see the repository as it was before `commit`, but with these of its files changed.
    pub fn with_change<T>(
        &mut self,
        commit: &Commit,
        files: &[&FileChange],
        history: &History,
        settings: &Settings,
        examine: impl FnOnce(&Evidence, &[Texts]) -> T,
    ) -> Result<T> {
        self.move_to(&commit.parent, settings)?;
        let mut change = Change::default();
        for path in
            files.iter().flat_map(|file| [&file.old, &file.new]).flatten().filter(|path| !settings.excludes(path))
        {
            if change.get(path).is_none() {
                change.record(path, self.bytes(&commit.parent, path), self.bytes(&commit.id, path));
            }
        }
        change.files().for_each(|(path, file)| self.put(&path.to_string_lossy(), &file.after));
        let read = |path: &str| {
            let bytes = change.get(path).map_or_else(|| self.bytes(&commit.parent, path), |file| file.after.clone());
            contents::decode(path, &bytes?)
        };
        let evidence = Evidence { history, index: &self.index, paths: &self.index.paths, read: &read };
        let outcome = examine(&evidence, &Texts::of(&change, |_| true));
        change.files().for_each(|(path, file)| self.put(&path.to_string_lossy(), &file.before));
        Ok(outcome)
    }

    fn move_to(&mut self, commit: &str, settings: &Settings) -> Result<()> {
        let paths = match self.commit.replace(commit.to_owned()) {
            Some(last) if last == commit => Vec::new(),
            Some(last) => git::paths_changed_between(&self.git, &last, commit)?,
            None => git::files_at(&self.git, commit)?,
        };
        for path in paths.iter().filter(|path| !settings.excludes(path)) {
            self.put(path, &self.bytes(commit, path));
        }
        Ok(())
    }

    fn bytes(&self, commit: &str, path: &str) -> Content {
        self.blobs.borrow_mut().bytes(commit, path)
    }

    fn put(&mut self, path: &str, content: &Content) {
        match content {
            Some(bytes) => self.index.insert(path, &contents::decode(path, bytes).unwrap_or_default()),
            None => self.index.remove(path),
        }
    }
}

/// One line of a listed history: first the files that there were, then each commit as `[status, path, old path?]`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    before: Vec<String>,
    t: u64,
    bot: bool,
    files: Vec<Vec<String>>,
}

/// Reads a history that has only paths.
pub fn listed_history(file: &Path) -> Result<(History, Vec<Commit>)> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut lines = serde_json::Deserializer::from_str(&text).into_iter::<Listed>();
    let history = History::starting_from(&lines.next().transpose()?.unwrap_or_default().before);
    let change = |row: Vec<String>| {
        let is = |status: &str| row.first().is_some_and(|first| first == status);
        FileChange { old: row.last().filter(|_| !is("A")).cloned(), new: row.get(1).filter(|_| !is("D")).cloned() }
    };
    let commit = |Listed { t, bot, files, .. }| Commit {
        parent: "unlisted".into(),
        time: t,
        by_bot: bot,
        files: files.into_iter().map(change).collect(),
        ..Commit::default()
    };
    Ok((history, lines.map(|line| line.map(commit)).collect::<Result<_, _>>()?))
}
