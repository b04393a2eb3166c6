//! The fields of a type, and the type that a line belongs to.

use std::sync::LazyLock;

use regex::Regex;

use super::keys::defined_key;
use super::symbols::Language;
use super::tokens::{indentation, is_comment, regex, tokens};

pub fn compile_patterns() {
    _ = field_name(Language::Go, "");
    _ = field_name(Language::C, "");
    _ = opens_type("");
}

/// The name of the type or function that a line is directly inside.
pub fn owner_of<'a>(language: Language, lines: &[&'a str], number: usize) -> Option<&'a str> {
    let line = lines[number];
    if let Some(rest) = line.strip_prefix("func (") {
        return tokens(rest.split([')', '[']).next()?).last().map(|(_, name)| name);
    }
    let head = line.split('(').next()?;
    if let Some((scope, _)) = head.rsplit_once("::").filter(|_| language == Language::C) {
        return tokens(scope).last().map(|(_, name)| name);
    }
    let outer = lines[outer_line(lines, number)?];
    if language == Language::Rust && outer.trim_start().starts_with("impl") {
        let mut names = tokens(outer.rsplit(" for ").next()?).map(|(_, name)| name);
        return names.find(|name| name.len() > 1 && name.starts_with(char::is_uppercase));
    }
    language.symbol(outer)
}

/// The line that opens the block which this one is in.
pub fn outer_line(lines: &[&str], number: usize) -> Option<usize> {
    let depth = indentation(lines[number]);
    (0..number)
        .rev()
        .take_while(|_| depth > 0)
        .find(|&outer| indentation(lines[outer]) < depth && is_heading(lines[outer]))
}

/// Whether a line can open a block. The end of a long signature, a label and a comment cannot.
pub fn is_heading(line: &str) -> bool {
    let line = line.trim();
    let is_label = matches!(line, "public:" | "private:" | "protected:" | "where");
    line.contains(char::is_alphabetic) && !is_label && !is_comment(line) && !line.starts_with(['#', ')'])
}

pub fn opens_type(line: &str) -> bool {
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^\s*(?:[a-z()]+\s+)*(?:struct|class|interface|record|type)\s+\w[^;]*$"));
    TYPE.is_match(line)
}

/// The field that a line directly inside a type declares.
pub fn field_name(language: Language, line: &str) -> Option<&str> {
    static BEFORE_TYPE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s+(\w+)\s+[*\[\w]"));
    static AFTER_TYPE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s+[^(=]*\w[^(=]*[ *&](\w+)\s*(?:[=;]|\{\s*get)"));
    let pattern = match language {
        Language::Go => &BEFORE_TYPE,
        Language::C | Language::Java | Language::CSharp => &AFTER_TYPE,
        _ => return defined_key(line.trim_start().trim_start_matches("pub(crate) ")),
    };
    pattern.captures(line).map(|found| found.extract::<1>().1[0])
}

/// The type for which this line declares a field of this name, in its body or as `self.name = …` in a method.
pub fn type_with_field<'a>(language: Language, lines: &[&'a str], number: usize, name: &str) -> Option<&'a str> {
    let line = lines[number].trim_start();
    let assigned = ["self.", "this."].iter().find_map(|owner| defined_key(line.strip_prefix(owner)?));
    let outer = if assigned == Some(name) {
        let mut outers = std::iter::successors(Some(number), |&inner| outer_line(lines, inner));
        outers.find(|&outer| opens_type(lines[outer]))?
    } else if field_name(language, lines[number]) == Some(name) {
        outer_line(lines, number).filter(|&outer| opens_type(lines[outer]))?
    } else {
        return None;
    };
    language.symbol(lines[outer])
}
