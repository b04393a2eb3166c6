//! Builds a plugin's browser half.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::tools;
use crate::workspace::{Run, entries, root};

/// Writes `<lib>/client.js`: a classic script that hands the host a module factory. It is the core's page, which a
/// plugin with a `palette/` folder includes itself. React comes from the host's `require`, since a second copy could
/// not share its hooks.
pub(crate) fn bundle(folder: &Path, lib: &Path, manifest: &str) -> Result<()> {
    let read = |file: &str| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(folder.join(file))?)?) };
    let package = read("package.json")?;
    if package["dsh"]["client"].is_null() {
        return Ok(());
    }
    let locales = json!({"en": read("locale/en.json")?, "zh": read("locale/zh.json")?});
    let opening = format!(
        "window.__ModuleLoader__.load({{ id: {}, factory(require) {{\n\
         const module = {{ exports: {{}} }}, React = require(\"react\");",
        package["name"]
    );

    let mut esbuild = tools::npm_program("bundler", "esbuild/bin/esbuild")?;
    if folder.join("palette").exists() {
        let libraries = tools::npm_packages("markdown")?;
        fs::write(lib.join("client.licenses.txt"), licenses(&libraries)?)?;
        esbuild.arg(folder.join("palette/index.tsx")).env("NODE_PATH", libraries);
    } else {
        esbuild.arg(root().join("crates/dsh-core/page/index.tsx"));
    }
    esbuild
        .args(["--bundle", "--format=cjs", "--target=es2022", "--charset=utf8", "--log-level=warning"])
        .args(["--external:react", "--loader:.css=text", "--tsconfig-raw={}", "--minify"])
        .arg(format!("--define:MANIFEST={manifest}"))
        .arg(format!("--define:LOCALES={locales}"))
        .arg(format!("--banner:js={opening}"))
        .arg("--footer:js=return module.exports;\n} });")
        .arg(format!("--outfile={}", lib.join("client.js").display()))
        .run()
}

/// The notices of the packages that the script includes, which their licences require a copy to carry.
fn licenses(libraries: &Path) -> Result<String> {
    let mut notices = String::new();
    for package in entries(libraries)?.iter().filter(|entry| entry.is_dir()) {
        let name = package.file_name().unwrap_or_default().to_string_lossy();
        let is_license =
            |file: &PathBuf| file.file_stem().is_some_and(|stem| stem.to_string_lossy().starts_with("LICENSE"));
        for file in entries(package)?.into_iter().filter(is_license) {
            notices += &format!("{name}\n\n{}\n\n", fs::read_to_string(file)?);
        }
    }
    Ok(notices)
}
