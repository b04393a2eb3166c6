//! The `try` command.

use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result, anyhow};
use clap::Subcommand;
use dsh_core::cli::Outcome;
use dsh_core::{Context, paths};
use indicatif::ProgressBar;
use serde_json::json;

use crate::catalog::Catalog;
use crate::doctor::START_QMD;
use crate::hit::{self, Hit};
use crate::note;
use crate::qmd::Client;
use crate::query::{Pattern, Query, Request, Topic};
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    /// Print the note that the model would get for a question
    Try {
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
    },
}

pub async fn run(command: Command, context: Context<Settings>) -> Result<Outcome> {
    let Command::Try { question, pattern, rerank, json } = command;
    let settings = context.config();
    let client = Client::new(settings.target()?.url);
    let spinner = ProgressBar::new_spinner().with_message("Asking QMD");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let answer = ask(&client, &settings, &question.join(" "), pattern, rerank, &spinner).await;
    spinner.finish_and_clear();
    client.close().await;

    let (query, mut hits) = answer?;
    hits.truncate(settings.limit);
    let (note, listed) = note::write(&query.meaning, &hits, false);
    let note = (listed > 0).then(|| note.text());
    match note {
        _ if json => println!("{}", json!({"query": query.meaning, "hits": hits[..listed], "note": note})),
        Some(note) => println!("{note}"),
        None => eprintln!("QMD found nothing, so the model would get no note."),
    }
    Ok(if note.is_some() { Outcome::Done } else { Outcome::Nothing })
}

async fn ask(
    client: &Client,
    settings: &Settings,
    question: &str,
    pattern: Option<String>,
    rerank: bool,
    spinner: &ProgressBar,
) -> Result<(Query, Vec<Hit>)> {
    let warn = |warning: String| spinner.suspend(|| eprintln!("warning: {warning}"));
    let down = |error| anyhow!("QMD does not answer at {}: {error:#}\nfix: {START_QMD}", client.address());
    let catalog = Catalog::new(&settings.target()?, &client.status().await.map_err(down)?);
    catalog.problems.iter().for_each(|problem| warn(format!("{}: {}", problem.what, problem.fix)));

    let mut request = Request::default();
    request.hear(question);
    let mut pattern = pattern.map(Pattern::Regex);
    if Topic::of(question).is_none() {
        warn("this question is too short to search by, so it would be the model's pattern that counts".into());
        pattern.get_or_insert_with(|| Pattern::Literal(question.into()));
    }
    let collections = catalog.names_for(&paths::real(&std::env::current_dir().unwrap_or_default()));
    let query =
        Query::new(&request, pattern.as_slice(), collections, settings).context("there are no words to search for")?;

    let mut results = client.query(&query, false).await.context("QMD failed")?;
    if rerank {
        spinner.set_message("Reranking");
        match client.query(&query, true).await {
            Ok(reranked) => results = reranked,
            Err(error) => warn(format!("reranking failed, so these are the hits from before it: {error:#}")),
        }
    }
    Ok((query, hit::usable(results, &catalog, client.is_loopback())))
}
