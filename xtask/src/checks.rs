//! `test`, `lint` and `bench`.

use std::process::Command;
use std::{env, thread};

use anyhow::Result;

use crate::dist::Build;
use crate::workspace::{Run, cargo, shared_dir};
use crate::{harness, tools};

/// Runs every test but those of [`test_installs`], or those that `arguments` select.
pub fn test(arguments: &[String]) -> Result<()> {
    // A test installs and packs what it needs, but its output is held back. For all tests that can take minutes, so
    // it is done here, where its progress shows.
    let install =
        || tools::for_demo().and_then(|()| if cfg!(target_os = "linux") { tools::for_tests() } else { Ok(()) });
    let mut command =
        if arguments.is_empty() { tools::together(install, || with_bundles(Build::Debug))? } else { cargo() };
    if env::var_os("RUST_TEST_THREADS").is_none() {
        // An end-to-end test spends about half of its time waiting.
        let cores = thread::available_parallelism()?.get();
        command.env("RUST_TEST_THREADS", (cores + cores / 2).to_string());
    }
    command.args(["test", "--workspace", "--no-fail-fast"]).args(arguments).run()?;
    // The tests say so too, but cargo shows only the output of those that fail.
    shared_dir("reading the public session logs");
    Ok(())
}

/// Runs the tests that install from a git URL, with `cargo install` and from the packaged crates.
pub fn test_installs() -> Result<()> {
    let mut command = with_bundles(Build::Debug)?;
    command.args(["test", "--workspace", "--test", "e2e", "install::", "--", "--ignored"]).run()
}

/// Runs the named benchmarks, or all, one after another.
pub fn bench(names: &[String]) -> Result<()> {
    let mut command = with_bundles(Build::Lto)?;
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
    tools::npm_packages("markdown")?;
    for project in
        ["crates/dsh-core/adapter", "crates/dsh-core/page", "crates/super-search/palette", "xtask/tests/palette"]
    {
        tools::npm_program("checks", "typescript/bin/tsc")?.args(["--project", project]).run()?;
    }
    Ok(())
}

/// `cargo`, for programs that share one set of bundles instead of each packing its own.
fn with_bundles(build: Build) -> Result<Command> {
    let mut command = cargo();
    command.env("XTASK_BUNDLES", harness::pack_all(build)?);
    Ok(command)
}
