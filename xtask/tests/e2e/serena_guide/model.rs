//! What the model is shown and may do.

use std::fs;

use anyhow::{Context, Result};
use serde_json::json;
use xtask::harness::{Reply, Request, Rig, wait_until};

use super::shop::*;

#[test]
fn the_first_request_has_serena_and_the_third_grep_is_denied() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let host = shop.rig.boot()?;
    rig.write("shop/pay.py", "from shop.cart import Cart\n\n\ndef pay():\n    return Cart().total()\n")?;
    let agent = host.agent(&rig.workspace())?;
    let turn = play(&host, &agent, greps(6))?;
    let first = &turn.requests[0];
    assert_eq!(denials(&turn), [false, false, true, false, false, false], "{}", rig.ledger(PLUGIN));
    let shown = [serena_tools(first).join("\n"), guide(first).context("no guide")?, turn.results()[2].into()];
    insta::assert_snapshot!("shown", shown.join("\n\n----\n\n"));
    let system = first.system();
    assert!(system.find("Use the grep tool").context("no guidance for grep")? < system.find(&shown[1]).unwrap());

    let edited = play(&host, &agent, [edit("shop/cart.py", "return 41", "return 41  # seen in the denial")])?;
    assert!(shop.cart()?.contains("# seen"), "{:?}", edited.results());

    // oraios/serena#1470: the reason's call works as it stands.
    let ready = turn.results()[2].lines().next().and_then(|line| line.split_once("as in: ")?.1.split_once(' '));
    let (tool, arguments) = ready.context("no ready call")?;
    let found = play(&host, &agent, [(tool, serde_json::from_str(arguments)?)])?;
    assert!(found.results()[0].contains("Cart/total"), "{:?}", found.results());

    rig.model.script("Look it up", [Reply::call(FIND, find_total()), Reply::text("It is 41")]);
    let task = json!({"description": "Look up", "prompt": "Look it up"});
    host.turn(&agent, "Delegate", [Reply::call("subagent", task), Reply::text("Done")])?;
    let is_answered = |request: &Request| request.session != agent && request.mentions("return 41");
    wait_until("the subagent has its answer", || rig.model.requests().iter().any(is_answered))?;
    let requests = rig.model.requests();
    assert!(requests.iter().all(|request| guide(request) == guide(first) && serena_tools(request).len() == 10));

    // The subagent's report may still wake the first agent.
    let agent = host.agent(&rig.workspace())?;
    let broken = Reply::raw_calls([(FIND, r#"{"name_path_pattern": "\ud800"}"#.into())]);
    let turn = host.turn(&agent, "Slip", [broken, Reply::call(FIND, json!({})), Reply::text("Done")])?;
    let results = turn.results();
    assert!(results[0] == "[]", "{results:?}");
    assert!(results[1].starts_with("Error:") && results[1].contains("name_path_pattern"), "{results:?}");

    // oraios/serena#268: one start, and no dashboard.
    let starts = shop.launcher("starts");
    assert!(starts.lines().count() == 1 && starts.contains("--open-web-dashboard false"), "{starts}");
    let environment = shop.launcher("environment");
    assert!(environment.contains("SERENA_HOME=") && !environment.contains("API_KEY") && !environment.contains("DSH_"));
    assert!(!rig.ledger(PLUGIN).contains("fault"), "{}", rig.ledger(PLUGIN));
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn the_guard_denies_only_what_serena_has_answered() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    rig.write(".serena/project.yml", "language_servers: [python]")?;
    for file in ["shop/tax.py", "web/app.ts", "docs/notes.md"] {
        rig.write(file, "RATE = 1  # Cart\n")?;
    }
    rig.write("shop/long.py", format!("def long():\n{}", "    print('one of many lines')\n".repeat(40)))?;
    rig.write("shop/pay.py", "def pay():\n    pass\n")?;
    rig.write("shop/.gitignore", "*.log")?;
    rig.write("shop/run.log", "pay failed")?;
    rig.git("init -q")?;
    shop.configure(json!({"guardCooldownMs": 0}))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let bash = |command: &str| ("bash", json!({"command": command, "description": "Look"}));
    let (calls, expected): (Vec<_>, Vec<_>) = [
        (("glob", json!({"pattern": "**/*.py"})), false),
        (read("shop/cart.py"), false),
        ((FIND, find_total()), false),
        // oraios/serena#1845
        (bash("cat shop/cart.py"), false),
        (read("web/app.ts"), false),
        (read("docs/notes.md"), false),
        (("grep", json!({"pattern": "total", "path": "docs"})), false),
        (bash("ls"), false),
        (bash("rg total shop"), false),
        // From here on the run is long enough. A read never is denied, nor a search that finds more than Serena does,
        // nor one whose answer would repeat what was read, or be many times as long.
        (read("shop/cart.py"), false),
        (edit("shop/cart.py", "41", "41 "), false),
        (("grep", json!({"pattern": "Cart", "path": "shop"})), false),
        (("grep", json!({"pattern": "RATE", "path": "shop"})), false),
        (bash("rg total shop"), false),
        (bash("rg 'def long' shop"), false),
        (bash("rg pay shop && touch ran"), false),
        (bash("grep -rn pay shop"), false),
        (bash("rg pay shop"), true),
    ]
    .into_iter()
    .unzip();
    assert_eq!(denials(&play(&host, &agent, calls)?), expected);
    let agent = host.agent(&rig.workspace())?;
    let parallel = host.turn(&agent, "All at once", [Reply::calls(greps(4)), Reply::text("Done")])?;
    assert_eq!(denials(&parallel), [false, false, true, false]);

    let renamed = |name: &str| {
        let is_renamed = |turn: xtask::harness::Turn| turn.requests[0].tools().contains(&name);
        wait_until("the settings apply", || play(&host, &agent, []).is_ok_and(is_renamed))
    };
    shop.configure(json!({"guardCooldownMs": 0, "guardThreshold": 2, "serverName": "lsp"}))?;
    renamed("mcp__lsp__find_symbol")?;
    let look = ("mcp__lsp__find_symbol", json!({"name_path_pattern": "total"}));
    let turn = play(&host, &host.agent(&rig.workspace())?, [vec![look], greps(2)].concat())?;
    assert_eq!(denials(&turn), [false, false, true]);
    assert!(turn.results()[0].contains("Cart/total") && turn.results()[2].contains("mcp__lsp__find_symbol"));
    assert!(serena_tools(&turn.requests[0]).len() == 10);

    // As in the `minimal` preset, the prompt is complete without the guide.
    let unguided = host.agent(&rig.workspace())?;
    let persona =
        "ctx.agents.get(input).ctx.get('systemPrompt').section({name: 'p', order: 0, text: 'Help.', complete: true})";
    host.eval(persona, json!(unguided))?;
    let turn = play(&host, &unguided, greps(4))?;
    assert!(guide(&turn.requests[0]).is_none() && !serena_tools(&turn.requests[0]).is_empty());
    assert_eq!(denials(&turn), [false; 4]);

    shop.configure(json!({"guard": false, "guardCooldownMs": 0}))?;
    renamed(FIND)?;
    assert_eq!(denials(&play(&host, &host.agent(&rig.workspace())?, greps(4))?), [false; 4]);
    assert_eq!(shop.launcher("starts").lines().count(), 1);
    host.stop()
}

#[test]
fn serena_1_7_works_and_edits_obey_the_hosts_policy() -> Result<()> {
    let shop = Shop::with(Rig::new(&[PLUGIN])?, "1.7.0")?;
    let rig = &shop.rig;
    let other = shop.project("other")?;
    std::os::unix::fs::symlink(other.join("shop/cart.py"), rig.workspace().join("linked.py"))?;
    shop.edit_serena_config(|config| config["excluded_tools"] = json!(["safe_delete_symbol"]))?;
    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let mut linked = replace_total(7);
    linked["relative_path"] = json!("linked.py");
    finds_total(&host, &agent, 41)?;
    let turn = play(&host, &agent, [(REPLACE, replace_total(42)), (REPLACE, linked)])?;
    assert_eq!(serena_tools(&turn.requests[0]).len(), 9, "the user has excluded one");
    assert!(!turn.requests[0].system().contains("safe_delete_symbol"));
    assert!(turn.results()[1].contains("outside the workspace"), "{:?}", turn.results());
    assert_eq!(fs::read_to_string(other.join("shop/cart.py"))?, CART);

    host.eval("ctx.agents.get(input).session.append('sandbox/mode', {mode: 'read-only'})", json!(agent))?;
    let turn = play(&host, &agent, [(REPLACE, replace_total(43)), (RENAME, rename("Cart", "shop/cart.py", "Bag"))])?;
    assert_eq!(
        turn.results(),
        ["Error: This session is in read-only mode. Nothing was changed. Use `edit`, which can ask the user."; 2]
    );
    finds_total(&host, &agent, 42)?;
    assert_eq!(denials(&play(&host, &host.agent(&rig.workspace())?, greps(3))?), [false, false, true]);
    host.stop()?;
    rig.wait_until_nothing_runs()
}

#[test]
fn the_users_own_context_is_used_but_cannot_switch_the_project() -> Result<()> {
    let shop = Shop::new()?;
    let rig = &shop.rig;
    let other = shop.project("other")?;
    let context = "prompt: Mine\r\nexcluded_tools: [rename_symbol]\r\n";
    rig.write(shop.serena_config().with_file_name("contexts/dsh.yml"), context)?;
    let location = json!(rig.path().join("meta/$projectFolderName"));
    rig.write(rig.path().join("meta/workspace/memories/plan.md"), "Ship on Friday")?;
    shop.edit_serena_config(|config| config["project_serena_folder_location"] = location)?;

    let host = rig.boot()?;
    let agent = host.agent(&rig.workspace())?;
    let switch = ("mcp__serena__activate_project", json!({"project": other}));
    let shell = ("mcp__serena__execute_shell_command", json!({"command": "true"}));
    let memory = ("mcp__serena__read_memory", json!({"memory_name": "plan"}));
    let turn = play(&host, &agent, [switch, shell, memory])?;
    let tools = serena_tools(&turn.requests[0]);
    let guide = guide(&turn.requests[0]).context("no guide")?;
    assert!(tools.contains(&"mcp__serena__read_memory") && !tools.contains(&"mcp__serena__activate_project"));
    let named: Vec<_> = guide.split('`').filter(|piece| piece.starts_with("mcp__")).collect();
    assert!(named.len() > 8 && named.iter().all(|name| tools.contains(name)), "{named:?}");
    assert!(turn.results()[1].contains("outside the sandbox"), "{:?}", turn.results());
    assert!(!shop.launcher("sent").contains("activate_project"));
    finds_total(&host, &agent, 41)?;
    assert!(turn.results()[2].contains("Ship on Friday") && !rig.workspace().join(".serena").exists());
    host.stop()
}
