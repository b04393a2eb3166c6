//! The `replay` command: takes part of each past commit as the change, and asks for the rest.

mod measures;
mod past;

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result};
use clap::Args;
use dsh_core::cli::Outcome;
use dsh_core::text;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::config::Settings;
use crate::git::{self, Commit, FileChange};
use crate::infer::{Evidence, History, Index, MAX_COMMITS, Texts};
use crate::role::{Role, is_doc};
use measures::{EditMeasures, Notes, SCORED_NAMES, TurnMeasures};
use past::Past;

const MAX_QUERY_FILES: usize = 12;

#[derive(Args)]
pub struct Arguments {
    /// Show it each commit with one file left out, and then whole, in place of one of its files
    #[arg(long, group = "part", conflicts_with_all = ["paths_only", "history"])]
    turn: bool,
    /// Show it each commit of code and docs with the docs left out, and then whole. Only the docs that it names count
    #[arg(long, group = "part", conflicts_with_all = ["paths_only", "history"])]
    docs: bool,
    /// With --turn or --docs, list the facts that name nothing which was left out. A commit may have left them stale
    #[arg(long, requires = "part", conflicts_with = "json")]
    misses: bool,
    /// How many commits to score. Those of bots, and those of over 12 files, are passed over
    #[arg(long, value_name = "N", default_value_t = 300)]
    last: usize,
    /// Leave out this many of the newest, to tune on other commits than you score
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Show it only which file changed, not how
    #[arg(long)]
    paths_only: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Read the commits from a file of path lists, in place of git
    #[arg(long, value_name = "FILE", hide = true)]
    history: Option<PathBuf>,
    /// Print each question's facts and candidates, to fit the model to
    #[arg(long, hide = true)]
    examples: bool,
}

/// Goes through the commits from the oldest on.
struct Replay<'a> {
    history: History,
    /// `None` if only paths are shown.
    past: Option<Past>,
    settings: &'a Settings,
    arguments: &'a Arguments,
}

pub fn run(arguments: &Arguments, cwd: &Path, settings: &Settings) -> Result<Outcome> {
    let spinner = super::spinner("Reading the history");
    let mut past = None;
    let (history, commits) = match &arguments.history {
        Some(file) => past::listed_history(file)?,
        None => {
            let git = git::containing(cwd).context("this is not a git repository, so there is nothing to replay")?;
            let limit =
                MAX_COMMITS.saturating_add(arguments.last).saturating_add(arguments.skip).min(i32::MAX as usize);
            let commits = git.head()?.map(|head| git::log(&git, &head, limit)).transpose()?.unwrap_or_default();
            let history = History::before(&commits, &git)?;
            past = (!arguments.paths_only).then(|| Past::new(git)).transpose()?;
            (history, commits)
        }
    };
    spinner.finish_and_clear();
    let is_of_turns = arguments.turn || arguments.docs;
    let is_asked = |commit: &Commit| is_query(commit) && (!is_of_turns || !left_out(commit, arguments).is_empty());
    let queries: Vec<_> = (0..commits.len()).rev().filter(|&number| is_asked(&commits[number])).collect();
    let queries = queries.into_iter().skip(arguments.skip).take(arguments.last).rev();
    let count = queries.len();

    let mut replay = Replay { history, past, settings, arguments };
    let mut of_edits = EditMeasures::default();
    let mut of_turns = TurnMeasures::default();
    let mut applied = 0;
    for number in ProgressBar::new(count as u64).wrap_iter(queries) {
        commits[applied..number].iter().for_each(|commit| replay.history.apply(commit));
        applied = number;
        if is_of_turns {
            replay.ask_about_turn(&commits[number], &mut of_turns)?;
        } else {
            replay.ask_about_edit(&commits[number], &mut of_edits)?;
        }
    }
    match (is_of_turns, arguments.json) {
        _ if arguments.examples => {}
        (true, true) => println!("{}", of_turns.json()),
        (true, false) if arguments.docs => println!("{}", of_turns.table("code and docs", "the docs")),
        (true, false) => println!("{}", of_turns.table("several files", "a file")),
        (false, true) => println!("{}", of_edits.json()),
        (false, false) => println!("{}", of_edits.table()),
    }
    Ok(if count > 0 { Outcome::Done } else { Outcome::Nothing })
}

fn is_query(commit: &Commit) -> bool {
    let has_survivor = commit.files.iter().any(|change| change.new.is_some());
    !commit.by_bot && !commit.parent.is_empty() && commit.files.len() <= MAX_QUERY_FILES && has_survivor
}

/// By hash, so that the choice is arbitrary and yet the same on every run.
fn pick(commit: &Commit, is_eligible: fn(&FileChange) -> bool) -> Option<&FileChange> {
    let eligible = commit.files.iter().filter(|file| is_eligible(file));
    eligible.min_by_key(|file| Sha256::digest(format!("{}:{}", commit.time, file.path())).to_vec())
}

