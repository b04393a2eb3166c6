//! A disk that stalls, as a network drive does. Hooks may be skipped, but no engine is taken for frozen.

use std::{fs, thread};

use anyhow::Result;
use serde_json::json;
use xtask::demo::{PLUGINS, Stage, play};
use xtask::harness::{Host, Reply, Rig};
use xtask::workspace::{Run, root};

use crate::faults::replace_engine;

/// More than an engine has async threads, so that a blocking call in any hook would hold them all.
const AGENTS: usize = 3;

/// Each agent makes calls that reach every plugin, all at once.
fn work(rig: &Rig, host: &Host, agents: &[String], round: &str) -> Result<()> {
    let turn = |agent: &String| -> Result<()> {
        let file = format!("shop/{round}-{agent}.py");
        let calls = Reply::calls([
            ("grep", json!({"pattern": round, "path": "notes"})),
            ("read", json!({"file_path": "shop/checkout.py"})),
            ("write", json!({"file_path": file, "content": "x = 1\n"})),
            ("mcp__serena__find_symbol", json!({"name_path_pattern": "RetryPolicy"})),
            ("super_search", json!({"query": round})),
        ]);
        let turn = host.turn(agent, &format!("Work on {file}"), [calls, Reply::text("Done.")])?;
        assert!(turn.answer == "Done." && rig.workspace().join(file).exists(), "{:#?}", turn.events);
        Ok(())
    };
    thread::scope(|scope| {
        let turns: Vec<_> = agents.iter().map(|agent| scope.spawn(|| turn(agent))).collect();
        turns.into_iter().try_for_each(|turn| turn.join().expect("its assertions hold"))
    })
}

#[test]
fn a_disk_that_stalls_restarts_no_engine() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    rig.configure("edit-suggester", json!({"enabled": true, "infer": true}))?;
    let library = rig.path().join("slow_disk.so");
    let source = root().join("xtask/tests/e2e/slow_disk.c");
    rig.command("cc")?.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).run()?;
    let flag = rig.path().join("stalled");
    rig.env("SLOW_DISK_FLAG", &flag);
    let proof = rig.path().join("has-waited");
    rig.env("SLOW_DISK_PROOF", &proof);
    let script = format!("#!/bin/bash\nLD_PRELOAD='{}' exec -a \"$0\" \"$0.real\" \"$@\"\n", library.display());
    PLUGINS.iter().try_for_each(|plugin| replace_engine(&rig, plugin, &script))?;

    let host = rig.boot()?;
    let agents = (0..AGENTS).map(|_| host.agent(&rig.workspace())).collect::<Result<Vec<_>>>()?;
    let engines = || PLUGINS.map(|plugin| rig.engine(plugin).map(|engine| engine.pid));
    let before = engines();
    // The first round meets the start of Serena and of each index, and the second meets them running.
    for round in ["cold", "warm"] {
        fs::write(&flag, "")?;
        thread::scope(|scope| {
            let turns = scope.spawn(|| work(&rig, &host, &agents, round));
            // Several times what the host gives an engine that does not answer.
            thread::sleep(std::time::Duration::from_secs(8));
            fs::remove_file(&flag)?;
            turns.join().expect("its assertions hold")
        })?;
        play("serena-guide", &rig, &host)?;
    }
    assert_eq!(engines(), before, "{:#?}", PLUGINS.map(|plugin| rig.ledger(plugin)));
    assert!(proof.exists(), "the disk was never slow");
    host.stop()
}
