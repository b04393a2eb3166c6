//! The keys of configuration and translation files.

use std::sync::LazyLock;

use regex::Regex;

use super::tokens::{indentation, is_comment, regex};
use crate::files;
use crate::role::stem_and_extension;

const EXTENSIONS: [&str; 12] =
    ["yml", "yaml", "json", "jsonc", "json5", "toml", "ini", "cfg", "conf", "properties", "arb", "ftl"];
const MAX_DEPTH: usize = 12;

/// A key with the keys and the section above it, such as `cache.ttl.seconds`.
pub struct Key<'a> {
    pub path: String,
    /// Its own part, which may have dots too.
    pub name: &'a str,
    /// Counted from 0.
    pub line: usize,
    pub has_value: bool,
}

pub fn has_keys(path: &str) -> bool {
    let extension = stem_and_extension(files::split(path).1).1;
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The key or field that a line sets or declares.
pub fn defined_key(line: &str) -> Option<&str> {
    setting(line).map(|(key, _)| key)
}

/// The same, and the text after its `:` or `=`.
pub fn setting(line: &str) -> Option<(&str, &str)> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"^\s*(?:- |pub |export |readonly )?["']?([A-Za-z_][0-9A-Za-z_.-]*)["']?\??\s*[:=]([^:=].*|$)"#)
    });
    let [key, value] = KEY.captures(line)?.extract().1;
    Some((key, value.trim()))
}

/// Nesting is read from indentation and from `[section]` lines, which serves YAML, TOML, INI and printed JSON alike.
pub fn keys(text: &str) -> Vec<Key<'_>> {
    let mut keys = Vec::new();
    let mut section = "";
    let mut parents: Vec<(usize, &str)> = Vec::new();
    for (number, line) in text.lines().enumerate().filter(|(_, line)| !is_comment(line)) {
        let header = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some(header) = header {
            section = header.trim_matches(['[', ']']);
            parents.clear();
        }
        let Some((name, value)) = setting(line) else { continue };
        parents.retain(|&(depth, _)| depth < indentation(line));
        let above = [section].into_iter().filter(|section| !section.is_empty());
        let parts: Vec<_> = above.chain(parents.iter().map(|&(_, name)| name)).chain([name]).collect();
        let has_value = !matches!(value, "" | "{") && !value.starts_with('#');
        keys.push(Key { path: parts.join("."), name, line: number, has_value });
        if !has_value && parents.len() < MAX_DEPTH {
            parents.push((indentation(line), name));
        }
    }
    keys
}