/// Only a file that was there before, and stayed, can be left behind. Empty if the commit makes no question.
fn left_out<'a>(commit: &'a Commit, arguments: &Arguments) -> Vec<&'a str> {
    let stays: fn(&FileChange) -> bool = |file| file.old == file.new;
    if arguments.docs {
        let has_code = commit.files.iter().any(|file| Role::of(file.path()) == Role::Source && !is_doc(file.path()));
        let docs = commit.files.iter().filter(|file| has_code && stays(file) && is_doc(file.path()));
        return docs.map(FileChange::path).collect();
    }
    pick(commit, stays).filter(|_| commit.files.len() > 1).map(FileChange::path).into_iter().collect()
}

impl Replay<'_> {
    fn ask_about_edit(&mut self, commit: &Commit, measures: &mut EditMeasures) -> Result<()> {
        let edited = pick(commit, |file| file.new.is_some()).context("the commit has a file")?;
        let others = commit.files.iter().filter(|file| *file != edited).filter_map(|file| file.old.as_deref());
        let companions: Vec<_> = others.filter(|path| self.history.paths.contains(path)).collect();
        let notes = self.ask(commit, &[edited], &companions)?;
        let names: Vec<_> = notes.with_history.iter().take(SCORED_NAMES).map(String::as_str).collect();
        measures.add(&names, &companions, commit.files.len() > 1);
        Ok(())
    }

    fn ask_about_turn(&mut self, commit: &Commit, measures: &mut TurnMeasures) -> Result<()> {
        let missing = left_out(commit, self.arguments);
        let whole: Vec<_> = commit.files.iter().collect();
        let part: Vec<_> = commit.files.iter().filter(|file| !missing.contains(&file.path())).collect();
        let counts: fn(&str) -> bool = if self.arguments.docs { is_doc } else { |_| true };
        let for_part = self.ask(commit, &part, &missing)?.only(counts);
        let for_whole = self.ask(commit, &whole, &[])?.only(counts);
        measures.add(&missing, &for_part, &for_whole);
        if self.arguments.misses {
            for row in for_part.rows.iter().filter(|row| !measures::names_any(row, &missing)) {
                println!("{:.10} {} {}", commit.id, row.facts[0].kind, text::one_line(&row.text, usize::MAX));
            }
        }
        Ok(())
    }

    /// What a note would name after a change of these of the commit's files. `right` is only for printing examples.
    fn ask(&mut self, commit: &Commit, files: &[&FileChange], right: &[&str]) -> Result<Notes> {
        let Self { history, settings, arguments, .. } = self;
        let examine = |evidence: &Evidence, changed: &[Texts]| {
            if arguments.examples {
                let mut example = example(evidence, changed, right, settings);
                example["commit"] = json!(commit.id);
                example["files"] = json!(commit.files.len());
                example["shown"] = json!(files.len());
                println!("{example}");
                return Notes::default();
            }
            notes(evidence, changed, settings)
        };
        if let Some(past) = &mut self.past {
            return past.with_change(commit, files, history, settings, examine);
        }
        let paths = files.iter().map(|file| file.old.as_deref().unwrap_or(file.path()));
        let changed: Vec<_> = paths.filter(|path| !settings.excludes(path)).map(Texts::path_only).collect();
        Ok(examine(&Evidence { history, index: &Index::default(), paths: &history.paths, read: &|_| None }, &changed))
    }
}

/// The files that one note has room for, in its order.
fn notes(evidence: &Evidence, changed: &[Texts], settings: &Settings) -> Notes {
    let findings = evidence.judge(changed, settings);
    let mut rows = crate::infer::facts::rows(findings.facts);
    rows.truncate(settings.max_companions);
    let facts_alone: indexmap::IndexSet<_> =
        rows.iter().flat_map(|row| &row.facts).map(|fact| fact.path.clone()).collect();
    let guessed = if findings.guess.abstention.is_none() { findings.guess.companions } else { Vec::new() };
    let guessed = guessed.into_iter().take(settings.max_companions - rows.len());
    let with_history = facts_alone.iter().cloned().chain(guessed.map(|row| row.path)).collect();
    Notes { rows, facts_alone: facts_alone.into_iter().collect(), with_history }
}

fn example(evidence: &Evidence, changed: &[Texts], right: &[&str], settings: &Settings) -> Value {
    let (facts, candidates) = evidence.candidates(changed, settings);
    let facts = facts.iter().map(|fact| {
        json!({
            "kind": fact.kind.to_string(),
            "path": fact.path,
            "line": fact.lines[0],
            "says": fact.says,
            "certain": fact.is_certain,
            "right": right.contains(&fact.path.as_str()),
        })
    });
    let knows_change = candidates.first().is_some_and(|candidate| candidate.knows_change);
    let candidates = candidates.into_iter().map(|candidate| {
        let present = candidate.features.into_iter().filter(|&(_, value)| value != 0.0);
        let features: Value = present.map(|(name, value)| (name, (value * 1000.0).round() / 1000.0)).collect();
        json!({"path": candidate.path, "right": right.contains(&candidate.path.as_str()), "features": features})
    });
    json!({"knowsChange": knows_change, "facts": Value::from_iter(facts), "candidates": Value::from_iter(candidates)})
}
