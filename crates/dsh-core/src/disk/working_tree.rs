//! The files of one working tree as they were last seen, and what has become of them since.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::FileType;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use foldhash::quality::FixedState;

use super::brought::Repositories;
use super::files::{self, Stamp};
use super::git::{Blobs, Git};
use super::watcher::{Report, Watcher};
use super::{Ignored, rebase};
use crate::Ledger;
use crate::change::Content;

/// Copies of the most recently changed files are kept, up to this size. The others are most likely as git has them.
pub(super) const MAX_FIRST_COPIES_BYTES: usize = 48 << 20;
/// Room for the copies of files that change later.
const MAX_LATER_COPIES_BYTES: usize = 48 << 20;

/// What a plugin makes of a tree's files, and keeps current as they change.
pub trait Reader: Default + Send + 'static {
    /// Whether a file matters. One that does not is neither read nor part of any change.
    fn wants(_path: &str) -> bool {
        true
    }

    /// The file has these bytes now.
    fn insert(&mut self, _path: &str, _bytes: &[u8]) {}

    /// The file is gone, or is about to be inserted anew.
    fn remove(&mut self, _path: &str) {}
}

/// The files of one working tree as they were last seen.
pub struct WorkingTree<R> {
    /// What the plugin has made of them.
    pub reader: R,
    /// Goes up whenever a file is found to be different, if only in its time.
    pub version: u64,
    root: PathBuf,
    exclude: Vec<String>,
    files: BTreeMap<String, Seen>,
    folders: BTreeSet<String>,
    left_out: BTreeSet<String>,
    ignored: Ignored,
    repositories: Repositories,
    /// Without one, every file is looked at each time.
    watcher: Option<Watcher>,
    copied_bytes: usize,
    max_copied_bytes: usize,
    /// The commit that was checked out at the first reading, if any file was left without a copy.
    commit: Option<String>,
    /// When the last look began. Whatever the next one finds has happened since.
    last_look: SystemTime,
    ledger: Ledger,
}

struct Seen {
    stamp: Stamp,
    /// `None` if the file changed during the first reading, before its turn came.
    digest: Option<u64>,
    copy: Content,
}

/// A file that is not as it was last seen.
pub(super) struct Difference {
    pub path: String,
    pub before: Content,
    /// As it would be if only git had touched it.
    pub after_git: Content,
    pub after: Content,
    /// When it changed, as nearly as the disk tells.
    pub time: Option<SystemTime>,
}

/// The differences of one look at the disk.
struct Look {
    /// When the look before it began.
    since: SystemTime,
    differences: Vec<Difference>,
    blobs: Option<Blobs>,
}

impl<R: Reader> WorkingTree<R> {
    pub(super) fn read(root: &Path, exclude: &[String], max_copied_bytes: usize, ledger: Ledger) -> Self {
        let mut tree = Self {
            root: root.to_owned(),
            reader: R::default(),
            version: 0,
            exclude: exclude.to_vec(),
            files: BTreeMap::new(),
            folders: BTreeSet::new(),
            left_out: BTreeSet::new(),
            ignored: Ignored::as_git_does(root),
            repositories: Repositories::new(root),
            watcher: None,
            copied_bytes: 0,
            max_copied_bytes,
            commit: None,
            last_look: SystemTime::now(),
            ledger,
        };
        match Watcher::new(root) {
            Ok(watcher) => tree.watcher = watcher,
            Err(error) => tree.stop_watching(&error),
        }
        let mut listed = tree.list("");
        // What the person has not committed is among the newest, and git could not give it to us later.
        listed.sort_by_key(|(_, stamp)| std::cmp::Reverse(stamp.changed));
        for (path, stamp) in listed {
            match files::read(root, &path).filter(|(now, _)| *now == stamp) {
                Some((_, bytes)) => tree.remember(path, stamp, &bytes),
                None => _ = tree.files.insert(path, Seen { stamp, digest: None, copy: None }),
            }
        }
        tree.max_copied_bytes += max_copied_bytes.min(MAX_LATER_COPIES_BYTES);
        if tree.files.values().any(|seen| seen.copy.is_none()) && root.join(".git").exists() {
            tree.commit = Git(root.to_owned()).head().ok().flatten();
        }
        tree
    }

    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    /// Of a file, as it was last seen.
    pub fn stamp(&self, path: &str) -> Option<Stamp> {
        self.files.get(path).map(|seen| seen.stamp)
    }

    /// Its files, in the order of their paths.
    pub fn files(&self) -> impl Iterator<Item = (&str, Stamp)> {
        self.files.iter().map(|(path, seen)| (path.as_str(), seen.stamp))
    }

