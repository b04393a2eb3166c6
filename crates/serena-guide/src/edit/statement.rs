//! The text that replacing or deleting a symbol, or inserting beside it, gives.
//!
//! A language server's range for a variable is less than its statement: only the name in Python, and all but
//! `export const` and `;` in TypeScript. The model means the statement.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::line_ends::BOM;
use crate::serena::Symbol;
use crate::words;

const DECLARING_WORDS: [&str; 7] = ["export", "declare", "const", "let", "var", "using", "type"];
/// The kinds of symbol that have an empty line between them and their neighbours.
const SET_APART: [&str; 5] = ["Function", "Method", "Class", "Interface", "Struct"];

/// A symbol, found in its file's text, which has `\n` for line ends.
pub(super) struct Statement<'a> {
    text: &'a str,
    name: &'a str,
    /// What Serena shows as its body.
    body: Range<usize>,
    is_python_variable: bool,
    is_set_apart: bool,
}

impl<'a> Statement<'a> {
    pub fn find(text: &'a str, symbol: &'a Symbol) -> Option<Self> {
        let shown = symbol.body.as_deref().filter(|body| !body.is_empty())?;
        let line_start = line_offset(text, symbol.body_location.start_line);
        let start = line_start + text[line_start..].find(shown)?;
        let name = words::own_name(&symbol.name_path);
        let is_python = symbol.relative_path.ends_with(".py") || symbol.relative_path.ends_with(".pyi");
        let is_on_its_line = !text[line_start..start].contains('\n');
        is_on_its_line.then_some(Self {
            text,
            name,
            body: start..start + shown.len(),
            is_python_variable: is_python && shown == name,
            is_set_apart: SET_APART.contains(&symbol.kind.as_str()),
        })
    }

    pub fn replaced(&self, new: &str) -> Result<String> {
        self.check_bounds()?;
        let new = new.trim();
        let mut range = self.body.clone();
        if self.is_python_variable {
            range = self.python_assignment()?;
            ensure!(new.contains(['=', ':']), "Give the whole statement, such as `{} = …`.", self.name);
        } else if let Some(keywords) = self.keywords() {
            range.start = self.start_of_repeated(keywords, new);
        }
        if new.ends_with(';') && self.text[range.end..].starts_with(';') {
            range.end += 1;
        }
        Ok([&self.text[..range.start], new, &self.text[range.end..]].concat())
    }

    pub fn deleted(&self) -> Result<String> {
        self.check_bounds()?;
        let mut range = self.body.clone();
        if self.is_python_variable {
            range = self.python_assignment()?;
            let rest = self.rest_of_line(range.end);
            if rest.trim_start().starts_with('#') {
                range.end += rest.len();
            }
        } else if let Some(keywords) = self.keywords() {
            ensure!(!self.text[range.end..].trim_start().starts_with(','), "Its statement declares other names too.");
            range.start = keywords.start;
        }
        if self.text[range.end..].starts_with(';') {
            range.end += 1;
        }
        // Its line goes too if nothing else is on it, and so do the empty lines below.
        let line_start = self.line_start();
        if self.text[line_start..range.start].trim().is_empty() && self.rest_of_line(range.end).trim().is_empty() {
            let blank = self.text[range.end..].split_inclusive('\n').take_while(|line| line.trim().is_empty());
            range = line_start..range.end + blank.map(str::len).sum::<usize>();
        }
        Ok([&self.text[..range.start], &self.text[range.end..]].concat())
    }

    /// With `new` above the symbol's first line.
    pub fn with_before(&self, new: &str) -> String {
        let line_ends = new.len() - new.trim_end_matches('\n').len();
        let gap = "\n".repeat(self.empty_lines(line_ends.saturating_sub(1)));
        let at = self.line_start();
        [&self.text[..at], new.trim_end(), "\n", &gap, &self.text[at..]].concat()
    }

    /// With `new` below the symbol's last line.
    pub fn with_after(&self, new: &str) -> Result<String> {
        let end = if self.is_python_variable { self.python_assignment()?.end } else { self.body.end };
        // Some servers' ranges take in the end of the last line.
        let end = self.text[..end].trim_end_matches('\n').len();
        let at = end + self.rest_of_line(end).len();
        let gap = "\n".repeat(self.empty_lines(new.len() - new.trim_start_matches('\n').len()));
        Ok([&self.text[..at], "\n", &gap, new.trim_matches('\n'), &self.text[at..]].concat())
    }

