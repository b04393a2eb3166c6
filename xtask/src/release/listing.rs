//! A plugin's entry for the community's list, in the format of `data/plugins/` in awesome-dsh-plugin.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::dist;
use crate::links::Origin;
use crate::workspace::root;

/// Writes it into `out`, under the name that the list demands.
pub fn write_entry(plugin: &str, Origin { repository, tag }: Origin, branch: &str, out: &Path) -> Result<PathBuf> {
    let mut parts = repository.rsplit('/');
    let (name, owner) = parts.next().zip(parts.next()).context("a repository's address ends with OWNER/NAME")?;
    let description = |language: &str| -> Result<Value> {
        let locale = fs::read(root().join(format!("crates/{plugin}/locale/{language}.json")))?;
        Ok(serde_json::from_slice::<Value>(&locale)?["meta"]["description"].take())
    };
    // JSON's texts are YAML's too.
    let lines = [
        format!("url: {repository}/tree/{branch}/crates/{plugin}"),
        format!("name: {}", json!(format!("{owner}/{name}#{plugin}"))),
        format!("category: {}", category(plugin)),
        format!("description:\n  en: {}\n  zh: {}", description("en")?, description("zh")?),
        format!("icon: https://raw.githubusercontent.com/{owner}/{name}/{tag}/crates/{plugin}/icon.png"),
        format!("tarball: {repository}/releases/download/{tag}/{}", dist::bundle_name(plugin)?),
    ];
    let file = out.join(format!("{owner}__{name}--crates-{plugin}.yml"));
    fs::write(&file, lines.join("\n") + "\n")?;
    Ok(file)
}

fn category(plugin: &str) -> &'static str {
    match plugin {
        "super-search" => "session",
        "qmd-autosearch" => "memory",
        _ => "tools",
    }
}
