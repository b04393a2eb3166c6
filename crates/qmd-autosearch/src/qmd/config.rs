//! QMD's own settings file, which is read and never written. It tells where the collections are without a running QMD.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{Listed, Status};

pub const FILE_NAME: &str = "index.yml";
/// The variable that tells QMD which folder has the file.
pub const FOLDER_VARIABLE: &str = "QMD_CONFIG_DIR";
const DEFAULT_PATTERN: &str = "**/*.md";

#[derive(Clone, Default)]
pub struct QmdConfig(Map<String, Value>);

impl QmdConfig {
    /// Reads the disk. Before QMD's first run there is no file, and no collection.
    pub fn read() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || Some(variable("HOME").or_else(env::home_dir)?.join(".config"));
        let folder =
            variable(FOLDER_VARIABLE).or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(usual)?.join("qmd")));
        let file = folder.context("there is no home folder")?.join(FILE_NAME);
        let config = match fs::read_to_string(&file) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.into()),
        };
        config.with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let settings: Option<Map<_, _>> = serde_yaml::from_str(dsh_core::text::without_bom(text))?;
        Ok(Self(settings.unwrap_or_default()))
    }

    /// The collections, as far as the file tells. It does not say what is indexed.
    pub fn status(&self) -> Status {
        let listed = |(name, collection): (&String, &Value)| Listed {
            name: name.clone(),
            path: collection["path"].as_str().map(PathBuf::from),
            pattern: collection["pattern"].as_str().or(Some(DEFAULT_PATTERN)).map(str::to_owned),
            ..Listed::default()
        };
        let collections = self.0.get("collections").and_then(Value::as_object).into_iter().flatten();
        Status { collections: collections.map(listed).collect(), has_vector_index: None, needs_embedding: 0 }
    }

    /// The text of a settings file with these collections alone, and without the commands that they run on an update.
    pub fn narrowed_to(&self, names: &[String]) -> Result<String> {
        let mut settings = self.0.clone();
        if let Some(Value::Object(collections)) = settings.get_mut("collections") {
            collections.retain(|name, _| names.contains(name));
            for collection in collections.values_mut().filter_map(Value::as_object_mut) {
                collection.remove("update");
            }
        }
        Ok(serde_json::to_string(&settings)?)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_narrowed_file_keeps_the_models_and_loses_other_collections_and_commands() {
        let text = "\u{feff}collections:\r\n  2024:\r\n    path: /笔 记\r\n    ignore: [old/**]\r\n    update: git pull\r\n  \
            other: {path: /other}\r\nmodels: {embed: a.gguf}\r\n";
        let config = QmdConfig::parse(text).unwrap();
        assert_eq!(config.status().collection("2024").unwrap().path, Some("/笔 记".into()));
        let narrowed: Value = serde_json::from_str(&config.narrowed_to(&["2024".into()]).unwrap()).unwrap();
        let expected = json!({"2024": {"path": "/笔 记", "ignore": ["old/**"]}});
        assert_eq!(narrowed, json!({"collections": expected, "models": {"embed": "a.gguf"}}));
        assert!(QmdConfig::parse("# nothing yet").unwrap().status().collections.is_empty());
    }
}
