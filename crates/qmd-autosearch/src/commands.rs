//! The program's own commands, and the whole of `try`.

use std::path::PathBuf;
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result, anyhow};
use clap::{Args, Subcommand};
use dsh_core::cli::Outcome;
use dsh_core::{Context, paths};
use indicatif::ProgressBar;
use serde_json::json;

use crate::hit::Ranking;
use crate::library::Library;
use crate::note::{self, Listing};
use crate::query::{Pattern, Query, Request};
use crate::settings::Settings;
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
        Command::Try(trial) => show_note(&trial, &context).await,
    }
}

async fn show_note(trial: &Trial, context: &Context<Settings>) -> Result<Outcome> {
    let settings = context.config();
    let library = Library::open(settings.target(context.home.path())?, context.ledger.clone());
    let spinner = ProgressBar::new_spinner().with_message("Asking QMD");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let ranking = ask(trial, &library, &settings, &spinner).await;
    spinner.finish_and_clear();
    library.close().await;

    let ranking = ranking?;
    let hits = ranking.hits();
    let query = &ranking.query.meaning;
    let listing = Listing::of(&ranking, &hits);
    let note = (listing.listed > 0).then(|| listing.note().text().to_owned());
    match &note {
        _ if trial.json => println!("{}", json!({"query": query, "hits": hits[..listing.listed], "note": note})),
        Some(note) => println!("{note}"),
        None => eprintln!("{}QMD found nothing, so the model would get no note.", note::gaps(&ranking)),
    }
    Ok(if note.is_some() { Outcome::Done } else { Outcome::Nothing })
}

async fn ask(trial: &Trial, library: &Library, settings: &Settings, spinner: &ProgressBar) -> Result<Ranking> {
    let warn = |warning: String| spinner.suspend(|| eprintln!("warning: {warning}"));
    let catalog = library.catalog().await.map_err(|down| anyhow!("{down}\nfix: {}", library.target.endpoint.fix()))?;
    // No host may have seen the latest changes.
    if let Some(updater) = &library.updater
        && let Err(error) = updater.update(&catalog.local).await
    {
        warn(format!("the index cannot be updated: {error:#}"));
    }
    for problem in &catalog.problems {
        warn(format!("{}: {}", problem.what, problem.fix));
    }

    let question = trial.question.join(" ");
    let scope = catalog.scope_for(&paths::real(&std::env::current_dir().unwrap_or_default()));
    let query = match &trial.pattern {
        None => Query::asked(&question, scope, settings),
        Some(pattern) => {
            let mut request = Request::default();
            if !request.hear(&question) {
                warn("this question is too short to search by, so the pattern takes its place".into());
            }
            Query::new(&request, &[Pattern::Regex(pattern.clone())], scope, settings)
        }
    };
    let query = query.context("there are no words to search for")?;

    let quick = library.search(query, catalog).await.context("QMD failed")?;
    if trial.rerank {
        spinner.set_message("Reranking");
        match library.rerank(&quick, settings.wait()).await {
            Some(Ok(reranked)) => return Ok(reranked),
            Some(Err(fault)) => warn(fault.to_string()),
            None => {}
        }
    }
    Ok(quick)
}
