//! The weighted sum of the heuristics, which ranks companions.

use crate::config::Settings;
use crate::heuristics::Table;
use crate::proposal::Companion;

/// A learned rate before its first verdict.
pub const NEUTRAL_RATE: f64 = 1.0 / 3.0;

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
    let weights = settings.weights_in_force().numbers();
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
