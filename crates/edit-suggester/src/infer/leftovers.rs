//! Finds where what an edit took away still stands.

use std::collections::HashMap;
use std::time::Instant;

use dsh_core::text;

use super::background::is_past;
use super::change::{Change, Clue, Kind};
use super::index::Index;
use super::role::Role;
use super::tokens::{
    defined_key, defined_symbol, is_comment, is_distinctive, is_quoted, is_version, pinned_package, stands_for, tokens,
};

/// A version may well be in every manifest of a monorepo. A name in that many files is part of the vocabulary.
const MAX_VERSION_HOLDERS: usize = 48;
const MAX_NAME_HOLDERS: usize = 24;
const MAX_WEAK_HOLDERS: usize = 8;
const MAX_QUOTED_CHARS: usize = 60;

/// A clue that another file holds.
pub struct Leftover {
    /// Weaker than the clue's own, if the file may mean something else by it.
    pub kind: Kind,
    /// From 0 to 1; lower the more files hold it.
    pub rarity: f64,
    pub reason: String,
}

#[derive(Default)]
pub struct Leftovers {
    /// The strongest of each file comes first.
    pub by_file: HashMap<String, Vec<Leftover>>,
    /// How many of the names that the edit wrote are in no other file.
    pub new_names: usize,
}

pub struct Search<'a> {
    pub edited: &'a str,
    pub change: &'a Change<'a>,
    pub index: &'a Index,
    pub deadline: Option<Instant>,
}

impl Search<'_> {
    pub fn run(&self, read: &mut dyn FnMut(&str) -> Option<String>) -> Leftovers {
        let mut leftovers = Leftovers::default();
        let mut texts: HashMap<&str, String> = HashMap::new();
        for clue in self.change.clues() {
            let Some(holders) = self.index.holders(clue.text, self.edited, max_holders(&clue)) else {
                continue;
            };
            leftovers.new_names += usize::from(clue.kind == Kind::Mention && holders.is_empty());
            for &path in holders.iter().take_while(|_| !is_past(self.deadline)) {
                texts.entry(path).or_insert_with(|| read(path).unwrap_or_default());
            }
            if is_past(self.deadline) {
                break;
            }
            let sightings: Vec<_> = holders.iter().map(|&path| (path, lines_holding(&texts[path], &clue))).collect();
            let kind = self.kind_in_context(&clue, &sightings);
            let rarity = 1.0 / (holders.len() as f64).sqrt();
            for (path, lines) in sightings {
                let judged =
                    lines.iter().filter_map(|&(number, line)| Some((self.judge(&clue, kind, path, line)?, number)));
                if let Some((kind, number)) = judged.min() {
                    let reason = format!("{path}:{number} {}", says(&clue));
                    leftovers.by_file.entry(path.to_owned()).or_default().push(Leftover { kind, rarity, reason });
                }
            }
        }
        leftovers.by_file.values_mut().for_each(|found| found.sort_by_key(|leftover| leftover.kind));
        leftovers
    }

    /// A name that lives on elsewhere was not taken away: this file has only stopped using it.
    fn kind_in_context(&self, clue: &Clue, sightings: &[(&str, Vec<(usize, &str)>)]) -> Kind {
        let defines = |(path, lines): &(&str, Vec<(usize, &str)>)| {
            Role::of(path).is_code() && lines.iter().any(|(_, line)| defined_symbol(line) == Some(clue.text))
        };
        let is_new = |name: &str| self.index.holders(name, self.edited, 0).is_some();
        match clue.kind {
            Kind::Symbol | Kind::Renamed | Kind::Key if sightings.iter().any(defines) => Kind::Name,
            Kind::Renamed if !sightings.is_empty() && !clue.successor.is_some_and(is_new) => {
                if self.change.declares(clue.text, clue.line) { Kind::Key } else { Kind::Name }
            }
            kind => kind,
        }
    }

    /// What it means that this line holds the clue, if anything.
    fn judge(&self, clue: &Clue, kind: Kind, path: &str, line: &str) -> Option<Kind> {
        let role = Role::of(path);
        let is_its_flag = || {
            let is_declared = Role::of(self.edited) == Role::Source && is_quoted(clue.text, clue.line);
            is_declared && tokens(line).any(|(_, token)| token.strip_prefix("--") == Some(clue.text))
        };
        match kind {
            Kind::Line => Some(kind),
            Kind::Name if is_its_flag() => Some(Kind::Key),
            Kind::Mention => (role.is_code() && defined_symbol(line) == Some(clue.text)).then_some(kind),
            // Two files of one kind, such as workflows, need not set the same keys.
            Kind::Key if role == Role::Other && defined_key(line) == Some(clue.text) => Some(Kind::Name),
            Kind::Version => self.judge_version(clue, role, line),
            _ => (is_distinctive(clue.text) || is_used_as_name(clue.text, role, line)).then_some(kind),
        }
    }

    /// Two packages may happen to have the same version, and `0.5` may be any number.
    fn judge_version(&self, clue: &Clue, role: Role, line: &str) -> Option<Kind> {
        let holds = |text: &str, name: &str| tokens(text).any(|(_, token)| token.eq_ignore_ascii_case(name));
        let edited_role = Role::of(self.edited);
        // `VER = "1.4.2"` pins a package only in a list of packages, or where a setting has just been changed.
        let pins = |line: &str, role: Role, may_be_setting: bool| {
            let lists_packages = matches!(role, Role::Manifest | Role::Lock) || (may_be_setting && role == Role::Other);
            !role.is_prose() && (lists_packages || line.contains('@') || line.contains("=="))
        };
        let edited_pin = pinned_package(clue.line).filter(|_| pins(clue.line, edited_role, true));
        let is_of_this = match (edited_pin, pinned_package(line).filter(|_| pins(line, role, false))) {
            (Some(package), _) => holds(line, package),
            (None, Some(package)) => {
                self.change.texts.after.lines().take(20).any(|own| holds(own, package) && !own.contains('.'))
            }
            (None, None) => true,
        };
        let shares_a_word =
            || tokens(clue.line).any(|(_, word)| word.len() >= 3 && !is_version(word) && holds(line, word));
        let is_exact = clue.text.matches('.').count() >= 2;
        let is_telling = match edited_role {
            // They follow the other files.
            Role::Lock | Role::Changelog => false,
            Role::Manifest | Role::Other => is_exact || !role.is_code(),
            Role::Source | Role::Test | Role::Prose => is_exact,
        };
        (is_of_this && (is_exact || shares_a_word())).then_some(if is_telling { Kind::Version } else { Kind::Name })
    }
}

