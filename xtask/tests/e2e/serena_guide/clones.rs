//! Opening a folder runs none of its code, and writes neither into it nor into the user's Serena configuration.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::shop::*;

const PROJECT: &str = "# The team's settings\nlanguage: python\nignored_paths: [generated]\nagent_interface: REPL\n\
                       activation_command: touch ran\nincluded_optional_tools: [write_memory]\n\
                       excluded_tools: [safe_delete_symbol]\n";

#[test]
fn a_fresh_clone_runs_nothing_and_stays_unchanged_until_the_user_trusts_it() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write(".serena/project.yml", PROJECT)?;
    rig.write(".serena/project.local.yml", "ls_specific_settings: {python: {ls_path: ./own-server}}\n")?;
    rig.write("generated/cart.py", CART)?;
    rig.commit_all()?;
    let mut users_config = String::new();
    shop.edit_serena_config(|config| {
        // As older ones do, it lacks the list of trusted projects.
        users_config = format!("# Mine\nprojects: []\nls_specific_settings: {}\n", config["ls_specific_settings"]);
    })?;
    fs::write(shop.serena_config(), &users_config)?;
    let assert_untouched = || -> Result<()> {
        assert_eq!(rig.git("status --porcelain --ignored")?.trim(), "");
        assert_eq!(fs::read_to_string(shop.serena_config())?, users_config);
        Ok(())
    };

    let doctor = rig.cli(PLUGIN)?.arg("doctor").output()?;
    assert!(String::from_utf8(doctor.stdout)?.contains("this project is not trusted") && doctor.status.success());
    assert_untouched()?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = finds_total(&host, &agent, 41)?;
    let tools = serena_tools(&turn.requests[0]);
    assert!(!tools.iter().any(|tool| tool.contains("memory") || tool.contains("safe_delete")), "{tools:?}");
    assert!(!turn.results()[0].contains("generated"), "{:?}", turn.results());
    assert!(shop.launcher("environment").lines().any(|line| line == "SERENA_USAGE_REPORTING=false"));
    assert_untouched()?;

    fs::remove_file(rig.workspace().join(".serena/project.local.yml"))?;
    let trusting = format!("{users_config}trusted_project_path_patterns: [{}]\n", json!(rig.workspace()));
    fs::write(shop.serena_config(), &trusting)?;
    // A change of settings restarts Serena.
    shop.configure(json!({"maxServers": 2}))?;
    shop.wait_until_serena_is_gone()?;
    let turn = finds_total(&host, &host.agent(&rig.workspace())?, 41)?;
    assert!(serena_tools(&turn.requests[0]).contains(&"mcp__serena__write_memory"));
    assert!(rig.workspace().join("ran").exists());
    assert_eq!(fs::read_to_string(rig.workspace().join(".serena/project.yml"))?, PROJECT);
    assert_eq!(fs::read_to_string(shop.serena_config())?, trusting);
    host.stop()
}
