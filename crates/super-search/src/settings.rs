//! The plugin's settings.

use dsh_core::Config;
use schemars::JsonSchema;
use serde::Deserialize;

pub const DEFAULT_RESULTS: usize = 50;
/// The most hits in one page, whatever is asked for.
pub const MAX_RESULTS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Hits returned by one search when the caller does not ask for a limit; 50 by default, and at most 200.
    #[schemars(range(min = 1, max = MAX_RESULTS), extend("capped" = true))]
    max_results: usize,
    /// When a command fails as one did in an earlier conversation of the project, tell the model what fixed it then.
    pub recall_errors: bool,
    /// Folders and session ids whose conversations are neither indexed nor found.
    pub exclude: Vec<String>,
}

impl Settings {
    pub fn page_size(&self) -> usize {
        self.max_results
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_results: DEFAULT_RESULTS, recall_errors: false, exclude: Vec::new() }
    }
}

impl Config for Settings {}
