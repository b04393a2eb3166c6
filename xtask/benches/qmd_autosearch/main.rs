//! What qmd-autosearch tells the model, whether that arrives in time, and what running QMD costs.
//! `docs/benchmarks/qmd-autosearch.md` has the method.

mod cold_start;
mod delivery;
mod relevance;

use std::cmp::Reverse;
use std::fs;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use xtask::harness::{Qmd, Rig};
use xtask::workspace::{copy_tree, shared_dir};

const ID: &str = "qmd-autosearch";
/// The model searches for each question with a `glob`, and with a `grep` for its one and its two longest words.
const GREPPED_WORDS: [usize; 3] = [1, 2, 0];

#[derive(Deserialize)]
struct Question {
    query: String,
    expected_doc: String,
}

fn main() -> Result<()> {
    let Some(shared) = shared_dir("the qmd-autosearch benchmark") else { return Ok(()) };
    let data = shared.join("data/knowledge-base");
    let questions = fs::read_to_string(data.join("questions.jsonl"))?;
    let questions = questions.lines().map(serde_json::from_str).collect::<Result<Vec<Question>, _>>()?;
    let rig = Rig::new(&[ID])?;
    let folder = rig.workspace().join("kb");
    copy_tree(&data.join("docs"), &folder)?;
    rig.write("src/main.rs", "fn main() {}\n")?;

    // Parts can be named on the command line, where cargo also puts `--bench`.
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let start_qmd = || Qmd::start(rig.path(), &[("kb", &folder)]);
    if is_wanted("delivery") {
        delivery::measure(&rig, &mut start_qmd()?, &questions)?;
    }
    if is_wanted("relevance") {
        let qmd = start_qmd()?;
        relevance::on_six_documents(&rig, qmd.address(), &questions)?;
    }
    if is_wanted("vault") {
        match std::env::var("QMD_VAULT_ADDRESS") {
            Ok(address) => relevance::on_a_vault(&rig, address.parse()?)?,
            Err(_) => eprintln!("skipped: the vault needs QMD_VAULT_ADDRESS, such as 127.0.0.1:8181"),
        }
    }
    if is_wanted("cold_start") {
        rig.configure(ID, json!({}))?;
        cold_start::measure(&rig, &questions)?;
    }
    Ok(())
}

/// What the scripted model searches for follows from the question alone, never from its answer.
fn longest_words(question: &str, count: usize) -> Vec<&str> {
    let mut words: Vec<_> = question.split(|c: char| !c.is_alphanumeric()).collect();
    words.sort_by_key(|word| Reverse(word.len()));
    words.truncate(count);
    words
}

fn spread(mut milliseconds: Vec<f64>) -> String {
    milliseconds.sort_by(f64::total_cmp);
    let [median, high] = [50, 95].map(|percent| milliseconds[(milliseconds.len() - 1) * percent / 100]);
    let digits = if median < 10.0 { 2 } else { 0 };
    format!("{median:.digits$} ms median, {high:.digits$} ms p95")
}