    /// Where it ends: the links in its folders, and what is ignored or excluded there. All else below the root is git's.
    pub fn left_out(&self) -> impl Iterator<Item = &str> {
        self.left_out.iter().map(String::as_str)
    }

    /// Catches up with the disk. `named` are files that a tool's call has named, in case the watcher is slow.
    pub(super) fn update(&mut self, named: &[String]) -> Vec<Difference> {
        let reported = self.watcher.as_mut().map(Watcher::take).transpose().unwrap_or_else(|error| {
            self.stop_watching(&error);
            None
        });
        let changes_rules = |path: &PathBuf| *path == self.root || Ignored::has_rules(path);
        let Some(reported) = reported.flatten().filter(|reported| !reported.keys().any(changes_rules)) else {
            return self.update_all();
        };
        let mut paths: BTreeMap<_, _> = named.iter().map(|path| (path.clone(), Report::Modified)).collect();
        paths.extend(
            reported.into_iter().filter_map(|(path, report)| Some((files::relative(&self.root, &path)?, report))),
        );
        let mut look = self.begin_look();
        for (path, report) in paths {
            self.update_path(&path, report, &mut look);
        }
        self.repositories.explain(look.differences)
    }

    /// The same without trusting the watcher, which does not see what another machine writes to a shared drive.
    pub(super) fn update_all(&mut self) -> Vec<Difference> {
        self.ignored = Ignored::as_git_does(&self.root);
        // A folder may have been replaced unnoticed, and then its watch is gone.
        self.folders.clear();
        let mut look = self.begin_look();
        self.update_folder("", &mut look);
        self.repositories.explain(look.differences)
    }

    fn begin_look(&mut self) -> Look {
        let since = std::mem::replace(&mut self.last_look, SystemTime::now());
        Look { since, differences: Vec::new(), blobs: None }
    }

    fn update_path(&mut self, path: &str, report: Report, look: &mut Look) {
        if let Some(folder) = path.strip_suffix(".git") {
            self.repositories.add(folder.trim_end_matches('/'));
        }
        let kind = self.root.join(path).symlink_metadata().ok().map(|metadata| metadata.file_type());
        let is_folder = kind.is_some_and(|kind| kind.is_dir());
        let is_excluded = path.split('/').any(|part| files::is_excluded(part, &self.exclude));
        let is_left_out = is_excluded || self.ignored.has(&self.root.join(path), is_folder);
        self.left_out.remove(path);
        if let Some(kind) = kind.filter(|kind| is_left_out || kind.is_symlink()) {
            self.leave_out(path.to_owned(), kind);
        }
        if is_left_out {
            return;
        }
        let was_folder = self.folders.contains(path);
        if (is_folder || was_folder) && (report == Report::Replaced || is_folder != was_folder) {
            self.folders.retain(|folder| folder != path && !files::is_within(folder, path));
            self.update_folder(path, look);
        }
        if (!is_folder && R::wants(path)) || self.files.contains_key(path) {
            self.update_file(path, look);
        }
    }

    fn update_folder(&mut self, folder: &str, look: &mut Look) {
        self.left_out.retain(|path| !folder.is_empty() && !files::is_within(path, folder));
        let listed = self.list(folder);
        let present: HashSet<_> = listed.iter().map(|(path, _)| path.as_str()).collect();
        let start = files::join(folder, "");
        let known = self.files.range(start.clone()..).map(|(path, _)| path).take_while(|path| path.starts_with(&start));
        let missing: Vec<_> = known.filter(|path| !present.contains(path.as_str())).cloned().collect();
        for path in missing {
            if self.ignored.has(&self.root.join(&path), false) {
                self.forget(&path);
            } else {
                // The disk is not asked again, since it may still know the file under another letter case.
                self.record(&path, None, look);
            }
        }
        for (path, stamp) in &listed {
            if self.stamp(path) != Some(*stamp) {
                self.update_file(path, look);
            }
        }
    }

    fn update_file(&mut self, path: &str, look: &mut Look) {
        self.record(path, files::read(&self.root, path), look);
    }

    fn record(&mut self, path: &str, now: Option<(Stamp, Arc<[u8]>)>, look: &mut Look) {
        if let (Some(seen), Some((stamp, bytes))) = (self.files.get_mut(path), &now)
            && seen.digest == Some(digest(bytes))
        {
            self.version += u64::from(seen.stamp != *stamp);
            seen.stamp = *stamp;
            return;
        }
        let before = self.forget(path).map(|seen| self.content_of(path, seen, look));
        let time = self.time_of_change(path, now.as_ref().map(|(stamp, _)| *stamp), look.since);
        if let Some((stamp, bytes)) = &now {
            self.remember(path.to_owned(), *stamp, bytes);
        }
        let after = now.map(|(_, bytes)| bytes);
        if before.is_some() || after.is_some() {
            look.differences.push(Difference { path: path.to_owned(), after_git: before.clone(), before, after, time });
        }
    }

