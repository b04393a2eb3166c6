//! When a model searches a knowledge base with `grep` or `glob`, hands it [QMD](https://github.com/tobi/qmd)'s
//! semantic hits in its next step.
//!
//! ```text
//! tool call -> search -> catalog (does it trigger?) -> query -> lookup (quick, then reranked) -> hits -> note
//! ```
//!
//! `plugin` ties these to the host's hooks, and `qmd` is all that touches the network. The program is the interface;
//! the library only holds it.

mod catalog;
mod commands;
mod doctor;
mod hit;
mod locate;
mod lookup;
mod memory;
mod note;
mod plugin;
mod qmd;
mod query;
mod search;
mod settings;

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
