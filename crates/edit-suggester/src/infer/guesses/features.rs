//! The evidence for a guess, as numbers for the model.

use super::docs::Docs;
use super::hints::{self, Shared};
use super::model;
use crate::files;
use crate::infer::conventions::{Rule, subject};
use crate::infer::edit::Edit;
use crate::infer::facts::{Fact, Kind};
use crate::infer::history::View::{self, Long, Middle, Near};
use crate::infer::history::{Count, History, Precedents, Tally};
use crate::infer::packages::lock_of;
use crate::infer::search::Search;
use crate::infer::syntax::tokens::{is_version, tokens};
use crate::role::{Role, is_doc};

/// The least probability of a file that has nearly always changed with an edited one, in a short history. The model was
/// fitted to long ones, in which this floor would bring more false alarms than right notes.
const HABIT_FLOOR: f64 = 0.5;

/// Each is 0 where its evidence is missing.
pub type Features = Vec<(&'static str, f64)>;

/// What is known of a change, whichever the companion.
pub struct Known<'a> {
    pub sources: Vec<Source<'a>>,
    pub shared: Shared<'a>,
    pub docs: Docs<'a>,
    pub facts: &'a [Fact],
    history: &'a History,
    repository: Tally<'a>,
    precedents: Precedents<'a>,
}

/// What is known of one changed file.
pub struct Source<'a> {
    pub edit: &'a Edit<'a>,
    pub own: Tally<'a>,
    pub neighbours: Tally<'a>,
    pub conventions: Vec<(&'a str, Rule)>,
    /// By how many lines the code has grown.
    growth: usize,
    is_only_comments: bool,
    writes_version: bool,
    defines_symbol: bool,
}

impl<'a> Source<'a> {
    fn new(edit: &'a Edit<'a>, search: &Search<'a>) -> Self {
        let added_code = edit.added_lines().filter(|line| edit.is_code(line)).count();
        let removed_code = edit.removed_lines().filter(|line| edit.is_code(line)).count();
        let has_lines = !edit.added.is_empty() || !edit.removed.is_empty();
        let is_new_symbol = |line| edit.language.symbol(line).is_some_and(|name| !edit.before.contains(name));
        let mut conventions = search.paths.conventions(edit.known_path());
        conventions.retain(|(_, rule)| *rule != Rule::ManifestToLock || lock_of(edit.path, search).is_some());
        Self {
            edit,
            own: search.history.of_file(edit.known_path()),
            neighbours: search.history.of_neighbourhood(edit.path),
            conventions,
            growth: if edit.role.is_code() { added_code.saturating_sub(removed_code) } else { 0 },
            is_only_comments: edit.role.is_code() && has_lines && added_code + removed_code == 0,
            writes_version: edit.added_lines().take(50).flat_map(tokens).any(|(_, token)| is_version(token)),
            defines_symbol: edit.role.is_code() && edit.added_lines().take(50).any(is_new_symbol),
        }
    }

    pub fn rule_for(&self, path: &str) -> Option<Rule> {
        self.conventions.iter().find(|(other, _)| *other == path).map(|&(_, rule)| rule)
    }

    fn has_habit_of(&self, path: &str) -> bool {
        let together = count(&self.own, path);
        let is_firm = together.recent >= 4 && 4 * together.recent >= 3 * self.own.all.recent && together.missed <= 2;
        is_firm && !self.is_only_comments
    }
}

impl<'a> Known<'a> {
    pub fn new(edits: &[&'a Edit<'a>], shared: Shared<'a>, facts: &'a [Fact], search: &Search<'a>) -> Self {
        let history = search.history;
        Self {
            sources: edits.iter().map(|edit| Source::new(edit, search)).collect(),
            shared,
            docs: Docs::of(edits, search),
            facts,
            history,
            repository: history.of_repository(),
            precedents: history.like(&edits.iter().map(|edit| edit.known_path()).collect::<Vec<_>>()),
        }
    }

    pub fn knows_change(&self) -> bool {
        self.sources.iter().any(|source| source.edit.has_text)
    }

    pub fn probability(&self, path: &str) -> f64 {
        let fitted = model::probability(&self.features(path), self.knows_change(), self.sources.len());
        let is_habit = self.history.is_short() && self.sources.iter().any(|source| source.has_habit_of(path));
        if is_habit { fitted.max(HABIT_FLOOR) } else { fitted }
    }

