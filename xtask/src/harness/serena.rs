//! The real Serena with Pyright and the TypeScript language server, offline, in a home of its own.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::tools;
use crate::workspace::symlink;

/// Writes a Serena home in `scratch`, and returns serena-guide's settings for running that release of Serena in it.
pub fn settings(scratch: &Path, version: &str) -> Result<Value> {
    let home = scratch.join("serena-home");
    let pyright = tools::npm_command("pyright", "pyright-langserver")?;
    let typescript = tools::npm_command("typescript-server", "typescript-language-server")?;
    let config = json!({
        "projects": [],
        "trusted_project_path_patterns": [],
        "web_dashboard": false,
        "web_dashboard_open_on_launch": false,
        "gui_log_window": false,
        // What a fresh install of version 2 has.
        "agent_interface": "REPL",
        // Without a path Serena would download each.
        "ls_specific_settings": {"python": {"ls_path": pyright}, "typescript": {"ls_path": typescript}},
    });
    fs::create_dir_all(&home)?;
    fs::write(home.join("serena_config.yml"), serde_json::to_string_pretty(&config)?)?;
    Ok(json!({
        "command": tools::serena(version)?,
        "env": {
            "SERENA_HOME": home,
            "SERENA_USAGE_REPORTING": "false",
            "PATH": tools::search_path()?.to_string_lossy(),
        },
        // A busy machine must not cost the first request its tools, nor the guard its answer.
        "startupTimeoutMs": 120_000,
        "guardWaitMs": 120_000,
    }))
}

/// [`settings`] for the newest Serena, with Go and gopls.
pub fn settings_with_go(scratch: &Path) -> Result<Value> {
    let mut settings = settings(scratch, tools::SERENA)?;
    let path = env::join_paths(env::split_paths(&tools::search_path()?).chain([tools::go()?]))?;
    settings["env"]["PATH"] = path.to_string_lossy().into();
    // gopls would download a project's dependencies.
    settings["env"]["GOPROXY"] = "off".into();
    Ok(settings)
}

/// [`settings_with_go`], with Rust and rust-analyzer too.
pub fn settings_with_every_language(scratch: &Path) -> Result<Value> {
    let mut settings = settings_with_go(scratch)?;
    let [analyzer, toolchain, source] = tools::rust_analyzer()?;
    let programs = scratch.join("rust-programs");
    fs::create_dir_all(&programs)?;
    symlink(&analyzer, &programs.join("rust-analyzer"))?;
    let rest = settings["env"]["PATH"].as_str().unwrap_or_default();
    let path = env::join_paths([programs, toolchain].into_iter().chain(env::split_paths(rest)))?;
    settings["env"]["PATH"] = path.to_string_lossy().into();
    settings["env"]["RUST_SRC_PATH"] = json!(source);
    settings["env"]["CARGO_HOME"] = env::var("CARGO_HOME").context("run it through cargo")?.into();
    settings["env"]["CARGO_NET_OFFLINE"] = "true".into();
    Ok(settings)
}
