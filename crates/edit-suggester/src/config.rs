//! The plugin's settings.

use std::path::PathBuf;

use dsh_core::{Config, Home, paths};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files;
use crate::heuristics::{HEURISTICS, Table};

/// The host goes on without a hook after a second.
pub const MAX_INFER_WAIT_MS: u64 = 900;
const HOST_TOOLS: [&str; 5] = ["write", "edit", "raw-write", "str_replace_editor", "apply_patch"];

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Whether edits are judged at all.
    pub enabled: bool,
    /// After each step, check what the turn's changes have left behind, and guess from git history. Needs no pack.
    pub infer: bool,
    /// With infer, give a turn that is about to end with things left behind one more step. It costs a model call.
    pub final_check: bool,
    /// The probability that a guess has to reach, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub infer_threshold: f64,
    /// How long a step may wait for evidence, in milliseconds, up to 900. What is later comes with the next step.
    #[schemars(range(max = MAX_INFER_WAIT_MS))]
    pub infer_wait_ms: u64,
    /// The confidence that a pack's family has to reach. The larger of this and the family's own applies.
    #[schemars(range(min = 0, max = 1))]
    pub threshold: f64,
    /// The tools whose calls packs judge. `*` stands for any characters.
    pub tools: Vec<String>,
    /// The most companions in one note.
    #[schemars(range(min = 1))]
    pub max_companions: usize,
    /// The length at which a note is cut.
    #[schemars(range(min = 1))]
    pub max_note_chars: usize,
    /// For how many judged calls a family stays quiet after its note.
    pub cooldown_calls: usize,
    /// The most notes that one agent gets in a turn from packs and guesses.
    pub max_notes_per_turn: usize,
    /// Names of folders whose files are neither judged nor suggested.
    pub exclude: Vec<String>,
    /// Whether to learn from what the model does after a note.
    pub learn: bool,
    /// After how many judged calls a note that was not followed counts as rejected.
    pub learn_window: usize,
    /// The heuristics that rank a pack's companions: any of scope, graph, prior, literal, history and accept.
    pub heuristics: Vec<String>,
    /// The weight of each heuristic. Those left out keep their default.
    pub weights: Table,
    /// How many learned rates are kept in memory.
    pub store_limit: usize,
    /// Whether to keep the ledger.
    pub log: bool,
    /// The ledger's file. By default logs/dsh-edit-suggester.log in the harness's home.
    pub log_file: String,
}

impl Default for Settings {
    fn default() -> Self {
        let serena = dsh_core::serena::EDITING_TOOLS.map(|tool| format!("mcp__serena__{tool}"));
        Self {
            enabled: true,
            infer: false,
            final_check: false,
            infer_threshold: 0.45,
            infer_wait_ms: 40,
            threshold: 0.75,
            tools: HOST_TOOLS.map(String::from).into_iter().chain(serena).collect(),
            max_companions: 7,
            max_note_chars: 1200,
            cooldown_calls: 6,
            max_notes_per_turn: 3,
            exclude: ["node_modules", "target", "Target", ".git", "dist"].map(String::from).into(),
            learn: true,
            learn_window: 3,
            heuristics: HEURISTICS.map(String::from).into(),
            weights: Table::default(),
            store_limit: 512,
            log: true,
            log_file: String::new(),
        }
    }
}

impl Settings {
    /// Whether a path within a repository lies in an excluded folder.
    pub fn excludes(&self, path: &str) -> bool {
        path.split('/').any(|part| files::is_excluded(part, &self.exclude))
    }

    /// A heuristic that is not picked weighs nothing.
    pub fn weights_in_force(&self) -> Table {
        self.weights.only(|heuristic| self.uses(heuristic))
    }

    pub fn uses(&self, heuristic: &str) -> bool {
        self.heuristics.iter().any(|name| name == heuristic)
    }
}

impl Config for Settings {
    fn ledger(&self, home: &Home, default: PathBuf) -> Option<PathBuf> {
        let chosen = || paths::resolve(home.path(), paths::expand_home(&self.log_file));
        self.log.then(|| if self.log_file.trim().is_empty() { default } else { chosen() })
    }
}
