//! Which files have changed together.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use super::conventions::{Paths, Rule};
use crate::files;
use crate::git::{self, Commit, FileChange, Git};
use crate::role::stem_and_extension;

pub const MAX_COMMITS: usize = 10_000;
/// A larger commit is a reformatting, a licence header or a vendor drop: it says nothing about its files.
const MAX_COMMIT_FILES: usize = 30;
/// How many commits of one file, or of one neighbourhood, are looked at.
const LOOKBACK: usize = 100;
/// How many commits a reason speaks of.
const RECENT: usize = 20;
/// How much of a commit's weight is left after each later one, for each [`View`].
const FADES: [f64; 3] = [0.7, 0.9, 0.98];
const MAX_COMMITS_WHEN_YOUNG: usize = 4;
const MAX_COMMITS_WHEN_SHORT: usize = 100;
const PRECEDENT_FADE: f64 = 0.93;
const RULE_FADE: f64 = 0.99;

type FileId = u32;

#[derive(Default)]
pub struct History {
    /// The last commit that was read.
    pub head: String,
    pub paths: Paths,
    /// A file keeps its id through a rename.
    ids: HashMap<String, FileId>,
    files: Vec<File>,
    /// The commits that count, oldest first.
    commits: Vec<Box<[FileId]>>,
    /// The commits of each folder's files of one extension, which tend to share their companions.
    neighbourhoods: HashMap<String, Vec<u32>>,
    rules: HashMap<Rule, RuleRecord>,
}

struct File {
    path: String,
    commits: Vec<u32>,
}

/// How often a naming rule has held.
#[derive(Clone, Copy, Default)]
pub struct RuleRecord {
    pub held: u32,
    pub tried: u32,
    faded_held: f64,
    faded_tried: f64,
}

/// The recent commits of a file, a neighbourhood or the whole repository.
#[derive(Default)]
pub struct Tally<'a> {
    pub all: Count,
    /// Those that changed one file only.
    pub alone: Count,
    /// Those that changed each other file too.
    pub with: HashMap<&'a str, Count>,
}

#[derive(Clone, Copy, Default)]
pub struct Count {
    faded: [f64; 3],
    /// Plain, within the last [`RECENT`] commits.
    pub recent: u32,
    /// How many of the repository's commits have followed the last of them.
    pub age: Option<usize>,
    /// The same, counting only the commits of this tally.
    pub missed: usize,
}

/// The summed weights of the commits that were like a change.
#[derive(Default)]
pub struct Precedents<'a> {
    pub all: f64,
    /// Those that changed no other file.
    pub complete: f64,
    pub with: HashMap<&'a str, f64>,
}

/// How far back a count looks.
#[derive(Clone, Copy)]
pub enum View {
    Near,
    Middle,
    Long,
}

impl Count {
    pub fn weight(&self, view: View) -> f64 {
        self.faded[view as usize]
    }
}

impl RuleRecord {
    /// A rule starts with no credit.
    pub fn rate(&self) -> f64 {
        self.faded_held / (self.faded_tried + 2.0)
    }
}

impl History {
    pub fn starting_from(paths: &[String]) -> Self {
        let mut history = Self::default();
        paths.iter().for_each(|path| history.paths.add(path));
        history
    }

    /// An empty history with the files that there were before these commits.
    pub fn before(commits: &[Commit], git: &Git) -> Result<Self> {
        let parent = commits.first().map(|commit| &commit.parent).filter(|parent| !parent.is_empty());
        Ok(Self::starting_from(&parent.map(|parent| git::files_at(git, parent)).transpose()?.unwrap_or_default()))
    }

    pub fn read(git: &Git) -> Result<Self> {
        let Some(head) = git.head()? else { return Ok(Self::default()) };
        let commits = git::log(git, &head, MAX_COMMITS)?;
        let mut history = Self { head, ..Self::before(&commits, git)? };
        commits.iter().for_each(|commit| history.apply(commit));
        Ok(history)
    }

    pub fn len(&self) -> usize {
        self.commits.len()
    }

    pub fn apply(&mut self, commit: &Commit) {
        commit.files.iter().for_each(|change| self.move_file(change));
        let paths: Vec<_> = commit.files.iter().filter_map(|change| change.new.as_deref()).collect();
        // A commit with no parent adds every file, whatever belongs together.
        if commit.by_bot || commit.parent.is_empty() || commit.files.len() > MAX_COMMIT_FILES || paths.is_empty() {
            return;
        }
        let number = self.commits.len() as u32;
        let ids = paths.iter().map(|path| self.note_change(path, number)).collect();
        self.commits.push(ids);
        for (other, rule) in paths.iter().flat_map(|path| self.paths.conventions(path)) {
            let record = self.rules.entry(rule).or_default();
            let held = paths.contains(&other);
            record.tried += 1;
            record.held += u32::from(held);
            record.faded_tried = record.faded_tried * RULE_FADE + 1.0;
            record.faded_held = record.faded_held * RULE_FADE + f64::from(held);
        }
    }

    fn move_file(&mut self, FileChange { old, new }: &FileChange) {
        if let Some(old) = old.as_ref().filter(|_| old != new) {
            self.paths.remove(old);
            if let Some((new, id)) = new.as_ref().zip(self.ids.remove(old)) {
                self.files[id as usize].path.clone_from(new);
                self.ids.insert(new.clone(), id);
            }
        }
        new.iter().for_each(|new| self.paths.add(new));
    }

    fn note_change(&mut self, path: &str, commit: u32) -> FileId {
        let id = *self.ids.entry(path.to_owned()).or_insert_with(|| {
            self.files.push(File { path: path.to_owned(), commits: Vec::new() });
            self.files.len() as FileId - 1
        });
        self.files[id as usize].commits.push(commit);
        let commits = self.neighbourhoods.entry(neighbourhood(path)).or_default();
        if commits.last() != Some(&commit) {
            commits.push(commit);
        }
        id
    }

