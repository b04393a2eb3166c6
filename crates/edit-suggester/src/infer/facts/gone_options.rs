//! A flag, variable, setting or error that the change renamed or removed, and that the docs still have in some spelling.

use std::collections::BTreeSet;

use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::mentions::{FORMS, forms, lines_naming, naming};
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::naming::is_plain;
use crate::infer::syntax::options::{Declared, Sort};
use crate::infer::syntax::symbols::Language;
use crate::infer::syntax::tokens::{holds, is_comment, is_distinctive, speaks_of_the_past};
use crate::role::{Role, script_extension, shows_options};

const MAX_HOLDERS: usize = 400;
/// A flag's declaration may span this many lines, in any of which its successor may stand.
const SUCCESSOR_REACH: usize = 2;

struct Gone<'a> {
    edit: &'a Edit<'a>,
    option: &'a Declared,
    successor: Option<&'a str>,
    /// The files that declare an option of the same name.
    namesakes: BTreeSet<&'a str>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits {
        for option in edit.lost_options().take(MAX_CLUES) {
            let gone = Gone { edit, option, successor: successor(edit, option), namesakes: declarers(option, search) };
            if !gone.lives_on(search) {
                facts.extend(gone.leftovers(search));
            }
        }
    }
    facts
}

fn successor<'a>(edit: &'a Edit, lost: &Declared) -> Option<&'a str> {
    let &(_, line) = edit.rewritten.iter().find(|(old, _)| *old == lost.line)?;
    let alike = edit.new_options().filter(|new| new.sort == lost.sort && new.line.abs_diff(line) <= SUCCESSOR_REACH);
    alike.min_by_key(|new| new.line.abs_diff(line)).map(|new| new.name.as_str())
}

fn declarers<'a>(Declared { name, sort, .. }: &Declared, search: &Search<'a>) -> BTreeSet<&'a str> {
    let holders = forms(name).into_iter().flat_map(|form| search.index.holders(&form, MAX_HOLDERS)).flatten();
    let mut holders: BTreeSet<_> = holders.collect();
    holders.retain(|path| search.options(path).iter().any(|other| other.sort == *sort && other.name == *name));
    holders
}

/// Whether any code other than tests has this token, so that the docs may mean that by it.
fn is_in_code(token: &str, search: &Search) -> bool {
    let has_it =
        |path: &str| lines_with(&search.text(path), token).any(|(_, line)| !is_comment(line) && holds(line, token));
    let holders = search.index.holders(token, MAX_HOLDERS);
    holders.is_none_or(|holders| holders.into_iter().any(|path| search.may_declare(path) && has_it(path)))
}

