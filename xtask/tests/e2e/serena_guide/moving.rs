//! An agent that changes its working directory.

use anyhow::Result;
use serde_json::{Value, json};

use super::shop::*;

fn cd(folder: &str) -> (&'static str, Value) {
    ("working_directory", json!({"cd": folder}))
}

#[test]
fn a_subfolder_keeps_the_projects_serena_and_a_worktree_gets_its_own() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write("tests/test_cart.py", "from shop.cart import Cart\n\nCart().total()\n")?;
    rig.write(".gitignore", "trees/\n")?;
    rig.commit_all()?;
    let outside = shop.project("outside")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let starts = || shop.launcher("starts").lines().count();

    let uses =
        ("mcp__serena__find_referencing_symbols", json!({"name_path": "Cart/total", "relative_path": "cart.py"}));
    let turn =
        play(&host, &agent, [cd("shop"), (FIND, find_total()), uses, (RENAME, rename("Cart", "cart.py", "Bag"))])?;
    let results = turn.results();
    assert!(results[1].contains(r#""relative_path":"cart.py""#), "{results:?}");
    assert!(results[2].contains(r#""../tests/test_cart.py""#), "{results:?}");
    assert_eq!(shop.file("tests/test_cart.py")?, "from shop.cart import Bag\n\nBag().total()\n");

    let turn = play(&host, &agent, [cd(outside.to_str().unwrap()), (FIND, find_total())])?;
    assert!(turn.results()[1].contains("Use the built-in tools there"), "{:?}", turn.results());
    assert_eq!(starts(), 1);

    // oraios/serena#1496
    rig.git("worktree add -q --detach trees/fix")?;
    let worktree = rig.workspace().join("trees/fix");
    host.call(&agent, "working_directory", json!({"cd": worktree}))?;
    shop.wait_for_ledger("ready ", 2)?;
    // The guard has moved too, before any request.
    let mut answer = Value::Null;
    for (tool, arguments) in greps(3) {
        answer = host.call(&agent, tool, arguments)?;
    }
    assert!(answer["text"].to_string().contains("Cart/total at shop/cart.py:2-3"), "{answer}");
    let turn =
        play(&host, &agent, [cd(worktree.to_str().unwrap()), (FIND, find_total()), (REPLACE, replace_total(7))])?;
    assert!(shop.file("trees/fix/shop/cart.py")?.contains("return 7"), "{:?}", turn.results());
    assert!(shop.cart()?.contains("return 41"));
    assert_eq!(starts(), 2);
    assert!(turn.requests.iter().all(|request| request.definitions == turn.requests[0].definitions));
    host.stop()
}