    pub fn rule(&self, rule: Rule) -> RuleRecord {
        self.rules.get(&rule).copied().unwrap_or_default()
    }

    pub fn of_file(&self, path: &str) -> Tally<'_> {
        self.tally(self.commits_of(path).iter().copied(), |_| true)
    }

    /// A file that changed alone has not changed with its neighbours.
    pub fn of_neighbourhood(&self, path: &str) -> Tally<'_> {
        let commits = self.neighbourhoods.get(&neighbourhood(path)).map_or(&[][..], Vec::as_slice);
        self.tally(commits.iter().copied(), |commit| commit.len() > 1)
    }

    pub fn of_repository(&self) -> Tally<'_> {
        self.tally(0..self.commits.len() as u32, |_| true)
    }

    /// The share of the companion's recent commits that changed the edited file too.
    pub fn reverse_rate(&self, edited: &str, companion: &str) -> f64 {
        let edited = self.commits_of(edited);
        let recent = self.commits_of(companion).iter().rev().take(RECENT);
        let total = recent.len();
        recent.filter(|commit| edited.binary_search(commit).is_ok()).count() as f64 / (total as f64 + 2.0)
    }

    /// Whether a file has too few commits to tell what it changes with.
    pub fn is_young(&self, path: &str) -> bool {
        self.commits_of(path).len() <= MAX_COMMITS_WHEN_YOUNG
    }

    /// Whether the whole repository is so new that two files which belong together may never have changed together.
    pub fn is_short(&self) -> bool {
        self.len() <= MAX_COMMITS_WHEN_SHORT
    }

    /// Whether the files have at least this [`tie`](Self::tie), or history cannot tell.
    pub fn may_be_tied(&self, path: &str, other: &str, tie: f64) -> bool {
        self.is_young(path) || self.tie(path, other) >= tie
    }

    /// In how many commits both files changed.
    pub fn together(&self, path: &str, other: &str) -> usize {
        let theirs = self.commits_of(other);
        self.commits_of(path).iter().filter(|commit| theirs.binary_search(commit).is_ok()).count()
    }

    /// The share of a file's recent commits that changed the other too. With no commits it is one half.
    pub fn tie(&self, path: &str, other: &str) -> f64 {
        let theirs = self.commits_of(other);
        let recent = self.commits_of(path).iter().rev().take(RECENT);
        let total = recent.len();
        (recent.filter(|commit| theirs.binary_search(commit).is_ok()).count() as f64 + 0.5) / (total as f64 + 1.0)
    }

    /// The commits that were most like a change of these files, each weighed by how much like it and how recent it is.
    pub fn like(&self, paths: &[&str]) -> Precedents<'_> {
        let ids: Vec<_> = paths.iter().filter_map(|path| self.ids.get(*path)).collect();
        let numbers: BTreeSet<_> =
            paths.iter().flat_map(|path| self.commits_of(path).iter().rev().take(LOOKBACK)).collect();
        let mut precedents = Precedents::default();
        let mut fade = 1.0;
        for &number in numbers.into_iter().rev() {
            let commit = &self.commits[number as usize];
            let shared = commit.iter().filter(|id| ids.contains(id)).count();
            let others = commit.len() - shared;
            let overlap = (shared as f64 / paths.len() as f64).powi(2);
            let weight = fade * overlap / (others.max(1) as f64).sqrt();
            fade *= PRECEDENT_FADE.powf(overlap);
            precedents.all += weight;
            if others == 0 {
                precedents.complete += weight;
            }
            for &id in commit.iter().filter(|id| !ids.contains(id)) {
                *precedents.with.entry(&self.files[id as usize].path).or_default() += weight;
            }
        }
        precedents
    }

    /// The files that have changed most often.
    pub fn busiest(&self, count: usize) -> Vec<&str> {
        let mut files: Vec<_> = self.files.iter().filter(|file| self.paths.contains(&file.path)).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.commits.len()));
        files.into_iter().take(count).map(|file| file.path.as_str()).collect()
    }

    fn commits_of(&self, path: &str) -> &[u32] {
        self.ids.get(path).map_or(&[], |&id| &self.files[id as usize].commits)
    }

    fn tally(
        &self,
        commits: impl DoubleEndedIterator<Item = u32>,
        counts_for_others: fn(&[FileId]) -> bool,
    ) -> Tally<'_> {
        let mut tally = Tally::default();
        for (rank, number) in commits.rev().take(LOOKBACK).enumerate() {
            let commit = &self.commits[number as usize];
            // The more files, the less it says about any pair of them. A commit of two counts once.
            let weights = FADES.map(|fade| fade.powi(rank as i32) * 2.0 / commit.len() as f64);
            let add_to = |count: &mut Count| {
                count.faded.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
                count.recent += u32::from(rank < RECENT);
                if count.age.is_none() {
                    count.age = Some(self.commits.len() - 1 - number as usize);
                    count.missed = rank;
                }
            };
            add_to(&mut tally.all);
            if commit.len() == 1 {
                add_to(&mut tally.alone);
            }
            if counts_for_others(commit) {
                commit.iter().for_each(|&id| add_to(tally.with.entry(&self.files[id as usize].path).or_default()));
            }
        }
        tally
    }
}

/// Such as `src/*.rs`.
pub fn neighbourhood(path: &str) -> String {
    let (folder, name) = files::split(path);
    let extension = stem_and_extension(name).1;
    files::join(folder, &if extension.is_empty() { "*".into() } else { format!("*.{extension}") })
}
