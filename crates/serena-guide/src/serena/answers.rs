//! The questions that the plugin itself asks Serena, and the form of its answers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

/// Above any source file, and below the limit of a message.
pub(crate) const WHOLE_ANSWER_CHARS: usize = 4_000_000;

/// One entry of `find_symbol`'s answer.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Symbol {
    pub name_path: String,
    pub relative_path: String,
    pub body_location: Lines,
    pub body: Option<String>,
}

/// Counted from 0, with the last line included.
#[derive(Clone, Copy, Debug, Deserialize)]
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

    /// The one that Serena's editing tools take `name_path` to mean.
    pub fn meant_by(name_path: &str, mut found: Vec<Self>) -> Option<Self> {
        if found.len() > 1 {
            found.retain(|symbol| symbol.name_path == name_path);
        }
        <[Self; 1]>::try_from(found).ok().map(|[symbol]| symbol)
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
        json!({"name_path": symbol.name_path, "relative_path": symbol.relative_path})
    }

    /// Serena groups them by file and kind, and marks the line with `>` among those around it.
    pub fn all_in(answer: &str) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Entry {
            name_path: String,
            content_around_reference: String,
        }
        let files: BTreeMap<PathBuf, BTreeMap<String, Vec<Entry>>> = serde_json::from_str(answer).unwrap_or_default();
        let mut references = Vec::new();
        for (file, kinds) in files {
            for (kind, entries) in kinds {
                references.extend(entries.into_iter().filter_map(|entry| {
                    let marked = entry.content_around_reference.lines().find_map(|line| line.strip_prefix("  >"))?;
                    let line = marked.split(':').next()?.trim().parse().ok()?;
                    Some(Self { file: file.clone(), line, within: (kind != "File").then_some(entry.name_path) })
                }));
            }
        }
        references
    }
}

/// An error that a language server reports, as the Language Server Protocol has it.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub(crate) struct Diagnostic {
    pub message: String,
    pub range: Span,
    #[serde(default)]
    pub code: Value,
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub(crate) struct Span {
    pub start: Position,
    pub end: Position,
}

/// Counted from 0. `character` is in UTF-16 units.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub(crate) struct Position {
    pub line: usize,
    pub character: usize,
}

impl Diagnostic {
    /// The arguments for `get_diagnostics_for_file`.
    pub fn question(file: &Path) -> Value {
        json!({"relative_path": file.to_string_lossy(), "min_severity": 1, "max_answer_chars": WHOLE_ANSWER_CHARS})
    }

    /// Serena groups them by file, severity and symbol.
    pub fn all_in(answer: &str) -> Option<Vec<Self>> {
        type By<T> = BTreeMap<String, T>;
        let files: By<By<By<Vec<Self>>>> = serde_json::from_str(answer).ok()?;
        Some(files.into_values().flat_map(By::into_values).flat_map(By::into_values).flatten().collect())
    }

    /// The module that it says cannot be found, if it says that.
    pub fn missing_module(&self) -> Option<&str> {
        const TYPESCRIPTS: [u64; 3] = [2307, 2792, 7016];
        let is_missing = self.code == "reportMissingImports" || TYPESCRIPTS.iter().any(|code| self.code == *code);
        is_missing.then(|| self.message.split(['"', '\'']).nth(1))?
    }

    /// The protocol has no mark for a syntax error, so this goes by each server's habits.
    pub fn is_syntax_error(&self) -> bool {
        /// TypeScript's numbers for grammar, and for JSX.
        const GRAMMAR: [std::ops::Range<u64>; 2] = [1000..2000, 17000..17022];
        /// In that range, but about types, modules or options, which the next edit may mend.
        const NOT_GRAMMAR: &[u64] = &[
            1055, 1058, 1062, 1064, 1192, 1202, 1203, 1205, 1208, 1238, 1239, 1240, 1241, 1259, 1270, 1271, 1286, 1287,
            1294, 1295, 1308, 1320, 1323, 1343, 1345, 1360, 1361, 1362, 1375, 1378, 1470, 1479, 1484, 1485, 17004,
            17009,
        ];
        let source = self.source.as_deref().unwrap_or_default().to_lowercase();
        if source.ends_with("pyright") {
            // Nearly all its other errors belong to a rule that can be turned off.
            return self.code.is_null() || self.message.contains("cannot be assignment target");
        }
        if let ("typescript" | "ts", Some(code)) = (source.as_str(), self.code.as_u64()) {
            return GRAMMAR.iter().any(|range| range.contains(&code)) && !NOT_GRAMMAR.contains(&code);
        }
        let code = self.code.as_str().unwrap_or_default();
        let message = self.message.to_lowercase();
        source == "syntax"
            || code.contains("syntax")
            || code.starts_with("expected")
            || ["syntax error", "parse error", "unexpected '"].iter().any(|start| message.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syntax_errors_are_told_from_others() {
        for (source, code, message, is_syntax) in [
            ("Pyright", json!(null), "Expected expression", true),
            ("Pyright", json!("reportUndefinedVariable"), "\"a\" is not defined", false),
            ("typescript", json!(1389), "'export' is not allowed as a variable declaration name.", true),
            ("typescript", json!(1192), "Module has no default export.", false),
            ("typescript", json!(2554), "Expected 2 arguments, but got 1.", false),
            ("syntax", json!(null), "expected '}', found 'EOF'", true),
            ("compiler", json!("UndeclaredName"), "undefined: a", false),
            ("rust-analyzer", json!("syntax-error"), "Syntax Error: expected an item", true),
        ] {
            let place = json!({"line": 0, "character": 0});
            let error =
                json!({"source": source, "code": code, "message": message, "range": {"start": place, "end": place}});
            let answer = json!({"a": {"Error": {"f": [error]}}}).to_string();
            assert_eq!(Diagnostic::all_in(&answer).unwrap()[0].is_syntax_error(), is_syntax, "{message}");
        }
    }
}
