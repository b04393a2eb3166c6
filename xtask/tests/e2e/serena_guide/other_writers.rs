//! Edits that meet someone else's saves, or are cut short.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xtask::harness::{Host, Signal, wait_until};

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

/// Calls a tool, and does something else while Serena has yet to say where the symbol is.
fn while_serena_looks(
    shop: &Shop,
    host: &Host,
    (agent, tool, arguments): (&str, &str, Value),
    meanwhile: impl FnOnce() -> Result<()>,
) -> Result<String> {
    let serena = shop.serena()?;
    let sent = shop.launcher("sent");
    serena.signal(Signal::Stop)?;
    thread::scope(|scope| {
        let call = scope.spawn(|| answer(host, agent, tool, arguments));
        wait_until("Serena is asked", || shop.launcher("sent") != sent)?;
        meanwhile()?;
        _ = serena.signal(Signal::Continue);
        call.join().unwrap()
    })
}

#[test]
fn what_someone_saves_during_an_edit_stays() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write("shop/use.py", USER)?;
    let beside = rig.write("shop/cart.py.20261231.tmp", "mine")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let save = |file: &str, line: &str| rig.write(file, shop.file(file)? + line).map(drop);

    for (tool, arguments) in [
        (REPLACE, replace_total(42)),
        (INSERT_AFTER, with_body("Cart", "shop/cart.py", "more = 1")),
        (DELETE, symbol("Cart/total", "shop/cart.py")),
    ] {
        finds_total(&host, &agent, 41)?;
        let theirs = shop.cart()? + "        audit()\n";
        let said =
            while_serena_looks(&shop, &host, (&agent, tool, arguments), || save("shop/cart.py", "        audit()\n"))?;
        assert!(said.contains("has changed since you saw it. Nothing was changed."), "{said}");
        assert_eq!(shop.cart()?, theirs);
    }

    let renaming = (&*agent, RENAME, rename("Cart", "shop/cart.py", "Bag"));
    let said = while_serena_looks(&shop, &host, renaming, || save("shop/use.py", "mine = Cart()\r\n"))?;
    assert_eq!(shop.file("shop/use.py")?, USER.replace("Cart", "Bag") + "mine = Bag()\r\n", "{said}");

    // Nothing is put back after a kill, since nothing had been written.
    play(&host, &agent, [read("shop/cart.py")])?;
    let replacing = (&*agent, REPLACE, with_body("total", "shop/cart.py", "def total(self): pass"));
    while_serena_looks(&shop, &host, replacing, || rig.engine(PLUGIN).context("no engine")?.signal(Signal::Kill))?;
    save("shop/cart.py", "        after_the_kill()\n")?;
    let theirs = shop.cart()?;
    wait_until("the engine is back", || {
        answer(&host, &agent, FIND, json!({"name_path_pattern": "Bag"})).unwrap().starts_with('[')
    })?;
    assert!(shop.cart()? == theirs && fs::read_to_string(beside)? == "mine");
    host.stop()
}

