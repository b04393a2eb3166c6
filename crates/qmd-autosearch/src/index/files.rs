//! Which files of a collection's folder QMD reads. All of this reads the disk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::content;
use crate::qmd::Listed;

const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "vendor", "dist", "build"];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Kind {
    Note,
    Link,
    /// By its name, as a hidden one is.
    Skipped,
    Unmatched,
    Ignored,
    Unreadable,
}

/// Each file, and each folder that QMD does not enter, in a fixed order.
pub fn survey(collection: &Listed) -> Vec<(Kind, PathBuf)> {
    let Some(folder) = &collection.path else { return Vec::new() };
    // With a pattern that cannot be read, every file counts.
    let pattern = collection.pattern.as_deref().and_then(matcher);
    let ignored: Vec<_> = collection.ignore.iter().flatten().filter_map(|glob| matcher(glob)).collect();
    let mut found = Vec::new();
    let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                found.extend(error.path().map(|path| (Kind::Unreadable, path.to_owned())));
                continue;
            }
        };
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let kind = match entry.file_type() {
            _ if is_skipped(name) => Kind::Skipped,
            kind if kind.is_dir() => continue,
            kind if kind.is_symlink() => Kind::Link,
            kind if !kind.is_file() => Kind::Unreadable,
            _ if pattern.as_ref().is_some_and(|pattern| !pattern.is_match(name)) => Kind::Unmatched,
            _ if ignored.iter().any(|glob| name.ancestors().any(|path| glob.is_match(path))) => Kind::Ignored,
            _ => Kind::Note,
        };
        if entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
        found.push((kind, entry.into_path()));
    }
    found
}

pub fn notes(collection: &Listed) -> Vec<PathBuf> {
    survey(collection).into_iter().filter(|(kind, _)| *kind == Kind::Note).map(|(_, file)| file).collect()
}

/// Has QMD ignore the notes with nothing to read. It would keep the old text of one that was emptied.
pub fn without_blank_notes(mut collection: Listed) -> Listed {
    let folder = collection.path.clone().unwrap_or_default();
    for note in notes(&collection).iter().filter(|note| content::is_blank(note)) {
        let parts = note.strip_prefix(&folder).unwrap_or(note).iter().map(|part| escaped(&part.to_string_lossy()));
        collection.ignore.get_or_insert_default().push(parts.collect::<Vec<_>>().join("/"));
    }
    collection
}

/// As one of QMD's globs.
fn escaped(name: &str) -> String {
    name.chars().flat_map(|c| r"\*?[]{}()!+@|".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The collections that have notes, and a text that changes when those do. A folder with none may be on a drive that
/// is not mounted, and an update would empty its collection.
pub fn fingerprint(collections: &[Listed]) -> (Vec<Listed>, String) {
    let mut hasher = DefaultHasher::new();
    let mut present = Vec::new();
    for collection in collections {
        let stamps: Vec<_> = notes(collection).into_iter().map(|note| (stamp(&note), note)).collect();
        if !stamps.is_empty() {
            (collection, stamps).hash(&mut hasher);
            present.push(collection.clone());
        }
    }
    (present, hasher.finish().to_string())
}

pub fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// For a path from the collection's folder.
pub fn is_skipped(name: &Path) -> bool {
    name.iter().any(|part| is_hidden(part.as_ref()) || SKIPPED_FOLDERS.iter().any(|folder| part == *folder))
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// QMD also takes patterns with commas between them.
fn matcher(pattern: &str) -> Option<GlobMatcher> {
    let alternatives = format!("{{{}}}", pattern.trim_start_matches("./").replace(", ", ","));
    Some(GlobBuilder::new(&alternatives).literal_separator(true).build().ok()?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_change_of_notes_changes_the_fingerprint() {
        let top = tempfile::tempdir().unwrap();
        let pattern = Some("**/*.{md,txt}, *.org".into());
        let collection =
            [Listed { path: Some(top.path().into()), pattern, ignore: Some(vec!["old".into()]), ..<_>::default() }];
        let mut last = fingerprint(&collection);
        assert!(last.0.is_empty(), "a folder without notes is never updated");
        for (file, text, is_change) in [
            ("a.md", "a", true),
            ("笔 记/b.txt", "b", true),
            ("c.org", "c", true),
            ("a.md", "longer", true),
            ("photo.png", "", false),
            ("old/d.md", "", false),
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
    }
}
