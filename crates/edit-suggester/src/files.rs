//! A repository's files on disk.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use ignore::{DirEntry, WalkBuilder};

use crate::secrets;

/// A larger file is data, or generated: its text is never read.
pub const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_WALKED_ENTRIES: usize = 300_000;

/// What lies below a folder, without ignored files and excluded folders.
pub fn walk(folder: &Path, exclude: &[String], depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
    let exclude: Vec<_> = exclude.iter().map(|name| name.trim_matches('/').to_owned()).chain([".git".into()]).collect();
    let mut builder = WalkBuilder::new(folder);
    // Without git, a .gitignore still says what is not worth reading. With git, those above the repository do not count.
    builder.hidden(false).require_git(git_root(folder).is_some()).max_depth(depth);
    builder.filter_entry(move |entry| !exclude.iter().any(|name| entry.file_name() == name.as_str()));
    builder.build().flatten().filter(|entry| entry.depth() > 0).take(MAX_WALKED_ENTRIES)
}

/// In a worktree or a submodule, `.git` is a file.
pub fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The path from `root`, with `/` on every platform. `None` for the root itself and what is outside it.
pub fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// A file's text, which is empty if there is no such file. `None` for one that is binary, too large or unreadable.
pub fn text(path: &Path) -> Option<String> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES => {
            decode(&path.to_string_lossy(), &fs::read(path).ok()?)
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some(String::new()),
        _ => None,
    }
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
