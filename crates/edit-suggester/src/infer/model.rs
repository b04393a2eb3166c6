//! Combines the evidence for a companion into a probability, by logistic regression.
//!
//! `weights.json` is fitted by `examples/fit.rs` to what `replay --examples` prints.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::change::{Change, Kind};
use super::history::{Count, Tally};
use super::leftovers::Leftover;
use super::role::Role;
use super::tokens::{is_version, tokens};
use crate::score::sigmoid;

/// Each is 0 where its evidence is missing.
pub type Features = Vec<(&'static str, f64)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Weights {
    with_change: HashMap<String, f64>,
    paths_only: HashMap<String, f64>,
}

pub fn probability(features: &Features, knows_change: bool) -> f64 {
    static WEIGHTS: LazyLock<Weights> =
        LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("a test loads them"));
    let weights = if knows_change { &WEIGHTS.with_change } else { &WEIGHTS.paths_only };
    sigmoid(features.iter().map(|(name, value)| weights.get(*name).unwrap_or(&0.0) * value).sum())
}

/// What is known of the edited file, whichever the companion.
pub struct Edited<'a> {
    pub role: Role,
    pub own: Tally<'a>,
    pub neighbours: Tally<'a>,
    pub repository: Tally<'a>,
    pub shape: Option<Shape>,
}

pub struct Shape {
    added: usize,
    removed: usize,
    added_code: usize,
    removed_code: usize,
    new_symbols: usize,
    new_names: usize,
    writes_version: bool,
    is_new_file: bool,
}

/// What is known of one companion.
pub struct Pair<'a> {
    pub path: &'a str,
    pub rule_rate: f64,
    pub has_rule: bool,
    pub reverse_rate: f64,
    pub same_folder: bool,
    pub leftovers: &'a [Leftover],
}

impl Shape {
    pub fn of(change: &Change, new_names: usize) -> Self {
        let Change { added, removed, .. } = change;
        Self {
            added: added.len(),
            removed: removed.len(),
            added_code: change.code(added).count(),
            removed_code: change.code(removed).count(),
            new_symbols: change.symbols(added).count().saturating_sub(change.symbols(removed).count()),
            new_names,
            writes_version: added.iter().take(50).any(|line| tokens(line).any(|(_, token)| is_version(token))),
            is_new_file: change.texts.before.is_empty(),
        }
    }
}

