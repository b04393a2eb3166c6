//! Whatever tool changes the files, the turn's errors are told once, and followed until they are mended.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, Rig};
use xtask::tools::SERENA;
use xtask::workspace::Run;

use super::shop::*;

const USER: &str = "from shop.cart import Cart\n\nCart().total()\n";

fn shop_with_users(plugins: &[&str]) -> Result<Shop> {
    let shop = Shop::with(Rig::new(plugins)?, SERENA)?;
    shop.rig.write("bill.py", USER)?;
    shop.rig.write("report.py", USER)?;
    shop.rig.commit_all()?;
    shop.configure(json!({"errorWaitMs": 120_000}))?;
    Ok(shop)
}

#[test]
fn the_shells_breaks_are_told_and_followed_but_not_gits_or_the_persons() -> Result<()> {
    let shop = shop_with_users(&[PLUGIN])?;
    let rig = &shop.rig;
    rig.git("switch -qc colleague")?;
    rig.write("report.py", "colleagues_slip\n")?;
    rig.git("commit -qam Slip")?;
    rig.git("switch -q -")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let steps = [
        "sed -i s/total/amount/ shop/cart.py",
        "ls",
        "sed -i s/total/amount/ bill.py",
        "sed -i s/total/amount/ report.py",
        "sed -i s/amount/total/ report.py",
        "git checkout -q . && git mv shop/cart.py shop/basket.py",
        "git mv shop/basket.py shop/cart.py && echo 'puts 1' > a.rb",
        "echo 'puts 2' > a.rb && git switch -q colleague",
    ];
    let notes = notes_by_step(&play(&host, &agent, steps.map(bash))?);
    let shown = steps.iter().zip(&notes).map(|(step, note)| format!("$ {step}\n{note}\n"));
    insta::assert_snapshot!("shell", shown.collect::<String>());
    let status = host.command(&agent, "/serena-guide")?.to_string();
    assert!(status.contains("New errors in ruby are not being checked") && status.contains("Told the"), "{status}");

    let saved = rig.workspace().join("bill.py");
    let person_saves = Reply::with(move |_| {
        std::fs::write(&saved, "persons_slip\n").unwrap();
        Reply::calls([bash("echo own_slip > new.py")])
    });
    let turn = host.turn(&agent, "More", [Reply::calls([bash("ls")]), person_saves, Reply::text("Done")])?;
    let told = notes_by_step(&turn).concat();
    assert!(told.contains("new.py:1: \"own_slip\"") && !told.contains("bill.py"), "{told}");
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()
}

#[test]
fn with_both_plugins_a_place_is_told_once_and_a_turn_gets_one_more_step_in_all() -> Result<()> {
    let shop = shop_with_users(&[PLUGIN, "edit-suggester"])?;
    let rig = &shop.rig;
    rig.write("README.md", "Call `Cart.total`, from `shop/cart.py`.\n")?;
    rig.commit_all()?;
    rig.configure("edit-suggester", json!({"inferWaitMs": 900}))?;
    for plugin in [PLUGIN, "edit-suggester"] {
        let said = rig.cli(plugin)?.arg("setup").read()?;
        assert!(said.contains("turned `finalCheck` on"), "{said}");
    }
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let moves = Reply::calls([bash("git mv shop/cart.py shop/basket.py")]);
    let turn = host.turn(&agent, "Move it", [moves, Reply::text("Done"), Reply::text("It stays so")])?;
    assert_eq!((turn.answer.as_str(), turn.requests.len()), ("It stays so", 3));
    for note in notes_by_step(&turn) {
        assert_eq!(["bill.py:1", "report.py:1", "README.md:1"].map(|at| note.matches(at).count()), [1; 3], "{note}");
    }
    host.stop()?;

    shop.configure(json!({"finalCheck": false}))?;
    assert!(!rig.cli(PLUGIN)?.arg("setup").read()?.contains("finalCheck"), "the person's choice stays");
    Ok(())
}
