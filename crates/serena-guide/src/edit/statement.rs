//! The text that replacing or deleting a symbol, or inserting beside it, gives.
//!
//! A language server's range is less than the model means: it leaves out `export const`, a `;` and the comment above.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::comments;
use super::line_ends::BOM;
use crate::languages::Languages;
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
    is_python: bool,
    is_set_apart: bool,
    /// Where the comment begins that stands directly above it, or else its first line.
    comment_start: usize,
}

impl<'a> Statement<'a> {
    pub fn find(text: &'a str, symbol: &'a Symbol) -> Option<Self> {
        let shown = symbol.body.as_deref().filter(|body| !body.is_empty())?;
        let line_start = line_offset(text, symbol.body_location.start_line);
        let start = line_start + text[line_start..].find(shown)?;
        let language = Languages::of_file(symbol.relative_path.as_ref());
        let after_bom = if text.starts_with(BOM) { BOM.len_utf8().min(start) } else { 0 };
        let is_on_its_line = !text[line_start..start].contains('\n');
        is_on_its_line.then(|| Self {
            text,
            name: words::own_name(&symbol.name_path),
            body: start..start + shown.len(),
            is_python: language == Languages::of_type("python"),
            is_set_apart: SET_APART.contains(&symbol.kind.as_str()),
            comment_start: comments::start_above(&text[..line_start], language).max(after_bom),
        })
    }

    pub fn replaced(&self, new: &str) -> Result<String> {
        self.check_bounds()?;
        let new = new.trim();
        let mut range = self.body.clone();
        if self.is_python {
            let defs = words::python_defs(&self.text[range.clone()], self.name);
            ensure!(
                defs < 2 || words::python_defs(new, self.name) > 1,
                "`{}` has {defs} `def`s. Give them all.",
                self.name
            );
            ensure!(new.contains(['=', ':']), "Give the whole statement, such as `{} = …`.", self.name);
        } else if let Some(keywords) = self.keywords() {
            range.start = self.start_of_repeated(keywords, new);
        }
        if new.ends_with(';') && self.text[range.end..].starts_with(';') {
            range.end += 1;
        }
        // A new comment takes the place of the old.
        let comment = &self.text[self.comment_start..self.line_start()];
        let is_first = self.text[self.line_start()..range.start].trim().is_empty();
        if is_first && comments::is_prose(comment) && new.lines().next().is_some_and(comments::is_prose) {
            range.start = self.comment_start + comment.len() - comment.trim_start().len();
        }
        Ok([&self.text[..range.start], new, &self.text[range.end..]].concat())
    }

    /// Without its lines, and the comment above them.
    pub fn deleted(&self) -> Result<String> {
        self.check_bounds()?;
        let keywords = self.keywords();
        let end = self.text[..self.body.end].trim_end_matches('\n').len();
        let before = &self.text[self.line_start()..keywords.as_ref().map_or(self.body.start, |words| words.start)];
        let after = self.rest_of_line(end);
        ensure!(
            keywords.is_none() || !self.text[end..].trim_start().starts_with(','),
            "Its statement declares other names too."
        );
        let rest = after.trim_start().trim_start_matches([',', ';']).trim();
        let is_alone = before.trim().is_empty() && (rest.is_empty() || rest.starts_with("//") || rest.starts_with('#'));
        ensure!(is_alone, "`{}` shares its line with other code.", self.name);

        let above = &self.text[..self.comment_start];
        let below = self.text[end + after.len()..].strip_prefix('\n').unwrap_or_default();
        Ok(self.closed_up(above, before, below))
    }

    /// The text around a deleted symbol, which had this `indent`, with one of its two gaps of empty lines.
    fn closed_up(&self, above: &str, indent: &str, below: &str) -> String {
        let is_blank = |line: &&str| line.trim_start_matches(BOM).trim().is_empty();
        let gap_above: usize = above.split_inclusive('\n').rev().take_while(is_blank).map(str::len).sum();
        let gap_below: usize = below.split_inclusive('\n').take_while(is_blank).map(str::len).sum();
        let (above, upper_gap) = above.split_at(above.len() - gap_above);
        let (lower_gap, below) = below.split_at(gap_below);
        let was_first = above.is_empty() || above.trim_end().ends_with([':', '{', '(']);
        let was_last = below.is_empty() || !below.starts_with(indent) || below.trim_start().starts_with(['}', ')']);
        match (was_first, was_last) {
            (true, true) if self.is_python && !indent.is_empty() => format!("{above}{indent}pass\n{lower_gap}{below}"),
            (true, _) => [above, upper_gap, below].concat(),
            (false, true) => [above, lower_gap, below].concat(),
            (false, false) => [above, if gap_above > gap_below { upper_gap } else { lower_gap }, below].concat(),
        }
    }

    /// Whether `new` would begin further left than the symbol does.
    pub fn is_indented_more_than(&self, new: &str) -> bool {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let first = new.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        indent(&self.text[self.line_start()..self.body.end]) > indent(first)
    }

