//! Has QMD index the notes that were added or changed, in the background.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use dsh_core::{Backoff, Ledger, blocking};
use globset::Glob;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use walkdir::{DirEntry, WalkDir};

use super::config::QmdConfig;
use super::{Listed, Program, index};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(3);
/// A large folder is looked at less often, so that looking takes a hundredth of the time at most.
const INTERVALS_A_LOOK: u32 = 100;
/// After an update, notes that are being typed wait this many times as long as it took.
const RESTS_AN_UPDATE: u32 = 2;
/// What is embedded by then is kept, and the next try goes on from there.
const UPDATE_DEADLINE: Duration = Duration::from_secs(3600);
/// QMD does not index these, nor hidden files and folders.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "vendor", "dist", "build"];

/// For each collection, a number that changes when its files do.
type Fingerprints = HashMap<String, u64>;

/// Watches until it is dropped.
pub struct Watcher {
    first_use: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Watcher {
    pub fn start(program: Program, collections: Vec<String>, ledger: Ledger) -> Self {
        let first_use = Arc::new(Notify::new());
        let task = tokio::spawn(watch(program, collections, ledger, first_use.clone()));
        Self { first_use, _task: AbortOnDropHandle::new(task) }
    }

    /// Notes may have changed while no host ran. The first call has every collection updated once.
    pub fn qmd_was_used(&self) {
        self.first_use.notify_one();
    }
}

async fn watch(program: Program, collections: Vec<String>, ledger: Ledger, first_use: Arc<Notify>) {
    let look = || {
        let collections = collections.clone();
        blocking(move || fingerprints(&collections))
    };
    let mut indexed = look().await;
    let mut has_caught_up = false;
    let mut failures = Backoff::between(Duration::from_secs(15), Duration::from_secs(1800));
    let mut interval = SHORTEST_INTERVAL;
    loop {
        tokio::select! {
            () = sleep(interval) => {}
            () = first_use.notified(), if !has_caught_up => {
                has_caught_up = true;
                indexed.clear();
            }
        }
        let started = Instant::now();
        let current = look().await;
        interval = SHORTEST_INTERVAL.max(started.elapsed() * INTERVALS_A_LOOK);
        let changed: Vec<_> = current.keys().filter(|&name| current.get(name) != indexed.get(name)).cloned().collect();
        if changed.is_empty() {
            continue;
        }
        match timeout(UPDATE_DEADLINE, refresh(&program, &changed)).await.context("it took an hour").flatten() {
            Ok(()) => {
                ledger.record(format_args!("indexed the changes in {}", changed.join(", ")));
                failures.succeed();
                indexed = current;
                interval = interval.max((started.elapsed() * RESTS_AN_UPDATE).min(Duration::from_secs(60)));
            }
            Err(error) => {
                if !failures.is_failing() {
                    ledger.fault(format_args!("new and changed notes are not searchable yet: {error:#}"));
                }
                interval = failures.fail();
            }
        }
    }
}

async fn refresh(program: &Program, names: &[String]) -> Result<()> {
    index::update(program, names).await?;
    for name in names {
        index::run(index::embedding(program, name).await?, "qmd embed").await?;
    }
    Ok(())
}

/// Reads the disk.
fn fingerprints(names: &[String]) -> Fingerprints {
    let status = QmdConfig::read().unwrap_or_default().status();
    let listed = names.iter().filter_map(|name| status.collection(name));
    listed.filter_map(|listed| Some((listed.name.clone(), fingerprint(listed)?))).collect()
}

/// `None` where an update could empty the collection by mistake: its path is relative, or its folder has no notes, as
/// when a drive is not mounted.
fn fingerprint(collection: &Listed) -> Option<u64> {
    let folder = collection.path.as_ref().filter(|path| path.is_absolute())?;
    // QMD also takes patterns with commas between them. With one that cannot be read, every file counts.
    let pattern =
        collection.pattern.as_ref().and_then(|pattern| Glob::new(&format!("{{{}}}", pattern.replace(", ", ","))).ok());
    let pattern = pattern.map(|pattern| pattern.compile_matcher());
    let is_note = |file: &Path| {
        let name = file.strip_prefix(folder).unwrap_or(file);
        pattern.as_ref().is_none_or(|pattern| pattern.is_match(name))
    };
    let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| !is_skipped(entry)).flatten();
    let notes = entries.filter(|entry| entry.file_type().is_file() && is_note(entry.path()));
    // A sum, since a folder lists its files in no fixed order.
    notes.filter_map(|note| stamp(&note)).reduce(u64::wrapping_add)
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.') || SKIPPED_FOLDERS.contains(&name.as_ref())
}

fn stamp(file: &DirEntry) -> Option<u64> {
    let metadata = file.metadata().ok()?;
    let mut hasher = DefaultHasher::new();
    file.path().hash(&mut hasher);
    metadata.len().hash(&mut hasher);
    metadata.modified().ok().hash(&mut hasher);
    Some(hasher.finish())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_change_of_notes_changes_the_fingerprint() {
        let top = tempfile::tempdir().unwrap();
        let path = Some(top.path().to_owned());
        let collection =
            Listed { name: "n".into(), path, pattern: Some("**/*.{md,txt}, *.org".into()), ..Listed::default() };
        let mut last = fingerprint(&collection);
        assert_eq!(last, None, "a folder without notes is never updated");
        for (file, text, is_change) in [
            ("a.md", "a", true),
            ("笔 记/b.txt", "b", true),
            ("c.org", "c", true),
            ("a.md", "longer", true),
            ("photo.png", "", false),
            (".obsidian/c.md", "", false),
            ("node_modules/x/README.md", "", false),
        ] {
            let file = top.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, text).unwrap();
            let next = fingerprint(&collection);
            assert_eq!(next != last, is_change, "{file:?}");
            last = next;
        }
        assert_eq!(fingerprint(&Listed { path: Some(".".into()), ..collection }), None);
    }
}
