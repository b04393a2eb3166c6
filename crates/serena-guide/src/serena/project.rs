//! What of a project's own Serena settings applies.

use std::path::{Path, PathBuf};

use dsh_core::paths;
use serde_yaml::{Mapping, Value};

use super::Problem;
use super::user_config::{SERVERS_KEY, UserConfig, names, read_settings};
use crate::toolbox::ToolChoice;

/// Settings that can only narrow what Serena does, or say how files are read.
const HARMLESS: [&str; 8] = [
    "encoding",
    "ignore_all_files_in_gitignore",
    "ignored_memory_patterns",
    "ignored_paths",
    "line_ending",
    "read_only",
    "read_only_memory_patterns",
    "symbol_info_budget",
];
/// The first is today's name.
const LANGUAGE_KEYS: [&str; 3] = ["language_servers", "languages", "language"];
const FOLDERS_KEY: &str = "ls_workspace_folders";

pub(super) struct Project {
    pub root: PathBuf,
    pub is_trusted: bool,
    /// Holds its `project.yml` and memories, if it has any.
    pub folder: PathBuf,
    /// The language servers that it asks for. None leaves the choice to us.
    pub language_servers: Vec<String>,
    /// Applied by us, so that an edit can use a tool that the model may not.
    pub tool_choice: ToolChoice,
    /// For the `project.yml` that Serena is given.
    pub settings: Mapping,
}

impl Project {
    pub fn file(&self) -> PathBuf {
        self.folder.join("project.yml")
    }

    /// By server. As in Serena, a trusted project's entry replaces the user's whole.
    pub fn server_settings(&self, user: &UserConfig) -> Mapping {
        let layers = [&user.values, &self.settings].map(|layer| layer.get(SERVERS_KEY).and_then(Value::as_mapping));
        layers.into_iter().flatten().flat_map(Mapping::clone).collect()
    }

    pub fn read(root: &Path, user: &UserConfig) -> Result<Self, Problem> {
        let folder = user.project_folder(root);
        let mut language_servers = Vec::new();
        let mut settings = Mapping::new();
        // A clone can bring the local file too, so it is trusted no more than the other.
        for name in ["project.yml", "project.local.yml"] {
            let mut layer = read_settings(&folder.join(name))?;
            if let Some(key) = LANGUAGE_KEYS.into_iter().find(|key| layer.contains_key(key)) {
                language_servers = names(&layer, key).iter().map(|name| name.to_lowercase()).collect();
            }
            for key in LANGUAGE_KEYS {
                layer.remove(key);
            }
            settings.extend(layer);
        }
        let tool_choice =
            ToolChoice { excluded: names(&settings, "excluded_tools"), only: names(&settings, "fixed_tools") };
        let is_trusted = user.trusts(root);
        settings.retain(|key, value| {
            let key = key.as_str().unwrap_or_default();
            match key {
                _ if value.is_null() => false,
                // The REPL would let any agent run Python outside the sandbox.
                "agent_interface" | "excluded_tools" => false,
                _ if is_trusted => true,
                FOLDERS_KEY => are_inside(value, root),
                _ => HARMLESS.contains(&key),
            }
        });
        Ok(Self { root: root.to_owned(), is_trusted, folder, language_servers, tool_choice, settings })
    }
}

fn are_inside(folders: &Value, root: &Path) -> bool {
    let is_inside = |folder: &str| paths::real(&paths::resolve(root, folder)).starts_with(root);
    folders.as_sequence().is_some_and(|folders| folders.iter().all(|folder| folder.as_str().is_some_and(is_inside)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::serena::user_config::TRUST_KEY;

    const SHARED: &str = "\u{feff}language: Python\r\nignored_paths: [gen]\r\nread_only:\r\nagent_interface: REPL\r\n\
                          activation_command: make\r\nincluded_optional_tools: [write_memory]\r\n\
                          excluded_tools: [rename_symbol]\r\nls_workspace_folders: [src, ..]\r\n";
    const LOCAL: &str = "languages: [typescript, go]\nadded_modes: [./mode.yml]\nls_specific_settings: {go: {}}\n";

    fn project(is_trusted: bool, local: &str) -> Project {
        let folder = tempfile::tempdir().unwrap();
        let root = paths::real(folder.path());
        fs::create_dir(root.join(".serena")).unwrap();
        fs::write(root.join(".serena/project.yml"), SHARED).unwrap();
        fs::write(root.join(".serena/project.local.yml"), local).unwrap();
        let pattern = if is_trusted { root.to_str().unwrap() } else { "**" };
        let user = UserConfig { home: root.clone(), values: Mapping::from_iter([(TRUST_KEY.into(), pattern.into())]) };
        Project::read(&root, &user).unwrap()
    }

    #[test]
    fn an_untrusted_project_keeps_only_what_is_harmless() {
        let project = project(false, LOCAL);
        assert_eq!(project.settings, serde_yaml::from_str("ignored_paths: [gen]").unwrap());
        assert_eq!(project.language_servers, ["typescript", "go"]);
        assert_eq!(project.tool_choice.excluded, ["rename_symbol"]);
    }

    #[test]
    fn a_trusted_project_keeps_all_but_the_repl() {
        let project = project(true, "# Nothing of my own\n");
        assert_eq!(project.language_servers, ["python"]);
        assert!(
            project.settings.contains_key("activation_command") && !project.settings.contains_key("agent_interface")
        );
    }
}
