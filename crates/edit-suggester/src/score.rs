//! The six heuristics, and the weighted sum that ranks companions.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Settings;
use crate::proposal::Companion;

pub const HEURISTICS: [&str; 6] = ["scope", "graph", "prior", "literal", "history", "accept"];
/// The value of `graph` and `literal` where there is no evidence either way.
pub const NO_EVIDENCE: f64 = 0.5;
/// A learned rate before its first verdict.
pub const NEUTRAL_RATE: f64 = 1.0 / 3.0;

/// One number for each heuristic: its weight, or its value for a companion. The default is the default weights.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Table {
    scope: f64,
    graph: f64,
    prior: f64,
    literal: f64,
    history: f64,
    accept: f64,
}

impl Default for Table {
    fn default() -> Self {
        Self { scope: 0.35, graph: 0.0, prior: 0.25, literal: 0.25, history: 0.15, accept: 0.0 }
    }
}

impl Table {
    /// The weights in force: a heuristic that is not picked weighs nothing.
    pub fn weights(settings: &Settings) -> Self {
        let stated = settings.weights.numbers();
        let [scope, graph, prior, literal, history, accept] =
            std::array::from_fn(|index| if settings.uses(HEURISTICS[index]) { stated[index] } else { 0.0 });
        Self { scope, graph, prior, literal, history, accept }
    }

    fn numbers(&self) -> [f64; 6] {
        [self.scope, self.graph, self.prior, self.literal, self.history, self.accept]
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cells = HEURISTICS.iter().zip(self.numbers()).map(|(name, number)| format!("{name}={number:.2}"));
        f.write_str(&cells.collect::<Vec<_>>().join(","))
    }
}

/// What has been learned about a family, and about each of its companions in their order.
pub struct Rates {
    pub family: f64,
    pub companions: Vec<f64>,
}

impl Rates {
    pub fn neutral() -> Self {
        Self { family: NEUTRAL_RATE, companions: Vec::new() }
    }
}

/// A companion with its place in a note.
#[derive(Clone, Debug)]
pub struct Ranked {
    pub path: String,
    pub reason: String,
    pub values: Table,
    pub score: f64,
}

/// The best companions, best first. Ties keep their order.
pub fn rank(companions: Vec<Companion>, rates: &Rates, settings: &Settings) -> Vec<Ranked> {
    let weights = Table::weights(settings).numbers();
    let weigh = |(index, Companion { path, reason, prior, graph, literal, .. }): (usize, Companion)| {
        let history = rates.companions.get(index).copied().unwrap_or(NEUTRAL_RATE);
        let values = Table { scope: 1.0, graph, prior, literal, history, accept: rates.family };
        let score = values.numbers().iter().zip(weights).map(|(value, weight)| value * weight).sum();
        Ranked { path, reason, values, score }
    };
    let mut ranked: Vec<_> = companions.into_iter().enumerate().map(weigh).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked.truncate(settings.max_companions);
    ranked
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}
