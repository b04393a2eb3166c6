//! Which paths of a tree are ignored.
//!
//! The `ignore` crate's own walk opens whatever is called `.gitignore`, and so waits for ever at a pipe of that name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, Match};
use parking_lot::Mutex;

/// A later file's rules win.
const GITS_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// It reads each folder's rules once, when they are first needed. Its methods block.
pub struct Ignored {
    root: PathBuf,
    rule_files: &'static [&'static str],
    global: Gitignore,
    folders: Mutex<HashMap<PathBuf, Arc<Folder>>>,
}

struct Folder {
    rules: Gitignore,
    /// The rules of the folders above do not reach into a repository of its own.
    is_repository: bool,
}

impl Ignored {
    /// By the repository's rules and the person's global ones. Without git, a `.gitignore` counts all the same.
    pub fn as_git_does(root: &Path) -> Self {
        let global = GitignoreBuilder::new(root).build_global().0;
        Self { root: root.to_owned(), rule_files: &GITS_FILES, global, folders: Mutex::default() }
    }

    /// By the `.gitignore` files at and below the root, and no others.
    pub fn by_gitignores(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            rule_files: &[".gitignore"],
            global: Gitignore::empty(),
            folders: Mutex::default(),
        }
    }

    /// Whether a change to this file can change what is ignored.
    pub(super) fn has_rules(file: &Path) -> bool {
        GITS_FILES.iter().any(|name| file.ends_with(name))
    }

    /// Whether an absolute path, or a folder that it is in, is ignored.
    pub fn has(&self, path: &Path, is_folder: bool) -> bool {
        let mut above = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        self.names(path, is_folder) || above.any(|folder| self.names(folder, true))
    }

    /// For a walk, which has not entered an ignored folder.
    pub fn has_entry(&self, entry: &DirEntry) -> bool {
        self.names(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()))
    }

    fn names(&self, path: &Path, is_folder: bool) -> bool {
        if !path.starts_with(&self.root) {
            return false;
        }
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)) {
            let folder = self.folder(folder);
            match folder.rules.matched(path, is_folder) {
                Match::None if folder.is_repository => break,
                Match::None => {}
                decided => return decided.is_ignore(),
            }
        }
        self.global.matched(path, is_folder).is_ignore()
    }

    fn folder(&self, path: &Path) -> Arc<Folder> {
        if let Some(known) = self.folders.lock().get(path) {
            return known.clone();
        }
        let mut builder = GitignoreBuilder::new(path);
        for file in self.rule_files.iter().map(|name| path.join(name)).filter(|file| file.is_file()) {
            // As in git, a line that is no pattern costs no other.
            _ = builder.add(file);
        }
        let rules = builder.build().unwrap_or_else(|_| Gitignore::empty());
        let folder = Arc::new(Folder { rules, is_repository: path.join(".git").exists() });
        self.folders.lock().insert(path.to_owned(), folder.clone());
        folder
    }
}
