//! A repository's files on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use dsh_core::disk::files::{Stamp, git_root, is_excluded, is_within, join, modified, read, relative, walk};
use dsh_core::paths;

pub fn current_folder() -> Result<PathBuf> {
    Ok(paths::real(&std::env::current_dir().context("cannot tell the current folder")?))
}

/// Where evidence about a folder's files is looked for: its git repository, else the folder of the nearest
/// repository pack, else the agent's own. A home folder is never searched.
pub fn evidence_root<'a>(folder: &'a Path, cwd: &'a Path) -> Option<&'a Path> {
    let home = paths::real(&paths::expand_home("~"));
    let is_usable = |root: &&Path| folder.starts_with(root) && !home.starts_with(root) && root.parent().is_some();
    let has_pack =
        |root: &&Path| ["yml", "yaml", "json"].iter().any(|end| root.join(format!(".dsh/pack.{end}")).is_file());
    let of_pack = || folder.ancestors().filter(is_usable).find(has_pack);
    git_root(folder).filter(is_usable).or_else(of_pack).or(Some(cwd).filter(is_usable))
}

/// The folder and the name of a path with `/`.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Where a written path leads from a folder of the repository. `None` if it leads out of the repository.
pub fn resolve(folder: &str, written: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(written.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
