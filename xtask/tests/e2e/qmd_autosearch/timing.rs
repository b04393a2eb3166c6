//! When hits reach the model, however slow QMD is.

use std::fs;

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

    // The stand-in reranker moves nothing up, so the best file is hidden from the quick hits instead.
    let file = rig.workspace().join(POOL);
    let hidden = rig.path().join("hidden");
    fs::rename(&file, &hidden)?;
    relay.hold(is_query);
    let gate = relay.clone();
    let busy = until_noted().remove(0);
    let step = Reply::with(move |request| {
        let told = request.said_by("user").join("\n").matches("QMD searched").count();
        if told == 1 && hidden.exists() {
            fs::rename(&hidden, &file).unwrap();
        }
        gate.hold(if told == 0 { is_rerank } else { |_| false });
        match (told, notes(request).is_empty()) {
            (1, false) => Reply::call("read", json!({"file_path": "src/main.rs"})),
            _ => busy.clone(),
        }
    });
    let steps = std::iter::once(grep("pool", "notes")).chain(vec![step; 400]);
    let turn = host.turn(&host.agent(&rig.workspace())?, QUESTION, steps)?;
    assert_eq!(notes(&turn.requests[1]), "", "the step does not wait");
    let [quick, sequel] = turn.notes(ID)[..] else { panic!("{}", rig.ledger(ID)) };
    assert!(!listed(&rig, quick).contains(&POOL.into()) && sequel.contains("Reranking brought up"));
    assert_eq!(listed(&rig, sequel), [POOL]);

    relay.hold(is_rerank);
    let reranks = relay.count(is_rerank);
    let steps = std::iter::once(grep("pool", "notes")).chain(until_noted());
    host.turn(&host.agent(&rig.workspace())?, QUESTION, steps)?;
    wait_until("a rerank is in flight", || relay.count(is_rerank) > reranks)?;
    host.stop()?;
    rig.wait_until_nothing_runs()?;
    assert!(!rig.ledger(ID).contains("fault:"), "ending during a rerank is no fault: {}", rig.ledger(ID));
    Ok(())
}