fn max_holders(clue: &Clue) -> usize {
    match clue.kind {
        Kind::Version => MAX_VERSION_HOLDERS,
        Kind::Symbol | Kind::Renamed | Kind::Key if is_distinctive(clue.text) => MAX_NAME_HOLDERS,
        _ => MAX_WEAK_HOLDERS,
    }
}

fn says(clue: &Clue) -> String {
    let quoted = text::clip(clue.text, MAX_QUOTED_CHARS);
    match clue.kind {
        Kind::Line if crate::secrets::may_be_in(clue.text) => "still has a line that was changed".into(),
        Kind::Line => format!("still has the line `{quoted}`"),
        Kind::Signature => format!("uses {quoted}, whose definition changed"),
        Kind::Mention => format!("defines {quoted}"),
        _ => format!("still says {quoted}"),
    }
}

/// The first lines that hold the clue as a whole, with their numbers.
fn lines_holding<'a>(text: &'a str, clue: &Clue) -> Vec<(usize, &'a str)> {
    let holds = |line: &str| match clue.kind {
        Kind::Line => line.trim() == clue.text,
        _ => line.contains(clue.text) && tokens(line).any(|(_, token)| stands_for(token, clue.text)),
    };
    (1..).zip(text.lines()).filter(|(_, line)| holds(line)).take(20).collect()
}

/// Whether a plain word stands as code, and not as a word of a sentence.
fn is_used_as_name(word: &str, role: Role, line: &str) -> bool {
    let is_marked = |(at, _): (usize, &str)| {
        let (head, tail) = (&line[..at], &line[at + word.len()..]);
        head.ends_with(['`', '.'])
            || head.ends_with("::")
            || tail.starts_with(['(', '`'])
            || (!role.is_prose() && tail.trim_start().starts_with([':', '=']))
    };
    let is_unquoted_code =
        |at: usize| role.is_code() && !is_comment(line) && line[..at].matches('"').count().is_multiple_of(2);
    let mut places = tokens(line).filter(|(_, token)| *token == word);
    is_quoted(word, line) || places.any(|place| is_marked(place) || is_unquoted_code(place.0))
}
