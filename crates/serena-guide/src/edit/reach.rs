//! Finds the files that an edit of many files may reach.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use dsh_core::paths;
use ignore::{DirEntry, WalkBuilder};

use super::snapshot::Saved;
use crate::languages::Languages;
use crate::survey::MAX_ENTRIES;

/// All that are kept in memory, and on disk until the edit is done.
const MAX_BYTES: usize = 256 << 20;

/// Every source file that holds the name, or is called by it. Language servers follow links, and know no `.gitignore`.
pub(super) fn of_rename(root: &Path, name: &str) -> Result<Vec<Saved>> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).follow_links(true).filter_entry(|entry| !is_foreign_folder(entry));
    let finder = memchr::memmem::Finder::new(name);
    let is_called_so =
        |path: &Path| path.iter().any(|part| Path::new(part).file_stem().is_some_and(|stem| stem == name));
    let is_code = |path: &Path| !Languages::of_file(path).is_empty();
    // UTF-16 has a zero byte beside each letter, which hides the name from us but not from Serena.
    let may_change = |path: &Path, bytes: &[u8]| {
        finder.find(bytes).is_some() || bytes.contains(&0) || is_called_so(path.strip_prefix(root).unwrap_or(path))
    };
    collect(&walk, is_code, may_change)
}

/// The text files at or below a path. With a literal `needle`, only those that may hold it.
pub(super) fn of_replacement(place: &Path, needle: Option<&str>) -> Result<Vec<Saved>> {
    let mut walk = WalkBuilder::new(place);
    walk.hidden(false).parents(false).ignore(false).git_global(false).git_exclude(false).require_git(false);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let first_line = needle.and_then(|needle| needle.lines().next()).filter(|line| line.is_ascii());
    let finder = memchr::memmem::Finder::new(first_line.unwrap_or_default());
    let is_text = |bytes: &[u8]| !bytes.contains(&0);
    collect(&walk, |_| true, |_, bytes| is_text(bytes) && finder.find(bytes).is_some())
}

fn collect(
    walk: &WalkBuilder,
    is_worth_reading: impl Fn(&Path) -> bool,
    may_change: impl Fn(&Path, &[u8]) -> bool,
) -> Result<Vec<Saved>> {
    let mut files = BTreeMap::new();
    let mut total = 0;
    for (count, entry) in walk.build().flatten().enumerate() {
        ensure!(count < MAX_ENTRIES, "The project has over {MAX_ENTRIES} files, too many to check such an edit.");
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let fits = || entry.metadata().is_ok_and(|metadata| metadata.len() <= MAX_BYTES as u64);
        if is_file
            && is_worth_reading(entry.path())
            && fits()
            && let Ok(bytes) = fs::read(entry.path())
            && may_change(entry.path(), &bytes)
        {
            total += bytes.len();
            ensure!(total <= MAX_BYTES, "The edit may reach over {} MiB of files, too much to check.", MAX_BYTES >> 20);
            files.insert(paths::real(entry.path()), bytes);
        }
    }
    Ok(files.into_iter().map(|(path, bytes)| Saved { path, bytes }).collect())
}

/// Installed packages and build output, in which language servers rename nothing.
fn is_foreign_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_marked = || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|mark| entry.path().join(mark).exists());
    entry.depth() > 0
        && entry.file_type().is_some_and(|kind| kind.is_dir())
        && (name == ".git" || name == "node_modules" || name.starts_with("bazel-") || is_marked())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_may_reach_ignored_code_but_no_installed_package() {
        let folder = tempfile::tempdir().unwrap();
        let root = paths::real(folder.path());
        for (file, text) in [
            (".gitignore", "gen/\n"),
            ("gen/api.py", "total()"),
            ("total/mod.rs", ""),
            ("other.py", "sum()"),
            ("notes.md", "total"),
            ("env/pyvenv.cfg", ""),
            ("env/lib.py", "total()"),
            ("node_modules/a.js", "total()"),
        ] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        }
        let reached: Vec<_> = of_rename(&root, "total").unwrap().into_iter().map(|saved| saved.path).collect();
        assert_eq!(reached, [root.join("gen/api.py"), root.join("total/mod.rs")]);
    }
}
