//! A plugin's status, wherever it shows. The cases for the browser are in `xtask/tests/palette/plugins.page.ts`.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage};
use xtask::harness::{Release, Reply, Rig, wait_until};
use xtask::workspace::{Run, files_below};

use crate::palette::browser_tests;

/// The exit status of `doctor`, and what it prints.
fn doctor(rig: &Rig, plugin: &str) -> Result<(Option<i32>, String)> {
    let output = rig.cli(plugin)?.arg("doctor").output()?;
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
}

#[test]
fn from_a_fresh_install_to_a_first_note_no_file_is_edited() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &PLUGINS)?;
    rig.skip_welcome()?;
    Stage::set(&rig, &[])?;
    rig.configure("serena-guide", json!({"command": "no-such-serena", "env": {"TOKEN": "hunter2"}}))?;
    let edit = json!({"file_path": "shop/retry.py", "old_string": "= 5", "new_string": "= 3"});
    let steps = [Reply::call("read", json!({"file_path": "shop/retry.py"})), Reply::call("edit", edit)];
    rig.model
        .script("Give up after three attempts", steps.into_iter().chain([Reply::text("It now tries three times.")]));
    let commands = ["sleep 1", "sed -i s/RetryPolicy/Backoff/ shop/*.py tests/*.py", "sleep 1"];
    let steps = commands.map(|command| Reply::call("bash", json!({"command": command, "description": "Rename"})));
    rig.model.script("Rename RetryPolicy to Backoff", steps.into_iter().chain([Reply::text("Renamed.")]));

    let host = rig.boot()?;
    host.turn(&host.agent(&rig.workspace())?, "Let us work on the shop", [Reply::text("Gladly.")])?;
    browser_tests(&rig, &host, "plugins.page.ts")?.run()?;

    let patch = fs::read_to_string(rig.profile_folder().join("cordis.patch.yml"))?;
    assert!(patch.contains("no-such-serena") && patch.contains("hunter2"), "a save lost a setting: {patch}");
    assert!(!rig.model.requests().iter().any(|request| request.mentions("Settings in force")));
    host.stop()
}

#[test]
fn the_command_the_route_and_doctor_show_what_the_running_engine_knows() -> Result<()> {
    const ID: &str = "edit-suggester";
    let rig = Rig::on(Release::NEWEST, "web", &[ID])?;
    let patch = format!("- id: {ID}\n  config:\n    enabled: !!js 1 > 0\n    maxCompanions: !!js 2 + 5\n");
    fs::write(rig.profile_folder().join("cordis.patch.yml"), patch)?;
    let (_, alone) = doctor(&rig, ID)?;
    assert!(alone.contains("`enabled` is a `!!js` expression") && !alone.contains("FAIL"), "{alone}");

    let host = rig.boot()?;
    let status: Value = host.get(&format!("/api/{ID}/status"), &[])?.json()?;
    assert_eq!(status["settings"]["maxCompanions"], 7);
    let sentence = format!("Working. {}", status["health"]["says"]["en"].as_str().unwrap_or("no sentence"));
    let command = host.command(&host.agent(&rig.workspace())?, &format!("/{ID}"))?.to_string();
    assert!(command.contains(&sentence) && command.contains("maxCompanions: 7"), "{command}");
    wait_until("doctor shows the status", || doctor(&rig, ID).is_ok_and(|(_, shown)| shown.contains(&sentence)))?;

    rig.configure(ID, json!({"enabled": true, "treshold": 1}))?;
    let names_the_typo = |(code, shown): (_, String)| code == Some(1) && shown.contains("Needs attention. Not every");
    wait_until("doctor shows the fault", || doctor(&rig, ID).is_ok_and(names_the_typo))?;
    drop(host);
    rig.wait_until_nothing_runs()?;
    assert!(doctor(&rig, ID)?.1.contains("no host runs it now"));
    Ok(())
}

#[test]
fn a_mistyped_address_shows_nowhere() -> Result<()> {
    const ID: &str = "qmd-autosearch";
    let rig = Rig::on(Release::NEWEST, "web", &[ID])?;
    rig.configure(ID, json!({"qmdUrl": "me:hunter2x9@localhost:1/mcp?token=hunter2x9", "collections": ["notes"]}))?;
    let host = rig.boot()?;
    wait_until("doctor shows the status", || doctor(&rig, ID).is_ok_and(|(_, shown)| shown.contains("qmdUrl: ")))?;
    let mut shown = vec![
        host.get(&format!("/api/{ID}/status"), &[])?.body,
        host.command(&host.agent(&rig.workspace())?, &format!("/{ID}"))?.to_string(),
        String::from_utf8(rig.cli(ID)?.args(["doctor", "--json"]).output()?.stdout)?,
    ];
    let files = files_below(&rig.dsh_home().join(format!("cache/dsh-{ID}-status")))?;
    let published = files.iter().find(|file| file.extension().is_some_and(|ending| ending == "json"));
    shown.push(fs::read_to_string(published.context("the engine publishes its status")?)?);
    assert!(shown.iter().all(|text| text.contains("qmdUrl") && !text.contains("hunter2x9")), "{shown:#?}");
    host.stop()
}

#[test]
fn setup_switches_a_fresh_profile_on_and_says_what_is_missing() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &PLUGINS)?;
    let set_up = |plugin: &str| -> Result<(Option<i32>, String)> {
        let mut dsh = rig.dsh()?;
        let output = dsh.args(["plugin", "--profile", "web", "exec", &format!("dsh-{plugin}"), "setup"]).output()?;
        Ok((output.status.code(), String::from_utf8(output.stdout)?))
    };
    for (plugin, said) in [
        ("super-search", "needs no settings"),
        ("edit-suggester", "wrote the"),
        ("edit-suggester", "as they should be"),
    ] {
        let (code, shown) = set_up(plugin)?;
        assert!(code == Some(0) && shown.contains(said) && shown.contains("To try it"), "{plugin}: {code:?} {shown}");
    }
    let host = rig.boot()?;
    let settings = host.get("/api/edit-suggester/status", &[])?.json()?["settings"].take();
    assert!(settings["enabled"] == true && settings["infer"] == true, "{settings}");
    host.stop()?;

    rig.configure("serena-guide", json!({"command": "no-such-serena"}))?;
    let (code, shown) = set_up("serena-guide")?;
    assert!(code == Some(1) && shown.contains("uv tool install") && !shown.contains("To try it"), "{shown}");
    Ok(())
}
