//! Errors that real programs are made to print, in the real host: whether `recallErrors` knows them again, and whether
//! they and some commands are found when they are pasted.
//!
//! Each case of `data/failures.jsonl` fails, is fixed, and fails `again` in other files. No two are the same error, and
//! most have a close neighbour. The first half is for tuning.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, engine};
use xtask::history::Chat;
use xtask::tools;
use xtask::workspace::{Run, shared_dir};

const ID: &str = "super-search";
const FAILURES: &str = include_str!("data/failures.jsonl");
const COMMANDS: &str = include_str!("data/commands.tsv");
/// So many public chats lie among the pasted texts.
const OTHER_CHATS: usize = 200;

#[derive(Deserialize)]
struct Case {
    name: String,
    #[serde(flatten)]
    first: Failure,
    fix: String,
    again: Failure,
    /// Finds what a person would paste, in the output of `again`. None if that says no more than that it failed.
    pasted: Option<String>,
}

#[derive(Deserialize)]
struct Failure {
    files: BTreeMap<String, String>,
    command: String,
}

/// A conversation in which a command failed.
struct Met {
    session: String,
    output: String,
    note: Option<String>,
}

fn main() -> Result<()> {
    let cases = FAILURES.lines().map(serde_json::from_str).collect::<Result<Vec<Case>, _>>()?;
    let rig = Rig::new(&[ID])?;
    rig.configure(ID, json!({"recallErrors": true}))?;
    rig.git("init -q")?;
    // An environment's Python comes first: a version manager's would write outside the host's sandbox.
    let environment = tools::python_packages("recall", &["snowballstemmer"])?;
    let python = environment.join("python");
    rig.env("PATH", env::join_paths([environment].into_iter().chain(env::split_paths(&tools::search_path()?)))?);
    rig.put_on_path(&tools::npm_packages("checks")?.join(".bin"))?;
    rig.put_on_path(&tools::go()?)?;
    rig.env("RUSTUP_HOME", env::var_os("RUSTUP_HOME").unwrap_or_default());
    rig.env("GOCACHE", rig.workspace().join(".go-cache"));
    let host = rig.boot()?;
    let first = |(number, case): (usize, &Case)| {
        meet(&rig, &host, &format!("first/{number}"), &case.first, &[&case.fix, &case.first.command])
            .context(case.name.clone())
    };
    let firsts = cases.iter().enumerate().map(first).collect::<Result<Vec<_>>>()?;
    let again = |(number, case): (usize, &Case)| meet(&rig, &host, &format!("again/{number}"), &case.again, &[]);
    let agains = cases.iter().enumerate().map(again).collect::<Result<Vec<_>>>()?;
    host.stop()?;

    let all: Vec<_> = cases.iter().zip(firsts.iter().zip(&agains)).collect();
    let halves = all.split_at(all.len() / 2);
    let halves = [("Tuned on", halves.0), ("Held out", halves.1)];
    println!(
        "\n| Half | Repeats | Recalled by equal output | Recalled (target 90%) | Errors | Mistaken (target under 2%) |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    halves.iter().for_each(|(name, half)| recall_row(name, half));

    let Some(shared) = shared_dir("the pasted texts") else { return Ok(()) };
    let bytes = fs::read(shared.join("data/recall/mtrag.json.gz"))?;
    let public: Value = serde_json::from_reader(GzDecoder::new(bytes.as_slice()))?;
    let mut chats = Vec::<Chat>::deserialize(&public[0]["sessions"])?;
    chats.truncate(OTHER_CHATS);
    let mut ask = |query: &str, message: &str| {
        chats.push(Chat { time: chats[0].time, messages: vec![("user".to_owned(), message.to_owned())] });
        json!({"query": query, "evidence": [[chats.len() - 1, 0]]})
    };
    let mut sets = Vec::new();
    for (name, half) in halves {
        let mut questions = Vec::new();
        for (case, (first, again)) in half {
            let Some(pasted) = &case.pasted else { continue };
            let query = Regex::new(pasted)?.find(&again.output).with_context(|| again.output.clone())?.as_str();
            questions.push(ask(query, &format!("Why does this fail?\n```\n{}\n```", first.output)));
        }
        sets.push((format!("Errors, {}", name.to_lowercase()), questions));
    }
    let mut questions = Vec::new();
    for row in COMMANDS.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        questions.push(ask(row[0], &row[1].replace(r"\n", "\n")));
        ask("", row[2]);
    }
    sets.push(("Commands".to_owned(), questions));

    println!("\n| Pasted | Cases | First with BM25 | First (target 95%) |\n|---|--:|--:|--:|");
    let file = rig.path().join("pasted.json.gz");
    for (name, questions) in sets {
        let mut set = GzEncoder::new(fs::File::create(&file)?, Compression::fast());
        serde_json::to_writer(&mut set, &json!([{"sessions": chats, "questions": questions}]))?;
        set.finish()?;
        let printed =
            Command::new(&python).arg(shared.join("tools/recall_eval.py")).arg(engine(ID)?).arg(&file).read()?;
        let scores: Value = serde_json::from_str(&printed)?;
        println!("| {name} | {} | {}% | {}% |", questions.len(), scores["bm25"]["first"], scores["program"]["first"]);
    }
    Ok(())
}

/// Has the command fail in a new conversation, and then runs those that `follow`. The last of them has to succeed.
fn meet(rig: &Rig, host: &Host, folder: &str, failure: &Failure, follow: &[&str]) -> Result<Met> {
    fs::create_dir_all(rig.workspace().join(folder))?;
    for (path, content) in &failure.files {
        rig.write(format!("{folder}/{path}"), content)?;
    }
    let session = host.agent(&rig.workspace())?;
    let run = |command: &str| {
        let command = format!("cd {folder}\n{command}");
        Reply::call("bash", json!({"command": command, "description": "Run it"}))
    };
    let calls = std::iter::once(failure.command.as_str()).chain(follow.iter().copied()).map(run);
    let turn = host.turn(&session, &format!("Look into {folder}"), calls.chain([Reply::text("Done.")]))?;
    host.dispose(&session)?;
    let results = turn.results();
    let has_failed = |output: &str| output.contains("[exit code: ");
    ensure!(has_failed(results[0]) && (follow.is_empty() || !has_failed(results[follow.len()])), "{results:?}");
    Ok(Met { session, output: results[0].to_owned(), note: turn.notes(ID).first().map(|note| note.to_string()) })
}

fn recall_row(half: &str, cases: &[(&Case, (&Met, &Met))]) {
    let [mut repeats, mut equal, mut recalled, mut mistaken] = [0; 4];
    for (case, (first, again)) in cases {
        let short_id = &first.session.trim_start_matches("session-")[..8];
        let has_substance = case.pasted.is_some();
        let is_recalled = has_substance && again.note.as_ref().is_some_and(|note| note.contains(short_id));
        // When it is first met, any note is about another error.
        let is_mistaken = first.note.is_some() || (again.note.is_some() && !is_recalled);
        if is_mistaken || is_recalled != has_substance {
            eprintln!("{}: {}", if is_mistaken { "mistaken" } else { "missed" }, case.name);
        }
        repeats += usize::from(has_substance);
        equal += usize::from(has_substance && first.output == again.output);
        recalled += usize::from(is_recalled);
        mistaken += usize::from(is_mistaken);
    }
    println!("| {half} | {repeats} | {equal} | {recalled} | {} | {mistaken} |", cases.len());
}
