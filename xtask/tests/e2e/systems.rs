//! What differs most between systems: paths, line ends, launchers, mapped files and the end of processes.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use xtask::demo::Stage;
use xtask::harness::{Host, Qmd, Reply, Rig, Turn};
use xtask::workspace::{Run, copy_tree, entries, files_below, root};

const SHELL: &str = if cfg!(windows) { "pwsh" } else { "bash" };

fn play(host: &Host, agent: &str, prompt: &str, calls: &[(&str, Value)]) -> Result<Turn> {
    let replies = calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
    let turn = host.turn(agent, prompt, replies.chain([Reply::text("Done.")]))?;
    assert_eq!((turn.end.as_str(), turn.answer.as_str()), ("completed", "Done."), "{:#?}", turn.events);
    assert!(!turn.results().iter().any(|result| result.starts_with("Error:")), "{:#?}", turn.results());
    Ok(turn)
}

#[test]
fn code_is_renamed_and_checked_in_any_folder_and_nothing_outlives_a_killed_host() -> Result<()> {
    let rig = Rig::new(&["serena-guide", "edit-suggester"])?;
    Stage::set(&rig, &["serena-guide"])?;
    rig.configure("edit-suggester", json!({"enabled": true, "infer": true, "inferWaitMs": 900}))?;
    let project = rig.path().join("我的 shop & co");
    let cart = rig.write(project.join("shop/cart.py"), "def cart_total(items):\r\n    return sum(items)\r\n")?;
    let bill =
        rig.write(project.join("账 单/bill.py"), "from shop.cart import cart_total\r\n\r\ncart_total([1])\r\n")?;
    rig.write(project.join("README.md"), "Call `cart_total` for the sum.\r\n")?;
    let host = rig.boot()?;
    let agent = host.agent(&project)?;

    let rename = json!({"name_path": "cart_total", "relative_path": "shop/cart.py", "new_name": "cart_sum"});
    let turn = play(&host, &agent, "Rename it.", &[("mcp__serena__rename_symbol", rename), pause()])?;
    let renamed = "from shop.cart import cart_sum\r\n\r\ncart_sum([1])\r\n";
    assert_eq!(fs::read_to_string(bill)?, renamed, "{:?}\n{}", turn.results(), rig.ledger("serena-guide"));
    assert!(turn.notes("edit-suggester").concat().contains("README.md:1"), "{}", rig.ledger("edit-suggester"));

    let edit = json!({"file_path": cart, "old_string": "sum(items)\r\n", "new_string": "sum(things)\r\n"});
    let turn = play(&host, &agent, "Break it.", &[("read", json!({"file_path": cart})), ("edit", edit)])?;
    let error = "shop/cart.py:2: \"things\" is not defined";
    assert!(
        turn.notes("serena-guide").concat().contains(error),
        "{:?}\n{}",
        turn.results(),
        rig.ledger("serena-guide")
    );

    assert!(rig.processes().len() >= 5, "the host, two engines, Serena and Pyright: {:#?}", rig.processes());
    drop(host);
    rig.wait_until_nothing_runs()
}

/// A step that gives a busy machine time for a note.
fn pause() -> (&'static str, Value) {
    (SHELL, json!({"command": "sleep 1", "description": "Wait"}))
}

#[test]
fn setup_finds_qmd_behind_its_launcher_and_the_plugin_runs_it() -> Result<()> {
    let rig = Rig::new(&["qmd-autosearch"])?;
    let notes = rig.path().join("我的 notes & more");
    copy_tree(&root().join("xtask/sample/notes"), &notes)?;
    Qmd::install(&rig, false)?;
    rig.configure("qmd-autosearch", json!({"waitMs": 60_000}))?;
    rig.cli("qmd-autosearch")?.arg("setup").arg(&notes).read()?;

    let host = rig.boot()?;
    let grep = ("grep", json!({"pattern": "refund"}));
    let turn = play(&host, &host.agent(&notes)?, "How long until a customer gets their money back?", &[grep])?;
    assert!(turn.notes("qmd-autosearch").concat().contains("returns.md"), "{}", rig.ledger("qmd-autosearch"));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn the_command_finds_a_conversation_and_deletes_its_text_when_it_is_gone() -> Result<()> {
    let rig = Rig::new(&["super-search"])?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let turn = play(
        &host,
        &agent,
        "Where is the zeppelin?",
        &[(SHELL, json!({"command": "echo hangar", "description": "Look"}))],
    )?;
    assert_eq!(turn.results()[0].trim(), "hangar");
    host.stop()?;

    let found = rig.cli("super-search")?.args(["search", "zeppelin", "--workspace"]).arg(rig.workspace()).read()?;
    assert!(found.contains("Where is the"), "{found}");
    let segments = || -> Result<usize> {
        let files = files_below(&rig.dsh_home().join("cache/super-search"))?;
        Ok(files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "seg")).count())
    };
    assert_ne!(segments()?, 0);
    entries(&rig.dsh_home().join("sessions"))?
        .iter()
        .filter(|entry| entry.is_dir())
        .try_for_each(fs::remove_dir_all)?;
    rig.cli("super-search")?.arg("index").read()?;
    assert_eq!(segments()?, 0);
    Ok(())
}