#[test]
fn two_hosts_rename_in_the_same_files_while_someone_saves_them() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let users: Vec<_> = (0..30).map(|number| format!("shop/use{number}.py")).collect();
    for file in &users {
        rig.write(file, "from shop.cart import Cart\n\nCart().total()\n")?;
    }
    let hosts = [rig.boot()?, rig.boot()?];
    let agents = [hosts[0].agent(&rig.workspace())?, hosts[1].agent(&rig.workspace())?];
    assert!(is_offered(&hosts[0], &agents[0])? && is_offered(&hosts[1], &agents[1])?);
    let renames = [("Cart", "Bag"), ("total", "amount")];
    let is_done = AtomicBool::new(false);
    let saves = thread::scope(|scope| {
        // As an editor does, with a temporary file. It keeps clear of the plugins, or it would undo their work.
        let person = scope.spawn(|| -> Result<usize> {
            let mut saves = 0;
            while !is_done.load(Ordering::Relaxed) {
                let folder = fs::File::open(rig.workspace())?;
                folder.lock()?;
                let file = &users[saves % users.len()];
                let draft = rig.write("draft", format!("{}# save\n", shop.file(file)?))?;
                fs::rename(draft, rig.workspace().join(file))?;
                drop(folder);
                saves += 1;
                thread::sleep(Duration::from_millis(700));
            }
            Ok(saves)
        });
        let rename_until_done = |number: usize| {
            let (old, new) = renames[number];
            let try_once =
                || answer(&hosts[number], &agents[number], RENAME, rename(old, "shop/cart.py", new)).unwrap();
            wait_until("the rename is done", || {
                let said = try_once();
                assert!(said.starts_with("Renamed") || said.ends_with("Nothing was changed."), "{said}");
                said.starts_with("Renamed")
            })
        };
        let renaming = [0, 1].map(|number| scope.spawn(move || rename_until_done(number))).map(|thread| thread.join());
        is_done.store(true, Ordering::Relaxed);
        renaming.into_iter().try_for_each(Result::unwrap)?;
        person.join().unwrap()
    })?;
    let texts = users.iter().map(|file| shop.file(file)).collect::<Result<Vec<_>>>()?;
    assert!(texts.iter().all(|text| text.starts_with("from shop.cart import Bag\n\nBag().amount()\n")), "{texts:#?}");
    assert_eq!(texts.concat().matches("# save").count(), saves);
    hosts.into_iter().try_for_each(Host::stop)
}

#[test]
fn where_serena_itself_renames_nothing_is_put_back_and_the_model_is_told() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let users = ["shop/a.py", "shop/b.py"];
    // To the plugin this is a server that it does not have.
    rig.write(".serena/project.yml", "language_servers: [python_basedpyright]")?;
    shop.edit_serena_config(|config| {
        config["trusted_project_path_patterns"] = json!([rig.workspace()]);
        config["ls_specific_settings"]["python_basedpyright"] = config["ls_specific_settings"]["python"].clone();
    })?;
    let hooks = rig.path().join("python");
    rig.write(hooks.join("sitecustomize.py"), PAUSE_AFTER_A_WRITE)?;
    shop.configure(json!({"env": {"PYTHONPATH": hooks}}))?;
    for file in users {
        rig.write(file, USER)?;
    }
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let interrupted_by = |old: &str, new: &str, interruption: &dyn Fn() -> Result<()>| -> Result<String> {
        fs::write(hooks.join("pause"), "")?;
        thread::scope(|scope| {
            let call = scope.spawn(|| answer(&host, &agent, RENAME, rename(old, "shop/cart.py", new)));
            wait_until("one file is renamed in", || hooks.join("paused").exists())?;
            interruption()?;
            fs::remove_file(hooks.join("paused"))?;
            fs::remove_file(hooks.join("pause"))?;
            call.join().unwrap()
        })
    };
    assert!(is_offered(&host, &agent)?);

    let save = || rig.write("shop/a.py", shop.file("shop/a.py")? + "# mine\n").map(drop);
    let said = interrupted_by("Cart", "Bag", &save)?;
    assert!(said.contains("through Serena or someone else. Read them: shop/a.py."), "{said}");
    assert!(shop.file("shop/a.py")?.contains("Bag()") && shop.file("shop/a.py")?.ends_with("# mine\n"));
    assert_eq!(shop.file("shop/b.py")?, USER.replace("Cart", "Bag"));

    let kill = || {
        rig.engine(PLUGIN).context("no engine")?.signal(Signal::Kill)?;
        shop.wait_until_serena_is_gone()
    };
    assert!(interrupted_by("Bag", "Box", &kill)?.contains("may have been carried out"));
    shop.wait_for_ledger("was cut short", 1)?;
    let note = play(&host, &agent, [])?.notes(PLUGIN).concat();
    let is_renamed = |file: &&str| shop.file(file).unwrap().contains("Box");
    let renamed: Vec<_> = ["shop/a.py", "shop/b.py", "shop/cart.py"].into_iter().filter(is_renamed).collect();
    assert!(renamed.len() == 1 && note.contains(&format!("were left alone: {}.", renamed[0])), "{note}");
    assert_eq!(shop.launcher("sent").matches("rename_symbol").count(), 2, "no edit is sent twice");
    host.stop()?;
    rig.wait_until_nothing_runs()
}
