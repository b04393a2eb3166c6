//! The questions that the plugin itself asks Serena, and the form of its answers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Above any source file, and below the limit of a message.
pub(crate) const WHOLE_ANSWER_CHARS: usize = 4_000_000;

/// One entry of `find_symbol`'s answer.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Symbol {
    pub name_path: String,
    #[serde(default)]
    pub kind: String,
    pub relative_path: String,
    pub body_location: Lines,
    pub body: Option<String>,
}

/// Counted from 0, with the last line included.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Lines {
    pub start_line: usize,
    pub end_line: usize,
}

impl Symbol {
    /// The arguments for `find_symbol`.
    pub fn question(name_path: &str, file: &Path) -> Value {
        json!({
            "name_path_pattern": name_path,
            "relative_path": file.to_string_lossy(),
            "include_body": true,
            "max_answer_chars": WHOLE_ANSWER_CHARS,
        })
    }

    /// The symbols in any tool's answer. What is not JSON is a notice, such as that the answer is too long.
    pub fn all_in(answer: &str) -> Vec<Self> {
        let single = |_| serde_json::from_str(answer).map(|symbol| vec![symbol]);
        serde_json::from_str(answer).or_else(single).unwrap_or_default()
    }

    /// Whether a line, counted from 0, is one of its own.
    pub fn holds(&self, file: &Path, line: usize) -> bool {
        let Lines { start_line, end_line } = self.body_location;
        file == Path::new(&self.relative_path) && (start_line..=end_line).contains(&line)
    }
}

/// One entry of `find_referencing_symbols`' answer.
pub(crate) struct Reference {
    pub file: PathBuf,
    /// Counted from 0.
    pub line: usize,
    /// The name path of the symbol that it is in, unless that is the file.
    pub within: Option<String>,
}

impl Reference {
    pub fn question(symbol: &Symbol) -> Value {
        let path = &symbol.relative_path;
        json!({"name_path": symbol.name_path, "relative_path": path, "max_answer_chars": WHOLE_ANSWER_CHARS})
    }

    /// Serena groups them by file and kind, and marks the line with `>` among those around it. `None` if the
    /// answer is anything else, which must not pass for "no uses".
    pub fn all_in(answer: &str) -> Option<Vec<Self>> {
        #[derive(Deserialize)]
        struct Entry {
            name_path: String,
            content_around_reference: String,
        }
        let files: BTreeMap<PathBuf, BTreeMap<String, Vec<Entry>>> = serde_json::from_str(answer).ok()?;
        let mut references = Vec::new();
        for (file, kinds) in files {
            for (kind, entries) in kinds {
                for entry in entries {
                    let marked = entry.content_around_reference.lines().find_map(|line| line.strip_prefix("  >"))?;
                    let line = marked.split(':').next()?.trim().parse().ok()?;
                    references.push(Self {
                        file: file.clone(),
                        line,
                        within: (kind != "File").then_some(entry.name_path),
                    });
                }
            }
        }
        Some(references)
    }
}
