//! A working tree's files. Paths start at its root, and have `/` on every platform. All of it blocks.

use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use ignore::{DirEntry, WalkBuilder};

use super::Ignored;

/// A larger file is data, or generated: its text is never read.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// A lock file is generated too, but has to agree with its manifest.
const MAX_LOCK_BYTES: u64 = 8 << 20;
const MAX_WALKED_ENTRIES: usize = 300_000;

/// What tells, without reading a file, that it has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// In bytes.
    pub size: u64,
    /// When.
    pub changed: SystemTime,
}

impl Stamp {
    /// `None` unless there is a plain file.
    pub fn at(file: &Path) -> Option<Self> {
        file.symlink_metadata().ok().filter(Metadata::is_file).map(|metadata| Self::of(&metadata))
    }

    /// The time of the last change of status, which `mv` moves too, and which `cp -p` cannot set back.
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let since_epoch = std::time::Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self { size: metadata.len(), changed: SystemTime::UNIX_EPOCH + since_epoch }
    }

    /// The time of the last write, which a move or a copy keeps.
    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), changed: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH) }
    }
}

/// What lies below a folder of the tree at `root`, without ignored files and excluded folders.
pub fn walk(
    root: &Path,
    folder: &Path,
    exclude: &[String],
    depth: Option<usize>,
) -> impl Iterator<Item = DirEntry> + use<> {
    walk_noting(root, folder, exclude, depth, |_| {})
}

/// The same. Each entry at which it stops goes to `left_out`.
pub(super) fn walk_noting<F: Fn(&DirEntry) + Send + Sync + 'static>(
    root: &Path,
    folder: &Path,
    exclude: &[String],
    depth: Option<usize>,
    left_out: F,
) -> impl Iterator<Item = DirEntry> + use<F> {
    let exclude = exclude.to_vec();
    let ignored = Ignored::as_git_does(root);
    let mut builder = WalkBuilder::new(folder);
    builder.standard_filters(false).max_depth(depth).filter_entry(move |entry| {
        let is_left_out = is_excluded(&entry.file_name().to_string_lossy(), &exclude) || ignored.has_entry(entry);
        if is_left_out {
            left_out(entry);
        }
        !is_left_out
    });
    builder.build().flatten().filter(|entry| entry.depth() > 0).take(MAX_WALKED_ENTRIES)
}

/// Whether a file or folder of this name is left out.
pub fn is_excluded(name: &str, exclude: &[String]) -> bool {
    name == ".git" || (!name.is_empty() && exclude.iter().any(|excluded| excluded.trim_matches('/') == name))
}

/// The top of the repository that a folder is in. In a worktree or a submodule, `.git` is a file.
pub fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The path from `root`, with `/` on every platform. `None` for the root itself and what is outside it.
pub fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

/// When it was last written to.
pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// The size up to which this file is read.
pub fn max_bytes(path: &str) -> u64 {
    if path.ends_with(".lock") || path.ends_with(".sum") || path.contains("-lock.") {
        MAX_LOCK_BYTES
    } else {
        MAX_TEXT_BYTES
    }
}

/// A plain file's bytes, by its path from the root. `None` if there is no such file.
pub fn read(root: &Path, path: &str) -> Option<(Stamp, Arc<[u8]>)> {
    let file = root.join(path);
    let stamp = Stamp::at(&file)?;
    let bytes = (stamp.size <= max_bytes(path)).then(|| fs::read(&file).ok()).flatten();
    Some((stamp, bytes.map_or_else(|| unread(stamp), Arc::from)))
}

/// Stands for bytes that are too many or cannot be had. It is not text, and differs for each state of the file.
pub fn unread(state: impl std::fmt::Debug) -> Arc<[u8]> {
    format!("\0{state:?}").into_bytes().into()
}

/// A path in a folder, which may be the root.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Whether the path lies below the folder.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
