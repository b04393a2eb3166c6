//! Turns the evidence for a guess into a probability: a logistic regression, with one small hidden layer beside it
//! for evidence that counts only in combination.
//!
//! `weights.json` is fitted by `examples/fit.rs` to what `replay --examples` prints.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use super::Features;
use crate::score::sigmoid;

/// Added to the log-odds where only the path is known. Those probabilities are less spread, and would seldom reach a
/// threshold that suits a known change.
const PATH_ONLY_ALLOWANCE: f64 = 0.3;
/// Added where several files have changed. The work is then further along, and a note less often comes too early.
const SEVERAL_FILES_ALLOWANCE: f64 = 0.5;
/// Added for a doc while no doc has changed. The examples lack one file of a commit, and seldom all of its docs.
const DOC_ALLOWANCE: f64 = 0.5;
/// Added to that if the change has brought a new option, or has touched words that the doc has too.
const STALE_DOC_ALLOWANCE: f64 = 2.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Weights {
    with_change: Model,
    paths_only: Model,
}

/// In each list, the first number is for the direct sum, and each further one for a hidden unit.
#[derive(Deserialize)]
struct Model {
    bias: Vec<f64>,
    inputs: HashMap<String, Vec<f64>>,
    outputs: Vec<f64>,
}

pub fn probability(features: &Features, knows_change: bool, files: usize) -> f64 {
    static WEIGHTS: LazyLock<Weights> =
        LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("a test loads them"));
    if knows_change {
        let allowance = if files > 1 { SEVERAL_FILES_ALLOWANCE } else { 0.0 };
        sigmoid(WEIGHTS.with_change.log_odds(features) + allowance + doc_allowance(features))
    } else {
        sigmoid(WEIGHTS.paths_only.log_odds(features) + PATH_ONLY_ALLOWANCE)
    }
}

fn doc_allowance(features: &Features) -> f64 {
    let has = |wanted: &str| features.iter().any(|&(name, value)| name == wanted && value > 0.0);
    if !has("toDoc") || has("docIsCovered") {
        0.0
    } else if has("docNewOptions") || has("docHasWording") {
        DOC_ALLOWANCE + STALE_DOC_ALLOWANCE
    } else {
        DOC_ALLOWANCE
    }
}

impl Model {
    fn log_odds(&self, features: &Features) -> f64 {
        let mut sums = self.bias.clone();
        for (name, value) in features {
            for (sum, weight) in sums.iter_mut().zip(self.inputs.get(*name).into_iter().flatten()) {
                *sum += weight * value;
            }
        }
        let hidden = sums.iter().zip(&self.outputs).skip(1).map(|(sum, weight)| sum.max(0.0) * weight);
        sums[0] + hidden.sum::<f64>()
    }
}
