//! What goes wrong around an engine. Each turn ends as scripted, its session resumes, and nothing is left running.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage, play};
use xtask::dist::platform;
use xtask::harness::{Host, Reply, Rig, Signal, Turn, wait_until};

/// Calls that reach every plugin's engine.
fn busy_step(file: &str) -> Reply {
    Reply::calls([
        ("grep", json!({"pattern": file, "path": "notes"})),
        ("write", json!({"file_path": format!("shop/{file}.py"), "content": "x = 1\n"})),
        ("super_search", json!({"query": file})),
    ])
}

/// Plays a turn of two busy steps, and runs `meanwhile` while the model thinks about the second.
fn interrupted_turn(host: &Host, agent: &str, name: &str, meanwhile: impl FnOnce() -> Result<()>) -> Result<Turn> {
    let (thinking, has_paused) = mpsc::channel();
    let (go_on, may_go_on) = mpsc::channel::<()>();
    let may_go_on = parking_lot::Mutex::new(may_go_on);
    let second = busy_step(&format!("{name}_second"));
    let paused = Reply::with(move |_| {
        _ = thinking.send(());
        _ = may_go_on.lock().recv();
        second.clone()
    });
    let replies = [busy_step(&format!("{name}_first")), paused, Reply::text("Done.")];
    thread::scope(|scope| {
        let turn = scope.spawn(|| host.turn(agent, &format!("Work on {name}"), replies));
        let outcome = has_paused.recv_timeout(std::time::Duration::from_secs(180)).map_err(Into::into);
        let outcome = outcome.and_then(|()| meanwhile());
        drop(go_on);
        outcome.and(turn.join().expect("the turn's thread does not panic"))
    })
}

#[track_caller]
fn assert_completed(turn: &Turn, requests: usize) {
    let ended = (turn.end.as_str(), turn.answer.as_str(), turn.requests.len());
    assert_eq!(ended, ("completed", "Done.", requests), "{:#?}", turn.events.last());
}

fn assert_resumes(rig: &Rig, agents: &[&str]) -> Result<()> {
    rig.wait_until_nothing_runs()?;
    let host = rig.boot()?;
    for agent in agents {
        host.resume(agent)?;
        assert_completed(&host.turn(agent, "Still there?", [Reply::text("Done.")])?, 1);
    }
    host.stop()?;
    rig.wait_until_nothing_runs()
}

/// Replaces an installed engine. pnpm links files from its store, so they are never written in place.
pub fn replace_engine(rig: &Rig, plugin: &str, script: &str) -> Result<()> {
    let engine = rig.package(plugin).join(format!("bin/{}/dsh-{plugin}", platform()));
    fs::rename(&engine, engine.with_extension("real"))?;
    fs::write(&engine, script)?;
    Ok(fs::set_permissions(engine, fs::Permissions::from_mode(0o755))?)
}

fn engine_pid(rig: &Rig, plugin: &str) -> Option<u32> {
    rig.engine(plugin).map(|engine| engine.pid)
}

/// A tool call waits for an engine that is starting, and a hook does not, so a setting shows that one is ready.
fn wait_until_ready(rig: &Rig, stage: &Stage, plugin: &str, mark: &str) -> Result<()> {
    let mut settings = stage.settings(plugin);
    settings[mark] = json!(true);
    rig.configure(plugin, settings)?;
    rig.wait_for_ledger(plugin, &format!("`{mark}` is unknown"))
}

#[test]
fn an_engine_that_freezes_or_is_killed_in_a_call_comes_back() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    for (index, plugin) in PLUGINS.into_iter().enumerate() {
        for (fault, cause) in [("frozen", "the engine froze"), ("killed", "the engine ended (SIGKILL)")] {
            let engine = rig.engine(plugin).context("the engine runs")?;
            let turn = interrupted_turn(&host, &agent, &format!("{fault}{index}"), || {
                // Stopped first, so that the kill finds a call under way.
                engine.signal(Signal::Stop)?;
                if fault == "killed" {
                    let engine = engine.clone();
                    thread::spawn(move || {
                        thread::sleep(std::time::Duration::from_millis(500));
                        engine.signal(Signal::Kill)
                    });
                }
                Ok(())
            })?;
            assert_completed(&turn, 3);
            assert!(turn.requests.iter().all(|request| request.tools() == turn.requests[0].tools()), "tools flickered");
            assert!(rig.workspace().join(format!("shop/{fault}{index}_second.py")).exists());
            rig.wait_for_ledger(plugin, cause)?;
            wait_until("a new engine runs", || engine_pid(&rig, plugin).is_some_and(|pid| pid != engine.pid))?;
            wait_until_ready(&rig, &stage, plugin, fault)?;
        }
        assert_eq!(rig.ledger(plugin).matches("the engine froze").count(), 1, "{}", rig.ledger(plugin));
        play(plugin, &rig, &host)?;
    }
    host.stop()?;
    assert_resumes(&rig, &[&agent])
}

