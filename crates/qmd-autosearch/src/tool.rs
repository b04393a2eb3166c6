//! The `qmd_search` tool, with which the model searches the notes from any project.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use dsh_core::{Ledger, Tool, ToolCall, blocking, paths, text};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::answer::Answer;
use crate::memory::Memory;
use crate::note::Listing;
use crate::qmd::Server;
use crate::query::{MAX_RESULTS, Query};
use crate::settings::{Settings, names};

pub const NAME: &str = "qmd_search";
const MAX_NAMES_CHARS: usize = 400;
/// With no quick hit to give, a call waits this long for the reranker to find one.
const WAIT_FOR_ANY_HIT: Duration = Duration::from_secs(10);
const NOTHING: &str = "No note seems to be about this. If you expect one, ask again in words that it would use.";

#[derive(Deserialize)]
struct Arguments {
    query: String,
    #[serde(default, deserialize_with = "names")]
    collections: Vec<String>,
    limit: Option<usize>,
}

/// It depends on the settings alone, so the provider's prompt cache is kept.
pub fn definition(collections: &[String]) -> Tool {
    let names = text::one_line(&collections.join(", "), MAX_NAMES_CHARS);
    Tool {
        name: NAME.into(),
        description: format!(
            "Search the user's notes by meaning and by keyword. They may lie outside this project. \
             Collections: {names}. Returns paths, lines and excerpts; open a file with `read`."
        ),
        parameters: json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A question, or a few keywords."},
                "collections": {"type": "array", "items": {"type": "string"}, "description": "Default: all."},
                "limit": {"type": "integer", "description": "The most files to return."},
            },
            "required": ["query"],
        }),
    }
}

pub async fn run(call: &ToolCall, server: Arc<Server>, settings: &Settings, ledger: &Ledger) -> Result<String> {
    let arguments = Arguments::deserialize(&call.arguments)
        .map_err(|error| anyhow!("give `query` as text, `collections` as a list and `limit` as a number: {error}"))?;
    let limit = arguments.limit.unwrap_or(settings.limit).min(MAX_RESULTS);
    ensure!(limit > 0, "`limit` has to be at least 1");

    let folder = call.agent.resolve("");
    server.look_near([folder.clone()]);
    let catalog = server.fresh_catalog().await.context("the notes cannot be searched now")?;
    let collections = catalog.chosen(&arguments.collections, &blocking(move || paths::real(&folder)).await)?;
    let settings = Settings { limit, ..settings.clone() };
    let query = Query::asked(&arguments.query, collections, &settings).context("`query` has no words to search for")?;
    let meaning = query.meaning.clone();
    let quick = Answer::quick(&server, catalog, query, settings.wait()).await;
    let quick = quick.context("the notes cannot be searched now")?;

    let wait = if quick.hits().is_empty() { WAIT_FOR_ANY_HIT } else { Duration::ZERO };
    let wait = if server.may_rerank_within(settings.wait()) { wait.max(settings.wait()) } else { wait };
    let mut hits = reranked_within(wait, &quick, server, call).await.unwrap_or(quick).hits();
    hits.truncate(limit);
    let listing = Listing::of(&meaning, &hits);
    ledger.record(format_args!("{NAME}: gave {} files", listing.listed));
    if listing.listed == 0 {
        return Ok(NOTHING.to_owned());
    }
    // What a program in `run_code` gets is shown to the program, not to the model.
    if !call.nested {
        let named = hits.into_iter().take(listing.listed).map(|hit| hit.identity);
        call.agent.state::<Memory>().lock().known_files.extend(named);
    }
    Ok(listing.text)
}

async fn reranked_within(wait: Duration, quick: &Answer, server: Arc<Server>, call: &ToolCall) -> Option<Answer> {
    if wait.is_zero() {
        return None;
    }
    let quick = quick.clone();
    let turn = call.agent.turn();
    // QMD cannot withdraw a rerank, so the task outlives the wait, and keeps the next one from queueing behind it.
    let reranking = tokio::spawn(async move { quick.reranked(&server, &turn).await });
    timeout(wait, reranking).await.ok()?.ok()?
}
