//! Files that may need a change too, by history, naming conventions and what they share with the change.

mod docs;
mod features;
mod hints;
mod model;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::conventions::Rule;
use super::edit::Edit;
use super::facts::Fact;
use super::history::{self, Tally};
use super::search::Search;
use crate::config::Settings;
use crate::proposal::{Abstention, Companion, Ground, Proposal};
pub use features::Features;
use features::{Known, Source};
use hints::is_remark;

/// History is asked about this many of a change's files.
const MAX_SOURCES: usize = 32;
/// A pair that was seen only once may be chance.
const MIN_SIGHTINGS: u32 = 2;

pub struct Candidate {
    pub path: String,
    pub features: Features,
    /// Which set of weights applies.
    pub knows_change: bool,
}

pub fn propose(search: &Search, facts: &[Fact], settings: &Settings) -> Proposal {
    let Some(known) = known(search, facts) else { return Proposal::silent(Abstention::Cosmetic) };
    let mut scored: Vec<_> = paths(&known, search, settings).map(|path| (known.probability(path), path)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut proposal =
        Proposal { edited: known.sources[0].edit.path.to_owned(), inferred: true, ..Proposal::default() };
    for (probability, path) in scored {
        // The best is kept though it falls short, so that the ledger can say by how much.
        if probability < settings.infer_threshold && !proposal.companions.is_empty() {
            break;
        }
        let source = known.source_of(path);
        let Some(reason) = reason(&known, source, path, search) else { continue };
        if proposal.companions.is_empty() {
            proposal.confidence = probability;
            proposal.edited = source.edit.path.to_owned();
        }
        proposal.companions.push(Companion {
            path: path.to_owned(),
            reason,
            ground: Ground::Guess,
            prior: probability,
        });
    }
    if proposal.companions.is_empty() {
        proposal.abstention = Some(Abstention::NoCompanions);
    } else if proposal.confidence < settings.infer_threshold {
        proposal.abstention = Some(Abstention::LowConfidence);
    }
    proposal
}

pub fn candidates(search: &Search, facts: &[Fact], settings: &Settings) -> Vec<Candidate> {
    let Some(known) = known(search, facts) else { return Vec::new() };
    let knows_change = known.knows_change();
    let candidate = |path: &str| Candidate { path: path.to_owned(), features: known.features(path), knows_change };
    let has_reason = |path: &&str| reason(&known, known.source_of(path), path, search).is_some();
    paths(&known, search, settings).filter(has_reason).map(candidate).collect()
}

/// `None` if only layout or spelling has changed.
fn known<'a>(search: &Search<'a>, facts: &'a [Fact]) -> Option<Known<'a>> {
    let edits: Vec<&Edit> = search.edits.iter().filter(|edit| !edit.is_cosmetic).take(MAX_SOURCES).collect();
    let shared = hints::find(&edits, search);
    (!edits.is_empty()).then(|| Known::new(&edits, shared, facts, search))
}

/// The unchanged files for which there is something to say, and of which no fact has said it.
fn paths<'a>(known: &Known<'a>, search: &Search, settings: &Settings) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut paths: BTreeSet<&str> = known.shared.by_file.keys().copied().collect();
    paths.extend(known.docs.by_file.keys());
    paths.extend(known.facts.iter().map(|fact| fact.path.as_str()));
    for source in &known.sources {
        let often = |tally: &Tally<'a>| -> Vec<_> {
            tally.with.iter().filter(|(_, count)| count.recent >= MIN_SIGHTINGS).map(|(path, _)| *path).collect()
        };
        paths.extend(often(&source.own));
        paths.extend(often(&source.neighbours).into_iter().filter(|path| with_neighbours(source, path).is_some()));
        let has_held = |rule: Rule| search.history.rule(rule).held >= MIN_SIGHTINGS;
        paths.extend(source.conventions.iter().filter(|(_, rule)| has_held(*rule)).map(|(path, _)| *path));
    }
    let is_told = |path: &str| known.facts.iter().any(|fact| fact.is_certain && fact.path == path);
    paths.retain(|path| {
        search.exists(path) && search.edit(path).is_none() && !settings.excludes(path) && !is_told(path)
    });
    paths.into_iter()
}

/// In how many of how many recent commits.
fn share(tally: &Tally, path: &str) -> Option<(u32, u32)> {
    tally.with.get(path).map(|count| (count.recent, tally.all.recent))
}

fn with_neighbours(source: &Source, path: &str) -> Option<(u32, u32)> {
    share(&source.neighbours, path).filter(|&(together, of)| together > MIN_SIGHTINGS && 4 * together >= of)
}

fn reason(known: &Known, source: &Source, path: &str, search: &Search) -> Option<String> {
    let text = search.text(path);
    let of_fact = |fact: &Fact| {
        let line =
            fact.lines.iter().find(|&&line| text.lines().nth(line - 1).is_some_and(|line| !is_remark(path, line)))?;
        Some(format!("line {line} {}", fact.says))
    };
    let of_fact = known.facts.iter().filter(|fact| fact.path == path).find_map(of_fact);
    let shared = of_fact
        .or_else(|| known.docs.by_file.get(path)?.reason.clone())
        .or_else(|| known.shared.by_file.get(path)?.reason(path, search));
    let habit =
        habit(source, path, search).or_else(|| known.sources.iter().find_map(|other| habit(other, path, search)));
    [habit, shared].into_iter().flatten().reduce(|habit, shared| format!("{habit}; {shared}"))
}

/// What history says for a companion, as directly as it can.
fn habit(source: &Source, path: &str, search: &Search) -> Option<String> {
    let edited = source.edit.path;
    let together = share(&source.own, path).filter(|&(together, _)| together >= MIN_SIGHTINGS);
    let together = together.map(|(together, of)| format!("changed in {together} of the last {of} commits to {edited}"));
    let by_rule = || {
        let rule = source.rule_for(path)?;
        let record = Some(search.history.rule(rule)).filter(|record| record.held >= MIN_SIGHTINGS)?;
        Some(format!(
            "{} {edited}; such pairs changed together {} of {} times here",
            rule.phrase(),
            record.held,
            record.tried
        ))
    };
    let by_neighbours = || {
        let (together, of) = with_neighbours(source, path)?;
        Some(format!("changed in {together} of the last {of} commits to {}", history::neighbourhood(edited)))
    };
    together.or_else(by_rule).or_else(by_neighbours)
}
