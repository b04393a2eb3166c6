//! Finds the file on disk that QMD means.

use std::fs;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

const MAX_CANDIDATES: usize = 16;
/// A larger file is not read to tell it from another of a like name.
const MAX_HASHED_BYTES: u64 = 16 << 20;

/// The file below `folder` that QMD calls `name`, if it still exists.
///
/// Older releases, and the indexes that they leave behind, call `My Notes/Pool_Tuning (v2).md`
/// `my-notes/pool-tuning-v2.md`.
pub fn file(folder: &Path, name: &str, docid: &str) -> Option<PathBuf> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let literal = name.split('/').fold(folder.to_owned(), |path, segment| path.join(segment));
    if literal.is_file() {
        return Some(literal);
    }
    let mut candidates = name.split('/').fold(vec![folder.to_owned()], |folders, segment| {
        let wanted = essence(segment);
        let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let alike = entries.filter(|entry| essence(&entry.file_name().to_string_lossy()) == wanted);
        alike.map(|entry| entry.path()).take(MAX_CANDIDATES).collect()
    });
    candidates.retain(|candidate| candidate.is_file());
    // A file that was edited has another docid, so it counts by its name if nothing else can be meant.
    let is_renamed_so = |file: &Path| is_renaming(name, &file.strip_prefix(folder).unwrap_or(file).to_string_lossy());
    if !matches!(&candidates[..], [only] if is_renamed_so(only)) {
        candidates.retain(|candidate| has_docid(candidate, docid));
        candidates.sort();
    }
    candidates.into_iter().next()
}

/// `C++.md` is no renaming of `C#.md`, nor `2024-1-11.md` of `2024-11-1.md`: those are files that are gone.
fn is_renaming(name: &str, path: &str) -> bool {
    let words = |text: &str| -> Vec<_> {
        let parts = text.split(|c: char| essence(&c.to_string()).is_empty());
        parts.map(essence).filter(|word| !word.is_empty()).collect()
    };
    name.chars().all(|c| c.is_alphanumeric() || "-./$".contains(c)) && words(name) == words(path)
}

/// What renaming leaves of a name: letters and digits in lower case, and emoji as their hexadecimal numbers.
fn essence(name: &str) -> String {
    let kept = |c: char| match c {
        '\u{2600}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}' => format!("{:x}", u32::from(c)),
        _ => c.to_lowercase().filter(|c| c.is_alphanumeric()).collect(),
    };
    name.chars().map(kept).collect()
}

pub fn has_docid(file: &Path, docid: &str) -> bool {
    let is_small = file.metadata().is_ok_and(|metadata| metadata.len() <= MAX_HASHED_BYTES);
    is_small
        && fs::read(file).is_ok_and(|content| {
            let digest = Sha256::digest(content);
            docid == format!("#{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2])
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_releases_name_leads_to_the_file() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("notes");
        let pool = "My Notes/Pool_Tuning (v2).md";
        let demand = "经济 笔记/扩大 内需.md";
        let elephant = "🐘 tips.md";
        for (name, text) in [
            (pool, ""),
            (demand, ""),
            (elephant, ""),
            ("a b.md", ""),
            ("A_B.md", "abc"),
            ("../out.md", ""),
            ("C#.md", ""),
            ("2024-11-1.md", ""),
            ("甲，乙.md", ""),
        ] {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
        let outside = top.path().join("out.md");
        for (name, docid, expected) in [
            (pool, "", Some(pool)),
            ("My-Notes/Pool-Tuning-v2.md", "", Some(pool)),
            ("my-notes/pool-tuning-v2.md", "", Some(pool)),
            ("经济-笔记/扩大-内需.md", "", Some(demand)),
            ("1f418-tips.md", "", Some(elephant)),
            ("a-b.md", "#ba7816", Some("A_B.md")),
            ("a-b.md", "#e3b0c4", Some("a b.md")),
            ("a-b.md", "#000000", None),
            ("甲-乙.md", "", Some("甲，乙.md")),
            ("C++.md", "#000000", None),
            ("2024-1-11.md", "#000000", None),
            ("deleted.md", "", None),
            ("my-notes", "", None),
            ("../out.md", "", None),
            (outside.to_str().unwrap(), "", None),
        ] {
            assert_eq!(file(&folder, name, docid), expected.map(|name| folder.join(name)), "{name}");
        }
    }
}
