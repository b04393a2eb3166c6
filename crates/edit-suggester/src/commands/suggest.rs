//! The `suggest` command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anstream::{eprintln, println};
use anstyle::Style;
use anyhow::{Context as _, Result, ensure};
use clap::Args;
use dsh_core::cli::Outcome;
use dsh_core::{Context, paths, text};
use serde_json::json;

use crate::advisor::{Advisor, Edit, MAX_JUDGED_FILES_AT_LEISURE, Texts};
use crate::config::Settings;
use crate::files;
use crate::git::{Blobs, FileChange, Git};
use crate::pack::Packs;
use crate::proposal::Abstention;
use crate::score::{self, Rates};

#[derive(Args)]
pub struct Arguments {
    /// Also find companions from leftover names, history, conventions and markers
    #[arg(long)]
    infer: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Files, changed or not [default: those with uncommitted changes]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments, cwd: &Path, context: &Context<Settings>) -> Result<Outcome> {
    let mut settings = Settings::clone(&context.config());
    settings.infer |= arguments.infer;
    let edits = if arguments.paths.is_empty() { uncommitted(cwd)? } else { named(&arguments.paths, cwd)? };
    if edits.len() > MAX_JUDGED_FILES_AT_LEISURE {
        eprintln!("warning: of {} files, only the first {MAX_JUDGED_FILES_AT_LEISURE} are judged", edits.len());
    }
    let spinner = super::spinner("Reading the repository");
    let mut advice = Advisor::new(&context.home, context.ledger.clone()).advise(&edits, cwd, &settings, None);
    spinner.finish_and_clear();
    if let Some(fault) = advice.faults.pop() {
        return Err(fault);
    }
    let root = cwd.join(&advice.root);
    if advice.root.is_absolute() && advice.edited.len() < edits.len() {
        eprintln!("warning: files outside {} are left out", root.display());
    }
    let mistakes: Vec<_> = advice.mistakes.iter().map(|mistake| text::one_line(mistake, usize::MAX)).collect();
    let proposal = advice.conclude(&[]);
    let companions = if proposal.abstention.is_none() { proposal.companions } else { Vec::new() };
    let ranked = score::rank(companions, &Rates::neutral(), &settings);

    if ranked.is_empty() {
        let flaws = Packs::new(&context.home).nearest(&root).ok().flatten().map(|pack| pack.flaws(&settings));
        for (flaw, remedy) in flaws.into_iter().flatten() {
            eprintln!("warning: {}", text::one_line(&format!("{flaw}; {remedy}"), usize::MAX));
        }
    }
    if arguments.json {
        let rows: Vec<_> =
            ranked.iter().map(|row| json!({"path": row.path, "reason": row.reason, "score": row.score})).collect();
        let mut answer = json!({"companions": rows});
        if !mistakes.is_empty() {
            answer["ignored"] = json!(mistakes);
        }
        println!("{answer}");
    } else if let Some(abstention) = proposal.abstention {
        eprintln!(
            "No companions: {}.",
            if edits.is_empty() { "nothing has changed" } else { explain(abstention, &settings) }
        );
    } else {
        let (bold, line) = (Style::new().bold(), |field: &str| text::one_line(field, usize::MAX));
        for row in &ranked {
            println!("{:.2}  {bold}{}{bold:#}  {}", row.score, line(&row.path), line(&row.reason));
        }
    }
    ensure!(mistakes.is_empty(), "{}", mistakes.join("\n       "));
    Ok(if ranked.is_empty() { Outcome::Nothing } else { Outcome::Done })
}

fn explain(abstention: Abstention, settings: &Settings) -> &'static str {
    match abstention {
        Abstention::ForeignWorkspace if settings.infer => "this is not in a repository",
        Abstention::ForeignWorkspace => "this repository has no pack; try --infer, or write one with `init`",
        Abstention::Excluded => "the setting `exclude` covers this folder",
        Abstention::NoSignal => "no family of the pack matches; try --infer",
        Abstention::Cosmetic => "only spelling or layout has changed",
        Abstention::NoCompanions => "nothing points to another file that exists",
        Abstention::LowConfidence | Abstention::NotReady => "none reaches the threshold",
        Abstention::AlreadyTouched | Abstention::Ignored => "all are among these files",
    }
}

fn uncommitted(cwd: &Path) -> Result<Vec<Edit>> {
    let git = Git::containing(cwd).context("this is not a git repository, so name the files: suggest PATH...")?;
    let mut blobs = git.blobs()?;
    let changes = git.uncommitted()?;
    let (judged, rest) = changes.split_at(changes.len().min(MAX_JUDGED_FILES_AT_LEISURE));
    let touched = rest.iter().filter_map(|change| Some(Edit { path: git.0.join(change.path()?), texts: None }));
    Ok(judged.iter().filter_map(|change| edit(&git, &mut blobs, change)).chain(touched).collect())
}

/// A file with uncommitted changes is judged by them, and any other by its path.
fn named(given: &[PathBuf], cwd: &Path) -> Result<Vec<Edit>> {
    let files: Vec<_> = given.iter().map(|path| paths::real(&paths::resolve(cwd, path))).collect();
    let mut repositories = HashMap::new();
    let judge = |path: PathBuf| {
        ensure!(!path.is_dir(), "{} is a folder; name files, or none for the uncommitted changes", path.display());
        let changed = Git::containing(&path).and_then(|git| {
            let (changes, blobs) = repositories.entry(git.0.clone()).or_insert_with(|| open(&git)).as_mut()?;
            let name = files::relative(&git.0, &path);
            edit(&git, blobs, changes.iter().find(|change| change.path() == name.as_deref())?)
        });
        if changed.is_none() && !path.exists() {
            eprintln!("warning: {} does not exist, so it is judged by its name alone", path.display());
        }
        Ok(changed.unwrap_or(Edit { path, texts: None }))
    };
    files.into_iter().map(judge).collect()
}

fn open(git: &Git) -> Option<(Vec<FileChange>, Blobs)> {
    let opened = git.uncommitted().and_then(|changes| Ok((changes, git.blobs()?)));
    opened.inspect_err(|error| eprintln!("warning: changes and history are left out: {error:#}")).ok()
}

fn edit(git: &Git, blobs: &mut Blobs, change: &FileChange) -> Option<Edit> {
    let path = git.0.join(change.path()?);
    let before = change.old.as_ref().map_or(Some(String::new()), |old| blobs.text("HEAD", old));
    let texts = before.and_then(|before| Some(Texts { before, after: files::text(&path)? }));
    let is_only_moved = change.old != change.new && texts.as_ref().is_some_and(|texts| texts.before == texts.after);
    match &change.old {
        // History knows it by its old name.
        Some(old) if is_only_moved => Some(Edit { path: git.0.join(old), texts: None }),
        _ => Some(Edit { path, texts }),
    }
}
