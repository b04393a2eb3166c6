//! A plugin's status, wherever it shows. The cases for the browser are in `xtask/tests/palette/plugins.page.ts`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage};
use xtask::harness::{Release, Reply, Rig, serena, wait_until};
use xtask::tools;
use xtask::workspace::{Run, files_below, root};

use crate::palette::browser_tests;

/// The exit status of `doctor`, and what it prints.
fn doctor(rig: &Rig, plugin: &str) -> Result<(Option<i32>, String)> {
    let output = rig.cli(plugin)?.arg("doctor").output()?;
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
}

/// With comments and other spellings, and a Serena that fails for as long as `serena.broken` is there.
fn write_profile_by_hand(rig: &Rig) -> Result<()> {
    let mut serena = serena::settings(rig.path(), tools::SERENA)?;
    let command = rig.path().join("serena");
    let fail = "echo 'error: out of order' >&2; exit 1";
    fs::write(
        &command,
        format!("#!/bin/sh\nif [ -e \"$0.broken\" ]; then {fail}; fi\nexec {} \"$@\"", serena["command"]),
    )?;
    fs::set_permissions(&command, fs::Permissions::from_mode(0o755))?;
    fs::write(rig.path().join("serena.broken"), "")?;
    serena["env"]["TOKEN"] = json!("hunter2");

    rig.skip_welcome()?;
    let file = rig.profile_folder().join("cordis.patch.yml");
    let welcome = serde_json::from_slice::<Value>(&fs::read(&file)?)?[0].take();
    let env = &serena["env"];
    let patch = format!(
        "\
- {welcome}
- id: serena-guide
  config:
    command: {command:?} # a wrapper
    env: {env}
    # Try it for a week.
    reportErrors: true # for now

# My notes
- id: qmd-autosearch
  config:
    limit: 3 # is plenty
    wait_ms: 700
- id: edit-suggester
  config:
    Enabled: false
- id: super-search
  config:
    exclude:
      - '/ws/Smith, John' # client
"
    );
    Ok(fs::write(file, patch)?)
}

#[test]
fn the_pages_keep_what_is_typed_and_show_what_is_in_force() -> Result<()> {
    let rig = Rig::on(Release::NEWEST, "web", &PLUGINS)?;
    Stage::set(&rig, &[])?;
    write_profile_by_hand(&rig)?;
    let edit = json!({"file_path": "shop/retry.py", "old_string": "= 5", "new_string": "= 3"});
    let steps = [Reply::call("read", json!({"file_path": "shop/retry.py"})), Reply::call("edit", edit)];
    rig.model
        .script("Give up after three attempts", steps.into_iter().chain([Reply::text("It now tries three times.")]));
    let commands = ["sleep 1", "sed -i s/RetryPolicy/Backoff/ shop/*.py tests/*.py", "sleep 1"];
    let steps = commands.map(|command| Reply::call("bash", json!({"command": command, "description": "Rename"})));
    rig.model.script("Rename RetryPolicy to Backoff", steps.into_iter().chain([Reply::text("Renamed.")]));

    let host = rig.boot()?;
    host.turn(&host.agent(&rig.workspace())?, "Let us work on the shop", [Reply::text("Gladly.")])?;
    // The page begins a new conversation only in a workspace.
    host.eval("await ctx.get('workspaceRegistry').create(input)", json!(rig.workspace()))?;
    browser_tests(&rig, &host, "plugins.page.ts")?.run()?;

    let for_people = ["Settings in force", "/super-search", "/serena-guide"];
    assert!(!rig.model.requests().iter().any(|request| for_people.iter().any(|text| request.mentions(text))));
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
