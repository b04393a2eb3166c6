//! Puts facts into lines for a reader. Many alike become one.

use indexmap::IndexMap;

use super::{Fact, Kind};
use crate::files;

/// From this many files on, one line stands for all. Translations need no list, while callers are each worth a line.
const MIN_FOLDED_KEYS: usize = 4;
pub const MIN_FOLDED_OTHERS: usize = 8;
/// From this many on, one line lists them all. Two paths are long enough to be worth saying once.
const MIN_JOINED_PATHS: usize = 2;
const MIN_JOINED_OTHERS: usize = 4;
const MAX_EXAMPLES: usize = 3;
const MAX_LISTED_LINES: usize = 4;

pub struct Row {
    /// The first file, or the folder that holds all of them, with a `/` at its end.
    pub path: String,
    /// It starts with `path`.
    pub text: String,
    pub facts: Vec<Fact>,
}

/// For a note, in which what several files have in common is said once.
pub fn rows(facts: impl IntoIterator<Item = Fact>) -> Vec<Row> {
    grouped(facts, |facts| {
        let least = if facts[0].kind == Kind::Path { MIN_JOINED_PATHS } else { MIN_JOINED_OTHERS };
        if facts.len() >= least { vec![joined(facts)] } else { facts.into_iter().map(single).collect() }
    })
}

/// For a list in which each row stands for one file or folder.
pub fn rows_by_path(facts: impl IntoIterator<Item = Fact>) -> Vec<Row> {
    grouped(facts, |facts| facts.into_iter().map(single).collect())
}

/// `of_few` gives the rows for facts that are alike, but too few to be folded.
fn grouped(facts: impl IntoIterator<Item = Fact>, of_few: fn(Vec<Fact>) -> Vec<Row>) -> Vec<Row> {
    let mut alike: IndexMap<String, Vec<Fact>> = IndexMap::new();
    for fact in facts {
        alike.entry(fact.says.clone()).or_default().push(fact);
    }
    let mut rows = Vec::new();
    for facts in alike.into_values() {
        let is_key = matches!(facts[0].kind, Kind::Key | Kind::Peer);
        if facts.len() >= if is_key { MIN_FOLDED_KEYS } else { MIN_FOLDED_OTHERS } && shares_a_form(&facts) {
            rows.push(folded(facts));
        } else {
            rows.extend(of_few(facts));
        }
    }
    rows
}

/// A few files are folded only if they are of one type, as translations are.
fn shares_a_form(facts: &[Fact]) -> bool {
    let extension = |fact: &Fact| fact.path.rsplit('.').next().map(str::to_owned);
    facts.len() >= MIN_FOLDED_OTHERS || facts.iter().all(|fact| extension(fact) == extension(&facts[0]))
}

fn single(fact: Fact) -> Row {
    let text = format!("{}:{} {}{}", fact.path, fact.lines[0], fact.says, other_lines(&fact));
    Row { path: fact.path.clone(), text, facts: vec![fact] }
}

fn joined(facts: Vec<Fact>) -> Row {
    let places: Vec<_> =
        facts.iter().map(|fact| format!("{}:{}{}", fact.path, fact.lines[0], other_lines(fact))).collect();
    Row { path: facts[0].path.clone(), text: format!("{}: each {}", places.join(", "), facts[0].says), facts }
}

fn other_lines(fact: &Fact) -> String {
    let others: Vec<_> = fact.lines.iter().skip(1).take(MAX_LISTED_LINES).map(usize::to_string).collect();
    match fact.lines.len() - 1 {
        0 => String::new(),
        1 => format!(" (also line {})", others[0]),
        count if count == others.len() => format!(" (also lines {})", others.join(", ")),
        count => format!(" (also lines {} and {} more)", others.join(", "), count - others.len()),
    }
}

fn folded(facts: Vec<Fact>) -> Row {
    let mut folder = files::split(&facts[0].path).0;
    while !folder.is_empty() && !facts.iter().all(|fact| files::is_within(&fact.path, folder)) {
        folder = files::split(folder).0;
    }
    let path = format!("{}/", if folder.is_empty() { "." } else { folder });
    let place = |fact: &Fact| format!("{}:{}", fact.path.strip_prefix(&path).unwrap_or(&fact.path), fact.lines[0]);
    let examples: Vec<_> = facts.iter().take(MAX_EXAMPLES).map(place).collect();
    let text =
        format!("{path} has {} files ({}, …), each of which {}", facts.len(), examples.join(", "), facts[0].says);
    Row { path, text, facts }
}
