//! A search for one name, and the lines that it would find.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::bytes::RegexBuilder;

/// Words that stand beside a name in a search for its definition or use.
const KEYWORDS: &str = "async await class const def enum export extends fn from fun func function impl import \
                        interface let new private protected pub public return self static struct this trait type \
                        var void";
const MAX_PATTERN_BYTES: usize = 400;
/// A search that finds more is no lookup of one symbol.
const MAX_HITS: usize = 40;
/// A wider search is left to the host's own tool, which is quicker.
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, PartialEq)]
pub(super) struct Search {
    pub name: String,
    pattern: String,
    /// Real paths.
    places: Vec<PathBuf>,
    /// Globs that a file has to match.
    includes: Vec<String>,
}

pub(super) struct Hit {
    /// Relative to the project.
    pub file: PathBuf,
    /// Counted from 0.
    pub line: usize,
    pub text: String,
}

impl Search {
    /// `None` unless the regular expression holds one name, keywords aside.
    pub fn new(pattern: &str, places: Vec<PathBuf>, includes: Vec<String>) -> Option<Self> {
        let name = only_name(pattern)?;
        Some(Self { name, pattern: pattern.to_owned(), places, includes })
    }

    /// `None` if there are too many, or they cannot all be known. Blocks.
    pub fn hits(&self, root: &Path) -> Option<Vec<Hit>> {
        let pattern = RegexBuilder::new(&self.pattern).multi_line(true).crlf(true).build().ok()?;
        let mut includes = OverrideBuilder::new(root);
        for glob in &self.includes {
            // Each tool has its own rules for a glob with folders.
            if glob.trim_start_matches("**/").contains('/') {
                return None;
            }
            includes.add(glob).ok()?;
        }
        let includes = includes.build().ok()?;
        let mut walk = WalkBuilder::new(self.places.first()?);
        for place in &self.places[1..] {
            walk.add(place);
        }
        walk.hidden(false).filter_entry(|entry| entry.file_name() != ".git");

        let mut hits = Vec::new();
        let mut total_bytes = 0;
        for (count, entry) in walk.build().enumerate() {
            let entry = entry.ok()?;
            let is_excluded = entry.depth() > 0 && includes.matched(entry.path(), false).is_ignore();
            if is_excluded || !entry.file_type()?.is_file() {
                continue;
            }
            total_bytes += entry.metadata().ok()?.len();
            if count > MAX_FILES || total_bytes > MAX_BYTES {
                return None;
            }
            let bytes = fs::read(entry.path()).ok()?;
            if !pattern.is_match(&bytes) || bytes.contains(&0) {
                continue;
            }
            let file = entry.path().strip_prefix(root).ok()?;
            for (line, text) in
                bytes.split(|byte| *byte == b'\n').enumerate().filter(|(_, text)| pattern.is_match(text))
            {
                hits.push(Hit { file: file.to_owned(), line, text: String::from_utf8_lossy(text).trim().to_owned() });
                if hits.len() > MAX_HITS {
                    return None;
                }
            }
        }
        hits.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        Some(hits)
    }
}

pub(super) fn only_name(pattern: &str) -> Option<String> {
    // Alternatives and wildcards ask for more than one symbol, and quotes for text.
    if pattern.len() > MAX_PATTERN_BYTES
        || pattern.contains(['|', '"', '\'', '#'])
        || pattern.contains("\\w")
        || pattern.contains(".*")
    {
        return None;
    }
    let mut words = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' => _ = characters.find(|&c| c == ']'),
            _ if crate::words::is_letter(character) => {
                words.push(character);
                continue;
            }
            _ => {}
        }
        words.push(' ');
    }
    let mut names = words.split_whitespace().filter(|word| !KEYWORDS.split(' ').any(|keyword| keyword == *word));
    let name = names.next().filter(|name| !name.starts_with(char::is_numeric))?;
    names.next().is_none().then(|| name.to_owned())
}
