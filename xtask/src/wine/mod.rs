//! `cargo xtask wine`: compiles the engines and the tests for Windows, and runs them under Wine.

mod programs;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::dist::{self, Engines};
use crate::workspace::{Run, cargo, plugins, root, target};
use crate::{harness, tools};

const TARGET: &str = "x86_64-pc-windows-gnu";
/// In the name of each test that makes a symbolic link or a junction.
const NEEDS_LINKS: &str = "_link";

/// Runs the tests that Windows has, or those that `arguments` select.
pub fn test(build_std: bool, arguments: &[String]) -> Result<()> {
    which::which("wine").context("`wine` is not on PATH; the host needs Wine 10 or later")?;
    fs::create_dir_all(target("wine"))?;
    // The first call makes the prefix. It would offer to download Mono, which PowerShell does not need.
    wine("cmd").args(["/c", "ver"]).env("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=").read()?;
    wine("git").arg("--version").read().context("a git.exe, such as MinGit's, has to be on WINEPATH")?;
    let bundles = tools::together(programs::install, || pack(build_std))?;

    let mut command = for_windows("test", build_std);
    command.envs(variables()).env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine");
    command.env("XTASK_BUNDLES", on_drive(&bundles)).env("XTASK_TOOLS", on_drive(&target(programs::FOLDER)));
    command.envs(std::env::var_os("DSH_SHARED_DIR").map(|folder| ("DSH_SHARED_DIR", on_drive(folder.as_ref()))));
    // The host's sandbox needs access lists that Wine cannot set, and then runs no command at all.
    command.env("XTASK_PERMISSION_MODE", "danger-full-access");
    // There is no `cargo` there to say where the snapshots are.
    command.env("INSTA_WORKSPACE_ROOT", on_drive(root()));
    // Without a choice of targets, cargo would run the examples in doc comments too.
    let is_chosen = arguments.iter().any(|argument| ["--lib", "--test"].contains(&argument.as_str()));
    command.arg("--no-fail-fast").args((!is_chosen).then_some("--tests")).args(arguments);
    command.args((!arguments.iter().any(|argument| argument == "--")).then_some("--"));
    eprintln!("skipped: the tests with `{NEEDS_LINKS}` in their names, since Wine 10 makes no links");
    command.args(["--skip", NEEDS_LINKS]).run()
}

/// Bundles that have the engines for Windows, and this machine's, which packing runs. Returns their folder.
fn pack(build_std: bool) -> Result<PathBuf> {
    // An example brings in the features of the dev-dependencies, so the tests reuse this build.
    for_windows("build", build_std).args(["--bins", "--example", "todo_watch"]).run()?;
    let bundles = target("bundles/wine");
    for plugin in plugins()? {
        let engines = tempfile::tempdir()?;
        let windows = target("wine/build").join(TARGET).join(format!("debug/dsh-{plugin}.exe"));
        for (platform, program, ending) in
            [("win32-x64".to_owned(), windows, ".exe"), (dist::platform(), harness::engine(&plugin)?, EXE_SUFFIX)]
        {
            let folder = engines.path().join(platform);
            fs::create_dir(&folder)?;
            // Symbols are half of a program, which every test copies. MinGW's `strip` reads both formats.
            let stripped = folder.join(format!("dsh-{plugin}{ending}"));
            Command::new("x86_64-w64-mingw32-strip").arg(program).arg("-o").arg(stripped).run()?;
        }
        dist::pack(&plugin, Engines::Prebuilt(engines.path()), &bundles)?;
    }
    Ok(bundles)
}

/// A command of cargo's, for the whole workspace on Windows.
fn for_windows(action: &str, build_std: bool) -> Command {
    let mut command = cargo();
    command.args([action, "--workspace", "--target", TARGET, "--target-dir"]).arg(target("wine/build"));
    if build_std {
        command.arg("-Zbuild-std=std,panic_unwind,test").env("RUSTC_BOOTSTRAP", "1");
    }
    command
}

/// A Windows program, under Wine.
fn wine(program: &str) -> Command {
    let mut command = Command::new("wine");
    command.arg(program).envs(variables());
    command
}

/// What gives Wine a prefix under `target/`, and our programs before those on the person's `WINEPATH`.
fn variables() -> [(&'static str, String); 4] {
    let ours = programs::folders().map(|folder| on_drive(&folder));
    let path: Vec<_> = ours.into_iter().chain(std::env::var("WINEPATH")).collect();
    [
        ("WINEPREFIX", target("wine/prefix").to_string_lossy().into_owned()),
        ("WINEPATH", path.join(";")),
        ("WINEDEBUG", "-all".into()),
        // Wine reads file names in the locale's encoding.
        ("LC_ALL", "C.UTF-8".into()),
    ]
}

/// A path of this machine, as programs under Wine name it.
fn on_drive(path: &Path) -> String {
    format!("Z:{}", path.to_string_lossy().replace('/', "\\"))
}