impl Edited<'_> {
    pub fn features(&self, pair: &Pair) -> Features {
        let count = |tally: &Tally| tally.with.get(pair.path).copied().unwrap_or_default();
        let (own, near, all) = (count(&self.own), count(&self.neighbours), count(&self.repository));
        let share = |part: Count, tally: &Tally, view: usize| part.faded[view] / (tally.all.faded[view] + 1.0);
        let prior = share(near, &self.neighbours, 2).max(pair.rule_rate);
        let blend = |view: usize, w: f64| (own.faded[view] + w * prior) / (self.own.all.faded[view] + w);
        let logit = |p: f64| ((p + 0.02) / (1.02 - p)).ln();
        let fresh = |c: Count, half: f64| c.age.map_or(0.0, |age| half / (half + age as f64));
        let role = Role::of(pair.path);
        let flag = f64::from;
        let main = blend(1, 2.0);
        let mut f = vec![
            ("bias", 1.0),
            ("blend", logit(main)),
            ("blendLin", main),
            ("blendLong", logit(blend(2, 2.0))),
            ("near", share(own, &self.own, 0)),
            ("mid", share(own, &self.own, 1)),
            ("long", share(own, &self.own, 2)),
            ("support", own.faded[2].ln_1p()),
            ("seen", self.own.all.faded[2].ln_1p()),
            ("reverse", pair.reverse_rate),
            ("reverseSqrt", pair.reverse_rate.sqrt()),
            ("pairFresh", fresh(own, 50.0)),
            ("pairFresh5", fresh(own, 5.0)),
            ("companionFresh", fresh(all, 10.0)),
            ("seedFresh", fresh(self.own.all, 10.0)),
            ("popular", share(all, &self.repository, 2)),
            ("popularMid", share(all, &self.repository, 1)),
            ("nbLong", share(near, &self.neighbours, 2)),
            ("nbMid", share(near, &self.neighbours, 1)),
            ("rule", pair.rule_rate),
            ("hasRule", flag(pair.has_rule)),
            ("alone", share(self.own.alone, &self.own, 1)),
            ("aloneNb", share(self.neighbours.alone, &self.neighbours, 2)),
            ("aloneRepo", share(self.repository.alone, &self.repository, 2)),
            ("sameFolder", flag(pair.same_folder)),
            ("srcTest", flag(self.role == Role::Source && role == Role::Test)),
            ("testSrc", flag(self.role == Role::Test && role == Role::Source)),
            ("srcSrc", flag(self.role == Role::Source && role == Role::Source)),
            ("fromTest", flag(self.role == Role::Test)),
            ("fromProse", flag(self.role == Role::Prose)),
            ("fromChangelog", flag(self.role == Role::Changelog)),
            ("fromLock", flag(self.role == Role::Lock)),
            ("fromManifest", flag(self.role == Role::Manifest)),
            ("fromOther", flag(self.role == Role::Other)),
            ("toChangelog", flag(role == Role::Changelog)),
            ("toLock", flag(role == Role::Lock)),
            ("toManifest", flag(role == Role::Manifest)),
            ("toProse", flag(role == Role::Prose)),
        ];
        let Some(s) = &self.shape else { return f };
        let size = |n: usize| (n.min(100) as f64).ln_1p();
        let follows = self.role == Role::Source && matches!(role, Role::Test | Role::Changelog);
        let code = self.role.is_code();
        let comments = code && s.added_code + s.removed_code == 0;
        f.extend([
            ("added", size(s.added)),
            ("removed", size(s.removed)),
            ("addedCode", size(s.added_code) * flag(code)),
            ("removedCode", size(s.removed_code) * flag(code)),
            ("growth", size(s.added_code.saturating_sub(s.removed_code)) * flag(code)),
            ("grows", flag(s.added > s.removed)),
            ("growsCode", flag(code && s.added_code > s.removed_code)),
            ("growsFollow", flag(follows && s.added_code > s.removed_code)),
            ("growthFollow", flag(follows) * size(s.added_code.saturating_sub(s.removed_code))),
            ("growsTestSrc", flag(self.role == Role::Test && role == Role::Source && s.added_code > s.removed_code)),
            ("growsChangelog", flag(self.role == Role::Changelog && s.added > s.removed)),
            ("onlyAdds", flag(s.removed == 0)),
            ("comments", flag(comments)),
            ("commentsBlend", flag(comments) * main),
            ("newSymbols", flag(s.new_symbols > 0)),
            ("newSymbolsFollow", flag(s.new_symbols > 0 && follows)),
            ("newNames", flag(s.new_names > 0)),
            ("newFile", flag(s.is_new_file)),
            ("versionLock", flag(s.writes_version && role == Role::Lock)),
            ("versionManifest", flag(s.writes_version && role == Role::Manifest)),
            ("versionChangelog", flag(s.writes_version && role == Role::Changelog)),
            ("versionSource", flag(s.writes_version && !code && role.is_code())),
            ("anyLeft", flag(!pair.leftovers.is_empty())),
            ("leftCount", size(pair.leftovers.len())),
            ("leftBlend", flag(!pair.leftovers.is_empty()) * main),
        ]);
        for (kind, has, rare) in [
            (Kind::Version, "version", "versionRare"),
            (Kind::Symbol, "symbol", "symbolRare"),
            (Kind::Renamed, "renamed", "renamedRare"),
            (Kind::Key, "key", "keyRare"),
            (Kind::Signature, "signature", "signatureRare"),
            (Kind::Line, "line", "lineRare"),
            (Kind::Name, "name", "nameRare"),
            (Kind::Mention, "mention", "mentionRare"),
        ] {
            let of_kind = pair.leftovers.iter().filter(|leftover| leftover.kind == kind);
            let rarity = of_kind.clone().map(|leftover| leftover.rarity).fold(0.0, f64::max);
            f.extend([(has, flag(rarity > 0.0)), (rare, rarity)]);
            if kind == Kind::Line {
                f.push(("lineShare", of_kind.count() as f64 / s.removed.clamp(1, 8) as f64));
                f.push(("lineConfig", flag(rarity > 0.0 && !code)));
            }
            if kind == Kind::Mention {
                f.push(("mentionNotSource", flag(rarity > 0.0 && self.role != Role::Source)));
            }
        }
        f
    }
}
