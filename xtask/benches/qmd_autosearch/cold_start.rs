//! What it costs that the plugin runs QMD itself.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use xtask::harness::{Qmd, Rig, Signal};
use xtask::workspace::Run;

use super::{ID, Question, spread};

const STARTS: usize = 3;

pub fn measure(rig: &Rig, questions: &[Question]) -> Result<()> {
    Qmd::install(rig, false)?;
    let started = Instant::now();
    rig.cli(ID)?.args(["setup", "kb"]).read()?;
    let setup = started.elapsed();
    // With no wait, the tool gives the quick hits.
    rig.configure(ID, json!({"collections": ["kb"], "searchTool": true, "waitMs": 0}))?;

    let mut cold = Vec::new();
    let mut warm = Vec::new();
    let mut megabytes = Vec::new();
    let mut endings = Vec::new();
    for _ in 0..STARTS {
        let host = rig.boot()?;
        let agent = host.agent(&rig.workspace().join("src"))?;
        let search = || {
            let started = Instant::now();
            let result = host.call(&agent, "qmd_search", json!({"query": questions[0].query}))?;
            ensure!(result["text"].as_str().is_some_and(|text| text.contains("1. /")), "{result}");
            Ok(milliseconds_since(started))
        };
        cold.push(search()?);
        warm.push(search()?);
        let processes = rig.processes();
        let of_qmd = processes.iter().filter(|process| process.command.contains(" mcp "));
        megabytes.push(of_qmd.map(|process| process.memory_bytes).sum::<u64>() / 1_000_000);

        processes.iter().find(|process| process.pid == host.pid()).context("the host runs")?.signal(Signal::Kill)?;
        let killed = Instant::now();
        rig.wait_until_nothing_runs()?;
        endings.push(milliseconds_since(killed));
    }
    println!("\n| A QMD that the plugin runs | |\n|---|---|");
    println!("| `setup` for the six documents | {setup:.1?} |");
    println!("| From no QMD to the first hits | {} |", spread(cold));
    println!("| The same search with QMD warm | {} |", spread(warm));
    println!("| Its memory with the embedding model, at most | {} MB |", megabytes.iter().max().unwrap_or(&0));
    println!("| From killing the host to no process left | {} |", spread(endings));
    Ok(())
}

fn milliseconds_since(moment: Instant) -> f64 {
    moment.elapsed().as_secs_f64() * 1000.0
}
