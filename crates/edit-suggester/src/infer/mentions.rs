//! Where the docs speak of an option, in any of its spellings.

use std::collections::BTreeSet;

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase};
use indexmap::IndexSet;

use super::search::{Search, lines_with};
use super::syntax::tokens::{is_distinctive, is_quoted, tokens, without_prefix};
use crate::role::shows_options;

/// A spelling that more files have is a common word.
const MAX_HOLDERS: usize = 400;

/// The ways in which people meet one option: as declared, as a flag, in files of settings and in the environment.
pub const FORMS: [fn(&str) -> String; 6] = [
    str::to_owned,
    |name| format!("--{}", name.to_kebab_case()),
    ToKebabCase::to_kebab_case,
    ToSnakeCase::to_snake_case,
    ToLowerCamelCase::to_lower_camel_case,
    ToShoutySnakeCase::to_shouty_snake_case,
];

pub fn forms(name: &str) -> IndexSet<String> {
    FORMS.iter().map(|respell| respell(name)).collect()
}

/// The docs that may have this spelling.
pub fn docs_with<'a>(spelling: &str, search: &Search<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    search.index.holders(spelling, MAX_HOLDERS).into_iter().flatten().filter(|path| shows_options(path))
}

/// The docs that may have the name in any spelling.
pub fn docs_with_any<'a>(name: &str, search: &Search<'a>) -> BTreeSet<&'a str> {
    forms(name).iter().flat_map(|spelling| docs_with(spelling, search)).collect()
}

/// The lines that have this spelling as a name, each with its number from 0.
pub fn lines_naming<'t>(text: &'t str, spelling: &str) -> impl Iterator<Item = (usize, &'t str)> {
    lines_with(text, spelling).filter(move |(_, line)| naming(line, spelling).is_some())
}

/// The token by which a line names this spelling: that itself, or a variable with a prefix, such as `KILN_MAX_WAIT`.
pub fn naming<'t>(line: &'t str, spelling: &str) -> Option<&'t str> {
    let is_it = |&(at, token): &(usize, &str)| {
        let stands_as_name = || is_distinctive(token) || is_marked(line, at, token);
        (token == spelling && stands_as_name()) || without_prefix(token) == Some(spelling)
    };
    tokens(line).find(is_it).map(|(_, token)| token)
}

/// Whether a plain word stands as a name, and not as a word of a sentence.
fn is_marked(line: &str, at: usize, word: &str) -> bool {
    let head = &line[..at];
    let tail = &line[at + word.len()..];
    // As fish and the man pages of BSD give a long flag.
    let is_flag = ["-l ", "Fl -", "Fl Fl "].iter().any(|mark| head.ends_with(mark));
    let is_alone =
        !head.contains(char::is_alphanumeric) && (tail.trim().is_empty() || tail.trim_start().starts_with([':', '=']));
    is_flag
        || is_alone
        || head.ends_with('`')
        || (head.ends_with("**") && tail.starts_with("**"))
        || is_quoted(word, line)
}
