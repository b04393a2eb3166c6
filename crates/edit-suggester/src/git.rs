//! What we ask of the `git` program. Nothing here writes to a repository or reaches a remote.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use dsh_core::change::Content;
use regex::Regex;

use crate::files;

/// Set when we are run from a git hook, where they would point every command at that hook's repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

pub struct Git(pub PathBuf);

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

impl Git {
    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<String>> {
        let output = self.command(&["rev-parse", "--quiet", "--verify", "HEAD"]).output().context("cannot run git")?;
        ensure!(
            output.stderr.is_empty() || output.status.success(),
            "git: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", older, newer]).is_ok()
    }

    /// The last commits of a range, without merges, oldest first.
    pub fn log(&self, range: &str, limit: usize) -> Result<Vec<Commit>> {
        let limit = format!("--max-count={limit}");
        // The person's settings may ask for another encoding, which would recode the separators too.
        let format = ["--encoding=UTF-8", "--format=%x00%x01%H %ct %P%x02%an", "-z", "--name-status"];
        let order = ["log", "--no-merges", "--date-order", "--reverse", "--no-show-signature", "--no-color", "--root"];
        let is_partial = self.is_partial_clone();
        // To tell an edited file's rename, git compares contents, which a partial clone would have to download.
        let renames = if is_partial { "-M100%" } else { "-M" };
        let log = self.run(&[&order[..], &format, &[&limit, renames, "-l400", range, "--"]].concat());
        let lacks_trees =
            "this partial clone lacks the file lists of its commits, which one with --filter=blob:none has";
        let log = if is_partial { log.context(lacks_trees)? } else { log? };
        Ok(log.split("\0\x01").filter_map(parse_commit).collect())
    }

    pub fn files_at(&self, commit: &str) -> Result<Vec<String>> {
        self.list(&["ls-tree", "-r", "-z", "--name-only", commit])
    }

    pub fn paths_changed_between(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.list(&["diff-tree", "-r", "-z", "--name-only", from, to])
    }

    /// Staged, unstaged and untracked, with both paths of a move. `git diff` would rewrite the index to tell them.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let rows = self.list(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules",
        ])?;
        let paths = rows.iter().filter_map(|row| row.get(3..)).filter(|path| !path.ends_with('/'));
        Ok(paths.map(String::from).collect())
    }

    pub fn blobs(&self) -> Result<Blobs> {
        let mut command = self.command(&["cat-file", "--batch"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run git")?;
        let pipes = child.stdin.take().zip(child.stdout.take().map(BufReader::new));
        Ok(Blobs { child, pipes })
    }

    fn is_partial_clone(&self) -> bool {
        self.run(&["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"]).is_ok()
    }

    fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(String::from).collect())
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output().context("cannot run git")?;
        ensure!(output.status.success(), "git {}: {}", arguments[0], String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.0).args(["--no-optional-locks", "-c", "core.fsmonitor=false"]);
        // Git before 2.45 does not know GIT_NO_LAZY_FETCH, and would download what a partial clone lacks.
        command.args(["-c", "protocol.allow=never"]).args(arguments);
        command.env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
        for name in INHERITED {
            command.env_remove(name);
        }
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000); // CREATE_NO_WINDOW
        command
    }

    pub fn containing(folder: &Path) -> Option<Self> {
        files::git_root(folder).map(|root| Self(root.to_owned()))
    }
}

/// Reads files as they were in a commit.
pub struct Blobs {
    child: Child,
    pipes: Option<(ChildStdin, BufReader<ChildStdout>)>,
}

impl Blobs {
    /// As [`files::read`] gives them.
    pub fn bytes(&mut self, commit: &str, path: &str) -> Content {
        let (requests, answers) = self.pipes.as_mut().filter(|_| !path.contains('\n'))?;
        requests.write_all(format!("{commit}:{path}\n").as_bytes()).ok()?;
        let mut header = String::new();
        answers.read_line(&mut header).ok()?;
        let size: u64 = header.trim_end().rsplit(' ').next()?.parse().ok()?;
        let mut content = answers.take(size + 1);
        if size > files::max_bytes(path) {
            _ = std::io::copy(&mut content, &mut std::io::sink());
            return Some(files::unread(header));
        }
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes).ok()?;
        bytes.pop();
        header.contains(" blob ").then(|| bytes.into())
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        self.pipes = None;
        _ = self.child.wait();
    }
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
