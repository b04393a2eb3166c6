//! Fits `src/infer/guesses/weights.json` to the lines that `replay --examples` prints, by gradient descent (Adam).
//!
//! It reads them from standard input and prints the weights. docs/benchmarks/edit-suggester.md names the commits.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

/// The direct sum, and the hidden units.
const UNITS: usize = 13;
const EPOCHS: usize = 10;
const BATCH: usize = 256;
const FIRST_STEP: f64 = 0.006;
/// How hard each weight is pulled towards 0.
const DECAY: f64 = 4e-5;
/// The rows of weights that come before those of the features.
const BIAS: usize = 0;
const OUTPUTS: usize = 1;

type Rows = Vec<[f64; UNITS]>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    knows_change: bool,
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    right: bool,
    features: BTreeMap<String, f64>,
}

#[derive(Default)]
struct Examples {
    names: IndexSet<String>,
    all: Vec<Example>,
}

struct Example {
    right: bool,
    /// Each with its row of weights.
    inputs: Vec<(usize, f64)>,
}

/// A linear congruential generator, so that the same examples give the same weights.
struct Random(u64);

fn main() -> Result<()> {
    let mut with_change = Examples::default();
    let mut paths_only = Examples::default();
    for line in std::io::stdin().lines() {
        let question: Question = serde_json::from_str(&line?)?;
        let examples = if question.knows_change { &mut with_change } else { &mut paths_only };
        question.candidates.into_iter().for_each(|candidate| examples.add(candidate));
    }
    let weights = json!({"withChange": with_change.fit(), "pathsOnly": paths_only.fit()});
    // One line for each feature.
    println!("{}", weights.to_string().replace("],", "],\n").replace(":{", ":{\n"));
    Ok(())
}

impl Examples {
    fn add(&mut self, candidate: Candidate) {
        let features =
            candidate.features.into_iter().map(|(name, value)| (OUTPUTS + 1 + self.names.insert_full(name).0, value));
        self.all.push(Example { right: candidate.right, inputs: features.chain([(BIAS, 1.0)]).collect() });
    }

    fn fit(mut self) -> Value {
        let mut random = Random(1);
        let zeros = vec![[0.0; UNITS]; OUTPUTS + 1 + self.names.len()];
        let mut weights = zeros.clone();
        weights.as_flattened_mut().fill_with(|| (random.below(2001) as f64 - 1000.0) / 8000.0);
        let mut mean = zeros.concat();
        let mut mean_square = zeros.concat();
        let steps = (EPOCHS * self.all.len().div_ceil(BATCH)) as f64;
        let mut step = 0.0;
        for _ in 0..EPOCHS {
            for last in 1..self.all.len() {
                self.all.swap(last, random.below(last + 1));
            }
            for batch in self.all.chunks(BATCH) {
                let mut gradient = zeros.clone();
                batch.iter().for_each(|example| example.add_gradient(&weights, &mut gradient));
                let size = FIRST_STEP * (1.0 - step / steps);
                step += 1.0;
                for (at, weight) in weights.as_flattened_mut().iter_mut().enumerate() {
                    let slope = gradient.as_flattened()[at] / BATCH as f64 + DECAY * *weight;
                    mean[at] = 0.9 * mean[at] + 0.1 * slope;
                    mean_square[at] = 0.99 * mean_square[at] + 0.01 * slope * slope;
                    *weight -= size * mean[at] / (mean_square[at].sqrt() + 1e-8);
                }
            }
        }
        let rounded = |row: &[f64; UNITS]| row.map(|weight| (weight * 1000.0).round() / 1000.0 + 0.0);
        let inputs: BTreeMap<_, _> = self.names.iter().zip(weights[OUTPUTS + 1..].iter().map(rounded)).collect();
        json!({"bias": rounded(&weights[BIAS]), "outputs": rounded(&weights[OUTPUTS]), "inputs": inputs})
    }
}

impl Example {
    fn add_gradient(&self, weights: &Rows, gradient: &mut Rows) {
        let mut sums = [0.0; UNITS];
        for &(row, value) in &self.inputs {
            (0..UNITS).for_each(|unit| sums[unit] += weights[row][unit] * value);
        }
        let log_odds = sums[0] + (1..UNITS).map(|unit| sums[unit].max(0.0) * weights[OUTPUTS][unit]).sum::<f64>();
        let error = 1.0 / (1.0 + (-log_odds).exp()) - f64::from(self.right);
        let mut errors = [error; UNITS];
        for unit in 1..UNITS {
            gradient[OUTPUTS][unit] += error * sums[unit].max(0.0);
            errors[unit] *= if sums[unit] > 0.0 { weights[OUTPUTS][unit] } else { 0.0 };
        }
        for &(row, value) in &self.inputs {
            (0..UNITS).for_each(|unit| gradient[row][unit] += errors[unit] * value);
        }
    }
}

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}
