//! When hits reach the model, however slow QMD is.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{QmdOptions, Reply, wait_until};

use super::relay::{Relay, is_query, is_rerank};
use super::{ID, POOL, QUESTION, configure, grep, listed, next_notes, notes, play, qmd, rig, until_noted};

#[test]
fn slow_hits_go_to_a_later_step_or_nowhere() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    let relay = Relay::to(qmd.address())?;
    configure(&rig, &relay.url(), json!({}))?;
    let host = rig.boot()?;

    play(&host, &host.agent(&rig.workspace().join("src"))?, QUESTION, &[])?;
    assert_eq!(relay.count(is_query), 0, "a turn beside the collection leaves QMD alone");
    play(&host, &host.agent(&rig.workspace())?, QUESTION, &[])?;
    wait_until("a turn above the collection has warmed QMD", || relay.count(is_query) == 1)?;

    // The reranker is stuck until the model gives its answer.
    relay.hold(is_rerank);
    let agent = host.agent(&rig.workspace())?;
    let gate = relay.clone();
    let answer = Reply::with(move |_| {
        gate.hold(|_| false);
        wait_until("QMD has reranked", || gate.traffic().answered_reranks > 0).unwrap();
        Reply::text("Done")
    });
    let watcher = relay.clone();
    let (in_flight, seen) = std::sync::mpsc::channel();
    let count_reranks = Reply::with(move |_| {
        in_flight.send(watcher.count(is_rerank)).unwrap();
        grep("paid", "notes")
    });
    let turn = host.turn(&agent, QUESTION, [grep("pool", "notes"), grep("worker", "notes"), count_reranks, answer])?;
    assert_eq!(listed(&rig, &notes(&turn.requests[1]))[0], POOL);
    assert_eq!(seen.recv()?, 1, "one rerank is in flight");
    assert_eq!((turn.answer.as_str(), turn.requests.len()), ("Done", 4));
    assert_eq!(play(&host, &agent, "Thanks", &[])?.notes(ID), [""; 0]);

    // Reranks have now ended within the wait of a minute, or will once three short ones have followed.
    wait_until("a step has waited for the reranked hits", || {
        let note = next_notes(&rig, &host, QUESTION, grep("pool", "notes")).unwrap();
        assert_eq!(listed(&rig, &note)[0], POOL);
        rig.ledger(ID).contains("of the reranked hits")
    })?;
    host.stop()?;

    configure(&rig, &relay.url(), json!({"waitMs": 0}))?;
    let connections = rig.ledger(ID).matches("QMD answers").count();
    let host = rig.boot()?;
    wait_until("QMD has answered", || rig.ledger(ID).matches("QMD answers").count() > connections)?;

    // With no wait, the hits go to a later step.
    relay.hold(is_rerank);
    let reranks = relay.count(is_rerank);
    let steps = std::iter::once(grep("vacation", "notes")).chain(until_noted());
    let turn = host.turn(&host.agent(&rig.workspace())?, QUESTION, steps)?;
    assert!(listed(&rig, turn.notes(ID)[0]).contains(&POOL.into()));
    wait_until("a rerank is in flight", || relay.count(is_rerank) > reranks)?;
    let is_sized = |message: &serde_json::Value| message["params"]["arguments"]["candidateLimit"] == 4;
    assert_eq!(relay.count(is_sized), relay.count(is_rerank), "the reranker gets only the files that may be listed");
    host.stop()?;
    rig.wait_until_nothing_runs()?;
    assert!(!rig.ledger(ID).contains("fault:"), "ending during a rerank is no fault: {}", rig.ledger(ID));
    Ok(())
}
