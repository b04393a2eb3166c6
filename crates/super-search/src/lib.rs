//! Find any past DeepSeek Harness conversation, from a palette, an agent tool or a terminal.
//!
//! This crate is the program `dsh-super-search`: the plugin's engine, and its command line. Text flows one way:
//!
//! - `log` reads what was said out of session logs, or out of the host's API.
//! - `index` caches it on disk, with the position of every token.
//! - `search` answers a `query` from a view of the index.
//! - `refresher` refreshes the index inside a host, and adds the `live` messages that are not on disk yet.
//! - `recall` tells the model how an error that has come back was fixed.
//! - `tools`, `api` and `commands` put the `answers` before a model, a program and a person.

mod answers;
mod api;
mod commands;
mod health;
mod index;
mod live;
mod log;
mod mask;
mod notices;
mod paging;
mod plugin;
mod project;
mod query;
mod recall;
mod refresher;
mod search;
mod settings;
mod slash;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod tools;

use std::process::ExitCode;

use dsh_core::cli::{self, SetupArguments, Switch};
use plugin::SuperSearch;

const TO_TRY: &str =
    "in the web interface, press Ctrl+Shift+K (⌘⇧K on a Mac) and type a word from an old conversation.";

const RECALL_ERRORS: Switch = Switch {
    name: "recallErrors",
    effect: "a command that fails as one did before earns a note on what fixed it then",
};

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    OnTheIndex(commands::Command),
    /// Check the logs and build the index
    Setup(SetupArguments),
}

/// Runs the program with this process's arguments.
pub fn main() -> ExitCode {
    cli::main::<SuperSearch, Command>("Find any past DeepSeek Harness conversation", async |command, context| {
        match command {
            Command::OnTheIndex(command) => commands::run(command, &context),
            Command::Setup(arguments) => {
                cli::set_up::<SuperSearch>(&context, arguments, &[], &[RECALL_ERRORS], TO_TRY).await
            }
        }
    })
}
