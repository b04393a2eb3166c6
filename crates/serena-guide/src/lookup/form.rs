//! The form of Serena's arguments and answers, for those that come from our own language server.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use dsh_core::blocking;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::python;
use crate::files::{self, MAX_TEXT_BYTES};
use crate::languages::Languages;
use crate::lsp::{Outlined, Text};
use crate::pool::Workspace;
use crate::serena::Symbol;
use crate::words;

/// Serena's default for `max_answer_chars`.
const DEFAULT_ANSWER_CHARS: usize = 150_000;

/// The arguments that narrow an answer.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Limits {
    include_kinds: Vec<lsp_types::SymbolKind>,
    exclude_kinds: Vec<lsp_types::SymbolKind>,
    max_answer_chars: i64,
}

impl Limits {
    pub fn allow(&self, kind: lsp_types::SymbolKind) -> bool {
        (self.include_kinds.is_empty() || self.include_kinds.contains(&kind)) && !self.exclude_kinds.contains(&kind)
    }

    /// The answer, or the `shorter` one if it is too long.
    pub fn fit(&self, answer: &Value, shorter: impl FnOnce() -> String) -> String {
        let limit = usize::try_from(self.max_answer_chars).ok().filter(|limit| *limit > 0);
        let answer = answer.to_string();
        if answer.chars().count() <= limit.unwrap_or(DEFAULT_ANSWER_CHARS) { answer } else { shorter() }
    }
}

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    T::deserialize(arguments).map_err(|error| anyhow!("The arguments are wrong: {error}."))
}

/// From the project's root, or whole if it is outside.
pub(super) fn path(workspace: &Workspace, file: &Path) -> String {
    file.strip_prefix(&workspace.root).unwrap_or(file).to_string_lossy().into_owned()
}

pub(super) fn lines(symbol: &Outlined) -> Value {
    json!({"start_line": symbol.range.start.line, "end_line": symbol.range.end.line})
}

/// A whole file, for what is in none of its symbols.
pub(super) fn file_as_symbol(file: &Path, text: &Text) -> Outlined {
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let range = lsp_types::Range::new(text.position(0), text.position(text.whole().len()));
    let kind = lsp_types::SymbolKind::FILE;
    Outlined { name_path: name.clone(), name, kind, range, name_range: range, children: Vec::new() }
}

/// Widens each Python symbol that has a body to its whole definition.
pub(super) async fn with_whole_bodies(workspace: &Workspace, mut symbols: Vec<Value>) -> Vec<Value> {
    let root = workspace.root.clone();
    blocking(move || {
        for in_file in symbols.chunk_by_mut(|one, next| one["relative_path"] == next["relative_path"]) {
            let file = root.join(in_file[0]["relative_path"].as_str().unwrap_or_default());
            let is_wanted = in_file[0]["body"].is_string() && Languages::of_file(&file) == Languages::of_type("python");
            let Some(bytes) = is_wanted.then(|| files::read(&file, MAX_TEXT_BYTES)).flatten() else { continue };
            let text = words::unify(dsh_core::text::without_bom(&String::from_utf8_lossy(&bytes)));
            for entry in in_file {
                if let Some((lines, body)) = Symbol::deserialize(&*entry).ok().and_then(|it| python::whole(&it, &text))
                {
                    entry["body_location"] = json!(lines);
                    entry["body"] = body.into();
                }
            }
        }
        symbols
    })
    .await
}

pub(super) async fn read(workspace: &Workspace, file: &Path) -> Result<Arc<Text>> {
    let owned = file.to_owned();
    let bytes = blocking(move || files::read(&owned, MAX_TEXT_BYTES)).await;
    let bytes = bytes.with_context(|| format!("There is no file {} that can be read.", path(workspace, file)))?;
    Ok(Arc::new(Text::new(String::from_utf8_lossy(&bytes).into_owned())))
}