    /// A file keeps its time when its folder is moved, and on Windows when it is moved or copied itself. Then, as for
    /// one that is gone, the nearest folder that has changed `since` tells.
    fn time_of_change(&self, path: &str, stamp: Option<Stamp>, since: SystemTime) -> Option<SystemTime> {
        let own = stamp.map(|stamp| stamp.changed);
        let folders = Path::new(path).ancestors().skip(1).filter_map(|folder| files::modified(&self.root.join(folder)));
        own.into_iter().chain(folders).find(|time| *time >= since).or(own)
    }

    /// The bytes that a file had when it was last seen. If they cannot be had, only its path will count.
    fn content_of(&self, path: &str, seen: Seen, look: &mut Look) -> Arc<[u8]> {
        let is_it = |bytes: &Arc<[u8]>| match seen.digest {
            Some(known) => digest(bytes) == known,
            None => bytes.len() as u64 == seen.stamp.size,
        };
        let mut committed = || {
            let commit = self.commit.as_ref()?;
            if look.blobs.is_none() {
                look.blobs = Git(self.root.clone()).blobs().ok();
            }
            let bytes = look.blobs.as_mut()?.bytes(commit, path)?;
            // Git may have checked it out with other line ends.
            [rebase::with_crlf(&bytes), bytes].into_iter().find(is_it)
        };
        seen.copy.clone().or_else(&mut committed).unwrap_or_else(|| files::unread(seen.stamp))
    }

    fn remember(&mut self, path: String, stamp: Stamp, bytes: &Arc<[u8]>) {
        self.reader.insert(&path, bytes);
        let copy = (self.copied_bytes + bytes.len() <= self.max_copied_bytes).then(|| bytes.clone());
        self.copied_bytes += copy.as_ref().map_or(0, |copy| copy.len());
        self.files.insert(path, Seen { stamp, digest: Some(digest(bytes)), copy });
        self.version += 1;
    }

    fn forget(&mut self, path: &str) -> Option<Seen> {
        let seen = self.files.remove(path)?;
        self.reader.remove(path);
        self.copied_bytes -= seen.copy.as_ref().map_or(0, |copy| copy.len());
        self.version += 1;
        Some(seen)
    }

    /// The files in and below a folder. Each folder is watched before it is listed, so that no change falls between.
    fn list(&mut self, folder: &str) -> Vec<(String, Stamp)> {
        let start = self.root.join(folder);
        if !start.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            return Vec::new();
        }
        if !folder.is_empty() {
            self.watch(folder.to_owned());
        }
        let mut listed = Vec::new();
        let (sender, left_out) = mpsc::channel();
        for entry in files::walk_noting(&self.root, &start, &self.exclude, None, move |it| _ = sender.send(it.clone()))
        {
            let Some((path, kind)) = files::relative(&self.root, entry.path()).zip(entry.file_type()) else { continue };
            if kind.is_dir() {
                self.watch(path);
            } else if kind.is_symlink() {
                self.leave_out(path, kind);
            } else if kind.is_file() && R::wants(&path) {
                listed.extend(entry.metadata().ok().map(|metadata| (path, Stamp::of(&metadata))));
            }
        }
        for entry in left_out.try_iter() {
            if let Some((path, kind)) = files::relative(&self.root, entry.path()).zip(entry.file_type()) {
                self.leave_out(path, kind);
            }
        }
        listed
    }

    fn leave_out(&mut self, path: String, kind: FileType) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let is_at_the_edge = folder.is_empty() || self.folders.contains(folder);
        if is_at_the_edge && name != ".git" && (!kind.is_file() || R::wants(&path)) {
            self.left_out.insert(path);
        }
    }

    fn watch(&mut self, folder: String) {
        if let Some(Err(error)) = self.watcher.as_mut().map(|watcher| watcher.add_folder(&self.root.join(&folder))) {
            self.stop_watching(&error);
        }
        self.repositories.add(&folder);
        self.folders.insert(folder);
    }

    pub(super) fn stop_watching(&mut self, cause: &anyhow::Error) {
        self.watcher = None;
        let root = self.root.display();
        self.ledger
            .fault(format_args!("{root} cannot be watched, so all its files are looked at for each call: {cause:#}"));
    }
}

fn digest(bytes: &[u8]) -> u64 {
    FixedState::with_seed(0).hash_one(bytes)
}
