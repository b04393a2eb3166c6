//! Replays real commits as edits. A whole commit should get no note, and one that lacks a needed hunk should.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, serena};
use xtask::tools::{self, SERENA};
use xtask::workspace::{Run, target};

use crate::{PLUGIN, median, quantile, share};

const MAX_FILES: usize = 8;

/// The files that a step writes, each with its new text.
type Writes = Vec<(String, String)>;

struct Commit {
    id: String,
    whole: Writes,
    /// Of its diff without context.
    hunks: Vec<Hunk>,
}

struct Hunk {
    file: String,
    /// The lines that it gives, counted from 0 in the new text.
    added: std::ops::Range<usize>,
    removed: String,
    /// The names on only one of its two sides.
    names: BTreeSet<String>,
}

#[derive(Default)]
struct Tally {
    cases: usize,
    noted: usize,
    /// In the request that follows the edits, and not only in the one after it.
    noted_at_once: usize,
    /// By a check of only the changed files that tells every error, which needs no earlier state.
    noted_by_baseline: usize,
}

pub fn run() -> Result<()> {
    let Some(source) = env::var_os("SERENA_GUIDE_HISTORY") else {
        println!("skipped: replaying commits needs SERENA_GUIDE_HISTORY, a clone of a Python project");
        return Ok(());
    };
    let count = env::var("SERENA_GUIDE_COMMITS").map_or(Ok(40), |count| count.parse())?;
    let rig = Rig::new(&[PLUGIN])?;
    let mut settings = serena::settings(rig.path(), SERENA)?;
    settings["guard"] = json!(false);
    rig.configure(PLUGIN, settings)?;
    rig.command("git")?.args(["clone", "-q", "--shared"]).arg(source).arg(".").run()?;
    let ids = rig.git("log --no-merges --format=%H -- *.py")?;
    let host = rig.boot()?;

    let mut whole = Tally::default();
    let mut partial = Tally::default();
    let mut waits = Vec::new();
    for id in ids.lines() {
        if partial.cases == count {
            break;
        }
        let Some(commit) = Commit::read(&rig, id)? else { continue };
        if whole.cases < count {
            let step = replay(&rig, &host, &commit, &commit.whole)?;
            whole.add(
                step.notes.each_ref().map(|note| !note.is_empty()),
                &errors(&rig, &commit, &commit.whole)?,
                &commit,
            );
            waits.push(step.seconds);
            for note in step.notes.iter().filter(|note| !note.is_empty()) {
                eprintln!("{id} whole: {note}");
            }
        }
        let Some(writes) = commit.without_a_shared_hunk() else { continue };
        let found = errors(&rig, &commit, &writes)?;
        let mut breaks = &found - &errors(&rig, &commit, &commit.whole)?;
        if !breaks.is_empty() {
            breaks = &breaks - &errors(&rig, &commit, &Vec::new())?;
        }
        if !breaks.is_empty() {
            let step = replay(&rig, &host, &commit, &writes)?;
            let is_told = step.notes.each_ref().map(|note| breaks.iter().any(|error| names(note, error)));
            partial.add(is_told, &breaks, &commit);
            waits.push(step.seconds);
            eprintln!("{id} partial: told {is_told:?}, in {:.1} s, of {:?}", step.seconds, breaks.first());
            if is_told == [false; 2] {
                eprintln!("It was told instead: {}", step.notes.concat());
            }
        }
    }

    println!("| Replayed commits | Baseline | serena-guide | Target |\n|---|--:|--:|--:|");
    let silent = |noted| share(whole.cases - noted, whole.cases);
    println!("| Whole, and silent | {} | {} | 90% |", silent(whole.noted_by_baseline), silent(whole.noted));
    let told = |noted| share(noted, partial.cases);
    println!(
        "| Without a needed hunk, and told | {} | {} | 90% |",
        told(partial.noted_by_baseline),
        told(partial.noted)
    );
    println!("| … in the very next request | | {} | |", told(partial.noted_at_once));
    println!(
        "| The step's time, median and 90th percentile | | {:.2} s, {:.2} s | |",
        median(&waits),
        quantile(&waits, 0.9)
    );
    ensure!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()
}

/// A note cuts a long message, and gives only some of the places of many alike.
fn names(note: &str, (file, message): &(String, String)) -> bool {
    let start: String = message.chars().take(100).collect();
    note.lines().any(|line| line.contains(&start) && (line.contains(file) || line.contains('…')))
}

impl Tally {
    fn add(&mut self, [at_once, later]: [bool; 2], errors: &BTreeSet<(String, String)>, commit: &Commit) {
        let is_changed = |file: &String| commit.whole.iter().any(|(changed, text)| changed == file && !text.is_empty());
        self.cases += 1;
        self.noted += usize::from(at_once || later);
        self.noted_at_once += usize::from(at_once);
        self.noted_by_baseline += usize::from(errors.iter().any(|(file, _)| is_changed(file)));
    }
}

