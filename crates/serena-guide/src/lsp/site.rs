//! Where a project's language servers run.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use dsh_core::paths;

pub(crate) struct Site {
    /// The project's real path.
    pub root: PathBuf,
    /// Whether the project's own programs may run.
    pub is_trusted: bool,
    /// The whole environment. Of two variables with one name, the later counts.
    pub variables: Vec<(OsString, OsString)>,
    /// The folder into which Serena downloads language servers.
    pub downloads: PathBuf,
    /// A folder of ours for what a server builds, so that it never locks the project's own.
    pub builds: PathBuf,
}

impl Site {
    pub fn variable(&self, wanted: &str) -> Option<&OsStr> {
        self.variables.iter().rfind(|(name, _)| name == wanted).map(|(_, value)| value.as_os_str())
    }

    /// A program, given by its name or path. Blocks.
    pub(super) fn find(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(paths::expand_home(program.as_ref()), self.variable("PATH"), &self.root).ok()
    }

    /// The nearest thing with one of these names, in the folders from the file's up to the root. Blocks.
    pub(super) fn nearest(&self, file: &Path, names: &[&str]) -> Option<PathBuf> {
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root));
        folders.flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|path| path.exists())
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.iter().cloned()).current_dir(&self.root);
        command
    }
}
