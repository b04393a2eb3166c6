//! Combines the evidence for a companion into a probability, by logistic regression.
//!
//! `weights.json` is fitted by `examples/fit.rs` to what `replay --examples` prints.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::change::{Change, Kind};
use super::history::View::{self, Long, Middle, Near};
use super::history::{Count, Tally};
use super::leftovers::Leftover;
use super::role::Role;
use super::tokens::{is_version, tokens};
use crate::score::sigmoid;

/// Added to the log-odds where only the path is known. Those probabilities are less spread, and would seldom reach a
/// threshold that suits a known change.
const PATH_ONLY_ALLOWANCE: f64 = 0.3;

/// The least probability where one piece of evidence is enough: the file still has the old version or name, or has
/// nearly always changed with the edited one, however long ago that last changed.
const FLOOR: f64 = 0.5;

/// Each is 0 where its evidence is missing.
pub type Features = Vec<(&'static str, f64)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Weights {
    with_change: HashMap<String, f64>,
    paths_only: HashMap<String, f64>,
}

fn fitted_probability(features: &Features, knows_change: bool) -> f64 {
    static WEIGHTS: LazyLock<Weights> =
        LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("a test loads them"));
    let (weights, allowance) =
        if knows_change { (&WEIGHTS.with_change, 0.0) } else { (&WEIGHTS.paths_only, PATH_ONLY_ALLOWANCE) };
    sigmoid(allowance + features.iter().map(|(name, value)| weights.get(*name).unwrap_or(&0.0) * value).sum::<f64>())
}

/// What is known of the edited file, whichever the companion.
pub struct Edited<'a> {
    pub role: Role,
    pub own: Tally<'a>,
    pub neighbours: Tally<'a>,
    pub repository: Tally<'a>,
    pub shape: Option<Shape>,
}

/// What is known of the change, whichever the companion.
pub struct Shape {
    added_lines: usize,
    removed_lines: usize,
    /// By how many lines the code has grown.
    growth: usize,
    is_only_comments: bool,
    has_new_names: bool,
    writes_version: bool,
    is_new_file: bool,
}

/// What is known of one companion.
pub struct Pair<'a> {
    pub path: &'a str,
    /// How well the naming rule that points to it has held.
    pub rule_rate: f64,
    /// How often it has brought the edited file with it.
    pub reverse_rate: f64,
    pub leftovers: &'a [Leftover],
}

impl Shape {
    pub fn of(change: &Change, role: Role, new_names: usize) -> Self {
        let Change { added, removed, .. } = change;
        let (added_code, removed_code) = (change.code(added).count(), change.code(removed).count());
        Self {
            added_lines: added.len(),
            removed_lines: removed.len(),
            growth: if role.is_code() { added_code.saturating_sub(removed_code) } else { 0 },
            is_only_comments: role.is_code() && added_code + removed_code == 0,
            has_new_names: new_names > 0,
            writes_version: added.iter().take(50).any(|line| tokens(line).any(|(_, token)| is_version(token))),
            is_new_file: change.texts.before.is_empty(),
        }
    }
}

impl Pair<'_> {
    pub fn has_telling_leftover(&self) -> bool {
        self.leftovers.iter().any(|leftover| leftover.kind <= Kind::Key)
    }
}

