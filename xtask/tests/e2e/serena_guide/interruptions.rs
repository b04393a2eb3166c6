//! A rename that is cut short, or that meets someone else's change.

use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::json;
use xtask::harness::{Reply, Signal, wait_until};

use super::shop::*;

/// Stops Serena after the first file that it writes, for as long as the file `pause` exists.
const PAUSE_AFTER_A_WRITE: &str = "
import os, pathlib, time
pause = pathlib.Path(__file__).with_name('pause')
replace = os.replace
def replace_and_wait(source, target):
    replace(source, target)
    if str(target).endswith('.py') and pause.exists():
        pause.with_name('paused').touch()
        while pause.exists():
            time.sleep(0.02)
os.replace = replace_and_wait
";
const USER: &str = "from shop.cart import Cart\r\n\r\nCart()\r\n";

#[test]
fn half_a_rename_is_put_back_and_the_model_is_told() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let users = ["shop/a.py", "shop/b.py"];
    for file in users {
        rig.write(file, USER)?;
    }
    let hooks = rig.path().join("python");
    rig.write(hooks.join("sitecustomize.py"), PAUSE_AFTER_A_WRITE)?;
    shop.configure(json!({"env": {"PYTHONPATH": hooks}}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let is_whole = || shop.cart().unwrap() == CART && users.iter().all(|file| shop.file(file).unwrap() == USER);
    let interrupted_by = |interruption: &dyn Fn() -> Result<()>| -> Result<String> {
        wait_until("Serena runs", || host.call(&agent, FIND, find_total()).unwrap()["isError"] == false)?;
        fs::write(hooks.join("pause"), "")?;
        thread::scope(|scope| {
            let call = scope.spawn(|| host.call(&agent, RENAME, rename("Cart", "shop/cart.py", "Bag")));
            wait_until("one file is renamed in", || hooks.join("paused").exists())?;
            assert!(!is_whole());
            interruption()?;
            let answer = call.join().unwrap()?["text"].to_string();
            _ = fs::remove_file(hooks.join("pause"));
            fs::remove_file(hooks.join("paused"))?;
            Ok(answer)
        })
    };
    assert!(is_offered(&host, &agent)?);

    let answer = interrupted_by(&|| shop.serena()?.signal(Signal::Kill))?;
    assert!(answer.contains("Serena ended during the call") && answer.contains("put back") && is_whole(), "{answer}");

    let answer = interrupted_by(&|| rig.engine(PLUGIN).context("no engine")?.signal(Signal::Kill))?;
    assert!(answer.contains("may have been carried out"), "{answer}");
    shop.wait_for_ledger("was cut short", 1)?;
    let turn = play(&host, &agent, [])?;
    assert!(turn.notes(PLUGIN).concat().contains("The change was undone") && is_whole(), "{:?}", turn.notes(PLUGIN));

    let answer = interrupted_by(&|| {
        for file in users {
            rig.write(file, shop.file(file)? + "# mine\r\n")?;
        }
        Ok(fs::remove_file(hooks.join("pause"))?)
    })?;
    assert!(answer.contains("changed in more than the name") && shop.cart()? == CART, "{answer}");
    for file in users {
        assert_eq!(shop.file(file)?, format!("{USER}# mine\r\n"));
    }

    // The user presses "stop".
    fs::write(hooks.join("pause"), "")?;
    thread::scope(|scope| {
        let renaming = Reply::call(RENAME, rename("Cart", "shop/cart.py", "Bag"));
        let turn = scope.spawn(|| host.turn(&agent, "Rename it", [renaming]));
        wait_until("one file is renamed in", || hooks.join("paused").exists())?;
        host.cancel(&agent)?;
        turn.join().unwrap()
    })?;
    fs::remove_file(hooks.join("pause"))?;
    shop.wait_for_ledger("rename_symbol failed", 3)?;
    assert!(shop.cart()? == CART && users.iter().all(|file| !shop.file(file).unwrap().contains("Bag")));
    assert_eq!(shop.launcher("sent").matches("rename_symbol").count(), 4, "no edit is sent twice");
    host.stop()?;
    rig.wait_until_nothing_runs()
}
