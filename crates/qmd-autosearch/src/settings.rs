//! The settings of the profile's `qmd-autosearch` row.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use dsh_core::{Config, cli, paths, words};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

use crate::index::Index;
use crate::qmd::Endpoint;

const MAX_WAIT_MS: u64 = 60_000;
const MIN_IDLE_MS: u64 = 1000;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The names of the QMD collections to search. Without them the plugin is off.
    #[serde(deserialize_with = "names")]
    pub collections: Vec<String>,
    /// Whether the model gets the tool qmd_search, with which it can search the notes from any project.
    pub search_tool: bool,
    /// The most files in a note. The best by meaning and the best by keyword are both listed even at 1.
    #[schemars(range(min = 1))]
    pub limit: usize,
    /// The lowest score, from 0 to 100, for a file beyond the best by meaning and the best by keyword.
    #[schemars(range(min = 0, max = 100))]
    pub min_score: f64,
    /// The folders in which a search triggers. By default, those of the collections.
    #[serde(deserialize_with = "names")]
    pub trigger_roots: Vec<String>,
    /// How many milliseconds the next step may wait for QMD. 0 never waits.
    #[schemars(range(max = MAX_WAIT_MS))]
    pub wait_ms: u64,
    /// The address of a QMD server that you run, such as http://localhost:8181/mcp. Without it the plugin runs QMD.
    #[serde(deserialize_with = "any_text")]
    pub qmd_url: String,
    /// The qmd program that the plugin runs: a name on PATH, or a path.
    pub qmd_command: String,
    /// After how many milliseconds without a search the plugin stops the QMD that it runs.
    #[schemars(range(min = MIN_IDLE_MS))]
    pub idle_timeout_ms: u64,
}

/// Which QMD is asked, about what, and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub endpoint: Endpoint,
    /// Only where the plugin runs QMD.
    pub index: Option<Index>,
    /// At least one, since QMD takes none for all.
    pub collections: Vec<String>,
    pub trigger_roots: Vec<PathBuf>,
    pub idle_timeout: Duration,
}

/// Why the plugin is off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Off {
    NoCollections,
    WrongUrl,
}

impl Off {
    pub fn fix(self) -> String {
        match self {
            Self::NoCollections => format!("run `{}`", cli::command("setup FOLDER")),
            Self::WrongUrl => "correct `qmdUrl`, or remove it to have the plugin run QMD".to_owned(),
        }
    }
}

impl fmt::Display for Off {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoCollections => "the plugin is off until `collections` lists a QMD collection",
            Self::WrongUrl => "setting `qmdUrl` is wrong: it has to be an address such as http://localhost:8181/mcp",
        })
    }
}

impl std::error::Error for Off {}

impl Default for Settings {
    fn default() -> Self {
        Self {
            collections: Vec::new(),
            search_tool: false,
            limit: 5,
            min_score: 25.0,
            trigger_roots: Vec::new(),
            wait_ms: 1000,
            qmd_url: String::new(),
            qmd_command: "qmd".into(),
            idle_timeout_ms: 600_000,
        }
    }
}

impl Config for Settings {
    /// A wrong `qmdUrl` is not refused here. Its default would then stand, and the plugin would run another QMD than
    /// the one that was meant.
    fn check(&self) -> Result<()> {
        let has_names = self.trigger_roots.iter().all(|root| !root.is_empty());
        ensure!(has_names, words!("a folder's name is empty", "有一个文件夹的名称为空"));
        ensure!(!self.qmd_command.trim().is_empty(), words!("it is empty", "不能为空"));
        Ok(())
    }
}

impl Settings {
    pub fn target(&self, home: &Path) -> Result<Target, Off> {
        let mut collections = Vec::new();
        for name in &self.collections {
            if !name.is_empty() && !collections.contains(name) {
                collections.push(name.clone());
            }
        }
        if collections.is_empty() {
            return Err(Off::NoCollections);
        }
        let index = self.index(home);
        let (endpoint, index) = match self.url()? {
            Some(url) => (Endpoint::Url(url), None),
            None => (Endpoint::Program(index.program.clone()), Some(index)),
        };
        Ok(Target {
            endpoint,
            index,
            collections,
            trigger_roots: self.absolute_trigger_roots(),
            idle_timeout: Duration::from_millis(self.idle_timeout_ms),
        })
    }

