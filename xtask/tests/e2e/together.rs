//! The four plugins in one host: their main jobs, and bad surroundings.

use anyhow::Result;
use serde_json::json;
use xtask::demo::{PLUGINS, Stage, Voice, play, play_a_break};
use xtask::harness::{ClosedPort, Reply, Rig};
use xtask::workspace::Run;

#[test]
fn each_does_its_job_and_the_sessions_resume_in_a_new_host() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let mut scenes = PLUGINS.iter().map(|plugin| play(plugin, &rig, &host)).collect::<Result<Vec<_>>>()?;
    scenes.push(play_a_break(&rig, &host)?);
    host.stop()?;
    rig.wait_until_nothing_runs()?;

    let lines = scenes.iter().flat_map(|scene| &scene.lines);
    let shown: Vec<_> = lines.filter(|(voice, _)| *voice == Voice::Plugin).map(|(_, text)| text.as_str()).collect();
    let filters = vec![
        (r"\d{4}-\d\d-\d\d, session [0-9a-f]{8}", "<date>, session <id>"),
        // The host logs the title before or after the answer.
        (r"\[Assistant \d+\]", "[Assistant <seq>]"),
        // Serena's own answers spell a path as the system does.
        (r"shop\\\\retry", "shop/retry"),
        // QMD's reranked hits may or may not be in time, and its scores differ with the processor.
        (r"(?s)<system-reminder>\nQMD.*?</system-reminder>", "<QMD's note>"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!("shown", shown.join("\n\n")) });
    for plugin in PLUGINS {
        assert!(!rig.ledger(plugin).contains("fault:"), "{}", rig.ledger(plugin));
    }

    let found = rig.cli("super-search")?.args(["search", "jitter"]).read()?;
    assert!(found.contains("clients spread out"), "{found}");
    let host = rig.boot()?;
    for scene in scenes {
        host.resume(&scene.agent)?;
        assert_eq!(host.turn(&scene.agent, "Still there?", [Reply::text("Yes.")])?.answer, "Yes.");
    }
    host.stop()
}

#[test]
fn with_everything_wrong_the_turn_is_as_without_us_and_each_ledger_says_why() -> Result<()> {
    let conversation = |rig: &Rig| -> Result<_> {
        Stage::set(rig, &[])?;
        rig.write(".dsh/pack.yml", "families:\n  edit/Broken:\n    targets:\n      - path: */x\n")?;
        let host = rig.boot()?;
        let grep = |pattern| Reply::call("grep", json!({"pattern": pattern, "path": "notes/returns.md"}));
        let write = Reply::call("write", json!({"file_path": "shop/tax.py", "content": "RATE = 0\n"}));
        let replies = [grep("card"), grep("money"), grep("days"), write, Reply::text("Done.")];
        let turn = host.turn(&host.agent(&rig.workspace())?, "When do customers get their money back?", replies)?;
        host.stop()?;
        let last = turn.requests.last().map(|request| &request.said);
        Ok(json!([turn.end, turn.answer, last])
            .to_string()
            .replace(&*rig.path().file_name().unwrap().to_string_lossy(), ""))
    };
    let rig = Rig::new(&PLUGINS)?;
    let qmd = ClosedPort::new()?;
    rig.configure("super-search", json!({"maxResults": "many"}))?;
    rig.configure("serena-guide", json!({"command": rig.path().join("no-serena")}))?;
    rig.configure("edit-suggester", json!({"enabled": true, "treshold": 0.5}))?;
    rig.configure("qmd-autosearch", json!({"qmdUrl": qmd.url(), "collections": ["notes"]}))?;
    assert_eq!(conversation(&rig)?, conversation(&Rig::new(&[])?)?);
    for (plugin, cause) in [
        ("super-search", "`maxResults`"),
        ("serena-guide", "no-serena"),
        ("edit-suggester", "`treshold`"),
        ("edit-suggester", "pack.yml"),
        ("qmd-autosearch", qmd.url().trim_end_matches("/mcp")),
    ] {
        let ledger = rig.ledger(plugin);
        assert!(ledger.lines().any(|line| line.contains("fault: ") && line.contains(cause)), "{cause}:\n{ledger}");
    }
    rig.wait_until_nothing_runs()
}

#[test]
fn a_headless_run_has_the_tools_at_once_and_exits_by_itself() -> Result<()> {
    let rig = Rig::with_profile("headless", &PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let grep = Reply::call("grep", json!({"pattern": "refund", "path": "notes"}));
    rig.model.script("When is money paid back?", [grep, Reply::text("Within five days.")]);
    let printed = rig.dsh()?.args(["--profile", "headless", "When is money paid back?"]).read()?;
    assert_eq!(printed.trim(), "Within five days.");
    let requests = rig.model.requests();
    assert_eq!(requests.len(), 2);
    assert!(["super_search", "mcp__serena__find_symbol"].iter().all(|tool| requests[0].tools().contains(tool)));
    rig.wait_until_nothing_runs()
}
