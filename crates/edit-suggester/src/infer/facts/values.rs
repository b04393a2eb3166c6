//! A setting whose value changed, and a line that still gives it the old one.

use super::{Fact, Kind, MAX_CLUES};
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::keys::defined_key;
use crate::infer::syntax::symbols::Language;
use crate::infer::syntax::tokens::{has_value, holds, is_distinctive, is_quoted, speaks_of_the_past, spellings};
use crate::role::Role;

const MAX_HOLDERS_OF_A_KEY: usize = 24;
/// A value that more files give is each file's own choice.
const MAX_LEFTOVERS: usize = 4;
const MAX_VALUE_BYTES: usize = 80;
const COMMON_VALUES: [&str; 9] = ["0", "1", "true", "false", "none", "null", "nil", "yes", "no"];

struct NewValue<'a> {
    key: &'a str,
    old: &'a str,
    new: &'a str,
    /// Where the new one stands, counted from 1.
    line: usize,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits.iter().filter(|edit| matches!(edit.role, Role::Source | Role::Other)) {
        for value in edit.rewritten.iter().filter_map(|&(old, new)| new_value(edit, old, new)).take(MAX_CLUES) {
            let found = value.leftovers(edit, search);
            if found.len() <= MAX_LEFTOVERS {
                facts.extend(found);
            }
        }
    }
    facts
}

fn new_value<'a>(edit: &Edit<'a>, old_number: usize, new_number: usize) -> Option<NewValue<'a>> {
    let old_line = edit.old[old_number];
    let new_line = edit.new[new_number];
    let key = edit.language.symbol(old_line).filter(|_| edit.role.is_code()).or_else(|| defined_key(old_line))?;
    let old = plain_value(old_line, key)?;
    let new = plain_value(new_line, key)?;
    let is_common = COMMON_VALUES.iter().any(|common| old.eq_ignore_ascii_case(common));
    let is_telling =
        (is_distinctive(key.trim_matches('_')) || key.contains('.')) && old != new && old != key && !is_common;
    // In code, a bare word is another variable and no value.
    let is_literal =
        edit.language == Language::Other || old.starts_with(|c: char| c.is_ascii_digit()) || is_quoted(old, old_line);
    (is_telling && is_literal && edit.is_code(old_line)).then_some(NewValue { key, old, new, line: new_number + 1 })
}

/// The number, word or string that a line gives its key.
fn plain_value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let rest = line.split_once(key)?.1;
    let rest = [" #", " //"].iter().fold(rest, |rest, mark| rest.split(mark).next().unwrap_or(rest));
    let value = rest.split_once('=').or_else(|| rest.split_once(':')).map_or(rest, |(_, value)| value);
    let value = value.trim().trim_end_matches([',', ';']).trim_matches(['"', '\'']);
    let is_plain = value.chars().all(|letter| letter.is_alphanumeric() || "_-./:".contains(letter));
    (is_plain && (1..=MAX_VALUE_BYTES).contains(&value.len())).then_some(value)
}

impl NewValue<'_> {
    fn leftovers(&self, edit: &Edit, search: &Search) -> Vec<Fact> {
        let Self { key, old, new, line: changed_line } = *self;
        let mut facts = Vec::new();
        for spelling in spellings(key) {
            let holders = search.index.holders(&spelling, MAX_HOLDERS_OF_A_KEY).unwrap_or_default();
            for path in holders.into_iter().filter(|path| *path != edit.path) {
                let text = search.text(path);
                let is_stale = |&(number, line): &(usize, &str)| {
                    let gives_old = has_value(line, old) && !has_value(line, new) && !speaks_of_the_past(line);
                    gives_old && (key.contains('.') || holds(line, &spelling)) && !search.wrote(path, number)
                };
                let lines: Vec<_> = lines_with(&text, &spelling).filter(is_stale).map(|(number, _)| number).collect();
                if !lines.is_empty() {
                    let says =
                        format!("still gives {spelling} the value that was changed at {}:{changed_line}", edit.path);
                    // A test may well choose a value of its own, and so may another workflow.
                    let is_workflow = |path: &str| path.starts_with(".github/workflows/");
                    let is_certain = Role::of(path) != Role::Test && !(is_workflow(path) && is_workflow(edit.path));
                    facts.push(Fact { is_certain, ..Fact::new(Kind::Value, edit, key, path, &lines, says) });
                }
            }
        }
        facts
    }
}
