//! Synthetic harness homes full of session logs, for the search benchmarks.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::tools;
use crate::workspace::{Run, shared_dir, target};

/// A harness home with that many sessions, made once under `target/bench/`; `None` without `DSH_SHARED_DIR`.
///
/// Session `n` holds `needle<n>x` in a question, and `decoy<n>x` only where a search must not look.
pub fn home(sessions: usize) -> Result<Option<PathBuf>> {
    let Some(shared) = shared_dir("a benchmark history") else { return Ok(None) };
    let name = format!("history-{sessions}");
    let (home, unfinished) = (target("bench").join(&name), target("bench").join(format!("{name}.part")));
    let _lock = tools::lock(&name)?;
    if !home.exists() {
        eprintln!("Writing {sessions} sessions to {} (once)", home.display());
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        // The host's packages have READMEs in English and Chinese, which lend their sentences.
        let prose = tools::pnpm_packages("host-rc8")?;
        let mut make = Command::new(tools::python_packages("history", &["zstandard"])?.join("python"));
        make.arg(shared.join("tools/make_history.py")).arg(prose).arg(&unfinished);
        make.arg(format!("--sessions={sessions}")).run()?;
        fs::rename(&unfinished, &home)?;
    }
    Ok(Some(home))
}
