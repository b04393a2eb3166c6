//! What differs between the three hosts, and what the newest has added.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage, play};
use xtask::harness::{Host, Release, Reply, Rig, wait_until};
use xtask::workspace::copy_tree;

/// The ids of the sessions in which a person said this, once for each hit.
fn sessions_that_say(host: &Host, phrase: &str) -> Result<Vec<Value>> {
    let argument = json!({"query": format!("\"{phrase}\""), "role": "user"});
    let mut results = Value::Null;
    wait_until("the index is complete", || {
        results = host.eval("return ctx.get('superSearch').search(input)", argument.clone()).unwrap_or_default();
        results["index"]["complete"] == true
    })?;
    Ok(results["hits"].as_array().context("a result has hits")?.iter().map(|hit| hit["sessionId"].clone()).collect())
}

/// Saves a mistyped key in every plugin, corrects it, and then changes a value twice.
fn every_save_applies(rig: &Rig, stage: &Stage) -> Result<()> {
    let save = |plugin: &str, name: &str, value: Value| {
        let mut settings = stage.settings(plugin);
        settings[name] = value;
        rig.configure(plugin, settings)
    };
    for plugin in PLUGINS {
        save(plugin, "mistyped", json!(1))?;
        rig.wait_for_ledger(plugin, "`mistyped` is unknown")?;
    }
    // A wrong value is the one change that every plugin answers with a line in its ledger.
    let settings = ["maxResults", "guardThreshold", "maxCompanions", "limit"];
    for (plugin, setting) in PLUGINS.into_iter().zip(settings) {
        for (round, value) in ["many", "more"].into_iter().enumerate() {
            save(plugin, setting, json!(value))?;
            let complaints = || rig.ledger(plugin).matches(&format!("`{setting}` is wrong")).count();
            wait_until(&format!("{plugin} has seen save {round}"), || complaints() > round)?;
        }
    }
    Ok(())
}

/// In a web profile of the same release, which is given this rig's conversations.
fn the_routes_find(rig: &Rig, session: &str, query: &str) -> Result<()> {
    let web = Rig::on(rig.release(), "web", &["super-search"])?;
    copy_tree(&rig.dsh_home().join("sessions"), &web.dsh_home().join("sessions"))?;
    let host = web.boot()?;
    let found = || host.get(&format!("/api/super-search?q={query}"), &[])?.json();
    wait_until("the route finds it", || found().is_ok_and(|found| found["hits"][0]["sessionId"] == session))?;
    assert_eq!(host.get("/api/super-search/status", &[])?.json()?["health"]["state"], "working");
    host.stop()
}

/// The scenes fail unless a note is both in the log and in the request, so they show that the harness sees notes there.
fn scenes_and_settings_work_and_resume_on_the_newest(release: Release) -> Result<()> {
    // The wheel of 0.1.5 cannot read the web profile's presets, so no agent starts there.
    let profile = if release == Release::V0_1_5 { "driven" } else { "web" };
    let mut rig = Rig::on(release, profile, &PLUGINS)?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let scenes = PLUGINS.iter().map(|plugin| play(plugin, &rig, &host)).collect::<Result<Vec<_>>>()?;
    every_save_applies(&rig, &stage)?;
    host.stop()?;
    rig.wait_until_nothing_runs()?;

    the_routes_find(&rig, &scenes[2].agent, "three+attempts")?;

    rig.switch_to(Release::NEWEST, &["super-search"])?;
    let host = rig.boot()?;
    for (scene, plugin, prompt, note) in [
        (&scenes[2], "edit-suggester", "Give up after three attempts", "[edit-suggester]"),
        (&scenes[3], "qmd-autosearch", "How long until a customer", "QMD searched"),
    ] {
        assert_eq!(sessions_that_say(&host, prompt)?, [json!(scene.agent)]);
        host.resume(&scene.agent)?;
        let turn = host.turn(&scene.agent, "Still there?", [Reply::text("Yes.")])?;
        assert!(turn.answer == "Yes." && turn.requests[0].mentions(note), "{turn:?}");
        assert_eq!(sessions_that_say(&host, prompt)?, [json!(scene.agent)], "after its upgrade");

        let labels = "return ctx.sessions.get(input).snapshotEvents().map(event => event.data.source?.kind)";
        let labels = host.eval(labels, json!(scene.agent))?;
        assert!(labels.as_array().is_some_and(|all| all.contains(&json!(format!("plugin:{plugin}")))), "{labels}");
    }
    host.stop()
}

