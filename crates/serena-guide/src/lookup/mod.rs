//! Answers the tools that read.
//!
//! Serena finds symbols by their names. What depends on the rest of the project, such as uses, definitions and errors,
//! comes from our own language server where there is one, in Serena's form. Ours sees the project's packages, and the
//! files that its configuration leaves out.

mod declaration;
mod diagnostics;
mod form;
mod python;
mod references;
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dsh_core::text;
use serde_json::Value;

use crate::languages::Languages;
use crate::lsp::{Outlined, Scene, Slot, Sought, Spot};
use crate::pool::Workspace;
use crate::serena::{Reference, Symbol};
use crate::toolbox::{DECLARATION, DIAGNOSTICS, FIND_SYMBOL, REFERENCES};
pub(crate) use declaration::python_regex;

const NAME_CHARS: usize = 200;
const MAX_CHOICES: usize = 20;

pub(crate) async fn answer(workspace: &Arc<Workspace>, tool: &str, arguments: Value) -> Result<String> {
    if tool == FIND_SYMBOL {
        return symbols::find(workspace, &arguments).await;
    }
    let file = Path::new(arguments["relative_path"].as_str().unwrap_or_default());
    match (tool, workspace.servers().await?.of_file(file)) {
        (REFERENCES, Some(slot)) => references::find(workspace, &slot, form::parse(&arguments)?).await,
        (DECLARATION, Some(slot)) => declaration::find(workspace, &slot, form::parse(&arguments)?).await,
        (DIAGNOSTICS, Some(slot)) => diagnostics::of_file(workspace, &slot, form::parse(&arguments)?).await,
        // Serena would hand any other file to its first language server.
        (DIAGNOSTICS, None) if !workspace.launch().await?.may_serve(file) => {
            bail!("No language server reads that file.")
        }
        _ => workspace.ask(tool, arguments).await,
    }
}

/// The one symbol of a file that a name path means.
pub(crate) async fn symbol_meant(workspace: &Arc<Workspace>, name_path: &str, file: &Path) -> Result<Symbol> {
    only_one(name_path, matching(workspace, name_path, file).await?)
}

/// The same, where a TypeScript function's overloads, or a getter and its setter, are one symbol.
pub(crate) async fn any_declaration(workspace: &Arc<Workspace>, name_path: &str, file: &Path) -> Result<Symbol> {
    let mut found = matching(workspace, name_path, file).await?;
    if Languages::of_file(file) == Languages::of_type("typescript") {
        found.dedup_by_key(|symbol| symbol.name_path.trim_end_matches(|c| "[0123456789]".contains(c)).to_owned());
    }
    only_one(name_path, found)
}

async fn matching(workspace: &Arc<Workspace>, name_path: &str, file: &Path) -> Result<Vec<Symbol>> {
    let answer = symbols::find(workspace, &Symbol::question(name_path, file)).await?;
    let mut found: Vec<Symbol> = serde_json::from_str(&answer).ok().context("The symbol is too long to look at.")?;
    let is_exact = |symbol: &Symbol| symbol.name_path == name_path;
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    }
    Ok(found)
}

fn only_one(name_path: &str, mut found: Vec<Symbol>) -> Result<Symbol> {
    let asked = text::one_line(name_path, NAME_CHARS);
    match found.len() {
        0 => bail!(
            "No symbol matching '{asked}' is in that file's outline. An outline lacks some members, and what follows a \
             syntax error. Use `edit` for those."
        ),
        1 => Ok(found.remove(0)),
        count => {
            let choice = |symbol: &Symbol| {
                let start = symbol.body.as_deref().and_then(|body| body.lines().next()).unwrap_or_default();
                text::one_line(&format!("{}: {start}", symbol.name_path), NAME_CHARS)
            };
            let choices: Vec<_> = found.iter().take(MAX_CHOICES).map(choice).collect();
            bail!("{count} symbols match '{asked}'. Name one of them:\n{}", choices.join("\n"))
        }
    }
}

pub(crate) struct Uses {
    /// Each one's file, from the project's root, and its line, counted from 0.
    pub places: Vec<(PathBuf, usize)>,
    /// Whether its text also declares another symbol, as Go's `var a, b int` does.
    pub shares_its_statement: bool,
}

pub(crate) async fn uses(workspace: &Arc<Workspace>, symbol: &Symbol) -> Result<Uses> {
    let Some(slot) = workspace.servers().await?.of_file(symbol.relative_path.as_ref()) else {
        let answer = workspace.ask(REFERENCES, Reference::question(symbol)).await?;
        let references = Reference::all_in(&answer).context("The symbol has too many uses to list.")?;
        let places = references.into_iter().map(|reference| (reference.file, reference.line)).collect();
        return Ok(Uses { places, shares_its_statement: false });
    };
    about(workspace, &slot, symbol, async |scene| {
        let place = |spot: &Spot| (form::path(workspace, &spot.file).into(), spot.position.line as usize);
        let places = scene.references().await?.iter().map(place).collect();
        let outline = scene.server.outline(&scene.spot.file).await?;
        let own = &scene.symbol;
        let is_twin =
            |other: &&Outlined| other.range.end == own.range.end && other.kind == own.kind && other.name != own.name;
        let is_beside = |other: &Outlined| other.name_path.matches('/').count() == own.name_path.matches('/').count();
        Ok(Uses {
            places,
            shares_its_statement: Outlined::flatten(&outline).into_iter().filter(is_twin).any(is_beside),
        })
    })
    .await
}

/// Asks our language server about a symbol, once it has been shown the files that have its name.
pub(crate) async fn about<T>(
    workspace: &Workspace,
    slot: &Arc<Slot>,
    symbol: &Symbol,
    question: impl AsyncFnOnce(&mut Scene) -> Result<T>,
) -> Result<T> {
    let sought = Sought {
        file: workspace.root.join(&symbol.relative_path),
        name_path: symbol.name_path.clone(),
        lines: symbol.body_location.start_line as u32..=symbol.body_location.end_line as u32,
    };
    workspace
        .in_time(async {
            let mut server = slot.lease().await?;
            let scene = Scene::of(&mut server, &sought).await?;
            question(&mut scene.context("The symbol's file has just changed. Try again.")?).await
        })
        .await
}
