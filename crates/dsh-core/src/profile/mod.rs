//! Finds a plugin's settings in the user's profiles, without asking the host. `editor` changes them.

pub mod editor;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use crate::config::Settings;
use crate::text::without_bom;
use crate::{Config, Home, form};

pub const PATCH: &str = "cordis.patch.yml";
const EXPRESSION: &str = "!js";

/// A plugin's row, once the patches are applied.
#[derive(Default)]
pub struct Row {
    /// The profile that it was read from, if the plugin is installed there.
    pub profile: Option<String>,
    pub disabled: bool,
    /// Whether the main switch on the Plugins page has taken the bundle out of the profile.
    pub switched_off: bool,
    pub unknown: Vec<Unknown>,
    config: Value,
    /// Whether the user has written anything for it.
    pub patched: bool,
    unreadable: Vec<String>,
}

/// What only a running host can tell: the value of a `!!js` expression, or what a file says that is not UTF-8.
#[derive(Debug, PartialEq)]
pub enum Unknown {
    Disabled,
    Config,
    Setting(String),
    File(PathBuf),
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = match self {
            Self::File(file) => return write!(f, "{} is not UTF-8, so it was not read", file.display()),
            Self::Disabled => "disabled",
            Self::Config => "config",
            Self::Setting(name) => name,
        };
        write!(f, "`{name}` is a `!!js` expression, whose value only a running host knows")
    }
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
        let preference = |row: &Self| {
            (row.disabled || row.switched_off, !row.patched, row.profile.as_deref() != Some("web"), row.profile.clone())
        };
        Ok(rows.min_by_key(preference).unwrap_or_else(|| Self::read(home, id, None)))
    }

    /// The settings that the engine would run with, and what is wrong with them.
    pub fn settings<C: Config>(&self) -> (C, Vec<String>) {
        let (config, problems) = Settings::default().update(&self.config);
        (config, self.unreadable.iter().cloned().chain(problems.into_iter().map(|problem| problem.en)).collect())
    }

    /// Whether any patch gives the setting a value, or may do so.
    pub fn has(&self, setting: &str) -> bool {
        let may_give_it = |unknown: &Unknown| match unknown {
            Unknown::Setting(name) => name == setting,
            Unknown::Config | Unknown::File(_) => true,
            Unknown::Disabled => false,
        };
        self.config.get(setting).is_some_and(|value| !value.is_null()) || self.unknown.iter().any(may_give_it)
    }

    /// Takes the values that a running engine reports in place of those that were read.
    pub fn overrule(&mut self, in_force: &Map<String, Value>) {
        let whole = in_force.iter().filter(|(_, value)| form::is_whole(value));
        let mut config = self.config.as_object().cloned().unwrap_or_default();
        config.extend(whole.map(|(name, value)| (name.clone(), value.clone())));
        self.unknown.retain(|unknown| match unknown {
            Unknown::Disabled => false,
            Unknown::Setting(name) => !config.contains_key(name),
            Unknown::Config | Unknown::File(_) => true,
        });
        self.config = config.into();
    }

    fn read(home: &Home, id: &str, profile: Option<&str>) -> Self {
        let mut row = Self::default();
        if let Some(name) = profile {
            let folder = home.path().join("profiles").join(name);
            let shipped = folder.join("node_modules").join(format!("dsh-{id}")).join(PATCH);
            row.profile = shipped.exists().then(|| name.to_owned());
            row.switched_off = row.profile.is_some() && is_left_out(&folder, id);
            row.apply(&shipped, id);
            row.patched = row.apply(&folder.join(PATCH), id);
        }
        row.apply(&home.path().join(PATCH), id);
        row
    }

    /// Applies one patch file, and says whether it names the row.
    fn apply(&mut self, file: &Path, id: &str) -> bool {
        let patches = match fs::read_to_string(file) {
            Ok(text) => self.parse(&text, file),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                self.unknown.push(Unknown::File(file.to_owned()));
                return false;
            }
            Err(_) => return false,
        };
        let patches = patches.as_array().into_iter().flatten();
        let entries = patches.flat_map(|patch| patch["insert"].as_array().into_iter().flatten().chain([patch]));
        let mut named = false;
        for entry in entries.filter(|entry| entry["id"] == id) {
            named = true;
            self.disabled = entry["disabled"].as_bool().unwrap_or(self.disabled);
            if has_expression(&entry["disabled"]) {
                self.unknown.push(Unknown::Disabled);
            }
            // A patch replaces the whole config.
            if let Some(config) = entry.get("config") {
                self.take_config(config);
            }
        }
        named
    }

    fn parse(&mut self, text: &str, file: &Path) -> Value {
        // The parser drops a tag with two marks. One with a single mark becomes a table, whose only key is the tag.
        let text = without_bom(text).replace("!!js ", &format!("{EXPRESSION} "));
        let parsed = serde_yaml::from_str::<serde_yaml::Value>(&text).map_err(anyhow::Error::from);
        parsed.and_then(|yaml| Ok(serde_json::to_value(yaml)?)).unwrap_or_else(|error| {
            self.unreadable.push(format!("{} cannot be read: {error}", file.display()));
            Value::Null
        })
    }

    fn take_config(&mut self, config: &Value) {
        self.unknown.retain(|unknown| !matches!(unknown, Unknown::Config | Unknown::Setting(_)));
        if config.get(EXPRESSION).is_some() {
            self.unknown.push(Unknown::Config);
            self.config = Value::Null;
            return;
        }
        self.config = config.clone();
        let Some(settings) = self.config.as_object_mut() else { return };
        for (name, _) in settings.iter().filter(|(_, value)| has_expression(value)) {
            self.unknown.push(Unknown::Setting(name.clone()));
        }
        settings.retain(|_, value| !has_expression(value));
    }
}

