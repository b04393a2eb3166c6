//! How often super-search finds the answer to public questions, beside BM25 in the same run.
//!
//! Ranking is tuned on the even half of each set, so the odd half is reported apart.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::Value;
use xtask::harness::engine;
use xtask::tools;
use xtask::workspace::{Run, shared_dir};

/// Each set, and the target for its three shares.
const SETS: [(&str, &str); 4] = [
    ("locomo", "69 / 91 / 70"),
    ("mtrag", "92 / 99 / 95"),
    ("cmrc-trial", "96 / 99 / 94"),
    ("locomo-typos", "65 / 92 / 78"),
];

#[derive(Deserialize)]
struct Scores {
    bm25: Shares,
    program: Shares,
}

/// In percent of the questions.
#[derive(Deserialize)]
struct Shares {
    first: f64,
    five: f64,
    messages: f64,
    empty: f64,
}

fn main() -> Result<()> {
    let Some(shared) = shared_dir("the recall benchmark") else { return Ok(()) };
    let python = tools::python_packages("recall", &["snowballstemmer"])?.join("python");
    let program = engine("super-search")?;
    let scratch = tempfile::tempdir()?;
    println!("\n| Set | Half | Questions | BM25 | super-search | Target | No hit |\n|---|---|--:|---|---|---|--:|");
    for (set, target) in SETS {
        let file = format!("{set}.json.gz");
        let bytes = fs::read(shared.join("data/recall").join(&file))?;
        let histories: Vec<Value> = serde_json::from_reader(GzDecoder::new(bytes.as_slice()))?;
        for (parity, name) in ["tuned on", "held out"].into_iter().enumerate() {
            let half = half(&histories, parity)?;
            let questions: usize =
                half.iter().filter_map(|history| history["questions"].as_array()).map(Vec::len).sum();
            write(&half, &scratch.path().join(&file))?;
            let mut score = Command::new(&python);
            score.arg(shared.join("tools/recall_eval.py")).arg(&program).arg(scratch.path().join(&file));
            let Scores { bm25, program } = serde_json::from_str(&score.read()?)?;
            println!(
                "| `{set}` | {name} | {questions} | {} | {} | {target} | {:.1}% |",
                shown(&bm25),
                shown(&program),
                program.empty
            );
        }
    }
    Ok(())
}

/// Every other history or, of a set that has only one, every other question.
fn half(histories: &[Value], parity: usize) -> Result<Vec<Value>> {
    let every_other = |items: &[Value]| items.iter().skip(parity).step_by(2).cloned().collect::<Vec<_>>();
    let [only] = histories else { return Ok(every_other(histories)) };
    let mut history = only.clone();
    history["questions"] = every_other(only["questions"].as_array().context("a history has questions")?).into();
    Ok(vec![history])
}

fn write(histories: &[Value], path: &Path) -> Result<()> {
    let mut file = GzEncoder::new(File::create(path)?, Compression::fast());
    std::io::Write::write_all(&mut file, &serde_json::to_vec(histories)?)?;
    file.finish()?;
    Ok(())
}

fn shown(shares: &Shares) -> String {
    format!("{:.1} / {:.1} / {:.1}", shares.first, shares.five, shares.messages)
}
