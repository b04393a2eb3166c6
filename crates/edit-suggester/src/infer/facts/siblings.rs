//! A file that the change created, and a list of its siblings that lacks it, as in a build file or a table of contents.

use super::paths::FOLDER_MODULES;
use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::symbols::is_import;
use crate::infer::syntax::tokens::{MIN_TOKEN_BYTES, is_comment, tokens};
use crate::role::{Role, is_doc, stem_and_extension};

const MIN_SIBLINGS: usize = 3;
/// A list has to name every one of this many siblings, those whose names sort nearest to the new one.
const NEAREST: usize = 6;
const LIST_LINES: usize = 60;
const MAX_QUOTED: usize = 3;
const MAX_LISTS: usize = 8;
/// How many paths in and below the folder are looked at.
const MAX_PATHS: usize = 5000;
/// These are where a folder starts, and no list names them.
const ENTRY_FILES: [&str; 3] = ["lib", "main", "README"];

struct NewFile<'a> {
    edit: &'a Edit<'a>,
    folder: &'a str,
    /// Its name up to the first dot, and the rest.
    stem: &'a str,
    ending: &'a str,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let created = search.edits.iter().filter(|edit| edit.old_path.is_none() && !edit.is_deleted);
    created.filter_map(NewFile::of).take(MAX_CLUES).flat_map(|file| file.lists_without_it(search)).collect()
}

/// Whether the index can tell which files name it.
fn is_listable(stem: &str) -> bool {
    let is_one_token = tokens(stem).next() == Some((0, stem)) && stem.len() >= MIN_TOKEN_BYTES;
    is_one_token && !FOLDER_MODULES.contains(&stem) && !ENTRY_FILES.contains(&stem)
}

impl<'a> NewFile<'a> {
    fn of(edit: &'a Edit<'a>) -> Option<Self> {
        let (folder, name) = files::split(edit.path);
        let (stem, ending) = name.split_at(name.find('.')?);
        // A page that shows every picture of a folder is no list of them.
        (edit.has_text && is_listable(stem)).then_some(Self { edit, folder, stem, ending })
    }

    /// The stems of the files of its type that were in its folder before, the nearest first.
    fn siblings<'s>(&self, search: &Search<'s>) -> Vec<&'s str> {
        let was_there = |path: &&str| search.edit(path).is_none_or(Edit::stays_in_place);
        let paths = search.paths.within(self.folder).take(MAX_PATHS).filter(was_there);
        let names = paths.map(files::split).filter(|(folder, _)| *folder == self.folder).map(|(_, name)| name);
        let stems: Vec<_> =
            names.filter_map(|name| name.strip_suffix(self.ending)).filter(|stem| is_listable(stem)).collect();
        let place = stems.partition_point(|stem| *stem < self.stem);
        let mut by_distance: Vec<_> = stems.into_iter().enumerate().collect();
        by_distance.sort_by_key(|&(at, _)| at.abs_diff(place));
        by_distance.into_iter().take(NEAREST).map(|(_, stem)| stem).collect()
    }

    fn lists_without_it(&self, search: &Search) -> Vec<Fact> {
        let siblings = self.siblings(search);
        if siblings.len() < MIN_SIBLINGS {
            return Vec::new();
        }
        let holders = search.index.holders_of_all(&siblings, MAX_LISTS).unwrap_or_default();
        let mut facts = Vec::new();
        for path in holders.into_iter().filter(|path| *path != self.edit.path && !search.index.holds(path, self.stem)) {
            let text = search.text(path);
            let line_of = |stem: &&str| lines_with(&text, stem).find(|(_, line)| self.is_named_on(stem, line));
            let Some(lines) = siblings.iter().map(line_of).collect::<Option<Vec<_>>>() else { continue };
            // A guide cites files here and there, and is no list of them.
            let is_scattered = is_doc(path) && lines.iter().any(|(number, _)| number.abs_diff(lines[0].0) > LIST_LINES);
            let names: Vec<_> = siblings.iter().take(MAX_QUOTED).map(|stem| format!("{stem}{}", self.ending)).collect();
            let says = format!("lists {} but not the new {}", names.join(", "), self.edit.path);
            let fact = Fact::new(Kind::Sibling, self.edit, &self.stem.to_lowercase(), path, &[lines[0].0], says);
            facts.push(Fact { is_certain: self.may_be_listed_in(path) && !is_scattered, ..fact });
        }
        facts
    }

    /// Whether the line has a sibling as a file or a module, and not as a word.
    fn is_named_on(&self, stem: &str, line: &str) -> bool {
        let is_file = |at: usize| line[at + stem.len()..].starts_with(self.ending) || line[..at].ends_with(['/', '\\']);
        let mut places = tokens(line).filter(|(_, token)| *token == stem).map(|(at, _)| at);
        let is_module = is_import(line) || line.trim() == stem;
        !is_comment(line) && places.any(|at| is_module || is_file(at))
    }

    /// The strict rule. Code other than the folder's own module only happens to use all the siblings.
    fn may_be_listed_in(&self, path: &str) -> bool {
        let (folder, name) = files::split(path);
        let stem = stem_and_extension(name).0;
        let is_inside = folder == self.folder && (FOLDER_MODULES.contains(&stem) || ENTRY_FILES.contains(&stem));
        let is_beside = files::join(folder, stem) == self.folder;
        !Role::of(path).is_code() || is_inside || is_beside
    }
}
