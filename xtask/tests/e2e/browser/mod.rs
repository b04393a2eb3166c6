//! The web interface in Chromium. These tests take longest, and the module's name has them start first.

mod pages;
mod palette;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use xtask::harness::{Host, Rig};
use xtask::workspace::{root, target};

fn cases() -> PathBuf {
    root().join("xtask/tests/palette")
}

/// Runs one file at a time, since some add a log to the history that all search.
fn browser_tests(rig: &Rig, host: &Host, files: &str) -> Result<Command> {
    fs::create_dir_all(target("palette"))?;
    let mut node = rig.browser_script()?;
    node.args(["--test", "--test-concurrency=1", "--test-reporter=spec"]).arg(cases().join(files));
    node.current_dir(target("palette")).env("PALETTE_URL", host.login_url()?);
    Ok(node)
}
