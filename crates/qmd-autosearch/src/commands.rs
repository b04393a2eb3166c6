//! The program's own commands, and the whole of `try`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result, anyhow};
use clap::{Args, Subcommand};
use dsh_core::cli::Outcome;
use dsh_core::{Context, Ledger, paths};
use indicatif::ProgressBar;
use serde_json::json;

use crate::catalog::Catalog;
use crate::hit::Ranking;
use crate::note::Listing;
use crate::qmd::Client;
use crate::query::{Pattern, Query, Request, Topic};
use crate::settings::{Settings, Target};
use crate::setup;

#[derive(Subcommand)]
pub enum Command {
    /// Have QMD index folders of notes, and switch the plugin on for them
    Setup {
        /// Each becomes a collection, unless it is one already
        #[arg(required = true, value_name = "FOLDER")]
        folders: Vec<PathBuf>,
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Print the note that the model would get for a question
    Try(Trial),
}

#[derive(Args)]
pub struct Trial {
    /// What the person types
    #[arg(required = true)]
    question: Vec<String>,
    /// What the model greps for
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// Wait for the reranked hits, as a step does while reranking is fast
    #[arg(long)]
    rerank: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(command: Command, context: Context<Settings>) -> Result<Outcome> {
    match command {
        Command::Setup { folders, json } => setup::run(&context, &folders, json).await,
        Command::Try(trial) => show_note(&trial, &context.config()).await,
    }
}

async fn show_note(trial: &Trial, settings: &Settings) -> Result<Outcome> {
    let target = settings.target()?;
    let client = Client::new(target.endpoint.clone(), Ledger::default());
    let spinner = ProgressBar::new_spinner().with_message("Asking QMD");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let ranking = ask(trial, &client, &target, settings, &spinner).await;
    spinner.finish_and_clear();
    client.close().await;

    let ranking = ranking?;
    let mut hits = ranking.hits();
    hits.truncate(settings.limit);
    let query = &ranking.query.meaning;
    let listing = Listing::of(query, &hits);
    let note = (listing.listed > 0).then(|| listing.note().text().to_owned());
    match &note {
        _ if trial.json => println!("{}", json!({"query": query, "hits": hits[..listing.listed], "note": note})),
        Some(note) => println!("{note}"),
        None if ranking.quick.is_empty() => eprintln!("QMD found nothing, so the model would get no note."),
        None => eprintln!("No file that QMD found seems to be about this, so the model would get no note."),
    }
    Ok(if note.is_some() { Outcome::Done } else { Outcome::Nothing })
}

async fn ask(
    trial: &Trial,
    client: &Client,
    target: &Target,
    settings: &Settings,
    spinner: &ProgressBar,
) -> Result<Ranking> {
    let warn = |warning: String| spinner.suspend(|| eprintln!("warning: {warning}"));
    let endpoint = &target.endpoint;
    let down = |error| anyhow!("QMD does not answer at {endpoint}: {error:#}\nfix: {}", endpoint.fix());
    let catalog = Catalog::ask(client, target).await.map_err(down)?;
    for problem in &catalog.problems {
        warn(format!("{}: {}", problem.what, problem.fix));
    }

    let question = trial.question.join(" ");
    let mut request = Request::default();
    request.hear(&question);
    let mut pattern = trial.pattern.clone().map(Pattern::Regex);
    if Topic::of(&question).is_none() {
        warn("this question is too short to search by, so it would be the model's pattern that counts".into());
        pattern.get_or_insert(Pattern::Literal(question));
    }
    let collections = catalog.names_for(&paths::real(&std::env::current_dir().unwrap_or_default()));
    let query =
        Query::new(&request, pattern.as_slice(), collections, settings).context("there are no words to search for")?;

    let quick = client.query(&query, false).await.context("QMD failed")?;
    let mut reranked = None;
    if trial.rerank {
        spinner.set_message("Reranking");
        match client.query(&query, true).await {
            Ok(results) => reranked = Some(results),
            Err(error) => warn(format!("reranking failed, so these are the hits from before it: {error:#}")),
        }
    }
    Ok(Ranking { query, catalog: Arc::new(catalog), qmd_is_local: endpoint.is_local(), quick, reranked })
}