#[test]
fn host_rc8_works_and_its_conversations_resume_on_the_newest() -> Result<()> {
    scenes_and_settings_work_and_resume_on_the_newest(Release::Rc8)
}

#[test]
fn host_0_1_5_works_and_its_conversations_resume_on_the_newest() -> Result<()> {
    scenes_and_settings_work_and_resume_on_the_newest(Release::V0_1_5)
}

#[test]
fn after_a_mistyped_key_every_save_still_applies() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "driven", &PLUGINS)?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    every_save_applies(&rig, &stage)?;
    // The host's YAML gives text for `no`.
    rig.configure("edit-suggester", json!({"enabled": "no"}))?;
    rig.wait_for_ledger("edit-suggester", "disabled (enabled=false)")?;
    host.stop()
}

#[test]
fn an_agent_that_has_moved_searches_its_project_and_names_paths_from_where_it_is() -> Result<()> {
    let plugins = ["super-search", "edit-suggester"];
    let rig = Rig::on(Release::NEWEST, "driven", &plugins)?;
    Stage::set(&rig, &plugins)?;
    rig.commit_all()?;
    let manifest = rig.profile_folder().join("package.json");
    let mut package: Value = serde_json::from_slice(&std::fs::read(&manifest)?)?;
    let bundles = package["dsh"]["profile"]["bundles"].as_array_mut().context("a profile lists its bundles")?;
    bundles.push(json!("@deepseek-ai/dsh-experimental-tool-worktree"));
    std::fs::write(manifest, package.to_string())?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    host.turn(&agent, "The kiln key is blue", [Reply::text("Noted.")])?;
    let search = Reply::call("super_search", json!({"query": "kiln"}));
    let steps = [
        Reply::call("working_directory", json!({"cd": "shop"})),
        search.clone(),
        Reply::call("read", json!({"file_path": "retry.py"})),
        Reply::call("edit", json!({"file_path": "retry.py", "old_string": "= 5", "new_string": "= 3"})),
        Reply::call("create_worktree", json!({"name": "trial"})),
        search,
        Reply::text("Done."),
    ];
    host.eval("ctx.agents.get(input).session.append('sandbox/mode', {mode: 'danger-full-access'})", json!(agent))?;
    let turn = host.turn(&agent, "Move about", steps)?;
    let results = turn.results();
    assert!(results[4].contains("trial") && !results[4].starts_with("Error"), "{results:#?}");
    assert!(results[1].contains("key is blue") && results[5].contains("key is blue"), "{results:#?}");
    assert!(turn.notes("edit-suggester").concat().contains("tests/test_retry.py"));
    host.stop()
}

