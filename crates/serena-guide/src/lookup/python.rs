//! The whole definition of a Python symbol.
//!
//! Pyright gives a variable's name without its value, and only the last `def` of a property or of a set of overloads.
//! The model would then replace what it has never been shown.

use crate::serena::{Lines, Symbol};
use crate::words;

/// The lines and text of all of it, if that is more than its `body`. The file's `text` has `\n` for line ends.
pub(super) fn whole(symbol: &Symbol, text: &str) -> Option<(Lines, String)> {
    let body = symbol.body.as_deref()?;
    let name = words::own_name(&symbol.name_path);
    let Lines { start_line, end_line } = symbol.body_location;
    let lines: Vec<_> = text.split_inclusive('\n').take(start_line).collect();
    let from_line = &text[lines.iter().map(|line| line.len()).sum::<usize>()..];
    let code = from_line.trim_start_matches([' ', '\t']);
    let rest = code.strip_prefix(body)?;
    if body == name {
        let (length, assignments) = python_statement(rest);
        let statement = code[..name.len() + length].trim_end();
        let lines = Lines { start_line, end_line: start_line + statement.matches('\n').count() };
        return (rest.trim_start().starts_with(['=', ':']) && assignments <= 1).then(|| (lines, statement.to_owned()));
    }
    let indent = &from_line[..from_line.len() - code.len()];
    let first = first_of_its_defs(&lines, indent, name).filter(|_| is_def_of(body, name))?;
    let above = lines[first..].concat();
    Some((Lines { start_line: first, end_line }, format!("{}{indent}{body}", &above[indent.len()..])))
}

/// Where the run of `def`s of that name begins which ends with the last of these lines.
fn first_of_its_defs(lines: &[&str], indent: &str, name: &str) -> Option<usize> {
    let mut first = None;
    for (number, line) in lines.iter().enumerate().rev().filter(|(_, line)| !line.trim().is_empty()) {
        match line.strip_prefix(indent) {
            Some(code) if code.starts_with([' ', '\t', ')', '#']) => {}
            Some(code) if code.starts_with('@') && first == Some(number + 1) => first = Some(number),
            Some(code) if is_def_of(code, name) => first = Some(number),
            _ => break,
        }
    }
    first
}

fn is_def_of(code: &str, name: &str) -> bool {
    words::python_defs(code, name) > 0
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn whole_of(text: &str, name: &str, body: &str) -> Option<String> {
        let line = text[..text.rfind(body).unwrap()].matches('\n').count();
        let lines = json!({"start_line": line, "end_line": line + body.matches('\n').count()});
        let symbol = json!({"name_path": name, "relative_path": "a.py", "body_location": lines, "body": body});
        let (lines, body) = whole(&serde_json::from_value(symbol).unwrap(), text)?;
        assert_eq!(lines.end_line - lines.start_line, body.matches('\n').count());
        Some(body)
    }

    /// oraios/serena#1360
    #[test]
    fn a_constant_is_its_whole_statement() {
        for (text, expected) in [
            ("N = 3  # tries\nb = 1\n", Some("N = 3")),
            ("N: int = f(a=1) == 2", Some("N: int = f(a=1) == 2")),
            ("class A:\n    N = '''\n) # '\n''' \\\n + 'x'\n", Some("N = '''\n) # '\n''' \\\n + 'x'")),
            ("N = [  # ]\n  ']',\n]  # all\n", Some("N = [  # ]\n  ']',\n]")),
            ("N = b = 3", None),
            ("N, b = 1, 2", None),
            ("for N in a: pass", None),
        ] {
            assert_eq!(whole_of(text, "N", "N").as_deref(), expected);
        }
    }

    #[test]
    fn a_property_is_its_getter_and_its_setter() {
        let getter = "@property\n    def size(\n        self,\n    ):\n        return 1\n\n    ";
        let setter = "@size.setter\n    def size(self, to): ...";
        let text = format!("class A:\n    @cache\n    def sizes(self): ...\n    {getter}{setter}\n");
        assert_eq!(whole_of(&text, "A/size", setter), Some(format!("{getter}{setter}")));
        assert_eq!(whole_of(&text.replace(getter, ""), "A/size", setter), None);
    }
}
