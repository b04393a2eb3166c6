//! Reads from a tool's call which files it edits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dsh_core::change::Content;
use dsh_core::{ToolCall, ToolOutcome, paths};
use serde_json::Value;

use crate::files;

/// Further files of one call count as touched, and no pack is asked about them.
pub const MAX_FILES: usize = 32;
/// The one tool that names its files only in its result.
pub const REPLACE_IN_FILES: &str = "__replace_in_files";
const MCP_PREFIX: &str = "mcp__";
const MAX_CALLS_UNDER_WAY: usize = 32;

/// The files of the MCP calls under way, as they were before. Comparing them shows when a tool that reports success has
/// refused to edit.
#[derive(Default)]
pub struct Snapshots(HashMap<String, Snapshot>);

pub struct Snapshot {
    pub taken: SystemTime,
    contents: Vec<(PathBuf, Content)>,
}

impl Snapshots {
    pub fn insert(&mut self, call: &ToolCall, snapshot: Snapshot) {
        // A call that is cancelled never comes back for its snapshot.
        if self.0.len() == MAX_CALLS_UNDER_WAY {
            self.0.clear();
        }
        self.0.insert(call.id.clone(), snapshot);
    }

    pub fn remove(&mut self, call: &ToolCall) -> Option<Snapshot> {
        self.0.remove(&call.id)
    }
}

impl Snapshot {
    pub fn take(call: &ToolCall) -> Self {
        let with_content = |file: PathBuf| {
            let content = content(&file);
            (file, content)
        };
        Self { taken: SystemTime::now(), contents: named_files(call).into_iter().map(with_content).collect() }
    }
}

fn content(file: &Path) -> Content {
    let file = paths::real(file);
    files::read(file.parent()?, file.file_name()?.to_str()?).map(|(_, bytes)| bytes)
}

pub fn is_mcp(tool: &str) -> bool {
    tool.starts_with(MCP_PREFIX)
}

/// The files that a call which succeeded has edited.
pub fn edited_files(call: &ToolCall, outcome: &ToolOutcome, snapshot: Option<Snapshot>) -> Vec<PathBuf> {
    if call.name.ends_with(REPLACE_IN_FILES) {
        return replaced_in(call, &outcome.value);
    }
    let Some(snapshot) = snapshot else { return named_files(call) };
    snapshot.contents.into_iter().filter(|(file, before)| content(file) != *before).map(|(file, _)| file).collect()
}

pub fn named_files(call: &ToolCall) -> Vec<PathBuf> {
    if call.text("command") == Some("view") {
        return Vec::new();
    }
    if let Some(path) = call.text("file_path").or_else(|| call.text("path")) {
        return vec![call.agent.resolve(path)];
    }
    if let Some(path) = call.text("relative_path") {
        return vec![in_project(call, path)];
    }
    let patch = call.text("patch").or_else(|| call.text("input")).or_else(|| call.arguments.as_str());
    let mut paths: Vec<_> =
        dsh_core::patch::files(patch.unwrap_or_default()).map(|path| call.agent.resolve(path)).collect();
    paths.dedup();
    paths
}

/// Serena's paths start at its project, which is the agent's folder or one above it in the same repository.
fn in_project(call: &ToolCall, path: &str) -> PathBuf {
    let cwd = call.agent.resolve(".");
    let top = files::git_root(&cwd).unwrap_or(&cwd);
    let mut candidates = cwd
        .ancestors()
        .take_while(|folder| folder.starts_with(top))
        .map(|folder| call.agent.resolve(folder.join(path)));
    candidates.find(|file| file.exists()).unwrap_or_else(|| call.agent.resolve(path))
}

/// The result reads `Replaced 3 occurrence(s) in 2 file(s):`, and then `  path: count` for each file.
fn replaced_in(call: &ToolCall, result: &Value) -> Vec<PathBuf> {
    let rows = summary(result).into_iter().flat_map(|summary| summary.lines().skip(1));
    rows.filter_map(|row| row.strip_prefix("  ")?.rsplit_once(": ")).map(|(path, _)| in_project(call, path)).collect()
}

/// MCP clients wrap a tool's text in their own ways.
fn summary(result: &Value) -> Option<&str> {
    match result {
        Value::String(text) => text.starts_with("Replaced ").then_some(text),
        Value::Array(items) => items.iter().find_map(summary),
        Value::Object(fields) => fields.values().find_map(summary),
        _ => None,
    }
}