#[test]
fn an_engine_that_writes_garbage_in_a_call_comes_back() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    // The real engine, behind a filter that writes one line of noise at the first call after `noise` appears.
    let script = r#"#!/bin/bash
exec 3>&1
exec -a "$0" "$0.real" "$@" < <(while IFS= read -r line; do
  if [[ $line == *Tool\"* ]] && rm "$0.noise" 2>/dev/null; then printf '\377\000 not JSON\n' >&3; fi
  printf '%s\n' "$line"
done)
"#;
    PLUGINS.iter().try_for_each(|plugin| replace_engine(&rig, plugin, script))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let noise = |plugin| rig.package(plugin).join(format!("bin/{}/dsh-{plugin}.noise", platform()));
    let make_noise = || PLUGINS.into_iter().try_for_each(|plugin| Ok(fs::write(noise(plugin), "")?));
    assert_completed(&interrupted_turn(&host, &agent, "noise", make_noise)?, 3);
    for plugin in PLUGINS {
        rig.wait_for_ledger(plugin, "the engine wrote garbage")?;
        wait_until_ready(&rig, &stage, plugin, "restarted")?;
        play(plugin, &rig, &host)?;
    }
    host.stop()?;
    assert_resumes(&rig, &[&agent])
}

#[test]
fn a_crash_loop_backs_off_and_a_missing_engine_is_named() -> Result<()> {
    let rig = Rig::new(&["super-search", "edit-suggester", "qmd-autosearch"])?;
    Stage::set(&rig, &["edit-suggester"])?;
    replace_engine(&rig, "edit-suggester", "#!/bin/sh\necho 'out of luck' >&2\nsleep 0.2\nexit 3\n")?;
    fs::remove_dir_all(rig.package("super-search").join("bin"))?;
    let engine = rig.package("qmd-autosearch").join(format!("bin/{}/dsh-qmd-autosearch", platform()));
    replace_engine(&rig, "qmd-autosearch", "")?;
    fs::set_permissions(engine, fs::Permissions::from_mode(0o644))?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = host.turn(&agent, "Work", [busy_step("work"), Reply::text("Done.")])?;
    assert_completed(&turn, 2);
    assert!(!turn.requests[0].tools().contains(&"super_search"));
    rig.wait_for_ledger("edit-suggester", "ended (status 3) out of luck; it restarts in 3.2 s")?;
    let ledger = rig.ledger("edit-suggester");
    let delays: Vec<_> = ledger.lines().filter_map(|line| line.split("restarts in ").nth(1)).take(5).collect();
    assert_eq!(delays, ["0.2 s", "0.4 s", "0.8 s", "1.6 s", "3.2 s"]);
    rig.wait_for_ledger("super-search", &format!("no engine for {}", platform()))?;
    rig.wait_for_ledger("qmd-autosearch", "could not be started")?;
    let refusal = rig.cli("super-search")?.arg("doctor").output()?;
    assert_eq!(refusal.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("no engine for"));
    host.stop()?;
    assert_resumes(&rig, &[&agent])
}

/// The host's own folders stay writable, since it cannot run otherwise. Permissions would not stop root, so each of
/// the folders that the plugins have made is replaced: by a file, or with each of its files on a full device.
#[test]
fn a_home_that_cannot_be_written_or_is_full_stops_only_serena_and_says_so() -> Result<()> {
    let bare = Rig::new(&[])?;
    let host = bare.boot()?;
    host.turn(&host.agent(&bare.workspace())?, "Hello", [Reply::text("Done.")])?;
    host.stop()?;

    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let play_all = || -> Result<Vec<String>> {
        let host = rig.boot()?;
        let agents = PLUGINS.iter().map(|plugin| Ok(play(plugin, &rig, &host)?.agent)).collect();
        host.stop()?;
        rig.wait_until_nothing_runs().and(agents)
    };
    play_all()?;
    let is_ours = |entry: &&Path| entry.file_name().is_some_and(|name| !bare.dsh_home().join(name).exists());
    let entries = xtask::workspace::entries(&rig.dsh_home())?;
    let ours: Vec<_> = entries.iter().map(|entry| entry.as_path()).filter(is_ours).collect();
    assert!(ours.contains(&&*rig.dsh_home().join("logs")), "{ours:?}");

    for folder in &ours {
        fs::remove_dir_all(folder)?;
        fs::write(folder, "")?;
    }
    let host = rig.boot()?;
    let others = PLUGINS.into_iter().filter(|plugin| *plugin != "serena-guide");
    let mut agents = others.map(|plugin| Ok(play(plugin, &rig, &host)?.agent)).collect::<Result<Vec<_>>>()?;
    // Serena is only safe with the settings that the plugin writes for it.
    let status = host.command(&agents[0], "/serena-guide")?.to_string();
    assert!(status.contains("cannot write Serena's settings"), "{status}");
    host.stop()?;
    rig.wait_until_nothing_runs()?;

    ours.iter().try_for_each(fs::remove_file)?;
    fs::create_dir(rig.dsh_home().join("logs"))?;
    for plugin in PLUGINS {
        symlink("/dev/full", rig.dsh_home().join(format!("logs/dsh-{plugin}.log")))?;
    }
    agents.extend(play_all()?);
    assert_resumes(&rig, &agents.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn plugins_are_disabled_reconfigured_and_enabled_again_within_a_turn() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let set_disabled = |disabled| PLUGINS.iter().try_for_each(|plugin| rig.patch(plugin, "disabled", json!(disabled)));
    let only_the_host_runs = || wait_until("only the host runs", || rig.processes().len() == 1);
    let is_ours = |tool: &&str| tool.starts_with("super_search") || tool.starts_with("mcp__serena__");

    let turn = interrupted_turn(&host, &agent, "off", || set_disabled(true).and_then(|()| only_the_host_runs()))?;
    assert_completed(&turn, 3);
    let first = &turn.requests[0];
    let last = &turn.requests[2];
    assert!(first.tools().iter().any(is_ours) && first.system().contains("mcp__serena__"));
    assert!(!last.tools().iter().any(is_ours) && !last.system().contains("mcp__serena__"), "{:?}", last.tools());

    let enable = || {
        set_disabled(false)?;
        PLUGINS.iter().try_for_each(|plugin| wait_until_ready(&rig, &stage, plugin, "enabled again"))
    };
    let again = interrupted_turn(&host, &agent, "on", enable)?;
    assert_completed(&again, 3);
    assert_eq!(again.requests[2].tools(), first.tools());

    let engines = PLUGINS.map(|plugin| engine_pid(&rig, plugin));
    let change = || PLUGINS.iter().try_for_each(|plugin| wait_until_ready(&rig, &stage, plugin, "changed"));
    assert_completed(&interrupted_turn(&host, &agent, "change", change)?, 3);
    assert_eq!(PLUGINS.map(|plugin| engine_pid(&rig, plugin)), engines, "a change of settings keeps the engine");
    PLUGINS.iter().try_for_each(|plugin| play(plugin, &rig, &host).map(drop))?;
    host.stop()?;
    assert_resumes(&rig, &[&agent])
}

#[test]
fn a_turn_is_cancelled_while_it_waits_for_an_engine_and_then_the_host_is_killed() -> Result<()> {
    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let engine = rig.engine("qmd-autosearch").context("the engine runs")?;
    // Cancels once the next calls have begun. The stopped engine holds the step after them, and then reads of the
    // calls and of the turn's end all at once.
    let cancel_in_hook = "const off = ctx.on('tools/pre-execute', (exec, next) => {
        off(); setTimeout(() => driver.cancel(input), 50); return next() }, { prepend: true })";
    let hold = || host.eval(cancel_in_hook, json!(agent)).and_then(|_| engine.signal(Signal::Stop));
    let cancelled = interrupted_turn(&host, &agent, "cancel", hold)?;
    _ = engine.signal(Signal::Continue);
    assert_eq!((cancelled.end.as_str(), cancelled.requests.len()), ("aborted", 2));

    let next = host.turn(&agent, "Never mind", [Reply::text("Done.")])?;
    assert_completed(&next, 1);
    assert!(PLUGINS.iter().all(|plugin| next.notes(plugin).is_empty()), "a note outlived its turn");
    play("serena-guide", &rig, &host)?;
    drop(host);
    assert_resumes(&rig, &[&agent])
}

