//! Searches that come from a program in `run_code`, from PowerShell, or from a subagent.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{QmdOptions, Reply, wait_until};
use xtask::tools;

use super::relay::Relay;
use super::{ID, POOL, QUESTION, configure, grep, listed, next_notes, qmd, rig};

#[test]
fn a_nested_call_and_a_powershell_search_get_a_note_and_no_pattern_reaches_the_ledger() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    configure(&rig, &qmd.url(), json!({}))?;
    // The host's sandbox hides /tmp, where a checkout and its tools may lie.
    rig.env("DSH_PERMISSION_MODE", "danger-full-access");
    let host = rig.boot_with(&[
        json!({"id": "tools", "config": {"mode": "ptc"}}),
        json!({"id": "bash-sandbox", "disabled": true}),
        json!({"id": "tool-bash", "disabled": true}),
        json!({"id": "pwsh-sandbox", "disabled": false, "config": {"pwshPath": tools::powershell()?}}),
        json!({"id": "tool-pwsh", "disabled": false}),
    ])?;
    let powershell = json!({"command": r"Select-String -Path notes\*.md -Pattern hunter2", "description": "Search"});
    for (tool, arguments, triggers) in [
        ("grep", json!({"pattern": "hunter2", "path": "notes"}), true),
        ("grep", json!({"pattern": "hunter2", "path": "src"}), false),
        ("pwsh", powershell, true),
    ] {
        let program = json!({"code": format!("return await tools.{tool}({arguments})"), "description": "Search"});
        let note = next_notes(&rig, &host, QUESTION, Reply::call("run_code", program))?;
        let first = listed(&rig, &note).into_iter().next();
        assert_eq!(first.as_deref(), triggers.then_some(POOL), "{tool}: {:?}", rig.model.requests().pop());
    }
    host.stop()?;
    assert!(rig.ledger(ID).contains("silent") && !rig.ledger(ID).contains("hunter2"), "{}", rig.ledger(ID));
    Ok(())
}

#[test]
fn a_subagents_query_is_its_task_alone() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    let relay = Relay::to(qmd.address())?;
    configure(&rig, &relay.url(), json!({}))?;
    let host = rig.boot()?;
    rig.model.script(QUESTION, [grep("sessions", "notes"), Reply::text("The pool.")]);
    let delegate = Reply::call("subagent", json!({"description": "Ask the notes", "prompt": QUESTION}));
    host.turn(&host.agent(&rig.workspace())?, "Have it looked up", [delegate, Reply::text("Done")])?;
    wait_until("the subagent has searched", || !relay.queries().is_empty())?;
    assert_eq!(relay.queries()[0]["searches"][0]["query"], QUESTION);
    host.stop()
}
