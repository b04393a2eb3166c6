//! A symbol, a field, a flag or another name that the change renamed or removed, and that a file still uses.

use std::collections::{HashMap, HashSet};

use super::keys::translations;
use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::{Edit, replaced_tokens};
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::keys::defined_key;
use crate::infer::syntax::members::{owner_of, type_with_field};
use crate::infer::syntax::symbols::{Language, is_import};
use crate::infer::syntax::tokens::{
    MIN_TOKEN_BYTES, holds, is_comment, is_distinctive, is_quoted, is_version, speaks_of_the_past, stands_for, tokens,
};
use crate::role::{Role, is_leaf, stem_and_extension, typed_path};

/// A name in more files than this is part of the repository's vocabulary.
const MAX_HOLDERS: usize = 120;
const MAX_HOLDERS_OF_A_WORD: usize = 24;
/// Where history has to vouch for a file, the share of the changed file's commits that changed it too.
const MIN_TIE: f64 = 0.15;

/// How the changed file stood to the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Origin {
    /// It defined a symbol of that name.
    Symbol,
    /// It declared a configuration key or a flag.
    Setting,
    /// It declared a field of a type, or an attribute, and renamed it.
    Field,
    /// It had the name on a line where another now stands.
    Use,
}

#[derive(Clone, Copy)]
struct Gone<'a> {
    edit: &'a Edit<'a>,
    name: &'a str,
    origin: Origin,
    /// The line that it was on.
    line: &'a str,
    /// The type that it was a method or a field of.
    owner: Option<&'a str>,
    successor: Option<&'a str>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut all: Vec<_> = search.edits.iter().flat_map(gone_names).collect();
    all.sort_by_key(|gone| gone.origin);
    let mut seen = HashSet::new();
    let mut facts = Vec::new();
    for gone in all {
        if seen.contains(gone.name) {
            continue;
        }
        let uses = gone.uses(search);
        // Asked last, since it reads the options of every file that has the name.
        if uses.is_empty() || !gone.is_mention(search) {
            seen.insert(gone.name);
            facts.extend(uses);
        }
    }
    facts
}

fn gone_names<'a>(edit: &'a Edit<'a>) -> Vec<Gone<'a>> {
    let successors: HashMap<_, _> = edit.rewritten_lines().flat_map(|(old, new)| replaced_tokens(old, new)).collect();
    let written: HashSet<_> = edit.added_lines().flat_map(tokens).map(|(_, name)| name).collect();
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for &number in edit.removed.iter().filter(|_| edit.role != Role::Changelog) {
        let line = edit.old[number];
        let symbol = edit.language.symbol(line).filter(|_| edit.role.is_code());
        let key = defined_key(line).filter(|_| edit.is_code(line));
        for (_, name) in tokens(line).filter(|(_, name)| name.len() >= MIN_TOKEN_BYTES && !is_version(name)) {
            let successor = successors.get(name).copied();
            let is_flag = edit.role == Role::Source
                && is_quoted(name, line)
                && name.strip_prefix("--").is_some_and(is_distinctive);
            let of_field = successor
                .filter(|_| edit.role.is_code())
                .and_then(|_| type_with_field(edit.language, &edit.old, number, name));
            let is_key = edit.role == Role::Other && key == Some(name) && (is_distinctive(name) || successor.is_some());
            let origin = if symbol == Some(name) {
                Origin::Symbol
            } else if of_field.is_some() {
                Origin::Field
            } else if written.contains(name) {
                continue;
            } else if is_flag || is_key {
                Origin::Setting
            } else if successor.is_some() && (is_distinctive(name) || key == Some(name) || is_member(name, line)) {
                Origin::Use
            } else {
                continue;
            };
            let is_first = seen.insert((name, origin));
            if is_first {
                let owner =
                    if origin == Origin::Symbol { owner_of(edit.language, &edit.old, number) } else { of_field };
                found.push(Gone { edit, name, origin, line, owner, successor });
            }
        }
    }
    found.sort_by_key(|gone| gone.origin);
    let of_each_origin = found.chunk_by(|a, b| a.origin == b.origin).flat_map(|alike| alike.iter().take(MAX_CLUES));
    of_each_origin.filter(|gone| gone.has_left_its_file()).copied().collect()
}

