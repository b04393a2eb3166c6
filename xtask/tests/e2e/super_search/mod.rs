//! super-search in the real host, over the logs that the host writes.

mod sharing;
mod stores;
mod tools;
mod web;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::harness::{Host, Reply, Rig, wait_until};
use xtask::workspace::files_below;

const ID: &str = "super-search";

/// A turn of one question and one answer.
fn say(host: &Host, agent: &str, question: &str, answer: &str) -> Result<()> {
    let turn = host.turn(agent, question, [Reply::text(answer)])?;
    ensure!((turn.end.as_str(), turn.answer.as_str()) == ("completed", answer), "{turn:?}");
    Ok(())
}

/// Calls the service as another plugin would. On a busy machine the first answer may come before the index is ready.
fn search(host: &Host, argument: Value) -> Result<Value> {
    let mut outcome = Ok(Value::Null);
    wait_until("the index is complete", || {
        outcome = host.eval("return ctx.get('superSearch')?.search(input)", argument.clone());
        outcome.as_ref().map_or(true, |results| results["index"]["complete"] == true)
    })?;
    outcome
}

/// The text of each message with the query's words, sorted. Titles come when they will, so they are left out.
fn found(host: &Host, query: &str) -> Result<Vec<String>> {
    texts(&search(host, json!({"query": query, "role": "user,assistant"}))?)
}

fn texts(results: &Value) -> Result<Vec<String>> {
    let hits = results["hits"].as_array().context("a result has hits")?;
    let mut texts: Vec<_> = hits.iter().filter_map(|hit| hit["text"].as_str()).map(str::to_owned).collect();
    texts.sort();
    Ok(texts)
}

/// The installed command's `search --json`.
fn command_line(rig: &Rig, query: &str) -> Result<Value> {
    let output = rig.cli(ID)?.args(["search", "--json", "--role", "user,assistant", query]).output()?;
    serde_json::from_slice(&output.stdout).with_context(|| format!("{output:?}"))
}

/// Whether any file of the index holds the word. One that has just been merged away does not.
fn index_holds(rig: &Rig, word: &str) -> Result<bool> {
    let holds = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).contains(word);
    Ok(files_below(&rig.dsh_home().join("cache").join(ID))?.into_iter().any(holds))
}

fn stop(rig: &Rig, host: Host) -> Result<()> {
    host.stop()?;
    ensure!(!rig.ledger(ID).contains("fault:"), "{}", rig.ledger(ID));
    Ok(())
}
