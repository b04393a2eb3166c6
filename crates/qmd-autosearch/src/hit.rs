//! QMD's results in a form that a model can act on.

use std::path::PathBuf;

use dsh_core::{paths, text};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::locate;
use crate::qmd::Found;

const MAX_PATH_CHARS: usize = 1024;
const MAX_TITLE_CHARS: usize = 100;
const MAX_EXCERPT_CHARS: usize = 240;

/// Each text is one bounded line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// An absolute path that exists, or else QMD's own name for the file.
    pub path: String,
    /// Whether the file is on QMD's machine alone.
    pub remote: bool,
    pub line: Option<u64>,
    pub docid: String,
    /// From 0 to 100.
    pub score: u8,
    pub title: String,
    pub excerpt: String,
    /// The same for every name of the file.
    #[serde(skip)]
    pub identity: PathBuf,
}

/// Looks at the disk. Leaves out files that have been deleted since QMD indexed them, and repeats.
pub fn usable(results: Vec<Found>, catalog: &Catalog, qmd_is_local: bool) -> Vec<Hit> {
    let mut hits: Vec<Hit> = Vec::new();
    for hit in
        results.into_iter().take(crate::query::MAX_RESULTS).filter_map(|found| Hit::new(found, catalog, qmd_is_local))
    {
        if hits.iter().all(|earlier| earlier.identity != hit.identity) {
            hits.push(hit);
        }
    }
    hits
}

impl Hit {
    fn new(found: Found, catalog: &Catalog, qmd_is_local: bool) -> Option<Self> {
        let (collection, name) = found.file.split_once('/')?;
        let mut listed = catalog.collections.iter().filter(|configured| configured.documents.is_some());
        let folder = listed.find(|configured| configured.name == collection)?.folder.as_ref();
        let file = folder.and_then(|folder| locate::file(folder, name, &found.docid));
        let (path, identity) = match &file {
            Some(file) => (file.to_str()?.to_owned(), paths::real(file)),
            None if folder.is_some() && qmd_is_local => return None,
            None => (format!("qmd://{}", found.file), PathBuf::from(&found.file)),
        };
        // A path that had to be changed to fit on a line would lead nowhere.
        if text::one_line(&path, MAX_PATH_CHARS) != path {
            return None;
        }
        let (line, excerpt) = excerpt(&found.snippet, found.line);
        Some(Self {
            path,
            remote: file.is_none(),
            line,
            docid: text::one_line(&found.docid, 16),
            score: (found.score * 100.0).round().clamp(0.0, 100.0) as u8,
            title: text::one_line(trim(&found.title), MAX_TITLE_CHARS),
            excerpt,
            identity,
        })
    }
}

/// The snippet from its `best` line on, and the number of the line that it starts with.
///
/// A snippet opens with `@@ -<first line>,<count> @@`. The numbers before its lines are wrong.
fn excerpt(snippet: &str, best: Option<u64>) -> (Option<u64>, String) {
    let mut lines = snippet.lines().map(without_number).peekable();
    let header = lines.next_if(|line| line.starts_with("@@ -"));
    let first = header.and_then(|header| header["@@ -".len()..].split(',').next()?.parse::<u32>().ok());
    let numbered = (first.map(u64::from).or(best).unwrap_or(1)..=u64::MAX).zip(lines.map(trim));
    let lines: Vec<_> = numbered.filter(|(_, line)| !line.is_empty()).collect();
    // QMD may have cut the snippet before its best line.
    let shown = &lines[lines.iter().position(|&(number, _)| Some(number) >= best).unwrap_or(0)..];
    let text = shown.iter().map(|&(_, line)| line).collect::<Vec<_>>().join(" ");
    let line = shown.first().map(|&(number, _)| number).filter(|_| first.is_some()).or(best);
    (line, text::one_line(&text, MAX_EXCERPT_CHARS))
}

fn without_number(line: &str) -> &str {
    line.split_once(':').filter(|(number, _)| number.parse::<u64>().is_ok()).map_or(line, |(_, rest)| rest.trim_start())
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::Collection;

    #[test]
    fn the_excerpt_starts_at_the_line_that_is_given() {
        let snippet = "8: @@ -7,4 @@ (6 before, 2 after)\n9: Before.\r\n10: 12: a size\r\n11: \r\n12: After.\r";
        assert_eq!(excerpt(snippet, Some(8)), (Some(8), "12: a size After.".into()));
        assert_eq!(excerpt(snippet, None), (Some(7), "Before. 12: a size After.".into()));
        assert_eq!(excerpt("2: @@ -1,4 @@\n3: \u{feff}Cut short...", Some(2)), (Some(1), "Cut short...".into()));
        assert_eq!(excerpt("bare", None), (None, "bare".into()));
        assert_eq!(excerpt(&"长".repeat(999), Some(u64::MAX)).1.chars().count(), MAX_EXCERPT_CHARS);
    }

    #[test]
    fn a_path_exists_or_is_marked_as_qmds() {
        let top = tempfile::tempdir().unwrap();
        let file = top.path().join("a.md");
        std::fs::write(&file, "").unwrap();
        let collections = [("notes", Some(top.path())), ("twin", Some(top.path())), ("far", None)]
            .map(|(name, folder)| Collection { name: name.into(), documents: Some(1), folder: folder.map(Into::into) });
        let catalog = Catalog { collections: collections.into(), roots: Vec::new(), problems: Vec::new() };
        let paths = |qmd_is_local| {
            let files = ["notes/a.md", "twin/a.md", "notes/gone.md", "far/b.md", "far/c\n2. d.md", "private/e.md"];
            let found = files.map(|file| json!({"docid": "#1", "file": file, "score": 0.5}));
            let hits = usable(serde_json::from_value(json!(found)).unwrap(), &catalog, qmd_is_local);
            assert!(hits.iter().all(|hit| hit.remote == hit.path.starts_with("qmd://")));
            hits.into_iter().map(|hit| hit.path).collect::<Vec<_>>()
        };
        assert_eq!(paths(true), [file.to_str().unwrap(), "qmd://far/b.md"]);
        assert_eq!(paths(false), [file.to_str().unwrap(), "qmd://notes/gone.md", "qmd://far/b.md"]);
    }
}
