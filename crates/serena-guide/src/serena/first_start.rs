//! Protects a project's first start, in which Serena writes `project.yml` twice: with no language, and then with the
//! one that it has detected. A Serena that reads the file in between finds no symbol, for good.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dsh_core::{Home, text};

use super::Problem;
use super::install::read_yaml;
use super::stderr::is_telling;
use crate::short_hash;

const LOCK_POLL: Duration = Duration::from_millis(100);
const COMPLAINT_LINES: usize = 6;
const COMPLAINT_LINE_CHARS: usize = 300;

/// Keeps other hosts from starting Serena in the project, until it is dropped.
pub(super) struct FirstStart {
    project_file: PathBuf,
    /// An empty file that says that `project.yml` came from a start of ours, and is not known to be finished.
    marker: PathBuf,
    _lock: Option<File>,
}

impl FirstStart {
    /// Waits for nobody if the project has been set up.
    pub async fn begin(home: &Home, root: &Path, project_file: PathBuf) -> Self {
        let name = short_hash(&root.to_string_lossy());
        let marker = home.path().join("serena-guide").join("first-starts-v1").join(&name);
        let lock = if names_a_language(&project_file) { None } else { lock(root, &name).await };
        if names_a_language(&project_file) {
            return Self { project_file, marker, _lock: None };
        }
        // Serena never detects languages again, so what an interrupted start left has to make way.
        if marker.exists() && read_yaml(&project_file).is_some() {
            _ = fs::rename(&project_file, project_file.with_added_extension("unfinished"));
        }
        if !project_file.exists() {
            _ = marker.parent().map(fs::create_dir_all);
            _ = File::create(&marker);
        }
        Self { project_file, marker, _lock: lock }
    }

    /// What it means that Serena could analyse no file.
    pub fn explain(&self, complaint: &str, language_server_errors: &[String]) -> Problem {
        let file = self.project_file.display();
        if self.project_file.exists() && !names_a_language(&self.project_file) {
            // Serena got as far as answering, so the file is finished, and what the user writes there has to stay.
            _ = fs::remove_file(&self.marker);
            let fix = "list yours under `language_servers` there, or delete the file for Serena to detect it";
            return Problem::new(format_args!("{file} names no language"), fix);
        }
        let complaint = complaint.lines().filter(|line| is_telling(line)).take(COMPLAINT_LINES);
        let errors = language_server_errors.iter().map(|line| format!("its language server said: {line}"));
        let lines: Vec<_> = errors.chain(complaint.map(|line| text::one_line(line, COMPLAINT_LINE_CHARS))).collect();
        Problem::new(
            format_args!("Serena cannot analyse this code:\n{}", lines.join("\n")),
            format_args!("install what its language server needs, or correct `language_servers` in {file}"),
        )
    }
}

impl Drop for FirstStart {
    fn drop(&mut self) {
        if names_a_language(&self.project_file) {
            _ = fs::remove_file(&self.marker);
        }
    }
}

fn names_a_language(project_file: &Path) -> bool {
    let files = [project_file, &project_file.with_file_name("project.local.yml")].map(read_yaml);
    files.iter().flatten().any(|project| {
        let values = ["language_servers", "languages", "language"].map(|key| &project[key]);
        values.iter().any(|value| value.is_string() || value.as_sequence().is_some_and(|list| !list.is_empty()))
    })
}

/// The system drops the lock of a host that dies. Where there is no locking we go on without.
async fn lock(root: &Path, name: &str) -> Option<File> {
    // The folder itself is what all hosts have in common, but Windows cannot lock one.
    let stand_in = || File::create(std::env::temp_dir().join(format!("dsh-serena-guide-{name}.lock")));
    let file = if cfg!(windows) { stand_in() } else { File::open(root) }.ok()?;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        tokio::time::sleep(LOCK_POLL).await;
    }
    Some(file)
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    const UNFINISHED: &str = "language_servers: []\n";
    const FINISHED: &str = "\u{feff}language_servers:\r\n- python\r\n";

    async fn begin(root: &Path, home: &str) -> Option<FirstStart> {
        let home = Home::at(root.join(home));
        timeout(Duration::from_secs(60), FirstStart::begin(&home, root, root.join("project.yml"))).await.ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_second_host_waits_only_for_a_first_start() {
        let folder = tempfile::tempdir().unwrap();
        let (root, file) = (folder.path(), folder.path().join("project.yml"));
        let _first = begin(root, "one").await.unwrap();
        fs::write(&file, UNFINISHED).unwrap();
        assert!(begin(root, "two").await.is_none());
        fs::write(&file, FINISHED).unwrap();
        assert!(begin(root, "two").await.is_some());
    }

    #[tokio::test]
    async fn only_what_our_own_start_left_unfinished_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let (root, file) = (folder.path(), folder.path().join("project.yml"));
        let interrupted = begin(root, "home").await;
        fs::write(&file, UNFINISHED).unwrap();
        drop(interrupted);

        let second = begin(root, "home").await;
        assert!(!file.exists() && root.join("project.yml.unfinished").exists());
        fs::write(&file, FINISHED).unwrap();
        drop(second);

        fs::write(&file, UNFINISHED).unwrap();
        let third = begin(root, "home").await.unwrap();
        assert!(third.explain("", &[]).cause.ends_with("project.yml names no language"));
        drop(third);

        fs::remove_file(&file).unwrap();
        let found_no_language = begin(root, "home").await.unwrap();
        fs::write(&file, UNFINISHED).unwrap();
        found_no_language.explain("", &[]);
        drop(found_no_language);
        assert!(begin(root, "home").await.is_some() && file.exists());
    }
}
