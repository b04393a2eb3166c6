//! The `dsh-serena-guide` program: the plugin's engine, its `doctor` and its `setup`.

use std::process::ExitCode;

use dsh_core::cli::{self, SetupArguments};
use dsh_serena_guide::SerenaGuide;

const TO_TRY: &str = "in a project with code, ask the model where one of its functions is used.";

#[derive(clap::Subcommand)]
enum Command {
    /// Check that Serena is installed and starts, and turn on the check at the end of a turn
    Setup(SetupArguments),
}

fn main() -> ExitCode {
    cli::main::<SerenaGuide, Command>(env!("CARGO_PKG_DESCRIPTION"), async |Command::Setup(arguments), context| {
        cli::set_up::<SerenaGuide>(&context, arguments, &[], &[cli::FINAL_CHECK], TO_TRY).await
    })
}