    fn empty_lines(&self, asked_for: usize) -> usize {
        if self.is_set_apart { asked_for.max(1) } else { asked_for }
    }

    /// Serena takes a language server's columns for characters, so each emoji moves what it shows to the right.
    fn check_bounds(&self) -> Result<()> {
        let is_shifted =
            |at: usize| self.text[..at].chars().rev().take_while(|c| *c != '\n').any(|c| c.len_utf16() > 1);
        let ends_its_line = self.rest_of_line(self.body.end).is_empty();
        let is_unsure = is_shifted(self.body.start) || (is_shifted(self.body.end) && !ends_its_line);
        ensure!(!is_unsure, "An emoji on its line keeps Serena from telling where `{}` begins and ends.", self.name);
        Ok(())
    }

    fn line_start(&self) -> usize {
        let after_bom = if self.text.starts_with(BOM) { BOM.len_utf8().min(self.body.start) } else { 0 };
        self.text[..self.body.start].rfind('\n').map_or(after_bom, |newline| newline + 1)
    }

    fn rest_of_line(&self, at: usize) -> &str {
        self.text[at..].split('\n').next().unwrap_or_default()
    }

    /// Where words such as `export const` stand before a body that leaves them out.
    fn keywords(&self) -> Option<Range<usize>> {
        let before = self.text[self.line_start()..self.body.start].trim_start();
        let are_keywords = !before.is_empty() && before.split_whitespace().all(|word| DECLARING_WORDS.contains(&word));
        are_keywords.then(|| self.body.start - before.len()..self.body.start)
    }

    /// Where the keywords begin that `new` brings itself. `const a` for `export const a` leaves the export.
    fn start_of_repeated(&self, keywords: Range<usize>, new: &str) -> usize {
        let is_comment = |line: &&str| line.trim_start().starts_with(['/', '*']);
        let first_word = new.lines().find(|line| !is_comment(line)).and_then(|line| line.split_whitespace().next());
        let present = &self.text[keywords.clone()];
        let offset = match first_word.unwrap_or_default() {
            "export" | "declare" => 0,
            "function" | "async" | "class" | "const" | "let" | "var" | "using" | "type"
                if first_word != Some(self.name) =>
            {
                present.trim_end().rfind(' ').map_or(0, |space| space + 1)
            }
            _ => present.len(),
        };
        keywords.start + offset
    }

    /// `NAME = value` or `NAME: type = value`, without a comment after it.
    fn python_assignment(&self) -> Result<Range<usize>> {
        let stands_first = self.text[self.line_start()..self.body.start].trim().is_empty();
        let rest = &self.text[self.body.end..];
        let (length, assignments) = python_statement(rest);
        ensure!(
            stands_first && rest.trim_start().starts_with(['=', ':']) && assignments <= 1,
            "`{}` has no statement of its own.",
            self.name
        );
        Ok(self.body.start..self.body.end + rest[..length].trim_end().len())
    }
}

/// The length of the Python statement that `text` begins in, and how many times it assigns.
fn python_statement(text: &str) -> (usize, usize) {
    let bytes = text.as_bytes();
    let mut depth = 0_usize;
    let mut assignments = 0;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b';' | b'#' if depth == 0 => break,
            b'#' => at += text[at..].find('\n').unwrap_or(text.len() - at),
            b'\\' => at += 1,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'\'' | b'"' => at += python_string(&bytes[at..]) - 1,
            b'=' | b'!' | b'<' | b'>' if bytes.get(at + 1) == Some(&b'=') => at += 1,
            b'=' if depth == 0 => assignments += 1,
            _ => {}
        }
        at += 1;
    }
    (at.min(text.len()), assignments)
}

/// The length of the string literal that `bytes` begins with.
fn python_string(bytes: &[u8]) -> usize {
    let quote = if bytes.starts_with(&[bytes[0]; 3]) { &bytes[..3] } else { &bytes[..1] };
    let mut at = quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + quote.len()).min(bytes.len())
}

