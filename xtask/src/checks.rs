//! `test`, `lint` and `bench`.

use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{Run, cargo, plugins};
use crate::{harness, tools};

/// Runs every test, or those that `arguments` select.
pub fn test(arguments: &[String]) -> Result<()> {
    // A test's output is held back, so what can take minutes is done here, where its progress shows.
    if arguments.is_empty() {
        tools::chromium()?;
        tools::for_demo()?;
    }
    with_bundles()?.args(["test", "--workspace", "--no-fail-fast"]).args(arguments).run()
}

/// Runs the named benchmarks, or all, one after another.
pub fn bench(names: &[String]) -> Result<()> {
    let mut command = with_bundles()?;
    // What is measured is the optimised bundles; the program that drives them need not be.
    command.args(["bench", "--profile", "dev", "--no-fail-fast", "-p", "xtask"]);
    let all = ["*".to_owned()];
    command.args(if names.is_empty() { &all[..] } else { names }.iter().map(|name| format!("--bench={name}"))).run()
}

/// Checks the formatting and lints of all code, and the types of the TypeScript source.
pub fn lint() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()?;
    cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]).run()?;
    tools::npm_program("checks", "@biomejs/biome/bin/biome")?.args(["ci", "--error-on-warnings"]).run()?;
    for project in ["crates/dsh-core/adapter", "crates/super-search/palette", "xtask/tests/palette"] {
        tools::npm_program("checks", "typescript/bin/tsc")?.args(["--project", project]).run()?;
    }
    Ok(())
}

/// `cargo`, for programs that share one set of bundles instead of each packing its own.
fn with_bundles() -> Result<Command> {
    let mut command = cargo();
    for plugin in plugins()? {
        command.env("XTASK_BUNDLES", harness::bundle(&plugin)?.parent().context("a bundle lies in a folder")?);
    }
    Ok(command)
}