impl Edited<'_> {
    pub fn probability(&self, pair: &Pair, features: &Features) -> f64 {
        let fitted = fitted_probability(features, self.shape.is_some());
        let is_habit =
            |count: &Count| count.recent >= 4 && 4 * count.recent >= 3 * self.own.all.recent && count.missed <= 2;
        let is_only_comments = self.shape.as_ref().is_some_and(|shape| shape.is_only_comments);
        if pair.has_telling_leftover() {
            FLOOR + (1.0 - FLOOR) * fitted
        } else if self.own.with.get(pair.path).is_some_and(is_habit) && !is_only_comments {
            fitted.max(FLOOR)
        } else {
            fitted
        }
    }

    pub fn features(&self, pair: &Pair) -> Features {
        let count = |tally: &Tally| tally.with.get(pair.path).copied().unwrap_or_default();
        let (together, with_neighbours, anywhere) =
            (count(&self.own), count(&self.neighbours), count(&self.repository));
        let share = |part: Count, whole: &Tally, view: View| part.weight(view) / (whole.all.weight(view) + 1.0);
        // A file with little history of its own is expected to follow its naming rule, or its neighbours.
        let expected = share(with_neighbours, &self.neighbours, Long).max(pair.rule_rate);
        let smoothed = |view: View, imagined_commits: f64| {
            (together.weight(view) + imagined_commits * expected) / (self.own.all.weight(view) + imagined_commits)
        };
        let freshness = |count: Count, half_age: f64| count.age.map_or(0.0, |age| half_age / (half_age + age as f64));
        let mut features = vec![
            ("bias", 1.0),
            ("togetherNear", logit(smoothed(Near, 2.0))),
            ("togetherMiddle", logit(smoothed(Middle, 5.0))),
            ("togetherLong", logit(smoothed(Long, 1.0))),
            ("sightings", together.weight(Long).ln_1p()),
            ("withNeighbours", share(with_neighbours, &self.neighbours, Long)),
            ("reverse", pair.reverse_rate.sqrt()),
            ("pairIsFresh", freshness(together, 5.0)),
            ("companionIsFresh", freshness(anywhere, 10.0)),
            ("editedIsFresh", freshness(self.own.all, 1.0)),
            ("companionIsBusy", share(anywhere, &self.repository, Middle)),
            ("commitsAreSingle", share(self.repository.alone, &self.repository, Middle)),
            ("fromProse", f64::from(self.role == Role::Prose)),
            ("fromManifest", f64::from(self.role == Role::Manifest)),
            ("fromOther", f64::from(self.role == Role::Other)),
            ("toChangelog", f64::from(Role::of(pair.path) == Role::Changelog)),
        ];
        if let Some(shape) = &self.shape {
            let habit = smoothed(Middle, 2.0);
            features.extend(shape_features(shape, self.role, Role::of(pair.path), habit));
            features.extend(leftover_features(pair.leftovers, shape, habit));
        }
        features
    }
}

fn shape_features(shape: &Shape, from: Role, to: Role, habit: f64) -> [(&'static str, f64); 9] {
    let follows_code = from == Role::Source && matches!(to, Role::Test | Role::Changelog);
    [
        ("removedLines", size(shape.removed_lines)),
        ("growthWithHabit", f64::from(shape.growth > 0) * habit),
        ("growthToTestOrChangelog", f64::from(follows_code) * size(shape.growth)),
        ("testGrowthToSource", f64::from(from == Role::Test && to == Role::Source && shape.growth > 0)),
        ("onlyComments", f64::from(shape.is_only_comments)),
        ("newNames", f64::from(shape.has_new_names)),
        ("newFile", f64::from(shape.is_new_file)),
        ("versionToLock", f64::from(shape.writes_version && to == Role::Lock)),
        ("versionToChangelog", f64::from(shape.writes_version && to == Role::Changelog)),
    ]
}

fn leftover_features(leftovers: &[Leftover], shape: &Shape, habit: f64) -> [(&'static str, f64); 10] {
    let of_kind = |kind: Kind| leftovers.iter().filter(move |leftover| leftover.kind == kind);
    let rarity = |kind: Kind| of_kind(kind).map(|leftover| leftover.rarity).fold(0.0, f64::max);
    let any = f64::from(!leftovers.is_empty());
    [
        ("anyLeftover", any),
        ("leftovers", size(leftovers.len())),
        // Both may be signs of the same tie, and a large edit finds more by chance.
        ("leftoverWithHabit", any * habit),
        ("leftoverOfLargeEdit", any * size(shape.added_lines)),
        ("leftoverVersion", rarity(Kind::Version)),
        ("leftoverSymbol", rarity(Kind::Symbol)),
        ("leftoverRenamed", rarity(Kind::Renamed)),
        ("leftoverKey", rarity(Kind::Key)),
        ("leftoverName", rarity(Kind::Name)),
        ("leftoverLines", of_kind(Kind::Line).count() as f64 / shape.removed_lines.clamp(1, 8) as f64),
    ]
}

/// Finite at 0 and 1.
fn logit(share: f64) -> f64 {
    ((share + 0.02) / (1.02 - share)).ln()
}

fn size(count: usize) -> f64 {
    (count.min(100) as f64).ln_1p()
}