    /// With `new` above the symbol and its comment. A comment or a decorator is meant for the symbol itself.
    pub fn with_before(&self, new: &str) -> String {
        let line_ends = new.len() - new.trim_end_matches('\n').len();
        let is_for_it = new.trim().lines().all(|line| line.trim_start().starts_with(['@', '#', '/', '*']));
        let asked_for = line_ends.saturating_sub(1);
        let gap = "\n".repeat(if is_for_it { asked_for } else { self.empty_lines(asked_for) });
        let at = if is_for_it { self.line_start() } else { self.comment_start };
        [&self.text[..at], new.trim_end(), "\n", &gap, &self.text[at..]].concat()
    }

    /// With `new` below the symbol's last line.
    pub fn with_after(&self, new: &str) -> Result<String> {
        self.check_is_whole()?;
        // Some servers' ranges take in the end of the last line.
        let end = self.text[..self.body.end].trim_end_matches('\n').len();
        let at = end + self.rest_of_line(end).len();
        let gap = "\n".repeat(self.empty_lines(new.len() - new.trim_start_matches('\n').len()));
        Ok([&self.text[..at], "\n", &gap, new.trim_matches('\n'), &self.text[at..]].concat())
    }

    fn empty_lines(&self, asked_for: usize) -> usize {
        if self.is_set_apart { asked_for.max(1) } else { asked_for }
    }

    /// A Python variable that is assigned along with others is known only by its name.
    fn check_is_whole(&self) -> Result<()> {
        let is_only_its_name = self.is_python && self.text[self.body.clone()] == *self.name;
        ensure!(!is_only_its_name, "`{}` has no statement of its own.", self.name);
        Ok(())
    }

    /// Serena takes a language server's columns for characters, so each emoji moves what it shows to the right.
    fn check_bounds(&self) -> Result<()> {
        self.check_is_whole()?;
        let is_shifted = |at: usize| words::wide_characters_before(self.text, at) > 0;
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

    #[test]
    fn a_deletion_takes_whole_lines_with_their_comment_and_leaves_one_gap() {
        for (file, text, body, expected) in [
            ("a.py", "a = 1\nN = [\n]  # all\n\nb = 1\n", "N = [\n]", Some("a = 1\n\nb = 1\n")),
            ("a.py", "\u{feff}N = 1\n\nb = 1\n", "N = 1", Some("\u{feff}b = 1\n")),
            ("a.py", "class A:\n  def f(): 1\n\n\nb\n", "def f(): 1", Some("class A:\n  pass\n\n\nb\n")),
            ("a.py", "class A:\n  a\n\n  # F\n  def f(): 1\n\n\nb\n", "def f(): 1", Some("class A:\n  a\n\n\nb\n")),
            ("a.py", "#!/bin/python\ndef f(): 1\n", "def f(): 1", Some("#!/bin/python\n")),
            ("a.go", "a\n\n//go:embed x\nvar M string\n\nb\n", "var M string", Some("a\n\nb\n")),
            ("a.ts", "enum E {\n  A,\n  /** B\n   */\n  B, // b\n}\n", "B, // b", Some("enum E {\n  A,\n}\n")),
            ("a.ts", "o = {\n  p: 1,\n  q: 2,\n}", "p: 1", Some("o = {\n  q: 2,\n}")),
            ("a.c", "#include <a>\n\n#endif\nint f();\n", "int f()", Some("#include <a>\n\n#endif\n")),
            ("a.ts", "export const {d1, d2} = o", "d1", None),
            ("a.py", "P = 1; Q = 2", "P = 1", None),
            ("a.py", "N = b = 3", "N", None),
        ] {
            assert_eq!(edit(file, text, body, None).ok().as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_replacement_keeps_what_it_does_not_give_anew() {
        let both = "@property\ndef f(): 1\n@f.setter\ndef f(a): 1";
        for (file, text, body, new, expected) in [
            ("a.py", "N = 3  # tries\n", "N = 3", "N = 5\n", Some("N = 5  # tries\n")),
            ("a.py", "N = 3", "N = 3", "5", None),
            ("a.go", "a\n// Old.\nfunc F() {}", "func F() {}", "// New.\nfunc F()", Some("a\n// New.\nfunc F()")),
            (
                "a.go",
                "a\n//go:x\nfunc F() {}",
                "func F() {}",
                "// New.\nfunc F()",
                Some("a\n//go:x\n// New.\nfunc F()"),
            ),
        ] {
            assert_eq!(edit(file, text, body, Some(new)).ok().as_deref(), expected, "{text}");
        }
        let property = Symbol { name_path: "f".into(), ..symbol("a.py", both, both) };
        assert!(Statement::find(both, &property).unwrap().replaced("@property\ndef f(): 2").is_err());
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
            ("a\n# N\nN = [\n]\nb\n", "N = [\n]", "x\n", "a\nx\n# N\nN = [\n]\nb\n", "a\n# N\nN = [\n]\nx\nb\n"),
            ("a\n# F\ndef f(): 1", "def f(): 1", "@x", "a\n# F\n@x\ndef f(): 1", "a\n# F\ndef f(): 1\n\n@x"),
        ] {
            let symbol = symbol("a.py", text, body);
            let statement = Statement::find(text, &symbol).unwrap();
            assert_eq!([statement.with_before(new), statement.with_after(new).unwrap()], [before, after]);
        }
    }
}
