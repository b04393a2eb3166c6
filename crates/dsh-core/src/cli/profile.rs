//! Finds a plugin's settings in the user's profiles, for commands that run without the host.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::config::Settings;
use crate::{Config, Home};

const PATCH: &str = "cordis.patch.yml";

/// A plugin's row, once the patches are applied.
#[derive(Default)]
pub struct Row {
    /// The profile that it was read from, if the plugin is installed there.
    pub profile: Option<String>,
    pub disabled: bool,
    config: Value,
    /// Whether the user has written anything for it.
    patched: bool,
    unreadable: Vec<String>,
}

impl Row {
    /// The row in the profile asked for. Otherwise a configured one comes first, and then the web profile's.
    pub fn find(home: &Home, id: &str, asked: Option<&str>) -> Result<Self> {
        let profiles = home.path().join("profiles");
        if let Some(name) = asked {
            ensure!(profiles.join(name).is_dir(), "there is no profile `{name}` in {}", profiles.display());
            return Ok(Self::read(home, id, Some(name)));
        }
        let names =
            fs::read_dir(profiles).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let rows = names.map(|name| Self::read(home, id, Some(&name))).filter(|row| row.profile.is_some());
        let preference =
            |row: &Self| (row.disabled, !row.patched, row.profile.as_deref() != Some("web"), row.profile.clone());
        Ok(rows.min_by_key(preference).unwrap_or_else(|| Self::read(home, id, None)))
    }

    /// The settings that the engine would run with, and what is wrong with them.
    pub fn settings<C: Config>(&self) -> (C, Vec<String>) {
        let (config, problems) = Settings::default().update(&self.config);
        (config, [self.unreadable.clone(), problems].concat())
    }

    fn read(home: &Home, id: &str, profile: Option<&str>) -> Self {
        let mut row = Self::default();
        if let Some(name) = profile {
            let folder = home.path().join("profiles").join(name);
            let shipped = folder.join("node_modules").join(format!("dsh-{id}")).join(PATCH);
            row.profile = shipped.exists().then(|| name.to_owned());
            row.apply(&shipped, id);
            row.patched = row.apply(&folder.join(PATCH), id);
        }
        row.apply(&home.path().join(PATCH), id);
        row
    }

    /// Applies one patch file, and says whether it names the row.
    fn apply(&mut self, file: &Path, id: &str) -> bool {
        let Ok(text) = fs::read_to_string(file) else { return false };
        let patches: Value = serde_yaml::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_else(|error| {
            self.unreadable.push(format!("{} cannot be read: {error}", file.display()));
            Value::Null
        });
        let patches = patches.as_array().into_iter().flatten();
        let entries = patches.flat_map(|patch| patch["insert"].as_array().into_iter().flatten().chain([patch]));
        let mut named = false;
        for entry in entries.filter(|entry| entry["id"] == id) {
            named = true;
            self.disabled = entry["disabled"].as_bool().unwrap_or(self.disabled);
            // A patch replaces the whole config.
            if let Some(config) = entry.get("config") {
                self.config = config.clone();
            }
        }
        named
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn home_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let shipped = "- insert:\n    - {id: x, name: dsh-x, config: {enabled: false}}\n";
        let installs = ["web", "work"].map(|name| format!("profiles/{name}/node_modules/dsh-x/{PATCH}"));
        for (name, text) in installs.iter().map(|name| (name.as_str(), shipped)).chain(files.iter().copied()) {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        folder
    }

    fn found(folder: &tempfile::TempDir, asked: Option<&str>) -> (String, Value) {
        let row = Row::find(&Home::at(folder.path()), "x", asked).unwrap();
        (row.profile.unwrap(), row.config)
    }

    #[test]
    fn the_configured_profile_wins_however_it_was_saved() {
        assert_eq!(found(&home_with(&[]), None), ("web".into(), json!({"enabled": false})));
        let patch =
            "\u{feff}- id: other\r\n  config: !!js process.env.X\r\n\r\n- id: x\r\n  config:\r\n    limit: 3\r\n";
        let folder = home_with(&[("profiles/work/cordis.patch.yml", patch)]);
        assert_eq!(found(&folder, None), ("work".into(), json!({"limit": 3})));
        assert_eq!(found(&folder, Some("web")).1, json!({"enabled": false}));
        assert!(Row::find(&Home::at(folder.path()), "x", Some("wbe")).is_err());
    }

    #[test]
    fn the_homes_patch_comes_last_and_a_broken_one_is_named() {
        let folder = home_with(&[(PATCH, "- {id: x, config: {limit: 9}}"), ("profiles/web/cordis.patch.yml", "- [")]);
        let row = Row::find(&Home::at(folder.path()), "x", None).unwrap();
        assert_eq!(row.config, json!({"limit": 9}));
        assert!(row.unreadable[0].contains("cordis.patch.yml cannot be read"), "{:?}", row.unreadable);
    }
}
