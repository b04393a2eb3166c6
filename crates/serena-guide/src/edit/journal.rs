//! Keeps a snapshot on disk while an edit is under way, so that the next engine can undo one that this engine left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use dsh_core::Home;
use serde::{Deserialize, Serialize};

use super::intent::Intent;
use super::snapshot::{Saved, Snapshot};
use super::undo::Undone;
use crate::place::Place;
use crate::serena::create_private_folder;

const RECORD: &str = "edit.json";
const LOCK: &str = "lock";
/// After that, people may have built on what the edit left, or have committed it.
const MAX_AGE_TO_UNDO: Duration = Duration::from_secs(600);

/// A folder with the record, and a copy of each file under its number in the record's list.
pub(crate) struct Journal {
    folder: PathBuf,
    /// The system drops it when the engine dies.
    lock: File,
}

#[derive(Deserialize, Serialize)]
struct Record {
    agent: String,
    tool: String,
    root: PathBuf,
    intent: Intent,
    files: Vec<PathBuf>,
}

/// What the agent has to be told of an edit that an engine's death cut short.
pub(crate) struct Interrupted {
    pub agent: String,
    pub account: String,
}

impl Journal {
    pub(super) fn open(home: &Home, agent: &str, tool: &str, root: &Path, snapshot: &Snapshot) -> Result<Self> {
        let folder = journals(home).join(uuid::Uuid::new_v4().to_string());
        create_private_folder(&folder)?;
        let journal = Self { lock: File::create(folder.join(LOCK))?, folder };
        _ = journal.lock.try_lock();
        for (number, saved) in snapshot.files.iter().enumerate() {
            fs::write(journal.folder.join(number.to_string()), &saved.bytes)?;
        }
        let record = Record {
            agent: agent.into(),
            tool: tool.into(),
            root: root.into(),
            intent: snapshot.intent.clone(),
            files: snapshot.files.iter().map(|saved| saved.path.clone()).collect(),
        };
        fs::write(journal.folder.join(RECORD), serde_json::to_vec(&record)?)?;
        Ok(journal)
    }

    /// The journals that no running engine holds.
    pub fn abandoned(home: &Home) -> Vec<Self> {
        let take = |entry: fs::DirEntry| {
            let folder = entry.path();
            // Without a record it is still being written, or no edit has begun.
            if !folder.join(RECORD).exists() && age(&folder) < MAX_AGE_TO_UNDO {
                return None;
            }
            let lock = File::open(folder.join(LOCK)).ok()?;
            lock.try_lock().ok()?;
            Some(Self { folder, lock })
        };
        fs::read_dir(journals(home)).into_iter().flatten().flatten().filter_map(take).collect()
    }

    /// Puts an abandoned edit's files back.
    pub fn recover(&self) -> Result<Interrupted> {
        let Record { agent, tool, root, intent, files } = serde_json::from_slice(&fs::read(self.folder.join(RECORD))?)?;
        let load = |(number, path): (usize, PathBuf)| {
            fs::read(self.folder.join(number.to_string())).map(|bytes| Saved { path, bytes })
        };
        let files = files.into_iter().enumerate().map(load).collect::<Result<_, _>>()?;
        let snapshot = Snapshot { intent, files };
        snapshot.remove_leftovers();
        let mut reached = snapshot.compare();
        let undone =
            if age(&self.folder) < MAX_AGE_TO_UNDO { Undone::put_back(&mut reached) } else { Undone::leave(&reached) };
        let files = undone.account(&Place { cwd: root.clone(), root });
        let account = format!("Your earlier call of {tool} was cut short when the plugin's engine ended. {files}");
        Ok(Interrupted { agent, account })
    }

    /// Not done on drop: an edit that is dropped half-way, as when the engine ends, has to be found again.
    pub fn close(self) {
        _ = fs::remove_file(self.folder.join(RECORD));
        drop(self.lock);
        _ = fs::remove_dir_all(&self.folder);
    }
}

fn journals(home: &Home) -> PathBuf {
    home.path().join("serena-guide").join("edits-v1")
}

fn age(folder: &Path) -> Duration {
    let modified = fs::metadata(folder).and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::edit::rename::Rename;

    #[test]
    fn half_a_rename_is_undone_once_its_engine_is_gone_unless_that_was_long_ago() {
        for (age, expected, account) in [(0, "total\r\n", "put back"), (3600, "sum\n", "a.py")] {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::at(folder.path().join("home"));
            let saved = |name| Saved { path: folder.path().join(name), bytes: b"total\r\n".into() };
            let intent = Intent::Rename(Rename { old: "total".into(), new: "sum".into() });
            let snapshot = Snapshot { intent, files: vec![saved("a.py"), saved("b.py")] };
            let journal = Journal::open(&home, "one", "rename_symbol", folder.path(), &snapshot).unwrap();
            fs::write(folder.path().join("a.py"), "sum\n").unwrap();
            fs::write(folder.path().join("b.py"), "total\r\nmine\r\n").unwrap();
            assert!(Journal::abandoned(&home).is_empty());

            File::open(&journal.folder).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
            journal.lock.unlock().unwrap();
            let abandoned = Journal::abandoned(&home).pop().unwrap();
            let interrupted = abandoned.recover().unwrap();
            abandoned.close();
            assert!(interrupted.agent == "one" && interrupted.account.contains(account), "{}", interrupted.account);
            assert_eq!(fs::read_to_string(folder.path().join("a.py")).unwrap(), expected);
            assert_eq!(fs::read_to_string(folder.path().join("b.py")).unwrap(), "total\r\nmine\r\n");
            assert!(Journal::abandoned(&home).is_empty());
        }
    }
}
