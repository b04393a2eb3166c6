//! `install`: from a checkout to working plugins in a person's own harness.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::dist::{self, Build};
use crate::workspace::{Run, root};

/// The one plugin whose `setup` needs something from the person.
const NEEDS_NOTES: &str = "qmd-autosearch";

/// Builds the plugins, adds them to the profile, and runs each one's `setup`.
pub fn run(plugins: &[String], profile: &str, notes: &[PathBuf]) -> Result<()> {
    // Before the minutes of compiling.
    let dsh = which::which("dsh").context("`dsh` is not on PATH; install DeepSeek Harness first")?;
    which::which("pnpm").context("`pnpm` is not on PATH, and `dsh plugin` needs it: npm install --global pnpm")?;

    let bundles = dist::build(plugins, Build::Release, &root().join("dist"))?;
    Command::new(dsh).args(["plugin", "--profile", profile, "add"]).args(bundles).run()?;

    let mut unfinished = Vec::new();
    for plugin in plugins {
        println!("\n{plugin}");
        let is_set_up = set_up(plugin, profile, notes)?;
        if !is_set_up {
            unfinished.push(plugin);
        }
    }
    println!("\nInstalled in the profile `{profile}`. Restart the host to load the plugins.");
    for plugin in unfinished {
        let folders = if plugin == NEEDS_NOTES { " /path/to/notes" } else { "" };
        println!("{plugin} is not set up yet. Later, run:");
        println!("  dsh plugin --profile {profile} exec dsh-{plugin} setup --profile {profile}{folders}");
    }
    Ok(())
}

/// False if something that it needs is missing, which it has printed.
fn set_up(plugin: &str, profile: &str, notes: &[PathBuf]) -> Result<bool> {
    let bin = root().join("crates").join(plugin).join("bin").join(dist::platform());
    let mut setup = Command::new(bin.join(format!("dsh-{plugin}{EXE_SUFFIX}")));
    setup.args(["setup", "--profile", profile]);
    if plugin == NEEDS_NOTES {
        if notes.is_empty() {
            println!("It stays off, since no folder was given with --notes.");
            return Ok(false);
        }
        setup.args(notes);
    }
    Ok(setup.status()?.success())
}
