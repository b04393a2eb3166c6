//! The errors that an edit causes arrive with the next request.

use anyhow::Result;
use serde_json::json;
use xtask::harness::{Reply, Signal, Turn, wait_until};

use super::shop::*;

const CART_WITH_AN_OLD_ERROR: &str =
    "class Cart:\n    items = 1\n\n    def total(self):\n        return self.items\n\n\nold = Cart().gone\n";
const CALLER: &str = "from shop.cart import Cart\n\nCart().total()\nCart().total().nothing\n";

/// The notes that each request of the turn is the first to hold.
fn notes(turn: &Turn) -> Vec<String> {
    let is_ours = |text: &&str| text.contains("The language server reports");
    turn.requests.iter().map(|request| request.newly_said_by("user").into_iter().filter(is_ours).collect()).collect()
}

#[test]
fn only_new_errors_are_told_in_the_edited_file_and_its_users() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write("shop/cart.py", CART_WITH_AN_OLD_ERROR)?;
    rig.write("billing/账 单.py", CALLER.replace('\n', "\r\n"))?;
    rig.write("shop/net.py", "import not_installed\n")?;
    shop.configure(json!({"errorWaitMs": 120_000}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let mut broken = replace_total(0);
    broken["body"] = json!("def total(self, rate):\n        math.floor(self.itmes)\n        return self.items");
    let calls = [
        (FIND, find_total()),
        (REPLACE, broken),
        edit("shop/cart.py", "class Cart:", "import not_installed\n\n\nclass Cart:"),
        ("write", json!({"file_path": "shop/new.py", "content": "def fresh(): pass\n"})),
        edit("shop/cart.py", "import not_installed", "from shop.new import fresh\n\nfresh(1)"),
    ];
    let turn = play(&host, &agent, calls)?;
    insta::assert_snapshot!("errors", notes(&turn).join("\n----\n"));

    let mended_at_once = Reply::calls([
        edit("shop/cart.py", "items = 1", "things = 1"),
        edit("shop/cart.py", "things = 1", "items = 2"),
    ]);
    assert_eq!(notes(&host.turn(&agent, "Slip", [mended_at_once, Reply::text("Done")])?), ["", ""]);

    // A check that ends too late for one request joins a later one, without what has been mended since.
    shop.configure(json!({"errorWaitMs": 100, "serverName": "lsp"}))?;
    wait_until("the settings apply", || play(&host, &agent, []).unwrap().requests[0].system().contains("mcp__lsp__"))?;
    let servers: Vec<_> =
        rig.processes().into_iter().filter(|process| process.command.contains("pyright-langserver")).collect();
    servers.iter().try_for_each(|server| server.signal(Signal::Stop))?;
    let thaw = Reply::with(move |_| {
        servers.iter().for_each(|server| server.signal(Signal::Continue).unwrap());
        Reply::call("bash", json!({"command": "sed -i /first_slip/d shop/new.py", "description": "Mend"}))
    });
    let until_told = || {
        Reply::with(|request| match request.mentions("\"second_slip\" is not defined") {
            true => Reply::text("Done"),
            false => Reply::call("bash", json!({"command": "sleep 0.5", "description": "Wait"})),
        })
    };
    let (tool, slips) = edit("shop/new.py", "pass\n", "pass\nfirst_slip\nsecond_slip\n");
    let replies = [Reply::call(tool, slips), thaw].into_iter().chain((0..200).map(|_| until_told()));
    let told = notes(&host.turn(&agent, "Slip twice", replies)?);
    assert!(told[1].is_empty() && !told.concat().contains("first_slip"), "{told:?}");
    assert!(told.concat().contains("shop/new.py:2: \"second_slip\""), "{told:?}");

    shop.configure(json!({"reportErrors": false}))?;
    wait_until("the settings apply", || play(&host, &agent, []).unwrap().requests[0].system().contains(FIND))?;
    let calls = [read("shop/new.py"), edit("shop/new.py", "second_slip", "third_slip")];
    assert_eq!(notes(&play(&host, &agent, calls)?).concat(), "");
    assert!(shop.file("shop/new.py")?.contains("third_slip"));
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn each_language_with_a_share_is_served_and_one_that_fails_costs_no_other() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write("tsconfig.json", "{}")?;
    rig.write("web/tax.ts", "export function tax(price: number) {\n  return price\n}\n")?;
    rig.write("web/use.ts", "import { tax } from './tax'\ntax(1)\n")?;
    rig.write("legacy/index.php", "<?php function old() {}\n")?;
    let broken = write_script(rig, "broken-php", "#!/bin/sh\nexit 1")?;
    shop.edit_serena_config(|config| config["ls_specific_settings"]["php"] = json!({"ls_path": broken}))?;
    shop.configure(json!({"errorWaitMs": 120_000}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    finds_total(&host, &agent, 41)?;
    shop.wait_for_ledger("php is not served", 1)?;

    let tax = (FIND, json!({"name_path_pattern": "tax", "relative_path": "web/tax.ts", "include_body": true}));
    let turn = play(&host, &agent, [tax, edit("web/tax.ts", "price: number", "price: number, rate: number")])?;
    let first = &turn.requests[0];
    assert!(first.system().contains("these languages: python, typescript, javascript."), "{:?}", guide(first));
    assert!(serena_tools(first).contains(&"mcp__serena__find_implementations"));
    assert!(notes(&turn)[2].contains("- web/use.ts:2: Expected 2 arguments, but got 1."), "{:?}", notes(&turn));
    host.stop()
}
