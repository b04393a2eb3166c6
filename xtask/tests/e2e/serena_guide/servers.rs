//! The plugin's own language servers: how they start, what they see, and when they end.

use anyhow::{Context, Result};
use serde_json::json;
use xtask::harness::{Signal, wait_until};
use xtask::tools;

use super::shop::*;

const PACKAGES: &str = ".venv/lib/python3.13/site-packages";

#[test]
fn pyright_starts_as_serena_starts_it_and_sees_the_projects_python_and_packages() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    shop.edit_serena_config(|config| config["ls_specific_settings"] = json!({}))?;
    let mut variables = json!({});
    for (name, value) in tools::uv()? {
        variables[name] = json!(value);
    }
    // Its Python 3.13 comes last, so that `python3` is the system's.
    let python = variables["PATH"].as_str().context("no Python")?.into();
    let path = std::env::join_paths(std::env::split_paths(&tools::search_path()?).chain([python]))?;
    variables["PATH"] = json!(path.to_str());
    shop.configure(json!({"env": variables, "errorWaitMs": 120_000}))?;
    rig.write("pyproject.toml", "[project]\nrequires-python = \">=3.13\"\n")?;
    rig.write(format!("{PACKAGES}/ledger/__init__.py"), "def book(amount: int) -> None:\n    print(amount)\n")?;
    rig.write("shop/pay.py", "import ledger\nimport later\n\n\ndef pay():\n    ledger.book('all')\n")?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;

    let generic = with_body("Cart", "shop/cart.py", "def first[T](items: list[T]) -> T:\n    return items[0]");
    let turn = play(&host, &agent, [(INSERT_AFTER, generic)])?;
    assert!(shop.cart()?.contains("def first[T]"), "{:?}\n{}", turn.results(), rig.ledger(PLUGIN));
    assert_eq!(turn.notes(PLUGIN).concat(), "");

    let diagnostics = || answer(&host, &agent, DIAGNOSTICS, json!({"relative_path": "shop/pay.py"}));
    let found = diagnostics()?;
    assert!(
        found.contains(r#""pay":[{"message":"Argument of type"#) && found.contains(r#"\"later\" could not"#),
        "{found}"
    );
    rig.write(format!("{PACKAGES}/later.py"), "")?;
    assert!(!diagnostics()?.contains("could not be resolved"));

    let used = json!({"relative_path": "shop/pay.py", "regex": r"\.(book)\(", "include_body": true});
    let declaration = answer(&host, &agent, "mcp__serena__find_declaration", used)?;
    assert!(
        declaration.contains("site-packages/ledger/__init__.py") && declaration.contains("print(amount)"),
        "{declaration}"
    );
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn a_stuck_check_holds_up_no_edit_and_a_server_ends_when_idle_or_comes_back_when_lost() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    shop.configure(json!({"errorWaitMs": 100}))?;
    let host = rig.boot()?;
    let [agent, other] = [host.agent(&rig.workspace())?, host.agent(&rig.workspace())?];
    finds_total(&host, &agent, 41)?;
    let serenas = shop.pyrights().pop().context("Serena has no Pyright")?.pid;
    let ours = || shop.pyrights().into_iter().find(|process| process.pid != serenas);
    let is_checked = || answer(&host, &agent, DIAGNOSTICS, json!({"relative_path": "shop/cart.py"})).unwrap() == "{}";
    assert!(ours().is_none() && is_checked());

    let frozen = ours().context("the plugin has no Pyright")?;
    frozen.signal(Signal::Stop)?;
    play(&host, &agent, [(REPLACE, replace_total(42)), (REPLACE, replace_total(43))])?;
    finds_total(&host, &other, 43)?;

    frozen.signal(Signal::Kill)?;
    wait_until("another has started", is_checked)?;
    shop.wait_for_ledger("was lost: signal: 9", 1)?;

    shop.configure(json!({"languageServerIdleMs": 200}))?;
    shop.wait_for_ledger("is idle", 1)?;
    wait_until("it has ended", || ours().is_none())?;
    assert!(is_checked() && shop.launcher("starts").lines().count() == 1);
    host.stop()
}
