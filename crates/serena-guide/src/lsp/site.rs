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
        variable_among(&self.variables, wanted)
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

/// The last one of that name. Windows ignores a name's letter case.
pub(crate) fn variable_among<'a>(variables: &'a [(OsString, OsString)], wanted: &str) -> Option<&'a OsStr> {
    let is_wanted = |name: &OsStr| if cfg!(windows) { name.eq_ignore_ascii_case(wanted) } else { name == wanted };
    variables.iter().rfind(|(name, _)| is_wanted(name)).map(|(_, value)| value.as_os_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tests::{program, project};
    use crate::lsp::dialect::tests::site;

    #[test]
    fn what_a_server_leaves_in_its_temporary_folder_goes_with_the_site() {
        let (_folder, root) = project(&[]);
        let site = Site { variables: std::env::vars_os().collect(), ..site(&root, &root) }.with_scratch();
        let printed = site.command("node").args(["-p", "fs.mkdtempSync(path.join(os.tmpdir(), 'left'))"]).output();
        let left = PathBuf::from(String::from_utf8(printed.unwrap().stdout).unwrap().trim());
        assert!(left.is_dir());
        drop(site);
        assert!(!left.exists());
    }

    #[test]
    fn a_program_of_npms_is_found_by_its_name_or_path_as_this_system_runs_it() {
        // On Windows npm writes a script for `sh` beside the `.cmd`.
        let (_folder, root) = project(&[(".bin/server", "#!/bin/sh\n")]);
        let server = program(&root.join(".bin/server"), "cmd");
        let name = if cfg!(windows) { "Path" } else { "PATH" };
        let site = Site { variables: vec![(name.into(), root.join(".bin").into())], ..site(&root, &root) };
        assert_eq!(site.find("server").as_ref(), Some(&server));
        assert_eq!(site.find(root.join(".bin/server")), Some(server));
    }
}
