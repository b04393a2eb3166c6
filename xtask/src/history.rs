//! Synthetic harness homes full of session logs, for the search benchmarks.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::tools;
use crate::workspace::{Run, entries, root, target};

/// A harness home with that many sessions, made once under `target/bench/`.
///
/// Session `n` holds `needle<n>x` in a question, and `decoy<n>x` only where a search must not look.
pub fn home(sessions: usize) -> Result<PathBuf> {
    let name = format!("history-v4-{sessions}");
    let home = target("bench").join(&name);
    let unfinished = home.with_extension("part");
    let _lock = tools::lock(&name)?;
    if !home.exists() {
        eprintln!("Writing {sessions} sessions to {} (once)", home.display());
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        // The host's packages have READMEs in English and Chinese, which lend their sentences.
        let prose = tools::pnpm_packages("host-rc8")?;
        let mut write = Command::new(tools::python_packages("history", &["zstandard"])?.join("python"));
        write.arg(root().join("xtask/tools/history/write_history.py")).args([&prose, &unfinished, &projects()]);
        write.arg(sessions.to_string()).run()?;
        fs::rename(&unfinished, &home)?;
    }
    Ok(home)
}

/// Session `n` of every history ran in the folder `project<n % 40>` of this one.
pub fn projects() -> PathBuf {
    target("bench").join("projects")
}

/// Gives another home a history's sessions. The host writes its own beside the links, so the history stays as it is.
pub fn link(history: &Path, home: &Path) -> Result<()> {
    fs::create_dir(home.join("sessions"))?;
    for workspace in entries(&history.join("sessions"))? {
        symlink(&workspace, home.join("sessions").join(workspace.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
