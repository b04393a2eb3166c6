//! The user's installation of Serena: where it is, how it is configured, and the command that starts it.

use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{env, fs, io};

use dsh_core::paths;
use serde_yaml::Value;
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::Problem;
use crate::settings::{DEFAULT_CONTEXT, Settings};

const LEAN_CONTEXT: &str = include_str!("context.yml");
/// The host's own MCP client keeps back every variable whose name holds one of these.
const CREDENTIAL_WORDS: [&str; 4] = ["KEY", "PASSWORD", "SECRET", "TOKEN"];

pub(crate) struct Install {
    settings: Arc<Settings>,
    /// Serena's whole environment. Of two variables with one name, the later counts.
    variables: Vec<(OsString, OsString)>,
    /// Learnt at the first start, so that later ones do not try `--agent-interface` in vain.
    pub(super) is_version_1: AtomicBool,
}

impl Install {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self::inheriting(settings, env::vars_os())
    }

    fn inheriting(settings: Arc<Settings>, inherited: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let own = settings.variables().map(|(name, value)| (name.into(), value.into()));
        let variables = inherited.filter(|(name, _)| !is_private(name)).chain(own).collect();
        Self { settings, variables, is_version_1: AtomicBool::new(false) }
    }

    pub fn program(&self) -> Result<PathBuf, Problem> {
        let command = &self.settings.command;
        let here = env::current_dir().unwrap_or_default();
        which::which_in(paths::expand_home(command), Some(self.search_path()), here).map_err(|_| {
            let fix = "run `uv tool install serena-agent` (uv is at https://docs.astral.sh/uv/), \
                       or set `command` to the program's path, without arguments";
            Problem::new(format_args!("{command} not found"), fix)
        })
    }

    /// Serena's own folder.
    pub fn home(&self) -> PathBuf {
        self.variable("SERENA_HOME").map_or_else(|| self.user_home().join(".serena"), PathBuf::from)
    }

    pub fn config_file(&self) -> PathBuf {
        self.home().join("serena_config.yml")
    }

    /// A key of the user's Serena configuration, which we only ever read.
    pub fn configured(&self, key: &str) -> Option<Value> {
        read_yaml(&self.config_file())?.get(key).cloned()
    }

    /// Where Serena keeps, or will write, a workspace's `project.yml`.
    pub fn project_file(&self, root: &Path) -> PathBuf {
        let usual = root.join(".serena");
        let moved = self.configured("project_serena_folder_location").and_then(|template| {
            let name = root.file_name()?.to_str()?;
            let fill = |piece: &str| piece.replace("$projectFolderName", name);
            let pieces: Vec<_> = template.as_str()?.split("$projectDir").map(fill).collect();
            path::absolute(pieces.join(root.to_str()?)).ok()
        });
        moved.filter(|moved| moved.is_dir() || !usual.is_dir()).unwrap_or(usual).join("project.yml")
    }

    /// The context that the user has named or made, if any.
    pub fn users_context(&self) -> Option<PathBuf> {
        let name = &self.settings.context;
        if !name.eq_ignore_ascii_case(DEFAULT_CONTEXT) {
            return Some(paths::expand_home(name));
        }
        let is_made = |name: &&str| self.home().join("contexts").join(format!("{name}.yml")).exists();
        [name, DEFAULT_CONTEXT].into_iter().find(is_made).map(PathBuf::from)
    }

    /// The command for one workspace, and the file of our context, which has to stay until Serena has answered.
    pub(super) fn command(&self, root: &Path) -> Result<(Command, Option<NamedTempFile>), Problem> {
        let mut command = Command::new(self.program()?);
        command.env_clear().envs(self.variables.iter().cloned()).env("PATH", self.search_path());
        command.arg("start-mcp-server").arg("--project").arg(root).args(["--log-level", "WARNING"]);
        if !self.settings.dashboard {
            for flag in ["--enable-web-dashboard", "--open-web-dashboard", "--enable-gui-log-window"] {
                command.args([flag, "false"]);
            }
        }
        if let Some(context) = self.users_context() {
            command.arg("--context").arg(context);
            return Ok((command, None));
        }
        let file = temporary_yaml(&self.lean_context()).map_err(|error| {
            Problem::new(format_args!("cannot write Serena's context: {error}"), "make the temporary folder writable")
        })?;
        command.arg("--context").arg(file.path());
        Ok((command, Some(file)))
    }

    /// A context's fixed tools override the user's configuration, so we apply its choice of tools ourselves.
    fn lean_context(&self) -> Value {
        let chosen = |key| self.configured(key).and_then(|list| list.as_sequence().cloned()).unwrap_or_default();
        let mut context: Value = serde_yaml::from_str(LEAN_CONTEXT).expect("context.yml is YAML");
        let tools = context["fixed_tools"].as_sequence_mut().expect("context.yml lists tools");
        if chosen("fixed_tools").is_empty() {
            let excluded = chosen("excluded_tools");
            tools.extend(chosen("included_optional_tools"));
            tools.retain(|tool| !excluded.contains(tool));
        } else {
            tools.clear();
        }
        context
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
        let inherited = self.variable("PATH");
        let folders = inherited.into_iter().flat_map(env::split_paths).chain(tool_folders.into_iter().flatten());
        env::join_paths(folders).unwrap_or_else(|_| inherited.unwrap_or_default().to_owned())
    }

    fn user_home(&self) -> PathBuf {
        let name = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        self.variable(name).map(PathBuf::from).or_else(env::home_dir).unwrap_or_default()
    }

    fn variable(&self, wanted: &str) -> Option<&OsStr> {
        let is_wanted = |name: &OsStr| if cfg!(windows) { name.eq_ignore_ascii_case(wanted) } else { name == wanted };
        self.variables.iter().rfind(|(name, _)| is_wanted(name)).map(|(_, value)| &**value).filter(|v| !v.is_empty())
    }
}

