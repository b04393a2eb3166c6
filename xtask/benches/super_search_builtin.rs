//! super-search's tool beside the host's own opt-in `session_search`, each in a host of its own over one history.
//!
//! `SESSIONS=50,500` chooses other sizes.

use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::harness::Rig;
use xtask::history;
use xtask::workspace::copy_tree;

const BUNDLE: &str = "@deepseek-ai/dsh-experimental-session-search";
/// In a question of a session that ran in `project37`.
const QUERY: &str = "needle37x";

fn main() -> Result<()> {
    println!(
        "\n| Sessions | Tool | First answer | Next answer | First answer after a restart |\n|--:|---|--:|--:|--:|"
    );
    for sessions in env::var("SESSIONS").unwrap_or_else(|_| "200,2000".to_owned()).split(',') {
        let history = history::home(sessions.parse()?)?;
        for (tool, rig) in [("session_search", with_builtin_search()?), ("super_search", Rig::new(&["super-search"])?)]
        {
            // The host does not follow links to workspaces.
            copy_tree(&history.join("sessions"), &rig.dsh_home().join("sessions"))?;
            let mut times = answer_times(&rig, tool, 2)?;
            times.extend(answer_times(&rig, tool, 1)?);
            println!("| {sessions} | `{tool}` | {} |", times.join(" | "));
        }
    }
    Ok(())
}

fn with_builtin_search() -> Result<Rig> {
    let rig = Rig::new(&["super-search"])?;
    let file = rig.profile_folder().join("package.json");
    let mut manifest: Value = serde_json::from_slice(&fs::read(&file)?)?;
    let bundles = manifest["dsh"]["profile"]["bundles"].as_array_mut().context("a profile lists its bundles")?;
    bundles.retain(|bundle| bundle != "dsh-super-search");
    bundles.push(BUNDLE.into());
    fs::write(file, manifest.to_string())?;
    Ok(rig)
}

/// Starts a host, and asks that many times. After a failure it asks no more.
fn answer_times(rig: &Rig, tool: &str, count: usize) -> Result<Vec<String>> {
    let project = history::projects().join("project37");
    fs::create_dir_all(&project)?;
    let host = rig.boot()?;
    let agent = host.agent(&project)?;
    let mut times = Vec::new();
    while times.len() < count {
        let started = Instant::now();
        let mut result = host.call(&agent, tool, json!({"query": QUERY}))?;
        while result["text"].to_string().contains("Indexing is not finished") {
            result = host.call(&agent, tool, json!({"query": QUERY}))?;
        }
        let seconds = started.elapsed().as_secs_f64();
        if result["isError"] == true {
            times.push(format!("fails after {seconds:.0} s: {}", result["text"]));
            times.resize(count, String::new());
        } else {
            ensure!(result["text"].to_string().contains("session-"), "{tool} finds nothing: {result}");
            times.push(format!("{:.0} ms", seconds * 1000.0));
        }
    }
    host.stop()?;
    Ok(times)
}
