//! The command line.

mod init;
mod replay;
mod suggest;

use anyhow::Result;
use clap::Subcommand;
use dsh_core::Context;
use dsh_core::cli::{self, Outcome, SetupArguments};
use indicatif::ProgressBar;

use crate::config::Settings;
use crate::files;
use crate::hook::EditSuggester;

const TO_TRY: &str =
    "ask the model to rename a function in one file. A note names the files that still use the old name.";

#[derive(Subcommand)]
pub enum Command {
    /// Name the companions of these files, or of the uncommitted changes
    Suggest(suggest::Arguments),
    /// Write a commented pack for this repository to .dsh/pack.yml
    Init,
    /// Score inference on this repository's last commits, each from earlier history only
    Replay(replay::Arguments),
    /// Switch the plugin on, with inference, in the profile's settings
    Setup(SetupArguments),
}

pub async fn run(command: Command, context: Context<Settings>) -> Result<Outcome> {
    let cwd = files::current_folder()?;
    match command {
        Command::Suggest(arguments) => suggest::run(&arguments, &cwd, &context),
        Command::Setup(arguments) => {
            let settings = [("enabled", true.into()), ("infer", true.into())];
            cli::set_up::<EditSuggester>(&context, arguments, &settings, &[cli::FINAL_CHECK], TO_TRY).await
        }
        Command::Init => init::run(&cwd, &context.config()),
        Command::Replay(arguments) => replay::run(&arguments, &cwd, &context.config()),
    }
}

/// Shown on a terminal until it is dropped.
fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(std::time::Duration::from_millis(100));
    spinner
}
