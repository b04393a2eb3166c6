//! Rare names and lines that a changed file shares with another. Nothing is wrong there for sure, but they are tied.

use std::collections::HashSet;

use foldhash::HashMap;

use crate::infer::edit::Edit;
use crate::infer::index::MIN_LINE_BYTES;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::symbols::Language;
use crate::infer::syntax::tokens::{holds, indentation, is_comment, is_distinctive, is_version, tokens};
use crate::role::{Role, is_doc};

/// What more files share ties none of them.
const MAX_HOLDERS: usize = 8;
const MAX_CLUES_OF_A_KIND: usize = 24;
/// How far above a changed line the definition around it is looked for.
const MAX_DEFINITION_LINES: usize = 200;

/// The most telling comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A name that the change took out of a file.
    Erased,
    /// A line that it removed.
    Line,
    /// A name that it brought into a file.
    Written,
    /// The symbol whose definition it changed.
    Changed,
    /// Any other name on a changed line.
    Touched,
    /// A line beside one that it added.
    Neighbour,
}

pub const KINDS: usize = 6;

/// What one file shares with the change.
pub struct Hints<'a> {
    /// For each kind, the sum over its clues of one by the number of files that share the clue.
    pub strengths: [f64; KINDS],
    best: Clue<'a>,
}

#[derive(Clone, Copy)]
struct Clue<'a> {
    kind: Kind,
    text: &'a str,
    source: &'a str,
}

#[derive(Default)]
pub struct Shared<'a> {
    pub by_file: HashMap<&'a str, Hints<'a>>,
    /// How many of the names that the change wrote are in no unchanged file.
    pub new_names: usize,
}

pub fn find<'a>(edits: &[&'a Edit<'a>], search: &Search<'a>) -> Shared<'a> {
    let mut shared = Shared::default();
    let mut clues: Vec<_> = edits.iter().flat_map(|edit| clues(edit)).collect();
    clues.sort_by_key(|clue| clue.kind);
    let mut seen = HashSet::new();
    for clue in clues {
        let is_first = seen.insert(clue.text);
        let holders = is_first.then(|| search.index.holders(clue.text, MAX_HOLDERS + edits.len())).flatten();
        let Some(mut holders) = holders else { continue };
        holders.retain(|path| search.edit(path).is_none());
        shared.new_names += usize::from(clue.kind == Kind::Written && holders.is_empty());
        for path in &holders {
            let hints = shared.by_file.entry(path).or_insert(Hints { strengths: [0.0; KINDS], best: clue });
            hints.strengths[clue.kind as usize] += 1.0 / holders.len() as f64;
        }
    }
    shared
}

fn clues<'a>(edit: &Edit<'a>) -> Vec<Clue<'a>> {
    let names = |line| tokens(line).map(|(_, name)| name).filter(|name| is_distinctive(name) || is_version(name));
    let telling = |line: &'a str| Some(line.trim()).filter(|line| line.len() >= MIN_LINE_BYTES);
    let definitions = |lines, numbers: &[usize]| -> Vec<_> {
        let starts = numbers.chunk_by(|a, b| a + 1 == *b).take(MAX_CLUES_OF_A_KIND);
        starts.filter_map(|run| definition_around(edit, lines, run[0])).collect()
    };
    let beside = edit.added.iter().flat_map(|&number| [number.wrapping_sub(1), number + 1]);
    let beside = beside.filter(|&number| !edit.is_added(number)).filter_map(|number| telling(edit.new.get(number)?));
    let taken = first_few(edit.removed_lines().flat_map(names));
    let put = first_few(edit.added_lines().flat_map(names));
    let (erased, kept): (Vec<_>, Vec<_>) = taken.into_iter().partition(|name| !edit.after.contains(name));
    let (written, used): (Vec<_>, Vec<_>) = put.into_iter().partition(|name| !edit.before.contains(name));
    let by_kind = [
        (Kind::Erased, erased),
        (Kind::Line, first_few(edit.removed_lines().filter_map(telling))),
        (Kind::Written, written),
        (Kind::Changed, [definitions(&edit.old, &edit.removed), definitions(&edit.new, &edit.added)].concat()),
        (Kind::Touched, [kept, used].concat()),
        (Kind::Neighbour, first_few(beside)),
    ];
    let source = edit.path;
    by_kind
        .into_iter()
        .flat_map(|(kind, texts)| texts.into_iter().map(move |text| Clue { kind, text, source }))
        .collect()
}

fn first_few<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut few = Vec::new();
    for text in texts {
        if few.len() == MAX_CLUES_OF_A_KIND {
            break;
        } else if !few.contains(&text) {
            few.push(text);
        }
    }
    few
}

pub fn definition_around<'a>(edit: &Edit, lines: &[&'a str], number: usize) -> Option<&'a str> {
    let mut depth = usize::MAX;
    for line in lines[..=number].iter().rev().take(MAX_DEFINITION_LINES).filter(|_| edit.role.is_code()) {
        if indentation(line) < depth && line.contains(char::is_alphabetic) {
            depth = indentation(line);
            if let Some(name) = edit.language.symbol(line) {
                return Some(name);
            }
        }
    }
    None
}

impl<'a> Hints<'a> {
    /// The changed file that it shares most with.
    pub fn source(&self) -> &'a str {
        self.best.source
    }

    /// `None` if the two files may only happen to share it, if it is a flag that still works, or if the file does not have it after all.
    pub fn reason(&self, path: &str, search: &Search) -> Option<String> {
        let Clue { kind, text, source } = self.best;
        let theirs = search.text(path);
        let is_own =
            |line: &str| Language::of(path).symbol(line) == Some(text) && !Language::of(path).is_prototype(line);
        if Role::of(path).is_code() && lines_with(&theirs, text).any(|(_, line)| is_own(line)) {
            return None;
        }
        let has_it = |line: &str| (line.trim() == text || holds(line, text)) && !is_remark(path, line);
        let line = lines_with(&theirs, text).find(|(_, line)| has_it(line))?.0 + 1;
        let name = if search.may_quote(text, source) || search.may_quote(text, path) { text } else { "a value" };
        match kind {
            Kind::Erased if text.starts_with("--") && search.offers(text) => None,
            Kind::Erased => Some(format!("line {line} has {name}, which {source} no longer has")),
            Kind::Line => Some(format!("line {line} is a copy of one that was taken out of {source}")),
            Kind::Changed if is_distinctive(text) => {
                Some(format!("line {line} has {name}, whose definition in {source} changed"))
            }
            Kind::Changed | Kind::Written | Kind::Touched | Kind::Neighbour => None,
        }
    }
}

/// Whether a line is a comment, such as a file's header, which is no place to send a reader on a guess.
pub fn is_remark(path: &str, line: &str) -> bool {
    !is_doc(path) && !Role::of(path).is_prose() && is_comment(line)
}
