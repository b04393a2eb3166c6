//! The six heuristics that rank a pack's companions.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

pub const HEURISTICS: [&str; 6] = ["scope", "graph", "prior", "literal", "history", "accept"];
/// The value of `graph` and `literal` for every companion, as in the original. They can add to a score, and change no order.
pub const NO_EVIDENCE: f64 = 0.5;

/// One number for each heuristic: its weight, or its value for a companion. The default is the default weights.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Table {
    pub scope: f64,
    pub graph: f64,
    pub prior: f64,
    pub literal: f64,
    pub history: f64,
    pub accept: f64,
}

impl Default for Table {
    fn default() -> Self {
        Self { scope: 0.35, graph: 0.0, prior: 0.25, literal: 0.25, history: 0.15, accept: 0.0 }
    }
}

impl Table {
    /// With 0 for each heuristic that is not picked.
    pub fn only(&self, is_picked: impl Fn(&str) -> bool) -> Self {
        let stated = self.numbers();
        let [scope, graph, prior, literal, history, accept] =
            std::array::from_fn(|index| if is_picked(HEURISTICS[index]) { stated[index] } else { 0.0 });
        Self { scope, graph, prior, literal, history, accept }
    }

    /// In the order of [`HEURISTICS`].
    pub fn numbers(&self) -> [f64; 6] {
        [self.scope, self.graph, self.prior, self.literal, self.history, self.accept]
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cells = HEURISTICS.iter().zip(self.numbers()).map(|(name, number)| format!("{name}={number:.2}"));
        f.write_str(&cells.collect::<Vec<_>>().join(","))
    }
}
