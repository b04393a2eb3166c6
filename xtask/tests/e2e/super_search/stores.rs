//! Sessions that lie elsewhere than in the default logs, and logs that cannot be read.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::{Release, Reply, Rig};
use xtask::tools;
use xtask::workspace::files_below;

use super::{ID, found, say, search, stop};

/// Talks in one host; then searches, resumes and searches again in the next.
fn survives_a_restart(rig: &Rig, patches: &[Value]) -> Result<()> {
    let host = rig.boot_with(patches)?;
    let agent = host.agent(&rig.workspace())?;
    // Long enough to cross the wire in several pages.
    let long = format!("kiln long {}", "filler ".repeat(40_000));
    host.turn(&agent, "kiln one", [Reply::text(&long).reasoning("kiln reasoning")])?;
    say(&host, &agent, "kiln two", "Yes")?;
    stop(rig, host)?;

    let host = rig.boot_with(patches)?;
    assert_eq!(found(&host, "kiln")?, [long.trim(), "kiln one", "kiln two"]);
    host.resume(&agent)?;
    say(&host, &agent, "kiln three", "Yes")?;
    assert_eq!(found(&host, "kiln -long")?, ["kiln one", "kiln three", "kiln two"]);
    host.dispose(&agent)?;
    assert_eq!(found(&host, "kiln -long")?, ["kiln one", "kiln three", "kiln two"]);
    stop(rig, host)
}

/// The host's own SQLite backend, of the one release that is published, which fits the oldest host alone.
fn in_sqlite(rig: &Rig) -> Result<[Value; 2]> {
    let package = tools::npm_packages("sqlite-store")?.join("@deepseek-ai/dsh-session-persistence-sqlite");
    // In the profile it finds the host's packages.
    let backend = rig.profile_folder().join("sqlite-store.mjs");
    fs::copy(package.join("lib/index.js"), &backend)?;
    let row = json!({"id": "sqlite", "name": backend, "config": {"path": rig.path().join("sessions.db")}});
    Ok([json!({"id": "session-persistence-jsonl", "disabled": true}), json!({"insert": [row]})])
}

#[test]
fn sessions_in_sqlite_are_read_through_the_host() -> Result<()> {
    let rig = Rig::on(Release::Rc8, "driven", &[ID])?;
    survives_a_restart(&rig, &in_sqlite(&rig)?)?;
    assert!(rig.path().join("sessions.db").exists() && !rig.dsh_home().join("sessions").exists());
    Ok(())
}

#[test]
fn a_store_that_hangs_gives_a_partial_answer_and_one_that_fails_an_error() -> Result<()> {
    let rig = Rig::on(Release::Rc8, "driven", &[ID])?;
    let host = rig.boot_with(&in_sqlite(&rig)?)?;
    say(&host, &host.agent(&rig.workspace())?, "Hello", "kiln one")?;
    assert_eq!(found(&host, "kiln")?, ["kiln one"]);

    let hang = "const listing = new Promise((_, reject) => { globalThis.failListing = reject })
        listing.catch(() => {})
        ctx.get('sessionPersistence').listSnapshots = () => listing";
    host.eval(hang, Value::Null)?;
    let shown =
        host.call(&host.agent(&rig.workspace())?, "super_search", json!({"query": "kiln"}))?["text"].to_string();
    assert!(shown.contains("> kiln one") && shown.contains("Indexing is not finished"), "{shown}");

    host.eval("failListing(new Error('the database is locked'))", Value::Null)?;
    rig.wait_for_ledger(ID, "the database is locked")?;
    let failure = search(&host, json!({"query": "kiln"})).err().context("the search fails")?.to_string();
    assert!(failure.contains("the database is locked"), "{failure}");
    host.stop()
}

#[test]
fn a_profile_may_move_its_logs_and_leave_them_plain() -> Result<()> {
    let rig = Rig::new(&[ID])?;
    let root = rig.path().join("我的 logs");
    rig.patch("session-persistence-jsonl", "config", json!({"root": root, "compression": "none"}))?;
    survives_a_restart(&rig, &[])?;
    assert!(files_below(&root)?.iter().any(|log| log.extension().is_some_and(|ending| ending == "jsonl")));
    let status = rig.cli(ID)?.args(["search", "three", "--sessions"]).arg(&root).output()?.status;
    assert!(status.success());
    Ok(())
}

/// PolinniZhong/dsh-session-workbench#1
#[test]
fn a_torn_log_is_reported_and_left_as_it_is() -> Result<()> {
    let rig = Rig::new(&[ID])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    say(&host, &agent, "rotate the kiln key", "Done")?;
    stop(&rig, host)?;
    let log = files_below(&rig.dsh_home().join("sessions"))?
        .into_iter()
        .find(|file| file.extension().is_some_and(|ending| ending == "zstd"))
        .context("the session has a log")?;
    let mut bytes = fs::read(&log)?;
    bytes.truncate(bytes.len() - 5);
    fs::write(&log, &bytes)?;

    let host = rig.boot()?;
    let results = search(&host, json!({"query": "kiln", "role": "user"}))?;
    let skipped = &results["index"]["skipped"][0];
    assert_eq!((&results["total"], &skipped["sessionId"]), (&json!(1), &json!(agent)));
    assert!(skipped["reason"].as_str().is_some_and(|reason| reason.ends_with("is cut short")), "{skipped}");
    let shown =
        host.call(&host.agent(&rig.workspace())?, "super_search", json!({"query": "kiln"}))?["text"].to_string();
    assert!(shown.contains("1 session log(s) were skipped"), "{shown}");
    rig.wait_for_ledger(ID, "is cut short")?;
    host.stop()?;
    assert_eq!(fs::read(&log)?, bytes);
    Ok(())
}
