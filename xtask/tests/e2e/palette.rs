//! Drives super-search's palette in Chromium against the real `dsh web`. The cases are in `palette/`.
//!
//! Screenshots are left in `target/palette/`.

use std::fs;

use anyhow::Result;
use xtask::harness::Rig;
use xtask::tools;
use xtask::workspace::{Run, root, target};

#[test]
fn the_palette_works_in_a_browser() -> Result<()> {
    let cases = root().join("xtask/tests/palette");
    let rig = Rig::with_profile("web", &["super-search"])?;
    rig.skip_welcome()?;
    rig.browser_script()?.arg(cases.join("samples.ts")).run()?;

    let stand_in = rig.path().join("stand-in.js");
    tools::npm_program("bundler", "esbuild/bin/esbuild")?
        .arg(cases.join("stand-in.ts"))
        .args(["--bundle", "--tsconfig-raw={}", "--log-level=warning"])
        .arg(format!("--outfile={}", stand_in.display()))
        .env("NODE_PATH", tools::npm_packages("later-host")?)
        .run()?;

    let host = rig.boot()?;
    host.archive("invoices")?;
    fs::create_dir_all(target("palette"))?;
    // One file at a time, since some add a log to the history that all search.
    rig.browser_script()?
        .args(["--test", "--test-concurrency=1", "--test-reporter=spec"])
        .arg(cases.join("*.test.ts"))
        .current_dir(target("palette"))
        .env("PALETTE_URL", host.login_url()?)
        .env("PALETTE_STAND_IN", stand_in)
        .run()?;
    host.stop()
}
