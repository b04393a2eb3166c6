//! Where a project's language servers run.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use dsh_core::paths;
use tempfile::TempDir;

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
    /// The servers' temporary files, which go when this does.
    pub scratch: Option<TempDir>,
}

impl Site {
    /// typescript-language-server leaves a temporary folder behind at each start. Blocks.
    pub fn with_scratch(mut self) -> Self {
        let parent = self.variable("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
        self.scratch = TempDir::with_prefix_in("dsh-serena-", parent).ok();
        if let Some(scratch) = &self.scratch {
            self.variables.extend(["TMPDIR", "TEMP", "TMP"].map(|name| (name.into(), scratch.path().into())));
        }
        self
    }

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

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::lsp::dialect::tests::site;

    #[test]
    fn what_a_server_leaves_in_its_temporary_folder_goes_with_the_site() {
        let site = site(Path::new("/"), Path::new("/bin")).with_scratch();
        let printed = site.command("/bin/sh").args(["-c", "mkdir \"$TMPDIR/left\" && echo \"$TMPDIR/left\""]).output();
        let left = PathBuf::from(String::from_utf8(printed.unwrap().stdout).unwrap().trim());
        assert!(left.is_dir());
        drop(site);
        assert!(!left.exists());
    }
}
