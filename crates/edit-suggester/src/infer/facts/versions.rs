//! A version that the change replaced, and that a file still gives.

use std::collections::HashSet;

use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::Search;
use crate::infer::syntax::keys::setting;
use crate::infer::syntax::symbols::is_import;
use crate::infer::syntax::tokens::{comma_version, is_comment, is_version, pinned_package, speaks_of_the_past, tokens};
use crate::role::{Role, is_leaf};

/// A version may well be in every manifest of a monorepo.
const MAX_HOLDERS: usize = 48;
/// For any but the project's own version: the share of the changed file's commits that changed the other too,
const MIN_TIE: f64 = 0.35;
/// or that share between two manifests, whose packages are often released one by one,
const MIN_TIE_OF_MANIFESTS: f64 = 0.6;
/// or else the number of files in which the change has replaced this very line.
const MIN_SAME_BUMPS: usize = 3;

/// A line's version, and the one that took its place.
pub struct Bump<'a> {
    pub edit: &'a Edit<'a>,
    pub line: &'a str,
    pub old: &'a str,
    pub new: &'a str,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut seen = HashSet::new();
    let mut facts = Vec::new();
    // Changelogs follow the other files.
    for bump in search.edits.iter().filter(|edit| edit.role != Role::Changelog).flat_map(bumps) {
        let is_first = seen.insert((bump.edit.path, bump.old, bump.package()));
        if is_first {
            facts.extend(bump.leftovers(search));
        }
    }
    facts
}

pub fn bumps<'a>(edit: &'a Edit<'a>) -> impl Iterator<Item = Bump<'a>> {
    let only_in = |line: &'a str, other: &'a str| {
        let mut versions = tokens(line).map(|(_, token)| token).filter(|token| is_version(token) && !is_address(token));
        versions.find(|version| tokens(other).all(|(_, token)| token != *version))
    };
    let bump =
        move |(line, new_line)| Some(Bump { edit, line, old: only_in(line, new_line)?, new: only_in(new_line, line)? });
    let keeps_package = |(old, new): &(&str, &str)| pinned_package(old) == pinned_package(new);
    edit.rewritten_lines().filter(keeps_package).filter_map(bump).filter(|bump| !bump.is_respelling()).take(MAX_CLUES)
}

/// Such as `127.0.0.1`.
fn is_address(version: &str) -> bool {
    version.matches('.').count() >= 3 && !version.contains('-')
}

fn has_word(text: &str, word: &str) -> bool {
    tokens(text).any(|(_, token)| token.eq_ignore_ascii_case(word))
}

/// `VER = "1.4.2"` pins a package only in a list of packages.
fn pin(line: &str, lists_packages: bool) -> Option<&str> {
    pinned_package(line).filter(|_| lists_packages || line.contains('@') || line.contains("==") || line.contains(">="))
}

