//! Files that list collections: the person's own `index.yml`, which is only read, and ours.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use dsh_core::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::qmd::{Listed, Program};

const VERSION: u32 = 1;
const QMDS_PATTERN: &str = "**/*.md";

/// What matters here of QMD's format. The `update` command that a collection may have is never read, so never run.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Config {
    /// Only the files that we write have one.
    version: u32,
    collections: Option<BTreeMap<String, Listed>>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub models: Value,
}

impl Config {
    pub fn new(collections: &[Listed], models: Value) -> Self {
        let collections = collections.iter().map(|listed| (listed.name.clone(), listed.clone())).collect();
        Self { version: VERSION, collections: Some(collections), models }
    }

    /// A missing file has no collections.
    pub fn read(file: &Path) -> Result<Self> {
        let read = || {
            let text = match fs::read_to_string(file) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                text => text?,
            };
            let config: Self = serde_yaml::from_str::<Option<_>>(text::without_bom(&text))?.unwrap_or_default();
            ensure!(config.version <= VERSION, "a later release of the plugin wrote it");
            Ok(config)
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// Writes JSON, which is YAML too. No reader sees half of it.
    pub fn write(&self, file: &Path) -> Result<()> {
        let folder = file.parent().context("a file has a folder")?;
        fs::create_dir_all(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(new, "{}", serde_json::to_string_pretty(self)?)?;
        new.persist(file).map(drop).with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn collections(&self) -> Vec<Listed> {
        let complete = |(name, listed): (&String, &Listed)| Listed {
            name: name.clone(),
            pattern: listed.pattern.clone().or(Some(QMDS_PATTERN.into())),
            ..listed.clone()
        };
        self.collections.iter().flatten().map(complete).collect()
    }
}

/// The two files of one QMD index.
pub struct Files {
    pub settings: PathBuf,
    pub database: PathBuf,
}

impl Files {
    pub fn inside(folder: &Path) -> Self {
        Self { settings: folder.join(Program::SETTINGS), database: folder.join(Program::DATABASE) }
    }

    /// Where the person's own `qmd` keeps them.
    pub fn of_person() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("HOME").or_else(env::home_dir).unwrap_or_default();
        let usual = |name, in_home| Self::inside(&variable(name).unwrap_or_else(|| home.join(in_home)).join("qmd"));
        let chosen_settings = variable("QMD_CONFIG_DIR").map(|folder| folder.join(Program::SETTINGS));
        Self {
            settings: chosen_settings.unwrap_or_else(|| usual("XDG_CONFIG_HOME", ".config").settings),
            database: variable("INDEX_PATH").unwrap_or_else(|| usual("XDG_CACHE_HOME", ".cache").database),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn our_copy_of_a_collection_keeps_its_files_and_loses_its_command() {
        let top = tempfile::tempdir().unwrap();
        let file = top.path().join("index.yml");
        let read = |text: &str| fs::write(&file, text).map(|()| Config::read(&file)).unwrap();
        assert!(read("# nothing yet").unwrap().collections().is_empty());
        assert!(read("version: 2").is_err());

        let text =
            "\u{feff}collections:\r\n  2024:\r\n    path: /笔 记\r\n    ignore: [old/**]\r\n    update: git pull\r\n";
        Config::new(&read(text).unwrap().collections(), json!({"embed": "a.gguf"})).write(&file).unwrap();
        let collections = json!({"2024": {"path": "/笔 记", "pattern": "**/*.md", "ignore": ["old/**"]}});
        let written: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        assert_eq!(written, json!({"version": 1, "collections": collections, "models": {"embed": "a.gguf"}}));
    }
}
