//! After an edit in DeepSeek Harness, name the companion files that it has not touched.
//!
//! `advisor` asks a repository's `pack`, and with `infer` its evidence, for a `proposal`. `score` ranks it. In the
//! host, `hook` decides whether it becomes a note and learns from what follows; `commands` prints it for people.

mod advisor;
mod commands;
mod config;
mod files;
mod git;
mod hook;
mod infer;
mod pack;
mod proposal;
mod score;
mod secrets;

use std::process::ExitCode;

/// Starts each ledger line and each id in the `pattern` service.
const MODULE: &str = "hook-dsh-edit-suggester";

/// The whole program: the host's engine, and the command line.
pub fn main() -> ExitCode {
    dsh_core::cli::main::<hook::EditSuggester, commands::Command>(
        "Names the files that an edit left behind",
        commands::run,
    )
}
