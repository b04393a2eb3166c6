//! What was done to some files: their paths, with their bytes before and after.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file's bytes at one moment, or `None` if there was no such file.
pub type Content = Option<Arc<[u8]>>;

/// One file of a [`Change`]. Its two contents differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// `None` if it was created.
    pub before: Content,
    /// `None` if it was deleted.
    pub after: Content,
}

/// The files that differ between two moments. It does no IO, so it can describe a call, a turn or a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change(BTreeMap<PathBuf, FileChange>);

impl Change {
    /// Adds what was done to a file. A file that it has already keeps its first `before`, and leaves the change when
    /// it is back at that.
    pub fn record(&mut self, path: impl Into<PathBuf>, before: Content, after: Content) {
        let path = path.into();
        let before = self.0.remove(&path).map_or(before, |earlier| earlier.before);
        if before != after {
            self.0.insert(path, FileChange { before, after });
        }
    }

    /// Takes a file out, and gives what had been done to it.
    pub fn remove(&mut self, path: impl AsRef<Path>) -> Option<FileChange> {
        self.0.remove(path.as_ref())
    }

    /// What was done to this file, if anything.
    pub fn get(&self, path: impl AsRef<Path>) -> Option<&FileChange> {
        self.0.get(path.as_ref())
    }

    /// Its files, in the order of their paths.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&Path, &FileChange)> {
        self.0.iter().map(|(path, file)| (path.as_path(), file))
    }

    /// Whether no file differs.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(text: &str) -> Content {
        Some(text.as_bytes().into())
    }

    #[test]
    fn a_file_keeps_its_first_content_and_leaves_when_it_is_back_at_it() {
        let mut change = Change::default();
        change.record("same", bytes("a"), bytes("a"));
        change.record("edited", bytes("a"), bytes("b"));
        change.record("edited", bytes("b"), None);
        assert_eq!(change.files().len(), 1);
        assert_eq!(change.get("edited"), Some(&FileChange { before: bytes("a"), after: None }));
        change.record("edited", None, bytes("a"));
        assert!(change.is_empty());
    }
}
