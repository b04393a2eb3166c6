//! What we ask of the `git` program. Nothing here writes to a repository or reaches a remote.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
pub use dsh_core::disk::git::{Blobs, Git};
use regex::Regex;

use crate::files;

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub id: String,
    /// Empty for a root, and at the edge of a shallow clone.
    pub parent: String,
    pub time: u64,
    pub by_bot: bool,
    pub files: Vec<FileChange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// `None` for a file that was added.
    pub old: Option<String>,
    /// `None` for one that was deleted.
    pub new: Option<String>,
}

impl FileChange {
    /// The last that the file had.
    pub fn path(&self) -> &str {
        self.new.as_deref().or(self.old.as_deref()).unwrap_or_default()
    }
}

pub fn is_ancestor(git: &Git, older: &str, newer: &str) -> bool {
    git.run(&["merge-base", "--is-ancestor", older, newer]).is_ok()
}

/// The last commits of a range, without merges, oldest first.
pub fn log(git: &Git, range: &str, limit: usize) -> Result<Vec<Commit>> {
    let limit = format!("--max-count={limit}");
    // The person's settings may ask for another encoding, which would recode the separators too.
    let format = ["--encoding=UTF-8", "--format=%x00%x01%H %ct %P%x02%an", "-z", "--name-status"];
    let order = ["log", "--no-merges", "--date-order", "--reverse", "--no-show-signature", "--no-color", "--root"];
    let is_partial = is_partial_clone(git);
    // To tell an edited file's rename, git compares contents, which a partial clone would have to download.
    let renames = if is_partial { "-M100%" } else { "-M" };
    let log = git.run(&[&order[..], &format, &[&limit, renames, "-l400", range, "--"]].concat());
    let lacks_trees = "this partial clone lacks the file lists of its commits, which one with --filter=blob:none has";
    let log = if is_partial { log.context(lacks_trees)? } else { log? };
    Ok(log.split("\0\x01").filter_map(parse_commit).collect())
}

pub fn files_at(git: &Git, commit: &str) -> Result<Vec<String>> {
    git.list(&["ls-tree", "-r", "-z", "--name-only", commit])
}

pub fn paths_changed_between(git: &Git, from: &str, to: &str) -> Result<Vec<String>> {
    git.list(&["diff-tree", "-r", "-z", "--name-only", from, to])
}

/// Staged, unstaged and untracked, with both paths of a move. `git diff` would rewrite the index to tell them.
pub fn uncommitted(git: &Git) -> Result<Vec<String>> {
    let rows =
        git.list(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"])?;
    let paths = rows.iter().filter_map(|row| row.get(3..)).filter(|path| !path.ends_with('/'));
    Ok(paths.map(String::from).collect())
}

fn is_partial_clone(git: &Git) -> bool {
    git.run(&["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"]).is_ok()
}

pub fn containing(folder: &Path) -> Option<Git> {
    files::git_root(folder).map(|root| Git(root.to_owned()))
}

fn parse_commit(record: &str) -> Option<Commit> {
    static BOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)dependabot|renovate|greenkeeper|github-actions|\bbot\b").expect("it is fixed")
    });
    let (header, rest) = record.split_once('\x02')?;
    let (author, changes) = rest.split_once('\0').unwrap_or((rest, ""));
    let mut fields = header.split(' ');
    let id = fields.next()?.into();
    let time = fields.next()?.parse().ok()?;
    let parent = fields.next()?.into();
    let files = parse_changes(changes.trim_start_matches('\n'));
    Some(Commit { id, parent, time, by_bot: BOT.is_match(author), files })
}

fn parse_changes(listing: &str) -> Vec<FileChange> {
    let mut words = listing.split('\0').filter(|word| !word.is_empty()).map(String::from);
    let change = || {
        let status = words.next()?;
        let path = words.next();
        Some(match status.chars().next()? {
            'A' => FileChange { old: None, new: path },
            'D' => FileChange { old: path, new: None },
            'R' => FileChange { old: path, new: words.next() },
            _ => FileChange { old: path.clone(), new: path },
        })
    };
    std::iter::from_fn(change).collect()
}