impl Gone<'_> {
    fn lives_on(&self, search: &Search) -> bool {
        let Declared { name, sort, .. } = self.option;
        // An alias keeps the old name working.
        let is_alias = |line: &str| line.contains("alias") && holds(line, name.trim_start_matches('-'));
        // Another program's flags are its own, unless this change has moved them there.
        let is_another_program = |path: &&str| {
            let is_apart = Language::of(path) != self.edit.language || script_extension(&search.text(path)).is_some();
            *sort == Sort::Flag && is_apart && search.edit(path).is_none()
        };
        self.edit.new.iter().any(|line| is_alias(line)) || !self.namesakes.iter().all(is_another_program)
    }

    /// A file is about the program that it names, or whose other flags it has.
    fn may_mean_a_namesake(&self, path: &str, search: &Search) -> bool {
        let other_flags = |program: &str| -> (usize, usize) {
            let options = search.options(program);
            let flags = options.iter().filter(|other| other.sort == Sort::Flag && other.name != self.option.name);
            let is_held = |flag: &&Declared| search.index.holds(path, flag.name.trim_start_matches('-'));
            (flags.clone().filter(is_held).count(), flags.count())
        };
        self.namesakes.iter().any(|program| {
            let (held, all) = other_flags(program);
            let is_named = search.text(path).contains(files::split(program).1);
            is_named || 2 * held >= all || held >= other_flags(self.edit.path).0
        })
    }

    fn leftovers(&self, search: &Search) -> Vec<Fact> {
        let mut facts = Vec::new();
        let mut tried = Vec::new();
        for respell in FORMS {
            let spelling = respell(&self.option.name);
            if !tried.contains(&spelling) && self.is_free(&spelling, search) {
                let successor = self.successor.map(respell);
                let holders = search.index.holders(&spelling, MAX_HOLDERS).unwrap_or_default();
                let followers = holders
                    .into_iter()
                    .filter(|path| self.is_followed_in(path, &spelling) && !self.may_mean_a_namesake(path, search));
                facts.extend(followers.filter_map(|path| self.left_in(path, &spelling, successor.as_deref(), search)));
            }
            tried.push(spelling);
        }
        facts
    }

    /// Whether this spelling can only have meant the option, and now means nothing.
    fn is_free(&self, spelling: &str, search: &Search) -> bool {
        let Declared { name, sort, .. } = self.option;
        let is_own = name == spelling || (*sort == Sort::Flag && name.strip_prefix("--") == Some(spelling));
        match sort {
            // Code that has not followed a rename yet does not keep the name alive.
            Sort::Flag if is_own && self.successor.is_some() => true,
            Sort::Setting if is_own && self.successor.is_some() => is_distinctive(name),
            Sort::Flag if is_own => !self.edit.new.iter().any(|line| self.edit.is_code(line) && holds(line, name)),
            Sort::Error | Sort::Variable => is_own && !is_in_code(spelling, search),
            Sort::Setting if self.successor.is_none() && is_in_code(name, search) => false,
            _ => is_distinctive(name.trim_start_matches('-')) && !is_in_code(spelling.trim_start_matches('-'), search),
        }
    }

    /// Tests and scripts run the program by its flags and variables. Their other names are their own.
    fn is_followed_in(&self, path: &str, spelling: &str) -> bool {
        let is_typed = spelling == self.option.name && matches!(self.option.sort, Sort::Flag | Sort::Variable);
        let is_in_test = Role::of(path) == Role::Test && (is_typed || spelling.starts_with("--"));
        let runs_it = is_typed && is_distinctive(spelling.trim_start_matches('-'));
        shows_options(path) || is_in_test || runs_it
    }

    fn left_in(&self, path: &str, spelling: &str, successor: Option<&str>, search: &Search) -> Option<Fact> {
        let text = search.text(path);
        // The word `color` in a page need not be the flag `--color`, while in `complete -l color` it is.
        let is_bare_word = self.option.sort == Sort::Flag && !is_distinctive(spelling);
        let is_stale = |&(number, line): &(usize, &str)| {
            let is_on_purpose =
                search.wrote(path, number) || speaks_of_the_past(line) || successor.is_some_and(|new| holds(line, new));
            let is_anothers = naming(line, spelling)
                .is_some_and(|token| token != spelling && forms(token).iter().any(|form| is_in_code(form, search)));
            let is_word =
                is_bare_word && !["-l ", "Fl -", "Fl "].iter().any(|mark| line.contains(&format!("{mark}{spelling}")));
            !is_on_purpose && !is_anothers && !is_word
        };
        let (numbers, lines): (Vec<_>, Vec<_>) = lines_naming(&text, spelling).filter(is_stale).unzip();
        let token = naming(lines.first()?, spelling)?;
        let source = self.edit.path;
        let may_quote = |name: &str| is_plain(name) || search.may_quote(name, source);
        let what = if may_quote(token) { format!("says {token}") } else { "has a value".to_owned() };
        let says = match successor.filter(|successor| may_quote(token) && may_quote(successor)) {
            Some(successor) => {
                format!("still {what}, which {source} renamed to {}", token.replace(spelling, successor))
            }
            None => format!("still {what}, which is gone from {source}"),
        };
        Some(Fact::new(Kind::GoneOption, self.edit, spelling, path, &numbers, says))
    }
}
