//! The `qmd_search` tool, with which the model searches the notes from any project.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use dsh_core::{Ledger, Tool, ToolCall, blocking, paths, text};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::answer::Answer;
use crate::hit::Ranking;
use crate::library::Library;
use crate::memory::Memory;
use crate::note::{self, Listing};
use crate::query::{MAX_RESULTS, Query};
use crate::settings::{Settings, names};

pub const NAME: &str = "qmd_search";
const MAX_NAMES_CHARS: usize = 400;
const NOTHING: &str = "This search found no note, but one may still exist. Try other words, or grep the notes.";

#[derive(Deserialize)]
struct Arguments {
    query: String,
    #[serde(default, deserialize_with = "names")]
    collections: Vec<String>,
    limit: Option<usize>,
}

pub fn definition(collections: &[String], about: &str) -> Tool {
    let names = text::one_line(&collections.join(", "), MAX_NAMES_CHARS);
    let about = if about.is_empty() { String::new() } else { format!("Their topics include: {about}. ") };
    Tool {
        name: NAME.into(),
        description: format!(
            "Search the user's notes by meaning and by keyword. They may lie outside this project. \
             Collections: {names}. {about}Returns paths, lines and excerpts; open a file with `read`."
        ),
        parameters: json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A question, or a few keywords."},
                "collections": {"type": "array", "items": {"type": "string"}, "description": "Default: all."},
                "limit": {"type": "integer", "description": "Default: only the best few."},
            },
            "required": ["query"],
        }),
    }
}

pub async fn run(call: &ToolCall, library: Arc<Library>, settings: &Settings, ledger: &Ledger) -> Result<String> {
    let arguments = Arguments::deserialize(&call.arguments)
        .map_err(|error| anyhow!("give `query` as text, `collections` as a list and `limit` as a number: {error}"))?;
    ensure!(arguments.limit != Some(0), "`limit` has to be at least 1");

    let folder = call.agent.resolve("");
    library.tracker.look_near([folder.clone()]);
    let catalog = library.catalog().await.context("the notes cannot be searched now")?;
    let scope = catalog.chosen(&arguments.collections, &blocking(move || paths::real(&folder)).await)?;
    let mut query = Query::asked(&arguments.query, scope, settings).context("`query` has no words to search for")?;
    if let Some(limit) = arguments.limit {
        // A model that asks for a number of files wants the tail too.
        query.limit = limit.min(MAX_RESULTS);
        query.keeps_tail = true;
    }
    let mut answer =
        Answer::of(library.search(query, catalog).await.context("the notes cannot be searched now")?).await;

    if let Some(reranked) = reranked_within(settings.wait(), answer.ranking.clone(), library).await {
        answer = Answer::of(reranked).await;
    }
    let hits = answer.hits();
    let listing = Listing::of(&answer.ranking, &hits);
    ledger.record(format_args!("{NAME}: gave {} files", listing.listed));
    ledger.tell(crate::health::gave_notes(listing.listed));
    if listing.listed == 0 {
        return Ok(format!("{}{NOTHING}", note::gaps(&answer.ranking)));
    }
    // What a program in `run_code` gets is shown to the program, not to the model.
    if !call.nested {
        let named = hits.into_iter().take(listing.listed).map(|hit| hit.identity);
        call.agent.state::<Memory>().lock().named_files.extend(named);
    }
    Ok(listing.text)
}

async fn reranked_within(wait: Duration, quick: Arc<Ranking>, library: Arc<Library>) -> Option<Ranking> {
    if wait.is_zero() {
        return None;
    }
    let was_slow = library.reranker.was_within(wait) == Some(false);
    // QMD cannot withdraw a rerank, so the task outlives the wait.
    let reranking = tokio::spawn(async move { library.rerank(&quick, wait).await?.ok() });
    if was_slow {
        // This one only finds out whether it still is.
        return None;
    }
    timeout(wait, reranking).await.ok()?.ok()?
}
