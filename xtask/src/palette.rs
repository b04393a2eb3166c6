//! Builds a plugin's browser half.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::tools;
use crate::workspace::Run;

/// Turns `<folder>/palette/` into `<lib>/client.js`: a classic script that hands the host a module factory.
/// React comes from the host's `require`, since a second copy could not share its hooks.
pub(crate) fn bundle(folder: &Path, lib: &Path) -> Result<()> {
    let package: Value = serde_json::from_slice(&fs::read(folder.join("package.json"))?)?;
    let opening = format!(
        "window.__ModuleLoader__.load({{ id: {}, factory(require) {{\n\
         const module = {{ exports: {{}} }}, React = require(\"react\");",
        package["name"]
    );
    tools::npm_program("bundler", "esbuild/bin/esbuild")?
        .arg(folder.join("palette/index.tsx"))
        .args(["--bundle", "--format=cjs", "--target=es2022", "--charset=utf8", "--log-level=warning"])
        .args(["--external:react", "--loader:.css=text", "--tsconfig-raw={}"])
        .arg(format!("--banner:js={opening}"))
        .arg("--footer:js=return module.exports;\n} });")
        .arg(format!("--outfile={}", lib.join("client.js").display()))
        .run()
}
