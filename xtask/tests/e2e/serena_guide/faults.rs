//! Serena missing, broken, frozen or killed; and its keepers killed.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::{Reply, Signal, wait_until};

use super::shop::*;

#[test]
fn without_a_working_serena_the_turn_goes_on_unless_the_user_wants_otherwise() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let missing = rig.path().join("no-serena");
    shop.configure(json!({"command": missing}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    assert!(!is_offered(&host, &agent)?);
    assert_eq!(denials(&play(&host, &agent, greps(3))?), [false; 3]);
    shop.wait_for_ledger("no-serena not found (fix: run `uv tool install serena-agent`", 1)?;

    shop.configure(json!({"command": missing, "failOnStartupError": true}))?;
    let refused =
        |turn: xtask::harness::Turn| turn.end == "error" && json!(turn.events).to_string().contains("not found");
    wait_until("the turn fails", || host.turn(&agent, "Try", [Reply::text("Done")]).is_ok_and(refused))?;

    // Serena starts, and lists its tools, although its language server cannot.
    let broken = write_script(rig, "broken-pyright", "#!/bin/sh\necho 'error: no licence' >&2; sleep 1; exit 1")?;
    shop.edit_serena_config(|config| config["ls_specific_settings"]["python"]["ls_path"] = json!(broken))?;
    shop.configure(json!({}))?;
    let completes = || host.turn(&agent, "Try", [Reply::text("Done")]).is_ok_and(|turn| turn.end == "completed");
    wait_until("the turn completes", completes)?;
    assert!(!is_offered(&host, &agent)?);
    assert_eq!(denials(&play(&host, &agent, greps(3))?), [false; 3]);
    shop.wait_for_ledger("Serena cannot analyse this code: its language server said: error: no licence", 1)?;
    assert!(!rig.ledger(PLUGIN).contains("IMPORTANT: Stop"), "{}", rig.ledger(PLUGIN));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn a_slow_language_server_delays_only_the_guard() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    shop.edit_serena_config(|config| {
        let pyright = &mut config["ls_specific_settings"]["python"]["ls_path"];
        let script = format!("#!/bin/sh\nuntil [ -e \"$0.go\" ]; do sleep 0.1; done\nexec {pyright} \"$@\"");
        *pyright = json!(write_script(rig, "slow-pyright", &script).unwrap());
    })?;
    shop.configure(json!({"startupTimeoutMs": 3000}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    wait_until("the tools arrive", || is_offered(&host, &agent).unwrap())?;
    assert_eq!(denials(&play(&host, &agent, greps(3))?), [false; 3]);
    fs::write(rig.path().join("slow-pyright.go"), "")?;
    finds_total(&host, &agent, 41)?;
    assert_eq!(denials(&play(&host, &host.agent(&rig.workspace())?, greps(3))?), [false, false, true]);
    host.stop()
}

#[test]
fn a_serena_that_keeps_failing_is_tried_ever_less_often() -> Result<()> {
    let shop = Shop::new()?;
    shop.configure(json!({"env": {"REAL_SERENA": "false"}}))?;
    let host = shop.rig.boot()?;
    let agent = host.agent(&shop.rig.workspace())?;
    let began = Instant::now();
    wait_until("the third start", || {
        !is_offered(&host, &agent).unwrap() && shop.launcher("starts").lines().count() > 2
    })?;
    // A busy machine only makes this longer.
    assert!(began.elapsed() >= Duration::from_secs(1 + 2));
    shop.wait_for_ledger("Serena ended as it started: exit status: 1", 2)?;
    host.stop()
}

#[test]
fn a_crash_is_mended_unnoticed() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let host = shop.rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    finds_total(&host, &agent, 41)?;
    let killed_during = |tool: &str, arguments: Value| -> Result<Value> {
        let serena = shop.serena()?;
        let sent = shop.launcher("sent");
        serena.signal(Signal::Stop)?;
        thread::scope(|scope| {
            let call = scope.spawn(|| host.call(&agent, tool, arguments));
            wait_until("the call is sent", || shop.launcher("sent") != sent)?;
            serena.signal(Signal::Kill)?;
            call.join().unwrap()
        })
    };
    let read = killed_during(FIND, find_total())?;
    assert!(read["text"].to_string().contains("return 41"), "{read}");
    shop.wait_for_ledger("Serena was lost: signal: 9", 1)?;

    assert!(rig.model.requests().iter().all(|request| serena_tools(request).len() == 10));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn a_cancelled_edit_is_never_sent_and_a_frozen_serena_is_replaced() -> Result<()> {
    let shop = Shop::new()?;
    shop.configure(json!({"toolCallTimeoutMs": 4000}))?;
    let rig = &shop.rig;
    let host = shop.rig.boot()?;
    let [one, two] = [host.agent(&rig.workspace())?, host.agent(&rig.workspace())?];
    finds_total(&host, &one, 41)?;
    finds_total(&host, &two, 41)?;
    let frozen = shop.serena()?;
    frozen.signal(Signal::Stop)?;
    let late = host.call(&one, REPLACE, replace_total(42))?["text"].to_string();
    assert!(late.contains("did not answer within 4000 ms"), "{late}");

    // Serena is still taken to be busy, so this one waits in the queue.
    let cancel = "return (await ctx.tools.execute({agent: ctx.agents.get(input.agent), name: input.name, callId: 'c', \
                  arguments: input.arguments, signal: AbortSignal.timeout(300)})).isError";
    assert_eq!(host.eval(cancel, json!({"agent": two, "name": REPLACE, "arguments": replace_total(43)}))?, true);

    // This one waits for longer than its timeout, which has not begun.
    finds_total(&host, &two, 41)?;
    assert!(shop.serenas().iter().all(|serena| serena.pid != frozen.pid));
    assert_eq!(shop.cart()?, CART);
    host.stop()?;
    rig.wait_until_nothing_runs()
}

/// oraios/serena#1367, #1490 and #1683.
#[test]
fn nothing_is_left_after_an_unload_or_a_kill() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let host = shop.rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    finds_total(&host, &agent, 41)?;

    // A frozen Serena or language server does not notice its input closing.
    let pyright = rig.processes().into_iter().find(|process| process.command.contains("pyright-langserver"));
    pyright.context("no language server")?.signal(Signal::Stop)?;
    shop.serena()?.signal(Signal::Stop)?;
    rig.engine(PLUGIN).context("no engine")?.signal(Signal::Kill)?;
    shop.wait_until_serena_is_gone()?;
    // The new engine has never met this agent.
    assert!(host.call(&agent, FIND, find_total())?["text"].to_string().contains("return 41"));

    // A request does not wait for the next engine's Serena, and keeps its tools.
    shop.hold(true)?;
    let starts = shop.launcher("starts");
    rig.engine(PLUGIN).context("no engine")?.signal(Signal::Kill)?;
    wait_until("Serena is started again", || {
        assert!(is_offered(&host, &agent).unwrap());
        shop.launcher("starts") != starts
    })?;
    shop.hold(false)?;
    finds_total(&host, &agent, 41)?;
    assert!(!rig.ledger(PLUGIN).contains("still starting"), "{}", rig.ledger(PLUGIN));

    rig.patch(PLUGIN, "disabled", json!(true))?;
    shop.wait_until_serena_is_gone()?;
    assert!(!is_offered(&host, &agent)?);
    rig.patch(PLUGIN, "disabled", json!(false))?;
    wait_until("the plugin is back", || is_offered(&host, &agent).unwrap())?;

    // One Serena runs and another is starting when the host is killed.
    shop.hold(true)?;
    let starting = host.agent(&shop.project("other")?)?;
    rig.model.script("Wait", [Reply::text("Done")]);
    let starts = shop.launcher("starts");
    host.eval("void driver.turn({agent: input, prompt: 'Wait'})", json!(starting))?;
    wait_until("the second start has begun", || shop.launcher("starts") != starts)?;
    drop(host);
    rig.wait_until_nothing_runs()?;

    shop.hold(false)?;
    let host = rig.boot()?;
    host.resume(&agent)?;
    finds_total(&host, &agent, 41)?;
    host.stop()
}
