//! Finds and reads the files of a repository as they are after a change.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Evidence;
use super::conventions::Paths;
use super::edit::Edit;
use super::history::History;
use super::index::Index;
use super::syntax::naming;
use super::syntax::options::{self, Declared};
use super::syntax::tokens::{MAX_LINE_BYTES, holds};
use crate::role::{has_extension, typed_path};

/// A name in more files than this is not looked up among their options.
const MAX_DECLARERS: usize = 120;

/// A change, and the repository around it. It does no IO of its own, so `replay` can put it back in time.
pub struct Search<'a> {
    pub edits: &'a [Edit<'a>],
    pub index: &'a Index,
    pub history: &'a History,
    pub paths: &'a Paths,
    read: &'a dyn Fn(&str) -> Option<String>,
    edits_by_path: HashMap<&'a str, &'a Edit<'a>>,
    texts: RefCell<HashMap<String, Rc<str>>>,
    names: RefCell<HashMap<String, HashSet<String>>>,
    options: RefCell<HashMap<String, Rc<[Declared]>>>,
}

impl<'a> Search<'a> {
    pub fn new(edits: &'a [Edit<'a>], evidence: &Evidence<'a>) -> Self {
        let Evidence { history, index, paths, read } = *evidence;
        let edits_by_path = edits.iter().flat_map(|edit| [(edit.known_path(), edit), (edit.path, edit)]).collect();
        Self {
            edits,
            index,
            history,
            paths,
            read,
            edits_by_path,
            texts: RefCell::default(),
            names: RefCell::default(),
            options: RefCell::default(),
        }
    }

    /// What the change did to this file, if anything.
    pub fn edit(&self, path: &str) -> Option<&'a Edit<'a>> {
        self.edits_by_path.get(path).copied()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Empty for a file that cannot be read as text. Each file is read once.
    pub fn text(&self, path: &str) -> Rc<str> {
        let read = || match self.edit(path).filter(|edit| edit.has_text && edit.path == path) {
            Some(edit) => edit.after.into(),
            None => (self.read)(path).unwrap_or_default().into(),
        };
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// See [`typed_path`]. Only a file without an extension is read for it.
    pub fn typed_path<'p>(&self, path: &'p str) -> Cow<'p, str> {
        if has_extension(path) { path.into() } else { typed_path(path, &self.text(path)) }
    }

    pub fn may_declare(&self, path: &str) -> bool {
        options::may_declare(&self.typed_path(path))
    }

    /// Whether a note may quote this token: it is a name or a version in that file, now or before the change.
    pub fn may_quote(&self, token: &str, path: &str) -> bool {
        let read = || {
            let now = self.text(path);
            let before = self.edit(path).map_or("", |edit| edit.before);
            [&*now, before].into_iter().flat_map(|text| naming::quotable(path, text)).map(str::to_owned).collect()
        };
        let mut by_path = self.names.borrow_mut();
        let names = by_path.entry(path.to_owned()).or_insert_with(read);
        names.contains(token) || names.contains(&format!("--{token}"))
    }

    /// What a file declares for its users now.
    pub fn options(&self, path: &str) -> Rc<[Declared]> {
        let read = || {
            if self.may_declare(path) { options::declared(path, &self.text(path)).into() } else { Rc::default() }
        };
        self.options.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// Whether some file offers an option of this name now, with or without a flag's dashes.
    pub fn offers(&self, name: &str) -> bool {
        let bare = name.trim_start_matches('-');
        let declares = |path| self.options(path).iter().any(|option| option.name.trim_start_matches('-') == bare);
        self.index.holders(bare, MAX_DECLARERS).into_iter().flatten().any(declares)
    }

    /// Whether the change wrote this line, counted from 0.
    pub fn wrote(&self, path: &str, number: usize) -> bool {
        self.edit(path).is_some_and(|edit| edit.is_added(number))
    }

    /// Whether the change wrote this name into a line of code, other than to call it.
    pub fn wrote_name(&self, name: &str) -> bool {
        let call = format!("{name}(");
        let keeps_it = |edit: &Edit, line: &str| holds(line, name) && edit.is_code(line) && !line.contains(&call);
        self.edits.iter().any(|edit| edit.added_lines().any(|line| keeps_it(edit, line)))
    }

    /// Whether no file had this name before the change.
    pub fn is_new(&self, name: &str) -> bool {
        let is_written_there = |path: &&str| self.edit(path).is_some_and(|edit| !holds(edit.before, name));
        self.index.holders(name, self.edits.len()).is_some_and(|holders| holders.iter().all(is_written_there))
    }
}

/// The lines that have this text in them, each with its number from 0.
pub fn lines_with<'t>(text: &'t str, part: &str) -> impl Iterator<Item = (usize, &'t str)> {
    text.lines().enumerate().filter(move |(_, line)| line.len() <= MAX_LINE_BYTES && line.contains(part))
}