#[test]
fn arguments_that_are_broken_ill_formed_or_huge_do_what_they_do_without_us() -> Result<()> {
    let huge = "x".repeat(17 << 20);
    let calls = [
        ("grep", r#"{"pattern": "a", "path": "#.to_owned()),
        ("write", "[1, 2]".to_owned()),
        ("grep", r#"{"pattern": "\ud83d \\ud83d", "path": "notes", "\udc00": 1}"#.to_owned()),
        ("write", r#"{"file_path": "shop/half.py", "content": "\ud83d"}"#.to_owned()),
        ("write", format!(r#"{{"file_path": "a.txt", "content": "", "x": {}{}}}"#, "[".repeat(500), "]".repeat(500))),
        ("write", json!({"file_path": "huge.txt", "content": huge}).to_string()),
    ];
    // A conversation for each: a host may end the turn at a call that is not JSON, and sends every call again later.
    let run = |rig: &Rig, host: &Host| -> Result<(String, Vec<Value>)> {
        let mut agent = String::new();
        let mut outcomes = Vec::new();
        for (number, call) in calls.iter().cloned().enumerate() {
            agent = host.agent(&rig.workspace())?;
            let turn = host.turn(&agent, &format!("Try {number}"), [Reply::raw_calls([call]), Reply::text("Done.")])?;
            // The host's events hold the result too, whatever it then leaves out of a request that is this large.
            let result = turn.events.iter().find(|event| event["type"] == "tool/result");
            let text = result.map(|event| event["data"]["message"]["content"].to_string());
            outcomes.push(json!([turn.end, text.map(|text| text.replace(&*rig.path().to_string_lossy(), ""))]));
        }
        Ok((agent, outcomes))
    };
    // The scripted model cannot read the deep call back, and the host would try again and again.
    let no_retries = [json!({"id": "llm-retry", "disabled": true})];
    let bare = Rig::new(&[])?;
    Stage::set(&bare, &[])?;
    let (_, expected) = run(&bare, &bare.boot_with(&no_retries)?)?;
    assert!(expected[2..].iter().all(|outcome| outcome[1].is_string()), "{expected:?}");

    let rig = Rig::new(&PLUGINS)?;
    let _stage = Stage::set(&rig, &PLUGINS)?;
    let host = rig.boot_with(&no_retries)?;
    let engines = PLUGINS.map(|plugin| engine_pid(&rig, plugin));
    let (agent, results) = run(&rig, &host)?;
    assert_eq!(results, expected);

    let asker = host.agent(&rig.workspace())?;
    let ours = [("super_search_read", "{}".to_owned()), ("super_search", r#"{"query": "half \ud83d"}"#.to_owned())];
    let turn = host.turn(&asker, "Search", [Reply::raw_calls(ours), Reply::text("Done.")])?;
    assert_completed(&turn, 2);
    assert!(
        turn.results()[0].starts_with("Error: ") && !turn.results()[1].starts_with("Error: "),
        "{:?}",
        turn.results()
    );
    let refused = host.call(&asker, "super_search", json!({"query": huge}))?;
    assert_eq!(refused["text"], "Error: the message is over the limit of 16 MiB");
    assert_eq!(PLUGINS.map(|plugin| engine_pid(&rig, plugin)), engines, "an engine was restarted");
    host.stop()?;
    assert_resumes(&rig, &[&asker])?;
    rig.boot()?.resume(&agent)
}

#[test]
fn an_engine_refuses_an_endless_line_within_a_memory_cap() -> Result<()> {
    let rig = Rig::new(&[])?;
    let script = r#"ulimit -d 131072
        { head -c 1000000000 /dev/zero; printf '\n{"id":7,"method":"configure","params":{"config":{}}}\n'; sleep 2; } | "$0" serve"#;
    for plugin in PLUGINS {
        let output = rig.command("sh")?.args(["-c", script]).arg(xtask::harness::engine(plugin)?).output()?;
        assert!(String::from_utf8_lossy(&output.stdout).contains(r#""id":7,"result":null"#), "{plugin}: {output:?}");
        assert!(rig.ledger(plugin).contains("over the limit of 16 MiB"), "{}", rig.ledger(plugin));
    }
    Ok(())
}

#[test]
fn a_command_whose_output_is_full_ends_with_an_error() -> Result<()> {
    let rig = Rig::new(&[])?;
    for plugin in PLUGINS {
        let mut doctor = rig.command(xtask::harness::engine(plugin)?)?;
        let output = doctor.arg("doctor").stdout(fs::File::create("/dev/full")?).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(complaint.starts_with("error: cannot write to stdout: No space left"), "{plugin}: {complaint}");
        assert_eq!(output.status.code(), Some(2));
    }
    Ok(())
}
