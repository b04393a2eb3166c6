//! Answers the tools that read.
//!
//! Serena finds symbols by their names. What depends on the rest of the project, such as uses, definitions and errors,
//! comes from our own language server where there is one, in Serena's form. Ours sees the project's packages, and the
//! files that its configuration leaves out.

mod declaration;
mod diagnostics;
mod form;
mod references;
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dsh_core::text;
use serde_json::Value;

use crate::lsp::{Scene, Slot, Sought};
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
        _ => workspace.ask(tool, arguments).await,
    }
}

/// The one symbol of a file that a name path means.
pub(crate) async fn symbol_meant(workspace: &Arc<Workspace>, name_path: &str, file: &Path) -> Result<Symbol> {
    let answer = workspace.ask(FIND_SYMBOL, Symbol::question(name_path, file)).await?;
    let mut found: Vec<Symbol> = serde_json::from_str(&answer).ok().context("The symbol is too long to look at.")?;
    let is_exact = |symbol: &Symbol| symbol.name_path == name_path;
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    }
    let asked = text::one_line(name_path, NAME_CHARS);
    match found.len() {
        0 => bail!("No symbol matching '{asked}' is in that file."),
        1 => Ok(found.remove(0)),
        count => {
            let choice = |symbol: &Symbol| {
                let name_path = text::one_line(&symbol.name_path, NAME_CHARS);
                format!("{name_path} (line {})", symbol.body_location.start_line)
            };
            let choices: Vec<_> = found.iter().take(MAX_CHOICES).map(choice).collect();
            bail!("{count} symbols match '{asked}'. Name one of them: {}", choices.join(", "))
        }
    }
}

/// Each use's file, from the project's root, and its line, counted from 0.
pub(crate) async fn uses(workspace: &Arc<Workspace>, symbol: &Symbol) -> Result<Vec<(PathBuf, usize)>> {
    let Some(slot) = workspace.servers().await?.of_file(symbol.relative_path.as_ref()) else {
        let answer = workspace.ask(REFERENCES, Reference::question(symbol)).await?;
        let references = Reference::all_in(&answer).context("The symbol has too many uses to list.")?;
        return Ok(references.into_iter().map(|reference| (reference.file, reference.line)).collect());
    };
    let spots = about(workspace, &slot, symbol, async |scene| scene.references().await).await?;
    Ok(spots.iter().map(|spot| (form::path(workspace, &spot.file).into(), spot.position.line as usize)).collect())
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
        last_line: symbol.body_location.end_line as u32,
    };
    workspace
        .in_time(async {
            let mut server = slot.lease().await?;
            let scene = Scene::of(&mut server, &sought).await?;
            question(&mut scene.context("The symbol's file has just changed. Try again.")?).await
        })
        .await
}
