//! Packs: what a person has written down about the files that belong together.

mod format;
mod globs;
mod layers;
mod mistakes;
mod pattern;
mod targets;
#[cfg(test)]
mod tests;
mod values;

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use fancy_regex::Captures;

use crate::config::Settings;
use crate::proposal::{Abstention, Proposal};
use crate::score::sigmoid;
use format::{FamilyRow, PackFile, Signal, Target};
pub use globs::Globs;
pub use layers::Packs;
use pattern::Pattern;

const GATE_BIAS: f64 = 0.6;

/// All the layers that apply to a repository, merged.
pub struct Pack {
    pub root: PathBuf,
    pub families: Vec<Family>,
    /// Weakest first.
    pub files: Vec<PathBuf>,
    /// The fields that were ignored. The rest of the pack applies.
    pub mistakes: Vec<dsh_core::Words>,
    missing_bases: Vec<String>,
}

pub struct Family {
    key: String,
    pub id: String,
    priority: f64,
    threshold: f64,
    signals: Vec<Signal>,
    targets: Vec<Target>,
}

struct Match<'a> {
    family: &'a Family,
    evidence: f64,
    captures: Vec<Captures<'a, str>>,
}

impl Pack {
    /// What the pack says about an edit of this path from its root.
    pub fn propose(&self, edited: &str, globs: &Globs, settings: &Settings) -> Result<Proposal> {
        let rooted = format!("/{edited}");
        let Some(Match { family, evidence, captures }) = best_match(&self.families, &rooted)? else {
            return Ok(Proposal::silent(Abstention::NoSignal));
        };
        let confidence = sigmoid(evidence - GATE_BIAS);
        let companions = targets::resolve(&family.targets, &captures, &self.root, edited, globs, settings);
        let abstention = if companions.is_empty() {
            Some(Abstention::NoCompanions)
        } else {
            (confidence < family.threshold.max(settings.threshold)).then_some(Abstention::LowConfidence)
        };
        Ok(Proposal {
            edited: edited.into(),
            family: family.id.clone(),
            confidence,
            inferred: false,
            companions,
            abstention,
        })
    }

    /// What loads but can have no effect, each with its remedy.
    pub fn flaws(&self, settings: &Settings) -> Vec<(String, String)> {
        let missing = |name| {
            (
                format!("`extends` names `{name}`, which is not there"),
                format!("add playform/workspaces/{name}.yml to the harness's home"),
            )
        };
        let mut flaws: Vec<_> = self.missing_bases.iter().map(missing).collect();
        if self.families.is_empty() {
            flaws.push((
                "the pack has no family for edits".into(),
                "add one under `families:`, with a key such as `edit/Schema`".into(),
            ));
        }
        for Family { key, threshold, signals, targets, .. } in &self.families {
            let threshold = threshold.max(settings.threshold);
            if sigmoid(signals.iter().map(|signal| weight(signal).max(0.0)).sum::<f64>() - GATE_BIAS) < threshold {
                let flaw = format!("`{key}` can never reach its threshold of {threshold}");
                flaws.push((flaw, "give it a signal with `weight: 2.5`".into()));
            }
            for target in targets.iter().filter(|target| target.reason.value.is_none()) {
                flaws.push((format!("`{key}` never names {}", target.path.0), "give that target a `reason`".into()));
            }
            for error in targets.iter().filter_map(|target| {
                globs::matcher(&globs::with_literal_routes(&target.path.0.replace('\\', "/"))).err()
            }) {
                flaws.push((format!("`{key}`: {error}"), "only a file of just that name would be found".into()));
            }
        }
        flaws
    }
}

static BUILTIN_FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| merge([&**layers::BUILTIN].into_iter()));

/// The name of the built-in family that a path belongs to.
pub fn family_of(path: &str) -> String {
    let rooted = format!("/{path}");
    best_match(&BUILTIN_FAMILIES, &rooted).ok().flatten().map_or("Other", |found| &found.family.id).to_owned()
}

pub fn builtin_count() -> usize {
    BUILTIN_FAMILIES.len()
}

/// `rooted` is the path with a leading `/`, which only a pattern that starts with one gets to see.
fn best_match<'a>(families: &'a [Family], rooted: &'a str) -> Result<Option<Match<'a>>> {
    let mut best: Option<Match> = None;
    for family in families {
        let mut found = Match { family, evidence: 0.0, captures: Vec::new() };
        for signal in &family.signals {
            let Pattern { source, regex } = &signal.pattern;
            let path = if source.trim_start_matches(['^', '\\']).starts_with('/') { rooted } else { &rooted[1..] };
            let gave_up = || format!("`{}` gave up on {path}; simplify its pattern {source}", family.key);
            if let Some(captures) = regex.captures(path).with_context(gave_up)? {
                found.evidence += weight(signal);
                found.captures.push(captures);
            }
        }
        let standing = |found: &Match| (found.evidence, -found.family.priority);
        if found.evidence > 0.0 && best.as_ref().is_none_or(|best| standing(&found) > standing(best)) {
            best = Some(found);
        }
    }
    Ok(best)
}

fn weight(signal: &Signal) -> f64 {
    signal.weight.value.unwrap_or(1.0)
}

/// Layers come weakest first.
fn merge<'a>(layers: impl Iterator<Item = &'a PackFile>) -> Vec<Family> {
    let mut families: Vec<Family> = Vec::new();
    for (key, row) in layers.flat_map(PackFile::rows) {
        let index = families.iter().position(|family| family.key == *key).unwrap_or_else(|| {
            families.push(Family::new(key));
            families.len() - 1
        });
        families[index].overlay(row);
    }
    families
}

impl Family {
    fn new(key: &str) -> Self {
        let id = key.rsplit('/').next().unwrap_or(key).to_owned();
        Self { key: key.to_owned(), id, priority: 99.0, threshold: 0.75, signals: Vec::new(), targets: Vec::new() }
    }

    fn overlay(&mut self, row: &FamilyRow) {
        if let Some(id) = &row.id.value {
            self.id.clone_from(id);
        }
        self.priority = row.priority.value.unwrap_or(self.priority);
        self.threshold = row.threshold.value.unwrap_or(self.threshold);
        if let Some(signals) = &row.signals {
            self.signals.clone_from(&signals.0);
        }
        for target in row.targets.iter().flat_map(|targets| &targets.0) {
            match self.targets.iter_mut().find(|known| known.path.0 == target.path.0) {
                Some(known) => known.clone_from(target),
                None => self.targets.push(target.clone()),
            }
        }
    }
}
