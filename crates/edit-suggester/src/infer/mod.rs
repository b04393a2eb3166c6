//! Companions from evidence: leftover names, history, naming conventions and markers.
//!
//! [`Evidence`] does no IO of its own, so that `replay` can put it back in time. [`Repository`] keeps it current.

mod background;
mod change;
mod conventions;
mod history;
mod index;
mod leftovers;
mod markers;
mod model;
mod repository;
mod role;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeSet;
use std::time::Instant;

use crate::advisor::Texts;
use crate::config::Settings;
use crate::proposal::{Abstention, Companion, Proposal};
use crate::score::NO_EVIDENCE;
use change::Change;
use conventions::Rule;
use history::Tally;
pub use history::{History, MAX_COMMITS};
pub use index::{Entry, Index};
use leftovers::{Leftovers, Search};
use model::{Edited, Features, Pair, Shape};
pub use repository::Repository;
use role::Role;
pub use tokens::compile_patterns;

/// Once is chance.
const MIN_SIGHTINGS: u32 = 2;
/// A note with fewer rows is filled up with companions that reach this share of the threshold.
const SHORT_LIST: usize = 3;
const RUNNER_UP_SHARE: f64 = 0.5;

/// What is known of a repository.
pub struct Evidence<'a> {
    pub history: &'a History,
    pub index: Option<&'a Index>,
    /// Reads another file's text.
    pub read: &'a mut dyn FnMut(&str) -> Option<String>,
    pub exists: &'a dyn Fn(&str) -> bool,
    pub deadline: Option<Instant>,
}

pub struct Candidate {
    /// Its `prior` is its probability.
    pub companion: Companion,
    pub features: Features,
}

