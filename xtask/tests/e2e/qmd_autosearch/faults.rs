//! Whatever is wrong, the turn ends as it would have without the plugin, and the ledger names the cause.

use std::net::TcpListener;
use std::thread;

use anyhow::{Result, anyhow};
use serde_json::json;
use tiny_http::{Header, Response, Server};
use xtask::harness::{ClosedPort, Qmd, QmdOptions, Reply, wait_until};

use super::relay::Relay;
use super::{ID, POOL, QUESTION, configure, grep, listed, next_notes, play, qmd, rig, until_noted};

#[test]
fn qmd_and_its_collections_may_come_and_go() -> Result<()> {
    let rig = rig()?;
    let mut qmd = Qmd::index(rig.path(), &[("notes", &rig.workspace().join("notes"))], QmdOptions::default())?;
    configure(&rig, &format!("{}/", qmd.url()), json!({"collections": ["Notes", "recipes"]}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = play(&host, &agent, QUESTION, &[grep("exhausted", "notes")])?;
    assert!(turn.notes(ID).is_empty() && turn.results()[0].contains("queries time out"));
    rig.wait_for_ledger(ID, &format!("fault: QMD does not answer at http://{}: Connection refused", qmd.address()))?;

    // The search that found QMD down has not been used up.
    qmd.serve()?;
    let turn = play(&host, &agent, QUESTION, &[grep("exhausted", "notes")])?;
    assert_eq!(listed(&rig, &turn.notes(ID).concat()).first().map(String::as_str), Some(POOL), "{}", rig.ledger(ID));
    rig.wait_for_ledger(ID, "fault: QMD has no collection `recipes`; it has notes")?;

    qmd.add_collection("recipes", &rig.workspace().join("recipes"))?;
    let finds_bread = || {
        let note = next_notes(&rig, &host, "how long does bread rise?", grep("dough", "recipes")).unwrap();
        listed(&rig, &note).first().is_some_and(|file| file == "recipes/bread.md")
    };
    assert!(finds_bread(), "the new collection triggers in the very next turn:\n{}", rig.ledger(ID));

    qmd.stop()?;
    assert!(!finds_bread());
    qmd.serve()?;
    wait_until("the restarted QMD is used", finds_bread)?;
    assert_eq!(rig.ledger(ID).matches("fault: QMD does not answer").count(), 2, "one line for each outage");
    host.stop()
}

#[test]
fn bad_settings_and_bad_servers_are_named() -> Result<()> {
    let rig = rig()?;
    let host = rig.boot()?;
    let is_unharmed = |cause: &str| {
        rig.wait_for_ledger(ID, cause)?;
        assert_eq!(next_notes(&rig, &host, QUESTION, grep("pool", "notes"))?, "");
        anyhow::Ok(())
    };
    is_unharmed("fault: the plugin is off until `collections` lists")?;

    let closed = ClosedPort::new()?;
    let with_password = closed.url().replace("://", "://me:hunter2@") + "/hunter2?token=hunter2";
    configure(&rig, &with_password, json!({"minScore": "high", "colections": []}))?;
    is_unharmed(&format!("QMD does not answer at {}: ", closed.url().trim_end_matches("/mcp")))?;
    let ledger = rig.ledger(ID);
    assert!(ledger.contains("setting `minScore` is wrong") && ledger.contains("did you mean `collections`?"));

    configure(&rig, "me:hunter2@localhost:8181/mcp", json!({}))?;
    is_unharmed("setting `qmdUrl` is wrong")?;
    assert!(!rig.ledger(ID).contains("`qmd mcp`"), "a wrong address does not make the plugin run QMD");

    let frozen = TcpListener::bind("127.0.0.1:0")?;
    configure(&rig, &format!("http://{}/mcp", frozen.local_addr()?), json!({}))?;
    is_unharmed("no answer in 5 s")?;

    for (status, content_type, body, cause) in [
        (404, "text/html", "Cannot POST /hunter2".to_owned(), "404"),
        (200, "text/html", "<html>a router's page".to_owned(), "text/html"),
        (200, "application/json", format!("[{}0]", "0,".repeat(3 << 20)), "maximum size of 4194304 bytes"),
    ] {
        let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
        configure(&rig, &format!("http://{}/hunter2", server.server_addr()), json!({}))?;
        let header = Header::from_bytes("content-type", content_type).expect("the header is valid");
        thread::spawn(move || {
            for request in server.incoming_requests() {
                _ = request
                    .respond(Response::from_data(body.as_bytes()).with_status_code(status).with_header(header.clone()));
            }
        });
        is_unharmed(cause)?;
    }
    assert!(!rig.ledger(ID).contains("hunter2"), "{}", rig.ledger(ID));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn broken_denied_and_stalled_searches_are_harmless() -> Result<()> {
    let rig = rig()?;
    let qmd = qmd(&rig, &["notes"], QmdOptions::default())?;
    let relay = Relay::to(qmd.address())?;
    let host = rig.boot()?;

    let broken = [
        r#"{"pattern": "pool", "path": "notes""#.to_owned(),
        r#"{"pattern": ["pool"], "path": "notes"}"#.to_owned(),
        r#"{"pattern": "\ud800(", "path": "notes"}"#.to_owned(),
        json!({"pattern": "pool|".repeat(400_000), "path": "notes"}).to_string(),
    ];
    // Some hosts end the turn over some of these, with or without the plugin.
    let end_of_turn = |arguments: &String| {
        let call = Reply::raw_calls([("grep", arguments.clone())]);
        let turn = host.turn(&host.agent(&rig.workspace())?, QUESTION, [call, Reply::text("Done")])?;
        assert!(turn.notes(ID).is_empty());
        Ok(turn.end)
    };
    let ends = || broken.iter().map(end_of_turn).collect::<Result<Vec<_>>>();
    let while_off = ends()?;
    assert!(while_off.iter().filter(|end| *end == "completed").count() >= 2, "{while_off:?}");
    configure(&rig, &relay.url(), json!({"waitMs": 200}))?;
    rig.wait_for_ledger(ID, "QMD answers")?;
    assert_eq!(ends()?, while_off);

    host.eval("ctx.get('tools').guard(call => call.arguments.pattern === 'secret' ? 'no' : undefined)", json!(null))?;
    assert_eq!(next_notes(&rig, &host, QUESTION, grep("secret", "notes"))?, "");
    rig.wait_for_ledger(ID, "silent: the call failed or was denied")?;

    // QMD freezes in the middle of a turn, and thaws two steps later.
    relay.hold(|_| true);
    let gate = relay.clone();
    let thaw = Reply::with(move |_| {
        gate.hold(|_| false);
        Reply::call("read", json!({"file_path": "src/main.rs"}))
    });
    let steps = [grep("pool", "notes"), thaw].into_iter().chain(until_noted());
    let turn = host.turn(&host.agent(&rig.workspace())?, QUESTION, steps)?;
    assert!(rig.ledger(ID).contains("no hits in time for the next step"));
    assert_eq!(listed(&rig, turn.notes(ID)[0])[0], POOL);
    assert!(!rig.ledger(ID).contains("panicked"), "{}", rig.ledger(ID));
    host.stop()
}
