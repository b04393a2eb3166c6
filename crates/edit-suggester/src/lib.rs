//! After an edit in DeepSeek Harness, name the companion files that it has not touched.
//!
//! There are two ways to a note. At each edit, `advisor` asks a repository's `pack`. And with the setting `infer`, `disk`
//! finds what the turn has changed, and `infer` finds what that has left behind. In the host, `hook` decides what
//! becomes a note and learns from what follows; `commands` prints the same for people.

mod advisor;
mod commands;
mod config;
mod contents;
mod doctor;
mod files;
mod git;
mod heuristics;
mod hook;
mod infer;
mod judge;
mod pack;
mod proposal;
mod role;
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
