//! The QMDs that people really have: old, elsewhere, behind TLS, or half working.

use std::fs;

use anyhow::Result;
use serde_json::json;
use xtask::harness::{ClosedPort, QmdOptions, Reply, wait_until};

use super::relay::Relay;
use super::{DEMAND, ID, POOL, QUESTION, configure, grep, listed, next_notes, play, qmd, rig};

const OLDEST: QmdOptions = QmdOptions { oldest: true, ipv6: false, broken_reranker: false };

#[test]
fn the_oldest_release_gives_paths_that_exist() -> Result<()> {
    let rig = rig()?;
    let mut qmd = qmd(&rig, &["notes"], OLDEST)?;
    configure(&rig, &qmd.url(), json!({}))?;
    let host = rig.boot()?;
    let prompt = "why does our multi-agent service run out of SQL sessions?";
    let note = next_notes(&rig, &host, prompt, grep("sessions", "notes"))?;
    assert_eq!(listed(&rig, &note).first().map(String::as_str), Some(POOL), "{}", rig.ledger(ID));
    assert!(note.contains("Pool tuning (line 3, docid #"), "{note}");
    assert_eq!(listed(&rig, &next_notes(&rig, &host, "如何扩大内需？", grep("内需", "notes"))?)[0], DEMAND);
    assert!(!rig.ledger(ID).contains("fault:"), "{}", rig.ledger(ID));

    // A restart makes it forget the session.
    qmd.stop()?;
    qmd.serve()?;
    wait_until("it is used again", || !next_notes(&rig, &host, QUESTION, grep("pool", "notes")).unwrap().is_empty())?;
    host.stop()
}

/// This release has sessions, and never frees one by itself. Without embeddings the searches are quick.
#[test]
fn a_thousand_searches_share_one_session_that_is_closed_at_the_end() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &[], OLDEST)?;
    qmd.add_collection("notes", &rig.workspace().join("notes"))?;
    let relay = Relay::to(qmd.address())?;
    configure(&rig, &relay.url(), json!({}))?;
    let host = rig.boot()?;
    let search = |number: usize| ("grep", json!({"pattern": format!("absent{number}"), "path": "notes"}));
    let steps: Vec<_> = (0..125).map(|step| Reply::calls((step * 8..step * 8 + 8).map(search))).collect();
    assert!(play(&host, &host.agent(&rig.workspace())?, QUESTION, &steps)?.notes(ID).is_empty());
    host.stop()?;

    wait_until("every connection is closed", || relay.traffic().open_connections == 0)?;
    assert_eq!((relay.queries().len(), relay.count(|message| message["method"] == "initialize")), (1000, 1));
    let traffic = relay.traffic();
    assert_eq!(traffic.requests.last().map(|(method, _)| method.as_str()), Some("DELETE"));
    assert!(traffic.connections < 100, "calls that overlap need a socket each, but got {}", traffic.connections);
    assert!(rig.ledger(ID).contains("fault: QMD has no embeddings"));
    Ok(())
}

#[test]
fn localhost_reaches_ipv6_past_a_proxy_and_a_failing_reranker_costs_nothing() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions { ipv6: true, broken_reranker: true, oldest: false })?;
    configure(&rig, &format!("http://localhost:{}/mcp", qmd.address().port()), json!({}))?;
    let proxy = ClosedPort::new()?;
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].iter().for_each(|name| rig.env(name, proxy.url()));
    ["NO_PROXY", "no_proxy"].iter().for_each(|name| rig.env(name, "127.0.0.1"));
    let host = rig.boot()?;
    for _ in 0..3 {
        assert_eq!(listed(&rig, &next_notes(&rig, &host, QUESTION, grep("sessions", "notes"))?)[0], POOL);
        rig.wait_for_ledger(ID, "fault: reranking failed, so the hits from before it are used")?;
    }
    host.stop()
}

#[test]
fn a_qmd_whose_folders_are_not_here_gives_its_own_names() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    fs::remove_dir_all(rig.workspace().join("notes"))?;
    configure(&rig, &qmd.url(), json!({"triggerRoots": [rig.workspace().join("notes-old")]}))?;
    let host = rig.boot()?;
    let note = next_notes(&rig, &host, QUESTION, grep("sessions", "notes-old"))?;
    assert_eq!(listed(&rig, &note)[0], format!("qmd://{POOL}"));
    assert!(note.contains("That file is on QMD's machine"), "{note}");
    host.stop()
}
