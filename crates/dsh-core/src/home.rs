//! The harness's home folder.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::paths;

/// Where the harness keeps its sessions and profiles, and where plugins keep their own files.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home in that folder.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// As the host finds it: the folder given, else `DSH_HOME` unless blank, else `~/.dsh`.
    pub(crate) fn locate(given: Option<PathBuf>) -> Result<Self> {
        let from_env = || std::env::var_os("DSH_HOME").filter(|home| !home.to_string_lossy().trim().is_empty());
        let folder = paths::expand_home(given.or_else(|| from_env().map(PathBuf::from)).unwrap_or("~/.dsh".into()));
        Ok(Self(path::absolute(&folder).with_context(|| format!("cannot use {folder:?} as the harness home"))?))
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The profile in whose folder a path lies. Blocks.
    pub(crate) fn profile_around(&self, path: &Path) -> Option<String> {
        let path = paths::real(path);
        let mut profiles = std::fs::read_dir(self.0.join("profiles")).ok()?.flatten();
        profiles.find(|profile| path.starts_with(paths::real(&profile.path())))?.file_name().into_string().ok()
    }

    /// The file that holds a profile's settings, for a message.
    pub(crate) fn patch_of(&self, profile: Option<&str>) -> PathBuf {
        self.0.join("profiles").join(profile.unwrap_or("<profile>")).join("cordis.patch.yml")
    }

    /// A plugin's default ledger. The adapter writes there too, when no engine can.
    pub(crate) fn ledger(&self, id: &str) -> PathBuf {
        self.0.join("logs").join(format!("dsh-{id}.log"))
    }
}
