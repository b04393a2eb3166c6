//! The settings of the profile's `qmd-autosearch` row.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use dsh_core::{Config, paths};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

const MAX_WAIT_MS: u64 = 60_000;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The address of QMD's MCP server, such as http://localhost:8181/mcp. Without it the plugin is off.
    pub qmd_url: String,
    /// The names of the QMD collections to search. Without them the plugin is off.
    #[serde(deserialize_with = "names")]
    pub collections: Vec<String>,
    /// The most files in a note.
    pub limit: usize,
    /// The lowest score that a file may have, from 0 to 100. QMD's scores follow rank more than relevance.
    pub min_score: f64,
    /// The folders in which a search triggers. By default, those of the collections.
    #[serde(deserialize_with = "names")]
    pub trigger_roots: Vec<String>,
    /// How many milliseconds the next step may wait for QMD. 0 never waits.
    pub wait_ms: u64,
}

/// Which QMD is asked, about what, and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub url: Url,
    /// At least one, since QMD takes none for all.
    pub collections: Vec<String>,
    pub trigger_roots: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let (qmd_url, collections, trigger_roots) = <_>::default();
        Self { qmd_url, collections, limit: 5, min_score: 25.0, trigger_roots, wait_ms: 1000 }
    }
}

impl Config for Settings {
    fn check(&self) -> Result<()> {
        self.url()?;
        ensure!(self.limit > 0, "a note needs at least 1 file");
        ensure!((0.0..=100.0).contains(&self.min_score), "it is a percentage, from 0 to 100");
        ensure!(self.wait_ms <= MAX_WAIT_MS, "it is at most {MAX_WAIT_MS}");
        ensure!(self.trigger_roots.iter().all(|root| !root.is_empty()), "a folder's name is empty");
        Ok(())
    }
}

impl Settings {
    /// Fails if the plugin is off.
    pub fn target(&self) -> Result<Target> {
        let url =
            self.url()?.context("the plugin is off until `qmdUrl` is set, such as to http://localhost:8181/mcp")?;
        let mut collections = Vec::new();
        for name in &self.collections {
            if !name.is_empty() && !collections.contains(name) {
                collections.push(name.clone());
            }
        }
        ensure!(!collections.is_empty(), "the plugin is off until `collections` lists a QMD collection");
        let here = std::env::current_dir().unwrap_or_default();
        let trigger_roots = self.trigger_roots.iter().map(|root| paths::resolve(&here, paths::expand_home(root)));
        Ok(Target { url, collections, trigger_roots: trigger_roots.collect() })
    }

    pub fn wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms)
    }

    fn url(&self) -> Result<Option<Url>> {
        if self.qmd_url.trim().is_empty() {
            return Ok(None);
        }
        let url = Url::parse(self.qmd_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.context("it has to be an address such as http://localhost:8181/mcp")?;
        // QMD answers at this one spelling. Any other path is a proxy's, and stays.
        if matches!(url.path().trim_matches('/').to_lowercase().as_str(), "" | "mcp") {
            url.set_path("/mcp");
        }
        Ok(Some(url))
    }
}

/// A list of names, or a single one. YAML reads an unquoted `2024` as a number.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let name = |value| match value {
        Value::String(name) => Ok(name.trim().to_owned()),
        Value::Number(name) => Ok(name.to_string()),
        _ => Err(D::Error::custom("it has to be a list of names")),
    };
    match Value::deserialize(deserializer)? {
        Value::Array(values) => values.into_iter().filter(|value| !value.is_null()).map(name).collect(),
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

    #[test]
    fn it_is_off_without_an_address_or_a_collection() {
        let reason = |written| settings(written).target().unwrap_err().to_string();
        assert!(reason(json!({"collections": ["notes"]})).contains("`qmdUrl`"));
        assert!(reason(json!({"qmdUrl": "http://localhost/mcp", "collections": [" "]})).contains("`collections`"));
    }

    #[test]
    fn stray_spaces_and_repeats_do_not_matter() {
        let written =
            json!({"qmdUrl": " HTTP://LocalHost/mcp ", "collections": ["a ", "b", "a"], "triggerRoots": ["~/n/"]});
        let target = settings(written).target().unwrap();
        assert_eq!((target.url.as_str(), target.collections.join(",")), ("http://localhost/mcp", "a,b".into()));
        assert_eq!(target.trigger_roots, [std::env::home_dir().unwrap().join("n")]);
    }

    #[test]
    fn a_list_needs_no_brackets_and_the_address_no_exact_path() {
        for (path, meant) in [("", "/mcp"), ("/mcp/", "/mcp"), ("/MCP?key=a", "/mcp?key=a"), ("/qmd/", "/qmd/")] {
            let written =
                json!({"qmdUrl": format!("http://kb{path}"), "collections": 2024, "triggerRoots": "~/笔 记 "});
            let target = settings(written).target().unwrap();
            assert_eq!(
                (target.url.to_string(), target.collections),
                (format!("http://kb{meant}"), vec!["2024".into()])
            );
            assert_eq!(target.trigger_roots, [std::env::home_dir().unwrap().join("笔 记")]);
        }
        assert!(serde_json::from_value::<Settings>(json!({"collections": {"notes": true}})).is_err());
    }

    #[test]
    fn values_out_of_range_are_refused() {
        Settings::default().check().unwrap();
        for written in [
            json!({"qmdUrl": "localhost:8181"}),
            json!({"limit": 0}),
            json!({"minScore": 101}),
            json!({"waitMs": 60_001}),
            json!({"triggerRoots": [""]}),
        ] {
            assert!(settings(written.clone()).check().is_err(), "{written}");
        }
    }
}
