//! The plugins' cards, forms and notices. The cases are in `xtask/tests/palette/plugins.page.ts`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::{Value, json};
use xtask::demo::{PLUGINS, Stage};
use xtask::harness::{Release, Reply, Rig, serena};
use xtask::tools;
use xtask::workspace::Run;

use super::browser_tests;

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
