//! The `qmd` command on this machine.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use dsh_core::{blocking, paths};
use tokio::process::Command;

pub const INSTALL_QMD: &str = "install it with `npm install -g @tobilu/qmd`, or set `qmdCommand` to its path";

/// A name on `PATH`, or a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Program(pub String);

impl Program {
    pub async fn find(&self) -> Result<PathBuf> {
        let name = paths::expand_home(&self.0);
        blocking(move || which::which(name)).await.map_err(|_| anyhow!("the program `qmd` was not found"))
    }

    /// QMD, working on the person's own index.
    pub async fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.find().await?);
        // Unless an index is named, QMD takes up a `.qmd` folder in or above its directory, which may be a stranger's.
        command.args(["--index", "index"]);
        // With this set QMD refuses to load a model.
        command.env_remove("CI");
        // Nor should a version manager or a runtime find a project's files there.
        command.current_dir(std::env::home_dir().unwrap_or_else(std::env::temp_dir)).env_remove("PWD");
        Ok(command)
    }
}
