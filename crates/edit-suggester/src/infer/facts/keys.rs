//! A key of a configuration or translation file that is gone, and that code or the file's translations still have.

use std::collections::HashSet;

use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::keys::{Key, has_keys, keys, setting};
use crate::infer::syntax::naming::is_plain;
use crate::infer::syntax::tokens::{dotted_names, speaks_of_the_past};
use crate::role::Role;

const MAX_USERS: usize = 48;
const MAX_TRANSLATIONS: usize = 200;

struct GoneKey<'a> {
    key: &'a Key<'a>,
    successor: Option<&'a str>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let has_lost_lines = |edit: &&Edit| !edit.removed.is_empty() && !edit.is_deleted;
    let configurations = search.edits.iter().filter(|edit| edit.role == Role::Other && has_keys(edit.path));
    configurations.filter(has_lost_lines).flat_map(|edit| left_by(edit, search)).collect()
}

fn left_by(edit: &Edit, search: &Search) -> Vec<Fact> {
    let old_keys = keys(edit.before);
    let new_keys = keys(edit.after);
    let old_paths: HashSet<_> = old_keys.iter().map(|key| key.path.as_str()).collect();
    let new_paths: HashSet<_> = new_keys.iter().map(|key| key.path.as_str()).collect();
    let added: Vec<_> = new_keys.iter().filter(|key| !old_paths.contains(key.path.as_str())).collect();
    let value = |line| setting(line).map(|(_, value)| value.trim_end_matches(','));
    let successor = |old: &Key| {
        let took_its_line = |new: &&&Key| edit.rewritten.contains(&(old.line, new.line));
        let has_its_value = |new: &&&Key| value(edit.old[old.line]) == value(edit.new[new.line]);
        added.iter().find(took_its_line).or_else(|| added.iter().find(has_its_value)).map(|new| new.path.as_str())
    };
    let gone = old_keys.iter().filter(|key| key.has_value && !new_paths.contains(key.path.as_str()));
    let gone: Vec<_> = gone.take(MAX_CLUES).map(|key| GoneKey { key, successor: successor(key) }).collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let mut facts: Vec<_> = gone.iter().flat_map(|gone| users(edit, gone, search)).collect();
    facts.extend(translations(edit.path, search).flat_map(|path| in_translation(edit, &gone, path, search)));
    facts
}

impl GoneKey<'_> {
    fn fate(&self, edit: &Edit) -> String {
        match self.successor {
            Some(successor) if is_plain(successor) => format!("which {} renamed to {successor}", edit.path),
            Some(_) => format!("which {} renamed", edit.path),
            None => format!("which is gone from {}", edit.path),
        }
    }
}

fn users(edit: &Edit, gone: &GoneKey, search: &Search) -> Vec<Fact> {
    let whole = gone.key.path.as_str();
    // Some translation files have their language as the outermost key, and code leaves that out.
    let name = whole.split_once('.').filter(|(first, _)| is_language(first)).map_or(whole, |(_, rest)| rest);
    let holders = search.index.holders(name, MAX_USERS).filter(|_| name.contains('.')).unwrap_or_default();
    let mut facts = Vec::new();
    for path in holders.into_iter().filter(|path| !is_translation_of(edit.path, path)) {
        let text = search.text(path);
        let is_stale = |&(number, line): &(usize, &str)| {
            let is_history = Role::of(path).is_prose() && speaks_of_the_past(line);
            dotted_names(line).any(|(_, found)| found == name) && !search.wrote(path, number) && !is_history
        };
        let lines: Vec<_> = lines_with(&text, name).filter(is_stale).map(|(number, _)| number).collect();
        if !lines.is_empty() {
            let what = if is_plain(name) { format!("says {name}") } else { "has a key".to_owned() };
            let says = format!("still {what}, {}", gone.fate(edit));
            let has_its_own = || keys(&text).iter().any(|key| key.path == name);
            let is_certain = Role::of(path) != Role::Other || (gone.successor.is_some() && !has_its_own());
            facts.push(Fact { is_certain, ..Fact::new(Kind::Key, edit, name, path, &lines, says) });
        }
    }
    facts
}

fn in_translation(edit: &Edit, gone: &[GoneKey], path: &str, search: &Search) -> Vec<Fact> {
    let text = search.text(path);
    if !gone.iter().any(|gone| text.contains(gone.key.name)) {
        return Vec::new();
    }
    let bare = |key: &Key| match key.path.split_once('.') {
        Some((first, rest)) if is_language(first) && path_holds(path, edit.path, first) => rest.to_owned(),
        _ => key.path.clone(),
    };
    let theirs = keys(&text);
    let still_there = |gone: &GoneKey| {
        let name = bare(gone.key);
        let line = theirs.iter().find(|key| key.name == gone.key.name && bare(key) == name)?.line;
        let what = if is_plain(&name) { format!("the key {name}") } else { "a key".to_owned() };
        let says = format!("still has {what}, {}", gone.fate(edit));
        Some(Fact::new(Kind::Key, edit, &name, path, &[line], says))
    };
    gone.iter().filter_map(still_there).collect()
}

fn path_holds(one: &str, other: &str, language: &str) -> bool {
    one.contains(language) || other.contains(language)
}

/// The same file in other languages.
pub fn translations<'a>(path: &'a str, search: &Search<'a>) -> impl Iterator<Item = &'a str> {
    let start = language_span(path).filter(|_| has_keys(path)).map(|(start, _)| &path[..start]);
    let paths = search.paths;
    let near = start.into_iter().flat_map(move |start| paths.starting_with(start));
    let extension = path.rsplit('.').next().unwrap_or_default();
    near.filter(move |other| other.ends_with(extension) && is_translation_of(path, other)).take(MAX_TRANSLATIONS)
}

fn is_translation_of(path: &str, other: &str) -> bool {
    let Some((start, end)) = language_span(path) else { return false };
    let language = other.strip_prefix(&path[..start]).and_then(|rest| rest.strip_suffix(&path[end..]));
    let is_its_language =
        |language: &str| is_language(if start == end { language.trim_start_matches('_') } else { language });
    other != path && language.is_some_and(is_its_language)
}

/// Where a path says its language: `en.json`, `en/app.json`, `app_en.arb`, or nowhere in `messages.properties`.
fn language_span(path: &str) -> Option<(usize, usize)> {
    let (stem, extension) = path.rsplit_once('.')?;
    let name_start = stem.rfind('/').map_or(0, |slash| slash + 1);
    let mut starts = [name_start].into_iter().chain(stem.match_indices(['_', '.', '-']).map(|(at, _)| at + 1));
    let in_name =
        starts.find(|&start| start >= name_start && is_language(&stem[start..])).map(|start| (start, stem.len()));
    let folder = files::split(files::split(path).0).1;
    let in_folder = || is_language(folder).then(|| (name_start - 1 - folder.len(), name_start - 1));
    in_name.or_else(in_folder).or_else(|| (extension == "properties").then_some((stem.len(), stem.len())))
}

/// Such as `de`, `pt-BR` or `zh_Hans`.
fn is_language(text: &str) -> bool {
    const OTHER_WORDS: [&str; 6] = ["ci", "db", "js", "ts", "ui", "qa"];
    let (language, region) = text.split_once(['-', '_']).unwrap_or((text, ""));
    let is_code = language.len() == 2 && language.bytes().all(|byte| byte.is_ascii_lowercase());
    is_code
        && !OTHER_WORDS.contains(&language)
        && region.len() <= 4
        && region.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
