//! `replay` beside the baselines of `cochange_eval.py`: on the shared histories, and on the clones in `DSH_CLONES_DIR`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde_json::Value;
use tempfile::TempDir;
use xtask::harness::engine;
use xtask::workspace::{Run, entries, shared_dir};

const MEASURES: [&str; 5] = ["feedback", "hit@3", "false", "precision", "recall"];
const BASELINES: [(&str, &str); 2] =
    [("Association rules (ROSE)", "b ROSE s>=3 c>=0.5"), ("Smoothed co-change", "c blend p>=0.5")];

pub fn measure() -> Result<()> {
    let Some(shared) = shared_dir("the quality benchmark") else { return Ok(()) };
    let scratch = TempDir::new()?;
    let histories = shared.join("data/histories");
    baselines("Shared histories", &shared, &histories)?;
    let listed = |file: &PathBuf| {
        let plain = scratch.path().join("history.jsonl");
        std::io::copy(&mut GzDecoder::new(File::open(file)?), &mut File::create(&plain)?)?;
        replay(scratch.path(), scratch.path(), &["--history", "history.jsonl"])
    };
    let files = entries(&histories)?.into_iter().filter(|file| file.extension().is_some_and(|end| end == "gz"));
    row("edit-suggester, paths only", &files.map(|file| listed(&file)).collect::<Result<Vec<_>>>()?);

    let Some(groups) = std::env::var_os("DSH_CLONES_DIR") else {
        eprintln!("skipped: the replay of clones needs DSH_CLONES_DIR, with a folder of clones for each table");
        return Ok(());
    };
    entries(Path::new(&groups))?.iter().try_for_each(|group| clones(group, &shared))
}

fn clones(group: &Path, shared: &Path) -> Result<()> {
    let scratch = TempDir::new()?;
    let clones = entries(group)?;
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    for clone in &clones {
        let history = scratch.path().join(format!("{}.jsonl.gz", name(clone)));
        Command::new("python3").arg(shared.join("tools/export_history.py")).arg(clone).arg(history).read()?;
    }
    baselines(&format!("Clones: {}", name(group)), shared, scratch.path())?;
    let replay_all =
        |flags: &[&str]| clones.iter().map(|clone| replay(clone, scratch.path(), flags)).collect::<Result<Vec<_>>>();
    row("edit-suggester, paths only", &replay_all(&["--paths-only"])?);
    let results = replay_all(&[])?;
    row("edit-suggester, all evidence", &results);
    clones.iter().zip(results).for_each(|(clone, result)| row(&format!("… {}", name(clone)), &[result]));

    for (title, flags, first) in [("Turns", &["--turn"][..], "speaks"), ("Docs", &["--docs", "--last", "150"], "named")]
    {
        let results = replay_all(flags)?;
        println!(
            "\n| {title}: {} | Facts: {first} | Right | False alarms | With guesses: {first} | Right | False alarms |",
            name(group)
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
        turn_row("All", first, &results);
        clones
            .iter()
            .zip(&results)
            .for_each(|(clone, result)| turn_row(&name(clone), first, std::slice::from_ref(result)));
        kinds(&results);
    }
    Ok(())
}

/// Summed over repositories, since most kinds are rare in any one.
fn kinds(results: &[Value]) {
    let mut sums: BTreeMap<&str, [u64; 2]> = BTreeMap::new();
    for (kind, counts) in results.iter().filter_map(|result| result["kinds"].as_object()).flatten() {
        let [count, right] = sums.entry(kind).or_default();
        *count += counts["count"].as_u64().unwrap_or_default();
        *right += counts["right"].as_u64().unwrap_or_default();
    }
    println!("\n| Kind | Count | Name what was left out |\n|---|--:|--:|");
    for (kind, [count, right]) in sums {
        println!("| {kind} | {count} | {right} |");
    }
}

/// Starts a table.
fn baselines(title: &str, shared: &Path, histories: &Path) -> Result<()> {
    let mut script = Command::new("python3");
    let report = script.arg(shared.join("tools/cochange_eval.py")).arg(histories).arg("--json").read()?;
    let report: Value = serde_json::from_str(&report)?;
    println!("\n| {title} | Speaks | Right | False alarms | Precision | Recall |\n|---|--:|--:|--:|--:|--:|");
    for (label, key) in BASELINES {
        row(label, &[report["macro"].get(key).context("the script has no such baseline")?.clone()]);
    }
    Ok(())
}

/// With an empty home, so that the settings are the defaults.
fn replay(folder: &Path, home: &Path, flags: &[&str]) -> Result<Value> {
    let mut command = Command::new(engine("edit-suggester")?);
    command.current_dir(folder).args(["replay", "--json", "--home"]).arg(home).args(flags);
    Ok(serde_json::from_str(&command.read()?)?)
}

fn row(label: &str, results: &[Value]) {
    println!("| {label} | {} |", MEASURES.map(|measure| mean(results, &format!("/{measure}"))).join(" | "));
}

fn turn_row(label: &str, first: &str, results: &[Value]) {
    let cells =
        |evidence| [first, "right", "falseAlarms"].map(|measure| mean(results, &format!("/{evidence}/{measure}")));
    println!("| {label} | {} |", ["factsAlone", "withHistory"].map(cells).concat().join(" | "));
}

/// The plain mean over repositories of the share at this JSON pointer.
fn mean(results: &[Value], pointer: &str) -> String {
    let shares: Vec<_> = results.iter().filter_map(|result| result.pointer(pointer)?.as_f64()).collect();
    format!("{:.1}%", 100.0 * shares.iter().sum::<f64>() / shares.len() as f64)
}
