//! Runs the model's call of a Serena tool, and keeps the host's records as its own tools would.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use dsh_core::{Context, SandboxPolicy, Seen, ToolCall, blocking, paths};
use serde_json::Value;

use crate::edit::{self, Request};
use crate::place::Place;
use crate::pool::Workspace;
use crate::seen::ShownBodies;
use crate::serena::Symbol;
use crate::settings::Settings;
use crate::toolbox::{Effect, SerenaTool};
use crate::{lookup, policy};

const PATH: &str = "relative_path";

pub(crate) async fn run(
    call: &ToolCall,
    workspace: &Arc<Workspace>,
    place: &Place,
    context: &Context<Settings>,
) -> Result<String> {
    let arguments = with_serenas_path(call.parse()?, place).await?;
    let toolbox = workspace.toolbox().await?;
    let tool = toolbox.find(&context.config().server_name, &call.name);
    let tool = tool.with_context(|| format!("Serena no longer has the tool {}.", call.name))?;
    if tool.effect == Effect::Reads {
        let answer = read(call, workspace, &tool.name, arguments).await?;
        let place = place.clone();
        return Ok(blocking(move || place.translate(answer)).await);
    }
    let policy = permit(call, tool, place, &arguments).await.inspect_err(|why| {
        context.ledger.record(format_args!("refused {} for agent {}: {why}", tool.name, call.agent.id()));
    })?;
    let request =
        Request { agent: call.agent.clone(), tool: tool.name.clone(), arguments, place: place.clone(), policy };
    let done = edit::run(request, workspace, &context.home).await?;
    call.visited(done.rewrites.into_iter().map(|rewrite| rewrite.path).collect());
    Ok(done.answer)
}

async fn with_serenas_path(mut arguments: Value, place: &Place) -> Result<Value> {
    let given = arguments[PATH].as_str().map(str::to_owned);
    let place = place.clone();
    let path = blocking(move || place.for_serena(given.as_deref().unwrap_or_default())).await?;
    if arguments[PATH].is_string() {
        arguments[PATH] = path.to_string_lossy().into();
    }
    Ok(arguments)
}

/// The sandbox policy, if the host would let the agent do this itself.
async fn permit(call: &ToolCall, tool: &SerenaTool, place: &Place, arguments: &Value) -> Result<Option<SandboxPolicy>> {
    const UNKNOWN: &str = "Cannot tell if this session may write";
    ensure!(policy::can_edit(&call.agent).await.context(UNKNOWN)?, "This agent may not change files.");
    let Some(policy) = call.agent.sandbox_policy().await.context(UNKNOWN)? else { return Ok(None) };
    let effect = tool.effect;
    let root = place.root.clone();
    let arguments = arguments.clone();
    blocking(move || policy::check(&policy, effect, &root, &arguments).map(|()| Some(policy))).await
}

async fn read(call: &ToolCall, workspace: &Arc<Workspace>, tool: &str, arguments: Value) -> Result<String> {
    let named = arguments[PATH].as_str().map(|path| workspace.root.join(path));
    let answer = lookup::answer(workspace, tool, arguments).await?;
    let mut visited = record_shown(call, workspace, Symbol::all_in(&answer)).await;
    if let Some(file) = blocking(move || named.filter(|named| named.is_file())).await {
        if tool == "read_file" {
            call.agent.state::<ShownBodies>().lock().forget_file(&file);
            _ = call.agent.mark_seen(vec![file.clone()]).await;
        }
        visited.push(file);
    }
    call.visited(visited);
    Ok(answer)
}

/// To the host, a body that the model has been shown is like a range of lines that it has read. Gives their files.
pub(crate) async fn record_shown(call: &ToolCall, workspace: &Workspace, mut symbols: Vec<Symbol>) -> Vec<PathBuf> {
    symbols.retain(|symbol| symbol.body.is_some());
    if symbols.is_empty() {
        return Vec::new();
    }
    let named: Vec<_> = symbols.iter().map(|symbol| workspace.root.join(&symbol.relative_path)).collect();
    let mut files: Vec<_> = blocking(move || named.iter().map(|file| paths::real(file)).collect()).await;
    let shown = call.agent.state::<ShownBodies>();
    for (file, symbol) in files.iter().zip(&symbols) {
        shown.lock().record(file.clone(), symbol);
    }
    files.sort();
    files.dedup();
    // A profile without a file service keeps no such records.
    let seen = call.agent.seen(files.clone()).await.unwrap_or_default();
    // One symbol does not show what else someone has changed in a file since the agent read it.
    let new = files.iter().zip(seen).filter(|(_, seen)| *seen == Seen::Never).map(|(file, _)| file.clone());
    _ = call.agent.mark_seen(new.collect()).await;
    files
}
