//! A default that the change replaced, and that a doc still states beside the option's name.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;

use super::{Fact, Kind, MAX_CLUES};
use crate::infer::edit::Edit;
use crate::infer::mentions::{docs_with, forms, naming};
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::keys::defined_key;
use crate::infer::syntax::naming::is_plain;
use crate::infer::syntax::options::{Declared, Sort};
use crate::infer::syntax::symbols::Language;
use crate::infer::syntax::tokens::{has_value, holds, is_distinctive, offset_in, regex, speaks_of_the_past};

/// An option's default stands at most this many lines from its name, in code and in a doc.
const REACH: usize = 10;

static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#""[^"]*"|'[^']*'|(?-u:\b(?:[0-9][0-9_]*(?:\.[0-9]+)?|[Tt]rue|[Ff]alse|None|null)\b)"#));

/// As a help text gives it: `(default: 10)`, or `Defaults to auto.`
static STATED: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"([0-9]+(?:\.[0-9]+)*\w*)|([A-Za-z][0-9A-Za-z_-]*(?:\.\w+)*)(?:[\])"'`.,;]|$)"#;
    regex(&format!(r#"(?i-u:defaults?)(?: (?:value|is|to))*[:= ]+["'`]?(?:{value})"#))
});
/// A line of a usage text may give it in brackets, after the description: `-p --port  Where to listen [8080]`.
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| regex(r#"^[ \t"']+-.*\s\s[^ ].* \[([0-9A-Za-z_./-]+)\]"#));
/// The start of the entry of a flag such as `-c`, in a usage text, a list, a table or a man page.
static SHORT_FLAG: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^(?:\.[A-Z]+ |- )?[ \t"'`|*#]*(-[A-Za-z])(?:[ \t"`|*,]|$)"#));

struct NewDefault {
    name: String,
    old: String,
    new: String,
    /// Where the new one stands, counted from 0.
    line: usize,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits.iter().filter(|edit| edit.may_declare()) {
        let changed =
            |&(old, new): &(usize, usize)| new_default(edit, old, new).or_else(|| new_in_help(edit, old, new));
        for default in edit.rewritten.iter().filter_map(changed).take(MAX_CLUES) {
            facts.extend(default.leftovers(edit, search));
        }
    }
    facts
}

/// If the two lines differ in one number, truth value or word in quotes.
fn new_default(edit: &Edit, old: usize, new: usize) -> Option<NewDefault> {
    let lines = [edit.old[old], edit.new[new]];
    let [before, after] = lines.map(|line| LITERAL.find_iter(line).map(|found| found.as_str()).collect::<Vec<_>>());
    // A help text may have changed along with it.
    let mut changed = before.iter().zip(&after).filter(|(old, new)| old != new && !old.contains(' '));
    let (old_value, new_value) = changed.next().filter(|_| before.len() == after.len() && edit.is_code(lines[1]))?;
    let head = &lines[1][..offset_in(lines[1], new_value)];
    let is_same_place =
        LITERAL.replace_all(&lines[0][..offset_in(lines[0], old_value)], "") == LITERAL.replace_all(head, "");
    let [old, new_value] = [old_value, new_value].map(|value| plain(value));
    let name = option_at(edit, new, head)
        .filter(|_| is_same_place && !old.is_empty() && !new_value.is_empty() && old != new_value)?;
    Some(NewDefault { name, old, new: new_value, line: new })
}

/// If the two lines are of a flag's help, and state different defaults.
fn new_in_help(edit: &Edit, old: usize, new: usize) -> Option<NewDefault> {
    let stated = |line: &str| {
        let found = STATED.captures(line).or_else(|| BRACKETED.captures(line))?;
        Some(plain(found.iter().skip(1).flatten().next()?.as_str()))
    };
    let line = edit.new[new];
    let (old, value) = stated(edit.old[old]).zip(stated(line)).filter(|(old, new)| old != new)?;
    // In Rust, a comment above a field is its help.
    let is_above = edit.language == Language::Rust && line.trim_start().starts_with("///");
    let flag = flag_near(edit, new, is_above).filter(|_| is_above || edit.is_code(line));
    let on_line = flag.filter(|flag| flag.line == new).map(|flag| flag.name.as_str());
    let name = on_line.or_else(|| short_flag(line)).or(flag.map(|flag| flag.name.as_str()))?;
    Some(NewDefault { name: name.to_owned(), old, new: value, line: new })
}

fn short_flag(line: &str) -> Option<&str> {
    Some(SHORT_FLAG.captures(line)?.extract::<1>().1[0])
}

/// The flag that a line belongs to, which stands either above or below the flag's name.
fn flag_near<'e>(edit: &'e Edit, number: usize, is_above: bool) -> Option<&'e Declared> {
    let options = edit.options().after.iter();
    let mut flags = options.filter(|option| option.sort == Sort::Flag && option.line.abs_diff(number) <= REACH);
    if is_above { flags.find(|flag| flag.line >= number) } else { flags.rfind(|flag| flag.line <= number) }
}

/// As a page would give it: `30` for `30.0`, and `10000` for `10_000`.
fn plain(literal: &str) -> String {
    if literal.starts_with(|c: char| c.is_ascii_digit()) {
        return literal.trim_end_matches(".0").replace('_', "");
    }
    literal.trim_matches(['"', '\'']).to_lowercase()
}

/// The option that gets its value after `head`, the start of this line.
fn option_at(edit: &Edit, number: usize, head: &str) -> Option<String> {
    let options = &edit.options().after;
    let mut on_line =
        options.iter().filter(|option| option.line == number && holds(head, option.name.trim_start_matches('-')));
    if let Some(option) = on_line.next_back() {
        return Some(option.name.clone());
    }
    let assigned = head.trim_start().trim_start_matches("self.").trim_start_matches("this.");
    let key = edit.language.symbol(edit.new[number]).or_else(|| defined_key(assigned)).map(str::to_snake_case);
    let named = key.as_deref().map(|key| key.trim_start_matches("default_").trim_end_matches("_default"));
    if let Some(name) = named.filter(|name| !["default", "value", "value_t"].contains(name)) {
        let is_offered = options.iter().any(|option| option.name.to_snake_case() == name);
        let is_own = edit.language.symbol(edit.new[number]).is_some() || assigned != head.trim_start();
        return (is_offered || (is_own && is_distinctive(name)) || key.as_deref() != named).then(|| name.to_owned());
    }
    // An attribute stands above its field, and an argument below the start of its call.
    let is_attribute = edit.language == Language::Rust && !head.contains(".default");
    flag_near(edit, number, is_attribute).filter(|_| speaks_of_a_default(head)).map(|flag| flag.name.clone())
}

fn speaks_of_a_default(line: &str) -> bool {
    line.to_ascii_lowercase().contains("default") || line.contains("默认")
}

/// Whether a line of a doc starts the text of another option.
fn opens_entry(line: &str) -> bool {
    let bare = line.trim_start().trim_start_matches("- ").trim_start_matches(['*', ' ']);
    let starts_with_name = bare.starts_with(['`', '-', '|']) && bare.contains(char::is_alphabetic);
    starts_with_name || ["#", ".TP", ".HP", ".It", ".SH", ".. "].iter().any(|mark| line.starts_with(mark))
}

impl NewDefault {
    fn leftovers(&self, edit: &Edit, search: &Search) -> Vec<Fact> {
        let is_short = short_flag(&self.name).is_some();
        let spellings = if is_short { [self.name.clone()].into() } else { forms(&self.name) };
        let mut facts = Vec::new();
        for spelling in spellings {
            // Any program may have a `-c`. This one's docs have the long flag that stands beside it.
            let beside = || flag_near(edit, self.line, false).or_else(|| flag_near(edit, self.line, true));
            let clue = if is_short { beside().map(|flag| &flag.name) } else { Some(&spelling) };
            for path in clue.into_iter().flat_map(|clue| docs_with(clue, search)) {
                let text = search.text(path);
                let lines: Vec<_> = text.lines().collect();
                let names_it = |line: &str| {
                    if is_short { short_flag(line) == Some(&spelling) } else { naming(line, &spelling).is_some() }
                };
                let starts = lines_with(&text, &spelling).filter(|(_, line)| names_it(line));
                let stated = starts.filter_map(|(start, _)| self.stated_from(&lines, start));
                let mut stale: Vec<_> = stated.filter(|&number| !search.wrote(path, number)).collect();
                stale.dedup();
                if !stale.is_empty() {
                    let name = if is_plain(&spelling) { &spelling } else { "an option" };
                    let says =
                        format!("still gives {name} the default that was changed at {}:{}", edit.path, self.line + 1);
                    facts.push(Fact::new(Kind::Default, edit, &self.name, path, &stale, says));
                }
            }
        }
        facts
    }

    /// The line that gives the old default, in the text that follows the option's name.
    fn stated_from(&self, lines: &[&str], start: usize) -> Option<usize> {
        let below = (start + 1..lines.len()).take(REACH).take_while(|&number| !opens_entry(lines[number]));
        let is_cell = lines[start].split('|').skip(1).any(|cell| plain(cell.trim_matches([' ', '`'])) == self.old);
        let number = [start].into_iter().chain(below).find(|&number| is_cell || speaks_of_a_default(lines[number]))?;
        let line = lines[number].to_lowercase();
        (has_value(&line, &self.old) && !has_value(&line, &self.new) && !speaks_of_the_past(&line)).then_some(number)
    }
}
