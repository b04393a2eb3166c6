//! The `replay` command: takes one file of each past commit as the edit, and asks for the commit's other files.

use std::fs;
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result};
use clap::Args;
use dsh_core::cli::Outcome;
use indicatif::ProgressBar;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::measures::Measures;
use crate::advisor::Texts;
use crate::config::Settings;
use crate::git::{Blobs, Commit, FileChange, Git};
use crate::infer::{Entry, Evidence, History, Index, MAX_COMMITS};
use crate::score::{self, Rates};

const MAX_QUERY_FILES: usize = 12;
const SCORED_NAMES: usize = 3;

#[derive(Args)]
pub struct Arguments {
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
    /// Print each commit's candidates, to fit the model to
    #[arg(long, hide = true)]
    examples: bool,
}

pub fn run(arguments: &Arguments, cwd: &Path, settings: &Settings) -> Result<Outcome> {
    let spinner = super::spinner("Reading the history");
    let (mut history, commits, mut past) = match &arguments.history {
        Some(file) => listed_history(file).map(|(history, commits)| (history, commits, None))?,
        None => {
            let git = Git::containing(cwd).context("this is not a git repository, so there is nothing to replay")?;
            let limit =
                MAX_COMMITS.saturating_add(arguments.last).saturating_add(arguments.skip).min(i32::MAX as usize);
            let commits = git.head()?.map(|head| git.log(&head, limit)).transpose()?.unwrap_or_default();
            (History::before(&commits, &git)?, commits, (!arguments.paths_only).then(|| Past::new(git)).transpose()?)
        }
    };
    spinner.finish_and_clear();
    let queries: Vec<_> = (0..commits.len()).rev().filter(|&number| is_query(&commits[number])).collect();
    let queries = queries.into_iter().skip(arguments.skip).take(arguments.last).rev();

    let (mut measures, mut applied) = (Measures::default(), 0);
    for number in ProgressBar::new(queries.len() as u64).wrap_iter(queries) {
        commits[applied..number].iter().for_each(|commit| history.apply(commit));
        applied = number;
        ask(&commits[number], &history, past.as_mut(), settings, arguments.examples, &mut measures)?;
    }
    if !arguments.examples {
        println!("{}", if arguments.json { measures.json().to_string() } else { measures.table() });
    }
    Ok(if measures.commits() > 0 { Outcome::Done } else { Outcome::Nothing })
}

fn is_query(commit: &Commit) -> bool {
    let has_survivor = commit.files.iter().any(|change| change.new.is_some());
    !commit.by_bot && !commit.parent.is_empty() && commit.files.len() <= MAX_QUERY_FILES && has_survivor
}

fn ask(
    commit: &Commit,
    history: &History,
    mut past: Option<&mut Past>,
    settings: &Settings,
    prints_examples: bool,
    measures: &mut Measures,
) -> Result<()> {
    // By hash, so that the choice is arbitrary and yet the same on every run.
    let survivors = commit.files.iter().filter_map(|change| Some((change.old.as_deref(), change.new.as_deref()?)));
    let (old, new) = survivors
        .min_by_key(|(_, new)| Sha256::digest(format!("{}:{new}", commit.time)).to_vec())
        .context("no file")?;
    let edited = old.unwrap_or(new);
    let exists = |path: &str| history.tree.contains(path);
    let companions: Vec<_> = commit
        .files
        .iter()
        .filter_map(|change| change.old.as_deref())
        .filter(|path| *path != edited && exists(path))
        .collect();

    let mut texts = None;
    if let Some(past) = &mut past {
        past.move_to(&commit.parent, settings)?;
        let before = old.map_or(Some(String::new()), |old| past.blobs.text(&commit.parent, old));
        texts = before.zip(past.blobs.text(&commit.id, new)).map(|(before, after)| Texts { before, after });
    }
    let (index, mut blobs) = past.map(|Past { index, blobs, .. }| (&*index, blobs)).unzip();
    let read = &mut |path: &str| blobs.as_mut()?.text(&commit.parent, path);
    let mut evidence = Evidence { history, index, read, exists: &exists, deadline: None };

    let mut ranked = Vec::new();
    if prints_examples {
        let candidates = evidence.candidates(edited, texts.as_ref(), settings).unwrap_or_default();
        let rows = candidates.into_iter().map(|candidate| {
            let features: Value = candidate.features.into_iter().filter(|&(_, value)| value != 0.0).collect();
            let right = companions.contains(&candidate.companion.path.as_str());
            json!({"path": candidate.companion.path, "reason": candidate.companion.reason, "right": right, "features": features})
        });
        let (multi, knows_change) = (commit.files.len() > 1, texts.is_some());
        println!(
            "{}",
            json!({"commit": commit.id, "edited": edited, "multi": multi, "knowsChange": knows_change, "candidates": rows.collect::<Vec<_>>()})
        );
    } else if !settings.excludes(edited) {
        let proposal = evidence.propose(edited, texts.as_ref(), settings);
        if proposal.abstention.is_none() {
            ranked = score::rank(proposal.companions, &Rates::neutral(), settings);
        }
    }
    let names: Vec<_> = ranked.iter().take(SCORED_NAMES).map(|row| row.path.as_str()).collect();
    measures.add(&names, &companions, commit.files.len() > 1);
    Ok(())
}

/// The repository's files as they were in one commit.
struct Past {
    git: Git,
    blobs: Blobs,
    index: Index,
    commit: Option<String>,
}

impl Past {
    fn new(git: Git) -> Result<Self> {
        Ok(Self { blobs: git.blobs()?, git, index: Index::default(), commit: None })
    }

    fn move_to(&mut self, commit: &str, settings: &Settings) -> Result<()> {
        let changes = match self.commit.replace(commit.to_owned()) {
            Some(last) => self.git.changes_between(&last, commit)?,
            None => {
                self.git.files_at(commit)?.into_iter().map(|path| FileChange { old: None, new: Some(path) }).collect()
            }
        };
        for FileChange { old, new } in changes {
            old.iter().for_each(|old| self.index.remove(old));
            if let Some(path) = new.filter(|path| !settings.excludes(path)) {
                let entry = Entry::new(&path, None, || self.blobs.text(commit, &path));
                self.index.insert(path, entry);
            }
        }
        Ok(())
    }
}

/// One line of a listed history: first the files that there were, then each commit as `[status, path, old path?]`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    before: Vec<String>,
    t: u64,
    bot: bool,
    files: Vec<Vec<String>>,
}

fn listed_history(file: &Path) -> Result<(History, Vec<Commit>)> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut lines = serde_json::Deserializer::from_str(&text).into_iter::<Listed>();
    let history = History::starting_from(&lines.next().transpose()?.unwrap_or_default().before);
    let change = |row: Vec<String>| {
        let is = |status: &str| row.first().is_some_and(|first| first == status);
        FileChange { old: row.last().filter(|_| !is("A")).cloned(), new: row.get(1).filter(|_| !is("D")).cloned() }
    };
    let commit = |Listed { t, bot, files, .. }| Commit {
        parent: "unlisted".into(),
        time: t,
        by_bot: bot,
        files: files.into_iter().map(change).collect(),
        ..Commit::default()
    };
    Ok((history, lines.map(|line| line.map(commit)).collect::<Result<_, _>>()?))
}
