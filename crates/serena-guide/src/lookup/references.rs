//! `find_referencing_symbols`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::form::{self, Limits};
use crate::lsp::{Outlined, Scene, Slot, Spot, Text};
use crate::pool::Workspace;

const PARTIAL: &str = "Some of the files with this name were too large, or too many, to look at. Among the others:\n";

#[derive(Deserialize)]
pub(super) struct Arguments {
    name_path: String,
    relative_path: PathBuf,
    #[serde(flatten)]
    limits: Limits,
}

pub(super) async fn find(workspace: &Arc<Workspace>, slot: &Arc<Slot>, arguments: Arguments) -> Result<String> {
    let symbol = super::any_declaration(workspace, &arguments.name_path, &arguments.relative_path).await?;
    super::about(workspace, slot, &symbol, async |scene| {
        let spots = scene.references().await?;
        let mut files = BTreeMap::<String, BTreeMap<String, Vec<Value>>>::new();
        let mut counts = BTreeMap::<String, usize>::new();
        for (spot, owner) in with_owners(scene, spots).await? {
            if !arguments.limits.allow(owner.kind) {
                continue;
            }
            let around = lines_around(&scene.texts[&spot.file], spot.position.line);
            let lines = form::lines(&owner);
            let entry =
                json!({"name_path": owner.name_path, "body_location": lines, "content_around_reference": around});
            let path = form::path(workspace, &spot.file);
            *counts.entry(path.clone()).or_default() += 1;
            files.entry(path).or_default().entry(owner.kind_name()).or_default().push(entry);
        }
        let answer = arguments.limits.fit(&json!(files), || format!("Reference counts per file:\n{}", json!(counts)));
        Ok(if scene.is_partial { format!("{PARTIAL}{answer}") } else { answer })
    })
    .await
}

/// Each spot with the symbol that it is in, or else with its file.
async fn with_owners(scene: &mut Scene<'_>, spots: BTreeSet<Spot>) -> Result<Vec<(Spot, Outlined)>> {
    let spots = Vec::from_iter(spots);
    let mut found = Vec::new();
    for in_file in spots.chunk_by(|one, next| one.file == next.file) {
        let file = &in_file[0].file;
        let outline = scene.server.outline(file).await?;
        let whole_file = form::file_as_symbol(file, &scene.texts[file]);
        for spot in in_file {
            let symbol = Outlined::around(&outline, spot.position).unwrap_or(&whole_file);
            found.push((spot.clone(), symbol.without_children()));
        }
    }
    Ok(found)
}

/// The line, marked with `>`, between its neighbours.
fn lines_around(text: &Text, line: u32) -> String {
    const LINE_CHARS: usize = 500;
    let numbered = |number: u32| {
        let mark = if number == line { "  >" } else { "..." };
        Some(format!("{mark}{number:4}:{}", dsh_core::text::clip(text.line(number)?, LINE_CHARS)))
    };
    (line.saturating_sub(1)..=line + 1).filter_map(numbered).collect::<Vec<_>>().join("\n")
}
