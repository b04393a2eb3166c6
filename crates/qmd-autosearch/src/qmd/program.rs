//! The `qmd` command on this machine.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use dsh_core::child::Child;
use dsh_core::{blocking, paths};
use tokio::process::Command;

pub const INSTALL_QMD: &str = "install it with `npm install -g @tobilu/qmd`, or set `qmdCommand` to its path";

/// QMD, working on the index in one folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// A name on `PATH`, or a path.
    pub name: String,
    pub folder: PathBuf,
}

impl Program {
    pub const SETTINGS: &str = "index.yml";
    pub const DATABASE: &str = "index.sqlite";

    pub async fn find(&self) -> Result<PathBuf> {
        let name = paths::expand_home(&self.name);
        blocking(move || which::which(name)).await.map_err(|_| anyhow!("the program `qmd` was not found"))
    }

    pub async fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(self.find().await?);
        // QMD's launcher keeps llama.cpp's log out of the pipe only if `mcp` is the first argument.
        command.args(arguments);
        // Unless an index is named, QMD takes up a `.qmd` folder in or above its directory, which may be a stranger's.
        command.args(["--index", "index"]);
        command.env("QMD_CONFIG_DIR", &self.folder).env("INDEX_PATH", self.folder.join(Self::DATABASE));
        // With this set QMD refuses to load a model.
        command.env_remove("CI");
        // Nor should a version manager or a runtime find a project's files there.
        command.current_dir(std::env::home_dir().unwrap_or_else(std::env::temp_dir)).env_remove("PWD");
        Ok(command)
    }

    /// Runs a command without showing its output. It ends if the future is dropped.
    pub async fn run(&self, arguments: &[&str]) -> Result<()> {
        let (mut child, mut output, _) = Child::spawn(self.command(arguments).await?, |_| true).await?;
        tokio::io::copy(&mut output, &mut tokio::io::sink()).await?;
        if !child.ended().await?.success() {
            bail!("`qmd {}` failed: {}", arguments[0], child.last_words().await);
        }
        Ok(())
    }
}
