//! Builds the engines of a release, each on the system that it is for.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::dist::{self, Build};
use crate::tools;
use crate::workspace::{Run, cargo, target};

/// The systems that a release serves, as Node and as Rust name them.
pub const PLATFORMS: [(&str, &str); 5] = [
    ("linux-x64", "x86_64-unknown-linux-gnu"),
    ("linux-arm64", "aarch64-unknown-linux-gnu"),
    ("darwin-x64", "x86_64-apple-darwin"),
    ("darwin-arm64", "aarch64-apple-darwin"),
    ("win32-x64", "x86_64-pc-windows-msvc"),
];

/// Zig links against an old glibc, so the engines run on any glibc distribution since 2014.
const ZIG: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1"];
const GLIBC: &str = "2.17";

/// Where a release's engine lies in the folder of them all.
pub fn engine_path(engines: &Path, plugin: &str, platform: &str) -> PathBuf {
    let suffix = if platform.starts_with("win32") { ".exe" } else { "" };
    engines.join(plugin).join(platform).join(format!("dsh-{plugin}{suffix}"))
}

/// An engine that does not start never reaches `engines`.
pub fn build(plugins: &[String], engines: &Path) -> Result<()> {
    let here = dist::platform();
    let (_, triple) = PLATFORMS.iter().find(|(name, _)| *name == here).context("no release is for this system")?;
    let mut command = cargo();
    if cfg!(target_os = "linux") {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [tools::python_packages("zig", &ZIG)?].into_iter().chain(env::split_paths(&inherited));
        command.env("PATH", env::join_paths(path)?).args(["zigbuild", "--target", &format!("{triple}.{GLIBC}")]);
    } else {
        command.args(["build", "--target", triple]);
    }
    // The engine needs no Visual C++ runtime on the person's machine.
    command.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS", "-C target-feature=+crt-static");
    command.args(["--locked", "--profile", Build::Lto.profile(), "--target-dir"]).arg(target("published"));
    command.args(plugins.iter().map(|plugin| format!("--package=dsh-{plugin}"))).run()?;

    for plugin in plugins {
        let engine = engine_path(engines, plugin, &here);
        let (folder, name) = engine.parent().zip(engine.file_name()).context("an engine lies in a folder")?;
        let built = target("published").join(triple).join(Build::Lto.profile()).join(name);
        start(plugin, &built)?;
        fs::create_dir_all(folder)?;
        fs::copy(built, &engine)?;
        println!("{} starts on {here}", engine.display());
    }
    Ok(())
}

/// Fails unless the program is this version of the plugin, runs its own checks, and serves until its input ends.
pub fn start(plugin: &str, engine: &Path) -> Result<()> {
    let home = tempfile::tempdir()?;
    let command = |arguments: &[&str]| {
        let mut command = Command::new(engine);
        command.args(arguments).env("DSH_HOME", home.path()).current_dir(home.path()).stdin(Stdio::null());
        command
    };
    let (said, expected) = (command(&["--version"]).read()?, format!("dsh-{plugin} {}", dist::version(plugin)?));
    ensure!(said.trim() == expected, "{} is {}, and not {expected}", engine.display(), said.trim());

    // Checks may fail, since Serena and QMD need not be here.
    let doctor = command(&["doctor", "--json"]).output()?;
    let report: Value = serde_json::from_slice(&doctor.stdout).unwrap_or_default();
    let has_checked = matches!(doctor.status.code(), Some(0 | 1)) && report["checks"][0].is_object();
    ensure!(has_checked, "{plugin}'s `doctor` did not run: {doctor:?}");
    command(&["serve"]).read().map(drop)
}
