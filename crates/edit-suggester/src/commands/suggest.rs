//! The `suggest` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anstream::{eprintln, println};
use anstyle::Style;
use anyhow::{Context as _, Result, ensure};
use clap::Args;
use dsh_core::change::Change;
use dsh_core::cli::Outcome;
use dsh_core::{Context, paths, text};
use serde_json::json;

use crate::advisor::{Advice, Advisor};
use crate::config::Settings;
use crate::git::{self, Git};
use crate::infer::{Evidence, History, Index, MAX_JUDGED_FILES, Texts};
use crate::pack::Packs;
use crate::proposal::{Abstention, Proposal};
use crate::score::{self, Ranked, Rates};
use crate::{contents, files};

#[derive(Args)]
pub struct Arguments {
    /// Also check what the changes have left behind, and guess from history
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
    let files = if arguments.paths.is_empty() { uncommitted(cwd)? } else { named(&arguments.paths, cwd)? };
    if files.len() > MAX_JUDGED_FILES {
        eprintln!("warning: of {} files, only the first {MAX_JUDGED_FILES} are judged", files.len());
    }
    let judged = &files[..files.len().min(MAX_JUDGED_FILES)];
    let mut answers = Advisor::new(&context.home).ask(judged, &settings);
    if let Some(fault) = answers.faults.pop() {
        return Err(fault);
    }
    if settings.infer {
        answers.proposals.extend(by_root(judged, cwd).into_iter().map(|(root, paths)| {
            let proposal = infer(&root, &paths, &settings);
            (root, proposal)
        }));
    }
    let advice = Advice::new(answers.proposals, &files, cwd);
    let root = cwd.join(&advice.root);
    if advice.root.is_absolute() && advice.edited.len() < files.len() {
        eprintln!("warning: files outside {} are left out", root.display());
    }
    let proposal = advice.conclude(&[]);
    let companions = if proposal.abstention.is_none() { proposal.companions } else { Vec::new() };
    let ranked = score::rank(companions, &Rates::neutral(), &settings);

    if ranked.is_empty() {
        let flaws = Packs::new(&context.home).nearest(&root).ok().flatten().map(|pack| pack.flaws(&settings));
        for (flaw, remedy) in flaws.into_iter().flatten() {
            eprintln!("warning: {}", line(&format!("{flaw}; {remedy}")));
        }
    }
    let mistakes: Vec<_> = answers.mistakes.iter().map(|mistake| line(&mistake.en)).collect();
    if arguments.json {
        print_json(&ranked, &mistakes);
    } else if let Some(abstention) = proposal.abstention {
        let cause = if files.is_empty() { "nothing has changed" } else { explain(abstention, &settings) };
        eprintln!("No companions: {cause}.");
    } else {
        print_rows(&ranked);
    }
    ensure!(mistakes.is_empty(), "{}", mistakes.join("\n       "));
    Ok(if ranked.is_empty() { Outcome::Nothing } else { Outcome::Done })
}

fn line(text: &str) -> String {
    text::one_line(text, usize::MAX)
}

fn print_json(ranked: &[Ranked], mistakes: &[String]) {
    let rows: Vec<_> =
        ranked.iter().map(|row| json!({"path": row.path, "reason": row.reason, "score": row.score})).collect();
    let mut answer = json!({"companions": rows});
    if !mistakes.is_empty() {
        answer["ignored"] = json!(mistakes);
    }
    println!("{answer}");
}

fn print_rows(ranked: &[Ranked]) {
    let bold = Style::new().bold();
    let mut last_said = "";
    for row in ranked {
        // A fact's reason starts with its place.
        let rest = match row.reason.strip_prefix(&row.path).and_then(|rest| rest.split_once(' ')) {
            Some((number, said)) if std::mem::replace(&mut last_said, said) == said => format!("{number} likewise"),
            Some((number, said)) => format!("{number} {said}"),
            None => format!("  {}", row.reason),
        };
        println!("{:.2}  {bold}{}{bold:#}{}", row.score, line(&row.path), line(&rest));
    }
}