pub(super) fn read_yaml(file: &Path) -> Option<Value> {
    serde_yaml::from_str(fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}')).ok()
}

fn is_private(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    name.starts_with("DSH_") || CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

fn temporary_yaml(value: &Value) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("dsh-").suffix(".yml").tempfile()?;
    serde_yaml::to_writer(&mut file, value).map_err(io::Error::other)?;
    Ok(file)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;

    /// A user with a short `PATH`, whose Serena is where `uv tool` puts it.
    fn user(settings: serde_json::Value) -> (tempfile::TempDir, Install) {
        let home = tempfile::tempdir().unwrap();
        [".local/bin", ".serena/contexts"].iter().for_each(|f| fs::create_dir_all(home.path().join(f)).unwrap());
        symlink("/bin/sh", home.path().join(".local/bin/serena")).unwrap();
        let names = ["PATH", "DEEPSEEK_API_KEY", "gh_token", "MY_SECRET", "PGPASSWORD", "DSH_HOME", "LANG"];
        let inherited = names.map(|name| (name.into(), "/nowhere".into())).into_iter();
        let settings = Arc::new(serde_json::from_value(settings).unwrap());
        let install = Install::inheriting(settings, inherited.chain([("HOME".into(), home.path().into())]));
        (home, install)
    }

    fn arguments(install: &Install) -> String {
        let (command, _context) = install.command(Path::new("/srv/shop")).unwrap();
        command.as_std().get_args().map(|word| word.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn serena_is_found_off_the_path_and_gets_only_the_credentials_named_for_it() {
        let (home, install) = user(json!({"env": {"OWN_TOKEN": "x"}}));
        let (command, _) = install.command(Path::new("/srv/shop")).unwrap();
        assert_eq!(command.as_std().get_program(), home.path().join(".local/bin/serena"));
        let names: Vec<_> = command.as_std().get_envs().map(|(name, _)| name).collect();
        assert_eq!(names, ["HOME", "LANG", "OWN_TOKEN", "PATH"]);
        assert_eq!(user(json!({"command": "serina"})).1.program().unwrap_err().cause, "serina not found");
    }

    #[test]
    fn the_users_context_and_dashboard_come_before_ours() {
        assert_eq!(user(json!({"context": "DSH"})).1.users_context(), None);
        let (home, install) = user(json!({}));
        assert!(arguments(&install).ends_with(".yml") && arguments(&install).contains("--open-web-dashboard false"));
        fs::write(home.path().join(".serena/contexts/dsh.yml"), "").unwrap();
        assert!(arguments(&install).ends_with("--context dsh"));
        let (_home, install) = user(json!({"context": "ide", "dashboard": true}));
        assert_eq!(arguments(&install), "start-mcp-server --project /srv/shop --log-level WARNING --context ide");
    }

    #[test]
    fn the_users_choice_of_tools_holds_in_our_context() {
        let (_home, install) = user(json!({}));
        let tools = |config: &str| -> Vec<String> {
            fs::write(install.config_file(), config).unwrap();
            serde_yaml::from_value(install.lean_context()["fixed_tools"].clone()).unwrap()
        };
        let mut expected = tools("excluded_tools:\nfixed_tools: []");
        assert_eq!(expected.len(), 11);
        expected.retain(|tool| tool != "rename_symbol");
        expected.push("restart_language_server".into());
        assert_eq!(
            tools("excluded_tools: [rename_symbol]\nincluded_optional_tools: [restart_language_server]"),
            expected
        );
        assert_eq!(tools("fixed_tools: [find_symbol]"), [""; 0], "none of ours leaves theirs");
    }

    #[test]
    fn a_moved_project_folder_is_followed_however_the_configuration_was_saved() {
        let (_home, install) = user(json!({}));
        assert_eq!(install.project_file(Path::new("/srv/店 1")), Path::new("/srv/店 1/.serena/project.yml"));
        let config = "\u{feff}projects: []\r\n\r\nproject_serena_folder_location: /meta/$projectFolderName/s\r\n";
        fs::write(install.config_file(), config).unwrap();
        assert_eq!(install.project_file(Path::new("/srv/店 1")), Path::new("/meta/店 1/s/project.yml"));
    }
}