/// Where a line begins, counting from 0. Past the last line, the end of the text.
fn line_offset(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line).map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn symbol(file: &str, text: &str, body: &str) -> Symbol {
        let line = text[..text.find(body).unwrap()].matches('\n').count();
        let symbol = json!({
            "name_path": body.split(|c| !words::is_letter(c)).find(|word| *word != "def"),
            "kind": if body.starts_with("def") { "Function" } else { "Variable" },
            "relative_path": file,
            "body_location": {"start_line": line, "end_line": line},
            "body": body,
        });
        serde_json::from_value(symbol).unwrap()
    }

    /// Replaces the symbol that has this body, or without `new` deletes it.
    fn edit(file: &str, text: &str, body: &str, new: Option<&str>) -> Result<String> {
        let symbol = symbol(file, text, body);
        let statement = Statement::find(text, &symbol).unwrap();
        new.map_or_else(|| statement.deleted(), |new| statement.replaced(new))
    }

    /// oraios/serena#1360
    #[test]
    fn a_python_constant_is_its_whole_statement() {
        for (text, new, expected) in [
            ("N = 3  # tries\nb = 1\n", Some("N = 5"), "N = 5  # tries\nb = 1\n"),
            ("\u{feff}N: int = f(a=1) == 2", Some("N = 5\n"), "\u{feff}N = 5"),
            ("class A:\n    N = '''\n) # '\n''' \\\n + 'x'\n", Some("N = 5"), "class A:\n    N = 5\n"),
            ("a = 1\nN = [  # ]\n  ']',\n]  # all\n\nb = 1\n", None, "a = 1\nb = 1\n"),
        ] {
            assert_eq!(edit("a.py", text, "N", new).unwrap(), expected);
        }
        for (text, new) in
            [("N = b = 3", None), ("N, b = 1, 2", None), ("for N in a: pass", Some("N = 1")), ("N = 3", Some("5"))]
        {
            assert!(edit("a.py", text, "N", new).is_err(), "{text}");
        }
    }

    /// oraios/serena#1956
    #[test]
    fn a_declaration_keeps_its_keywords_once() {
        let text = "export const tax = () => 1;\n\nlet b;\n";
        for (new, expected) in [
            ("export const tax = () => 2;", "export const tax = () => 2;"),
            ("let tax = () => 2;", "export let tax = () => 2;"),
            ("tax = () => 2", "export const tax = () => 2;"),
            ("/** Doc */\nexport const tax = 2;", "/** Doc */\nexport const tax = 2;"),
        ] {
            assert_eq!(edit("a.ts", text, "tax = () => 1", Some(new)).unwrap(), format!("{expected}\n\nlet b;\n"));
        }
        assert_eq!(edit("a.ts", text, "tax = () => 1", None).unwrap(), "let b;\n");
        assert!(edit("a.ts", "const tax = 1, b = 2;", "tax = 1", None).is_err());
    }

    #[test]
    fn an_emoji_in_the_last_line_costs_no_character_after_it() {
        let body = "def f():\n    return '🚀🚀'";
        let text = format!("{body}\nb = 1\n");
        assert_eq!(edit("a.py", &text, body, Some("def f(): pass")).unwrap(), "def f(): pass\nb = 1\n");
        assert_eq!(edit("a.py", &text, body, None).unwrap(), "b = 1\n");
        assert!(edit("a.ts", "const a = '🚀', b = 2;", "a = '🚀',", None).is_err());
    }

    #[test]
    fn an_insertion_takes_whole_lines_and_sets_a_function_apart() {
        for (text, body, new, before, after) in [
            ("def f(): 1  # one\nb\n", "def f(): 1", "x", "x\n\ndef f(): 1  # one\nb\n", "def f(): 1  # one\n\nx\nb\n"),
            (
                "\u{feff}def f(): 1",
                "def f(): 1",
                "\n\nx\n\n\n",
                "\u{feff}\n\nx\n\n\ndef f(): 1",
                "\u{feff}def f(): 1\n\n\nx",
            ),
            ("N = [\n]\nb\n", "N", "x\n", "x\nN = [\n]\nb\n", "N = [\n]\nx\nb\n"),
        ] {
            let symbol = symbol("a.py", text, body);
            let statement = Statement::find(text, &symbol).unwrap();
            assert_eq!([statement.with_before(new), statement.with_after(new).unwrap()], [before, after]);
        }
    }
}