fn explain(abstention: Abstention, settings: &Settings) -> &'static str {
    match abstention {
        Abstention::ForeignWorkspace if settings.infer => "this is not in a repository",
        Abstention::ForeignWorkspace => "this repository has no pack; try --infer, or write one with `init`",
        Abstention::Excluded => "the setting `exclude` covers this folder",
        Abstention::NoSignal => "no family of the pack matches; try --infer",
        Abstention::Cosmetic => "only spelling or layout has changed",
        Abstention::TooLarge => "too many files have changed",
        Abstention::NoCompanions => "nothing points to another file that exists",
        Abstention::LowConfidence | Abstention::NotReady => "none reaches the threshold",
        Abstention::AlreadyTouched | Abstention::AlreadyNamed | Abstention::Ignored => "all are among these files",
    }
}

fn uncommitted(cwd: &Path) -> Result<Vec<PathBuf>> {
    let git = git::containing(cwd).context("this is not a git repository, so name the files: suggest PATH...")?;
    Ok(git::uncommitted(&git)?.iter().map(|path| git.0.join(path)).collect())
}

fn named(given: &[PathBuf], cwd: &Path) -> Result<Vec<PathBuf>> {
    let files: Vec<_> = given.iter().map(|path| paths::real(&paths::resolve(cwd, path))).collect();
    for file in &files {
        ensure!(!file.is_dir(), "{} is a folder; name files, or none for the uncommitted changes", file.display());
        if !file.exists() {
            eprintln!("warning: {} does not exist", file.display());
        }
    }
    Ok(files)
}

fn by_root(files: &[PathBuf], cwd: &Path) -> BTreeMap<PathBuf, Vec<String>> {
    let mut by_root: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        if let Some(root) = file.parent().and_then(|folder| files::evidence_root(folder, cwd)) {
            by_root.entry(root.to_owned()).or_default().extend(files::relative(root, file));
        }
    }
    by_root
}

/// A file with uncommitted changes is judged by them, and any other by its path.
fn infer(root: &Path, paths: &[String], settings: &Settings) -> Proposal {
    let paths: Vec<_> = paths.iter().map(String::as_str).filter(|path| !settings.excludes(path)).collect();
    if paths.is_empty() {
        return Proposal::silent(Abstention::Excluded);
    }
    let spinner = super::spinner("Reading the repository");
    let git = root.join(".git").exists().then(|| Git(root.to_owned()));
    let change = git.as_ref().map(|git| since_head(git, &paths)).transpose();
    let history = git.as_ref().map(History::read).transpose();
    let index = Index::read(root, &settings.exclude);
    spinner.finish_and_clear();

    let change = or_warning(change, "the changes are left out");
    let history = or_warning(history, "the history is left out");
    let mut changed = Texts::of(&change, |_| true);
    changed.extend(paths.iter().filter(|path| change.get(path).is_none()).map(|path| Texts::path_only(path)));
    let evidence =
        Evidence { history: &history, index: &index, paths: &index.paths, read: &|path| contents::text(root, path) };
    evidence.judge(&changed, settings).into_proposal()
}

fn or_warning<T: Default>(outcome: Result<Option<T>>, consequence: &str) -> T {
    outcome.inspect_err(|error| eprintln!("warning: {consequence}: {error:#}")).ok().flatten().unwrap_or_default()
}

fn since_head(git: &Git, paths: &[&str]) -> Result<Change> {
    // If git cannot read the repository, every file would seem to be new.
    git.head()?;
    let mut blobs = git.blobs()?;
    let mut change = Change::default();
    for path in paths {
        change.record(path, blobs.bytes("HEAD", path), files::read(&git.0, path).map(|(_, bytes)| bytes));
    }
    Ok(change)
}
