//! The `dsh-serena-guide` program: the plugin's engine, and its `doctor`.

use std::process::ExitCode;

use dsh_core::cli::{self, NoCommands};
use dsh_serena_guide::SerenaGuide;

fn main() -> ExitCode {
    cli::main::<SerenaGuide, NoCommands>(env!("CARGO_PKG_DESCRIPTION"), async |none, _| match none {})
}