impl Evidence<'_> {
    /// The proposal has no family yet.
    pub fn propose(&mut self, edited: &str, texts: Option<&Texts>, settings: &Settings) -> Proposal {
        let candidates = self.candidates(edited, texts, settings);
        let is_cosmetic = candidates.is_none();
        let mut companions = self.tied_by_markers(edited, texts, settings);
        let untied = |candidate: &Companion| companions.iter().all(|tied| tied.path != candidate.path);
        let mut inferred: Vec<_> =
            candidates.into_iter().flatten().map(|candidate| candidate.companion).filter(untied).collect();
        inferred.sort_by(|a, b| b.prior.total_cmp(&a.prior));
        companions.extend(inferred);

        let confidence = companions.first().map_or(0.0, |best| best.prior);
        let reaching = |share| companions.partition_point(|row| row.prior >= share * settings.infer_threshold);
        let (passing, with_runners_up) = (reaching(1.0), reaching(RUNNER_UP_SHARE).min(SHORT_LIST));
        let abstention = match (passing, companions.len()) {
            (0, 0) if is_cosmetic => Some(Abstention::Cosmetic),
            (0, 0) => Some(Abstention::NoCompanions),
            (0, _) => Some(Abstention::LowConfidence),
            _ => None,
        };
        companions.truncate(if passing > 0 { passing.max(with_runners_up) } else { SHORT_LIST });
        companions[passing..].iter_mut().for_each(|companion| companion.is_runner_up = passing > 0);
        Proposal {
            edited: edited.to_owned(),
            family: String::new(),
            confidence,
            inferred: true,
            companions,
            abstention,
        }
    }

    fn tied_by_markers(&mut self, edited: &str, texts: Option<&Texts>, settings: &Settings) -> Vec<Companion> {
        let mut tied = match texts {
            Some(Texts { before, after }) => markers::tied_files(edited, Some(before), after),
            None => markers::tied_files(edited, None, &(self.read)(edited).unwrap_or_default()),
        };
        let mut seen = BTreeSet::from([edited.to_owned()]);
        tied.retain(|(path, _)| !settings.excludes(path) && (self.exists)(path) && seen.insert(path.clone()));
        tied.into_iter().map(|(path, reason)| Companion { literal: 1.0, ..Companion::new(path, reason, 1.0) }).collect()
    }

    /// Every file with evidence of its own. `None` for an edit that is only cosmetic.
    pub fn candidates(&mut self, edited: &str, texts: Option<&Texts>, settings: &Settings) -> Option<Vec<Candidate>> {
        let change = texts.map(|texts| Change::new(edited, texts));
        if change.as_ref().is_some_and(Change::is_cosmetic) {
            return None;
        }
        let leftovers = match (&change, self.index) {
            (Some(change), Some(index)) if settings.uses("literal") => {
                Search { edited, change, index, deadline: self.deadline }.run(self.read)
            }
            _ => Leftovers::default(),
        };
        let no_history = History::default();
        let history = if settings.uses("graph") { self.history } else { &no_history };
        let conventions = self.index.map_or(&history.tree, |index| &index.tree).conventions(edited);
        let known = Edited {
            role: Role::of(edited),
            own: history.of_file(edited),
            neighbours: history.of_neighbourhood(edited),
            repository: history.of_repository(),
            shape: change.as_ref().map(|change| Shape::of(change, Role::of(edited), leftovers.new_names)),
        };

        let from_history = known.own.with.keys().chain(known.neighbours.with.keys()).copied();
        let named = conventions.iter().map(|(path, _)| *path).chain(leftovers.by_file.keys().map(String::as_str));
        let paths: BTreeSet<_> =
            from_history.chain(named).filter(|path| *path != edited && !settings.excludes(path)).collect();
        let candidate = |path: &str| {
            let rule = conventions.iter().find(|(other, _)| *other == path).map(|&(_, rule)| rule);
            let leftovers = leftovers.by_file.get(path).map_or(&[][..], Vec::as_slice);
            let leftover = leftovers.first();
            let reasons =
                [leftover.map(|leftover| leftover.reason.clone()), habit(edited, path, &known, rule, history)];
            let reason = reasons.into_iter().flatten().collect::<Vec<_>>().join("; ");
            if reason.is_empty() || !(self.exists)(path) {
                return None;
            }
            let rule_rate = rule.map_or(0.0, |rule| history.rule(rule).rate());
            let pair = Pair { path, rule_rate, reverse_rate: history.reverse_rate(edited, path), leftovers };
            let features = known.features(&pair);
            let companion = Companion {
                graph: share(&known.own, path)
                    .map_or(NO_EVIDENCE, |(together, of)| f64::from(together) / f64::from(of)),
                literal: if pair.has_telling_leftover() { 1.0 } else { NO_EVIDENCE },
                ..Companion::new(path.to_owned(), reason, known.probability(&pair, &features))
            };
            Some(Candidate { companion, features })
        };
        Some(paths.into_iter().filter_map(candidate).collect())
    }
}

/// In how many of how many recent commits.
fn share(tally: &Tally, path: &str) -> Option<(u32, u32)> {
    tally.with.get(path).map(|count| (count.recent, tally.all.recent))
}

/// What history says for a companion, as directly as it can.
fn habit(edited: &str, path: &str, known: &Edited, rule: Option<Rule>, history: &History) -> Option<String> {
    let often = |tally| share(tally, path).filter(|&(together, _)| together >= MIN_SIGHTINGS);
    let together =
        often(&known.own).map(|(together, of)| format!("changed together in {together} of its last {of} commits"));
    let by_rule = || {
        let (rule, record) =
            rule.map(|rule| (rule, history.rule(rule))).filter(|(_, record)| record.held >= MIN_SIGHTINGS)?;
        Some(format!("{}; such pairs changed together {} of {} times here", rule.phrase(), record.held, record.tried))
    };
    let by_neighbours = || {
        let (together, of) =
            often(&known.neighbours).filter(|&(together, of)| together > MIN_SIGHTINGS && 4 * together >= of)?;
        Some(format!("changed in {together} of the last {of} commits to {}", history::neighbourhood(edited)))
    };
    together.or_else(by_rule).or_else(by_neighbours)
}
