//! What one call of `super_search` gives: how much other wordings add, and how much of a result is quoted text.
//!
//! `BASELINE_BUNDLE` names an earlier release's bundle, whose results are then measured too.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::harness::{Rig, engine};
use xtask::history::{Chat, chat_id, write_chats};
use xtask::workspace::{Run, shared_dir};

const ID: &str = "super-search";
const WORDINGS: &str = include_str!("data/locomo-wordings.tsv");

#[derive(Deserialize)]
struct History {
    sessions: Vec<Chat>,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    query: String,
    /// Each is a chat and a message, by their indices.
    evidence: Vec<(usize, i64)>,
}

fn main() -> Result<()> {
    let Some(shared) = shared_dir("the benchmark of answers") else { return Ok(()) };
    let read = |set: &str| -> Result<Vec<History>> {
        let bytes = fs::read(shared.join(format!("data/recall/{set}.json.gz")))?;
        Ok(serde_json::from_reader(GzDecoder::new(bytes.as_slice()))?)
    };
    wordings(&read("locomo")?)?;

    println!("\n| Results for `mtrag`'s requests | Characters | Quoted | Target |\n|---|--:|--:|---|");
    let history = &read("mtrag")?[0];
    if let Some(bundle) = env::var_os("BASELINE_BUNDLE") {
        let rig = Rig::new(&[])?;
        rig.add([bundle])?;
        println!("| The baseline | {} | |", sizes(&rig, history)?);
    }
    println!("| super-search | {} | A quarter fewer; 70% |", sizes(&Rig::new(&[ID])?, history)?);
    Ok(())
}

fn wordings(histories: &[History]) -> Result<()> {
    let program = engine(ID)?;
    // For each half: its questions, and how many were answered without other wordings and with them.
    let mut halves = [(0, [[0; 3]; 2]); 2];
    for (number, history) in histories.iter().enumerate() {
        let home = tempfile::tempdir()?;
        write_chats(&history.sessions, home.path(), Path::new("/demo"))?;
        let rows = WORDINGS.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        for row in rows.filter(|row| row[0] == number.to_string()) {
            let question = &history.questions[row[1].parse::<usize>()?];
            let (questions, answered) = &mut halves[number % 2];
            *questions += 1;
            for (also, answered) in [&[], &row[2..]].into_iter().zip(answered) {
                let mut search = Command::new(&program);
                search.args(["search", "--json", "--near", "--role", "user,assistant", "--home"]).arg(home.path());
                search.args(also.iter().map(|wording| format!("--also={wording}"))).args(["--", &question.query]);
                let found = judge(&serde_json::from_slice(&search.output()?.stdout)?, question)?;
                answered.iter_mut().zip(found).for_each(|(count, is_found)| *count += usize::from(is_found));
            }
        }
    }
    println!("\n| `locomo` | Questions | Alone | With three wordings | Target |\n|---|--:|---|---|---|");
    for (half, (questions, answered)) in ["Tuned on", "Held out"].into_iter().zip(halves) {
        let [alone, fused] = answered.map(|counts| {
            counts.map(|count| format!("{:.1}", 100.0 * count as f64 / f64::from(questions))).join(" / ")
        });
        println!("| {half} | {questions} | {alone} | {fused} | No loss / 4 points more |");
    }
    Ok(())
}

/// Whether the answer is in the first conversation, the first five, and the first five messages.
fn judge(results: &Value, question: &Question) -> Result<[bool; 3]> {
    let hits = results["hits"].as_array().context("a result has hits")?;
    let mut seen = HashSet::new();
    let sessions: Vec<_> = hits.iter().map(|hit| &hit["sessionId"]).filter(|id| seen.insert(id.as_str())).collect();
    let has_answer = |id: &&Value| question.evidence.iter().any(|&(chat, _)| **id == chat_id(chat));
    let is_answer = |hit: &Value| {
        question.evidence.iter().any(|&(chat, seq)| hit["sessionId"] == chat_id(chat) && hit["seq"] == seq)
    };
    Ok([
        sessions.iter().take(1).any(has_answer),
        sessions.iter().take(5).any(has_answer),
        hits.iter().take(5).any(is_answer),
    ])
}

/// The mean length of a result, and the share of it that follows a `>`. Titles do not count as quoted.
fn sizes(rig: &Rig, history: &History) -> Result<String> {
    write_chats(&history.sessions, &rig.dsh_home(), &rig.workspace())?;
    rig.cli(ID)?.arg("index").read()?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let quotation = Regex::new("(?m)^[^>\n]*> (.*)$")?;
    let [mut all, mut quoted] = [0, 0];
    for question in &history.questions {
        let result = host.call(&agent, "super_search", json!({"query": question.query}))?;
        let text = result["text"].as_str().context("a result has text")?;
        all += text.chars().count();
        quoted += quotation.captures_iter(text).map(|found| found[1].chars().count()).sum::<usize>();
    }
    host.stop()?;
    Ok(format!("{} | {:.0}%", all / history.questions.len(), 100.0 * quoted as f64 / all as f64))
}
