//! What the last release has stored, under the bundles of this checkout.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::json;
use xtask::demo::{PLUGINS, play};
use xtask::harness::{Qmd, Reply, Rig, bundle, serena, wait_until};
use xtask::install::{INSTALLER, pack_installer};
use xtask::workspace::{Run, cargo, copy_tree, root, target};
use xtask::{dist, tools};

use crate::release::{give_dsh, typed};

/// The second release, whose bundles are 0.1.0.
const EARLIER: &str = "706d37d";

/// The folder of that commit's bundles, unoptimised, and packed by its own `xtask`.
fn earlier_bundles() -> Result<PathBuf> {
    tools::prepared("earlier-bundles", EARLIER, |folder| {
        let source = target("upgrade");
        fs::create_dir_all(&source)?;
        let archive = source.join("source.tar");
        let mut git = Command::new("git");
        git.args(["archive", EARLIER, "--output"]).arg(&archive).current_dir(root());
        git.read().context("this needs the history: in a shallow clone, run `git fetch --unshallow`")?;
        tar::Archive::new(fs::File::open(archive)?).unpack(&source)?;

        let mut build = cargo();
        build.args(["build", "--locked", "--workspace", "--example", "todo_watch", "--bins"]).current_dir(&source);
        build.env("CARGO_TARGET_DIR", source.join("target")).env("CARGO_INCREMENTAL", "0").read()?;
        let programs = source.join("target/debug");
        for plugin in PLUGINS {
            let engines = tempfile::tempdir()?;
            let name = format!("dsh-{plugin}{}", env::consts::EXE_SUFFIX);
            fs::create_dir(engines.path().join(dist::platform()))?;
            fs::copy(programs.join(&name), engines.path().join(dist::platform()).join(name))?;
            let mut pack = Command::new(programs.join("xtask"));
            pack.args(["dist", plugin, "--engines"]).arg(engines.path()).env("PATH", tools::search_path()?).read()?;
        }
        copy_tree(&source.join("dist"), folder)?;
        Ok(fs::remove_dir_all(source)?)
    })
}

/// Installs the earlier bundles from downloads that are then deleted, and sets them up as their README said.
fn install_the_earlier_release(rig: &Rig) -> Result<()> {
    let downloads = rig.path().join("downloads");
    copy_tree(&earlier_bundles()?, &downloads)?;
    rig.add(PLUGINS.map(|plugin| downloads.join(format!("dsh-{plugin}-0.1.0.tgz"))))?;
    fs::remove_dir_all(downloads)?;

    let mut serena = serena::settings(rig.path(), tools::SERENA)?;
    // A context of the person's own, which has the memory tools.
    rig.write(rig.path().join("serena-home/contexts/dsh.yml"), "prompt: Mine\n")?;
    serena["guardThreshold"] = json!(3);
    let settings = format!(
        "# Mine.\n- id: serena-guide\n  config: {serena}\n\
         - id: super-search\n  config:\n    maxResults: 30 # enough\n\
         - id: edit-suggester\n  config: {{ enabled: true, infer: false }}\n\
         - id: qmd-autosearch\n  config:\n    waitMs: 60000\n"
    );
    fs::write(rig.profile_folder().join("cordis.patch.yml"), settings)?;
    rig.cli("qmd-autosearch")?.args(["setup", "notes"]).read().map(drop)
}

#[test]
#[ignore = "compiles an earlier release: run `cargo xtask test --installs`"]
fn settings_indexes_memories_and_conversations_outlast_an_upgrade() -> Result<()> {
    let rig = Rig::new(&[])?;
    copy_tree(&root().join("xtask/sample"), &rig.workspace())?;
    Qmd::install(&rig, false)?;
    give_dsh(&rig)?;
    install_the_earlier_release(&rig)?;
    let versions = || PLUGINS.map(|plugin| rig.cli(plugin).and_then(|mut cli| cli.arg("--version").read()).ok());
    assert_eq!(versions(), PLUGINS.map(|plugin| Some(format!("dsh-{plugin} 0.1.0\n"))));

    let host = rig.boot()?;
    let conversation = play("edit-suggester", &rig, &host)?.agent;
    play("qmd-autosearch", &rig, &host)?;
    let remember = json!({"memory_name": "plan", "content": "Ship on Friday"});
    let remember = Reply::call("mcp__serena__write_memory", remember);
    host.turn(&conversation, "Remember the plan", [remember, Reply::text("We chose marmalade.")])?;
    host.stop()?;
    rig.wait_until_nothing_runs()?;
    rig.cli("super-search")?.arg("index").read()?;
    let earlier_index = rig.dsh_home().join("cache/super-search/v2");
    assert!(earlier_index.is_dir());
    let settings = || fs::read_to_string(rig.profile_folder().join("cordis.patch.yml"));
    let settings_before = settings()?;

    let bundles = PLUGINS.iter().map(|&plugin| Ok((plugin.to_owned(), bundle(plugin)?)));
    pack_installer(&bundles.collect::<Result<Vec<_>>>()?, "1.0.0", &rig.workspace())?;
    let (status, printed) = typed(&rig, &format!("pnpm dlx ./{INSTALLER} --profile driven"))?;
    assert_eq!((status, printed.matches(" is ready\n").count()), (Some(0), 4), "{printed}");
    assert_eq!(versions(), PLUGINS.map(|plugin| Some(format!("dsh-{plugin} {}\n", dist::version(plugin).ok()?))));
    assert_eq!(settings()?, settings_before);

    let host = rig.boot()?;
    host.resume(&conversation)?;
    let recall = Reply::call("mcp__serena__read_memory", json!({"memory_name": "plan"}));
    let turn = host.turn(&conversation, "What was the plan?", [recall, Reply::text("Friday.")])?;
    assert!(turn.requests[0].mentions("[edit-suggester]"), "the earlier note is lost: {turn:?}");
    assert!(turn.results().last().is_some_and(|memory| memory.contains("Ship on Friday")), "{:?}", turn.results());
    let search = || host.eval("return ctx.get('superSearch').search(input)", json!({"query": "marmalade"}));
    wait_until("it is found", || search().is_ok_and(|found| found["hits"][0]["sessionId"] == conversation))?;
    for plugin in PLUGINS {
        play(plugin, &rig, &host)?;
    }
    host.stop()?;
    assert!(!earlier_index.exists());
    for ledger in PLUGINS.map(|plugin| rig.ledger(plugin)) {
        assert!(!["fault:", "is unknown", "is wrong"].iter().any(|complaint| ledger.contains(complaint)), "{ledger}");
    }
    rig.wait_until_nothing_runs()
}
