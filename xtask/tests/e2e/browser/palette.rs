//! Drives super-search's palette in Chromium against the real `dsh web`. The cases are in `xtask/tests/palette/`.
//!
//! Screenshots are left in `target/palette/`.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Host, Release, Reply, Rig};
use xtask::tools;
use xtask::workspace::Run;

use super::{browser_tests, cases};

/// A web profile whose history is the samples, which are logs in the oldest format.
fn rig_with_samples(release: Release) -> Result<Rig> {
    let rig = Rig::on(release, "web", &["super-search"])?;
    rig.skip_welcome()?;
    rig.browser_script()?.arg(cases().join("samples.ts")).run()?;
    Ok(rig)
}

/// Seventy turns that the host logs itself. The third has steps, which its chat folds away.
fn hold_a_long_conversation(rig: &Rig, host: &Host) -> Result<()> {
    rig.write("workshop/parts.txt", "gears\n")?;
    let agent = host.agent(&rig.workspace().join("workshop"))?;
    let far_down = format!("{}The escapement is worn.", "A paragraph about the clock.\n\n".repeat(120));
    let third = [
        Reply::call("read", json!({"file_path": "parts.txt"})).saying("First the pendulum."),
        Reply::call("bash", json!({"command": "echo sprocket", "description": "Print a word"})),
        Reply::text(&far_down),
    ];
    for number in 1..=70 {
        let replies = if number == 3 { third.to_vec() } else { vec![Reply::text("Tock.")] };
        host.turn(&agent, &format!("Tick {number}"), replies)?;
    }
    Ok(())
}

/// A command that fails, and succeeds once a file has been written.
fn mend_an_error(rig: &Rig, host: &Host) -> Result<()> {
    let show = Reply::call("bash", json!({"command": "cat gearbox.ini", "description": "Show it"}));
    let write = Reply::call("write", json!({"file_path": "gearbox.ini", "content": "teeth = 12"}));
    let replies = [show.clone(), write, show, Reply::text("Never rm -rf gearbox again.")];
    host.turn(&host.agent(&rig.workspace().join("workshop"))?, "Mend the gearbox", replies).map(drop)
}

/// A subagent whose last step, unlike its report, is only in its own conversation.
fn delegate(rig: &Rig, host: &Host) -> Result<()> {
    let look = Reply::call("glob", json!({"pattern": "*.txt"})).saying("The ocelot is in the attic.");
    rig.model.script("Look for it", [look, Reply::text("The search is over.")]);
    let task = Reply::call("subagent", json!({"description": "Look", "prompt": "Look for it"}));
    let agent = host.agent(&rig.workspace().join("workshop"))?;
    host.turn(&agent, "Have it looked for", [task, Reply::text("It is under way.")]).map(drop)
}

#[test]
fn the_palette_works_in_a_browser() -> Result<()> {
    let rig = rig_with_samples(Release::NEWEST)?;
    let stand_in = rig.path().join("stand-in.js");
    tools::npm_program("bundler", "esbuild/bin/esbuild")?
        .arg(cases().join("stand-in.ts"))
        .args(["--bundle", "--tsconfig-raw={}", "--log-level=warning"])
        .arg(format!("--outfile={}", stand_in.display()))
        .env("NODE_PATH", tools::npm_packages("later-host")?)
        .run()?;

    let host = rig.boot()?;
    host.archive("invoices")?;
    host.archive("receipts")?;
    hold_a_long_conversation(&rig, &host)?;
    delegate(&rig, &host)?;
    mend_an_error(&rig, &host)?;
    let rename = "const registry = ctx.get('workspaceRegistry')
        for (const [path, title] of input) await (await registry.create(path)).setTitle(title)";
    host.eval(rename, json!([[rig.workspace().join("docs-site"), "Handbook"]]))?;
    let mut tests = browser_tests(&rig, &host, "*.test.ts")?;
    tests.env("PALETTE_STAND_IN", stand_in).env("PALETTE_CLIENT", rig.package("super-search").join("lib/client.js"));
    tests.run()?;
    browser_tests(&rig, &host, "stopped.journey.ts")?.env("PALETTE_HOST_PID", host.pid().to_string()).run()
}

#[test]
fn on_host_rc8_it_finds_opens_and_quotes() -> Result<()> {
    let rig = rig_with_samples(Release::Rc8)?;
    let host = rig.boot()?;
    host.archive("invoices")?;
    browser_tests(&rig, &host, "rc8.journey.ts")?.run()?;
    host.stop()
}
