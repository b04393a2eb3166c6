//! Installs the Windows builds of what the tests run. Linux's installers do it, since under Wine they take far longer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{on_drive, wine};
use crate::tools::once::once_in;
use crate::tools::{self, Release, SERENA};
use crate::workspace::{Run, copy_tree, entries, target};

/// Under `target/`, and laid out as `target/tools/` is on Windows.
pub const FOLDER: &str = "wine/tools";

const INTERPRETERS: [&str; 3] = ["nodejs=22.22", "python=3.11", "powershell=7.5"];

/// The folders of Node and Python, and of PowerShell.
pub fn folders() -> [PathBuf; 2] {
    let interpreters = target(FOLDER).join("interpreters");
    [interpreters.clone(), interpreters.join("powershell")]
}

pub fn install() -> Result<()> {
    once_in(FOLDER, "interpreters", &INTERPRETERS.join(" "), |folder| {
        let mut create = tools::conda_create(folder, "it fetches Node, Python and PowerShell for Windows")?;
        create.args(["--platform", "win-64"]).args(INTERPRETERS).env("CONDA_OVERRIDE_WIN", "10").run()
    })?;
    from_pypi(&format!("host-{}", Release::NEWEST), Release::NEWEST.wheel().context("the newest host has a wheel")?)?;
    from_pypi(&format!("serena-{SERENA}"), &format!("serena-agent=={SERENA}"))?;
    ["pnpm", "pyright", "qmd", "typescript-server"].into_iter().try_for_each(from_npm)?;
    let models = tools::qmd_models()?;
    once_in(FOLDER, "models", &tools::manifest("models")?.1, |folder| copy_tree(&models, folder)).map(drop)
}

/// A virtual environment that holds the package.
fn from_pypi(name: &str, requirement: &str) -> Result<()> {
    let install = |folder: &Path| {
        wine("python").args(["-m", "venv", "--without-pip", &on_drive(folder)]).read()?;
        let mut uv = Command::new(tools::uv_programs()?.join("uv"));
        uv.args(["pip", "install", "--quiet", "--native-tls", "--compile-bytecode", "--python-version", "3.11"]);
        uv.args(["--python-platform", "x86_64-pc-windows-msvc", "--target"]).arg(folder.join("Lib/site-packages"));
        uv.args(["pip", requirement]).run()?;
        // Only an installer on Windows writes the `.exe` of a command.
        let mut python = wine(&on_drive(&folder.join("Scripts/python.exe")));
        python
            .args(["-m", "pip", "install", "--no-deps", "--ignore-installed", "--no-compile", requirement])
            .read()
            .map(drop)
    };
    once_in(FOLDER, name, requirement, install).map(drop)
}

/// The packages pinned in `xtask/tools/<name>/`.
fn from_npm(name: &str) -> Result<()> {
    let (manifest, checksum) = tools::manifest(name)?;
    let install = |folder: &Path| {
        copy_tree(&manifest, folder)?;
        tools::npm_ci(folder)?.args(["--os=win32", "--cpu=x64", "--ignore-scripts"]).read()?;
        let commands = folder.join("node_modules/.bin");
        // On Windows, npm writes a batch file where here it has made a link.
        for link in entries(&commands)? {
            let script = fs::read_link(&link)?.to_string_lossy().replace('/', "\\");
            let start = match script.as_str() {
                r"..\pnpm\pnpm" => r#""%~dp0..\@pnpm\exe.win32-x64\pnpm.exe""#.to_owned(),
                _ => format!(r#"node "%~dp0{script}""#),
            };
            fs::write(link.with_added_extension("cmd"), format!("@{start} %*\r\n"))?;
            fs::remove_file(link)?;
        }
        Ok(())
    };
    once_in(FOLDER, name, &checksum, install).map(drop)
}
