//! The QMD commands that bring some collections up to date, and leave the others alone.

use std::fs;

use anyhow::{Result, bail};
use dsh_core::blocking;
use dsh_core::child::Child;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::Program;
use super::config::{FILE_NAME, FOLDER_VARIABLE, QmdConfig};

/// What `qmd embed` prints, with exit status 0, when it has done nothing.
const BUSY: &str = "Another embed process is already running";

/// Indexes the new and changed files of these collections, for keyword search.
///
/// `qmd update` takes no names. It would index every collection, and run the command that each may have, such as
/// `git pull`. So it is given a copy of its settings that has only these. Its database mirrors the settings, and the
/// next QMD command that runs on the real ones puts the other collections' entries back. Their files and vectors stay.
pub async fn update(program: &Program, names: &[String]) -> Result<()> {
    let names = names.to_vec();
    let narrowed = blocking(move || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join(FILE_NAME), QmdConfig::read()?.narrowed_to(&names)?)?;
        anyhow::Ok(folder)
    });
    let narrowed = narrowed.await?;
    let mut update = program.command().await?;
    update.arg("update").env(FOLDER_VARIABLE, narrowed.path());
    let updated = run(update, "qmd update").await;
    blocking(move || drop(narrowed)).await;

    let mut restore = program.command().await?;
    restore.args(["collection", "list"]);
    updated.and(run(restore, "qmd collection list").await)
}

/// The command that embeds what the collection lacks. An older QMD embeds what any collection lacks.
pub async fn embedding(program: &Program, name: &str) -> Result<Command> {
    let mut command = program.command().await?;
    command.args(["embed", &format!("--collection={name}")]);
    Ok(command)
}

/// Runs the command without showing its output. It ends if the future is dropped.
pub async fn run(command: Command, label: &str) -> Result<()> {
    let (mut child, output, input) = Child::spawn(command, |_| true).await?;
    drop(input);
    let mut lines = BufReader::new(output).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        if line.starts_with(BUSY.as_bytes()) {
            bail!("`{label}` is running already");
        }
    }
    if !child.ended().await?.success() {
        bail!("`{label}` failed: {}", child.last_words().await);
    }
    Ok(())
}
