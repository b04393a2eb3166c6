//! Reads the files in `data/`.

use std::ops::Range;

use regex::Regex;

/// The pattern that has this label in `data/parts.txt`.
pub fn labelled(label: &str) -> Regex {
    let lines = lines_of(include_str!("data/parts.txt")).filter_map(|line| line.split_once(' '));
    compiled(&lines.filter(|(found, _)| *found == label).map(|(_, source)| source.trim()).collect::<String>())
}

/// With `\b`, `\s` and `\w` for ASCII, since Chinese has no spaces around a value.
pub fn compiled(source: &str) -> Regex {
    let ascii = source.replace(r"\b", r"(?-u:\b)").replace(r"\s", "[[:space:]]").replace(r"\w", "[[:word:]]");
    Regex::new(&ascii).expect("the pattern is valid")
}

/// Without comments and empty lines.
pub fn lines_of(data: &str) -> impl Iterator<Item = &str> {
    data.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Where `part`, which has to be a slice of `text`, lies in it.
pub fn place_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