impl<'a> Bump<'a> {
    /// The package that it is the version of, unless it is the project's own.
    pub fn package(&self) -> Option<&'a str> {
        let role = self.edit.role;
        pin(self.line, matches!(role, Role::Manifest | Role::Other)).filter(|_| !role.is_prose())
    }

    /// The name that its manifest gives the package.
    fn own_name(&self) -> Option<&'a str> {
        let (_, name) = self.edit.new.iter().filter_map(|line| setting(line)).find(|(key, _)| *key == "name")?;
        tokens(name).last().map(|(_, name)| name)
    }

    /// Such as `1.0.0` to `1.0`.
    fn is_respelling(&self) -> bool {
        let extends = |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('.'));
        extends(self.old, self.new) || extends(self.new, self.old)
    }

    fn is_exact(&self) -> bool {
        self.old.matches('.').count() >= 2
    }

    fn leftovers(&self, search: &Search) -> Vec<Fact> {
        let mut facts = Vec::new();
        // Windows resources and manifests give a version four parts.
        let padded = format!("{}.0", self.old);
        for spelling in [self.old].into_iter().chain(self.is_exact().then_some(padded.as_str())) {
            let holders = search.index.holders(spelling, MAX_HOLDERS).unwrap_or_default();
            for path in &holders {
                let text = search.text(path);
                let gives_it = |line: &str| {
                    let is_plain = line.contains(spelling) && tokens(line).any(|(_, token)| token == spelling);
                    is_plain || comma_version(line).is_some_and(|version| version == spelling)
                };
                let is_stale = |&(number, line): &(usize, &str)| {
                    gives_it(line) && !search.wrote(path, number) && self.is_meant_by(line, Role::of(path))
                };
                let lines: Vec<_> = text.lines().enumerate().filter(is_stale).map(|(number, _)| number).collect();
                if lines.is_empty() {
                    continue;
                }
                let says = self.says(search);
                let first = text.lines().nth(lines[0]).unwrap_or_default();
                let is_certain = self.is_followed_by(path, first, search);
                facts.push(Fact { is_certain, ..Fact::new(Kind::Version, self.edit, self.old, path, &lines, says) });
            }
        }
        facts
    }

    fn says(&self, search: &Search) -> String {
        let Self { edit, old, new, .. } = *self;
        if search.may_quote(old, edit.path) && search.may_quote(new, edit.path) {
            format!("still says {old}, which {} changed to {new}", edit.path)
        } else {
            format!("still has a value, which was replaced at {}", edit.place_of(new))
        }
    }

    /// The strict rule: whether this line of a file is meant to give the current version.
    fn is_followed_by(&self, path: &str, line: &str, search: &Search) -> bool {
        let from = self.edit.role;
        let to = Role::of(path);
        // Pages go on giving the last release while the next is under way.
        let starts_development = self.new.contains(char::is_alphabetic) && !self.old.contains(char::is_alphabetic);
        // `version = "0.1.8"` asks for at least that, so a later patch satisfies it.
        let is_patch = self.old.rsplit_once('.').map(|parts| parts.0) == self.new.rsplit_once('.').map(|parts| parts.0);
        let is_satisfied = to == Role::Manifest && line.contains("path =") && self.is_exact() && is_patch;
        let is_in_remark = !from.is_prose()
            && (is_comment(self.line) || self.line.split(" #").next().is_some_and(|code| !code.contains(self.old)));
        if path == self.edit.path || (to == Role::Prose && starts_development) || is_satisfied || is_in_remark {
            return false;
        }
        let sets_version = self.package().is_none() && self.line.to_ascii_lowercase().contains("version");
        let is_version_file = self.edit.path.to_ascii_lowercase().trim_end_matches(".txt").ends_with("version");
        let is_own = is_version_file || (sets_version && matches!(from, Role::Manifest | Role::Source));
        // A package in a folder of its own has no say over the rest of the repository.
        let folder = files::split(self.edit.path).0;
        let is_in_scope = from != Role::Manifest
            || folder.is_empty()
            || files::is_within(path, folder)
            || self.own_name().is_some_and(|name| has_word(line, name));
        // `2.2` may be any number, unless both lines call it the version.
        let is_called_version =
            |line: &str| tokens(line).any(|(_, word)| word.trim_matches('_').eq_ignore_ascii_case("version"));
        let is_unmistakable = self.is_exact() || (is_called_version(self.line) && is_called_version(line));
        if is_own && is_unmistakable && to != Role::Manifest && is_in_scope && !is_leaf(self.edit.path) {
            return true;
        }
        let source = self.edit.known_path();
        let tie = search.history.tie(source, path);
        let is_listed = matches!(from, Role::Manifest | Role::Other) && !to.is_code();
        let same_bumps = search.edits.iter().filter(|edit| edit.removed_lines().any(|old| old.trim() == line.trim()));
        let is_likely = search.history.is_short() || same_bumps.count() >= MIN_SAME_BUMPS;
        let needed = if from == Role::Manifest && to == Role::Manifest { MIN_TIE_OF_MANIFESTS } else { MIN_TIE };
        (tie >= needed && !search.history.is_young(source)) || (is_likely && (self.is_exact() || is_listed))
    }

    /// Two packages may happen to have the same version, `0.5` may be any number, and `Added in 1.4.2` stays true.
    fn is_meant_by(&self, line: &str, role: Role) -> bool {
        let their_package = pin(line, role == Role::Manifest).filter(|_| !role.is_prose());
        let is_in_heading = |name| {
            self.edit.new.iter().take(20).any(|own| has_word(own, name) && !own.contains('.') && !is_import(own))
        };
        let is_our_name = |name| is_in_heading(name) || has_word(self.edit.path, name);
        let is_same_package = match (self.package(), their_package) {
            (Some(package), _) => has_word(line, package),
            (None, Some(package)) => is_our_name(package),
            (None, None) => true,
        };
        let shares_a_word = || {
            tokens(self.line).any(|(_, word)| {
                word.len() >= 3
                    && !is_version(word)
                    && [word, word.trim_matches('_')].iter().any(|word| has_word(line, word))
            })
        };
        is_same_package
            && (self.is_exact() || shares_a_word())
            && !speaks_of_the_past(line)
            && !has_word(line, self.new)
    }
}