/// Whether the line holds nothing but the name, as an enum's member stands.
fn is_member(name: &str, line: &str) -> bool {
    line.trim().trim_end_matches([',', ';']) == name && name.starts_with(|c: char| c.is_ascii_uppercase())
}

/// Whether the line gives the file a variable of its own by this name.
fn declares_variable(name: &str, line: &str) -> bool {
    let is_declared = |(at, _): (usize, &str)| {
        let keyword = line[..at].split_whitespace().next_back();
        matches!(keyword, Some("var" | "let" | "const")) || line[at + name.len()..].starts_with(" :=")
    };
    !is_import(line) && tokens(line).filter(|(_, token)| *token == name).any(is_declared)
}

/// Whether the name stands as a part of something else, and so is no local variable.
fn is_used_as_member(name: &str, line: &str) -> bool {
    let has_owner = |at: usize| line[..at].ends_with(['.', '"', '\'', '`', '>', ':', '{', '$', '-']);
    line.match_indices(name).any(|(at, _)| has_owner(at)) || defined_key(line) == Some(name)
}

impl Gone<'_> {
    /// Whether only its own file can use the symbol.
    fn is_private(&self) -> bool {
        let line = self.line.trim_start();
        line.starts_with("private ") || (self.edit.path.ends_with(".c") && line.starts_with("static "))
    }

    fn has_left_its_file(&self) -> bool {
        let mut lines = lines_with(self.edit.after, self.name).map(|(_, line)| line);
        match self.origin {
            Origin::Symbol | Origin::Field => {
                !self.owners_in(self.edit.path, self.edit.after, true).contains(&self.owner)
            }
            Origin::Setting | Origin::Use => {
                !lines.any(|line| holds(line, self.name) && (self.edit.role.is_prose() || !is_comment(line)))
            }
        }
    }

    fn uses(&self, search: &Search) -> Vec<Fact> {
        let limit = if is_distinctive(self.name) { MAX_HOLDERS } else { MAX_HOLDERS_OF_A_WORD };
        // A key's translations are told as keys, and do not make it common.
        let translations: HashSet<_> = translations(self.edit.path, search).collect();
        let all_holders = search.index.holders(self.name, limit + translations.len());
        let is_common = all_holders.is_none();
        // A method or a field with a common name is still found where its type is named too.
        let with_owner = || search.index.holders_of_all(&[self.name, self.owner?], MAX_HOLDERS);
        let mut holders = all_holders.or_else(with_owner).unwrap_or_default();
        holders.retain(|path| !translations.contains(path));
        let texts: Vec<_> = holders.iter().map(|path| (*path, search.text(path))).collect();
        let namesakes: Vec<_> =
            texts.iter().flat_map(|(path, text)| self.owners_in(path, text, search.edit(path).is_some())).collect();
        // Patterns miss some definitions, but a name that the change itself has written is surely still in use.
        let lives_on = is_common || !namesakes.is_empty() || search.wrote_name(self.name);
        let has_moved = namesakes.contains(&self.owner);
        let mut facts = Vec::new();
        for (path, text) in &texts {
            let is_stale = |&(number, line): &(usize, &str)| self.is_stale(path, number, line, search);
            let mut stale: Vec<_> = lines_with(text, self.name).filter(is_stale).collect();
            let lines: Vec<_> = stale.iter().map(|(_, line)| *line).collect();
            let mut is_certain = !lives_on && self.is_meant_in(path, &lines, search);
            // `Kiln.fire` means this one, whatever else has that name. A removed one may be inherited.
            let is_qualified = |line: &&str| self.is_qualified_on(line);
            if !is_certain && !has_moved && self.successor.is_some() && lines.iter().any(is_qualified) {
                stale.retain(|(_, line)| is_qualified(line));
                is_certain = true;
            }
            let numbers: Vec<_> = stale.iter().map(|(number, _)| *number).collect();
            if !numbers.is_empty() && (is_certain || !is_common) {
                let says = self.says(path, search);
                facts.push(Fact { is_certain, ..Fact::new(Kind::Name, self.edit, self.name, path, &numbers, says) });
            }
        }
        facts
    }

    /// Whether the file only mentioned an option. What becomes of that is for the file that declares it to say.
    fn is_mention(&self, search: &Search) -> bool {
        let bare = self.name.trim_start_matches('-');
        let lost_it = |edit: &Edit| edit.lost_options().any(|option| option.name.trim_start_matches('-') == bare);
        let is_use = self.origin == Origin::Use || (self.origin == Origin::Setting && self.edit.role.is_code());
        is_use && (search.offers(bare) || (!lost_it(self.edit) && search.edits.iter().any(lost_it)))
    }

    fn is_qualified_on(&self, line: &str) -> bool {
        let Some(owner) = self.owner.filter(|owner| holds(line, owner)) else { return false };
        [".", "::", "#"].iter().any(|joint| line.contains(&format!("{owner}{joint}{}", self.name)))
    }

    /// The strict rule: whether these lines of a file mean the very thing that is gone.
    fn is_meant_in(&self, path: &str, lines: &[&str], search: &Search) -> bool {
        let is_renamed = self.successor.is_some();
        if !is_renamed && lines.iter().all(|line| is_comment(line)) {
            return false;
        }
        if self.origin != Origin::Setting && lines.iter().any(|line| declares_variable(self.name, line)) {
            return false;
        }
        let is_used = lines.iter().any(|line| is_used_as_member(self.name, line));
        let has_new_name = self.successor.is_some_and(|successor| search.is_new(successor));
        match self.origin {
            Origin::Symbol => self.reaches(path, search),
            // A key that is only dropped, or that another file of settings has too, is mostly some tool's and lives on.
            Origin::Setting if self.edit.role == Role::Other => {
                let is_read =
                    lines.iter().any(|line| is_quoted(self.name, line) || line.contains(&format!(".{}", self.name)));
                let is_telling = is_distinctive(self.name) || !files::split(self.edit.path).1.starts_with('.');
                match Role::of(&search.typed_path(path)) {
                    Role::Other => is_renamed && is_distinctive(self.name),
                    Role::Source | Role::Test => is_telling && (is_read || (is_renamed && is_distinctive(self.name))),
                    _ => is_telling && is_renamed,
                }
            }
            Origin::Setting => true,
            Origin::Field => {
                let is_passed = lines.iter().any(|line| line.contains(&format!("{}=", self.name)));
                // A plain word is often the field of several types, and their compilers tell the rest.
                let is_attribute = matches!(self.edit.language, Language::Python | Language::Script);
                let names_owner = self.owner.is_some_and(|owner| holds(&search.text(path), owner));
                let is_in_reach =
                    if is_distinctive(self.name) { has_new_name || names_owner } else { names_owner && is_attribute };
                (is_used || is_passed) && is_in_reach && (!is_leaf(self.edit.path) || path == self.edit.path)
            }
            // A renamed local variable has namesakes in other files, and a replaced call renames nothing.
            Origin::Use => {
                let is_declared = is_member(self.name, self.line)
                    || defined_key(self.line) == Some(self.name)
                    || is_quoted(self.name, self.line);
                has_new_name
                    && (is_distinctive(self.name) || is_member(self.name, self.line))
                    && is_declared
                    && is_used
                    && !is_import(self.line)
                    && matches!(self.edit.role, Role::Source | Role::Other)
            }
        }
    }

    /// Whether a file can have been using the symbol.
    fn reaches(&self, path: &str, search: &Search) -> bool {
        let is_renamed = self.successor.is_some();
        if path == self.edit.path {
            return is_renamed || is_distinctive(self.name);
        }
        let is_beside = files::split(path).0 == files::split(self.edit.path).0;
        if self.is_private() || (is_leaf(self.edit.path) && !is_beside) {
            return false;
        }
        let is_linked = self.is_linked_to(path, &search.text(path));
        // A removed method is often one of several of that name, which libraries define too.
        if self.line.starts_with([' ', '\t']) && !is_renamed {
            let is_tied = search.history.may_be_tied(self.edit.known_path(), path, MIN_TIE);
            return is_distinctive(self.name) && (is_linked || is_tied);
        }
        is_distinctive(self.name) || is_linked
    }

    fn says(&self, path: &str, search: &Search) -> String {
        let Self { name, edit, .. } = *self;
        let source = edit.path;
        let is_name = search.may_quote(name, source) || search.may_quote(name, path);
        let what = if is_name { format!("says {name}") } else { "has a value".to_owned() };
        let Some(successor) = self.successor else { return format!("still {what}, which is gone from {source}") };
        if is_name && search.may_quote(successor, source) {
            return format!("still {what}, which {source} renamed to {successor}");
        }
        format!("still {what}, which was replaced at {}", edit.place_of(successor))
    }

    /// For each definition that a file has of this name, the type that it belongs to. Such a name lives on.
    fn owners_in<'t>(&self, path: &str, text: &'t str, is_edited: bool) -> Vec<Option<&'t str>> {
        let path = &typed_path(path, text);
        // A page may define it in an example of its own.
        let language = if Role::of(path).is_prose() { self.edit.language } else { Language::of(path) };
        let lines: Vec<_> = text.lines().collect();
        let definition = |(number, line): (usize, &str)| {
            if language.symbol(line) == Some(self.name) && (is_edited || !language.is_prototype(line)) {
                return Some(owner_of(language, &lines, number));
            }
            let is_member = matches!(self.origin, Origin::Field | Origin::Use) && Role::of(path).is_code();
            is_member.then(|| type_with_field(language, &lines, number, self.name))?.map(Some)
        };
        lines_with(text, self.name).filter(|_| Role::of(path) != Role::Other).filter_map(definition).collect()
    }

    /// Whether a file that has this plain word is likely to mean the changed file's symbol by it.
    fn is_linked_to(&self, path: &str, text: &str) -> bool {
        let (folder, name) = files::split(self.edit.known_path());
        let module = stem_and_extension(name).0;
        let package = folder.rsplit('/').next().unwrap_or_default();
        let is_qualified =
            |owner: &str| [".", "::"].iter().any(|joint| text.contains(&format!("{owner}{joint}{}", self.name)));
        let imports = |name: &str| lines_with(text, name).any(|(_, line)| is_import(line) && holds(line, name));
        let is_its_class = self.name == module && Language::of(path) == self.edit.language;
        let is_top_level = !self.line.starts_with([' ', '\t']);
        let shares_package = self.edit.language == Language::Go && files::split(path).0 == folder;
        let is_method_user = !is_top_level
            && self.successor.is_some()
            && (holds(text, module) || self.owner.is_some_and(|owner| holds(text, owner)));
        is_qualified(module)
            || (!package.is_empty() && is_qualified(package))
            || (is_top_level && (imports(self.name) || imports(module) || is_its_class || shares_package))
            || is_method_user
    }

    fn is_stale(&self, path: &str, number: usize, line: &str, search: &Search) -> bool {
        let role = Role::of(&search.typed_path(path));
        let is_whole = tokens(line).any(|(_, token)| stands_for(token, self.name));
        let is_text = role.is_prose() || is_comment(line);
        // An alias, a migration or a word on the rename has the old name on purpose.
        let is_on_purpose = self.successor.is_some_and(|successor| holds(line, successor))
            || (search.wrote(path, number) && (is_text || self.origin != Origin::Symbol))
            || (is_text && speaks_of_the_past(line));
        // Two files of one kind, such as workflows, need not set the same keys.
        let is_own_key = role == Role::Other && self.edit.role == Role::Other && defined_key(line) == Some(self.name);
        let is_own_key = is_own_key && self.successor.is_none();
        is_whole
            && !is_on_purpose
            && !is_own_key
            && (is_distinctive(self.name) || is_used_as_name(self.name, role, line))
    }
}

/// Whether a plain word stands as code, and not as a word of a sentence.
fn is_used_as_name(word: &str, role: Role, line: &str) -> bool {
    let is_marked = |at: usize| {
        let head = &line[..at];
        let tail = &line[at + word.len()..];
        let is_in_string = head.matches(['"', '\'']).count() % 2 == 1;
        head.ends_with('`')
            || (head.ends_with('.') && !is_in_string)
            || head.ends_with("::")
            || tail.starts_with(['(', '`'])
            || (!role.is_prose() && tail.trim_start().starts_with([':', '=']))
    };
    let is_unquoted_code =
        |at: usize| role.is_code() && !is_comment(line) && line[..at].matches(['"', '\'']).count().is_multiple_of(2);
    let mut places = tokens(line).filter(|(_, token)| *token == word).map(|(at, _)| at);
    is_quoted(word, line) || places.any(|at| is_marked(at) || is_unquoted_code(at))
}
