//! A repository's files on disk.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use dsh_core::paths;
use ignore::{DirEntry, IncrementalIgnore, WalkBuilder};

use crate::secrets;

/// A larger file is data, or generated: its text is never read.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// A lock file is generated too, but has to agree with its manifest.
const MAX_LOCK_BYTES: u64 = 8 << 20;
const MAX_WALKED_ENTRIES: usize = 300_000;

/// What tells, without reading a file, that it has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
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

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), changed: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH) }
    }
}

fn walker(folder: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(folder);
    // Without git, a .gitignore still says what is not worth reading. With git, those above the repository do not count.
    builder.hidden(false).require_git(git_root(folder).is_some());
    builder
}

/// What lies below a folder, without ignored files and excluded folders.
pub fn walk(folder: &Path, exclude: &[String], depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
    let exclude = exclude.to_vec();
    let mut builder = walker(folder);
    builder.max_depth(depth).filter_entry(move |entry| !is_excluded(&entry.file_name().to_string_lossy(), &exclude));
    builder.build().flatten().filter(|entry| entry.depth() > 0).take(MAX_WALKED_ENTRIES)
}

/// Tells of single paths whether a [`walk`] would ignore them.
pub fn ignored(root: &Path) -> IncrementalIgnore {
    walker(root).build_matchers().swap_remove(0)
}

pub fn is_excluded(name: &str, exclude: &[String]) -> bool {
    name == ".git" || (!name.is_empty() && exclude.iter().any(|excluded| excluded.trim_matches('/') == name))
}

pub fn current_folder() -> Result<PathBuf> {
    Ok(paths::real(&std::env::current_dir().context("cannot tell the current folder")?))
}

/// In a worktree or a submodule, `.git` is a file.
pub fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// Where evidence about a folder's files is looked for: its git repository, else the folder of the nearest
/// repository pack, else the agent's own. A home folder is never searched.
pub fn evidence_root<'a>(folder: &'a Path, cwd: &'a Path) -> Option<&'a Path> {
    let home = paths::real(&paths::expand_home("~"));
    let is_usable = |root: &&Path| folder.starts_with(root) && !home.starts_with(root) && root.parent().is_some();
    let has_pack =
        |root: &&Path| ["yml", "yaml", "json"].iter().any(|end| root.join(format!(".dsh/pack.{end}")).is_file());
    let of_pack = || folder.ancestors().filter(is_usable).find(has_pack);
    git_root(folder).filter(is_usable).or_else(of_pack).or(Some(cwd).filter(is_usable))
}

/// The path from `root`, with `/` on every platform. `None` for the root itself and what is outside it.
pub fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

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

/// `None` for a file that is missing, binary, too large or unreadable.
pub fn text(root: &Path, path: &str) -> Option<String> {
    decode(path, &read(root, path)?.1)
}

/// The one way from a file's bytes to its text, which is UTF-8 or has a BOM. A file of secrets loses its values here.
pub fn decode(path: &str, bytes: &[u8]) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    (!text.contains('\0')).then(|| secrets::without_values(path, text.into_owned()))
}

/// The folder and the name of a path with `/`.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// Where a written path leads from a folder of the repository. `None` if it leads out of the repository.
pub fn resolve(folder: &str, written: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(written.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
