//! The repository's releases, through the `gh` command.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Releases, commit};
use crate::workspace::{Run, root};

pub struct GitHub;

fn release(action: &str) -> Command {
    let mut gh = Command::new("gh");
    gh.args(["release", action]).current_dir(root());
    gh
}

impl Releases for GitHub {
    fn tags(&self) -> Result<Vec<String>> {
        let only_tags = ["--exclude-drafts", "--limit", "10000", "--json", "tagName", "--jq", ".[].tagName"];
        Ok(release("list").args(only_tags).read()?.lines().map(str::to_owned).collect())
    }

    fn create(&self, tag: &str, notes: &Path, files: &[PathBuf]) -> Result<()> {
        let mut create = release("create");
        create.args([tag, "--title", tag, "--latest=false", "--target", &commit("HEAD")?]);
        create.arg("--notes-file").arg(notes).args(files).run()
    }

    fn download(&self, tag: &str, file: &str, folder: &Path) -> Result<()> {
        release("download").args([tag, "--pattern", file, "--dir"]).arg(folder).run()
    }

    fn make_latest(&self, tag: &str, files: &[PathBuf]) -> Result<()> {
        release("upload").args([tag, "--clobber"]).args(files).run()?;
        release("edit").args([tag, "--latest"]).run()
    }
}
