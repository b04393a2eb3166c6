//! What a change has left behind, as far as that can be checked on disk. Each kind has a module with a `find`.

mod callers;
mod defaults;
#[cfg(test)]
mod docs_tests;
mod gone_options;
mod keys;
mod locks;
mod markers;
mod names;
mod new_options;
mod paths;
mod peers;
mod relatives;
mod rows;
mod siblings;
#[cfg(test)]
mod tests;
mod twins;
mod values;
mod versions;

use std::collections::HashSet;
use std::fmt;

use super::edit::Edit;
use super::search::Search;
use crate::role::is_foreign;
pub use rows::{Row, rows, rows_by_path};

/// One file is searched for at most this many names, lines or functions of one kind.
const MAX_CLUES: usize = 16;

/// In the order in which a note gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Marker,
    Caller,
    Path,
    Relative,
    Key,
    GoneOption,
    Name,
    Version,
    Lock,
    NewOption,
    Peer,
    Sibling,
    Value,
    Default,
    Twin,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Lines of one file that do not agree with the change.
#[derive(Clone, Debug)]
pub struct Fact {
    pub kind: Kind,
    pub path: String,
    /// Counted from 1. There is at least one.
    pub lines: Vec<usize>,
    /// The name, version or line that it is about. It tells facts apart, and is never shown.
    pub subject: String,
    /// What is wrong there, such as `still says 1.4.2, which Cargo.toml changed to 1.5.0`. It quotes only
    /// paths, versions and [names](super::syntax::naming): any other text of a file may be a secret.
    pub says: String,
    /// The changed file that it follows from.
    pub cause: String,
    /// Whether it meets its kind's strict rule. If not, it is never told as a fact, and only supports a guess.
    pub is_certain: bool,
}

/// What stays the same of a fact while lines move.
#[derive(Clone, PartialEq, Eq, Hash)]
struct FactId {
    kind: Kind,
    path: String,
    subject: String,
}

impl Fact {
    /// A certain fact. `lines` count from 0, and must not be empty.
    fn new(kind: Kind, cause: &Edit, subject: &str, path: &str, lines: &[usize], says: String) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            lines: lines.iter().map(|number| number + 1).collect(),
            subject: subject.to_owned(),
            says,
            cause: cause.path.to_owned(),
            is_certain: true,
        }
    }

    /// Whether the two differ only in their lines.
    pub fn is_alike(&self, other: &Self) -> bool {
        (self.kind, &self.path, &self.subject) == (other.kind, &other.path, &other.subject)
    }

    fn id(&self) -> FactId {
        FactId { kind: self.kind, path: self.path.clone(), subject: self.subject.clone() }
    }
}

pub fn all(search: &Search) -> Vec<Fact> {
    let finders = [
        markers::find,
        callers::find,
        paths::find,
        relatives::find,
        names::find,
        gone_options::find,
        keys::find,
        versions::find,
        locks::find,
        new_options::find,
        peers::find,
        siblings::find,
        defaults::find,
        values::find,
        twins::find,
    ];
    let mut facts: Vec<_> = finders.iter().flat_map(|find| find(search)).collect();
    for fact in
        facts.iter_mut().filter(|fact| !matches!(fact.kind, Kind::Marker | Kind::Path | Kind::Relative | Kind::Lock))
    {
        fact.is_certain &= !is_foreign(&fact.path) && !is_foreign(&fact.cause);
    }
    distinct(facts)
}

/// The certain ones come first. A line that several kinds have found is told once.
fn distinct(mut facts: Vec<Fact>) -> Vec<Fact> {
    facts.sort_by_key(|fact| (!fact.is_certain, fact.kind));
    let mut ids = HashSet::new();
    let mut places = HashSet::new();
    let mut lack_options = HashSet::new();
    let mut kept = Vec::new();
    for fact in facts {
        let lines: Vec<_> = fact.lines.iter().map(|&line| (fact.path.clone(), line)).collect();
        let is_repeated = ids.contains(&fact.id()) || lines.iter().all(|line| places.contains(line));
        // Options are peers too, and the doc that lacks them has been named for that.
        let is_named = fact.kind == Kind::Peer && lack_options.contains(&fact.path);
        if !is_repeated && !is_named {
            lack_options.extend((fact.kind == Kind::NewOption).then(|| fact.path.clone()));
            ids.insert(fact.id());
            // A list may lack several members, all at one line.
            if !matches!(fact.kind, Kind::NewOption | Kind::Peer | Kind::Sibling) {
                places.extend(lines);
            }
            kept.push(fact);
        }
    }
    kept
}
