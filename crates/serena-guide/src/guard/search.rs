//! A search for one name, and the lines that it would find.

use std::path::{Path, PathBuf};

use ignore::overrides::OverrideBuilder;
use regex::bytes::RegexBuilder;

use crate::files::{self, Rule};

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
    program: Program,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Program {
    /// It leaves out ignored files. The host's own tool runs it too.
    Ripgrep,
    /// `grep`, or another that may look anywhere.
    Other,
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
    pub fn new(pattern: &str, places: Vec<PathBuf>, includes: Vec<String>, program: Program) -> Option<Self> {
        let name = only_name(pattern)?;
        Some(Self { name, pattern: pattern.to_owned(), places, includes, program })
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
        let mut searched = Vec::new();
        for place in &self.places {
            let rule =
                if self.program == Program::Ripgrep { Rule::Ripgreps(includes.clone()) } else { Rule::Everything };
            let listing = files::list_up_to(place, rule, MAX_FILES);
            if !listing.is_whole {
                return None;
            }
            let is_included = |file: &PathBuf| file == place || !includes.matched(file, false).is_ignore();
            searched.extend(listing.files.into_iter().filter(is_included));
        }

        let mut hits = Vec::new();
        let mut allowance = MAX_BYTES;
        for path in searched {
            let bytes = files::read(&path, allowance)?;
            allowance = allowance.saturating_sub(bytes.len() as u64);
            if !pattern.is_match(&bytes) || bytes.contains(&0) {
                continue;
            }
            let file = path.strip_prefix(root).ok()?;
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
