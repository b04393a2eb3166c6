//! Fits `src/infer/weights.json` to the lines that `replay --examples` prints, by ridge logistic regression.
//!
//! It reads them from standard input and prints the weights. docs/benchmarks/edit-suggester.md names the commits.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

const RIDGE: f64 = 3.0;
const NEWTON_STEPS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    knows_change: bool,
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    right: bool,
    features: BTreeMap<String, f64>,
}

fn main() -> Result<()> {
    let (mut with_change, mut paths_only) = (Vec::new(), Vec::new());
    for line in std::io::stdin().lines() {
        let query: Query = serde_json::from_str(&line?)?;
        if query.knows_change { &mut with_change } else { &mut paths_only }.extend(query.candidates);
    }
    println!("{:#}", json!({"withChange": fit(&with_change), "pathsOnly": fit(&paths_only)}));
    Ok(())
}

fn fit(candidates: &[Candidate]) -> BTreeMap<&str, f64> {
    let names: BTreeSet<_> = candidates.iter().flat_map(|row| row.features.keys()).map(String::as_str).collect();
    let names = Vec::from_iter(names);
    let indexed = |(name, &value): (&String, &f64)| (names.partition_point(|known| *known < name.as_str()), value);
    let rows: Vec<Vec<_>> = candidates.iter().map(|row| row.features.iter().map(indexed).collect()).collect();
    let size = names.len();
    let mut weights = vec![0.0; size];
    for _ in 0..NEWTON_STEPS {
        // The Hessian, with the gradient as its last column.
        let mut system = vec![vec![0.0; size + 1]; size];
        for (i, equation) in system.iter_mut().enumerate() {
            (equation[i], equation[size]) = (RIDGE, RIDGE * weights[i]);
        }
        for (row, candidate) in rows.iter().zip(candidates) {
            let probability = 1.0 / (1.0 + row.iter().map(|&(i, value)| -weights[i] * value).sum::<f64>().exp());
            for &(i, value) in row {
                system[i][size] += value * (probability - f64::from(candidate.right));
                row.iter().for_each(|&(j, other)| system[i][j] += value * other * probability * (1.0 - probability));
            }
        }
        weights.iter_mut().zip(solve(system)).for_each(|(weight, step)| *weight -= step);
    }
    names.into_iter().zip(weights.into_iter().map(|weight| (weight * 100.0).round() / 100.0)).collect()
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(mut system: Vec<Vec<f64>>) -> Vec<f64> {
    for i in 0..system.len() {
        let pivot: Vec<_> = system[i].iter().map(|value| value / system[i][i]).collect();
        for equation in &mut system {
            let factor = equation[i];
            equation.iter_mut().zip(&pivot).for_each(|(value, part)| *value -= factor * part);
        }
        system[i] = pivot;
    }
    system.iter().map(|equation| equation[system.len()]).collect()
}
