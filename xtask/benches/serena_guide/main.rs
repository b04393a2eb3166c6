//! serena-guide's benchmarks. `SERENA_GUIDE_PARTS` names some of them, such as `errors,denials`; all run by default.

mod cases;
mod commits;
mod cost;
mod denials;
mod direct;
mod errors;
mod projects;
mod renames;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use xtask::tools::{self, SERENA};
use xtask::workspace::{copy_tree, entries};

const PLUGIN: &str = "serena-guide";

fn main() -> Result<()> {
    let parts = env::var("SERENA_GUIDE_PARTS").ok();
    let wants = |part: &str| parts.as_ref().is_none_or(|parts| parts.split(',').any(|name| name == part));
    if wants("cost") {
        cost::run()?;
    }
    if wants("denials") {
        denials::run()?;
    }
    if wants("errors") {
        errors::run()?;
    }
    if wants("projects") {
        projects::run()?;
    }
    if wants("renames") {
        renames::run()?;
    }
    Ok(())
}

/// A real project that is pinned with the tools: Serena's own package.
fn copy_project(workspace: &Path) -> Result<()> {
    let libraries = tools::serena(SERENA)?.ancestors().nth(2).context("no virtual environment")?.join("lib");
    let python = entries(&libraries)?.pop().context("no Python")?;
    copy_tree(&python.join("site-packages/serena"), &workspace.join("serena"))
}

/// The value that this share of the values does not exceed.
fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let index = (sorted.len() as f64 * share) as usize;
    sorted.get(index).or(sorted.last()).copied().unwrap_or(f64::NAN)
}

fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// Such as `9 of 10 (90%)`.
fn share(count: usize, total: usize) -> String {
    format!("{count} of {total} ({:.0}%)", 100.0 * count as f64 / total as f64)
}