    pub fn absolute_trigger_roots(&self) -> Vec<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        self.trigger_roots.iter().map(|root| paths::resolve(&here, paths::expand_home(root))).collect()
    }

    pub fn index(&self, home: &Path) -> Index {
        Index::new(home, self.qmd_command.trim(), &self.collections)
    }

    pub fn wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms)
    }

    pub fn url(&self) -> Result<Option<Url>, Off> {
        if self.qmd_url.trim().is_empty() {
            return Ok(None);
        }
        let url = Url::parse(self.qmd_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(Off::WrongUrl)?;
        // QMD answers at this one spelling. Any other path is a proxy's, and stays.
        if matches!(url.path().trim_matches('/').to_lowercase().as_str(), "" | "mcp") {
            url.set_path("/mcp");
        }
        Ok(Some(url))
    }
}

/// Whatever is written, as text.
fn any_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => other.to_string(),
    })
}

/// A list of names, or a single one. YAML reads an unquoted `2024` as a number.
pub fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let name = |value| match value {
        Value::String(name) => Ok(name.trim().to_owned()),
        Value::Number(name) => Ok(name.to_string()),
        _ => Err(D::Error::custom("not a name, expected a list of names")),
    };
    match Value::deserialize(deserializer)? {
        Value::Array(values) => values.into_iter().filter(|value| !value.is_null()).map(name).collect(),
        Value::Null => Ok(Vec::new()),
        single => name(single).map(|name| vec![name]),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(written: Value) -> Settings {
        serde_json::from_value(written).unwrap()
    }

    fn url(target: &Target) -> &str {
        let Endpoint::Url(url) = &target.endpoint else { panic!("{target:?}") };
        url.as_str()
    }

    #[test]
    fn it_runs_qmd_only_with_collections_and_no_address_at_all() {
        let endpoint = |written| settings(written).target(Path::new("/dsh")).map(|target| target.endpoint);
        assert!(matches!(endpoint(json!({"collections": ["notes"]})), Ok(Endpoint::Program(_))));
        assert_eq!(endpoint(json!({})), Err(Off::NoCollections));
        assert_eq!(endpoint(json!({"qmdUrl": "http://localhost/mcp", "collections": [" "]})), Err(Off::NoCollections));
        for wrong in [json!("localhost:8181"), json!(8181), json!(false), json!("me:pw@kb:81/mcp")] {
            assert_eq!(endpoint(json!({"qmdUrl": wrong, "collections": ["notes"]})), Err(Off::WrongUrl));
        }
    }

    #[test]
    fn stray_spaces_and_repeats_do_not_matter() {
        let written =
            json!({"qmdUrl": " HTTP://LocalHost/mcp ", "collections": ["a ", "b", "a"], "triggerRoots": ["~/n/"]});
        let target = settings(written).target(Path::new("/dsh")).unwrap();
        assert_eq!(url(&target), "http://localhost/mcp");
        assert_eq!(target.collections, ["a", "b"]);
        assert_eq!(target.trigger_roots, [std::env::home_dir().unwrap().join("n")]);
    }

    #[test]
    fn a_list_needs_no_brackets_and_the_address_no_exact_path() {
        for (path, meant) in [("", "/mcp"), ("/mcp/", "/mcp"), ("/MCP?key=a", "/mcp?key=a"), ("/qmd/", "/qmd/")] {
            let written =
                json!({"qmdUrl": format!("http://kb{path}"), "collections": 2024, "triggerRoots": "~/笔 记 "});
            let target = settings(written).target(Path::new("/dsh")).unwrap();
            assert_eq!(url(&target), format!("http://kb{meant}"));
            assert_eq!(target.collections, ["2024"]);
            assert_eq!(target.trigger_roots, [std::env::home_dir().unwrap().join("笔 记")]);
        }
        assert!(serde_json::from_value::<Settings>(json!({"collections": {"notes": true}})).is_err());
    }

    #[test]
    fn values_out_of_range_are_refused() {
        Settings::default().check().unwrap();
        for written in [
            json!({"idleTimeoutMs": 0}),
            json!({"limit": 0}),
            json!({"minScore": 101}),
            json!({"waitMs": 60_001}),
            json!({"triggerRoots": [""]}),
        ] {
            assert_eq!(dsh_core::wrong_settings::<Settings>(&written).len(), 1, "{written}");
        }
    }
}
