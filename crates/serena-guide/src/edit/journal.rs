//! Keeps an edit of several files on disk while it is written, so that the next engine can tell how far it got.
//!
//! All of it blocks.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use dsh_core::Home;
use serde::{Deserialize, Serialize};

use super::account::list;
use super::write::{self, Cause, step};
use crate::place::Place;
use crate::serena::create_private_folder;

/// The first format is the second without any text from after the edit.
const FORMATS: [&str; 2] = ["edits-v2", "edits-v1"];
const RECORD: &str = "edit.json";
const LOCK: &str = "lock";
/// After that, people may have built on what the edit left, or have committed it.
const MAX_AGE_TO_UNDO: Duration = Duration::from_secs(600);

/// A folder with the record. Each file's text before the edit is under its number in the record's list, and its text
/// after the edit under `<number>.after`.
pub(crate) struct Journal {
    folder: PathBuf,
    /// The system drops it when the engine dies.
    lock: File,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Author {
    pub agent: String,
    pub tool: String,
    pub root: PathBuf,
}

#[derive(Deserialize, Serialize)]
struct Record {
    #[serde(flatten)]
    author: Author,
    files: Vec<PathBuf>,
}

pub(super) struct Entry<T> {
    pub path: PathBuf,
    pub before: T,
    /// Unknown where Serena writes.
    pub after: Option<T>,
}

/// What the agent has to be told of an edit that an engine's death cut short.
pub(crate) struct Interrupted {
    pub agent: String,
    pub account: String,
}

impl Journal {
    pub(super) fn open(home: &Home, author: &Author, entries: &[Entry<&str>]) -> Result<Self> {
        let folder = journals(home, FORMATS[0]).join(uuid::Uuid::new_v4().to_string());
        create_private_folder(&folder)?;
        let journal = Self { lock: File::create(folder.join(LOCK))?, folder };
        _ = journal.lock.try_lock();
        if let Err(error) = journal.fill(author, entries) {
            journal.close();
            return Err(error);
        }
        Ok(journal)
    }

    fn fill(&self, author: &Author, entries: &[Entry<&str>]) -> Result<()> {
        for (number, entry) in entries.iter().enumerate() {
            step();
            fs::write(self.folder.join(number.to_string()), entry.before)?;
            if let Some(after) = entry.after {
                fs::write(self.folder.join(format!("{number}.after")), after)?;
            }
        }
        let record = Record { author: author.clone(), files: entries.iter().map(|entry| entry.path.clone()).collect() };
        Ok(fs::write(self.folder.join(RECORD), serde_json::to_vec(&record)?)?)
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
        let entries = FORMATS.iter().flat_map(|format| fs::read_dir(journals(home, format))).flatten();
        entries.flatten().filter_map(take).collect()
    }

    /// Takes back an edit that stopped half-way. A file is touched only if it has exactly what the edit wrote.
    pub fn recover(&self) -> Result<Interrupted> {
        let (Author { agent, tool, root }, entries) = self.read()?;
        let _alone = write::lock(&root);
        remove_staged(&entries);
        let mut written = Vec::new();
        let mut unknown = Vec::new();
        for entry in &entries {
            match (fs::read(&entry.path), &entry.after) {
                (Ok(now), _) if now == entry.before => {}
                (Ok(now), Some(after)) if now == *after => written.push((entry, after)),
                _ => unknown.push(entry.path.clone()),
            }
        }
        // Without a file that is still as it was, the edit may have been finished, and built on.
        let is_half_done = written.len() + unknown.len() < entries.len();
        let may_undo = is_half_done && age(&self.folder) < MAX_AGE_TO_UNDO;
        let mut put_back = Vec::new();
        let mut kept = Vec::new();
        for (Entry { path, before, .. }, after) in written {
            match may_undo.then(|| write::one(path, after, before)) {
                Some(Ok(())) => put_back.push(path.clone()),
                Some(Err(Cause::SavedTwice(copy))) => unknown.extend([path.clone(), copy]),
                Some(Err(_)) => unknown.push(path.clone()),
                None => kept.push(path.clone()),
            }
        }

        let place = Place { cwd: root.clone(), root };
        let groups = [
            ("These had the change, and were put back", put_back),
            ("These have the change", kept),
            ("These differ from before, through the call or someone else, and were left alone", unknown),
        ];
        let groups = groups.iter().filter(|(_, files)| !files.is_empty());
        let mut sentences: Vec<_> = groups.map(|(what, files)| format!("{what}: {}.", list(files, &place))).collect();
        if sentences.is_empty() {
            sentences.push("Nothing was changed.".into());
        }
        let files = sentences.join(" ");
        let account = format!("Your earlier call of {tool} was cut short when the plugin's engine ended. {files}");
        Ok(Interrupted { agent, account })
    }

    fn read(&self) -> Result<(Author, Vec<Entry<Vec<u8>>>)> {
        let Record { author, files } = serde_json::from_slice(&fs::read(self.folder.join(RECORD))?)?;
        let mut entries = Vec::new();
        for (number, path) in files.into_iter().enumerate() {
            let before = fs::read(self.folder.join(number.to_string()))?;
            entries.push(Entry { path, before, after: fs::read(self.folder.join(format!("{number}.after"))).ok() });
        }
        Ok((author, entries))
    }

    /// Not done on drop: an edit that is dropped half-way, as when the engine ends, has to be found again.
    pub fn close(self) {
        step();
        _ = fs::remove_file(self.folder.join(RECORD));
        drop(self.lock);
        _ = fs::remove_dir_all(&self.folder);
    }
}

fn remove_staged(entries: &[Entry<Vec<u8>>]) {
    let texts = entries.iter().flat_map(|entry| entry.after.iter().chain([&entry.before]));
    let texts: Vec<_> = texts.map(Vec::as_slice).collect();
    for folder in entries.iter().filter_map(|entry| entry.path.parent()).collect::<BTreeSet<_>>() {
        write::remove_staged(folder, &texts);
    }
}

fn journals(home: &Home, format: &str) -> PathBuf {
    home.path().join("serena-guide").join(format)
}

fn age(folder: &Path) -> Duration {
    let modified = fs::metadata(folder).and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