impl Commit {
    /// `None` for one that deletes Python files, which no editing tool can, or changes too many.
    fn read(rig: &Rig, id: &str) -> Result<Option<Self>> {
        let diff = rig.git(&format!("show --format= --no-renames -U0 {id} -- *.py"))?;
        let mut commit = Self { id: id.into(), whole: Vec::new(), hunks: Vec::new() };
        for section in format!("\n{diff}").split("\ndiff --git ").skip(1) {
            let Some(file) = section.lines().find_map(|line| line.strip_prefix("+++ b/")) else { return Ok(None) };
            let text = rig.command("git")?.args(["show", &format!("{id}:{file}")]).output()?.stdout;
            commit.whole.push((file.into(), String::from_utf8(text)?));
            for hunk in section.split("\n@@ ").skip(1) {
                commit.hunks.push(Hunk::parse(file, hunk).context("a hunk has no header")?);
            }
        }
        Ok((1..=MAX_FILES).contains(&commit.whole.len()).then_some(commit))
    }

    /// Leaves out one hunk, chosen by the commit's id, of those that add or remove a name which another does too.
    fn without_a_shared_hunk(&self) -> Option<Writes> {
        let is_shared =
            |hunk: &&Hunk| self.hunks.iter().filter(|other| !other.names.is_disjoint(&hunk.names)).count() > 1;
        let shared: Vec<_> = self.hunks.iter().filter(is_shared).collect();
        let hunk = shared[usize::from_str_radix(&self.id[..6], 16).ok()?.checked_rem(shared.len())?];
        let mut writes = self.whole.clone();
        let (_, text) = writes.iter_mut().find(|(file, _)| *file == hunk.file)?;
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        lines.splice(hunk.added.clone(), [hunk.removed.as_str()]);
        *text = lines.concat();
        Some(writes)
    }
}

impl Hunk {
    /// From `-3,2 +3,4 @@` and the lines below it.
    fn parse(file: &str, text: &str) -> Option<Self> {
        let side = |sign| {
            text.lines().skip(1).filter_map(|line| Some(format!("{}\n", line.strip_prefix(sign)?))).collect::<String>()
        };
        let added = side('+');
        let removed = side('-');
        let line: usize = text.split('+').nth(1)?.split([',', ' ']).next()?.parse().ok()?;
        // A hunk that adds nothing names the line before it.
        let start = if added.is_empty() { line } else { line - 1 };
        let names = |code: &str| -> BTreeSet<String> {
            let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.filter(|word| word.len() > 4 || word.contains('_')).map(Into::into).collect()
        };
        Some(Self {
            file: file.into(),
            added: start..start + added.lines().count(),
            names: &names(&added) ^ &names(&removed),
            removed,
        })
    }
}

struct Step {
    /// In the request that follows the edits, and in the one after it.
    notes: [String; 2],
    /// From the request that the model answered with its edits to the next.
    seconds: f64,
}

fn replay(rig: &Rig, host: &Host, commit: &Commit, writes: &Writes) -> Result<Step> {
    go_to_parent(rig, commit)?;
    let reads = writes.iter().map(|(file, _)| ("read", json!({"file_path": file, "limit": 1})));
    let edits = writes.iter().map(|(file, text)| ("write", json!({"file_path": file, "content": text})));
    let agent = host.agent(&rig.workspace())?;
    let one_more = Reply::call("glob", json!({"pattern": "*.md"}));
    let replies = [Reply::calls(reads), Reply::calls(edits), one_more, Reply::text("Done")];
    let turn = host.turn(&agent, &format!("Edit, {agent}"), replies)?;
    for (file, text) in writes {
        ensure!(fs::read_to_string(rig.workspace().join(file))? == *text, "{:?}", turn.results());
    }
    host.dispose(&agent)?;
    let is_ours = |text: &&str| text.contains("The language server reports");
    let note = |request: usize| turn.requests[request].newly_said_by("user").into_iter().filter(is_ours).collect();
    Ok(Step { notes: [note(2), note(3)], seconds: (turn.requests[2].at - turn.requests[1].at).as_secs_f64() })
}

fn go_to_parent(rig: &Rig, commit: &Commit) -> Result<()> {
    rig.git(&format!("checkout -qf --detach {}^", commit.id))?;
    rig.git("clean -qfd").map(drop)
}

/// Each error's file and message, from Pyright's own command over the whole project. Kept for later runs.
fn errors(rig: &Rig, commit: &Commit, writes: &Writes) -> Result<BTreeSet<(String, String)>> {
    go_to_parent(rig, commit)?;
    for (file, text) in writes {
        rig.write(file, text)?;
    }
    rig.git("add -A")?;
    let kept = target("pyright-reports").join(rig.git("write-tree")?.trim());
    if !kept.exists() {
        let pyright = tools::npm_packages("pyright")?.join(".bin/pyright");
        let report: Value =
            serde_json::from_slice(&rig.command(pyright)?.args(["--outputjson", "."]).output()?.stdout)?;
        let root = fs::canonicalize(rig.workspace())?;
        let brief = |item: &Value| {
            let file = Path::new(item["file"].as_str()?).strip_prefix(&root).ok()?;
            Some(json!([file, item["message"].as_str()?.lines().next()?]))
        };
        let items = report["generalDiagnostics"].as_array().context("Pyright gave no report")?.iter();
        let errors: Value = items.filter(|item| item["severity"] == "error").filter_map(brief).collect();
        fs::create_dir_all(target("pyright-reports"))?;
        fs::write(&kept, errors.to_string())?;
    }
    Ok(serde_json::from_slice(&fs::read(kept)?)?)
}