#[test]
fn what_a_compaction_has_taken_from_the_model_is_told_again_within_the_turn() -> Result<()> {
    let plugins = ["super-search", "edit-suggester", "qmd-autosearch"];
    let rig = Rig::on(Release::NEWEST, "driven", &plugins)?;
    let _stage = Stage::set(&rig, &plugins)?;
    rig.patch("compaction-basic", "config", json!({"thresholdRatio": 0.03, "retainTokens": 300}))?;
    // Otherwise the host only shortens the long results, and keeps every message.
    rig.patch("tool-result-pruner", "disabled", json!(true))?;
    for number in 0..12 {
        rig.write(
            format!("long/{number}.txt"),
            format!("line of filler {number} to use the context up\n").repeat(900),
        )?;
    }
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let work = |content: &str| {
        Reply::calls([
            ("grep", json!({"pattern": "refund", "path": "notes"})),
            ("read", json!({"file_path": "shop/retry.py"})),
            ("write", json!({"file_path": "shop/retry.py", "content": content})),
            ("super_search", json!({"query": "customer money"})),
        ])
    };
    let prompt = "How long until a customer gets their money back?";
    let again = work("MAX_ATTEMPTS = 2\n");
    let read_on = |number| Reply::call("read", json!({"file_path": format!("long/{number}.txt")}));
    rig.model.script_after_compaction([again, Reply::text("Done.")]);
    let turn = host.turn(&agent, prompt, [work("MAX_ATTEMPTS = 3\n")].into_iter().chain((0..12).map(read_on)))?;

    assert!(turn.events.iter().any(|event| event["type"] == "compaction/summary"), "nothing was compacted");
    assert_eq!(turn.answer, "Done.");
    for (plugin, file) in [("qmd-autosearch", "returns.md"), ("edit-suggester", "tests/test_retry.py")] {
        assert_eq!(turn.notes(plugin).iter().filter(|note| note.contains(file)).count(), 2, "{}", rig.ledger(plugin));
    }
    let quotes_the_prompt = |result: &&&str| result.contains(&format!("> {prompt}"));
    assert_eq!(turn.results().iter().filter(quotes_the_prompt).count(), 1, "only once the model has lost it");
    host.stop()
}

#[test]
fn a_store_that_starts_late_and_lies_elsewhere_is_found() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "driven", &["super-search"])?;
    rig.patch("session-persistence-jsonl", "config", json!({"root": rig.path().join("moved")}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    host.turn(&agent, "The kiln key is blue", [Reply::text("Noted.")])?;
    host.stop()?;

    let host = rig.boot_with(&[json!({"id": "session-persistence-jsonl", "inject": ["lateService"]})])?;
    assert!(sessions_that_say(&host, "kiln key")?.is_empty());
    host.eval("ctx.provide('lateService', {}); await ctx.get('loader').await()", Value::Null)?;
    assert_eq!(sessions_that_say(&host, "kiln key")?, [json!(agent)]);
    host.stop()
}

#[test]
fn relayed_chat_late_answers_and_a_huge_paste_are_heard_and_found_once() -> Result<()> {
    let plugins = ["super-search", "qmd-autosearch"];
    let rig = Rig::on(Release::NEWEST, "driven", &plugins)?;
    let _stage = Stage::set(&rig, &plugins)?;
    rig.patch("compaction-basic", "disabled", json!(true))?;
    let late_answer = json!({
        "kind": "answer_to_pending_question",
        "callId": "call",
        "questions": [{"id": "q", "question": "Which policy?"}],
        "answers": [{"id": "q", "selected": ["Returned goods"]}],
    });
    let paste = format!("Pasted payment log: {} why was it declined?", "a line of it\n".repeat(90_000));
    let host = rig.boot()?;
    for (source, prompt, phrase) in [
        (json!({"kind": "im", "form": "relay"}), "When is money paid back?".to_owned(), "money paid back"),
        (json!({"kind": "user-question-reply", "callId": "call"}), late_answer.to_string(), "policy? Returned goods"),
        (json!({"kind": "user"}), paste, "Pasted payment log"),
    ] {
        let agent = host.agent(&rig.workspace())?;
        let grep = Reply::call("grep", json!({"pattern": "refund", "path": "notes"}));
        let turn = host.turn_from(source, &agent, &prompt, [grep, Reply::text("Done.")])?;
        assert!(turn.notes("qmd-autosearch").concat().contains(phrase), "{}", rig.ledger("qmd-autosearch"));
        assert_eq!(sessions_that_say(&host, phrase)?, [json!(agent)]);
    }
    for plugin in plugins {
        assert!(!rig.ledger(plugin).contains("fault:"), "{}", rig.ledger(plugin));
    }
    host.stop()
}
