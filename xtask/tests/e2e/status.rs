//! A plugin's status, wherever it shows outside the browser.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::PLUGINS;
use xtask::harness::{Release, Rig, wait_until};
use xtask::workspace::{files_below, root};

/// The exit status of `doctor`, and what it prints.
fn doctor(rig: &Rig, plugin: &str) -> Result<(Option<i32>, String)> {
    let output = rig.cli(plugin)?.arg("doctor").output()?;
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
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
        ("super-search", "turned `recallErrors` on"),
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

    rig.configure("serena-guide", json!({"command": "no-such-serena"}))?;
    let start = |plugin| anyhow::Ok(rig.cli(plugin)?.arg("setup").stdout(Stdio::null()).spawn()?);
    for mut setup in [start("edit-suggester")?, start("serena-guide")?] {
        setup.wait()?;
    }
    let patch = fs::read_to_string(rig.profile_folder().join("cordis.patch.yml"))?;
    assert_eq!(patch.matches("finalCheck").count(), 2, "two at once lost a setting: {patch}");
    Ok(())
}

#[test]
fn a_label_that_advice_quotes_is_on_the_form() -> Result<()> {
    let mut quoted = 0;
    for plugin in PLUGINS {
        let folder = root().join("crates").join(plugin);
        let locales = ["en", "zh"].map(|language| fs::read_to_string(folder.join(format!("locale/{language}.json"))));
        let locales = locales.into_iter().collect::<Result<String, _>>()?;
        let gives_advice = |file: &PathBuf| file.ends_with("health.rs") || file.ends_with("catalog/mod.rs");
        for file in files_below(&folder.join("src"))?.into_iter().filter(gives_advice) {
            for label in fs::read_to_string(&file)?.split(['“', '”']).skip(1).step_by(2) {
                assert!(locales.contains(&format!(r#""label": "{label}""#)), "{}: {label}", file.display());
                quoted += 1;
            }
        }
    }
    assert!(quoted > 0);
    Ok(())
}
