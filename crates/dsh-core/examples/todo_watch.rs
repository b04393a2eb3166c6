//! A whole plugin: when the model writes a marker such as `XXX` into a file, it is reminded to come back to it.

use std::process::ExitCode;

use anyhow::Result;
use dsh_core::cli::{self, NoCommands};
use dsh_core::{Config, Context, Hooks, Note, Plugin, Surface, ToolCall, ToolOutcome, text};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    /// The word that marks unfinished work.
    marker: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { marker: "XXX".into() }
    }
}

impl Config for Settings {
    fn check(&self) -> Result<()> {
        anyhow::ensure!(!self.marker.is_empty(), "it would be found in every file");
        Ok(())
    }
}

struct TodoWatch(Context<Settings>);

impl Plugin for TodoWatch {
    const ID: &'static str = "todo-watch";
    const VERSION: &'static str = "0.1.0";
    type Config = Settings;

    fn new(context: Context<Settings>) -> Self {
        Self(context)
    }

    fn configure(&self) {
        let hooks = Hooks { after_tool: vec!["write".into()], ..Hooks::default() };
        self.0.host.register(Surface { hooks, ..Surface::default() });
    }

    async fn after_tool(&self, call: &ToolCall, outcome: &ToolOutcome) -> Result<Option<Note>> {
        let marker = &self.0.config().marker;
        let (Some(path), Some(content)) = (call.text("file_path"), call.text("content")) else { return Ok(None) };
        if outcome.failed || !content.contains(marker) {
            return Ok(None);
        }
        self.0.ledger.record(format_args!("reminded {path}"));
        Ok(Some(Note::new("Unfinished work", format!("{} still holds {marker}.", text::one_line(path, 200)))))
    }
}

fn main() -> ExitCode {
    cli::main::<TodoWatch, NoCommands>("Reminds the model of its unfinished work", async |none, _| match none {})
}
