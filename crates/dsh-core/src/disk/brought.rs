//! Tells what git has brought into a working tree from what was edited there.
//!
//! Git is asked only when its own files show that it has run since the last look.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::files::{self, Stamp};
use super::git::{Blobs, Git};
use super::rebase;
use super::working_tree::Difference;
use crate::change::Content;
use crate::paths;

const MAX_REPOSITORIES: usize = 256;
/// Each is there while git waits for conflicts to be resolved.
const UNFINISHED: [&str; 4] = ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/// The tree's own repository and those inside it, such as submodules.
pub(super) struct Repositories {
    root: PathBuf,
    /// By their folders. One that has appeared since the last look has no state yet.
    known: BTreeMap<String, State>,
    has_looked: bool,
}

/// What git's own files say.
#[derive(Default, PartialEq)]
struct State {
    index: Option<Stamp>,
    /// The length of `HEAD`'s reflog.
    logged: u64,
    stash: Option<String>,
    unfinished: Vec<Option<Stamp>>,
}

/// One repository, in which git has run.
struct Run {
    blobs: Blobs,
    /// The commits from and to which something other than a commit has moved `HEAD`.
    moves: Vec<(String, String)>,
    /// Where a file's new bytes may have been checked out from. After a commit that proves nothing, since the commit may
    /// have taken them from the file.
    sources: Vec<String>,
    /// It has stopped at a conflict.
    is_unfinished: bool,
    /// What a sparse checkout leaves out.
    skipped: HashSet<String>,
}

impl Repositories {
    pub fn new(root: &Path) -> Self {
        // The tree may be only a part of its repository.
        let top = files::git_root(root).unwrap_or(root);
        Self { root: root.to_owned(), known: [(String::new(), State::of(top))].into(), has_looked: false }
    }

    /// Takes note of a folder, if it is a repository.
    pub fn add(&mut self, folder: &str) {
        let top = self.root.join(folder);
        if !self.known.contains_key(folder) && self.known.len() < MAX_REPOSITORIES && top.join(".git").exists() {
            self.known.insert(folder.to_owned(), if self.has_looked { State::default() } else { State::of(&top) });
        }
    }

    /// Fills in each difference's `after_git`.
    pub fn explain(&mut self, mut differences: Vec<Difference>) -> Vec<Difference> {
        self.has_looked = true;
        let mut unexplained: Vec<_> = differences.iter_mut().collect();
        // A repository comes after the one that it lies in, and has the first claim to its files.
        for (folder, state) in self.known.iter_mut().rev() {
            let inside =
                |difference: &mut &mut Difference| folder.is_empty() || files::is_within(&difference.path, folder);
            let own: Vec<_> = unexplained.extract_if(.., inside).collect();
            let place = self.root.join(folder);
            let Some(top) = files::git_root(&place) else { continue };
            let earlier = std::mem::replace(state, State::of(top));
            let has_run = !own.is_empty() && earlier != *state;
            let Some(mut run) = has_run.then(|| Run::between(&earlier, state, top, &own)).flatten() else { continue };
            for difference in own {
                let path = files::relative(top, &self.root.join(&difference.path)).unwrap_or_default();
                difference.after_git = run.outcome(&path, &difference.before, &difference.after);
            }
        }
        differences
    }
}

impl State {
    fn of(top: &Path) -> Self {
        let folder = git_folder(top);
        let common = read_line(&folder.join("commondir")).map_or(folder.clone(), |path| paths::resolve(&folder, path));
        Self {
            index: Stamp::at(&folder.join("index")),
            logged: Stamp::at(&folder.join("logs/HEAD")).map_or(0, |stamp| stamp.size),
            stash: read_line(&common.join("refs/stash")),
            unfinished: UNFINISHED.iter().map(|name| Stamp::at(&folder.join(name))).collect(),
        }
    }
}

impl Run {
    fn between(earlier: &State, now: &State, top: &Path, differences: &[&mut Difference]) -> Option<Self> {
        let git = Git(top.to_owned());
        let mut moves = Vec::<(String, String)>::new();
        let mut has_committed = false;
        for line in log_since(top, earlier.logged).lines() {
            let Some((commits, message)) = line.split_once('\t') else { continue };
            let mut commits = commits.split(' ').map(str::to_owned);
            let (from, to) = commits.next().zip(commits.next())?;
            match moves.last_mut() {
                _ if message.starts_with("commit") => has_committed = true,
                // The steps of a rebase are one move.
                Some((_, reached)) if *reached == from => *reached = to,
                _ => moves.push((from, to)),
            }
        }
        let sources =
            earlier.stash.iter().flat_map(|stash| [stash.clone(), format!("{stash}^3")]).chain(["HEAD".into()]);
        let is_new =
            |(number, stamp): (usize, &Option<Stamp>)| stamp.is_some() && earlier.unfinished.get(number) != Some(stamp);
        let may_be_sparse = git_folder(top).join("info/sparse-checkout").exists();
        let listed = (may_be_sparse && differences.iter().any(|difference| difference.after.is_none()))
            .then(|| git.list(&["ls-files", "-t", "-z"]).unwrap_or_default());
        Some(Self {
            blobs: git.blobs().ok()?,
            moves,
            sources: sources.filter(|_| !has_committed).collect(),
            is_unfinished: now.unfinished.iter().enumerate().any(is_new),
            skipped: listed.iter().flatten().filter_map(|row| row.strip_prefix("S ")).map(str::to_owned).collect(),
        })
    }

    /// The file as git alone has left it.
    fn outcome(&mut self, path: &str, before: &Content, after: &Content) -> Content {
        if self.is_unfinished || self.skipped.contains(path) {
            return after.clone();
        }
        let has_crlf = [before, after].into_iter().flatten().any(|bytes| bytes.windows(2).any(|pair| pair == b"\r\n"));
        let mut at = |commit: &str| {
            let bytes = self.blobs.bytes(commit, path)?;
            Some(if has_crlf && Some(&bytes) != after.as_ref() { rebase::with_crlf(&bytes) } else { bytes })
        };
        // That a file is in no commit says nothing of who removed it, unless git has reset or stashed.
        let is_telling = after.is_some() || !self.moves.is_empty();
        let sources = self.sources.iter().filter(|source| is_telling && (after.is_some() || *source == "HEAD"));
        if sources.into_iter().any(|source| at(source) == *after) {
            return after.clone();
        }
        self.moves.iter().fold(before.clone(), |start, (from, to)| rebase::onto(&start, &at(from), &at(to)))
    }
}

/// In a worktree or a submodule, `.git` is a file that names it.
fn git_folder(top: &Path) -> PathBuf {
    let named = read_line(&top.join(".git")).and_then(|line| Some(line.strip_prefix("gitdir: ")?.to_owned()));
    paths::resolve(top, named.unwrap_or(".git".into()))
}

fn read_line(file: &Path) -> Option<String> {
    Stamp::at(file)?;
    Some(fs::read_to_string(file).ok()?.trim().to_owned())
}

fn log_since(top: &Path, length: u64) -> String {
    let mut added = Vec::new();
    if let Ok(mut log) = File::open(git_folder(top).join("logs/HEAD")) {
        _ = log.seek(SeekFrom::Start(length)).and_then(|_| log.read_to_end(&mut added));
    }
    String::from_utf8_lossy(&added).into_owned()
}