fn has_expression(value: &Value) -> bool {
    match value {
        Value::Object(table) => table.contains_key(EXPRESSION) || table.values().any(has_expression),
        Value::Array(items) => items.iter().any(has_expression),
        _ => false,
    }
}

/// Whether the profile lists its bundles, and this one is not among them.
fn is_left_out(profile: &Path, id: &str) -> bool {
    let manifest = fs::read_to_string(profile.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_str(without_bom(&manifest)).unwrap_or_default();
    let bundles = manifest["dsh"]["profile"]["bundles"].as_array();
    bundles.is_some_and(|bundles| !bundles.contains(&format!("dsh-{id}").into()))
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

    #[test]
    fn what_only_a_host_knows_is_named_and_not_guessed() {
        let patch =
            "- id: x\n  disabled: !!js true\n  config:\n    enabled: !!js 1 > 0\n    env: {A: !!js b}\n    limit: 3\n";
        let folder = home_with(&[("profiles/web/cordis.patch.yml", patch)]);
        fs::write(folder.path().join(PATCH), b"\xff\xfe[\0]\0").unwrap();
        let mut row = Row::find(&Home::at(folder.path()), "x", None).unwrap();
        assert_eq!(row.config, json!({"limit": 3}));
        let setting = |name: &str| Unknown::Setting(name.into());
        let file = Unknown::File(folder.path().join(PATCH));
        assert_eq!(row.unknown, [Unknown::Disabled, setting("enabled"), setting("env"), file]);

        row.overrule(json!({"enabled": true, "url": "https://qmd.test/…"}).as_object().unwrap());
        assert_eq!(row.config, json!({"limit": 3, "enabled": true}));
        assert_eq!(row.unknown[0], setting("env"));
    }

    #[test]
    fn an_expression_is_named_once_and_only_while_it_counts() {
        let unknown = |files: &[_]| Row::find(&Home::at(home_with(files).path()), "x", None).unwrap().unknown;
        let computed = ("profiles/web/cordis.patch.yml", "- id: x\n  config: !!js settings()\n");
        assert_eq!(unknown(&[computed]), [Unknown::Config]);
        assert_eq!(unknown(&[computed, (PATCH, "- {id: x, config: {limit: 9}}")]), []);
    }

    #[test]
    fn a_bundle_that_the_page_has_switched_off_is_seen() {
        let manifest = r#"{"dsh": {"profile": {"bundles": ["dsh-other"]}}}"#;
        let folder = home_with(&[("profiles/web/package.json", manifest)]);
        let home = Home::at(folder.path());
        assert!(Row::find(&home, "x", Some("web")).unwrap().switched_off);
        assert_eq!(Row::find(&home, "x", None).unwrap().profile.unwrap(), "work");
    }
}