    /// The changed file that points to this one most.
    pub fn source_of(&self, path: &str) -> &Source<'a> {
        let hinted = self.shared.by_file.get(path).map(hints::Hints::source);
        let pull =
            |source: &Source| self.rate(source, path, Middle, 2.0) + 0.05 * f64::from(hinted == Some(source.edit.path));
        self.sources.iter().max_by(|a, b| pull(a).total_cmp(&pull(b))).expect("a change has a file")
    }

    /// How often the file has changed with the source. One with little history of its own is expected to follow its
    /// naming rule or its neighbours, as if it had done so in some imagined commits.
    fn rate(&self, source: &Source, path: &str, view: View, imagined_commits: f64) -> f64 {
        let expected =
            share(count(&source.neighbours, path), &source.neighbours, Long).max(self.rule_rate(source, path));
        (count(&source.own, path).weight(view) + imagined_commits * expected)
            / (source.own.all.weight(view) + imagined_commits)
    }

    fn rule_rate(&self, source: &Source, path: &str) -> f64 {
        source.rule_for(path).map_or(0.0, |rule| self.history.rule(rule).rate())
    }

    pub fn features(&self, path: &str) -> Features {
        let source = self.source_of(path);
        let mut features = self.of_pair(source, path);
        features.extend(self.of_all_files(path));
        if self.knows_change() {
            features.extend(self.of_lines(source));
            features.extend(self.of_shared_text(path));
            features.extend(self.of_docs(path));
        }
        features
    }

    fn of_pair(&self, source: &Source, path: &str) -> Features {
        let together = count(&source.own, path);
        let anywhere = count(&self.repository, path);
        let freshness = |count: Count, half_age: f64| count.age.map_or(0.0, |age| half_age / (half_age + age as f64));
        let from = source.edit.role;
        let to = Role::of(path);
        vec![
            ("togetherNear", logit(self.rate(source, path, Near, 2.0))),
            ("togetherMiddle", logit(self.rate(source, path, Middle, 5.0))),
            ("togetherLong", logit(self.rate(source, path, Long, 1.0))),
            ("sightings", together.weight(Long).ln_1p()),
            ("ownCommits", source.own.all.weight(Long).ln_1p()),
            ("withNeighbours", share(count(&source.neighbours, path), &source.neighbours, Long)),
            ("rule", self.rule_rate(source, path)),
            ("reverse", self.history.reverse_rate(source.edit.known_path(), path).sqrt()),
            ("pairIsFresh", freshness(together, 5.0)),
            ("companionIsFresh", freshness(anywhere, 10.0)),
            ("editedIsFresh", freshness(source.own.all, 1.0)),
            ("companionIsBusy", share(anywhere, &self.repository, Middle)),
            ("commitsAreSingle", share(self.repository.alone, &self.repository, Middle)),
            ("sameFolder", f64::from(files::split(path).0 == files::split(source.edit.path).0)),
            ("sameSubject", f64::from(subject(path) == subject(source.edit.path))),
            ("fromTest", f64::from(from == Role::Test)),
            ("fromProse", f64::from(from == Role::Prose)),
            ("fromChangelog", f64::from(from == Role::Changelog)),
            ("fromManifest", f64::from(from == Role::Manifest)),
            ("fromLock", f64::from(from == Role::Lock)),
            ("fromOther", f64::from(from == Role::Other)),
            ("toSource", f64::from(to == Role::Source)),
            ("toTest", f64::from(to == Role::Test)),
            ("toChangelog", f64::from(to == Role::Changelog)),
            ("toLock", f64::from(to == Role::Lock)),
            ("toManifest", f64::from(to == Role::Manifest)),
        ]
    }

    fn of_all_files(&self, path: &str) -> Features {
        let rates = self.sources.iter().map(|source| self.rate(source, path, Middle, 2.0));
        let with_role = |role: Role| self.sources.iter().filter(|source| source.edit.role == role).count();
        let precedents = &self.precedents;
        let with_it = precedents.with.get(path).copied().unwrap_or_default();
        let with_best = precedents.with.values().copied().fold(0.0, f64::max);
        vec![
            ("files", (self.sources.len() as f64).ln()),
            ("togetherWithAll", logit(rates.sum::<f64>() / self.sources.len() as f64)),
            ("precedents", logit(with_it / (precedents.all + 0.5))),
            ("precedentsOfBest", with_it / (with_best + 0.1)),
            ("precedentsWereComplete", precedents.complete / (precedents.all + 0.5)),
            ("roleIsCovered", f64::from(with_role(Role::of(path)) > 0)),
            ("hasSource", f64::from(with_role(Role::Source) > 0)),
            ("hasTest", f64::from(with_role(Role::Test) > 0)),
            ("hasChangelog", f64::from(with_role(Role::Changelog) > 0)),
        ]
    }

    fn of_lines(&self, source: &Source) -> Features {
        let of_sources = self.sources.iter().filter(|source| source.edit.role == Role::Source);
        vec![
            ("addedLines", size(source.edit.added.len())),
            ("removedLines", size(source.edit.removed.len())),
            ("growth", size(source.growth)),
            ("sourceGrowth", size(of_sources.map(|source| source.growth).sum())),
            ("onlyComments", f64::from(source.is_only_comments)),
            ("newNames", size(self.shared.new_names)),
            ("newSymbol", f64::from(source.defines_symbol)),
            ("newFile", f64::from(source.edit.old_path.is_none())),
            ("writesVersion", f64::from(self.sources.iter().any(|source| source.writes_version))),
        ]
    }

    /// Each is 0 unless the companion is a doc.
    fn of_docs(&self, path: &str) -> Features {
        if !is_doc(path) {
            return Features::new();
        }
        let docs = &self.docs;
        let with_it = |path: &str| self.precedents.with.get(path).copied().unwrap_or_default();
        let with_docs: f64 =
            self.precedents.with.keys().filter(|other| is_doc(other)).map(|other| with_it(other)).sum();
        let entry = docs.by_file.get(path);
        let strength = entry.map_or(0.0, |entry| entry.strength);
        let strongest = docs.by_file.values().map(|entry| entry.strength).fold(0.0, f64::max);
        vec![
            ("toDoc", 1.0),
            ("docAmongDocs", with_it(path) / (with_docs + 0.1)),
            ("docIsCovered", f64::from(self.sources.iter().any(|source| is_doc(source.edit.path)))),
            ("docNewOptions", size(docs.new_options)),
            ("docHelpLines", size(docs.help_lines)),
            ("docHasSubject", strength.sqrt().min(2.0)),
            ("docHasMost", strength / (strongest + 0.2)),
            ("docHasWording", size(entry.map_or(0, |entry| entry.phrases))),
        ]
    }

    fn of_shared_text(&self, path: &str) -> Features {
        let strengths = self.shared.by_file.get(path).map(|hints| hints.strengths).unwrap_or_default();
        let strength = |kind: hints::Kind| strengths[kind as usize].sqrt().min(2.0);
        let strongest = self.shared.by_file.values().map(|hints| hints.strengths.iter().sum()).fold(0.0, f64::max);
        let nearly = |kinds: &[Kind]| {
            let of_kind = || self.facts.iter().filter(|fact| kinds.contains(&fact.kind));
            let here = of_kind().filter(|fact| fact.path == path).count();
            (here as f64 / of_kind().count().max(1) as f64).sqrt()
        };
        vec![
            ("sharesErased", strength(hints::Kind::Erased)),
            ("sharesLine", strength(hints::Kind::Line)),
            ("sharesWritten", strength(hints::Kind::Written)),
            ("sharesChanged", strength(hints::Kind::Changed)),
            ("sharesTouched", strength(hints::Kind::Touched)),
            ("sharesNeighbour", strength(hints::Kind::Neighbour)),
            ("sharesMost", strengths.iter().sum::<f64>() / (strongest + 0.2)),
            ("nearlyName", nearly(&[Kind::Name, Kind::GoneOption, Kind::Key, Kind::Path, Kind::Caller])),
            ("nearlyVersion", nearly(&[Kind::Version, Kind::Value, Kind::Lock])),
            ("nearlyPeer", nearly(&[Kind::Peer, Kind::Sibling])),
            ("nearlyOption", nearly(&[Kind::NewOption])),
            ("nearlyTwin", nearly(&[Kind::Twin])),
            ("hasFacts", f64::from(self.facts.iter().any(|fact| fact.is_certain))),
        ]
    }
}

fn count(tally: &Tally, path: &str) -> Count {
    tally.with.get(path).copied().unwrap_or_default()
}

fn share(part: Count, whole: &Tally, view: View) -> f64 {
    part.weight(view) / (whole.all.weight(view) + 1.0)
}

/// Finite at 0 and 1.
fn logit(share: f64) -> f64 {
    ((share + 0.02) / (1.02 - share)).ln()
}

fn size(count: usize) -> f64 {
    (count.min(100) as f64).ln_1p()
}
