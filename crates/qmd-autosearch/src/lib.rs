//! When a model searches a knowledge base with `grep` or `glob`, hands it [QMD](https://github.com/tobi/qmd)'s
//! semantic hits in its next step. With the `qmd_search` tool it can also ask for them, from any project.
//!
//! ```text
//! tool call -> search -> catalog (does it trigger?) -> query -> answer (quick, then reranked) -> hits -> note
//! ```
//!
//! `plugin` ties these to the host's hooks. `qmd` is the transport, `index` keeps the plugin's own index, and `library`
//! is what all agents share of both. The program is the interface; this crate only holds it.

mod about;
mod answer;
mod budget;
mod catalog;
mod commands;
mod content;
mod doctor;
mod health;
mod hit;
mod index;
mod library;
mod locate;
mod lookup;
mod memory;
mod note;
mod plugin;
mod qmd;
mod query;
mod rerank;
mod search;
mod settings;
mod setup;
mod tool;
mod wording;

use std::process::ExitCode;

/// The whole `dsh-qmd-autosearch` program.
pub fn main() -> ExitCode {
    dsh_core::cli::main::<plugin::Autosearch, _>(env!("CARGO_PKG_DESCRIPTION"), commands::run)
}

/// Property tests try the same cases in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, cases: 1000, failure_persistence: None, ..<_>::default() }
}
