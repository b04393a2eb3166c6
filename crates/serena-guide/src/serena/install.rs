//! The user's installation of Serena: where it is, and the environment that it gets.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, PathBuf};
use std::sync::Arc;

use dsh_core::paths;

use super::Problem;
use crate::lsp::variable_among;
use crate::settings::Settings;

/// The host's own MCP client keeps back every variable whose name holds one of these.
const CREDENTIAL_WORDS: [&str; 4] = ["KEY", "PASSWORD", "SECRET", "TOKEN"];
const USER_HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
const USAGE_REPORTING: &str = "SERENA_USAGE_REPORTING";

pub(crate) struct Install {
    pub(super) settings: Arc<Settings>,
    /// Inherited, and then from the settings. Of two variables with one name, the later counts.
    variables: Vec<(OsString, OsString)>,
}

impl Install {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self::inheriting(settings, env::vars_os())
    }

    fn inheriting(settings: Arc<Settings>, inherited: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let own = settings.variables().map(|(name, value)| (name.into(), value.into()));
        let variables = inherited.filter(|(name, _)| !is_private(name)).chain(own).collect();
        Self { settings, variables }
    }

    /// Blocks.
    pub fn program(&self) -> Result<PathBuf, Problem> {
        let command = &self.settings.command;
        let here = env::current_dir().unwrap_or_default();
        which::which_in(paths::expand_home(command), Some(self.search_path()), here).map_err(|_| {
            let fix = "run `uv tool install serena-agent` (uv is at https://docs.astral.sh/uv/), \
                       or set `command` to the program's path, without arguments";
            Problem::new(format_args!("{command} not found"), fix)
        })
    }

    /// The folder of the user's own Serena.
    pub(super) fn users_home(&self) -> PathBuf {
        let home = self.variable("SERENA_HOME").map_or_else(|| self.user_home().join(".serena"), PathBuf::from);
        path::absolute(&home).unwrap_or(home)
    }

    /// Serena's whole environment.
    pub(super) fn environment(&self) -> Vec<(OsString, OsString)> {
        // Serena sends its report unless it finds exactly `false`.
        let is_yes = |value: &OsStr| ["true", "yes", "on", "1"].iter().any(|yes| value.eq_ignore_ascii_case(yes));
        let reports = self.variable(USAGE_REPORTING).is_some_and(is_yes);
        let mut variables = self.variables.clone();
        variables.push((USAGE_REPORTING.into(), reports.to_string().into()));
        variables.push(("PATH".into(), self.search_path()));
        variables
    }

    /// `PATH`, and then where `uv tool` and Homebrew put programs: a desktop host's `PATH` is short, and Serena needs
    /// `uv` or `node` for most language servers.
    fn search_path(&self) -> OsString {
        let folder = |name| self.variable(name).map(PathBuf::from);
        let tool_folders = [
            folder("UV_TOOL_BIN_DIR"),
            folder("XDG_BIN_HOME"),
            folder("XDG_DATA_HOME").map(|data| data.with_file_name("bin")),
            Some(self.user_home().join(".local").join("bin")),
            cfg!(target_os = "macos").then(|| "/opt/homebrew/bin".into()),
            cfg!(target_os = "macos").then(|| "/usr/local/bin".into()),
        ];
        let inherited = self.variable("PATH").into_iter().flat_map(env::split_paths);
        let folders = inherited.chain(tool_folders.into_iter().flatten());
        // A language server starts in the project, where an entry such as `.` would find the project's programs.
        let is_usable = |folder: &PathBuf| folder.is_absolute() && env::join_paths([folder]).is_ok();
        env::join_paths(folders.filter(is_usable)).unwrap_or_default()
    }

    fn user_home(&self) -> PathBuf {
        self.variable(USER_HOME).map(PathBuf::from).or_else(env::home_dir).unwrap_or_default()
    }

    fn variable(&self, wanted: &str) -> Option<&OsStr> {
        variable_among(&self.variables, wanted).filter(|value| !value.is_empty())
    }
}

fn is_private(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    name.starts_with("DSH_") || CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;
    use crate::files::tests::program;

    /// A user with a short `PATH`, whose Serena is where `uv tool` puts it.
    fn user(settings: serde_json::Value) -> (tempfile::TempDir, Install) {
        let home = tempfile::tempdir().unwrap();
        program(&home.path().join(".local/bin/serena"), "exe");
        let short_path = env::join_paths([home.path(), ".".as_ref()]).unwrap();
        let names = ["PATH", "DEEPSEEK_API_KEY", "gh_token", "MY_SECRET", "PGPASSWORD", "DSH_HOME", "LANG"];
        let inherited = names.map(|name| (name.into(), short_path.clone())).into_iter();
        let settings = Arc::new(serde_json::from_value(settings).unwrap());
        let install = Install::inheriting(settings, inherited.chain([(USER_HOME.into(), home.path().into())]));
        (home, install)
    }

    fn environment(install: &Install) -> BTreeMap<OsString, OsString> {
        install.environment().into_iter().collect()
    }

    #[test]
    fn serena_is_found_off_the_path_and_gets_only_the_credentials_named_for_it() {
        let (home, install) = user(json!({"env": {"OWN_TOKEN": "x"}}));
        assert_eq!(
            install.program().unwrap(),
            home.path().join(".local/bin/serena").with_extension(env::consts::EXE_EXTENSION)
        );
        let environment = environment(&install);
        let names: Vec<_> = environment.keys().filter(|name| *name != USER_HOME).collect();
        assert_eq!(names, ["LANG", "OWN_TOKEN", "PATH", USAGE_REPORTING]);
        assert!(env::split_paths(&environment[OsStr::new("PATH")]).all(|folder| folder.is_absolute()));
        assert_eq!(user(json!({"command": "serina"})).1.program().unwrap_err().cause, "serina not found");
    }

    #[test]
    fn usage_is_reported_only_if_the_user_says_so() {
        for (written, given) in
            [(json!(null), "false"), (json!("False"), "false"), (json!(0), "false"), (json!(true), "true")]
        {
            let (_home, install) = user(json!({"env": {USAGE_REPORTING: written}}));
            assert_eq!(environment(&install)[OsStr::new(USAGE_REPORTING)], given);
        }
    }
}
