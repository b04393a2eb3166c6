//! The order of companions: facts, then a pack's by the weighted sum of the heuristics, then guesses by probability.

use crate::config::Settings;
use crate::heuristics::{NO_EVIDENCE, Table};
use crate::proposal::{Companion, Ground};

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
    ground: Ground,
    pub path: String,
    pub reason: String,
    pub values: Table,
    pub score: f64,
}

/// The best companions, best first. Ties keep their order.
pub fn rank(companions: Vec<Companion>, rates: &Rates, settings: &Settings) -> Vec<Ranked> {
    let weights = settings.weights_in_force().numbers();
    let weigh = |(index, Companion { path, reason, ground, prior }): (usize, Companion)| {
        let history = rates.companions.get(index).copied().unwrap_or(NEUTRAL_RATE);
        let values =
            Table { scope: 1.0, graph: NO_EVIDENCE, prior, literal: NO_EVIDENCE, history, accept: rates.family };
        let score = match ground {
            Ground::Pack => values.numbers().iter().zip(weights).map(|(value, weight)| value * weight).sum(),
            Ground::Fact | Ground::Guess => prior,
        };
        Ranked { ground, path, reason, values, score }
    };
    let mut ranked: Vec<_> = companions.into_iter().enumerate().map(weigh).collect();
    ranked.sort_by(|a, b| a.ground.cmp(&b.ground).then(b.score.total_cmp(&a.score)));
    ranked.truncate(settings.max_companions);
    ranked
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_and_learned_rates_order_only_a_packs_files() {
        let rows =
            [(Ground::Guess, 0.5), (Ground::Guess, 0.9), (Ground::Pack, 0.8), (Ground::Pack, 0.2), (Ground::Fact, 1.0)];
        let companions =
            rows.map(|(ground, prior)| Companion { path: format!("{prior}"), reason: String::new(), ground, prior });
        let settings = Settings { weights: Table { prior: -1.0, ..Table::default() }, ..Settings::default() };
        let rates = Rates { family: 0.0, companions: vec![1.0, 0.0, 0.0, 0.0, 0.0] };
        let order: Vec<_> = rank(companions.into(), &rates, &settings).into_iter().map(|row| row.path).collect();
        assert_eq!(order, ["1", "0.2", "0.8", "0.9", "0.5"]);
    }
}
