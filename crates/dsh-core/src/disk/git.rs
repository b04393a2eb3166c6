//! Running `git`, so that it writes nothing to a repository and reaches no remote. All of it blocks.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::files;
use crate::change::Content;

/// Set when we are run from a git hook, where they would point every command at that hook's repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// A repository, by its top folder.
pub struct Git(pub PathBuf);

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

    /// Starts reading files from commits.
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

    /// What a command prints, split at each NUL.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(String::from).collect())
    }

    /// What a command prints.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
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
